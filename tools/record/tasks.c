/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/tasks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/calls.h"
#include "tools/record/inspect.h"

#define GONE 1
/* A child that calls exec this soon gets one view for both its images. */
#define SPAWN_NS 10000000
/* These keep a view's identity apart from any that the library gives. */
#define UNREAD_JIFFIES (1ULL << 62)
#define FIRST_IMAGE (1U << 20)

struct eeg_watched_thread *eeg_watched(const struct eeg_tasks *tasks,
				       uint32_t tid)
{
	uintptr_t found = eeg_map_get(&tasks->threads, tid);

	return found == GONE ? NULL : (struct eeg_watched_thread *)found;
}

struct eeg_watched_process *eeg_watched_process(const struct eeg_tasks *tasks,
						uint32_t pid)
{
	const struct eeg_watched_thread *leader = eeg_watched(tasks, pid);

	if (leader)
		return leader->process;
	eeg_for_each(process, &tasks->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

static uint32_t inner_tid(const struct eeg_tasks *tasks, uint32_t tid)
{
	struct eeg_task_facts facts = { .inner_tid = tid };

	if (tasks->were_running)
		eeg_read_task_facts(tid, &facts);
	return facts.inner_tid;
}

/* As the library would give it. Of one that has gone, only our number is known.
 */
static void identify(const struct eeg_tasks *tasks,
		     struct eeg_identity *identity, uint32_t pid,
		     uint32_t parent_pid)
{
	uint64_t namespace =
		tasks->were_running ? eeg_namespace_of(pid, "pid") : 0;

	identity->pid = namespace ? inner_tid(tasks, pid) : pid;
	identity->pid_namespace =
		namespace ? namespace : tasks->machine.pid_namespace;
	identity->parent_pid =
		!namespace ? parent_pid :
		eeg_namespace_of(parent_pid, "pid") == namespace ?
			     inner_tid(tasks, parent_pid) :
			     0;
	if (namespace)
		identity->net_namespace = eeg_namespace_of(pid, "net");
}

static struct eeg_watched_process *
add_process(struct eeg_tasks *tasks, uint32_t pid,
	    const struct eeg_identity *identity, uint64_t ns, uint32_t remarks)
{
	struct eeg_watched_process *process = eeg_alloc(1, sizeof(*process));

	process->pid = pid;
	process->view = eeg_view_open(
		&tasks->views, identity, ns,
		tasks->remarks | remarks |
			(tasks->were_running &&
					 !(remarks & EEG_REMARK_ATTACHED) ?
				 EEG_REMARK_FOLLOWED :
				 0));
	eeg_list_add(&tasks->processes, process);
	return process;
}

void eeg_read_mappings(struct eeg_tasks *tasks,
		       struct eeg_watched_process *process)
{
	uint32_t pid = process->pid;
	char *path = eeg_format("/proc/%u/maps", pid), *line = NULL;
	FILE *file = fopen(path, "re");
	eeg_code_map old = process->code;
	size_t room = 0;

	process->code = (eeg_code_map){ 0 };
	while (file && getline(&line, &room, file) > 0) {
		struct eeg_mapping_facts facts = { .pid = pid };
		char *at;

		line[strcspn(line, "\n")] = '\0';
		facts.start = strtoull(line, &at, 16);
		facts.end = strtoull(at + 1, &at, 16);
		if (strlen(at) < strlen(" r-xp ") || at[3] != 'x')
			continue;
		facts.offset = strtoull(at + strlen(" r-xp"), &at, 16);
		facts.inode = strtoull(at + 1 + strcspn(at + 1, " "), &at, 10);
		facts.path = at + strspn(at, " ");
		eeg_task_mapped(tasks, process, &facts);
	}
	eeg_for_each(code, &process->code) {
		const struct eeg_code *known = eeg_code_at(&old, code->start);

		if (known && known->binary == code->binary &&
		    known->base == code->base)
			code->module = known->module;
	}
	eeg_list_free(&old);
	if (file)
		fclose(file);
	free(line);
	free(path);
}

struct eeg_watched_process *eeg_watch_process(struct eeg_tasks *tasks,
					      uint32_t pid, uint64_t ns,
					      bool is_attached)
{
	struct eeg_identity identity = tasks->machine;
	struct eeg_watched_process *process;
	struct eeg_task_status status;

	if (!eeg_read_status(pid, &status))
		return NULL;
	identify(tasks, &identity, pid, status.parent_pid);
	identity.start_jiffies = status.start_jiffies;
	identity.exec_count = FIRST_IMAGE;
	memcpy(identity.name, status.name, sizeof(identity.name));
	process = add_process(tasks, pid, &identity, ns,
			      is_attached ? EEG_REMARK_ATTACHED : 0);
	process->was_forked = !is_attached;
	if (tasks->were_running)
		eeg_read_mappings(tasks, process);
	return process;
}

struct eeg_watched_thread *eeg_watch_thread(struct eeg_tasks *tasks,
					    struct eeg_watched_process *process,
					    uint32_t tid, const char *name)
{
	struct eeg_watched_thread *thread = eeg_alloc(1, sizeof(*thread));

	thread->process = process;
	thread->tid = thread->python.tid = tid;
	thread->events.tid = tid == process->pid ?
				     process->view->header.identity.pid :
				     inner_tid(tasks, tid);
	if (tasks->were_running)
		thread->events.handle = thread->python.handle =
			eeg_handle_of(tid);
	snprintf(thread->events.name, sizeof(thread->events.name), "%.15s",
		 name);
	thread->interrupts = thread->calls = thread->events;
	eeg_list_add(&process->threads, thread);
	eeg_map_put(&tasks->threads, tid, (uintptr_t)thread);
	return thread;
}

void eeg_thread_sleeps_on(struct eeg_watched_thread *thread)
{
	const struct eeg_seen_wait *wait = &thread->wait;
	struct eeg_view *view = thread->process->view;
	uint64_t ns = EEG_MAX(thread->events.is_open ? thread->events.last_ns :
						       wait->seen_ns,
			      thread->process->library_ns);

	if (!wait->site || thread->calls.is_open)
		return;
	if ((wait->owner || wait->notes) &&
	    eeg_view_begin(view, &thread->calls, eeg_bare_site(EEG_CALL_owner),
			   ns, wait->subject))
		eeg_view_end(&thread->calls, ns,
			     (struct eeg_outcome){ .result = wait->notes,
						   .extra = wait->owner });
	eeg_view_begin(
		view, &thread->calls, wait->site, ns,
		wait->has_channel ?
			eeg_view_channel(view, &thread->calls, &wait->channel) :
			wait->subject);
}

void eeg_thread_woke(struct eeg_watched_thread *thread, uint64_t ns)
{
	enum eeg_kind kind = eeg_call_info(thread->wait.call)->kind;

	/* An earlier wait has ended, and not the one that was seen. */
	if (!thread->wait.site || ns < thread->wait.seen_ns)
		return;
	eeg_thread_sleeps_on(thread);
	/* What the call returned is not known. */
	eeg_view_end(&thread->calls, ns,
		     (struct eeg_outcome){
			     .result = kind == EEG_KIND_JOIN ||
						       kind == EEG_KIND_SLEEP ?
					       0 :
					       -ENODATA,
			     .contended = kind == EEG_KIND_LOCK ||
					  kind == EEG_KIND_WAIT });
	thread->wait.site = 0;
}

static void drop_thread(struct eeg_tasks *tasks,
			struct eeg_watched_thread *thread)
{
	struct eeg_watched_process *process = thread->process;

	eeg_view_close_stream(process->view, &thread->events);
	eeg_view_close_stream(process->view, &thread->interrupts);
	eeg_view_close_stream(process->view, &thread->calls);
	if (eeg_watched(tasks, thread->tid) == thread)
		eeg_map_put(&tasks->threads, thread->tid, GONE);
	eeg_for_each(each, &process->threads)
		if (*each == thread)
			*each = process->threads
					.items[--process->threads.count];
	free(thread);
}

static void drop_process(struct eeg_tasks *tasks,
			 struct eeg_watched_process *process, uint64_t ns,
			 enum eeg_ending ending)
{
	for (size_t i = process->threads.count; i--;)
		drop_thread(tasks, process->threads.items[i]);
	eeg_view_close(process->view, ns, ending);
	eeg_for_each(each, &tasks->processes)
		if (*each == process)
			*each = tasks->processes
					.items[--tasks->processes.count];
	eeg_list_free(&process->threads);
	eeg_list_free(&process->code);
	free(process);
}

void eeg_task_forked(struct eeg_tasks *tasks, struct eeg_watched_thread *parent,
		     uint32_t pid, uint32_t tid, uint64_t ns)
{
	struct eeg_watched_process *process = parent->process;
	struct eeg_identity identity = process->view->header.identity;

	if (eeg_watched(tasks, tid))
		return;
	if (pid != process->pid) {
		identify(tasks, &identity, pid, process->pid);
		identity.start_jiffies = UNREAD_JIFFIES | ns;
		process = add_process(tasks, pid, &identity, ns,
				      EEG_REMARK_FORKED |
					      (process->view->header.remarks &
					       EEG_REMARK_PEER));
		process->lease = parent->process->lease;
		process->was_forked = true;
		eeg_for_each(code, &parent->process->code)
			eeg_list_add(&process->code,
				     (struct eeg_code){
					     code->start, code->end, code->base,
					     code->binary, code->is_copy, 0 });
	}
	eeg_watch_thread(tasks, process, tid, parent->events.name)
		->is_librarys = process->library_ns && ns > process->library_ns;
}

void eeg_task_executed(struct eeg_tasks *tasks,
		       struct eeg_watched_process *process, const char *name,
		       uint64_t ns)
{
	struct eeg_identity identity = process->view->header.identity;
	struct eeg_watched_thread *leader = eeg_watched(tasks, process->pid);
	uint32_t pid = process->pid,
		 peer = process->view->header.remarks & EEG_REMARK_PEER;
	bool is_first = !(process->view->header.remarks & EEG_REMARK_FORKED);

	snprintf(identity.name, sizeof(identity.name), "%.15s", name);
	if (leader && process->was_forked &&
	    (is_first || ns - identity.anchors[0].ticks < SPAWN_NS)) {
		process->view->header.identity = identity;
		process->was_forked = process->has_program = false;
		process->code.count = process->library_ns = 0;
		leader->python.handle = 0;
		process->python = (struct eeg_interpreter){ 0 };
		process->attempts = (struct eeg_attempts){ 0 };
		eeg_view_rename(process->view, &leader->events, ns, name);
		return;
	}
	identity.exec_count++;
	drop_process(tasks, process, ns - 1, EEG_ENDING_EXEC);
	eeg_watch_thread(tasks, add_process(tasks, pid, &identity, ns, peer),
			 pid, name);
}

void eeg_task_mapped(struct eeg_tasks *tasks,
		     struct eeg_watched_process *process,
		     const struct eeg_mapping_facts *facts)
{
	struct eeg_mapping_facts all = *facts;

	if (!process->has_program && !process->was_forked && facts->inode) {
		eeg_view_program(process->view, facts->path);
		process->has_program = true;
	}
	all.was_running = tasks->were_running;
	eeg_add_code(&tasks->binaries, &process->code, &all);
}

void eeg_task_exited(struct eeg_tasks *tasks, struct eeg_watched_thread *thread,
		     uint64_t ns)
{
	eeg_view_end(&thread->events, ns, (struct eeg_outcome){ 0 });
	eeg_thread_woke(thread, ns);
	/* The library marks the ends of the threads that it saw start. */
	if (thread->process->threads.count > 1 && !thread->is_librarys &&
	    eeg_view_begin(thread->process->view, &thread->calls,
			   eeg_bare_site(EEG_CALL_thread_end), ns, 0))
		eeg_view_end(&thread->calls, ns, (struct eeg_outcome){ 0 });
	if (thread->process->threads.count == 1)
		drop_process(tasks, thread->process, ns, EEG_ENDING_EXIT);
	else
		drop_thread(tasks, thread);
}

void eeg_tasks_lost_events(struct eeg_tasks *tasks)
{
	eeg_for_each(process, &tasks->processes)
		(*process)->view->header.remarks |= EEG_REMARK_KERNEL_LOST;
}

void eeg_tasks_flush(struct eeg_tasks *tasks, uint64_t ns)
{
	eeg_for_each(process, &tasks->processes) {
		eeg_view_flush((*process)->view, ns);
		eeg_for_each(thread, &(*process)->threads) {
			eeg_view_flush_stream((*process)->view,
					      &(*thread)->events);
			eeg_view_flush_stream((*process)->view,
					      &(*thread)->interrupts);
			eeg_view_flush_stream((*process)->view,
					      &(*thread)->calls);
		}
	}
}

void eeg_tasks_close(struct eeg_tasks *tasks, uint64_t ns)
{
	eeg_for_each(process, &tasks->processes) {
		eeg_for_each(thread, &(*process)->threads)
			eeg_thread_sleeps_on(*thread);
		if (tasks->were_running) {
			(*process)->view->header.stop_reason =
				EEG_STOP_DETACHED;
			(*process)->view->header.stop_ticks = ns;
		}
	}
	for (size_t i = tasks->processes.count; i--;)
		drop_process(tasks, tasks->processes.items[i], ns,
			     EEG_ENDING_NONE);
	eeg_list_free(&tasks->processes);
	eeg_map_free(&tasks->threads);
}
