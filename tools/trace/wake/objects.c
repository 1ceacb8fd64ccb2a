/* SPDX-License-Identifier: Apache-2.0 */
/* Waits on locks, conditions, semaphores, barriers and futexes. */
#include <errno.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/trace/wake/state.h"

#define HELD_MAX 64
#define SPARE_WAKES 32
#define EVERYONE UINT64_MAX

struct wake {
	struct eeg_moment moment;
	uint64_t sleepers; /* that it can still account for */
};

/* Only those that a thread has waited on are known. */
struct object {
	eeg_ref made_at;
	uint32_t waiters;
	bool is_wanted;		   /* one of them is, and waits for a lock */
	struct eeg_moment release; /* the latest */
	bool release_woke;
	EEG_LIST(struct wake) wakes;
	eeg_ref owner; /* as the latest waiter found it */
	int64_t owner_ts;
	int64_t contended_since; /* or since the last release */
	int64_t waited_ns;	 /* since then, up to ->counted_until */
	int64_t counted_until;
};

struct eeg_objects {
	EEG_LIST(struct object) all;
	struct eeg_map numbers;	  /* by process and address */
	struct eeg_map creations; /* likewise */
	/* The latest release or wake that could reach other processes, by
	 * shared_key(). */
	EEG_LIST(struct eeg_moment) shared;
	struct eeg_map shared_indexes;
};

struct eeg_objects *eeg_objects_new(void)
{
	struct eeg_objects *objects = eeg_alloc(1, sizeof(*objects));

	eeg_list_add(&objects->all, (struct object){ 0 });
	return objects;
}

static uint64_t key_of(const struct eeg_wake_linker *linker, eeg_ref thread,
		       uint64_t address)
{
	return eeg_pair_key(eeg_owner(linker, thread), address);
}

/* Processes may map one page at different addresses. */
static uint64_t shared_key(const struct eeg_wake_linker *linker, eeg_ref thread,
			   uint64_t address)
{
	return linker->trace->hosts
			       .rows[eeg_process_of(linker->trace, thread)
					     ->host]
			       .boot_id *
		       EEG_PAGE +
	       address % EEG_PAGE;
}

static uint32_t find(const struct eeg_wake_linker *linker, eeg_ref thread,
		     uint64_t address)
{
	return (uint32_t)eeg_map_get(&linker->objects->numbers,
				     key_of(linker, thread, address));
}

static uint32_t make(struct eeg_objects *objects, uint64_t key)
{
	eeg_list_add(&objects->all,
		     (struct object){ .made_at = eeg_map_get(
					      &objects->creations, key) });
	eeg_map_put(&objects->numbers, key, objects->all.count - 1);
	return (uint32_t)objects->all.count - 1;
}

static uint32_t find_or_make(struct eeg_wake_linker *linker, eeg_ref thread,
			     uint64_t address)
{
	uint32_t number = find(linker, thread, address);

	return number ? number :
			make(linker->objects, key_of(linker, thread, address));
}

static void count_waiting(struct object *object, int64_t ts)
{
	if (ts <= object->counted_until)
		return;
	object->waited_ns += (ts - object->counted_until) * object->waiters;
	object->counted_until = ts;
}

void eeg_objects_enter(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	uint64_t call = eeg_call_at(linker, wait->site);
	struct object *object;

	if (eeg_call_waits_on_condition(call))
		find_or_make(linker, wait->thread, wait->extra);
	wait->object = find_or_make(linker, wait->thread, wait->subject);
	object = &linker->objects->all.items[wait->object];
	wait->made_at = object->made_at;
	count_waiting(object, wait->ts);
	if (!object->waiters++) {
		object->contended_since = wait->ts;
		object->waited_ns = 0;
		object->is_wanted = false;
	}
	object->is_wanted |= wait->id && wait->kind == EEG_KIND_LOCK;
	if (call == EEG_CALL_pthread_barrier_wait)
		linker->threads[wait->thread].barrier = wait->object;
}

void eeg_objects_leave(struct eeg_wake_linker *linker,
		       const struct eeg_wait *wait)
{
	struct object *object = &linker->objects->all.items[wait->object];

	count_waiting(object, wait->end);
	if (!--object->waiters)
		object->wakes.count = 0;
}

static struct eeg_held_lock *held_by(struct eeg_thread_state *thread,
				     uint64_t address)
{
	for (size_t i = thread->held.count; i--;)
		if (thread->held.items[i].address == address)
			return &thread->held.items[i];
	return NULL;
}

static void drop_held(struct eeg_thread_state *thread,
		      struct eeg_held_lock *held)
{
	for (; held < eeg_list_last(&thread->held); held++)
		held[0] = held[1];
	thread->held.count--;
}

static void acquire(struct eeg_thread_state *thread, struct eeg_held_lock held)
{
	if (thread->held.count == HELD_MAX)
		drop_held(thread, thread->held.items);
	eeg_list_add(&thread->held, held);
}

/* `held` may be NULL. */
static void add_hold(struct eeg_wake_linker *linker, uint32_t number,
		     const struct eeg_held_lock *held, struct eeg_moment end)
{
	struct object *object = &linker->objects->all.items[number];
	struct eeg_hold hold = { number,   end.thread,
				 end.site, object->contended_since,
				 end.ts,   .is_lower_bound = true };

	count_waiting(object, end.ts);
	hold.waited_ns = object->waited_ns;
	if (held) {
		hold.from = held->is_lower_bound ?
				    EEG_MIN(held->ts, hold.from) :
				    held->ts;
		hold.is_lower_bound = held->is_lower_bound;

		if (!held->is_lower_bound || !end.site)
			hold.site = held->site;
	}
	hold.from = EEG_MIN(hold.from, hold.to);
	if (object->is_wanted)
		eeg_list_add(&linker->results->holds, hold);
	object->waited_ns = 0;
	object->contended_since = end.ts;
}

static void release(struct eeg_wake_linker *linker, uint64_t address,
		    const struct eeg_moment *now, bool woke)
{
	struct eeg_thread_state *thread = &linker->threads[now->thread];
	struct eeg_held_lock *held = held_by(thread, address);
	uint32_t number = find(linker, now->thread, address);
	struct object *object = &linker->objects->all.items[number];

	if (number) {
		object->release = *now;
		object->release_woke = woke;
		if (object->waiters)
			add_hold(linker, number, held, *now);
	}
	if (held)
		drop_held(thread, held);
}

static void wake(struct eeg_wake_linker *linker, uint64_t address,
		 const struct eeg_moment *now, uint64_t sleepers)
{
	uint32_t number = find(linker, now->thread, address);
	struct object *object = &linker->objects->all.items[number];

	if (!number)
		return;
	object->release = *now;
	if (!object->waiters || !sleepers)
		return;
	/* A signal is in vain if every waiter has had one already. */
	if (object->wakes.count >= (size_t)object->waiters + SPARE_WAKES)
		memmove(object->wakes.items, object->wakes.items + 1,
			--object->wakes.count * sizeof(struct wake));
	eeg_list_add(&object->wakes, (struct wake){ *now, sleepers });
}

static void share(struct eeg_wake_linker *linker, uint64_t address,
		  const struct eeg_moment *now)
{
	struct eeg_objects *objects = linker->objects;
	uint64_t key = shared_key(linker, now->thread, address);

	*eeg_list_entry(&objects->shared, &objects->shared_indexes, key, *now) =
		*now;
}

static void take_wait(struct eeg_wake_linker *linker,
		      const struct eeg_event *event, struct eeg_moment now)
{
	uint64_t call = eeg_call_at(linker, event->site);

	if ((eeg_call_waits_on_condition(call) || call == EEG_CALL_gil_wait) &&
	    event->extra) {
		release(linker, event->extra, &now, false);
		acquire(&linker->threads[event->thread],
			(struct eeg_held_lock){ event->extra,
						event->ts + event->dur,
						event->site, false });
	} else if (call == EEG_CALL_pthread_barrier_wait && event->result > 0) {
		/* glibc gives PTHREAD_BARRIER_SERIAL_THREAD to the last to
		 * arrive. */
		wake(linker, event->subject, &now, EVERYONE);
		share(linker, event->subject, &now);
	} else if (call == EEG_CALL_pthread_once && !event->contended &&
		   event->dur) {
		now.ts += event->dur;
		find_or_make(linker, event->thread, event->subject);
		wake(linker, event->subject, &now, 0);
	}
}

static void take_mark(struct eeg_wake_linker *linker,
		      const struct eeg_event *event)
{
	uint64_t call = eeg_call_at(linker, event->site);
	uint32_t number;

	if (call == EEG_CALL_held)
		acquire(&linker->threads[event->thread],
			(struct eeg_held_lock){ event->subject, event->ts,
						event->site, true });
	if (call != EEG_CALL_owner)
		return;
	number = find_or_make(linker, event->thread, event->subject);
	linker->objects->all.items[number].owner =
		(event->extra > INT32_MAX ? eeg_thread_with_handle :
					    eeg_thread_with_tid)(
			linker, eeg_owner(linker, event->thread), event->extra);
	linker->objects->all.items[number].owner_ts = event->ts;
}

static void take_creation(struct eeg_wake_linker *linker,
			  const struct eeg_event *event)
{
	struct eeg_objects *objects = linker->objects;
	uint64_t key = key_of(linker, event->thread, event->subject),
		 number = eeg_map_get(&objects->numbers, key);

	eeg_map_put(&objects->creations, key, event->site);
	if (number && objects->all.items[number].made_at != event->site)
		make(objects, key);
}

static uint64_t sleepers_of(const struct eeg_event *event, uint64_t call)
{
	if (call == EEG_CALL_futex_wake)
		return (uint64_t)EEG_MAX(event->result, 1);
	return call == EEG_CALL_pthread_cond_broadcast ?
		       EVERYONE :
		       call == EEG_CALL_pthread_cond_signal;
}

void eeg_objects_feed(struct eeg_wake_linker *linker,
		      const struct eeg_event *event,
		      const struct eeg_moment *now)
{
	uint64_t call = eeg_call_at(linker, event->site);

	/* Waking from a wait for the GIL is not yet having it. */
	if (event->kind == EEG_KIND_WAIT || call == EEG_CALL_gil_wait)
		take_wait(linker, event, *now);
	else if (event->kind == EEG_KIND_LOCK && !event->unfinished &&
		 (!event->result || event->result == -EOWNERDEAD))
		acquire(&linker->threads[event->thread],
			(struct eeg_held_lock){ event->subject,
						event->ts + event->dur,
						event->site, false });
	else if (event->kind == EEG_KIND_UNLOCK && !event->result)
		release(linker, event->subject, now, event->contended);
	else if (event->kind == EEG_KIND_WAKE && event->contended)
		wake(linker, event->subject, now, sleepers_of(event, call));
	else if (event->kind == EEG_KIND_MARK)
		take_mark(linker, event);
	else if (event->kind == EEG_KIND_INIT)
		take_creation(linker, event);
	if ((event->kind == EEG_KIND_UNLOCK || event->kind == EEG_KIND_WAKE) &&
	    event->contended && event->extra == EEG_EXTRA_SHARED)
		share(linker, event->subject, now);
}

static bool use_earliest_wake(struct object *object, struct eeg_wait *wait)
{
	eeg_for_each(wake, &object->wakes) {
		if (wake->moment.ts < wait->ts ||
		    !eeg_offer_waker(wait, &wake->moment))
			continue;
		if (wake->sleepers != EVERYONE && !--wake->sleepers)
			memmove(wake, wake + 1,
				(size_t)(object->wakes.items +
					 --object->wakes.count - wake) *
					sizeof(*wake));
		return true;
	}
	return false;
}

static void use_other_process(struct eeg_wake_linker *linker,
			      struct eeg_wait *wait)
{
	struct eeg_objects *objects = linker->objects;
	uint64_t index =
		eeg_map_get(&objects->shared_indexes,
			    shared_key(linker, wait->thread, wait->subject));
	const struct eeg_moment *moment =
		index ? &objects->shared.items[index - 1] : NULL;

	if (moment &&
	    eeg_owner(linker, moment->thread) !=
		    eeg_owner(linker, wait->thread) &&
	    eeg_offer_waker(wait, moment) && wait->kind == EEG_KIND_LOCK)
		add_hold(linker, wait->object, NULL, *moment);
}

/* The latest evidence counts, since a release may have gone unrecorded. */
static void find_holder(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	struct object *object = &linker->objects->all.items[wait->object];
	const struct eeg_held_lock *best = NULL;
	struct eeg_threads_of own =
		eeg_threads_of(linker, eeg_owner(linker, wait->thread));

	for (size_t i = 0; i < own.count; i++) {
		const struct eeg_held_lock *held =
			held_by(&linker->threads[own.rows[i]], wait->subject);

		if (held && held->ts < wait->end + wait->unfinished &&
		    (!best || held->ts > best->ts)) {
			best = held;
			wait->awaited = own.rows[i];
		}
	}
	if (object->owner && object->owner != wait->awaited &&
	    object->owner_ts >= object->release.ts &&
	    (!best || best->ts < object->owner_ts)) {
		best = NULL;
		wait->awaited = object->owner;
	}
	if (wait->awaited)
		add_hold(linker, wait->object, best,
			 (struct eeg_moment){
				 .ts = wait->end,
				 .thread = (uint32_t)wait->awaited });
}

/* Who is missing at a barrier; or else who woke its waiters last time. */
static void guess_waker(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	const struct object *object = &linker->objects->all.items[wait->object];
	struct eeg_threads_of own =
		eeg_threads_of(linker, eeg_owner(linker, wait->thread));

	wait->is_guess = true;
	if (eeg_call_at(linker, wait->site) != EEG_CALL_pthread_barrier_wait) {
		wait->awaited = object->release.thread == wait->thread ?
					0 :
					object->release.thread;
		return;
	}
	for (size_t i = 0; i < own.count && !wait->awaited; i++) {
		const struct eeg_thread_state *thread =
			&linker->threads[own.rows[i]];

		if (thread->barrier == wait->object &&
		    linker->pending.items[thread->in_flight].object !=
			    wait->object)
			wait->awaited = own.rows[i];
	}
}

void eeg_objects_explain(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	struct object *object = &linker->objects->all.items[wait->object];
	uint64_t call = eeg_call_at(linker, wait->site);
	/* Another thread can take a lock or a post first, so only the last one
	 * counts. */
	bool in_turn = eeg_call_waits_on_condition(call) ||
		       call == EEG_CALL_futex ||
		       call == EEG_CALL_pthread_barrier_wait;

	if (wait->unfinished || wait->fruitless) {
		(wait->kind == EEG_KIND_LOCK ? find_holder :
					       guess_waker)(linker, wait);
		return;
	}
	if (call == EEG_CALL_pthread_barrier_wait && wait->result > 0) {
		wait->was_sent = true;
		return;
	}
	if (!(in_turn ? use_earliest_wake(object, wait) :
			eeg_offer_waker(wait, &object->release)))
		use_other_process(linker, wait);
	/* pthread_once wakes as it returns, and the waiter may return first. */
	wait->waker.ts = EEG_MIN(wait->waker.ts, wait->end);
	if (!wait->waker.thread || !eeg_call_waits_on_condition(call))
		return;
	object = &linker->objects->all
			  .items[find(linker, wait->thread, wait->extra)];
	if (object->release_woke && object->release.ts > wait->waker.ts &&
	    object->release.thread != wait->thread)
		wait->relock = object->release;
}

void eeg_objects_free(struct eeg_objects *objects)
{
	eeg_for_each(object, &objects->all)
		eeg_list_free(&object->wakes);
	eeg_list_free(&objects->all);
	eeg_list_free(&objects->shared);
	eeg_map_free(&objects->numbers);
	eeg_map_free(&objects->creations);
	eeg_map_free(&objects->shared_indexes);
	free(objects);
}
