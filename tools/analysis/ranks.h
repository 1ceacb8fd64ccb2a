/* SPDX-License-Identifier: Apache-2.0 */
/* Which processes are a job's ranks, and which of them a collective is waiting
 * for. */
#ifndef EEG_TOOLS_ANALYSIS_RANKS_H
#define EEG_TOOLS_ANALYSIS_RANKS_H

#include "tools/trace/kinship.h"
#include "tools/trace/reader.h"

/* A collective that some ranks never left. */
struct eeg_absence {
	eeg_ref site;
	eeg_members waiting;
	EEG_LIST(eeg_ref) missing; /* processes */
};

/* Set ->trace, and zero the rest. */
struct eeg_roll {
	const struct eeg_trace *trace;
	struct eeg_map traits; /* by process */
	struct eeg_map
		tasks; /* likewise: TensorFlow's number for it, plus one */
	eeg_members unfinished;
	EEG_LIST(struct eeg_absence) absences; /* oldest first, once finished */
};

/* Give it the last, NULL, event too. */
void eeg_roll_add(struct eeg_roll *roll, const struct eeg_reader *reader,
		  const struct eeg_event *event);
void eeg_roll_finish(struct eeg_roll *roll, const struct eeg_kinship *kinship);

bool eeg_runs_ops(const struct eeg_roll *roll, eeg_ref process);

/* From its tags or its devices' names; -1 if neither tells. */
int64_t eeg_rank_number(const struct eeg_roll *roll, eeg_ref process);

/* "rank 1, python3 (pid 12)". The caller frees it. */
char *eeg_rank_words(const struct eeg_roll *roll, eeg_ref process);
/* "rank 1", or else "pid 12". */
char *eeg_short_rank_words(const struct eeg_roll *roll, eeg_ref process);

void eeg_roll_free(struct eeg_roll *roll);

#endif
