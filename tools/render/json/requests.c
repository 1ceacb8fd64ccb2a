/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "format/attributes.h"
#include "tools/render/json.h"
#include "tools/render/text.h"

static void put_end(FILE *out, const struct eeg_trace *trace, const char *name,
		    const struct eeg_request_end *end)
{
	fprintf(out, end->thread ? ",\"%s\":" : ",\"%s\":null", name);
	if (!end->thread)
		return;
	eeg_begin_with_thread(out, 0, trace, end->thread);
	fprintf(out, ",\"ts\":%" PRId64 ",\"dur\":%" PRId64 "}", end->ts,
		end->end - end->ts);
}

void eeg_put_request_tags(FILE *out, const struct eeg_requests *requests,
			  const struct eeg_served *request)
{
	const struct eeg_annotation *notes = requests->notes.items;
	const char *before = "";

	fputc('{', out);
	for (uint32_t at = request->first_note; at; at = notes[at].next) {
		if (!eeg_is_standing_tag(requests, &notes[at]))
			continue;
		fputs(before, out);
		eeg_put_json(out,
			     eeg_site_name(requests->trace, notes[at].site));
		fputc(':', out);
		eeg_put_json(out, eeg_string(requests->trace, notes[at].value));
		before = ",";
	}
	fputc('}', out);
}

static void put_notes(FILE *out, const struct eeg_requests *requests,
		      const struct eeg_served *request)
{
	const struct eeg_annotation *notes = requests->notes.items;
	size_t spans = 0;

	fputs(",\"tags\":", out);
	eeg_put_request_tags(out, requests, request);
	fputs(",\"spans\":[", out);
	for (uint32_t at = request->first_note; at; at = notes[at].next) {
		if (eeg_is_tag(requests, &notes[at]))
			continue;
		eeg_put_field(out, spans++ ? ",{" : "{", "name",
			      eeg_site_name(requests->trace, notes[at].site));
		fprintf(out, ",\"ts\":%" PRId64 ",\"dur\":%" PRId64 "}",
			notes[at].when.ts, notes[at].when.dur);
	}
	fputc(']', out);
}

static void begin_request(FILE *out, const struct eeg_requests *requests,
			  uint32_t index)
{
	const struct eeg_served *request = &requests->all.items[index];
	const struct eeg_trace *trace = requests->trace;

	eeg_put_field(out, "{", "name", eeg_request_name(requests, request));
	eeg_put_field(
		out, ",", "host",
		eeg_host_name(
			trace,
			eeg_process_of(trace, eeg_inner_end(request)->thread)
				->host));
	fprintf(out,
		",\"ts\":%" PRId64 ",\"dur\":%" PRId64 ",\"id\":%" PRIu32
		",\"trace_id\":\"%016" PRIx64 "%016" PRIx64 "\"",
		eeg_outer_end(request)->ts, eeg_latency_of(request), index,
		request->trace_id[0], request->trace_id[1]);
	eeg_put_field(out, ",", "service", eeg_string(trace, request->service));
	eeg_put_field(out, ",", "link", eeg_parentage_name(request->parentage));
	eeg_put_field(out, ",", "protocol",
		      eeg_protocol_name(request->protocol));
	fprintf(out,
		request->status == EEG_NO_STATUS ? ",\"status\":null" :
						   ",\"status\":%" PRId32,
		request->status);
	fprintf(out, ",\"bytes\":%" PRIu64 ",\"queued_ns\":%" PRId64,
		request->bytes, eeg_queued_ns(request));
	if (request->behind)
		fprintf(out, ",\"behind\":%" PRIu32 ",\"behind_ns\":%" PRId64,
			request->behind, request->behind_ns);
	fputs(eeg_is_answered(request) ? "" : ",\"unanswered\":true", out);
	fputs(request->may_lack_children ? ",\"may_lack_children\":true" : "",
	      out);
	put_end(out, trace, "client", &request->client);
	put_end(out, trace, "server", &request->server);
	put_notes(out, requests, request);
	fputs(",\"children\":[", out);
}

void eeg_put_tree_json(FILE *out, const struct eeg_requests *requests,
		       uint32_t root)
{
	int depth = 0;

	for (uint32_t index = root; index;) {
		int open = depth + 1;

		begin_request(out, requests, index);
		index = eeg_next_in_tree(requests, root, index, &depth);
		fputs(index && open == depth ? "" : "]}", out);
		while (--open > (index ? depth : 0))
			fputs("]}", out);
		fputs(index && requests->all.items[requests->all.items[index]
							   .parent]
						      .first_child != index ?
			      "," :
			      "",
		      out);
	}
}

static void put_kind(FILE *out, const char *before,
		     const struct eeg_requests *requests, uint32_t kind)
{
	eeg_put_field(out, before, "service",
		      eeg_string(requests->trace,
				 requests->operations.items[kind].service));
	eeg_put_field(out, ",", "operation",
		      eeg_string(requests->trace,
				 requests->operations.items[kind].name));
}

static void put_latencies(FILE *out, const struct eeg_histogram *latency,
			  uint64_t errors, int64_t total_ns)
{
	fprintf(out,
		",\"count\":%" PRIu64 ",\"errors\":%" PRIu64
		",\"total_ns\":%" PRId64,
		latency->count, errors, total_ns);
	fprintf(out,
		latency->count ? ",\"p90_ns\":%" PRId64 : ",\"p90_ns\":null",
		eeg_percentile(latency, 90));
	eeg_put_percentiles(out, "", latency);
	fputc('}', out);
}

static void put_contrast(FILE *out, const struct eeg_requests *requests,
			 const struct eeg_contrast *contrast)
{
	put_kind(out, contrast > requests->contrasts.items ? ",{" : "{",
		 requests, contrast->kind);
	fprintf(out,
		",\"slow_trees\":%" PRIu64 ",\"slow_ns\":%" PRId64
		",\"typical_ns\":%" PRId64 ",\"differences\":[",
		contrast->slow_trees, contrast->slow_ns, contrast->typical_ns);
	eeg_for_each(difference, &contrast->differences) {
		put_kind(out,
			 difference > contrast->differences.items ? ",{" : "{",
			 requests, difference->kind);
		eeg_put_field(out, ",", "part", eeg_leg_name(difference->type));
		fprintf(out,
			",\"slow_ns\":%.0f,\"typical_ns\":%.0f,\"slow_count\":%"
			".2f,\"typical_count\":%.2f}",
			difference->slow_ns, difference->typical_ns,
			difference->slow_count, difference->typical_count);
	}
	fputs("]}", out);
}

void eeg_put_request_figures_json(FILE *out,
				  const struct eeg_requests *requests)
{
	fprintf(out, "\"trees\":%" PRIu64 ",\"links\":", requests->trees);
	for (int parentage = EEG_PARENT_CERTAIN; parentage < EEG_PARENTAGES;
	     parentage++)
		fprintf(out, "%s\"%s\":%" PRIu64,
			parentage > EEG_PARENT_CERTAIN ? "," : "{",
			eeg_parentage_name(parentage),
			requests->by_parentage[parentage]);
	fputs("},\"operations\":[", out);
	for (uint32_t kind = 0; kind < requests->operations.count; kind++) {
		const struct eeg_operation *operation =
			&requests->operations.items[kind];

		put_kind(out, kind ? ",{" : "{", requests, kind);
		fprintf(out, ",\"unanswered\":%" PRIu64, operation->unanswered);
		put_latencies(out, &operation->latency, operation->errors,
			      operation->total_ns);
	}
	fputs("],\"map\":[", out);
	eeg_for_each(edge, &requests->edges) {
		eeg_put_field(out, edge > requests->edges.items ? ",{" : "{",
			      "from", eeg_string(requests->trace, edge->from));
		eeg_put_field(out, ",", "to",
			      eeg_string(requests->trace, edge->to));
		put_latencies(out, &edge->latency, edge->errors,
			      edge->total_ns);
	}
	fputs("],\"contrasts\":[", out);
	eeg_for_each(contrast, &requests->contrasts)
		put_contrast(out, requests, contrast);
	fputc(']', out);
}

void eeg_put_legs_json(FILE *out, const eeg_legs *legs)
{
	fputs(",\"legs\":[", out);
	eeg_for_each(leg, legs)
		fprintf(out,
			"%s{\"request\":%" PRIu32
			",\"part\":\"%s\",\"ts\":%" PRId64 ",\"dur\":%" PRId64
			"}",
			leg > legs->items ? "," : "", leg->request,
			eeg_leg_name(leg->type), leg->when.ts, leg->when.dur);
	fputc(']', out);
}
