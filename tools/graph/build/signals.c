/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Conditions, semaphores, barriers, futexes and pthread_once().
 *
 * A signal that found a waiter is matched to a wait. One that found none is a
 * post, which a later call takes without waiting: the next to take the
 * semaphore, or the condition's mutex. Only a replay needs those edges.
 */
#include <string.h>

#include "format/process_file.h"
#include "tools/graph/build/objects.h"
#include "tools/trace/frames.h"

#define SPARE_WAKES 32
#define POSTS_MAX 4096
#define EVERYONE UINT64_MAX

static void wake(struct eeg_builder *builder, struct eeg_object *object,
		 const struct eeg_moment *now, uint64_t sleepers)
{
	object->release = *now;
	if (!object->waiters || !sleepers)
		return;
	/* A signal is in vain if every waiter has had one already. */
	if (object->wakes.count >= (size_t)object->waiters + SPARE_WAKES)
		memmove(object->wakes.items, object->wakes.items + 1,
			--object->wakes.count * sizeof(struct eeg_signal));
	eeg_list_add(&object->wakes,
		     (struct eeg_signal){
			     *now, sleepers,
			     eeg_has_hidden_threads(
				     builder, eeg_owner(builder, now->thread),
				     now->ts) });
}

static void post(struct eeg_object *object, const struct eeg_moment *now)
{
	if (object->next_post == object->posts.count ||
	    object->posts.count == POSTS_MAX) {
		size_t dropped =
			EEG_MIN(EEG_MAX(object->next_post, POSTS_MAX / 2),
				object->posts.count);

		object->posts.count -= dropped;
		if (object->posts.count)
			memmove(object->posts.items,
				object->posts.items + dropped,
				object->posts.count * sizeof(*now));
		object->next_post = 0;
	}
	eeg_list_add(&object->posts, *now);
}

void eeg_take_post(struct eeg_builder *builder, uint64_t number,
		   struct eeg_moment taken)
{
	struct eeg_object *object = eeg_object(builder, number);

	if (object->next_post < object->posts.count)
		eeg_track_ready(builder,
				&object->posts.items[object->next_post++],
				taken);
}

/* A waiter's hold is listed from the start of its wait, so who has the
 * semaphore is kept apart. */
static void note_taker(struct eeg_builder *builder,
		       const struct eeg_event *event,
		       const struct eeg_hold *hold)
{
	uint32_t number =
		eeg_find_object(builder, event->thread, event->subject);
	struct eeg_object *object = eeg_object(builder, number);

	if (number && event->kind == EEG_KIND_WAKE)
		object->was_handed_on |= object->taken.thread == event->thread;
	else if (number && hold && hold->ts <= event->ts)
		object->taken = *hold;
}

/* One that is posted by the thread that took it serves as a lock. */
static void take_semaphore(struct eeg_builder *builder,
			   const struct eeg_event *event,
			   const struct eeg_moment *now)
{
	eeg_holds *taken =
		&builder->locks->processes[eeg_owner(builder, event->thread)]
			 .semaphores;
	struct eeg_hold *hold = eeg_find_hold(taken, event->subject);
	bool is_lock = hold && hold->thread == event->thread;

	if (event->unfinished || event->result)
		return;
	if (event->contended)
		note_taker(builder, event, hold);
	if (hold && (event->kind == EEG_KIND_WAIT || hold->ts <= event->ts))
		eeg_drop_hold(taken, hold);
	if (event->kind == EEG_KIND_WAIT) {
		eeg_add_hold(taken, (struct eeg_hold){ event->subject,
						       event->ts + event->dur,
						       now->thread, now->site,
						       false });
		if (!event->contended)
			eeg_take_post(builder,
				      eeg_find_object(builder, event->thread,
						      event->subject),
				      *now);
	} else if (!event->contended && !is_lock) {
		uint32_t number =
			eeg_need_object(builder, event->thread, event->subject);

		post(eeg_object(builder, number), now);
	}
}

/* glibc gives PTHREAD_BARRIER_SERIAL_THREAD to the last to arrive. */
static void take_arrival(struct eeg_builder *builder,
			 const struct eeg_event *event,
			 const struct eeg_moment *now)
{
	uint32_t number =
		eeg_need_object(builder, event->thread, event->subject);
	struct eeg_object *barrier = eeg_object(builder, number);

	builder->threads[event->thread].barrier = number;
	if (event->result <= 0) {
		post(barrier, now);
		return;
	}
	while (barrier->next_post < barrier->posts.count)
		eeg_take_post(builder, number, *now);
	wake(builder, barrier, now, EVERYONE);
	eeg_share(builder, event->subject, now);
}

static uint64_t sleepers_of(const struct eeg_event *event, uint64_t call)
{
	if (call == EEG_CALL_futex_wake)
		return (uint64_t)EEG_MAX(event->result, 1);
	return call == EEG_CALL_pthread_cond_broadcast ?
		       EVERYONE :
		       call == EEG_CALL_pthread_cond_signal;
}

void eeg_signals_feed(struct eeg_builder *builder,
		      const struct eeg_event *event)
{
	uint64_t call = eeg_call_at(builder, event->site);
	struct eeg_moment now = eeg_moment_of(event);
	uint32_t number;

	if (eeg_call_is(call, EEG_IS_SEMAPHORE))
		take_semaphore(builder, event, &now);
	if (event->kind == EEG_KIND_WAKE)
		builder->threads[event->thread].posted_to =
			eeg_find_object(builder, event->thread, event->subject);
	if (call == EEG_CALL_pthread_barrier_wait) {
		take_arrival(builder, event, &now);
	} else if (call == EEG_CALL_pthread_once && !event->contended &&
		   event->dur) {
		now.ts += event->dur;
		number =
			eeg_need_object(builder, event->thread, event->subject);
		wake(builder, eeg_object(builder, number), &now, 0);
	} else if ((event->kind == EEG_KIND_WAKE ||
		    eeg_call_is(call, EEG_IS_CONDITION)) &&
		   (number = eeg_find_object(builder, event->thread,
					     event->subject))) {
		struct eeg_object *object = eeg_object(builder, number);

		if (event->kind == EEG_KIND_WAIT) {
			/* It found nothing, so it has had all that was posted.
			 */
			object->next_post = object->posts.count;
			eeg_map_put(&builder->locks->conditions,
				    eeg_pair_key(event->thread, event->extra),
				    number);
		} else if (event->contended || event->unfinished) {
			/* The thread that it woke may exit before it returns.
			 */
			wake(builder, object, &now, sleepers_of(event, call));
		} else if (!eeg_call_is(call, EEG_IS_SEMAPHORE) &&
			   call != EEG_CALL_futex_wake) {
			post(object, &now);
		}
	}
}

/*
 * Signals wake waiters in turn. But one may have gone to a thread whose wait
 * began unrecorded, and then only the latest can be trusted.
 */
static bool use_signal(struct eeg_object *object, struct eeg_wait *wait)
{
	size_t count = object->wakes.count;
	bool from_latest = count > 1 && object->wakes.items->may_be_spent;

	for (size_t i = 0; i < count; i++) {
		struct eeg_signal *signal =
			&object->wakes.items[from_latest ? count - 1 - i : i];

		if (signal->moment.ts < wait->ts ||
		    !eeg_offer_waker(wait, &signal->moment,
				     from_latest ? EEG_BY_LATEST_SIGNAL :
				     count > i + 1 && signal->sleepers !=
							      EVERYONE ?
						   EEG_BY_SIGNAL_ORDER :
						   EEG_BY_OBSERVED))
			continue;
		if (from_latest) {
			signal->may_be_spent = false;
			*object->wakes.items = *signal;
			signal = object->wakes.items;
			object->wakes.count = 1;
		}
		if (signal->sleepers != EVERYONE && !--signal->sleepers)
			memmove(signal, signal + 1,
				(size_t)(object->wakes.items +
					 --object->wakes.count - signal) *
					sizeof(*signal));
		return true;
	}
	return false;
}

/* Memory is shared across a fork, and hardly ever otherwise, without a wake
 * that says so. */
static bool may_be_shared(const struct eeg_builder *builder,
			  const struct eeg_wait *wait)
{
	const struct eeg_process *rows = builder->trace->processes.rows;
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref process = eeg_owner(builder, wait->thread);

	for (eeg_ref child = of[process].first_child; child;
	     child = of[child].next_sibling)
		if ((rows[child].remarks & EEG_REMARK_FORKED) &&
		    of[child].last_image == child &&
		    rows[child].ending != EEG_ENDING_EXIT)
			return true;
	return (rows[process].remarks & EEG_REMARK_FORKED) ||
	       eeg_shared_wake(builder, wait);
}

/* libstdc++ leaves out the flag, though a future is on the heap. */
static bool is_private_futex(const struct eeg_builder *builder,
			     const struct eeg_wait *wait)
{
	struct eeg_frame_walk walk = {
		.trace = builder->trace,
		.stack = builder->trace->sites.rows[wait->site].stack
	};

	return (wait->notes & EEG_OWNER_PRIVATE) ||
	       (eeg_frame_next(&walk) &&
		strstr(walk.function, "__atomic_futex_unsigned"));
}

static void await_semaphore(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_object *object = eeg_object(builder, wait->object);
	const struct eeg_hold
		*inherited = eeg_inherited_hold(builder, wait),
		*taker = eeg_find_hold(
			&builder->locks
				 ->processes[eeg_owner(builder, wait->thread)]
				 .semaphores,
			wait->subject);

	wait->flags |= object->is_private ? EEG_SEGMENT_PRIVATE : 0;
	if (inherited && object->is_private) {
		wait->flags |= EEG_SEGMENT_INHERITED;
		eeg_await_holder(builder, wait, *inherited);
	} else if (taker && taker->thread != wait->thread &&
		   (!object->release.thread ||
		    object->release.thread == taker->thread ||
		    object->release.thread == wait->thread)) {
		eeg_await(builder, taker->thread, EEG_EDGE_AWAIT,
			  EEG_BY_LAST_TAKER);
	}
}

static void await_waker(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_object *object = eeg_object(builder, wait->object);
	uint64_t call = eeg_call_at(builder, wait->site);

	if (eeg_call_is(call, EEG_IS_SEMAPHORE))
		await_semaphore(builder, wait);
	else if (call == EEG_CALL_futex ? is_private_futex(builder, wait) :
					  !may_be_shared(builder, wait))
		wait->flags |= EEG_SEGMENT_PRIVATE;
	if (wait->notes & EEG_OWNER_UNTIMED)
		wait->flags |= EEG_SEGMENT_UNTIMED;
	if (wait->lock && !(wait->flags & EEG_SEGMENT_INHERITED)) {
		eeg_ref holder = eeg_object(builder, wait->lock)->owner;

		builder->awaited.count = 0;
		eeg_await(builder, holder, EEG_EDGE_AWAIT, EEG_BY_LAST_TAKER);
		/* A runtime's lock is private, so only a fork brings a
		 * stranger's. */
		if (holder && eeg_owner(builder, holder) !=
				      eeg_owner(builder, wait->thread))
			wait->flags |= EEG_SEGMENT_INHERITED;
	} else if (call == EEG_CALL_pthread_barrier_wait) {
		eeg_for_each_thread(row, builder,
				    eeg_owner(builder, wait->thread))
			if (builder->threads[*row].barrier == wait->object &&
			    builder->pending.items[builder->threads[*row]
							   .in_flight]
					    .object != wait->object)
				eeg_await(builder, *row, EEG_EDGE_AWAIT,
					  EEG_BY_LAST_USER);
	} else if (!builder->awaited.count &&
		   !eeg_await_own_pool(builder, wait) &&
		   object->release.thread != wait->thread &&
		   !builder->threads[object->release.thread].has_ended) {
		eeg_await(builder, object->release.thread, EEG_EDGE_AWAIT,
			  EEG_BY_LAST_USER);
	}
}

void eeg_signals_explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	struct eeg_object *object = eeg_object(builder, wait->object);
	uint64_t call = eeg_call_at(builder, wait->site);
	/* Another thread can take a post first, so only the last one counts. */
	bool in_turn = !eeg_call_is(call, EEG_IS_SEMAPHORE | EEG_IS_ONCE);
	const struct eeg_moment *shared;

	if (!eeg_is_open(wait))
		object->woken = (struct eeg_moment){ wait->id, wait->end,
						     (uint32_t)wait->thread,
						     (uint32_t)wait->site };
	if (eeg_is_open(wait))
		await_waker(builder, wait);
	else if (call == EEG_CALL_pthread_barrier_wait && wait->result > 0)
		wait->was_ready = true;
	else if (!(in_turn ? use_signal(object, wait) :
			     eeg_offer_waker(wait, &object->release,
					     EEG_BY_OBSERVED)) &&
		 (shared = eeg_shared_wake(builder, wait)))
		eeg_offer_waker(wait, shared, EEG_BY_PAGE_OFFSET);
	/* pthread_once wakes as it returns, and the waiter may return first. */
	wait->waker.ts = EEG_MIN(wait->waker.ts, wait->end);
}
