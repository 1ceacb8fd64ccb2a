/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/reader.h"

#include "tools/graph/build/devices.h"
#include "tools/graph/build/messages.h"
#include "tools/graph/graph.h"
#include "tools/trace/event_stream.h"

/* The ids of a host's events that began inside the window. */
struct range {
	uint64_t first;
	uint64_t last;
};

struct eeg_reader {
	const struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_event_stream *events;
	struct eeg_messages *messages;
	int64_t *covered_until; /* by thread */
	uint32_t *hosts;	/* likewise; 0 if it is not selected */
	struct range *ranges;	/* by host */
	struct eeg_map early; /* selected events that began before the window */

	struct eeg_graph *graph;
	const struct eeg_chunk *chunk; /* the next */
	const struct eeg_chunk *end_chunk;
	eeg_links stored;
	size_t next_stored;
	eeg_links links;
};

struct eeg_reader *eeg_reader_new(struct eeg_trace *trace,
				  const struct eeg_selection *selection)
{
	struct eeg_reader *reader = eeg_alloc(1, sizeof(*reader));

	reader->trace = trace;
	reader->selection = selection;
	reader->graph = eeg_graph_of(trace);
	reader->chunk = eeg_link_chunks(reader->graph, false);
	reader->end_chunk = eeg_link_chunks(reader->graph, true);
	reader->events = eeg_event_stream_new(trace, selection);
	reader->messages = eeg_messages_new(trace);
	reader->covered_until =
		eeg_alloc(trace->threads.count, sizeof(int64_t));
	reader->ranges = eeg_alloc(trace->hosts.count, sizeof(*reader->ranges));
	reader->hosts = eeg_alloc(trace->threads.count, sizeof(*reader->hosts));
	for (eeg_ref row = 0; row < trace->threads.count; row++)
		if (eeg_selects_process(selection, trace,
					eeg_process_of(trace, row)))
			reader->hosts[row] =
				(uint32_t)eeg_process_of(trace, row)->host + 1;
	return reader;
}

static const struct eeg_link *peek(struct eeg_reader *reader)
{
	for (; reader->next_stored == reader->stored.count &&
	       reader->chunk < reader->end_chunk;
	     reader->chunk++) {
		const struct eeg_chunk *chunk = reader->chunk;

		if (!eeg_selects_time(
			    reader->selection, chunk->first_departure,
			    EEG_MAX(chunk->to, chunk->last_departure) -
				    chunk->first_departure))
			continue;
		eeg_read_links(reader->graph, chunk, &reader->stored);
		reader->next_stored = 0;
	}
	return reader->next_stored < reader->stored.count ?
		       &reader->stored.items[reader->next_stored] :
		       NULL;
}

static bool is_ahead(const struct eeg_reader *reader, uint32_t thread,
		     uint64_t id)
{
	return reader->hosts[thread] &&
	       eeg_event_is_ahead(reader->events, reader->hosts[thread] - 1,
				  id);
}

static bool was_given(const struct eeg_reader *reader, uint32_t thread,
		      uint64_t id)
{
	const struct range *range = &reader->ranges[reader->hosts[thread] -
						    !!reader->hosts[thread]];

	return reader->hosts[thread] &&
	       ((id >= range->first && id <= range->last) ||
		eeg_map_get(&reader->early, id));
}

static void take_links(struct eeg_reader *reader)
{
	for (const struct eeg_link *link;
	     (link = peek(reader)) &&
	     !is_ahead(reader, link->to_thread, link->to) &&
	     !is_ahead(reader, link->from.thread, link->from.id);
	     reader->next_stored++)
		if (was_given(reader, link->to_thread, link->to) &&
		    was_given(reader, link->from.thread, link->from.id))
			eeg_list_add(&reader->links, *link);
}

const struct eeg_event *eeg_reader_next(struct eeg_reader *reader)
{
	struct eeg_event *event;

	reader->links.count = 0;
	while ((event = eeg_event_stream_next(reader->events))) {
		struct range *range;

		eeg_note_nesting(event, &reader->covered_until[event->thread]);
		if (!reader->hosts[event->thread] ||
		    !eeg_selects_time(reader->selection, event->ts, event->dur))
			continue;
		if (eeg_event_moved(event))
			eeg_messages_feed(reader->messages, event, NULL);
		range = &reader->ranges[reader->hosts[event->thread] - 1];
		if (reader->selection->from_ns &&
		    event->ts < reader->selection->from_ns)
			eeg_map_put(&reader->early, event->id, 1);
		else
			*range = (struct range){ range->first ? range->first :
								event->id,
						 event->id };
		break;
	}
	take_links(reader);
	return event;
}

const eeg_links *eeg_reader_links(const struct eeg_reader *reader)
{
	return &reader->links;
}

void eeg_reader_free(struct eeg_reader *reader)
{
	eeg_event_stream_free(reader->events);
	eeg_messages_free(reader->messages);
	eeg_map_free(&reader->early);
	eeg_list_free(&reader->stored);
	eeg_list_free(&reader->links);
	free(reader->covered_until);
	free(reader->ranges);
	free(reader->hosts);
	free(reader);
}
