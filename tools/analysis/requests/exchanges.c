/* SPDX-License-Identifier: Apache-2.0 */
/* Cutting each connection's traffic into requests, and pairing their two ends.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/requests/cutter.h"
#include "tools/trace/peers.h"
#include "tools/trace/timeline.h"

static void pop(struct eeg_queue *queue)
{
	if (++queue->head < queue->items.count) {
		/* One that never empties must not keep all that it has had. */
		if (queue->head <= queue->items.count / 2)
			return;
		queue->items.count -= queue->head;
		memmove(queue->items.items, queue->items.items + queue->head,
			queue->items.count * sizeof(uint32_t));
	} else {
		eeg_list_free(&queue->items);
	}
	queue->head = 0;
}

/* An index, or 0. */
static uint32_t front(const struct eeg_cutter *cutter, struct eeg_queue *queue)
{
	for (; queue->items.count; pop(queue)) {
		uint32_t index = eeg_index_of(cutter->work,
					      queue->items.items[queue->head]);

		if (index)
			return index;
	}
	return 0;
}

static int64_t time_of(const struct eeg_event *event)
{
	return event->ts + (eeg_is_inward(event) ? event->dur : 0);
}

static uint64_t bytes_of(const struct eeg_event *event)
{
	return eeg_kind_has_plaintext(event->kind) ?
		       (uint64_t)EEG_MAX(event->result, 0) :
		       eeg_event_moved(event);
}

static void add_move(struct eeg_cutter *cutter, const struct eeg_event *event,
		     enum eeg_move_type type, uint32_t request, uint64_t other)
{
	const struct eeg_thread_log *thread_log =
		&cutter->work->thread_logs[event->thread];
	struct eeg_move move = { .ts = time_of(event),
				 .request = request,
				 .other = (uint32_t)other,
				 .type = type };

	eeg_note_tasks_move(cutter, event, type, request);
	eeg_note_chains_move(cutter, event, move);
	if (type != EEG_MOVE_IDLE ||
	    (thread_log->moves.count &&
	     eeg_list_last(&thread_log->moves)->type != type))
		eeg_add_move(cutter->work, event->thread, move);
}

uint32_t eeg_add_request(struct eeg_cutter *cutter)
{
	eeg_list_add(&cutter->work->requests->all,
		     (struct eeg_served){ .id = cutter->ids++,
					  .status = EEG_NO_STATUS });
	eeg_list_add(&cutter->sends, (struct eeg_sends){ 0 });
	return (uint32_t)cutter->sends.count - 1;
}

/* The client's request whose bytes these are; or a new one, if it has none. */
static uint32_t pair(struct eeg_cutter *cutter, struct eeg_line *client,
		     struct eeg_sends got)
{
	uint32_t index,
		last_read = eeg_index_of(cutter->work, client->last_read);

	while ((index = front(cutter, &client->unread)) &&
	       cutter->sends.items[index].last < got.first)
		pop(&client->unread);
	if (index && got.first &&
	    cutter->sends.items[index].first <= got.last) {
		pop(&client->unread);
		client->last_read = eeg_served(cutter->work, index)->id;
		return index;
	}
	index = eeg_add_request(cutter);
	/* Without framing, the server may answer a part of what the client
	 * takes for one request. */
	if (got.first && cutter->sends.items[last_read].last >= got.first)
		eeg_served(cutter->work, index)->parent = last_read;
	return index;
}

static eeg_ref service_at(struct eeg_cutter *cutter,
			  const struct eeg_line *line,
			  const struct eeg_event *event)
{
	const struct eeg_channel
		*channel =
			&cutter->trace->channels.rows[eeg_channel_under(event)],
		*peer = &cutter->trace->channels
				 .rows[cutter->peers[eeg_channel_under(event)]];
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
	words = eeg_channel_name(cutter->trace, eeg_channel_under(event));
	service = eeg_intern(cutter->trace, words);
	free(words);
	return service;
}

/* The same from any merge of the same files. */
static uint64_t hash_of(const struct eeg_cutter *cutter,
			const struct eeg_line *line,
			const struct eeg_event *event)
{
	const struct eeg_channel *channel =
		&cutter->trace->channels.rows[eeg_channel_under(event)];
	const char *boot = eeg_string(cutter->trace, channel->boot_id);
	uint64_t words[] = { channel->inode, channel->local_port,
			     channel->peer_port, (uint64_t)event->start_ns,
			     line->batched };

	return eeg_checksum_more(eeg_checksum(boot, strlen(boot)), words,
				 sizeof(words));
}

void eeg_begin_request(struct eeg_cutter *cutter, struct eeg_line *line,
		       const struct eeg_event *event, uint32_t index)
{
	struct eeg_served *request = eeg_served(cutter->work, index);
	bool is_client = line->role == EEG_ROLE_CLIENT;

	if (!line->service)
		line->service = (uint32_t)service_at(cutter, line, event);
	request->service = line->service;
	if (!request->hash)
		request->hash = hash_of(cutter, line, event);
	*eeg_end_on(line, request) =
		(struct eeg_request_end){ (uint32_t)event->thread,
					  0,
					  (uint32_t)eeg_channel_under(event),
					  time_of(event),
					  INT64_MAX,
					  0 };
	/* Until it proves to have a name, or the connection to have no
	 * plaintext. */
	request->is_handshake |= !line->has_plaintext;
	if (is_client) {
		request->site = (uint32_t)event->site;
	} else {
		request->begun = request->server.ts;
		request->arrived =
			line->arrived_ts ?
				EEG_MIN(line->arrived_ts, request->server.ts) :
				request->server.ts;
		eeg_map_put(
			&cutter->work->sieve.servers,
			eeg_process_at(cutter->work, (uint32_t)event->thread),
			1);
	}
	add_move(cutter, event, is_client ? EEG_MOVE_CALL : EEG_MOVE_READ,
		 index, line->latest ? 0 : eeg_channel_under(event));
	line->latest = request->id;
	line->batched++;
}

static uint32_t begin_in_turn(struct eeg_cutter *cutter, struct eeg_line *line,
			      const struct eeg_event *event)
{
	eeg_ref peer = cutter->peers[eeg_channel_under(event)];
	uint32_t index = line->role == EEG_ROLE_CLIENT ?
				 eeg_add_request(cutter) :
				 pair(cutter, &cutter->lines[peer], line->got);

	eeg_begin_request(cutter, line, event, index);
	eeg_list_add(&line->unanswered.items, line->latest);
	if (line->role == EEG_ROLE_CLIENT) {
		cutter->sends.items[index] =
			(struct eeg_sends){ event->id, event->id };
		line->unsent += event->kind == EEG_KIND_ENCRYPT;
		if (peer)
			eeg_list_add(&line->unread.items, line->latest);
	}
	return index;
}

void eeg_describe_request(struct eeg_cutter *cutter, struct eeg_line *line,
			  uint32_t index, const struct eeg_attribute *attribute)
{
	struct eeg_served *request = eeg_served(cutter->work, index);

	if (attribute->type == EEG_ATTRIBUTE_protocol) {
		line->protocol = (uint8_t)attribute->numbers[0];
	} else if (attribute->type == EEG_ATTRIBUTE_operation) {
		request->operation = (uint32_t)eeg_intern_bytes(
			cutter->trace, attribute->bytes.next,
			attribute->bytes.left);
		request->protocol = line->protocol;
	} else if (attribute->type == EEG_ATTRIBUTE_traceparent) {
		memcpy(request->trace_id, attribute->numbers,
		       sizeof(request->trace_id));
		request->parent_span = attribute->numbers[2];
	} else if (attribute->type == EEG_ATTRIBUTE_status) {
		request->status = (int32_t)(attribute->numbers[0] & INT32_MAX);
	}
}

static void take_question(struct eeg_cutter *cutter, struct eeg_line *line,
			  const struct eeg_event *event)
{
	struct eeg_cursor attributes = eeg_attributes_of(event);
	uint32_t index = eeg_index_of(cutter->work, line->latest);
	struct eeg_attribute attribute;

	line->batched = 0;
	if (!index || !front(cutter, &line->unanswered)) {
		index = begin_in_turn(cutter, line, event);
		line->awaits_name = true;
	}
	while (attributes.left && eeg_next_attribute(&attributes, &attribute)) {
		if (attribute.type == EEG_ATTRIBUTE_operation) {
			index = line->awaits_name ?
					index :
					begin_in_turn(cutter, line, event);
			line->is_framed = true;
			line->awaits_name = false;
		}
		eeg_describe_request(cutter, line, index, &attribute);
	}
	if (line->role == EEG_ROLE_CLIENT ||
	    !eeg_served(cutter->work, index)->client.thread)
		eeg_served(cutter->work, index)->bytes += bytes_of(event);
	if (line->role == EEG_ROLE_CLIENT)
		cutter->sends.items[index].last = event->id;
	else if (!line->batched)
		add_move(cutter, event, EEG_MOVE_READ, index, 0);
}

void eeg_add_to_answer(struct eeg_cutter *cutter, struct eeg_line *line,
		       uint32_t index, const struct eeg_event *event)
{
	struct eeg_request_end *end =
		eeg_end_on(line, eeg_served(cutter->work, index));

	add_move(cutter, event,
		 line->role == EEG_ROLE_CLIENT ? EEG_MOVE_HEARD :
						 EEG_MOVE_ANSWER,
		 index, !end->last_thread);
	end->last_thread = (uint32_t)event->thread;
	end->end = event->ts + event->dur;
	if (line->role == EEG_ROLE_CLIENT)
		return;
	cutter->figures->thread_traits[event->thread] |= EEG_THREAD_ANSWERS;
	eeg_served(cutter->work, index)->answer_site = (uint32_t)event->site;
}

static void take_answer(struct eeg_cutter *cutter, struct eeg_line *line,
			const struct eeg_event *event)
{
	struct eeg_cursor attributes = eeg_attributes_of(event);
	uint32_t index, ended = 0,
			latest = eeg_index_of(cutter->work, line->latest);
	struct eeg_attribute attribute;

	while (line->is_framed && (index = front(cutter, &line->unanswered)) &&
	       eeg_next_attribute(&attributes, &attribute)) {
		if (attribute.type != EEG_ATTRIBUTE_status)
			continue;
		eeg_add_to_answer(cutter, line, index, event);
		eeg_describe_request(cutter, line, index, &attribute);
		pop(&line->unanswered);
		ended++;
	}
	index = line->is_framed ? front(cutter, &line->unanswered) : latest;
	if (index && !ended)
		eeg_add_to_answer(cutter, line, index, event);
	while (!line->is_framed && (index = front(cutter, &line->unanswered))) {
		if (index != latest)
			eeg_add_to_answer(cutter, line, index, event);
		pop(&line->unanswered);
	}
}

static void drop_unanswered(struct eeg_cutter *cutter, struct eeg_line *line,
			    const struct eeg_event *event)
{
	for (uint32_t index; (index = front(cutter, &line->unanswered));
	     pop(&line->unanswered)) {
		struct eeg_served *request = eeg_served(cutter->work, index);

		request->is_void = true;
		eeg_end_on(line, request)->end = time_of(event);
	}
}

/* The handshake is over. A turn that it left open begins again with this call.
 */
static void begin_plaintext(struct eeg_cutter *cutter, struct eeg_line *line,
			    const struct eeg_event *event)
{
	uint32_t index;

	while ((index = front(cutter, &line->unanswered)) &&
	       eeg_end_on(line, eeg_served(cutter->work, index))->last_thread)
		pop(&line->unanswered);
	drop_unanswered(cutter, line, event);
	line->has_plaintext = line->is_in_plaintext = true;
	line->is_framed = false;
	line->multiplexing = 0;
}

/* Under TLS the socket only tells when bytes came, and whose they were. */
static void take_ciphertext(struct eeg_cutter *cutter, struct eeg_line *line,
			    const struct eeg_event *event)
{
	if (eeg_is_inward(event) || line->role != EEG_ROLE_CLIENT)
		return;
	for (size_t i = 1;
	     i <= EEG_MAX(line->unsent, 1) &&
	     i <= line->unanswered.items.count - line->unanswered.head;
	     i++) {
		uint32_t index = eeg_index_of(
			cutter->work,
			line->unanswered.items
				.items[line->unanswered.items.count - i]);

		if (index)
			cutter->sends.items[index].last = event->id;
	}
	line->unsent = 0;
}

static void count_multiplexed(struct eeg_cutter *cutter, struct eeg_line *line,
			      eeg_ref thread)
{
	if (line->is_counted || line->role != EEG_ROLE_SERVER)
		return;
	line->is_counted = true;
	cutter->figures->multiplexed++;
	cutter->figures->multiplexer = thread;
}

static void take_messages(struct eeg_cutter *cutter, struct eeg_line *line,
			  const struct eeg_event *event)
{
	uint64_t multiplexing =
		eeg_attribute_of(event, EEG_ATTRIBUTE_multiplexed);
	bool is_lost = eeg_attribute_of(event, EEG_ATTRIBUTE_unframed),
	     has_streams = eeg_attribute_of(event, EEG_ATTRIBUTE_stream) ||
			   eeg_attribute_of(event, EEG_ATTRIBUTE_stream_end) ||
			   (multiplexing == EEG_MULTIPLEXED && !is_lost);

	line->has_streams |= has_streams;
	if (line->has_streams) {
		eeg_take_streams(cutter, line, event);
		multiplexing = EEG_MULTIPLEXED;
	} else if (line->multiplexing == EEG_MULTIPLEXED) {
		return;
	} else if (eeg_is_inward(event) == (line->role == EEG_ROLE_SERVER)) {
		take_question(cutter, line, event);
	} else {
		take_answer(cutter, line, event);
	}
	if (multiplexing == EEG_MULTIPLEXED)
		drop_unanswered(cutter, line, event);
	line->multiplexing =
		multiplexing ? (uint8_t)multiplexing : line->multiplexing;
	if (!is_lost)
		return;
	line->is_framed = line->is_in_plaintext = line->has_streams = false;
	if (line->multiplexing == EEG_MULTIPLEXED)
		count_multiplexed(cutter, line, event->thread);
}

static void take_transfer(struct eeg_cutter *cutter,
			  const struct eeg_transfer *transfer)
{
	const struct eeg_event *event = &transfer->event;
	struct eeg_line *line = &cutter->lines[eeg_channel_under(event)];
	bool is_plaintext = eeg_kind_has_plaintext(event->kind);

	if (!bytes_of(event)) {
		add_move(cutter, event, EEG_MOVE_HEARD,
			 eeg_index_of(cutter->work, line->latest), 0);
		return;
	}
	if (event->kind == EEG_KIND_RECEIVE && line->role == EEG_ROLE_SERVER) {
		line->got =
			(struct eeg_sends){ line->received_ts &&
							    line->got.first ?
						    line->got.first :
						    transfer->got.first,
					    transfer->got.last };
		eeg_note_arrival(cutter, line, event);
	}
	if (is_plaintext && !line->has_plaintext)
		begin_plaintext(cutter, line, event);
	if (line->is_in_plaintext && !is_plaintext) {
		take_ciphertext(cutter, line, event);
		return;
	}
	take_messages(cutter, line, event);
	if (eeg_is_inward(event) && (line->is_framed || line->has_streams))
		line->received_ts = 0;
}

static void defer(struct eeg_cutter *cutter, const struct eeg_event *event)
{
	struct eeg_transfer *transfer =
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

static void take_link(struct eeg_cutter *cutter, const struct eeg_link *link)
{
	struct eeg_transfer *transfer = (struct eeg_transfer *)eeg_map_get(
		&cutter->receives_by_id, link->to);

	if (!transfer || link->type != EEG_LINK_MESSAGE)
		return;
	transfer->got.first = transfer->got.first ? EEG_MIN(transfer->got.first,
							    link->from.id) :
						    link->from.id;
	transfer->got.last = EEG_MAX(transfer->got.last, link->from.id);
}

static void take_close(struct eeg_line *line, int64_t ts)
{
	line->is_closed = true;
	line->closed_ts = ts;
}

static void take_annotation(struct eeg_cutter *cutter,
			    const struct eeg_event *event)
{
	struct eeg_annotation note = { { event->thread, event->ts, event->dur },
				       .site = event->site };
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

static void take_event(struct eeg_cutter *cutter, const struct eeg_event *event)
{
	eeg_ref channel = eeg_channel_under(event);
	uint64_t call = cutter->trace->sites.rows[event->site].call;
	struct eeg_line *line = &cutter->lines[channel];
	bool hears_end = event->kind == EEG_KIND_RECEIVE &&
			 line->role == EEG_ROLE_CLIENT && line->latest &&
			 !event->result && !event->unfinished;

	/* What TLS sends to a client that has hung up is a goodbye, and no part
	 * of the last answer. */
	if (event->kind == EEG_KIND_RECEIVE && !event->result &&
	    !event->unfinished && line->role == EEG_ROLE_SERVER &&
	    line->has_plaintext && !front(cutter, &line->unanswered))
		line->latest = 0;
	eeg_note_readiness(cutter, event);
	eeg_tasks_feed(cutter->tasks, event);
	if (event->kind == EEG_KIND_POLL || event->kind == EEG_KIND_RECEIVE)
		eeg_end_chain(cutter, event->thread);
	if (eeg_is_inward(event) && line->role &&
	    (bytes_of(event) || hears_end))
		defer(cutter, event);
	else if (bytes_of(event) && line->role)
		take_transfer(cutter,
			      &(struct eeg_transfer){ .event = *event });
	else if (event->kind == EEG_KIND_SEND &&
		 is_doorbell(&cutter->trace->channels.rows[channel]))
		add_move(cutter, event, EEG_MOVE_POSTED, 0, 0);
	else if (event->kind == EEG_KIND_POLL && !channel)
		add_move(cutter, event, EEG_MOVE_IDLE, 0, 0);
	else if (event->kind == EEG_KIND_CONNECT &&
		 cutter->lines[event->extra].role)
		add_move(cutter, event, EEG_MOVE_CONNECT, 0, event->extra);
	else if (eeg_call_is(call, EEG_IS_CLOSE))
		take_close(line, event->ts);
	else if (eeg_call_is(call, EEG_IS_ANNOTATION))
		take_annotation(cutter, event);
}

static bool has_ended_by(const struct eeg_transfer *transfer,
			 const struct eeg_event *next)
{
	return time_of(&transfer->event) <
	       next->ts + (transfer->event.thread == next->thread);
}

static void take_receives(struct eeg_cutter *cutter,
			  const struct eeg_event *next)
{
	while (cutter->receives.count &&
	       (!next || has_ended_by(cutter->receives.items->owner, next))) {
		struct eeg_transfer *transfer = cutter->receives.items->owner;

		eeg_heap_pop(&cutter->receives);
		eeg_map_remove(&cutter->receives_by_id, transfer->event.id);
		take_transfer(cutter, transfer);
		free(transfer);
	}
}

void eeg_cutter_feed(struct eeg_cutter *cutter, const struct eeg_event *event,
		     const eeg_links *links)
{
	take_receives(cutter, event);
	if (event)
		take_event(cutter, event);
	eeg_for_each(link, links)
		take_link(cutter, link);
	eeg_sieve_wakes(cutter->work, links, event);
}

/* A descriptor that one process closes may live on in another. */
static bool was_closed_on(const struct eeg_line *line,
			  const struct eeg_request_end *end)
{
	return line->is_closed && line->closed_ts >= end->ts;
}

static bool may_go_on(const struct eeg_cutter *cutter,
		      const struct eeg_served *request,
		      const struct eeg_request_end *end)
{
	const struct eeg_line *line = &cutter->lines[end->channel];

	return end->thread && !was_closed_on(line, end) &&
	       (end->end == INT64_MAX ||
		(line->latest == request->id && !line->is_framed &&
		 !line->has_streams));
}

bool eeg_is_live(const struct eeg_cutter *cutter,
		 const struct eeg_served *request)
{
	return may_go_on(cutter, request, &request->client) ||
	       may_go_on(cutter, request, &request->server);
}

static void close_end(struct eeg_cutter *cutter, struct eeg_served *request,
		      struct eeg_request_end *end, bool is_final)
{
	const struct eeg_process *process =
		eeg_process_of(cutter->trace, end->thread);
	struct eeg_line *line = &cutter->lines[end->channel];

	if (end->end == INT64_MAX && was_closed_on(line, end)) {
		end->end = line->closed_ts;
	} else if (end->end == INT64_MAX && is_final) {
		end->end = eeg_trace_time(cutter->trace, process->host,
					  process->end_ns);
		request->is_stuck |=
			end == &request->server &&
			end->end - end->ts >= EEG_HUNG_NS &&
			cutter->threads[end->thread].idle_ts <= end->ts;
	}
	end->end = EEG_MAX(end->end, end->ts);
}

void eeg_finish_request(struct eeg_cutter *cutter, struct eeg_served *request,
			bool is_final)
{
	struct eeg_line *line = &cutter->lines[eeg_inner_end(request)->channel];

	close_end(cutter, request, &request->client, is_final);
	close_end(cutter, request, &request->server, is_final);
	/* A sender often loses its CPU to the thread that it woke. */
	if (request->client.last_thread && request->server.last_thread)
		request->server.end = EEG_MAX(
			request->server.ts,
			EEG_MIN(request->server.end, request->client.end));
	if (request->client.thread && !request->caller)
		request->caller = (uint32_t)eeg_service_of(
			cutter->trace,
			eeg_process_at(cutter->work, request->client.thread),
			0);
	request->is_handshake &= line->has_plaintext && !request->operation;
	if (line->multiplexing == EEG_MAYBE_MULTIPLEXED) {
		request->is_void = true;
		count_multiplexed(cutter, line, request->server.thread);
	}
}

void eeg_cutter_begin(struct eeg_cutter *cutter)
{
	struct eeg_trace *trace = cutter->trace;

	cutter->peers = eeg_find_peers(trace);
	cutter->lines =
		eeg_alloc(trace->channels.count, sizeof(*cutter->lines));
	cutter->threads =
		eeg_alloc(trace->threads.count, sizeof(*cutter->threads));
	cutter->tasks = eeg_tasks_new(trace, eeg_observe_task, cutter);
	eeg_add_request(cutter);
	for (eeg_ref row = 1; row < trace->channels.count; row++)
		cutter->lines[row].role =
			(uint8_t)eeg_role_of(trace, row, cutter->peers[row]);
}

void eeg_cutter_free(struct eeg_cutter *cutter)
{
	for (eeg_ref row = 0; row < cutter->trace->channels.count; row++) {
		eeg_list_free(&cutter->lines[row].unanswered.items);
		eeg_list_free(&cutter->lines[row].unread.items);
	}
	for (eeg_ref row = 0; row < cutter->trace->threads.count; row++) {
		eeg_list_free(&cutter->threads[row].heard.items);
		eeg_list_free(&cutter->threads[row].chain.inputs);
		eeg_list_free(&cutter->threads[row].chain.actions);
	}
	eeg_tasks_free(cutter->tasks);
	eeg_list_free(&cutter->sends);
	eeg_list_free(&cutter->receives);
	eeg_map_free(&cutter->receives_by_id);
	eeg_map_free(&cutter->streams);
	free(cutter->threads);
	free(cutter->lines);
	free(cutter->peers);
}
