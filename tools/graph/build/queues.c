/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Things that a whole machine shares, where a call of one way ends a wait of
 * the other: System V's semaphores, message queues, and the two opens of a
 * FIFO.
 */
#include "tools/graph/build/builder.h"

struct queue {
	struct eeg_moment latest[2]; /* by whether it takes */
};

struct eeg_queues_state {
	EEG_LIST(struct queue) all;
	struct eeg_map indexes;
};

struct eeg_queues_state *eeg_queues_new(void)
{
	return eeg_alloc(1, sizeof(struct eeg_queues_state));
}

static struct queue *queue_of(struct eeg_builder *builder, eeg_ref thread,
			      uint64_t subject, uint64_t fifo)
{
	uint64_t machine =
		builder->trace->hosts
			.rows[eeg_process_of(builder->trace, thread)->host]
			.boot_id;

	return eeg_list_entry(&builder->queues->all, &builder->queues->indexes,
			      fifo ? eeg_pair_key(UINT32_MAX, fifo) :
				     eeg_pair_key(machine, subject),
			      (struct queue){ 0 });
}

void eeg_queues_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	bool is_open = event->kind == EEG_KIND_OPEN;
	struct queue *queue;

	if (event->result || !event->extra)
		return;
	queue = queue_of(builder, event->thread, event->subject,
			 is_open ? event->extra : 0);
	if (is_open || (event->extra & EEG_IPC_GIVES))
		queue->latest[0] = eeg_moment_of(event);
	if (is_open || (event->extra & EEG_IPC_TAKES))
		queue->latest[1] = eeg_moment_of(event);
}

void eeg_queues_explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	bool is_open = wait->kind == EEG_KIND_OPEN;
	const struct queue *queue;

	if (is_open && !wait->extra)
		return;
	queue = queue_of(builder, wait->thread, wait->subject,
			 is_open ? wait->extra : 0);
	if (!eeg_is_open(wait)) {
		eeg_offer_waker(wait,
				&queue->latest[!is_open &&
					       wait->extra == EEG_IPC_GIVES],
				is_open ? EEG_BY_OBSERVED :
					  EEG_BY_LATEST_TRANSFER);
		return;
	}
	for (int i = 0; i < 2 && !builder->awaited.count; i++)
		if (queue->latest[i].thread != wait->thread)
			eeg_await(builder, queue->latest[i].thread,
				  EEG_EDGE_AWAIT, EEG_BY_LAST_USER);
}

void eeg_queues_free(struct eeg_queues_state *queues)
{
	eeg_list_free(&queues->all);
	eeg_map_free(&queues->indexes);
	free(queues);
}
