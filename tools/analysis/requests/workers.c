/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The calls of a thread that is handed its work. Whom it answers or wakes at
 * the end of a task is good evidence. Who woke it at the start is weaker, since
 * another worker may take that item first, and so is checked against the other.
 */
#include "tools/analysis/requests/thread_log.h"

/* Wake-ups are trusted alone once they have been right this often for each time
 * wrong. */
#define TRUST 100

struct task {
	uint32_t thread;
	int64_t from;
	int64_t to;
	size_t first_move, end_move;
	uint32_t calls;
	int64_t first_call_ts;
	uint32_t given;	   /* the request of the thread that woke it */
	uint32_t returned; /* the one that it answered, or whose thread it woke
			    */
	bool was_started;  /* the thread was made for it */
	bool has_posted;
};

struct answer {
	int64_t ts;
	uint32_t request;
};

/* One process's. */
struct pool {
	EEG_LIST(struct task) tasks;
	EEG_LIST(struct answer)
	answers; /* by the threads that read their requests */
	uint64_t right, wrong;
};

static uint32_t request_at(const struct eeg_request_context *work,
			   uint32_t thread, int64_t ts, bool only_if_alone)
{
	const struct eeg_turn *turn =
		eeg_turn_at(&work->thread_logs[thread], ts);

	return turn && (turn->is_alone || !only_if_alone) ? turn->request : 0;
}

static void cut_tasks(const struct eeg_request_context *work, struct pool *pool,
		      uint32_t thread)
{
	const struct eeg_thread_log *thread_log = &work->thread_logs[thread];
	struct task task = { .thread = thread, .from = INT64_MIN };

	for (size_t i = 0; i <= thread_log->moves.count; i++) {
		struct eeg_move move =
			i < thread_log->moves.count ?
				thread_log->moves.items[i] :
				(struct eeg_move){ .ts = INT64_MAX,
						   .type = EEG_MOVE_IDLE };
		uint32_t next = move.type == EEG_MOVE_WOKEN ?
					request_at(work, move.other,
						   move.waker_ts, false) :
					0;

		if (move.type == EEG_MOVE_CALL &&
		    work->contexts[move.request].is_loose && !task.calls++)
			task.first_call_ts = move.ts;
		else if (move.type == EEG_MOVE_ANSWER && move.other &&
			 eeg_served(work, move.request)->server.thread !=
				 thread)
			task.returned = move.request;
		else if (move.type == EEG_MOVE_ANSWER && move.other)
			eeg_list_add(&pool->answers,
				     (struct answer){ move.ts, move.request });
		else if (move.type == EEG_MOVE_WOKE && task.calls)
			task.returned =
				request_at(work, move.other, move.ts, true);
		task.has_posted = move.type == EEG_MOVE_POSTED && task.calls;
		if (!next && !task.returned && !task.has_posted &&
		    i < thread_log->moves.count)
			continue;
		task.to = move.ts;
		task.end_move = i;
		if (task.calls || task.returned)
			eeg_list_add(&pool->tasks, task);
		task = (struct task){ .thread = thread,
				      .from = move.ts,
				      .first_move = i,
				      .given = next,
				      .was_started = next && !move.request };
	}
}

static int compare_tasks(const void *left, const void *right)
{
	return EEG_ORDER(((const struct task *)left)->to,
			 ((const struct task *)right)->to);
}

static int compare_answers(const void *left, const void *right)
{
	return EEG_ORDER(((const struct answer *)left)->ts,
			 ((const struct answer *)right)->ts);
}

/* A worker rings an event loop, which answers in the order of the rings. That
 * holds only if each answer has its ring. */
static void match_posts(const struct eeg_request_context *work,
			struct pool *pool)
{
	EEG_LIST(struct task *) posts = { 0 };
	size_t next = 0, unrung = 0;

	eeg_for_each(task, &pool->tasks)
		if (task->has_posted)
			eeg_list_add(&posts, task);
	eeg_for_each(answer, &pool->answers) {
		if (next == posts.count || posts.items[next]->to > answer->ts ||
		    posts.items[next]->first_call_ts <
			    eeg_served(work, answer->request)->server.ts)
			unrung++;
		else
			posts.items[next]->returned = answer->request;
		next += next < posts.count &&
			posts.items[next]->to <= answer->ts;
	}
	eeg_for_each(post, &posts)
		if ((unrung + posts.count - next) * TRUST > posts.count)
			(*post)->returned = 0;
	eeg_list_free(&posts);
}

static void attach_task(const struct eeg_request_context *work,
			const struct pool *pool, const struct task *task,
			bool is_worker)
{
	struct eeg_thread_log *thread_log = &work->thread_logs[task->thread];
	bool is_trusted =
		task->was_started || pool->wrong * TRUST <= pool->right;
	uint32_t parent = task->returned ? task->returned :
			  is_trusted	 ? task->given :
					   0;
	struct eeg_served *request = eeg_served(work, parent);
	int64_t from = EEG_MAX(task->from, request->server.ts);

	for (size_t i = task->first_move; i < task->end_move; i++) {
		const struct eeg_move *move = &thread_log->moves.items[i];

		if (move->type != EEG_MOVE_CALL ||
		    !work->contexts[move->request].is_loose)
			continue;
		eeg_attach(work, move->request,
			   parent || !is_worker ?
				   parent :
				   work->contexts[move->request].only,
			   task->returned && task->returned == task->given &&
					   !task->has_posted ?
				   EEG_PARENT_CERTAIN :
				   EEG_PARENT_INFERRED);
	}
	if (!parent || from > request->server.end)
		return;
	if (request->server.last_thread == task->thread &&
	    request->begun == request->server.ts)
		request->begun = from;
	eeg_list_add(&thread_log->turns,
		     (struct eeg_turn){
			     from,
			     request->server.last_thread == task->thread ?
				     request->server.end :
				     EEG_MIN(task->to, request->server.end),
			     parent, false });
}

static void attach_pool(const struct eeg_request_context *work,
			struct pool *pool)
{
	struct eeg_map workers = { 0 };

	eeg_list_sort(&pool->tasks, compare_tasks);
	eeg_list_sort(&pool->answers, compare_answers);
	match_posts(work, pool);
	eeg_for_each(task, &pool->tasks) {
		eeg_map_put(&workers, task->thread,
			    task->given || task->returned);
		if (task->given && task->returned)
			++*(task->given == task->returned ? &pool->right :
							    &pool->wrong);
	}
	eeg_for_each(task, &pool->tasks)
		attach_task(work, pool, task,
			    eeg_map_get(&workers, task->thread));
	eeg_map_free(&workers);
	eeg_list_free(&pool->tasks);
	eeg_list_free(&pool->answers);
}

void eeg_attach_workers_calls(struct eeg_request_context *work)
{
	const struct eeg_trace *trace = work->requests->trace;
	struct pool *pools = eeg_alloc(trace->processes.count, sizeof(*pools));

	for (uint32_t thread = 1; thread < trace->threads.count; thread++)
		cut_tasks(work, &pools[eeg_process_at(work, thread)], thread);
	for (size_t process = 0; process < trace->processes.count; process++)
		attach_pool(work, &pools[process]);
	for (uint32_t thread = 1; thread < trace->threads.count; thread++)
		eeg_sort_turns(&work->thread_logs[thread]);
	free(pools);
}
