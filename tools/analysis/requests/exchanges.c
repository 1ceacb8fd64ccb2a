/* SPDX-License-Identifier: Apache-2.0 */
/* Cutting each connection's traffic into requests, and pairing their two ends.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/requests/thread_log.h"
#include "tools/base/heap.h"
#include "tools/trace/attributes.h"
#include "tools/trace/peers.h"
#include "tools/trace/services.h"
#include "tools/trace/timeline.h"

/* So much is read on each side of a window, or else its own length, to find its
 * trees whole. */
#define MARGIN_NS 10000000000

struct queue {
	eeg_indexes items;
	size_t head;
};

/* One end of a connection. */
struct line {
	enum eeg_role role;
	bool is_framed;
	bool awaits_name;
	uint8_t protocol;
	uint32_t latest;
	uint32_t service;
	uint64_t count;
	uint64_t batched; /* of those, in the present call */
	struct queue unanswered;
	struct queue unread; /* of a client's: those that the server has yet to
				read */
	uint32_t last_read;
};

/* The ids of a request's first and last sends, or of those that a receive got.
 */
struct sends {
	uint64_t first;
	uint64_t last;
};

/* A send counts from its start, but a receive only at its end. */
struct transfer {
	struct eeg_event event;
	struct sends got;
	uint8_t details[];
};

struct cutter {
	struct eeg_request_context *work;
	struct eeg_trace *trace;
	eeg_ref *peers;
	struct line *lines;
	EEG_LIST(struct sends) sends; /* by request */
	eeg_heap receives;
	struct eeg_map receives_by_id;
	struct eeg_wake_sieve sieve;
};

static uint32_t front(const struct queue *queue)
{
	return queue->head < queue->items.count ?
		       queue->items.items[queue->head] :
		       0;
}

static void pop(struct queue *queue)
{
	if (++queue->head < queue->items.count)
		return;
	eeg_list_free(&queue->items);
	queue->head = 0;
}

static struct eeg_request_end *end_of(const struct cutter *cutter,
				      const struct line *line, uint32_t index)
{
	struct eeg_served *request = eeg_served(cutter->work, index);

	return line->role == EEG_ROLE_CLIENT ? &request->client :
					       &request->server;
}

static int64_t time_of(const struct eeg_event *event)
{
	return event->ts + (event->kind == EEG_KIND_RECEIVE ? event->dur : 0);
}

static void add_move(struct cutter *cutter, const struct eeg_event *event,
		     enum eeg_move_type type, uint32_t request, uint64_t other)
{
	struct eeg_thread_log *thread_log =
		&cutter->work->thread_logs[event->thread];

	if (type != EEG_MOVE_IDLE ||
	    (thread_log->moves.count &&
	     eeg_list_last(&thread_log->moves)->type != type))
		eeg_add_move(thread_log,
			     (struct eeg_move){ .ts = time_of(event),
						.request = request,
						.other = (uint32_t)other,
						.type = type });
}

static uint32_t add_request(struct cutter *cutter)
{
	eeg_list_add(&cutter->work->requests->all,
		     (struct eeg_served){ .status = EEG_NO_STATUS });
	eeg_list_add(&cutter->sends, (struct sends){ 0 });
	return (uint32_t)cutter->sends.count - 1;
}

/* The client's request whose bytes these are; or a new one, if it has none. */
static uint32_t pair(struct cutter *cutter, struct line *client,
		     struct sends got)
{
	uint32_t index;

	while ((index = front(&client->unread)) &&
	       cutter->sends.items[index].last < got.first)
		pop(&client->unread);
	if (index && got.first &&
	    cutter->sends.items[index].first <= got.last) {
		pop(&client->unread);
		return client->last_read = index;
	}
	index = add_request(cutter);
	/* Without framing, the server may answer a part of what the client
	 * takes for one request. */
	if (got.first &&
	    cutter->sends.items[client->last_read].last >= got.first)
		eeg_served(cutter->work, index)->parent = client->last_read;
	return index;
}

static eeg_ref service_at(struct cutter *cutter, const struct line *line,
			  const struct eeg_event *event)
{
	const struct eeg_channel
		*channel = &cutter->trace->channels.rows[event->subject],
		*peer = &cutter->trace->channels
				 .rows[cutter->peers[event->subject]];
	eeg_ref service;
	char *words;

	if (line->role == EEG_ROLE_SERVER)
		return eeg_service_of(
			cutter->trace,
			eeg_process_at(cutter->work, (uint32_t)event->thread),
			channel->local_port);
	if (peer->process)
		return eeg_service_of(cutter->trace, peer->process,
				      peer->local_port);
	words = eeg_channel_name(cutter->trace, event->subject);
	service = eeg_intern(cutter->trace, words);
	free(words);
	return service;
}

/* The same from any merge of the same files. */
static uint64_t hash_of(const struct cutter *cutter, const struct line *line,
			const struct eeg_event *event)
{
	const struct eeg_channel *channel =
		&cutter->trace->channels.rows[event->subject];
	const char *boot = eeg_string(cutter->trace, channel->boot_id);
	uint64_t words[] = { channel->inode, channel->local_port,
			     channel->peer_port, (uint64_t)event->start_ns,
			     line->batched };

	return eeg_checksum_more(eeg_checksum(boot, strlen(boot)), words,
				 sizeof(words));
}

static void begin_request(struct cutter *cutter, struct line *line,
			  const struct transfer *transfer)
{
	const struct eeg_event *event = &transfer->event;
	bool is_client = line->role == EEG_ROLE_CLIENT;
	uint32_t index =
		is_client ? add_request(cutter) :
			    pair(cutter,
				 &cutter->lines[cutter->peers[event->subject]],
				 transfer->got);
	struct eeg_served *request = eeg_served(cutter->work, index);

	if (!line->service)
		line->service = (uint32_t)service_at(cutter, line, event);
	request->service = line->service;
	if (!request->hash)
		request->hash = hash_of(cutter, line, event);
	*end_of(cutter, line, index) =
		(struct eeg_request_end){ (uint32_t)event->thread, 0,
					  (uint32_t)event->subject,
					  time_of(event), INT64_MAX };
	eeg_list_add(&line->unanswered.items, index);
	if (is_client && cutter->peers[event->subject])
		eeg_list_add(&line->unread.items, index);
	if (is_client)
		request->site = (uint32_t)event->site;
	if (is_client)
		cutter->sends.items[index] =
			(struct sends){ event->id, event->id };
	else
		eeg_map_put(
			&cutter->sieve.servers,
			eeg_process_at(cutter->work, (uint32_t)event->thread),
			1);
	add_move(cutter, event, is_client ? EEG_MOVE_CALL : EEG_MOVE_READ,
		 index, line->count++ ? 0 : event->subject);
	line->latest = index;
	line->batched++;
}

static void take_question(struct cutter *cutter, struct line *line,
			  const struct transfer *transfer)
{
	struct eeg_cursor attributes = eeg_attributes_of(&transfer->event);
	struct eeg_attribute attribute;

	line->batched = 0;
	if (!front(&line->unanswered)) {
		begin_request(cutter, line, transfer);
		line->awaits_name = true;
	}
	while (eeg_next_attribute(&attributes, &attribute)) {
		struct eeg_served *request;

		if (attribute.type == EEG_ATTRIBUTE_operation &&
		    !line->awaits_name)
			begin_request(cutter, line, transfer);
		request = eeg_served(cutter->work, line->latest);
		if (attribute.type == EEG_ATTRIBUTE_protocol) {
			line->protocol = (uint8_t)attribute.numbers[0];
		} else if (attribute.type == EEG_ATTRIBUTE_operation) {
			request->operation = (uint32_t)eeg_intern_bytes(
				cutter->trace, attribute.bytes.next,
				attribute.bytes.left);
			request->protocol = line->protocol;
			line->is_framed = true;
			line->awaits_name = false;
		} else if (attribute.type == EEG_ATTRIBUTE_traceparent) {
			memcpy(request->trace_id, attribute.numbers,
			       sizeof(request->trace_id));
			request->parent_span = attribute.numbers[2];
		}
	}
	if (line->role == EEG_ROLE_CLIENT ||
	    !eeg_served(cutter->work, line->latest)->client.thread)
		eeg_served(cutter->work, line->latest)->bytes +=
			eeg_event_moved(&transfer->event);
	if (line->role == EEG_ROLE_CLIENT)
		cutter->sends.items[line->latest].last = transfer->event.id;
	else if (!line->batched)
		add_move(cutter, &transfer->event, EEG_MOVE_READ, line->latest,
			 0);
}

static void add_to_answer(struct cutter *cutter, const struct line *line,
			  uint32_t index, const struct eeg_event *event)
{
	struct eeg_request_end *end = end_of(cutter, line, index);

	add_move(cutter, event,
		 line->role == EEG_ROLE_CLIENT ? EEG_MOVE_HEARD :
						 EEG_MOVE_ANSWER,
		 index, !end->last_thread);
	end->last_thread = (uint32_t)event->thread;
	end->end = event->ts + event->dur;
}

static void take_answer(struct cutter *cutter, struct line *line,
			const struct eeg_event *event)
{
	struct eeg_cursor attributes = eeg_attributes_of(event);
	struct eeg_attribute attribute;
	uint32_t index, ended = 0;

	while (line->is_framed && (index = front(&line->unanswered)) &&
	       eeg_next_attribute(&attributes, &attribute)) {
		if (attribute.type != EEG_ATTRIBUTE_status)
			continue;
		add_to_answer(cutter, line, index, event);
		eeg_served(cutter->work, index)->status =
			(int32_t)(attribute.numbers[0] & INT32_MAX);
		pop(&line->unanswered);
		ended++;
	}
	index = line->is_framed ? front(&line->unanswered) : line->latest;
	if (index && !ended)
		add_to_answer(cutter, line, index, event);
	while (!line->is_framed && (index = front(&line->unanswered))) {
		if (index != line->latest)
			add_to_answer(cutter, line, index, event);
		pop(&line->unanswered);
	}
}

static void take_transfer(struct cutter *cutter,
			  const struct transfer *transfer)
{
	const struct eeg_event *event = &transfer->event;
	struct line *line = &cutter->lines[event->subject];

	if (!eeg_event_moved(event))
		add_move(cutter, event, EEG_MOVE_HEARD, line->latest, 0);
	else if ((event->kind == EEG_KIND_RECEIVE) ==
		 (line->role == EEG_ROLE_SERVER))
		take_question(cutter, line, transfer);
	else
		take_answer(cutter, line, event);
	if (event->details_size &&
	    eeg_attribute_of(event, EEG_ATTRIBUTE_unframed))
		line->is_framed = false;
}

static void defer(struct cutter *cutter, const struct eeg_event *event)
{
	struct transfer *transfer =
		eeg_alloc(1, sizeof(*transfer) + event->details_size);

	transfer->event = *event;
	if (event->details_size)
		transfer->event.details = memcpy(
			transfer->details, event->details, event->details_size);
	eeg_map_put(&cutter->receives_by_id, event->id, (uintptr_t)transfer);
	eeg_heap_push(
		&cutter->receives,
		(struct eeg_heap_item){ time_of(event), event->id, transfer });
}

static void take_link(struct cutter *cutter, const struct eeg_link *link)
{
	struct transfer *transfer = (struct transfer *)eeg_map_get(
		&cutter->receives_by_id, link->to);

	if (!transfer || link->type != EEG_LINK_MESSAGE)
		return;
	transfer->got.first = transfer->got.first ? EEG_MIN(transfer->got.first,
							    link->from.id) :
						    link->from.id;
	transfer->got.last = EEG_MAX(transfer->got.last, link->from.id);
}

static void take_close(struct cutter *cutter, const struct line *line,
		       int64_t ts)
{
	for (size_t i = line->unanswered.head; i < line->unanswered.items.count;
	     i++)
		if (!end_of(cutter, line, line->unanswered.items.items[i])
			     ->last_thread)
			end_of(cutter, line, line->unanswered.items.items[i])
				->end = ts;
}

static void take_annotation(struct cutter *cutter,
			    const struct eeg_event *event)
{
	struct eeg_annotation note = {
		{ event->thread, event->ts, event->dur }, event->site, 0, 0
	};
	struct eeg_cursor attributes = eeg_attributes_of(event);
	struct eeg_attribute attribute;

	while (eeg_next_attribute(&attributes, &attribute))
		if (attribute.type == EEG_ATTRIBUTE_value &&
		    attribute.bytes.left)
			note.value = eeg_intern_bytes(cutter->trace,
						      attribute.bytes.next,
						      attribute.bytes.left);
	eeg_list_add(&cutter->work->requests->notes, note);
}

static bool is_doorbell(const struct eeg_channel *channel)
{
	return channel->type == EEG_CHANNEL_EVENTFD ||
	       channel->origin == EEG_ORIGIN_PAIRED;
}

static void take_event(struct cutter *cutter, const struct eeg_event *event)
{
	eeg_ref channel =
		eeg_subject_is_channel(event->kind) ? event->subject : 0;
	uint64_t call = cutter->trace->sites.rows[event->site].call;
	const struct line *line = &cutter->lines[channel];
	bool hears_end = line->role == EEG_ROLE_CLIENT && line->latest &&
			 !event->result && !event->unfinished;

	if (event->kind == EEG_KIND_RECEIVE && line->role &&
	    (eeg_event_moved(event) || hears_end))
		defer(cutter, event);
	else if (eeg_event_moved(event) && line->role)
		take_transfer(cutter, &(struct transfer){ .event = *event });
	else if (event->kind == EEG_KIND_SEND &&
		 is_doorbell(&cutter->trace->channels.rows[channel]))
		add_move(cutter, event, EEG_MOVE_POSTED, 0, 0);
	else if (event->kind == EEG_KIND_POLL && !channel)
		add_move(cutter, event, EEG_MOVE_IDLE, 0, 0);
	else if (event->kind == EEG_KIND_CONNECT &&
		 cutter->lines[event->extra].role)
		add_move(cutter, event, EEG_MOVE_CONNECT, 0, event->extra);
	else if (eeg_call_is(call, EEG_IS_CLOSE))
		take_close(cutter, line, event->ts);
	else if (eeg_call_is(call, EEG_IS_ANNOTATION))
		take_annotation(cutter, event);
}

static void take_receives(struct cutter *cutter, const struct eeg_event *next)
{
	while (cutter->receives.count &&
	       (!next || cutter->receives.items->key < next->ts)) {
		struct transfer *transfer = cutter->receives.items->owner;

		eeg_heap_pop(&cutter->receives);
		eeg_map_remove(&cutter->receives_by_id, transfer->event.id);
		take_transfer(cutter, transfer);
		free(transfer);
	}
}

static void close_end(const struct cutter *cutter, struct eeg_request_end *end)
{
	const struct eeg_process *process =
		eeg_process_of(cutter->trace, end->thread);

	if (end->thread && end->end == INT64_MAX)
		end->end = eeg_trace_time(cutter->trace, process->host,
					  process->end_ns);
	end->end = EEG_MAX(end->end, end->ts);
}

static void finish_request(const struct cutter *cutter,
			   struct eeg_served *request)
{
	const struct eeg_request_end *inner = eeg_inner_end(request);

	close_end(cutter, &request->client);
	close_end(cutter, &request->server);
	/* A sender often loses its CPU to the thread that it woke. */
	if (request->client.last_thread && request->server.last_thread)
		request->server.end = EEG_MAX(
			request->server.ts,
			EEG_MIN(request->server.end, request->client.end));
	request->begun = request->server.ts;
	if (request->client.thread)
		request->caller = (uint32_t)eeg_service_of(
			cutter->trace,
			eeg_process_at(cutter->work, request->client.thread),
			0);
	cutter->work->requests->unpaired += !request->client.thread &&
					    !request->parent &&
					    cutter->peers[inner->channel];
}

void eeg_read_exchanges(struct eeg_request_context *work,
			const struct eeg_selection *selection)
{
	int64_t margin_ns =
		EEG_MAX(selection->to_ns - selection->from_ns, MARGIN_NS);
	struct eeg_selection wide = {
		.from_ns = EEG_MAX(selection->from_ns - margin_ns, 0),
		.to_ns = selection->to_ns ? selection->to_ns + margin_ns : 0
	};
	struct eeg_trace *trace = work->requests->trace;
	struct cutter cutter = { .work = work,
				 .trace = trace,
				 .peers = eeg_find_peers(trace),
				 .lines = eeg_alloc(trace->channels.count,
						    sizeof(struct line)) };
	struct eeg_reader *reader = eeg_reader_new(trace, &wide);
	const struct eeg_event *event;

	add_request(&cutter);
	eeg_list_add(&work->requests->notes, (struct eeg_annotation){ 0 });
	for (eeg_ref row = 1; row < trace->channels.count; row++)
		cutter.lines[row].role =
			eeg_role_of(trace, row, cutter.peers[row]);
	do {
		event = eeg_reader_next(reader);
		take_receives(&cutter, event);
		if (event)
			take_event(&cutter, event);
		eeg_for_each(link, eeg_reader_links(reader))
			take_link(&cutter, link);
		eeg_sieve_wakes(&cutter.sieve, work, reader, event);
	} while (event);
	eeg_reader_free(reader);
	eeg_finish_sieving(&cutter.sieve, work);
	for (uint32_t index = 1; index < cutter.sends.count; index++)
		finish_request(&cutter, eeg_served(work, index));
	for (eeg_ref row = 0; row < trace->channels.count; row++) {
		eeg_list_free(&cutter.lines[row].unanswered.items);
		eeg_list_free(&cutter.lines[row].unread.items);
	}
	eeg_list_free(&cutter.sends);
	eeg_list_free(&cutter.receives);
	eeg_map_free(&cutter.receives_by_id);
	free(cutter.lines);
	free(cutter.peers);
}
