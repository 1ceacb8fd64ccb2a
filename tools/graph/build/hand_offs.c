/* SPDX-License-Identifier: Apache-2.0 */
/* Work that is passed on under a key: a task to its thread, or a tensor from
 * Send to Recv. */
#include "tools/graph/build/builder.h"

/* Halves whose other half is not in the trace are forgotten past this. */
#define PENDING_MAX (1 << 18)

struct half {
	struct eeg_moment start;
	int64_t end;
	uint32_t next; /* the next younger of its key */
};

struct eeg_hand_offs {
	EEG_LIST(struct half) halves;
	EEG_LIST(uint32_t) spare;
	struct eeg_map oldest; /* by key: an index, plus one */
	eeg_heap regions;      /* by their ends; the tie is the key */
};

struct eeg_hand_offs *eeg_hand_offs_new(void)
{
	return eeg_alloc(1, sizeof(struct eeg_hand_offs));
}

static struct half *oldest_of(const struct eeg_hand_offs *all, uint64_t key)
{
	uint64_t number = eeg_map_get(&all->oldest, key);

	return number ? &all->halves.items[number - 1] : NULL;
}

static void keep(struct eeg_hand_offs *all, uint64_t key, struct half half)
{
	struct half *older;
	uint32_t index;

	if (!all->spare.count && all->halves.count == PENDING_MAX) {
		all->halves.count = 0;
		eeg_map_free(&all->oldest);
	}
	if (!all->spare.count) {
		eeg_list_add(&all->spare, (uint32_t)all->halves.count);
		eeg_list_add(&all->halves, half);
	}
	index = all->spare.items[--all->spare.count];
	all->halves.items[index] = half;
	for (older = oldest_of(all, key); older && older->next;)
		older = &all->halves.items[older->next - 1];
	if (older)
		older->next = index + 1;
	else
		eeg_map_put(&all->oldest, key, index + 1);
}

static void drop_oldest(struct eeg_hand_offs *all, uint64_t key)
{
	const struct half *half = oldest_of(all, key);

	if (!half)
		return;
	eeg_map_remove(&all->oldest, key);
	eeg_map_put(&all->oldest, key, half->next);
	eeg_list_add(&all->spare, (uint32_t)(half - all->halves.items));
}

static void take_task(struct eeg_builder *builder, uint64_t key,
		      const struct eeg_moment *now)
{
	const struct half *source = oldest_of(builder->hand_offs, key);
	bool is_region = source && eeg_call_at(builder, source->start.site) ==
					   EEG_CALL_parallel_region;

	if (source && !(is_region && source->start.thread == now->thread))
		eeg_add_wakeup(builder, &source->start, *now, EEG_BY_OBSERVED);
	if (!is_region)
		drop_oldest(builder->hand_offs, key);
}

static void take_end_of_edge(struct eeg_builder *builder, uint64_t key,
			     struct half half)
{
	const struct half *other = oldest_of(builder->hand_offs, key), *send,
			  *receive;
	bool sends = eeg_call_at(builder, half.start.site) == EEG_CALL_send_op;

	if (!other || sends == (eeg_call_at(builder, other->start.site) ==
				EEG_CALL_send_op)) {
		keep(builder->hand_offs, key, half);
		return;
	}
	send = sends ? &half : other;
	receive = sends ? other : &half;
	if (send->start.id && receive->start.id)
		eeg_list_add(
			&builder->links,
			(struct eeg_link){ .type = EEG_LINK_MESSAGE,
					   .from = send->start,
					   .to = receive->start.id,
					   .to_thread = receive->start.thread,
					   .was_queued = !sends,
					   .delay_ns = receive->end -
						       send->start.ts });
	drop_oldest(builder->hand_offs, key);
}

void eeg_hand_offs_feed(struct eeg_builder *builder,
			const struct eeg_event *event,
			const struct eeg_moment *now)
{
	struct eeg_hand_offs *all = builder->hand_offs;
	uint64_t call = eeg_call_at(builder, event->site),
		 own_key = eeg_pair_key(eeg_owner(builder, event->thread),
					event->subject);
	struct half half = { *now, event->ts + event->dur, 0 };

	while (all->regions.count && all->regions.items->key < event->ts) {
		drop_oldest(all, all->regions.items->tie);
		eeg_heap_pop(&all->regions);
	}
	if (call == EEG_CALL_parallel_region)
		eeg_heap_push(&all->regions, (struct eeg_heap_item){
						     half.end, own_key, NULL });
	if (call == EEG_CALL_parallel_region || call == EEG_CALL_hand_off)
		keep(all, own_key, half);
	else if (call == EEG_CALL_task)
		take_task(builder, own_key, now);
	else if (call == EEG_CALL_send_op ||
		 (call == EEG_CALL_receive_op && !event->unfinished))
		take_end_of_edge(builder, event->subject, half);
}

void eeg_hand_offs_free(struct eeg_hand_offs *hand_offs)
{
	eeg_list_free(&hand_offs->halves);
	eeg_list_free(&hand_offs->spare);
	eeg_list_free(&hand_offs->regions);
	eeg_map_free(&hand_offs->oldest);
	free(hand_offs);
}
