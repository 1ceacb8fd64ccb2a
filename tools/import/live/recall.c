/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/live/recall.h"

#include <errno.h>
#include <string.h>

#define HELD_MAX 64
#define CONTENTION_MAX (1 << 16)
#define HOLDINGS_MAX 512
#define CHANNELS_MAX (1 << 15)

struct eeg_recalled_thread *eeg_recalled_thread(struct eeg_recall *recall,
						uint64_t serial)
{
	return eeg_list_entry(&recall->threads, &recall->thread_indexes, serial,
			      (struct eeg_recalled_thread){ .serial = serial });
}

struct eeg_recalled_channel *eeg_recalled_channel(struct eeg_recall *recall,
						  uint64_t number)
{
	uint64_t index = eeg_map_get(&recall->channel_indexes, number);

	if (index)
		return &recall->channels.items[index - 1];
	recall->channel_indexes.is_sparse = true;
	return eeg_list_entry(
		&recall->channels, &recall->channel_indexes, number,
		(struct eeg_recalled_channel){ .number = number });
}

static void add_contention(struct eeg_recall *recall, struct eeg_recalled call,
			   bool is_news)
{
	call.is_news = is_news;
	if (recall->contention.count < CONTENTION_MAX)
		eeg_list_add(&recall->contention, call);
	else
		recall->has_overflowed = true;
}

static void let_go(struct eeg_recalled_thread *thread, size_t index)
{
	memmove(&thread->held.items[index], &thread->held.items[index + 1],
		(--thread->held.count - index) * sizeof(*thread->held.items));
}

static void acquire(struct eeg_recalled_thread *thread, uint64_t address,
		    const struct eeg_recalled *call, bool is_news)
{
	if (thread->held.count == HELD_MAX)
		let_go(thread, 0);
	eeg_list_add(&thread->held,
		     (struct eeg_recalled_lock){ address, *call });
	eeg_list_last(&thread->held)->acquire.is_news = is_news;
}

/* An acquire and its release are kept together or not at all. Returns which. */
static bool release(struct eeg_recall *recall,
		    struct eeg_recalled_thread *thread, uint64_t address,
		    const struct eeg_recalled *call, bool is_kept)
{
	for (size_t i = thread->held.count; i--;) {
		const struct eeg_recalled_lock *held = &thread->held.items[i];

		if (held->address != address)
			continue;
		is_kept |= held->acquire.is_news;
		if (is_kept)
			add_contention(recall, held->acquire, false);
		let_go(thread, i);
		break;
	}
	if (is_kept)
		add_contention(recall, *call, true);
	return is_kept;
}

static void take_lock(struct eeg_recall *recall,
		      struct eeg_recalled_thread *thread,
		      const struct eeg_recalled *call)
{
	bool has_waited = call->contended || (call->ticks && call->result);

	if (has_waited)
		add_contention(recall, *call, true);
	if (call->returned && (!call->result || call->result == -EOWNERDEAD))
		acquire(thread, call->subject, call, has_waited);
}

static void use_channel(struct eeg_recall *recall, uint64_t number,
			bool receives, const struct eeg_recalled *call)
{
	struct eeg_recalled_channel *channel =
		eeg_recalled_channel(recall, number);

	channel->latest[receives] = *call;
	channel->is_closed = false;
}

static void add_holding(struct eeg_recall *recall,
			const struct eeg_recalled *call)
{
	if (recall->holdings.count < HOLDINGS_MAX)
		eeg_list_add(&recall->holdings, *call);
	else
		recall->holdings.items[recall->holdings_added % HOLDINGS_MAX] =
			*call;
	recall->holdings_added++;
}

void eeg_recall_add(struct eeg_recall *recall,
		    struct eeg_recalled_thread *thread,
		    const struct eeg_record *record, enum eeg_kind kind,
		    uint64_t id)
{
	struct eeg_recalled *call;

	/* Samples would soon push out the calls that tell of a wait. */
	if (eeg_kind_is_kernels(kind))
		return;
	call = &thread->latest[thread->calls++ % EEG_RECALLED_CALLS];
	*call = eeg_recalled_of(record, thread->serial, ++recall->order);
	if (id == EEG_CALL_pipe_held || id == EEG_CALL_pipe_copied ||
	    id == EEG_CALL_pipe_closed || eeg_call_is(id, EEG_IS_FILE_LOCK) ||
	    (id == EEG_CALL_close &&
	     eeg_recalled_channel(recall, call->subject)->is_locked))
		add_holding(recall, call);
	if (eeg_call_is(id, EEG_IS_FILE_LOCK))
		eeg_recalled_channel(recall, call->subject)->is_locked = true;
	else if (eeg_kind_transfers(kind) && call->result > 0)
		use_channel(recall, call->subject, kind == EEG_KIND_RECEIVE,
			    call);
	else if ((kind == EEG_KIND_CONNECT || kind == EEG_KIND_ACCEPT) &&
		 call->extra)
		use_channel(recall, call->extra, kind == EEG_KIND_ACCEPT, call);
	else if (id == EEG_CALL_close)
		eeg_recalled_channel(recall, call->subject)->is_closed = true;
	else if (kind == EEG_KIND_LOCK)
		take_lock(recall, thread, call);
	else if (id == EEG_CALL_held)
		acquire(thread, call->subject, call, false);
	else if (kind == EEG_KIND_UNLOCK && !call->result)
		release(recall, thread, call->subject, call, call->contended);
	/* Its release of the mutex does not say whether anyone was waiting. */
	else if (eeg_call_is(id, EEG_IS_CONDITION) && call->extra)
		acquire(thread, call->extra, call,
			release(recall, thread, call->extra, call,
				recall->was_contended));
	else if (id == EEG_CALL_op)
		recall->op = *call;
	else if (id == EEG_CALL_collective_op || id == EEG_CALL_mpi_collective)
		recall->collective = *call;
	else if (id == EEG_CALL_thread_end || id == EEG_CALL_pthread_exit)
		thread->has_ended = true;
}

void eeg_recall_list(const struct eeg_recall *recall, eeg_recalled_calls *calls)
{
	if (recall->op.order)
		eeg_list_add(calls, recall->op);
	if (recall->collective.order)
		eeg_list_add(calls, recall->collective);
	eeg_for_each(call, &recall->contention)
		eeg_list_add(calls, *call);
	eeg_for_each(call, &recall->holdings)
		eeg_list_add(calls, *call);
	eeg_for_each(thread, &recall->threads) {
		for (size_t i = 0;
		     i < EEG_MIN(thread->calls, EEG_RECALLED_CALLS); i++)
			eeg_list_add(calls, thread->latest[i]);
		eeg_for_each(held, &thread->held)
			eeg_list_add(calls, held->acquire);
	}
	eeg_for_each(channel, &recall->channels)
		for (size_t side = 0; side < 2 && !channel->is_closed; side++)
			if (channel->latest[side].order &&
			    eeg_map_get(&recall->thread_indexes,
					channel->latest[side].thread))
				eeg_list_add(calls, channel->latest[side]);
}

void eeg_recall_turn(struct eeg_recall *recall)
{
	size_t kept = 0;

	recall->was_contended = false;
	/* A wait on a condition has its mutex as its extra field. */
	eeg_for_each(call, &recall->contention)
		recall->was_contended |= call->contended && !call->extra;
	eeg_list_free(&recall->contention);
	recall->has_overflowed = false;
	eeg_map_free(&recall->thread_indexes);
	eeg_for_each(thread, &recall->threads) {
		eeg_for_each(held, &thread->held)
			held->acquire.is_news = false;
		/* One that ended with a lock is still its holder. */
		if (thread->has_ended && !thread->held.count) {
			eeg_list_free(&thread->held);
			continue;
		}
		recall->threads.items[kept++] = *thread;
		eeg_map_put(&recall->thread_indexes, thread->serial, kept);
	}
	recall->threads.count = kept;
}

/* Numbers rise, so of two that were never used the newer comes first. */
static int compare_channels(const void *left, const void *right)
{
	const struct eeg_recalled_channel *a = left, *b = right;
	uint64_t a_use = EEG_MAX(a->latest[0].order, a->latest[1].order),
		 b_use = EEG_MAX(b->latest[0].order, b->latest[1].order);

	if (a->is_closed != b->is_closed)
		return EEG_ORDER(a->is_closed, b->is_closed);
	return a_use != b_use ? EEG_ORDER(b_use, a_use) :
				EEG_ORDER(b->number, a->number);
}

void eeg_recall_prune(struct eeg_recall *recall)
{
	size_t kept = 0;

	eeg_list_sort(&recall->channels, compare_channels);
	eeg_map_free(&recall->channel_indexes);
	for (; kept < EEG_MIN(recall->channels.count, CHANNELS_MAX) &&
	       !recall->channels.items[kept].is_closed;
	     kept++)
		eeg_map_put(&recall->channel_indexes,
			    recall->channels.items[kept].number, kept + 1);
	recall->channels.count = kept;
}

void eeg_recall_free(struct eeg_recall *recall)
{
	eeg_for_each(thread, &recall->threads)
		eeg_list_free(&thread->held);
	eeg_list_free(&recall->threads);
	eeg_list_free(&recall->channels);
	eeg_list_free(&recall->holdings);
	eeg_list_free(&recall->contention);
	eeg_map_free(&recall->thread_indexes);
	eeg_map_free(&recall->channel_indexes);
}
