/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/locks.h"

#include <inttypes.h>

#include "tools/analysis/stacks.h"

static struct eeg_lock *lock_of(struct eeg_locks *locks, uint32_t object)
{
	return eeg_list_entry(&locks->all, &locks->by_object, object,
			      (struct eeg_lock){ .object = object });
}

static struct eeg_lock_user *add_use(struct eeg_locks *locks,
				     eeg_lock_users *users, uint64_t key,
				     struct eeg_lock_user use)
{
	struct eeg_lock_user *user =
		eeg_list_entry(users, &locks->users, key,
			       (struct eeg_lock_user){ .site = use.site,
						       .thread = use.thread });

	if (use.total_ns > user->max_ns) {
		user->max_ns = use.total_ns;
		user->thread = use.thread;
	}
	user->count++;
	user->total_ns += use.total_ns;
	return user;
}

static void add_wait(struct eeg_locks *locks, const struct eeg_trace *trace,
		     const struct eeg_wait *wait)
{
	struct eeg_lock *lock = lock_of(locks, wait->object);
	int64_t ns = wait->end - wait->ts;

	lock->process = trace->threads.rows[wait->thread].process;
	lock->address = wait->subject;
	lock->made_at = wait->made_at;
	lock->waits++;
	lock->time_outs += wait->fruitless;
	lock->unfinished += wait->unfinished;
	lock->wait_ns += ns;
	if (ns >= lock->max_wait_ns) {
		lock->max_wait_ns = ns;
		lock->max_wait_ts = wait->ts;
		lock->max_wait_thread = wait->thread;
	}
	add_use(locks, &lock->waiters,
		(uint64_t)wait->object << 33 | wait->site << 1,
		(struct eeg_lock_user){ .site = wait->site,
					.thread = wait->thread,
					.total_ns = ns });
}

void eeg_locks_add(struct eeg_locks *locks, const struct eeg_trace *trace,
		   const struct eeg_reader *reader)
{
	eeg_for_each(wait, eeg_reader_waits(reader))
		if (wait->kind == EEG_KIND_LOCK)
			add_wait(locks, trace, wait);
	eeg_for_each(hold, eeg_reader_holds(reader)) {
		struct eeg_lock *lock = lock_of(locks, hold->object);
		struct eeg_lock_user *holder = add_use(
			locks, &lock->holders,
			(uint64_t)hold->object << 33 | hold->site << 1 | 1,
			(struct eeg_lock_user){ .site = hold->site,
						.thread = hold->thread,
						.total_ns = hold->to -
							    hold->from });

		holder->blamed_ns += hold->waited_ns;
		holder->is_lower_bound |= hold->is_lower_bound;
		if (!lock->last_hold.thread || hold->to >= lock->last_hold.to)
			lock->last_hold = *hold;
	}
}

static int compare_users(const void *left, const void *right)
{
	const struct eeg_lock_user *a = left, *b = right;

	return a->blamed_ns != b->blamed_ns ?
		       EEG_ORDER(b->blamed_ns, a->blamed_ns) :
		       EEG_ORDER(b->total_ns, a->total_ns);
}

static int compare_locks(const void *left, const void *right)
{
	const struct eeg_lock *a = left, *b = right;

	return a->wait_ns != b->wait_ns ? EEG_ORDER(b->wait_ns, a->wait_ns) :
					  EEG_ORDER(a->object, b->object);
}

static eeg_ref symbol_of(struct eeg_trace *trace, eeg_ref process,
			 uint64_t address)
{
	return trace->variables
		.rows[eeg_table_find(
			&trace->variables.any,
			&(struct eeg_variable){ .process = process,
						.address = address })]
		.name;
}

void eeg_locks_finish(struct eeg_locks *locks, struct eeg_trace *trace)
{
	size_t kept = 0;

	eeg_for_each(lock, &locks->all) {
		lock->symbol = symbol_of(trace, lock->process, lock->address);
		eeg_list_sort(&lock->waiters, compare_users);
		eeg_list_sort(&lock->holders, compare_users);
		if (lock->waits)
			locks->all.items[kept++] = *lock;
		else
			eeg_list_free(&lock->holders);
	}
	locks->all.count = kept;
	eeg_list_sort(&locks->all, compare_locks);
}

void eeg_find_locks(struct eeg_locks *locks, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	struct eeg_reader *reader = eeg_reader_new(trace, selection);

	*locks = (struct eeg_locks){ 0 };
	for (bool more = true; more; eeg_locks_add(locks, trace, reader))
		more = eeg_reader_next(reader);
	eeg_reader_free(reader);
	eeg_locks_finish(locks, trace);
}

char *eeg_lock_words(struct eeg_trace *trace, eeg_ref process, uint64_t address,
		     eeg_ref made_at)
{
	eeg_ref symbol = symbol_of(trace, process, address);
	char *place, *words;

	if (symbol)
		return eeg_format("%s", eeg_string(trace, symbol));
	place = eeg_stack_words(trace, trace->sites.rows[made_at].stack);
	words = place ? eeg_format("0x%" PRIx64 ", made in %s", address,
				   place) :
			eeg_format("0x%" PRIx64, address);
	free(place);
	return words;
}

void eeg_locks_free(struct eeg_locks *locks)
{
	eeg_for_each(lock, &locks->all) {
		eeg_list_free(&lock->waiters);
		eeg_list_free(&lock->holders);
	}
	eeg_list_free(&locks->all);
	eeg_map_free(&locks->by_object);
	eeg_map_free(&locks->users);
}
