/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/codec.h"

/* What follows a segment's site. */
enum {
	HAS_EDGES = 1,
	HAS_CHANNEL = 2,
	HAS_RESOURCE = 4,
	HAS_AMOUNT = 8,
	HAS_JUMP = 16, /* it does not begin where the last one ended */
	PARTS = 32,
};

#define EDGE_KINDS 8

static void put(eeg_bytes *bytes, uint64_t number)
{
	bytes->count =
		(size_t)(eeg_put_varint(bytes->items + bytes->count, number) -
			 bytes->items);
}

static void make_room(struct eeg_encoder *encoder, size_t numbers)
{
	eeg_list_reserve(&encoder->fields, numbers * EEG_VARINT_MAX);
	eeg_list_reserve(&encoder->times, numbers * EEG_VARINT_MAX);
}

void eeg_encode_segment(struct eeg_encoder *encoder,
			const struct eeg_segment *segment)
{
	eeg_bytes *fields = &encoder->fields, *times = &encoder->times;
	unsigned parts = !!segment->edge_count * HAS_EDGES |
			 !!segment->channel * HAS_CHANNEL |
			 !!segment->resource * HAS_RESOURCE |
			 !!segment->amount * HAS_AMOUNT |
			 (segment->from != encoder->last_ts) * HAS_JUMP;

	make_room(encoder, 6 + 3 * (size_t)segment->edge_count);
	put(fields, (segment->reason * (uint64_t)EEG_STATES + segment->state) *
				    EEG_BASES +
			    segment->basis);
	put(fields, segment->site);
	put(fields, segment->flags * (uint64_t)PARTS + parts);
	if (parts & HAS_JUMP)
		put(times, eeg_zigzag(segment->from - encoder->last_ts));
	put(times, (uint64_t)(segment->to - segment->from));
	encoder->last_ts = segment->to;
	if (parts & HAS_CHANNEL)
		put(fields, segment->channel);
	if (parts & HAS_RESOURCE)
		put(fields, segment->resource);
	if (parts & HAS_AMOUNT)
		put(times, eeg_zigzag(segment->amount));
	if (parts & HAS_EDGES)
		put(fields, segment->edge_count);
	eeg_for_each_edge(edge, segment) {
		put(fields, edge->evidence * (uint64_t)EDGE_KINDS + edge->kind);
		put(fields, edge->track);
		put(fields, edge->site);
		put(times, eeg_zigzag(segment->to - edge->ts));
	}
}

static uint32_t take_below(struct eeg_cursor *cur, size_t limit)
{
	uint64_t number = eeg_cursor_varint(cur);

	if (number < limit)
		return (uint32_t)number;
	eeg_cursor_fail(cur);
	return 0;
}

static int64_t take_signed(struct eeg_cursor *cur)
{
	return eeg_unzigzag(eeg_cursor_varint(cur));
}

static int64_t within_limits(int64_t ts)
{
	return EEG_MAX(EEG_MIN(ts, EEG_TIME_LIMIT), -EEG_TIME_LIMIT);
}

bool eeg_decode_segment(struct eeg_decoder *decoder,
			struct eeg_segment *segment, eeg_edges *edges)
{
	struct eeg_cursor *fields = &decoder->fields, *times = &decoder->times;
	const struct eeg_trace *trace = decoder->trace;
	uint32_t shape = take_below(fields, (size_t)EEG_REASONS * EEG_STATES *
						    EEG_BASES),
		 site = take_below(fields, trace->sites.count),
		 parts = take_below(fields, (size_t)PARTS << 16);

	*segment = (struct eeg_segment){
		.site = site,
		.flags = (uint16_t)(parts / PARTS),
		.reason = (uint8_t)(shape / EEG_BASES / EEG_STATES),
		.state = (uint8_t)(shape / EEG_BASES % EEG_STATES),
		.basis = (uint8_t)(shape % EEG_BASES)
	};
	segment->from =
		parts & HAS_JUMP ?
			within_limits(decoder->last_ts + take_signed(times)) :
			decoder->last_ts;
	decoder->last_ts = segment->to = within_limits(
		segment->from +
		(int64_t)(eeg_cursor_varint(times) & (EEG_TIME_LIMIT - 1)));
	if (parts & HAS_CHANNEL)
		segment->channel = take_below(fields, trace->channels.count);
	if (parts & HAS_RESOURCE)
		segment->resource = take_below(fields, trace->resources.count);
	if (parts & HAS_AMOUNT)
		segment->amount = take_signed(times);
	if (parts & HAS_EDGES)
		segment->edge_count = take_below(
			fields, EEG_MIN(EEG_EDGES_MAX, fields->left) + 1);
	for (uint32_t i = 0; i < segment->edge_count; i++) {
		uint32_t kind = take_below(fields, (size_t)EEG_EVIDENCE_KINDS *
							   EDGE_KINDS);
		struct eeg_edge edge = { .kind = kind % EDGE_KINDS,
					 .evidence =
						 (uint8_t)(kind / EDGE_KINDS) };

		edge.track = take_below(fields, trace->threads.count);
		edge.site = take_below(fields, trace->sites.count);
		edge.ts = within_limits(segment->to - take_signed(times));
		eeg_list_add(edges, edge);
	}
	return !fields->failed && !times->failed;
}

static void put_id(eeg_bytes *fields, uint64_t recent[EEG_RECENT_IDS],
		   uint32_t thread, uint64_t id)
{
	put(fields, thread);
	put(fields,
	    eeg_zigzag((int64_t)(id - recent[thread % EEG_RECENT_IDS])));
	recent[thread % EEG_RECENT_IDS] = id;
}

void eeg_encode_link(struct eeg_encoder *encoder,
		     uint64_t recent[EEG_RECENT_IDS],
		     const struct eeg_link *link)
{
	make_room(encoder, 6);
	put(&encoder->fields,
	    (uint64_t)link->evidence << 4 | (unsigned)link->is_first << 3 |
		    (unsigned)link->was_queued << 2 | link->type);
	put(&encoder->fields, link->from.site);
	put_id(&encoder->fields, recent, link->from.thread, link->from.id);
	put_id(&encoder->fields, recent, link->to_thread, link->to);
	put(&encoder->times, eeg_zigzag(link->from.ts - encoder->last_ts));
	put(&encoder->times, eeg_zigzag(link->delay_ns));
	encoder->last_ts = link->from.ts;
}

static uint64_t take_id(struct eeg_decoder *decoder,
			uint64_t recent[EEG_RECENT_IDS], uint32_t *thread)
{
	*thread = take_below(&decoder->fields, decoder->trace->threads.count);
	return recent[*thread % EEG_RECENT_IDS] +=
	       (uint64_t)take_signed(&decoder->fields);
}

bool eeg_decode_link(struct eeg_decoder *decoder,
		     uint64_t recent[EEG_RECENT_IDS], struct eeg_link *link)
{
	uint32_t kind = take_below(&decoder->fields, EEG_EVIDENCE_KINDS << 4);

	*link = (struct eeg_link){ .type = EEG_MIN(kind & 3,
						   (unsigned)EEG_LINK_WAKEUP),
				   .was_queued = kind & 4,
				   .is_first = kind & 8,
				   .evidence = (uint8_t)(kind >> 4) };
	link->from.site =
		take_below(&decoder->fields, decoder->trace->sites.count);
	link->from.id = take_id(decoder, recent, &link->from.thread);
	link->to = take_id(decoder, recent, &link->to_thread);
	link->from.ts = decoder->last_ts =
		within_limits(decoder->last_ts + take_signed(&decoder->times));
	link->delay_ns = within_limits(take_signed(&decoder->times));
	return !decoder->fields.failed && !decoder->times.failed;
}
