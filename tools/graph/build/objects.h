/* SPDX-License-Identifier: Apache-2.0 */
/* What locks.c, file_locks.c and signals.c share: the things that threads wait
 * on. */
#ifndef EEG_TOOLS_GRAPH_BUILD_OBJECTS_H
#define EEG_TOOLS_GRAPH_BUILD_OBJECTS_H

#include "tools/graph/build/builder.h"

struct eeg_signal {
	struct eeg_moment moment;
	uint64_t sleepers; /* that it can still account for */
	bool may_be_spent; /* on a thread whose wait began unrecorded */
};

/* Only those that a thread has waited on, or posted to, are known. */
struct eeg_object {
	struct eeg_resource resource;
	eeg_ref row; /* of ->resources, once a thread has waited for it as a
			lock */
	uint32_t waiters;
	struct eeg_moment release; /* or signal; the latest */

	/* A lock's. */
	struct eeg_hold released; /* what that release ended */
	bool release_woke;
	bool release_is_stored;
	bool is_private;
	bool is_rwlock;
	bool has_told_holders; /* those at the end of the trace */
	eeg_ref owner;	       /* as the latest waiter found it */
	int64_t owner_ts;
	int64_t contended_since; /* or since the last release */
	int64_t waited_ns;	 /* since then, up to ->counted_until */
	int64_t counted_until;
	int64_t stored_until;
	eeg_holds holds; /* of a file; the address is the first byte */
	struct eeg_moment
		earlier_releases[3]; /* of an rwlock; the latest first */

	/* Signals that have yet to be matched: to a thread that waited, and to
	 * one that did not need to. */
	EEG_LIST(struct eeg_signal) wakes;
	EEG_LIST(struct eeg_moment) posts;
	size_t next_post;
	struct eeg_moment woken; /* the latest wait that returned */
	struct eeg_hold
		taken;	    /* of a semaphore: the latest time that is known */
	bool was_handed_on; /* a thread that had taken this semaphore has posted
				       it to another */
};

struct eeg_locks_state {
	EEG_LIST(struct eeg_object) all;  /* item 0 is blank */
	struct eeg_map numbers;		  /* by eeg_object_key() */
	struct eeg_map creations;	  /* likewise, sites */
	struct eeg_map inherited_indexes; /* likewise, plus one */
	eeg_holds inherited;
	/* By process: the semaphores that are taken, and the files that it has
	 * locked. */
	struct eeg_process_objects {
		eeg_holds semaphores;
		EEG_LIST(uint32_t) files;
	} * processes;
	size_t process_count;
	struct eeg_map conditions; /* by thread and mutex: the one that it has
				      waited on */
	/* The latest release or wake that could reach other processes, by its
	 * offset in a page. */
	EEG_LIST(struct eeg_moment) shared;
	struct eeg_map shared_indexes;
	struct eeg_map verdicts; /* by site; see runtime_locks.c */
};

static inline uint64_t eeg_object_key(const struct eeg_builder *builder,
				      eeg_ref thread, uint64_t address)
{
	return eeg_pair_key(eeg_owner(builder, thread), address);
}

static inline struct eeg_object *eeg_object(const struct eeg_builder *builder,
					    uint64_t number)
{
	return &builder->locks->all.items[number];
}

/* 0 if it is not known. */
static inline uint32_t eeg_find_object(const struct eeg_builder *builder,
				       eeg_ref thread, uint64_t address)
{
	return (uint32_t)eeg_map_get(&builder->locks->numbers,
				     eeg_object_key(builder, thread, address));
}

/* locks.c. Making one may move the others. */
uint32_t eeg_need_object(struct eeg_builder *builder, eeg_ref thread,
			 uint64_t address);
uint32_t eeg_make_object(struct eeg_builder *builder, uint64_t key,
			 struct eeg_resource resource);
void eeg_note_release(struct eeg_builder *builder, struct eeg_object *object,
		      struct eeg_hold hold, const struct eeg_moment *now);
void eeg_await_holder(struct eeg_builder *builder, const struct eeg_wait *wait,
		      struct eeg_hold hold);
/* The lock's or semaphore's holder in the parent, if it was held at the fork.
 */
const struct eeg_hold *eeg_inherited_hold(const struct eeg_builder *builder,
					  const struct eeg_wait *wait);
/* The latest release or wake of that address by another process, or NULL. */
const struct eeg_moment *eeg_shared_wake(const struct eeg_builder *builder,
					 const struct eeg_wait *wait);
void eeg_share(struct eeg_builder *builder, uint64_t address,
	       const struct eeg_moment *now);
struct eeg_hold *eeg_find_hold(const eeg_holds *holds, uint64_t address);
void eeg_add_hold(eeg_holds *holds, struct eeg_hold hold);
void eeg_drop_hold(eeg_holds *holds, struct eeg_hold *hold);

/* signals.c. */
void eeg_signals_feed(struct eeg_builder *builder,
		      const struct eeg_event *event);
void eeg_signals_explain(struct eeg_builder *builder, struct eeg_wait *wait);
/* The thread has taken a mutex that guards a condition. */
void eeg_take_post(struct eeg_builder *builder, uint64_t object,
		   struct eeg_moment taken);

/* runtime_locks.c. */
bool eeg_is_like_lock(struct eeg_builder *builder, const struct eeg_wait *wait);

/* pools.c. False if the thread is not waiting for its own pool. */
bool eeg_await_own_pool(struct eeg_builder *builder, struct eeg_wait *wait);

/* file_locks.c. */
uint32_t eeg_file_object(struct eeg_builder *builder, eeg_ref thread,
			 eeg_ref channel);
void eeg_file_locks_feed(struct eeg_builder *builder,
			 const struct eeg_event *event);
/* Another has got the lock, so those that were killed had died by `ts`, and
 * those that were supposed are gone. */
void eeg_drop_dead_holders(struct eeg_builder *builder, struct eeg_object *file,
			   int64_t ts);
void eeg_await_file_holders(struct eeg_builder *builder,
			    const struct eeg_wait *wait);

#endif
