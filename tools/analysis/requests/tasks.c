/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which request each of an event loop's tasks works for.
 *
 * A task takes the request that was just read when it is made or woken, or that
 * of the task which made it. One that has none in hand also takes its waker's,
 * as a queue's consumer does. Its calls, and those of its jobs on other
 * threads, are that request's.
 *
 * uvloop sends a task's bytes after its turn. There a call is known by the task
 * that its answer wakes.
 */
#include "tools/analysis/requests/cutter.h"

enum tag {
	REQUEST,
	UNCLAIMED, /* its latest call, while it had no request */
};

/* NULL once it has been answered. */
static struct eeg_served *request_of(const struct eeg_cutter *cutter,
				     const struct eeg_task *task)
{
	struct eeg_served *request =
		eeg_with_id(cutter, task ? task->tags[REQUEST] : 0);

	return request->id && request->server.end == INT64_MAX ? request : NULL;
}

static void claim(struct eeg_cutter *cutter, struct eeg_task *task,
		  struct eeg_served *call)
{
	if (!call->id || call->is_tasks)
		return;
	call->is_tasks = true;
	call->served_id = task->tags[REQUEST];
	if (!request_of(cutter, task)) {
		call->earlier_call = task->tags[UNCLAIMED];
		task->tags[UNCLAIMED] = call->id;
	}
}

/* A request that came while its task was busy woke nothing. */
static void claim_earlier(struct eeg_cutter *cutter, struct eeg_task *task,
			  const struct eeg_served *request)
{
	for (struct eeg_served *call =
		     eeg_with_id(cutter, task->tags[UNCLAIMED]);
	     call->id && call->client.ts >= request->server.ts;
	     call = eeg_with_id(cutter, call->earlier_call))
		call->served_id = request->id;
	task->tags[UNCLAIMED] = 0;
	task->tags[REQUEST] = request->id;
}

static void forget_input(struct eeg_server_thread *thread)
{
	thread->read = 0;
	thread->heard.items.count = thread->heard.head = 0;
}

void eeg_note_tasks_move(struct eeg_cutter *cutter,
			 const struct eeg_event *event, enum eeg_move_type type,
			 uint32_t index)
{
	struct eeg_server_thread *thread = &cutter->threads[event->thread];
	struct eeg_task *task = eeg_task_on(cutter->tasks, event->thread);
	struct eeg_served *request = eeg_served(cutter->work, index);

	if (task && index) {
		if (type == EEG_MOVE_READ) {
			task->tags[REQUEST] = request->id;
		} else if (type == EEG_MOVE_CALL) {
			claim(cutter, task, request);
		} else if (type == EEG_MOVE_ANSWER) {
			claim_earlier(cutter, task, request);
			request->server.task_ts = 0;
		}
	} else if (thread->has_tasks) {
		if (type != EEG_MOVE_HEARD || thread->input != event->id)
			forget_input(thread);
		thread->input = event->id;
		if (type == EEG_MOVE_READ)
			thread->read = request->id;
		else if (type == EEG_MOVE_HEARD)
			eeg_list_add(&thread->heard.items, request->id);
	}
}

static void take_input(struct eeg_cutter *cutter,
		       struct eeg_server_thread *thread, struct eeg_task *task)
{
	struct eeg_served *call;

	if (thread->read && !request_of(cutter, task))
		task->tags[REQUEST] = thread->read;
	if (thread->heard.head == thread->heard.items.count)
		return;
	call = eeg_with_id(cutter,
			   thread->heard.items.items[thread->heard.head++]);
	if (!call->id || call->is_tasks)
		return;
	claim(cutter, task, call);
	call->site = task->awaited.site;
	call->client.task_ts = task->awaited.ts;
}

void eeg_observe_task(void *context, enum eeg_task_news news,
		      struct eeg_task *task, struct eeg_task *other,
		      const struct eeg_event *event)
{
	struct eeg_cutter *cutter = context;
	struct eeg_server_thread *thread = &cutter->threads[event->thread];
	struct eeg_served *request = request_of(cutter, task);

	thread->has_tasks = true;
	if (news == EEG_TASK_CREATED)
		task->tags[REQUEST] =
			other ? other->tags[REQUEST] : thread->read;
	else if (news == EEG_TASK_WOKEN && task->waker == EEG_WAKER_INPUT)
		take_input(cutter, thread, task);
	else if (news == EEG_TASK_WOKEN && !request &&
		 request_of(cutter, other))
		task->tags[REQUEST] = other->tags[REQUEST];
	else if (news == EEG_TASK_RESUMED)
		forget_input(thread);
	else if (news != EEG_TASK_WOKEN && request)
		request->server.task_ts = event->ts;
}
