/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/tasks.h"

#include "format/process_file.h"

#define GENERATIONS_MAX 8

/* A helper's end reaches its task through at most so many rounds of callbacks.
 */
#define ROUNDS_MAX 3
/* A loop runs a timer early by less than its clock's step. */
#define EARLY_NS 2000000

struct loop {
	struct eeg_task *running;
	uint64_t job; /* a task's key */
	uint64_t polls;
	int64_t polled_ts;
	bool has_timed_out; /* in that poll, and no task has run since */
	uint64_t input;	    /* a receive since then, by no task */
	uint32_t channel;
	struct eeg_moment sender;
};

struct eeg_tasks {
	const struct eeg_trace *trace;
	eeg_task_observer *observe;
	void *context;
	struct loop *loops; /* by thread; NULL until there is a task */
	struct eeg_map by_key;
	struct eeg_map waiters; /* by future: the first */
};

struct eeg_tasks *eeg_tasks_new(const struct eeg_trace *trace,
				eeg_task_observer *observe, void *context)
{
	struct eeg_tasks *tasks = eeg_alloc(1, sizeof(*tasks));

	*tasks = (struct eeg_tasks){ .trace = trace,
				     .observe = observe,
				     .context = context };
	return tasks;
}

static uint64_t key_of(const struct eeg_tasks *tasks, eeg_ref thread,
		       uint64_t address)
{
	return address ^ tasks->trace->threads.rows[thread].process *
				 0x9e3779b97f4a7c15ULL;
}

static struct eeg_task *find(const struct eeg_map *map, uint64_t key)
{
	return (struct eeg_task *)eeg_map_get(map, key);
}

struct eeg_task *eeg_task_on(const struct eeg_tasks *tasks, eeg_ref thread)
{
	const struct loop *loop = tasks->loops ? &tasks->loops[thread] : NULL;

	return !loop	     ? NULL :
	       loop->running ? loop->running :
	       loop->job     ? find(&tasks->by_key, loop->job) :
			       NULL;
}

static void stop_waiting(struct eeg_tasks *tasks, struct eeg_task *task)
{
	struct eeg_task *first =
		task->future ? find(&tasks->waiters, task->future) : NULL;

	if (first == task) {
		eeg_map_remove(&tasks->waiters, task->future);
		eeg_map_put(&tasks->waiters, task->future,
			    (uintptr_t)task->next_waiter);
	}
	for (; first; first = first->next_waiter)
		if (first->next_waiter == task)
			first->next_waiter = task->next_waiter;
	task->future = 0;
	task->next_waiter = NULL;
}

static void forget(struct eeg_tasks *tasks, struct eeg_task *task)
{
	stop_waiting(tasks, task);
	if (tasks->loops[task->loop].running == task)
		tasks->loops[task->loop].running = NULL;
	eeg_map_remove(&tasks->by_key, task->key);
	free(task);
}

/* One that was dropped unfinished leaves its address to another. */
static struct eeg_task *add(struct eeg_tasks *tasks,
			    const struct eeg_event *event)
{
	uint64_t key = key_of(tasks, event->thread, event->subject);
	struct eeg_task *task = find(&tasks->by_key, key);

	if (task)
		forget(tasks, task);
	task = eeg_alloc(1, sizeof(*task));
	*task = (struct eeg_task){ .key = key,
				   .serial = event->id,
				   .loop = (uint32_t)event->thread };
	eeg_map_put(&tasks->by_key, key, (uintptr_t)task);
	return task;
}

static void create(struct eeg_tasks *tasks, const struct eeg_event *event)
{
	struct eeg_task *task = add(tasks, event),
			*parent = eeg_task_on(tasks, event->thread);

	task->object = key_of(tasks, event->thread, event->extra);
	task->parent_key = parent ? parent->key : 0;
	task->parent_serial = parent ? parent->serial : 0;
	task->awaited = eeg_moment_of(event);
	task->waker = EEG_WAKER_OWN;
	task->ready_ts = event->ts;
	tasks->observe(tasks->context, EEG_TASK_CREATED, task, parent, event);
}

static void set_waker(struct eeg_task *task, enum eeg_waker waker, int64_t ts,
		      struct eeg_moment cause)
{
	task->waker = waker;
	task->ready_ts = EEG_MAX(ts, task->awaited.ts);
	task->cause = cause;
}

static void infer_waker(const struct loop *loop, struct eeg_task *task,
			int64_t ts)
{
	static const struct eeg_moment nobody;

	if (task->due_ts && task->due_ts <= ts + EARLY_NS) {
		set_waker(task, EEG_WAKER_TIMER, EEG_MIN(task->due_ts, ts),
			  nobody);
	} else if (task->helper.thread && task->helper.ts >= task->awaited.ts &&
		   loop->polls - task->helper_polls <= ROUNDS_MAX) {
		set_waker(task,
			  task->helper_is_job ? EEG_WAKER_JOB : EEG_WAKER_OWN,
			  task->helper.ts, task->helper);
	} else if (loop->input) {
		set_waker(task, EEG_WAKER_INPUT,
			  EEG_MIN(loop->sender.thread ? loop->sender.ts :
							loop->polled_ts,
				  ts),
			  loop->sender);
		task->channel = loop->channel;
	} else if (loop->has_timed_out) {
		set_waker(task, EEG_WAKER_TIMER, loop->polled_ts, nobody);
	} else {
		set_waker(task, EEG_WAKER_NONE, ts, nobody);
	}
}

static bool descends_from(const struct eeg_tasks *tasks,
			  const struct eeg_task *task,
			  const struct eeg_task *ancestor)
{
	for (int i = 0; task && i < GENERATIONS_MAX; i++) {
		const struct eeg_task *parent =
			find(&tasks->by_key, task->parent_key);

		if (task->parent_serial == ancestor->serial)
			return true;
		task = parent && parent->serial == task->parent_serial ?
			       parent :
			       NULL;
	}
	return false;
}

/* `ended` is the task that was awaited, or NULL. */
static void wake(struct eeg_tasks *tasks, uint64_t future,
		 const struct eeg_task *ended, const struct eeg_event *event)
{
	const struct loop *loop = &tasks->loops[event->thread];

	for (struct eeg_task *task; (task = find(&tasks->waiters, future));) {
		stop_waiting(tasks, task);
		task->waker_is_child =
			descends_from(tasks, loop->running, task);
		if (!loop->running)
			infer_waker(loop, task, event->ts);
		else
			set_waker(task,
				  ended && ended->parent_serial ==
							  task->serial ?
					  EEG_WAKER_OWN :
					  EEG_WAKER_TASK,
				  event->ts, eeg_moment_of(event));
		tasks->observe(tasks->context, EEG_TASK_WOKEN, task,
			       loop->running, event);
	}
}

static void resume(struct eeg_tasks *tasks, const struct eeg_event *event)
{
	struct eeg_task *task = find(
		&tasks->by_key, key_of(tasks, event->thread, event->subject));
	struct loop *loop = &tasks->loops[event->thread];

	task = task ? task : add(tasks, event);
	stop_waiting(tasks, task);
	if (tasks->loops[task->loop].running == task)
		tasks->loops[task->loop].running = NULL;
	/* It only let the others have a turn. */
	if (!task->ready_ts && task->awaited.thread &&
	    loop->polled_ts - task->awaited.ts < EARLY_NS)
		task->ready_ts = task->awaited.ts;
	task->loop = (uint32_t)event->thread;
	task->resumed_ts = event->ts;
	loop->running = task;
	loop->input = 0;
	loop->has_timed_out = false;
	tasks->observe(tasks->context, EEG_TASK_RESUMED, task, NULL, event);
}

static void suspend(struct eeg_tasks *tasks, struct eeg_task *task,
		    const struct eeg_event *event)
{
	tasks->observe(tasks->context, EEG_TASK_SUSPENDED, task, NULL, event);
	tasks->loops[event->thread].running = NULL;
	task->awaited = eeg_moment_of(event);
	task->due_ts = event->result > 0 ? event->ts + event->result : 0;
	task->waker = EEG_WAKER_NONE;
	task->ready_ts = task->channel = 0;
	task->cause = (struct eeg_moment){ 0 };
	task->future = key_of(tasks, event->thread, event->extra);
	task->next_waiter = find(&tasks->waiters, task->future);
	eeg_map_put(&tasks->waiters, task->future, (uintptr_t)task);
}

static void help(struct eeg_tasks *tasks, struct eeg_task *task,
		 const struct eeg_event *event, bool is_job)
{
	if (!task || task->ready_ts)
		return;
	task->helper = eeg_moment_of(event);
	task->helper_polls = tasks->loops[task->loop].polls;
	task->helper_is_job = is_job;
}

static void end(struct eeg_tasks *tasks, struct eeg_task *task,
		const struct eeg_event *event)
{
	struct eeg_task *parent = find(&tasks->by_key, task->parent_key);

	if (task->object)
		wake(tasks, task->object, task, event);
	if (parent && parent->serial == task->parent_serial)
		help(tasks, parent, event, false);
	tasks->observe(tasks->context, EEG_TASK_ENDED, task, NULL, event);
	forget(tasks, task);
}

static void take_own(struct eeg_tasks *tasks, const struct eeg_event *event)
{
	uint64_t call = tasks->trace->sites.rows[event->site].call,
		 key = key_of(tasks, event->thread, event->subject);
	struct loop *loop = &tasks->loops[event->thread];
	struct eeg_task *running = loop->running && loop->running->key == key ?
					   loop->running :
					   NULL;

	if (call == EEG_CALL_task_create) {
		create(tasks, event);
	} else if (call == EEG_CALL_task_resume) {
		resume(tasks, event);
	} else if (call == EEG_CALL_await && running) {
		suspend(tasks, running, event);
	} else if (call == EEG_CALL_task_end && running) {
		end(tasks, running, event);
	} else if (call == EEG_CALL_task_wake) {
		wake(tasks, key, NULL, event);
	} else if (call == EEG_CALL_job_begin) {
		loop->job = key;
	} else if (call == EEG_CALL_job_end) {
		help(tasks, find(&tasks->by_key, key), event, true);
		loop->job = 0;
	}
}

/* By which threads wake their own process's loop. */
static bool is_doorbell(const struct eeg_tasks *tasks, eeg_ref row)
{
	const struct eeg_channel *channel = &tasks->trace->channels.rows[row];

	return channel->type == EEG_CHANNEL_EVENTFD ||
	       (channel->origin == EEG_ORIGIN_PAIRED &&
		channel->type != EEG_CHANNEL_PIPE);
}

void eeg_tasks_feed(struct eeg_tasks *tasks, const struct eeg_event *event)
{
	struct loop *loop;

	if (!tasks->loops && (event->kind != EEG_KIND_TASK || !event->subject))
		return;
	if (!tasks->loops)
		tasks->loops = eeg_alloc(tasks->trace->threads.count,
					 sizeof(*tasks->loops));
	loop = &tasks->loops[event->thread];
	if (event->kind == EEG_KIND_TASK) {
		take_own(tasks, event);
	} else if (loop->running) {
		/* Its calls are the task's own. */
	} else if (event->kind == EEG_KIND_SEND && loop->job &&
		   is_doorbell(tasks, event->subject)) {
		help(tasks, find(&tasks->by_key, loop->job), event, true);
	} else if (event->kind == EEG_KIND_POLL) {
		loop->polls++;
		loop->polled_ts = event->ts + event->dur;
		loop->has_timed_out =
			!event->result && event->dur >= EARLY_NS / 4;
		loop->input = 0;
	} else if (event->kind == EEG_KIND_RECEIVE && event->result >= 0 &&
		   !is_doorbell(tasks, event->subject)) {
		loop->input = event->id;
		loop->channel = (uint32_t)event->subject;
		loop->sender = (struct eeg_moment){ 0 };
	}
}

void eeg_tasks_take_link(struct eeg_tasks *tasks, const struct eeg_link *link)
{
	if (tasks->loops && link->type == EEG_LINK_MESSAGE &&
	    tasks->loops[link->to_thread].input == link->to)
		tasks->loops[link->to_thread].sender = link->from;
}

void eeg_tasks_free(struct eeg_tasks *tasks)
{
	for (size_t i = 0; tasks->by_key.entries && i <= tasks->by_key.mask;
	     i++)
		free((struct eeg_task *)tasks->by_key.entries[i].value);
	eeg_map_free(&tasks->by_key);
	eeg_map_free(&tasks->waiters);
	free(tasks->loops);
	free(tasks);
}
