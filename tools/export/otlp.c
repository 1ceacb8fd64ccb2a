/* SPDX-License-Identifier: Apache-2.0 */
/* OpenTelemetry's spans: a client's and a server's for each request; or the
 * events, in a trace without requests. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/common/command.h"
#include "tools/export/otel_environment.h"
#include "tools/export/otlp_post.h"
#include "tools/export/protobuf.h"
#include "tools/graph/reader.h"
#include "tools/render/diagnostics.h"
#include "tools/render/event.h"
#include "tools/trace/frames.h"
#include "tools/trace/services.h"
#include "tools/trace/timeline.h"

/* Collectors commonly refuse messages over 4 MiB. */
#define BATCH_BYTES (1 << 20)
#define RESOURCE_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"

/* clang-format off */
enum {
	RESOURCE_SPANS = 1, RESOURCE = 1, SCOPE_SPANS = 2, RESOURCE_ATTRIBUTE = 1,
	SCOPE = 1, SPAN = 2, SCOPE_NAME = 1, SCOPE_VERSION = 2, SCOPE_ATTRIBUTE = 3,
	TRACE_ID = 1, SPAN_ID = 2, PARENT_ID = 4, NAME = 5, KIND = 6, START = 7, END = 8, ATTRIBUTE = 9, STATUS = 15,
	INTERNAL = 1, SERVER = 2, CLIENT = 3, STATUS_CODE = 3, ERROR = 2,
	KEY = 1, VALUE = 2, TEXT_VALUE = 1, NUMBER_VALUE = 3, ARRAY_VALUE = 5, ITEM = 1,
};
/* clang-format on */

struct resource {
	eeg_ref process;
	eeg_ref service;
	struct eeg_proto spans;
};

struct span {
	const uint64_t *trace_id;
	uint64_t id, parent;
	const char *name;
	int kind;
	struct eeg_episode when;
	eeg_ref service;
};

struct writer {
	const struct eeg_export *job;
	int64_t origin_ns;
	EEG_LIST(struct resource) resources;
	struct eeg_map indexes;
	size_t bytes, span_start;
	struct eeg_poster poster;
	eeg_otel_pairs attributes; /* of every resource */
	eeg_diagnostics lacks;
	bool has_failed;
};

/* A number, if `text` is NULL. */
static void put_attribute(struct eeg_proto *proto, unsigned field,
			  const char *key, const char *text, int64_t number)
{
	eeg_proto_begin(proto, field);
	eeg_proto_text(proto, KEY, key);
	eeg_proto_begin(proto, VALUE);
	if (text)
		eeg_proto_text(proto, TEXT_VALUE, text);
	else
		eeg_proto_number(proto, NUMBER_VALUE, (uint64_t)number);
	eeg_proto_end(proto);
	eeg_proto_end(proto);
}

static void put_resource(struct eeg_proto *proto, const struct writer *writer,
			 const struct resource *resource)
{
	const struct eeg_trace *trace = writer->job->trace;
	const struct eeg_process *process =
		&trace->processes.rows[resource->process];
	const char *tags = eeg_string(trace, process->tags);
	struct eeg_tag tag;

	eeg_proto_begin(proto, RESOURCE);
	put_attribute(proto, RESOURCE_ATTRIBUTE, "service.name",
		      eeg_string(trace, resource->service), 0);
	put_attribute(proto, RESOURCE_ATTRIBUTE, "host.name",
		      eeg_host_name(trace, process->host), 0);
	put_attribute(proto, RESOURCE_ATTRIBUTE, "process.pid", NULL,
		      (int64_t)process->pid);
	eeg_for_each(pair, &writer->attributes)
		if (strcmp(pair->key, "service.name") != 0 &&
		    strcmp(pair->key, "host.name") != 0 &&
		    strcmp(pair->key, "process.pid") != 0)
			put_attribute(proto, RESOURCE_ATTRIBUTE, pair->key,
				      pair->value, 0);
	while (eeg_next_tag(&tags, &tag)) {
		char *key = eeg_format("eeg.tag.%.*s", tag.key_length, tag.key),
		     *value = eeg_format("%.*s", tag.value_length, tag.value);

		put_attribute(proto, RESOURCE_ATTRIBUTE, key, value, 0);
		free(key);
		free(value);
	}
	eeg_proto_end(proto);
}

static void put_lacks(struct eeg_proto *proto, const eeg_diagnostics *lacks)
{
	if (!lacks->count)
		return;
	eeg_proto_begin(proto, SCOPE_ATTRIBUTE);
	eeg_proto_text(proto, KEY, "eeg.lacks");
	eeg_proto_begin(proto, VALUE);
	eeg_proto_begin(proto, ARRAY_VALUE);
	eeg_for_each(lack, lacks) {
		eeg_proto_begin(proto, ITEM);
		eeg_proto_text(proto, TEXT_VALUE, lack->text);
		eeg_proto_end(proto);
	}
	eeg_proto_end(proto);
	eeg_proto_end(proto);
	eeg_proto_end(proto);
}

/* Messages that are written one after another parse as one. */
static void send_batch(struct writer *writer)
{
	struct eeg_proto message = { 0 };

	eeg_for_each(resource, &writer->resources) {
		eeg_proto_begin(&message, RESOURCE_SPANS);
		put_resource(&message, writer, resource);
		eeg_proto_begin(&message, SCOPE_SPANS);
		eeg_proto_begin(&message, SCOPE);
		eeg_proto_text(&message, SCOPE_NAME, "eeg");
		eeg_proto_text(&message, SCOPE_VERSION, EEG_VERSION);
		put_lacks(&message, &writer->lacks);
		eeg_proto_end(&message);
		eeg_append_bytes(&message.bytes, resource->spans.bytes.items,
				 resource->spans.bytes.count);
		eeg_proto_end(&message);
		eeg_proto_end(&message);
		eeg_list_free(&resource->spans.bytes);
	}
	if (!writer->job->url)
		eeg_proto_flush(&message, writer->job->out);
	else if (message.bytes.count && !writer->has_failed)
		writer->has_failed =
			!eeg_post_spans(&writer->poster, &message.bytes);
	writer->bytes = writer->resources.count = 0;
	eeg_map_free(&writer->indexes);
	eeg_list_free(&message.bytes);
}

static struct eeg_proto *begin_span(struct writer *writer, struct span span)
{
	const struct eeg_thread *thread =
		&writer->job->trace->threads.rows[span.when.thread];
	struct eeg_proto *proto =
		&eeg_list_entry(&writer->resources, &writer->indexes,
				thread->process << 32 | span.service,
				(struct resource){ .process = thread->process,
						   .service = span.service })
			 ->spans;
	uint64_t ids[] = { htobe64(span.trace_id[0]), htobe64(span.trace_id[1]),
			   htobe64(span.id), htobe64(span.parent) };

	writer->span_start = proto->bytes.count;
	eeg_proto_begin(proto, SPAN);
	eeg_proto_bytes(proto, TRACE_ID, ids, 2 * sizeof(*ids));
	eeg_proto_bytes(proto, SPAN_ID, &ids[2], sizeof(*ids));
	if (span.parent)
		eeg_proto_bytes(proto, PARENT_ID, &ids[3], sizeof(*ids));
	eeg_proto_text(proto, NAME, span.name);
	eeg_proto_number(proto, KIND, (uint64_t)span.kind);
	eeg_proto_fixed(proto, START,
			(uint64_t)(writer->origin_ns + span.when.ts));
	eeg_proto_fixed(
		proto, END,
		(uint64_t)(writer->origin_ns + span.when.ts + span.when.dur));
	put_attribute(proto, ATTRIBUTE, "thread.id", NULL,
		      (int64_t)thread->tid);
	return proto;
}

static void end_span(struct writer *writer, struct eeg_proto *proto)
{
	eeg_proto_end(proto);
	writer->bytes += proto->bytes.count - writer->span_start;
	if (writer->bytes >= BATCH_BYTES)
		send_batch(writer);
}

static uint64_t span_id(uint64_t hash, uint64_t part)
{
	return eeg_checksum_more(hash, &part, sizeof(part)) | 1;
}

static void put_protocol(struct eeg_proto *proto,
			 const struct eeg_served *request,
			 const char *operation)
{
	char *method;

	if (request->protocol == EEG_PROTOCOL_GRPC) {
		put_attribute(proto, ATTRIBUTE, "rpc.system", "grpc", 0);
		if (request->status != EEG_NO_STATUS)
			put_attribute(proto, ATTRIBUTE, "rpc.grpc.status_code",
				      NULL, request->status);
	} else if (eeg_protocol_is_http(request->protocol)) {
		method = eeg_format("%.*s", (int)strcspn(operation, " "),
				    operation);
		put_attribute(proto, ATTRIBUTE, "http.request.method", method,
			      0);
		if (strchr(operation, ' '))
			put_attribute(proto, ATTRIBUTE, "url.path",
				      strchr(operation, ' ') + 1, 0);
		if (request->status != EEG_NO_STATUS)
			put_attribute(proto, ATTRIBUTE,
				      "http.response.status_code", NULL,
				      request->status);
		free(method);
	} else if (request->protocol) {
		put_attribute(proto, ATTRIBUTE, "db.system.name",
			      eeg_protocol_name(request->protocol), 0);
		put_attribute(proto, ATTRIBUTE, "db.operation.name", operation,
			      0);
	}
	if (eeg_has_failed(request) || !eeg_is_answered(request)) {
		eeg_proto_begin(proto, STATUS);
		eeg_proto_number(proto, STATUS_CODE, ERROR);
		eeg_proto_end(proto);
	}
}

static void put_end(struct writer *writer, const struct eeg_requests *requests,
		    const struct eeg_served *request, int kind, uint64_t parent)
{
	const struct eeg_request_end *end =
		kind == SERVER ? &request->server : &request->client;
	const struct eeg_annotation *notes = requests->notes.items;
	const struct eeg_trace *trace = requests->trace;
	eeg_ref pattern = request->pattern;
	int64_t ts = request->client.thread ? end->ts : request->arrived;
	struct eeg_proto *proto = begin_span(
		writer,
		(struct span){
			request->trace_id,
			span_id(request->hash, (uint64_t)kind),
			parent,
			eeg_string(trace, pattern ? pattern : request->service),
			kind,
			{ end->thread, ts, end->end - ts },
			kind == SERVER ? request->service : request->caller });

	put_protocol(proto, request, eeg_string(trace, request->operation));
	put_attribute(proto, ATTRIBUTE, "eeg.link",
		      eeg_parentage_name(request->parentage), 0);
	if (kind == CLIENT)
		put_attribute(proto, ATTRIBUTE, "peer.service",
			      eeg_string(trace, request->service), 0);
	else
		put_attribute(proto, ATTRIBUTE, "eeg.queued_ns", NULL,
			      eeg_queued_ns(request));
	for (uint32_t at = kind == SERVER ? request->first_note : 0; at;
	     at = notes[at].next)
		if (eeg_is_standing_tag(requests, &notes[at]))
			put_attribute(proto, ATTRIBUTE,
				      eeg_site_name(trace, notes[at].site),
				      eeg_string(trace, notes[at].value), 0);
	end_span(writer, proto);
}

static void put_request(struct writer *writer,
			const struct eeg_requests *requests,
			const struct eeg_served *request)
{
	const struct eeg_annotation *notes = requests->notes.items;
	uint64_t parent = request->parent ?
				  span_id(requests->all.items[request->parent]
						  .hash,
					  SERVER) :
				  request->parent_span,
		 count = CLIENT;

	if (request->client.thread)
		put_end(writer, requests, request, CLIENT, parent);
	if (request->server.thread)
		put_end(writer, requests, request, SERVER,
			request->client.thread ?
				span_id(request->hash, CLIENT) :
				parent);
	for (uint32_t at = request->first_note; at; at = notes[at].next)
		if (!eeg_is_tag(requests, &notes[at]))
			end_span(
				writer,
				begin_span(
					writer,
					(struct span){
						request->trace_id,
						span_id(request->hash, ++count),
						span_id(request->hash, SERVER),
						eeg_site_name(requests->trace,
							      notes[at].site),
						INTERNAL, notes[at].when,
						request->service }));
}

static void put_trees(void *context, const struct eeg_requests *batch)
{
	struct writer *writer = context;

	eeg_for_each(root, &batch->roots)
		for (uint32_t index = *root; index && !writer->has_failed;
		     index = eeg_next_in_tree(batch, *root, index, NULL))
			put_request(writer, batch, &batch->all.items[index]);
}

struct enclosing {
	uint64_t id;
	int64_t end;
};

typedef EEG_LIST(struct enclosing) nest;

/* A thread is one trace, in which an event's parent is the span around it. */
static void put_event(struct writer *writer, const struct eeg_event *event,
		      nest *spans, struct eeg_args *args)
{
	struct eeg_trace *trace = writer->job->trace;
	struct eeg_frame_walk walk = {
		.trace = trace, .stack = trace->sites.rows[event->site].stack
	};
	uint64_t trace_id[] = { span_id((uint64_t)writer->origin_ns,
					event->thread),
				span_id(event->thread,
					(uint64_t)writer->origin_ns) },
		 id = span_id(*trace_id, event->id);
	struct eeg_proto *proto;

	while (spans->count &&
	       eeg_list_last(spans)->end < event->ts + event->dur)
		spans->count--;
	proto = begin_span(
		writer,
		(struct span){
			trace_id,
			id,
			spans->count ? eeg_list_last(spans)->id : 0,
			eeg_site_name(trace, event->site),
			INTERNAL,
			{ event->thread, event->ts, event->dur },
			eeg_service_of(
				trace,
				trace->threads.rows[event->thread].process,
				0) });
	if (eeg_frame_next(&walk))
		put_attribute(proto, ATTRIBUTE, "code.function.name",
			      walk.function, 0);
	eeg_find_args(args, trace, event);
	for (const struct eeg_arg *each = args->items;
	     each < args->items + args->count; each++)
		put_attribute(proto, ATTRIBUTE, each->name, each->text,
			      each->number);
	end_span(writer, proto);
	if (event->kind == EEG_KIND_SPAN)
		eeg_list_add(spans,
			     (struct enclosing){ id, event->ts + event->dur });
}

static void put_events(struct writer *writer)
{
	struct eeg_trace *trace = writer->job->trace;
	struct eeg_reader *reader =
		eeg_reader_new(trace, writer->job->selection);
	nest *nests = eeg_alloc(trace->threads.count, sizeof(*nests));
	struct eeg_args args = { 0 };

	for (const struct eeg_event *event;
	     !writer->has_failed && (event = eeg_reader_next(reader));)
		if (eeg_kind_is_call(event->kind) ||
		    eeg_kind_is_span(event->kind) ||
		    event->kind == EEG_KIND_DEVICE_WORK)
			put_event(writer, event, &nests[event->thread], &args);
	for (size_t thread = 0; thread < trace->threads.count; thread++)
		eeg_list_free(&nests[thread]);
	free(nests);
	eeg_args_free(&args);
	eeg_reader_free(reader);
}

bool eeg_export_otlp(const struct eeg_export *job)
{
	struct writer writer = {
		.job = job,
		.origin_ns = eeg_wall_origin(job->trace),
		.poster = { .job = job },
		.attributes = eeg_parse_otel_pairs(RESOURCE_VARIABLE,
						   getenv(RESOURCE_VARIABLE)),
		.lacks = eeg_find_diagnostics(job->trace, job->selection, NULL)
	};
	struct eeg_requests requests = { 0 };

	if (!job->wants_events)
		eeg_find_requests(&requests, job->trace, job->selection,
				  (struct eeg_request_query){
					  job->sampling, .take = put_trees,
					  .context = &writer });
	if (!job->wants_events && !requests.trees)
		eeg_warn("the trace has no requests, so each event becomes a "
			 "span");
	if (!requests.trees)
		put_events(&writer);
	send_batch(&writer);
	eeg_list_free(&writer.resources);
	eeg_otel_pairs_free(&writer.attributes);
	eeg_diagnostics_free(&writer.lacks);
	eeg_requests_free(&requests);
	return eeg_poster_close(&writer.poster) && !writer.has_failed;
}
