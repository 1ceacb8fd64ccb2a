/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/schedstat.h"

#include <string.h>
#include <unistd.h>

#include "format/calls.h"

static void add_child(struct eeg_tasks *tasks, uint32_t pid,
		      const struct eeg_watched_process *parent)
{
	struct eeg_watched_process *child =
		eeg_watch_process(tasks, pid, eeg_now_ns(), false);

	if (!child)
		return;
	child->lease = parent->lease;
	child->view->header.remarks |=
		parent->view->header.remarks & EEG_REMARK_PEER;
}

static void find_children(struct eeg_poller *poller, struct eeg_tasks *tasks)
{
	eeg_numbers pids = eeg_list_tasks(0);
	struct eeg_map strangers = { 0 };
	struct eeg_task_status status;

	eeg_for_each(pid, &pids) {
		if (eeg_watched(tasks, *pid) || *pid == (uint32_t)getpid())
			continue;
		if (eeg_map_get(&poller->strangers, *pid) ||
		    !eeg_read_status(*pid, &status) || status.state == 'Z' ||
		    !eeg_watched_process(tasks, status.parent_pid))
			eeg_map_put(&strangers, *pid, true);
		else if (!eeg_watched_process(tasks, *pid))
			add_child(
				tasks, *pid,
				eeg_watched_process(tasks, status.parent_pid));
	}
	eeg_map_free(&poller->strangers);
	poller->strangers = strangers;
	eeg_list_free(&pids);
}

static void poll_thread(const struct eeg_poller *poller,
			struct eeg_tasks *tasks,
			struct eeg_watched_process *process, uint32_t tid)
{
	struct eeg_watched_thread *thread = eeg_watched(tasks, tid);
	uint64_t running_ns, ready_ns, ns = eeg_now_ns();
	struct eeg_task_status status;

	if (!eeg_read_schedstat(process->pid, tid, &running_ns, &ready_ns))
		return;
	if (!thread)
		thread = eeg_watch_thread(
			tasks, process, tid,
			eeg_read_status(tid, &status) ? status.name : "");
	thread->poll = poller->polls;
	/* Waiting is counted only when it ends, so a stretch with time missing
	 * stays open. */
	if (thread->polled_ns && ready_ns == thread->ready_ns &&
	    running_ns - thread->running_ns < (ns - thread->polled_ns) / 10 * 9)
		return;
	if (thread->polled_ns && running_ns > thread->running_ns &&
	    ready_ns >= thread->ready_ns &&
	    eeg_view_begin(process->view, &thread->events,
			   eeg_bare_site(EEG_CALL_schedstat), thread->polled_ns,
			   running_ns - thread->running_ns))
		eeg_view_end(&thread->events, ns,
			     (struct eeg_outcome){ .extra = ready_ns -
							    thread->ready_ns });
	thread->polled_ns = ns;
	thread->running_ns = running_ns;
	thread->ready_ns = ready_ns;
}

static void poll_process(const struct eeg_poller *poller,
			 struct eeg_tasks *tasks,
			 struct eeg_watched_process *process)
{
	struct eeg_identity *identity = &process->view->header.identity;
	eeg_numbers tids = eeg_list_tasks(process->pid);
	struct eeg_task_status status;

	/* It changes with exec. */
	if (eeg_read_status(process->pid, &status))
		memcpy(identity->name, status.name, sizeof(identity->name));
	eeg_for_each(tid, &tids)
		poll_thread(poller, tasks, process, *tid);
	eeg_list_free(&tids);
	if (!process->threads.count)
		eeg_watch_thread(tasks, process, process->pid, identity->name);
	/* The last to go takes the process with it. */
	for (size_t i = process->threads.count; i--;)
		if (process->threads.items[i]->poll != poller->polls)
			eeg_task_exited(tasks, process->threads.items[i],
					eeg_now_ns());
}

void eeg_poll_schedstat(struct eeg_poller *poller, struct eeg_tasks *tasks)
{
	poller->polls++;
	find_children(poller, tasks);
	for (size_t i = tasks->processes.count; i--;)
		poll_process(poller, tasks, tasks->processes.items[i]);
}

void eeg_poller_free(struct eeg_poller *poller)
{
	eeg_map_free(&poller->strangers);
}
