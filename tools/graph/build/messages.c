/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/build/messages.h"

/* A match, as one of its two sides sees it. */
struct view {
	uint64_t side;
	uint64_t position;
	eeg_ref match;
};

/* Part of a call, in offsets from the start of a match. */
struct piece {
	uint64_t start;
	uint64_t end;
	struct eeg_moment call; /* a receive's has the time of its end */
	int64_t start_ts;
	uint32_t next;
	bool receiving;
};

/* Only one side of a match can be ahead, so one queue serves both. */
struct queue {
	uint32_t first;
	uint32_t last;
};

struct eeg_messages {
	const struct eeg_trace *trace;
	EEG_LIST(struct view) views;
	size_t *next_view; /* by side; positions only grow */
	struct queue *queues;
	EEG_LIST(struct piece) pieces;
	uint32_t spare;
};

static int compare_views(const void *left, const void *right)
{
	const struct view *a = left, *b = right;

	return a->side != b->side ? EEG_ORDER(a->side, b->side) :
				    EEG_ORDER(a->position, b->position);
}

struct eeg_messages *eeg_messages_new(const struct eeg_trace *trace)
{
	struct eeg_messages *messages = eeg_alloc(1, sizeof(*messages));

	messages->trace = trace;
	messages->next_view =
		eeg_alloc(2 * trace->channels.count, sizeof(size_t));
	messages->queues =
		eeg_alloc(trace->matches.count, sizeof(struct queue));
	eeg_list_add(&messages->pieces, (struct piece){ 0 });
	eeg_for_each_row(match, &trace->matches) {
		eeg_ref row = eeg_row_number(&trace->matches, match);

		eeg_list_add(&messages->views,
			     (struct view){ eeg_side(match->sender, false),
					    match->send_position, row });
		eeg_list_add(&messages->views,
			     (struct view){ eeg_side(match->receiver, true),
					    match->receive_position, row });
	}
	eeg_list_sort(&messages->views, compare_views);
	for (size_t i = messages->views.count; i--;)
		messages->next_view[messages->views.items[i].side] = i;
	return messages;
}

static void enqueue(struct eeg_messages *messages, struct queue *queue,
		    struct piece piece)
{
	uint32_t index = messages->spare;

	if (index) {
		messages->spare = messages->pieces.items[index].next;
		messages->pieces.items[index] = piece;
	} else {
		index = (uint32_t)messages->pieces.count;
		eeg_list_add(&messages->pieces, piece);
	}
	if (queue->first)
		messages->pieces.items[queue->last].next = index;
	else
		queue->first = index;
	queue->last = index;
}

static void dequeue(struct eeg_messages *messages, struct queue *queue)
{
	uint32_t index = queue->first;

	queue->first = messages->pieces.items[index].next;
	messages->pieces.items[index].next = messages->spare;
	messages->spare = index;
}

static void link_pieces(const struct piece *send, const struct piece *receive,
			eeg_links *links)
{
	if (!send->call.id || !receive->call.id)
		return;
	/* Two batches can share several datagrams. */
	for (size_t i = links->count; i-- && links->count - i <= 256;)
		if (links->items[i].from.id == send->call.id &&
		    links->items[i].to == receive->call.id)
			return;
	eeg_list_add(links,
		     (struct eeg_link){
			     .type = EEG_LINK_MESSAGE,
			     .from = send->call,
			     .to = receive->call.id,
			     .to_thread = receive->call.thread,
			     .was_queued = send->call.ts < receive->start_ts,
			     .delay_ns = receive->call.ts - send->call.ts });
}

static void meet(struct eeg_messages *messages, struct queue *queue,
		 struct piece piece, eeg_links *links)
{
	while (queue->first) {
		struct piece *other = &messages->pieces.items[queue->first];
		uint64_t other_end = other->end;

		if (other->receiving == piece.receiving)
			break;
		if (other->start >= piece.end)
			return;
		if (other_end > piece.start)
			link_pieces(piece.receiving ? other : &piece,
				    piece.receiving ? &piece : other, links);
		if (other_end <= piece.end)
			dequeue(messages, queue);
		if (other_end >= piece.end)
			return;
	}
	enqueue(messages, queue, piece);
}

/* Of the event's bytes, those between two offsets from its position. */
static uint64_t bytes_between(const struct eeg_event *event, uint64_t from,
			      uint64_t to)
{
	struct eeg_cursor details =
		eeg_cursor_over(event->details, event->details_size);
	struct eeg_datagram datagram;
	uint64_t bytes = 0, count = 0;

	for (; count < to && eeg_next_datagram(&details, &datagram); count++)
		bytes += count >= from ? datagram.size : 0;
	return count ? bytes : to - from;
}

/* Returns how many bytes are matched. */
static uint64_t feed_side(struct eeg_messages *messages,
			  const struct eeg_event *event, uint64_t side,
			  uint64_t start, eeg_links *links)
{
	uint64_t end = start + eeg_event_advance(event), matched = 0;
	struct eeg_moment call = eeg_moment_of(event);

	call.ts += side & 1 ? event->dur : 0;

	for (size_t *at = &messages->next_view[side];
	     *at < messages->views.count; ++*at) {
		const struct view *view = &messages->views.items[*at];
		uint64_t view_end =
			view->position +
			messages->trace->matches.rows[view->match].length;
		uint64_t from = EEG_MAX(start, view->position);
		uint64_t to = EEG_MIN(end, view_end);

		if (view->side != side)
			break;
		if (from < to) {
			matched +=
				bytes_between(event, from - start, to - start);
			if (links)
				meet(messages, &messages->queues[view->match],
				     (struct piece){
					     .start = from - view->position,
					     .end = to - view->position,
					     .call = call,
					     .start_ts = event->ts,
					     .receiving = side & 1,
				     },
				     links);
		}
		if (view_end > end)
			break;
	}
	return matched;
}

void eeg_messages_feed(struct eeg_messages *messages, struct eeg_event *event,
		       eeg_links *links)
{
	if (event->kind == EEG_KIND_RELAY)
		feed_side(messages, event, eeg_side(event->extra, true),
			  event->source_position, links);
	event->matched_bytes = feed_side(messages, event, eeg_event_side(event),
					 event->position, links);
}

struct eeg_moment eeg_first_unread(const struct eeg_messages *messages,
				   eeg_ref channel)
{
	uint64_t side = eeg_side(channel, true);
	size_t at = messages->next_view[side];
	const struct piece *piece;

	if (at >= messages->views.count ||
	    messages->views.items[at].side != side)
		return (struct eeg_moment){ 0 };
	piece = &messages->pieces.items
			 [messages->queues[messages->views.items[at].match]
				  .first];
	return piece->receiving ? (struct eeg_moment){ 0 } : piece->call;
}

void eeg_messages_free(struct eeg_messages *messages)
{
	eeg_list_free(&messages->views);
	eeg_list_free(&messages->pieces);
	free(messages->next_view);
	free(messages->queues);
	free(messages);
}
