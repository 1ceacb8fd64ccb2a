/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Mutexes, rwlocks, spin locks and the GIL.
 *
 * A wait's edge is the last release before it ended. The holds that kept it
 * waiting are on the lock's own layer, since many threads share them:
 *
 *   A      |== holds ==|
 *   B         |-- waits -|== holds ==|
 *   C            |------- waits -------|
 *   lock      [   A    ] [     B     ]
 */
#include <errno.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/graph/build/objects.h"

#define HELD_MAX 64

struct eeg_locks_state *eeg_locks_new(const struct eeg_trace *trace)
{
	struct eeg_locks_state *locks = eeg_alloc(1, sizeof(*locks));

	locks->process_count = trace->processes.count;
	locks->processes =
		eeg_alloc(locks->process_count, sizeof(*locks->processes));
	eeg_list_add(&locks->all, (struct eeg_object){ 0 });
	return locks;
}

uint32_t eeg_make_object(struct eeg_builder *builder, uint64_t key,
			 struct eeg_resource resource)
{
	struct eeg_locks_state *locks = builder->locks;

	resource.made_at = eeg_map_get(&locks->creations, key);
	eeg_list_add(&locks->all,
		     (struct eeg_object){ .resource = resource,
					  .stored_until = INT64_MIN });
	eeg_map_put(&locks->numbers, key, locks->all.count - 1);
	return (uint32_t)locks->all.count - 1;
}

uint32_t eeg_need_object(struct eeg_builder *builder, eeg_ref thread,
			 uint64_t address)
{
	uint32_t number = eeg_find_object(builder, thread, address);

	return number ?
		       number :
		       eeg_make_object(builder,
				       eeg_object_key(builder, thread, address),
				       (struct eeg_resource){
					       eeg_owner(builder, thread),
					       .address = address });
}

static eeg_ref row_of(struct eeg_builder *builder, struct eeg_object *object)
{
	if (!object->row)
		object->row = eeg_table_append(&builder->trace->resources.any,
					       &object->resource);
	return object->row;
}

/* Processes may map one page at different addresses. */
static uint64_t shared_key(const struct eeg_builder *builder, eeg_ref thread,
			   uint64_t address)
{
	return builder->trace->hosts
			       .rows[eeg_process_of(builder->trace, thread)
					     ->host]
			       .boot_id *
		       EEG_PAGE +
	       address % EEG_PAGE;
}

void eeg_share(struct eeg_builder *builder, uint64_t address,
	       const struct eeg_moment *now)
{
	struct eeg_locks_state *locks = builder->locks;
	uint64_t key = shared_key(builder, now->thread, address);

	*eeg_list_entry(&locks->shared, &locks->shared_indexes, key, *now) =
		*now;
}

const struct eeg_moment *eeg_shared_wake(const struct eeg_builder *builder,
					 const struct eeg_wait *wait)
{
	uint64_t index =
		eeg_map_get(&builder->locks->shared_indexes,
			    shared_key(builder, wait->thread, wait->subject));
	const struct eeg_moment *moment =
		index ? &builder->locks->shared.items[index - 1] : NULL;

	return moment && eeg_owner(builder, moment->thread) !=
				       eeg_owner(builder, wait->thread) ?
		       moment :
		       NULL;
}

struct eeg_hold *eeg_find_hold(const eeg_holds *holds, uint64_t address)
{
	for (size_t i = holds->count; i--;)
		if (holds->items[i].address == address)
			return &holds->items[i];
	return NULL;
}

void eeg_drop_hold(eeg_holds *holds, struct eeg_hold *hold)
{
	for (; hold < eeg_list_last(holds); hold++)
		hold[0] = hold[1];
	holds->count--;
}

void eeg_add_hold(eeg_holds *holds, struct eeg_hold hold)
{
	if (holds->count == HELD_MAX)
		eeg_drop_hold(holds, holds->items);
	eeg_list_add(holds, hold);
}

static void count_waiting(struct eeg_object *object, int64_t ts)
{
	if (ts <= object->counted_until)
		return;
	object->waited_ns += (ts - object->counted_until) * object->waiters;
	object->counted_until = ts;
}

static void add_waiter(struct eeg_object *object, int64_t ts)
{
	count_waiting(object, ts);
	if (!object->waiters++) {
		object->contended_since = ts;
		object->waited_ns = 0;
	}
}

void eeg_locks_enter(struct eeg_builder *builder, struct eeg_wait *wait)
{
	if (eeg_site_is(builder->trace, wait->site, EEG_IS_CONDITION))
		eeg_need_object(builder, wait->thread, wait->extra);
	wait->object =
		wait->kind == EEG_KIND_SYNC ?
			eeg_file_object(builder, wait->thread, wait->channel) :
			eeg_need_object(builder, wait->thread, wait->subject);
	eeg_object(builder, wait->object)->is_rwlock =
		eeg_site_is(builder->trace, wait->site, EEG_IS_RWLOCK);
	add_waiter(eeg_object(builder, wait->object), wait->ts);
	if (wait->notes & EEG_OWNER_BEHIND_WAIT) {
		wait->lock = builder->threads[wait->thread].lock;
		add_waiter(eeg_object(builder, wait->lock), wait->ts);
	}
}

static void drop_waiter(struct eeg_object *object, int64_t ts)
{
	count_waiting(object, ts);
	if (!--object->waiters)
		object->wakes.count = 0;
}

void eeg_locks_leave(struct eeg_builder *builder, const struct eeg_wait *wait)
{
	drop_waiter(eeg_object(builder, wait->object), wait->end);
	if (wait->lock)
		drop_waiter(eeg_object(builder, wait->lock), wait->end);
}

/* Readers' holds overlap, so a segment has only the part that is new, and its
 * edge the true start. */
static void store_hold(struct eeg_builder *builder, struct eeg_object *object,
		       struct eeg_hold hold, int64_t to)
{
	struct eeg_edge holder = {
		hold.is_lower_bound ?
			EEG_MIN(hold.ts, object->contended_since) :
			hold.ts,
		hold.thread, hold.site, EEG_EDGE_OWNER, EEG_BY_OBSERVED
	};
	int64_t from;

	count_waiting(object, to);
	holder.ts = EEG_MIN(holder.ts, to);
	from = EEG_MAX(holder.ts, object->stored_until);
	object->stored_until = EEG_MAX(to, from);
	eeg_store_segment(
		builder->store, EEG_LAYER_HOLDS, row_of(builder, object),
		&(struct eeg_segment){
			from, object->stored_until, object->waited_ns, &holder,
			1, hold.site,
			.flags = hold.is_lower_bound ? EEG_SEGMENT_LOWER_BOUND :
						       0,
			.state = EEG_STATE_LOCK });
	object->waited_ns = 0;
	object->contended_since = to;
}

void eeg_note_release(struct eeg_builder *builder, struct eeg_object *object,
		      struct eeg_hold hold, const struct eeg_moment *now)
{
	object->release = *now;
	object->released = hold;
	object->release_is_stored = object->waiters;
	if (object->waiters)
		store_hold(builder, object, hold, now->ts);
}

static void forget_inheritance(struct eeg_builder *builder, eeg_ref thread,
			       uint64_t address)
{
	if (builder->locks->inherited_indexes.count)
		eeg_map_remove(&builder->locks->inherited_indexes,
			       eeg_object_key(builder, thread, address));
}

/* One that came and went during another's hold kept no one waiting. */
static bool is_passing_reader(const struct eeg_builder *builder,
			      const struct eeg_object *object,
			      const struct eeg_hold *hold)
{
	if (!object->is_rwlock || !object->waiters)
		return false;
	eeg_for_each_thread(row, builder, eeg_owner(builder, hold->thread)) {
		const struct eeg_hold *other = eeg_find_hold(
			&builder->threads[*row].held, hold->address);

		if (other && *row != hold->thread && other->ts < hold->ts)
			return true;
	}
	return false;
}

static void keep_release(struct eeg_object *object)
{
	memmove(object->earlier_releases + 1, object->earlier_releases,
		sizeof(object->earlier_releases) -
			sizeof(*object->earlier_releases));
	*object->earlier_releases = object->release;
}

static void release(struct eeg_builder *builder, const struct eeg_event *event,
		    uint64_t address, bool woke)
{
	eeg_holds *holds = &builder->threads[event->thread].held;
	struct eeg_hold *held = eeg_find_hold(holds, address);
	uint32_t number = eeg_find_object(builder, event->thread, address);

	if (number) {
		struct eeg_moment now = eeg_moment_of(event);
		struct eeg_hold hold =
			held ? *held :
			       (struct eeg_hold){ address, now.ts, now.thread,
						  0, true };

		/* A folded acquire has only its caller for a stack. */
		hold.site = hold.is_lower_bound ? now.site : hold.site;
		if (eeg_object(builder, number)->is_rwlock)
			keep_release(eeg_object(builder, number));
		if (is_passing_reader(builder, eeg_object(builder, number),
				      &hold))
			eeg_object(builder, number)->release = now;
		else
			eeg_note_release(builder, eeg_object(builder, number),
					 hold, &now);
		eeg_object(builder, number)->release_woke = woke;
	}
	if (held)
		eeg_drop_hold(holds, held);
	forget_inheritance(builder, event->thread, address);
}

static void acquire(struct eeg_builder *builder, const struct eeg_event *event,
		    uint64_t address)
{
	eeg_add_hold(&builder->threads[event->thread].held,
		     (struct eeg_hold){ address, event->ts + event->dur,
					(uint32_t)event->thread,
					(uint32_t)event->site,
					event->kind == EEG_KIND_MARK });
}

static void take_owner(struct eeg_builder *builder,
		       const struct eeg_event *event)
{
	uint32_t number =
		eeg_need_object(builder, event->thread, event->subject);
	struct eeg_object *object = eeg_object(builder, number);

	object->owner = (event->extra > INT32_MAX ? eeg_thread_with_handle :
						    eeg_thread_with_tid)(
		builder, eeg_owner(builder, event->thread), event->extra);
	object->owner_ts = event->ts;
	object->is_private = event->result & EEG_OWNER_PRIVATE;
	builder->threads[event->thread].notes = (uint8_t)event->result;
	builder->threads[event->thread].lock = number;
}

static void take_creation(struct eeg_builder *builder,
			  const struct eeg_event *event)
{
	uint64_t key = eeg_object_key(builder, event->thread, event->subject);
	const struct eeg_object *known =
		eeg_object(builder, eeg_map_get(&builder->locks->numbers, key));

	eeg_map_put(&builder->locks->creations, key, event->site);
	forget_inheritance(builder, event->thread, event->subject);
	if (known->resource.process && known->resource.made_at != event->site)
		eeg_make_object(builder, key, known->resource);
}

static void take_lock(struct eeg_builder *builder,
		      const struct eeg_event *event)
{
	uint64_t condition;

	if (event->unfinished ||
	    (event->result && event->result != -EOWNERDEAD))
		return;
	acquire(builder, event, event->subject);
	condition = eeg_map_get(&builder->locks->conditions,
				eeg_pair_key(event->thread, event->subject));
	if (condition)
		eeg_take_post(builder, condition,
			      (struct eeg_moment){ event->id,
						   event->ts + event->dur,
						   (uint32_t)event->thread,
						   (uint32_t)event->site });
}

void eeg_locks_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	uint64_t call = eeg_call_at(builder, event->site);

	/* Waking from a wait for the GIL is not yet having it. */
	if (eeg_call_is(call, EEG_IS_CONDITION) || call == EEG_CALL_gil_wait) {
		if (event->extra)
			release(builder, event, event->extra, false);
		if (event->extra && !event->unfinished)
			acquire(builder, event, event->extra);
	} else if (event->kind == EEG_KIND_LOCK) {
		take_lock(builder, event);
	} else if (event->kind == EEG_KIND_UNLOCK && !event->result) {
		release(builder, event, event->subject, event->contended);
	} else if (call == EEG_CALL_held) {
		acquire(builder, event, event->subject);
	} else if (call == EEG_CALL_owner) {
		take_owner(builder, event);
	} else if (event->kind == EEG_KIND_INIT) {
		take_creation(builder, event);
	} else if (eeg_call_is(call, EEG_IS_FILE_LOCK | EEG_IS_CLOSE)) {
		eeg_file_locks_feed(builder, event);
	}
	if (event->kind == EEG_KIND_WAIT || event->kind == EEG_KIND_WAKE) {
		if (!event->unfinished && !event->result)
			forget_inheritance(builder, event->thread,
					   event->subject);
		eeg_signals_feed(builder, event);
	}
	if ((event->kind == EEG_KIND_UNLOCK || event->kind == EEG_KIND_WAKE) &&
	    event->contended && event->extra == EEG_EXTRA_SHARED) {
		struct eeg_moment now = eeg_moment_of(event);

		eeg_share(builder, event->subject, &now);
	}
}

static void inherit(struct eeg_builder *builder, const eeg_holds *holds,
		    eeg_ref forker, eeg_ref child)
{
	struct eeg_locks_state *locks = builder->locks;

	eeg_for_each(hold, holds) {
		if (hold->thread == forker ||
		    hold->ts > builder->kinship.of[child].start_ts)
			continue;
		eeg_list_add(&locks->inherited, *hold);
		eeg_map_put(&locks->inherited_indexes,
			    eeg_pair_key(child, hold->address),
			    locks->inherited.count);
	}
}

/* The child gets a copy of each lock as it is, but only the thread that forked.
 */
void eeg_locks_fork(struct eeg_builder *builder, eeg_ref parent, eeg_ref forker,
		    eeg_ref child)
{
	eeg_for_each_thread(row, builder, parent)
		inherit(builder, &builder->threads[*row].held, forker, child);
	inherit(builder, &builder->locks->processes[parent].semaphores, forker,
		child);
}

const struct eeg_hold *eeg_inherited_hold(const struct eeg_builder *builder,
					  const struct eeg_wait *wait)
{
	uint64_t index = eeg_map_get(
		&builder->locks->inherited_indexes,
		eeg_object_key(builder, wait->thread, wait->subject));

	return index ? &builder->locks->inherited.items[index - 1] : NULL;
}

void eeg_await_holder(struct eeg_builder *builder, const struct eeg_wait *wait,
		      struct eeg_hold hold)
{
	struct eeg_object *object = eeg_object(builder, wait->object);
	size_t known = builder->awaited.count;

	eeg_await(builder, hold.thread,
		  wait->kind == EEG_KIND_SYNC ? EEG_EDGE_AWAIT_PROCESS :
						EEG_EDGE_AWAIT,
		  wait->kind == EEG_KIND_SYNC && hold.is_lower_bound ?
			  EEG_BY_INHERITED_FILE :
			  EEG_BY_OBSERVED);
	if (builder->awaited.count > known)
		eeg_list_last(&builder->awaited)->site = hold.site;
	if (wait->kind != EEG_KIND_WAIT && !object->has_told_holders)
		store_hold(builder, object, hold, wait->end);
}

/* The latest evidence counts, since a release may have gone unrecorded. */
static struct eeg_hold latest_holder(const struct eeg_builder *builder,
				     const struct eeg_wait *wait)
{
	const struct eeg_object *object = eeg_object(builder, wait->object);
	struct eeg_hold best = { 0 };

	eeg_for_each_thread(row, builder, eeg_owner(builder, wait->thread)) {
		const struct eeg_hold *held = eeg_find_hold(
			&builder->threads[*row].held, wait->subject);

		if (held && held->ts < wait->end + eeg_is_open(wait) &&
		    (!best.thread || held->ts > best.ts))
			best = *held;
	}
	if (object->owner && object->owner != best.thread &&
	    object->owner_ts >= object->release.ts &&
	    (!best.thread || best.ts < object->owner_ts))
		return (struct eeg_hold){ wait->subject, wait->end,
					  (uint32_t)object->owner, 0, true };
	return best;
}

static void await_holders(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_hold *inherited = eeg_inherited_hold(builder, wait);
	struct eeg_hold holder = latest_holder(builder, wait);
	bool is_own = holder.thread && eeg_owner(builder, holder.thread) ==
					       eeg_owner(builder, wait->thread);

	/* The original of a private lock can be released, but the copy cannot.
	 */
	if (!is_own &&
	    (eeg_object(builder, wait->object)->is_private ?
		     inherited || holder.thread :
		     inherited &&
			     !eeg_find_hold(
				     &builder->threads[inherited->thread].held,
				     wait->subject) &&
			     (!holder.thread ||
			      holder.thread == inherited->thread))) {
		wait->flags |= EEG_SEGMENT_INHERITED;
		eeg_await_holder(builder, wait,
				 inherited ? *inherited : holder);
		return;
	}
	if (holder.thread)
		eeg_await_holder(builder, wait, holder);
	if (!eeg_site_is(builder->trace, wait->site, EEG_IS_RWLOCK))
		return;
	eeg_for_each_thread(row, builder, eeg_owner(builder, wait->thread)) {
		const struct eeg_hold *held = eeg_find_hold(
			&builder->threads[*row].held, wait->subject);

		if (held && *row != holder.thread && held->ts <= wait->end)
			eeg_await_holder(builder, wait, *held);
	}
}

static void store_wait(struct eeg_builder *builder, const struct eeg_wait *wait,
		       struct eeg_object *object)
{
	struct eeg_edge waiter = { wait->ts, (uint32_t)wait->thread,
				   (uint32_t)wait->site, EEG_EDGE_OWNER,
				   EEG_BY_OBSERVED };

	if (wait->id)
		eeg_store_segment(
			builder->store, EEG_LAYER_WAITS,
			row_of(builder, object),
			&(struct eeg_segment){
				wait->ts, wait->end, 0, &waiter, 1, waiter.site,
				.flags = wait->flags & (EEG_SEGMENT_OPEN |
							EEG_SEGMENT_TIMED_OUT),
				.state = EEG_STATE_LOCK });
}

static void conclude_lock_wait(struct eeg_builder *builder,
			       struct eeg_wait *wait, struct eeg_object *object)
{
	store_wait(builder, wait, object);
	eeg_conclude(builder, wait, row_of(builder, object));
}

/* Its waker is taken for its holder. The track keeps the wake-up, which is what
 * was observed. */
static void take_as_lock(struct eeg_builder *builder, struct eeg_wait *wait)
{
	struct eeg_object *object =
		eeg_object(builder, wait->lock ? wait->lock : wait->object);

	wait->flags |= EEG_SEGMENT_LIKE_LOCK;
	object->resource.is_inferred = true;
	store_wait(builder, wait, object);
	if (wait->waker.thread && wait->waker.ts > object->stored_until)
		store_hold(builder, object,
			   object->taken.thread == wait->waker.thread ?
				   (struct eeg_hold){
					   wait->subject, object->taken.ts,
					   wait->waker.thread, wait->waker.site,
					   false } :
				   (struct eeg_hold){ wait->subject,
						      wait->waker.ts,
						      wait->waker.thread,
						      wait->waker.site, true },
			   wait->waker.ts);
}

/* A writer needed the other readers to leave too. */
static void need_earlier_releases(struct eeg_builder *builder,
				  const struct eeg_wait *wait,
				  const struct eeg_object *object)
{
	for (size_t i = 0; i < EEG_COUNT_OF(object->earlier_releases); i++) {
		const struct eeg_moment *left = &object->earlier_releases[i];

		if (left->thread && left->ts >= wait->since &&
		    left->thread != wait->waker.thread &&
		    left->thread != wait->thread)
			eeg_list_add(&builder->awaited,
				     (struct eeg_edge){
					     left->ts, left->thread, left->site,
					     EEG_EDGE_READY, EEG_BY_OBSERVED });
	}
}

static void settle_lock(struct eeg_builder *builder, struct eeg_wait *wait)
{
	struct eeg_object *object = eeg_object(builder, wait->object);
	bool is_file = wait->kind == EEG_KIND_SYNC;
	const struct eeg_moment *shared;

	if (wait->flags & (EEG_SEGMENT_OPEN | EEG_SEGMENT_TIMED_OUT)) {
		if (is_file)
			eeg_await_file_holders(builder, wait);
		else
			await_holders(builder, wait);
		object->has_told_holders =
			eeg_is_open(wait) && !wait->is_cut_short;
	} else if (is_file) {
		eeg_drop_dead_holders(builder, object, wait->end);
		/* No call says whether it had to wait. */
		if (!eeg_explain_by_ending(builder, wait, &object->release,
					   EEG_BY_OBSERVED) &&
		    wait->end - wait->since < EEG_UNBLOCKED_NS) {
			eeg_conclude(builder, wait, 0);
			return;
		}
	} else if (eeg_offer_waker(wait, &object->release, EEG_BY_OBSERVED)) {
		need_earlier_releases(builder, wait, object);
	} else if ((shared = eeg_shared_wake(builder, wait)) &&
		   eeg_offer_waker(wait, shared, EEG_BY_PAGE_OFFSET)) {
		store_hold(builder, object,
			   (struct eeg_hold){ wait->subject, shared->ts,
					      shared->thread, shared->site,
					      true },
			   shared->ts);
	}
	conclude_lock_wait(builder, wait, object);
}

/*
 * A condition's waiter must take its mutex again before it returns. That is a
 * wait of its own, which begins at the signal:
 *
 *   waiter   |-- for the signal --|-- for the mutex --|
 *   holder              |========= holds ==========|
 */
static bool settle_relock(struct eeg_builder *builder, struct eeg_wait *wait)
{
	struct eeg_object *mutex = eeg_object(
		builder, eeg_find_object(builder, wait->thread, wait->extra));
	struct eeg_wait relock = *wait;

	if (!mutex->release.thread || mutex->release.thread == wait->thread ||
	    mutex->release.ts - wait->waker.ts < EEG_SHORTEST_WAIT_NS ||
	    !(mutex->release_woke ||
	      (eeg_site_is(builder->trace, mutex->release.site,
			   EEG_IS_CONDITION) &&
	       mutex->released.ts <= wait->waker.ts)))
		return false;
	relock.since = relock.ts = wait->waker.ts;
	relock.waker = mutex->release;
	relock.evidence = EEG_BY_OBSERVED;
	/* One link says it, if the signaller was the holder. */
	if (relock.waker.thread == wait->waker.thread)
		relock.waker.id = 0;
	if (!mutex->release_is_stored) {
		mutex->contended_since = relock.ts;
		mutex->waited_ns = mutex->release.ts - relock.ts;
		store_hold(builder, mutex, mutex->released, mutex->release.ts);
	}
	mutex->release_is_stored = true;
	wait->relocks = true;
	eeg_conclude(builder, wait, 0);
	conclude_lock_wait(builder, &relock, mutex);
	return true;
}

void eeg_locks_settle(struct eeg_builder *builder, struct eeg_wait *wait)
{
	if (wait->kind != EEG_KIND_WAIT) {
		settle_lock(builder, wait);
		return;
	}
	if (!(wait->flags & EEG_SEGMENT_TIMED_OUT))
		eeg_signals_explain(builder, wait);
	if (wait->lock || eeg_is_like_lock(builder, wait))
		take_as_lock(builder, wait);
	if (!wait->result && !eeg_is_open(wait) &&
	    eeg_site_is(builder->trace, wait->site, EEG_IS_SEMAPHORE))
		eeg_object(builder, wait->object)->taken =
			(struct eeg_hold){ wait->subject, wait->end,
					   (uint32_t)wait->thread,
					   (uint32_t)wait->site, false };
	if (!wait->waker.thread ||
	    !eeg_site_is(builder->trace, wait->site, EEG_IS_CONDITION) ||
	    !settle_relock(builder, wait))
		eeg_conclude(builder, wait, 0);
}

void eeg_locks_state_free(struct eeg_locks_state *locks)
{
	eeg_for_each(object, &locks->all) {
		eeg_list_free(&object->wakes);
		eeg_list_free(&object->posts);
		eeg_list_free(&object->holds);
	}
	for (size_t row = 0; row < locks->process_count; row++) {
		eeg_list_free(&locks->processes[row].semaphores);
		eeg_list_free(&locks->processes[row].files);
	}
	eeg_list_free(&locks->all);
	eeg_list_free(&locks->inherited);
	eeg_list_free(&locks->shared);
	eeg_map_free(&locks->numbers);
	eeg_map_free(&locks->creations);
	eeg_map_free(&locks->inherited_indexes);
	eeg_map_free(&locks->conditions);
	eeg_map_free(&locks->shared_indexes);
	eeg_map_free(&locks->verdicts);
	free(locks->processes);
	free(locks);
}
