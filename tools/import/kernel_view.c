/* SPDX-License-Identifier: Apache-2.0 */
/* Joining eeg-record's view of a process to what the library recorded in it. */
#include <inttypes.h>
#include <string.h>

#include "tools/import/process_input.h"

#define KERNEL_REMARKS                                                     \
	(EEG_REMARK_SWITCHES | EEG_REMARK_WAKEUPS | EEG_REMARK_SCHEDSTAT | \
	 EEG_REMARK_KERNEL_LOST | EEG_REMARK_HIDDEN)

static void catch_up(struct eeg_kernel_joiner *joiner,
		     const struct eeg_trace *trace)
{
	while (joiner->earlier.count < trace->processes.count) {
		eeg_ref row = joiner->earlier.count;
		uint64_t pid = trace->processes.rows[row].pid;

		eeg_list_add(&joiner->earlier,
			     eeg_map_get(&joiner->processes, pid));
		eeg_map_put(&joiner->processes, pid, row);
	}
	for (; joiner->threads_known < trace->threads.count;
	     joiner->threads_known++) {
		const struct eeg_thread *thread =
			&trace->threads.rows[joiner->threads_known];

		eeg_map_put(&joiner->threads,
			    thread->process << 32 ^ thread->tid,
			    joiner->threads_known);
	}
}

/* The library starts in an image just after the kernel has made it. */
static bool is_seen_in(const struct eeg_trace *trace,
		       const struct eeg_process *process,
		       const struct eeg_process_header *view)
{
	const struct eeg_identity *self = &view->identity;
	const struct eeg_host *host = &trace->hosts.rows[process->host];
	int64_t from_ns = (int64_t)self->anchors[0].monotonic_ns;

	if (process->pid_namespace != self->pid_namespace ||
	    host->time_namespace != self->time_namespace ||
	    strncmp(eeg_string(trace, host->boot_id), self->boot_id,
		    sizeof(self->boot_id)) != 0)
		return false;
	/* Of an earlier attachment. */
	if ((process->remarks & EEG_REMARK_DETACHED) &&
	    process->end_ns < from_ns &&
	    !(process->remarks & EEG_REMARK_KERNEL_ONLY))
		return false;
	if (view->remarks & (EEG_REMARK_ATTACHED | EEG_REMARK_SCHEDSTAT))
		return process->start_jiffies == self->start_jiffies &&
		       ((process->remarks & EEG_REMARK_KERNEL_ONLY) ||
			process->start_ns <=
				(int64_t)view->last_anchor.monotonic_ns);
	return process->start_ns >= from_ns &&
	       process->start_ns <= (int64_t)view->last_anchor.monotonic_ns;
}

static struct eeg_period period_of(eeg_ref process,
				   const struct eeg_process_header *header)
{
	return (struct eeg_period){
		process,
		header->remarks & EEG_REMARK_SWITCHES ? EEG_PERIOD_WATCHED :
							EEG_PERIOD_POLLED,
		(int64_t)EEG_MAX(header->identity.anchors[0].monotonic_ns,
				 header->overwritten_until_ticks),
		(int64_t)header->last_anchor.monotonic_ns
	};
}

bool eeg_join_kernel_view(struct eeg_process_input *input,
			  const struct eeg_process_header *header)
{
	struct eeg_kernel_joiner *joiner = input->joiner;
	struct eeg_trace *trace = input->trace;
	struct eeg_period period;

	catch_up(joiner, trace);
	for (eeg_ref row =
		     eeg_map_get(&joiner->processes, header->identity.pid);
	     row; row = joiner->earlier.items[row])
		if (is_seen_in(trace, &trace->processes.rows[row], header) &&
		    (!input->process ||
		     trace->processes.rows[row].start_ns >
			     trace->processes.rows[input->process].start_ns))
			input->process = row;
	input->is_joined = input->process;
	period = period_of(input->process, header);
	if (input->process && eeg_table_find(&trace->periods.any, &period))
		return eeg_fail(trace,
				"%s: this view of process %" PRIu32
				" is in an earlier input too",
				input->file.name, header->identity.pid);
	return true;
}

eeg_ref eeg_joined_thread(struct eeg_process_input *input, uint64_t tid)
{
	return eeg_map_get(&input->joiner->threads, input->process << 32 ^ tid);
}

void eeg_account_for_kernel_view(struct eeg_process_input *input,
				 const struct eeg_process_header *header)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	struct eeg_period period = period_of(input->process, header);

	input->drops_samples = (process->remarks & (EEG_REMARK_SAMPLES |
						    EEG_REMARK_SAMPLES_CUT)) ==
			       EEG_REMARK_SAMPLES;
	process->remarks |= header->remarks & KERNEL_REMARKS;
	if (!input->is_joined)
		process->remarks |= EEG_REMARK_KERNEL_ONLY;
	if (process->remarks & EEG_REMARK_KERNEL_ONLY) {
		process->start_ns = EEG_MIN(process->start_ns, period.from_ns);
		process->end_ns = input->is_joined ? EEG_MAX(process->end_ns,
							     period.to_ns) :
						     period.to_ns;
	}
	/* The library cannot say when it was killed. */
	if (process->ending == EEG_ENDING_NONE && !process->stop_reason)
		process->end_ns = EEG_MAX(process->end_ns, period.to_ns);
	input->view_end_ns = period.to_ns;
	eeg_table_intern(&input->trace->periods.any, &period);
}

void eeg_kernel_joiner_free(struct eeg_kernel_joiner *joiner)
{
	eeg_map_free(&joiner->processes);
	eeg_list_free(&joiner->earlier);
	eeg_map_free(&joiner->threads);
}
