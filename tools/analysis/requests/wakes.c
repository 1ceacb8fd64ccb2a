/* SPDX-License-Identifier: Apache-2.0 */
/* Which wake-ups hand work to another thread. */
#include "tools/analysis/requests/thread_log.h"

/* Python's other condition, by which a thread yields the GIL, lies this near
 * it. */
#define GIL_BYTES 256
/* Folding hides most acquires, so a few sightings show a site to be a lock's.
 */
#define LOCK_VOTE_WEIGHT 10

static uint64_t held_key(const struct eeg_event *event)
{
	return event->subject ^ event->thread << 48;
}

static void count(struct eeg_map *map, uint64_t key)
{
	eeg_map_put(map, key, eeg_map_get(map, key) + 1);
}

static uint64_t note_of(const struct eeg_wake_sieve *sieve,
			const struct eeg_request_context *work,
			const struct eeg_event *event)
{
	uint64_t gil = eeg_map_get(
		&sieve->gils, eeg_process_at(work, (uint32_t)event->thread));

	return event->kind == EEG_KIND_WAIT &&
			       event->subject - gil + GIL_BYTES >=
				       2 * (uint64_t)GIL_BYTES ?
		       event->site << 32 | (uint32_t)event->id :
		       0;
}

/* The site of the wait that the link ends; 0 if it ends something else, or a
 * wait for the GIL. */
static uint32_t wait_of(const struct eeg_wake_sieve *sieve,
			const struct eeg_request_context *work,
			const struct eeg_link *link,
			const struct eeg_event *event)
{
	uint64_t known = event && event->id == link->to ?
				 note_of(sieve, work, event) :
				 eeg_map_get(&sieve->waits, link->to_thread);

	return (uint32_t)known == (uint32_t)link->to ? (uint32_t)(known >> 32) :
						       0;
}

static void take_wait(struct eeg_wake_sieve *sieve,
		      struct eeg_request_context *work,
		      const struct eeg_link *link, uint32_t site)
{
	const struct eeg_trace *trace = work->requests->trace;
	eeg_ref process = eeg_process_at(work, link->to_thread);
	struct eeg_move move = { eeg_arrival_of(link), link->from.ts, site,
				 link->from.thread, .type = EEG_MOVE_WOKEN };

	/* The release of a condition's mutex hands nothing on. */
	if (!site || eeg_process_at(work, link->from.thread) != process ||
	    eeg_site_call(trace, link->from.site)->kind == EEG_KIND_UNLOCK ||
	    eeg_site_is(trace, link->from.site, EEG_IS_CONDITION))
		return;
	count(&sieve->votes, site);
	if (eeg_map_get(&sieve->unlocks, link->from.id)) {
		eeg_map_remove(&sieve->unlocks, link->from.id);
		count(&sieve->lock_votes, site);
	} else if (eeg_map_get(&sieve->servers, process)) {
		eeg_add_move(work, link->to_thread, move);
		move.ts = move.waker_ts;
		move.other = link->to_thread;
		move.type = EEG_MOVE_WOKE;
		eeg_add_move(work, link->from.thread, move);
	}
}

static void take_start(struct eeg_request_context *work,
		       const struct eeg_link *link)
{
	if (link->type == EEG_LINK_WAKEUP &&
	    eeg_site_is(work->requests->trace, link->from.site,
			EEG_IS_SPAWNS_THREAD))
		eeg_add_move(work, link->to_thread,
			     (struct eeg_move){ link->from.ts + link->delay_ns,
						link->from.ts, 0,
						link->from.thread,
						.type = EEG_MOVE_WOKEN });
}

void eeg_sieve_wakes(struct eeg_request_context *work, const eeg_links *links,
		     const struct eeg_event *event)
{
	struct eeg_wake_sieve *sieve = &work->sieve;
	uint64_t call =
		event ? work->requests->trace->sites.rows[event->site].call : 0;

	if (!event) {
		/* Only links are left. */
	} else if (eeg_call_is(call, EEG_IS_GIL)) {
		eeg_map_put(&sieve->gils,
			    eeg_process_at(work, (uint32_t)event->thread),
			    event->subject);
	} else if (eeg_call_is(call, EEG_IS_SEMAPHORE) &&
		   event->kind == EEG_KIND_WAIT && !event->result) {
		eeg_map_put(&sieve->held, held_key(event), 1);
	} else if (eeg_call_is(call, EEG_IS_SEMAPHORE) &&
		   event->kind == EEG_KIND_WAKE &&
		   eeg_map_get(&sieve->held, held_key(event))) {
		eeg_map_remove(&sieve->held, held_key(event));
		eeg_map_put(&sieve->unlocks, event->id, event->contended);
	}
	eeg_for_each(link, links) {
		take_wait(sieve, work, link, wait_of(sieve, work, link, event));
		take_start(work, link);
	}
	if (event && event->kind == EEG_KIND_WAIT)
		eeg_map_put(&sieve->waits, event->thread,
			    note_of(sieve, work, event));
}

static int compare_moves(const void *left, const void *right)
{
	const struct eeg_move *a = left, *b = right;

	return a->ts != b->ts ? EEG_ORDER(a->ts, b->ts) :
				EEG_ORDER(a->order, b->order);
}

void eeg_sift_moves(struct eeg_request_context *work)
{
	struct eeg_wake_sieve *sieve = &work->sieve;
	for (size_t thread = 0; thread < work->requests->trace->threads.count;
	     thread++) {
		struct eeg_thread_log *thread_log = &work->thread_logs[thread];
		size_t kept = 0, sorted = 1;

		eeg_for_each(move, &thread_log->moves)
			if ((move->type != EEG_MOVE_WOKEN &&
			     move->type != EEG_MOVE_WOKE) ||
			    eeg_map_get(&sieve->lock_votes, move->request) *
					    LOCK_VOTE_WEIGHT <=
				    eeg_map_get(&sieve->votes, move->request))
				thread_log->moves.items[kept++] = *move;
		thread_log->moves.count = kept;
		while (sorted < kept &&
		       compare_moves(&thread_log->moves.items[sorted - 1],
				     &thread_log->moves.items[sorted]) < 0)
			sorted++;
		if (sorted < kept)
			eeg_list_sort(&thread_log->moves, compare_moves);
	}
	eeg_map_free(&sieve->unlocks);
}

void eeg_wake_sieve_free(struct eeg_wake_sieve *sieve)
{
	eeg_map_free(&sieve->held);
	eeg_map_free(&sieve->unlocks);
	eeg_map_free(&sieve->gils);
	eeg_map_free(&sieve->lock_votes);
	eeg_map_free(&sieve->votes);
	eeg_map_free(&sieve->waits);
	eeg_map_free(&sieve->servers);
}
