/* SPDX-License-Identifier: Apache-2.0 */
/* What only privilege shows: wake-ups, interrupts, and who else ran. */
#ifndef EEG_TOOLS_RECORD_TRACEPOINTS_H
#define EEG_TOOLS_RECORD_TRACEPOINTS_H

#include "tools/record/rings.h"
#include "tools/record/tasks.h"

struct eeg_tracepoints;

/* NULL if they are out of reach. It may move this process to a mount namespace
 * of its own. */
struct eeg_tracepoints *eeg_tracepoints_open(struct eeg_rings *rings,
					     const eeg_numbers *cpus);

void eeg_tracepoints_take(struct eeg_tracepoints *points,
			  struct eeg_tasks *tasks,
			  const struct eeg_perf_record *record);

/* What ran longest at a stretch on this CPU since then; NULL if it was idle. */
const char *eeg_preemptor_on(struct eeg_tracepoints *points, uint32_t cpu,
			     uint64_t since_ns);

void eeg_tracepoints_free(struct eeg_tracepoints *points);

#endif
