/* SPDX-License-Identifier: Apache-2.0 */
/* Which wake-ups hand work to another thread. */
#include "tools/analysis/requests/diary.h"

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

static bool takes_semaphore(uint64_t call)
{
	return call == EEG_CALL_sem_wait || call == EEG_CALL_sem_trywait ||
	       call == EEG_CALL_sem_timedwait || call == EEG_CALL_sem_clockwait;
}

static void take_wait(struct eeg_wake_sieve *sieve, struct eeg_casework *work,
		      const struct eeg_wait *wait)
{
	eeg_ref process = eeg_process_at(work, (uint32_t)wait->thread);
	struct eeg_move move = { wait->end, wait->waker.ts,
				 (uint32_t)wait->site, wait->waker.thread,
				 .type = EEG_MOVE_WOKEN };

	if (wait->kind != EEG_KIND_WAIT || !wait->waker.thread ||
	    eeg_process_at(work, wait->waker.thread) != process ||
	    wait->subject - eeg_map_get(&sieve->gils, process) + GIL_BYTES <
		    2 * (uint64_t)GIL_BYTES)
		return;
	count(&sieve->votes, wait->site);
	if (eeg_map_get(&sieve->unlocks, wait->waker.id)) {
		eeg_map_remove(&sieve->unlocks, wait->waker.id);
		count(&sieve->lock_votes, wait->site);
	} else if (eeg_map_get(&sieve->servers, process)) {
		eeg_add_move(&work->diaries[wait->thread], move);
		move.ts = move.waker_ts;
		move.other = (uint32_t)wait->thread;
		move.type = EEG_MOVE_WOKE;
		eeg_add_move(&work->diaries[wait->waker.thread], move);
	}
}

static void take_start(struct eeg_casework *work, const struct eeg_link *link)
{
	if (link->type == EEG_LINK_WAKEUP &&
	    work->requests->trace->sites.rows[link->from.site].call ==
		    EEG_CALL_pthread_create)
		eeg_add_move(&work->diaries[link->to_thread],
			     (struct eeg_move){ link->from.ts + link->delay_ns,
						link->from.ts, 0,
						link->from.thread,
						.type = EEG_MOVE_WOKEN });
}

void eeg_sieve_wakes(struct eeg_wake_sieve *sieve, struct eeg_casework *work,
		     const struct eeg_reader *reader,
		     const struct eeg_event *event)
{
	uint64_t call =
		event ? work->requests->trace->sites.rows[event->site].call : 0;

	eeg_for_each(wait, eeg_reader_waits(reader))
		take_wait(sieve, work, wait);
	eeg_for_each(link, eeg_reader_links(reader))
		take_start(work, link);
	if (call == EEG_CALL_gil_wait || call == EEG_CALL_gil_release) {
		eeg_map_put(&sieve->gils,
			    eeg_process_at(work, (uint32_t)event->thread),
			    event->subject);
	} else if (takes_semaphore(call) && !event->result) {
		eeg_map_put(&sieve->held, held_key(event), 1);
	} else if (call == EEG_CALL_sem_post &&
		   eeg_map_get(&sieve->held, held_key(event))) {
		eeg_map_remove(&sieve->held, held_key(event));
		eeg_map_put(&sieve->unlocks, event->id, event->contended);
	}
}

static int compare_moves(const void *left, const void *right)
{
	const struct eeg_move *a = left, *b = right;

	return a->ts != b->ts ? EEG_ORDER(a->ts, b->ts) :
				EEG_ORDER(a->order, b->order);
}

void eeg_finish_sieving(struct eeg_wake_sieve *sieve, struct eeg_casework *work)
{
	for (size_t thread = 0; thread < work->requests->trace->threads.count;
	     thread++) {
		struct eeg_diary *diary = &work->diaries[thread];
		size_t kept = 0;

		eeg_for_each(move, &diary->moves)
			if ((move->type != EEG_MOVE_WOKEN &&
			     move->type != EEG_MOVE_WOKE) ||
			    eeg_map_get(&sieve->lock_votes, move->request) *
					    LOCK_VOTE_WEIGHT <=
				    eeg_map_get(&sieve->votes, move->request))
				diary->moves.items[kept++] = *move;
		diary->moves.count = kept;
		eeg_list_sort(&diary->moves, compare_moves);
	}
	eeg_map_free(&sieve->held);
	eeg_map_free(&sieve->unlocks);
	eeg_map_free(&sieve->gils);
	eeg_map_free(&sieve->lock_votes);
	eeg_map_free(&sieve->votes);
	eeg_map_free(&sieve->servers);
}
