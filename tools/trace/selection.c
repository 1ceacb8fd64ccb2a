/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/selection.h"

#include <inttypes.h>
#include <string.h>

bool eeg_selection_has_window(const struct eeg_selection *selection)
{
	return selection->from_ns || selection->to_ns;
}

bool eeg_selection_is_all(const struct eeg_selection *selection)
{
	return !eeg_selection_has_window(selection) &&
	       !selection->hosts.count && !selection->pids.count &&
	       !selection->run;
}

bool eeg_selects_process(const struct eeg_selection *selection,
			 const struct eeg_trace *trace,
			 const struct eeg_process *process)
{
	bool host = !selection->hosts.count, pid = !selection->pids.count;

	eeg_for_each(name, &selection->hosts)
		host |= !strcmp(*name, eeg_host_name(trace, process->host));
	eeg_for_each(wanted, &selection->pids)
		pid |= *wanted == process->pid;
	return host && pid && !process->left_out &&
	       (!selection->run || selection->run == process->run);
}

static bool picks_any(const struct eeg_selection *selection,
		      const struct eeg_trace *trace)
{
	eeg_for_each_row(process, &trace->processes)
		if (eeg_selects_process(selection, trace, process))
			return true;
	return false;
}

bool eeg_selection_check(struct eeg_selection *selection,
			 struct eeg_trace *trace)
{
	const struct eeg_overview *overview = eeg_overview(trace);

	if (selection->run == EEG_LAST_RUN)
		selection->run = overview->runs > 1 ? overview->runs : 0;
	eeg_for_each(name, &selection->hosts)
		if (!picks_any(
			    &(struct eeg_selection){ .hosts = { name, 1, 1 } },
			    trace))
			return eeg_fail(trace,
					"--host %s: the trace has no such host",
					*name);
	eeg_for_each(pid, &selection->pids)
		if (!picks_any(&(struct eeg_selection){ .pids = { pid, 1, 1 } },
			       trace))
			return eeg_fail(trace,
					"--pid %" PRIu64
					": the trace has no such process",
					*pid);
	if (selection->run > overview->runs)
		return eeg_fail(
			trace, "--run %" PRIu64 ": the trace has only %" PRIu64,
			selection->run, overview->runs);
	if (selection->from_ns &&
	    selection->from_ns > overview->end_ns - overview->origin_ns)
		return eeg_fail(
			trace, "--from: the trace ends at %.6f s",
			(double)(overview->end_ns - overview->origin_ns) / 1e9);
	if (!eeg_selection_is_all(selection) && !picks_any(selection, trace))
		return eeg_fail(
			trace,
			"no process fits --host, --pid and --run together");
	return true;
}

void eeg_selection_free(struct eeg_selection *selection)
{
	eeg_for_each(name, &selection->hosts)
		free(*name);
	eeg_list_free(&selection->hosts);
	eeg_list_free(&selection->pids);
}
