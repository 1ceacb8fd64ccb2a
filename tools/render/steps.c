/* SPDX-License-Identifier: Apache-2.0 */
/* Ranks, and the one that is late, as people read them. */
#include <inttypes.h>

#include "tools/render/sentences.h"

char *eeg_rank_words(const struct eeg_trace *trace, eeg_ref process)
{
	char *who = eeg_process_words(trace, &trace->processes.rows[process]),
	     *words;
	int64_t number = eeg_rank_number(trace, process);

	if (number < 0)
		return who;
	words = eeg_format("rank %" PRId64 ", %s", number, who);
	free(who);
	return words;
}

char *eeg_short_rank_words(const struct eeg_trace *trace, eeg_ref process)
{
	const struct eeg_process *row = &trace->processes.rows[process];
	int64_t number = eeg_rank_number(trace, process);

	if (number >= 0)
		return eeg_format("rank %" PRId64, number);
	return eeg_format(trace->hosts.count > 2 ? "pid %" PRIu64 " on %s" :
						   "pid %" PRIu64,
			  row->pid, eeg_host_name(trace, row->host));
}

char *eeg_straggler_words(const struct eeg_steps *steps,
			  const struct eeg_straggler *straggler)
{
	const struct eeg_trace *trace = steps->trace;
	const struct eeg_cause *cause = straggler->cause;
	char *who = eeg_rank_words(steps->trace, straggler->rank->process),
	     *what = cause ? eeg_cause_words(trace, cause) : NULL;
	char *doer =
		cause && trace->threads.rows[cause->thread].process !=
					straggler->rank->process ?
			eeg_process_words(
				trace, eeg_process_of(trace, cause->thread)) :
			NULL;
	char *why = doer ? eeg_format(" It waited on %s, %s.", doer, what) :
			   eeg_format_if(what, " It was %s.", what);
	char *words = eeg_format(
		"The others waited for %s, which arrived %s late in %" PRIu64
		" of %s.%s",
		who, eeg_duration_words(straggler->late_ns).text,
		straggler->late_steps,
		eeg_plural_words(straggler->rank->marks.count - 1, "step",
				 "steps")
			.text,
		why);

	free(who);
	free(what);
	free(doer);
	free(why);
	return words;
}
