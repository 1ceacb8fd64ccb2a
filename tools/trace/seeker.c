/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/seeker.h"

void eeg_seeker_init(struct eeg_seeker *seeker, struct eeg_trace *trace)
{
	*seeker = (struct eeg_seeker){
		.trace = trace,
		.blocks =
			eeg_alloc(trace->hosts.count, sizeof(*seeker->blocks)),
		.timelines = eeg_timelines_of(trace),
		.file = eeg_block_file_of(trace, &seeker->unpacker),
	};
	eeg_for_each(block, &trace->blocks)
		eeg_list_add(&seeker->blocks[block->section.host], *block);
}

void eeg_seeker_open(struct eeg_seeker *seeker, eeg_ref host, size_t block)
{
	eeg_block_stream_free(&seeker->stream);
	seeker->stream = (struct eeg_block_stream){ .file = &seeker->file };
	eeg_list_add(&seeker->stream.blocks, seeker->blocks[host].items[block]);
	seeker->host = host;
	seeker->block = block;
	seeker->event.id = 0;
}

const struct eeg_event *eeg_seeker_next(struct eeg_seeker *seeker)
{
	struct eeg_event *event = &seeker->event;

	if (!eeg_block_stream_next(&seeker->stream, event)) {
		event->id = UINT64_MAX;
		return NULL;
	}
	event->id = seeker->trace->hosts.rows[seeker->host].first_event_id +
		    seeker->stream.next_index - 1;
	event->ts = eeg_seeker_ts(seeker, seeker->host, event->start_ns);
	event->dur =
		event->duration_ns ?
			eeg_seeker_ts(seeker, seeker->host,
				      event->start_ns + event->duration_ns) -
				event->ts :
			0;
	return event;
}

static size_t block_with(const eeg_blocks *blocks, uint64_t index)
{
	size_t low = 0, high = blocks->count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (blocks->items[middle].section.first <= index)
			low = middle;
		else
			high = middle;
	}
	return low;
}

const struct eeg_event *eeg_seeker_find(struct eeg_seeker *seeker, uint64_t id)
{
	eeg_for_each_row(host, &seeker->trace->hosts) {
		eeg_ref row = eeg_row_number(&seeker->trace->hosts, host);
		size_t block;

		if (id - host->first_event_id >= host->events ||
		    !seeker->blocks[row].count)
			continue;
		block = block_with(&seeker->blocks[row],
				   id - host->first_event_id);
		if (row != seeker->host || block != seeker->block ||
		    id < seeker->event.id)
			eeg_seeker_open(seeker, row, block);
		while (seeker->event.id < id && eeg_seeker_next(seeker))
			continue;
		return id && seeker->event.id == id ? &seeker->event : NULL;
	}
	return NULL;
}

int64_t eeg_seeker_edge(struct eeg_seeker *seeker, eeg_ref host, size_t block)
{
	const eeg_blocks *blocks = &seeker->blocks[host];

	return eeg_seeker_ts(seeker, host,
			     block < blocks->count ?
				     blocks->items[block].section.first_ns :
				     eeg_list_last(blocks)->section.last_ns);
}

void eeg_seeker_free(struct eeg_seeker *seeker)
{
	for (size_t host = 0; host < seeker->trace->hosts.count; host++)
		eeg_list_free(&seeker->blocks[host]);
	eeg_block_stream_free(&seeker->stream);
	eeg_unpacker_free(&seeker->unpacker);
	free(seeker->file.context.kinds);
	free(seeker->timelines);
	free(seeker->blocks);
}
