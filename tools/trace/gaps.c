/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/gaps.h"

#include "format/process_file.h"
#include "tools/trace/timeline.h"

eeg_gaps *eeg_find_gaps(const struct eeg_trace *trace)
{
	eeg_gaps *gaps = eeg_alloc(trace->processes.count, sizeof(*gaps));

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		const struct eeg_process *process = &trace->processes.rows[row];

		if (process->remarks & EEG_REMARK_STUB)
			eeg_list_add(&gaps[row],
				     (struct eeg_gap){ INT64_MIN, INT64_MAX,
						       "its file was lost" });
		else if (process->stop_reason)
			eeg_list_add(
				&gaps[row],
				(struct eeg_gap){
					eeg_trace_time(trace, process->host,
						       process->stop_ns),
					INT64_MAX, "recording had stopped" });
		if ((process->remarks & EEG_REMARK_DELAYED) ||
		    eeg_overview(trace)->is_cut_in_time)
			eeg_list_add(
				&gaps[row],
				(struct eeg_gap){
					INT64_MIN,
					eeg_trace_time(trace, process->host,
						       process->start_ns),
					NULL });
		/* Its waits would pass for running. */
		if (!(process->remarks & EEG_REMARK_SWITCHES) &&
		    ((process->remarks & EEG_REMARK_KERNEL_ONLY) ||
		     (process->disabled &
		      (EEG_FAMILY_PTHREAD | EEG_FAMILY_SOCKET |
		       EEG_FAMILY_FILE))))
			eeg_list_add(
				&gaps[row],
				(struct eeg_gap){ INT64_MIN, INT64_MAX, NULL });
		if (process->overwritten_calls)
			eeg_list_add(&gaps[row],
				     (struct eeg_gap){
					     INT64_MIN,
					     eeg_trace_time(
						     trace, process->host,
						     process->complete_from_ns),
					     "calls were overwritten" });
	}
	eeg_for_each_row(period, &trace->periods) {
		eeg_ref host = trace->processes.rows[period->process].host;

		if (period->type == EEG_PERIOD_PAUSED)
			eeg_list_add(&gaps[period->process],
				     (struct eeg_gap){
					     eeg_trace_time(trace, host,
							    period->from_ns),
					     eeg_trace_time(trace, host,
							    period->to_ns),
					     "recording was paused" });
	}
	return gaps;
}

void eeg_gaps_free(eeg_gaps *gaps, const struct eeg_trace *trace)
{
	for (size_t row = 0; row < trace->processes.count; row++)
		eeg_list_free(&gaps[row]);
	free(gaps);
}
