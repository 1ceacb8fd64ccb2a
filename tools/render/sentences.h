/* SPDX-License-Identifier: Apache-2.0 */
/* The analyses' results, as people read them. Each `char *` is a new string,
 * with names from the trace in it. */
#ifndef EEG_TOOLS_RENDER_SENTENCES_H
#define EEG_TOOLS_RENDER_SENTENCES_H

#include "tools/analysis/findings.h"
#include "tools/analysis/requests.h"
#include "tools/render/diagnostics.h"
#include "tools/render/words.h"

/* One word, for scripts; and a phrase, for people. */
const char *eeg_state_name(enum eeg_state state);
const char *eeg_state_words(enum eeg_state state);
const char *eeg_extent_words(const struct eeg_path *path);

/* "sleeping in flush_log (log.c:88)" */
char *eeg_cause_words(const struct eeg_trace *trace,
		      const struct eeg_cause *cause);
const char *eeg_cause_state_words(const struct eeg_cause *cause);
eeg_diagnostics eeg_path_doubts(const struct eeg_path *path);

/* By its symbol or its file, or else where it was made. */
char *eeg_lock_words(struct eeg_trace *trace, eeg_ref resource);

/* "in recv, called from f (a.c:3)" */
char *eeg_stuck_words(const struct eeg_trace *trace,
		      const struct eeg_stuck_thread *thread);
/* "the lock table"; NULL if it waits on nothing that has a name. */
char *eeg_object_words(struct eeg_trace *trace, const struct eeg_segment *wait);
/* Who never entered it, and what that rank was doing. */
char *eeg_absence_words(const struct eeg_stuck *stuck,
			const struct eeg_absence *absence);

/* "rank 1, python3 (pid 12)"; and "rank 1", or else "pid 12". */
char *eeg_rank_words(const struct eeg_trace *trace, eeg_ref process);
char *eeg_short_rank_words(const struct eeg_trace *trace, eeg_ref process);
char *eeg_straggler_words(struct eeg_trace *trace,
			  const struct eeg_steps *steps,
			  const struct eeg_straggler *straggler,
			  const struct eeg_part *why);

/* "Optimizer.step#SGD.step", or "forward pass". */
const char *eeg_marker_words(const struct eeg_trace *trace,
			     const struct eeg_rank *rank);
/* What the collectives show if no rank is late; or NULL for a job of one. */
const char *eeg_all_clear_words(const struct eeg_steps *steps);
/* Of a finding about the steady steps, the start-up or the ending. */
char *eeg_pace_words(const struct eeg_findings *findings,
		     const struct eeg_finding *finding);

/* Who is at the other end. */
char *eeg_peer_words(const struct eeg_trace *trace,
		     const struct eeg_peer_total *peer);

void eeg_add_request_diagnostics(eeg_diagnostics *diagnostics,
				 const struct eeg_requests *requests);

/* "in fetch_rates (app.py:7), waiting for postgres (pid 4), which was sleeping"
 */
char *eeg_blamed_words(const struct eeg_requests *requests,
		       const struct eeg_blame *blame,
		       const struct eeg_blamed *blamed);
/* The whole finding. */
char *eeg_blame_words(const struct eeg_requests *requests,
		      const struct eeg_blame *blame,
		      const struct eeg_blamed *blamed);
char *eeg_multiplexed_words(const struct eeg_requests *requests);
/* Who can change it, and how; or "". */
const char *eeg_remedy_words(const struct eeg_cause *cause);

char *eeg_workload_words(struct eeg_trace *trace,
			 const struct eeg_finding *finding);

char *eeg_finding_words(const struct eeg_findings *findings,
			const struct eeg_finding *finding);
/* The section of eeg-report that shows more; and job, request, step or hang. */
const char *eeg_finding_section(const struct eeg_finding *finding);
const char *eeg_finding_unit(const struct eeg_finding *finding);

#endif
