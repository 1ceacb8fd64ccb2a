/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, as JSON. Scripts rely on these names: add, never rename. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/trace/services.h"

void eeg_put_calls_json(FILE *out, const struct eeg_call_total *calls,
			size_t count)
{
	fputs("\"calls\":[", out);
	for (size_t i = 0; i < count; i++) {
		const struct eeg_call_total *call = &calls[i];

		eeg_put_field(out, i ? ",{" : "{", "name", call->name);
		fprintf(out,
			",\"count\":%" PRIu64 ",\"folded\":%" PRIu64
			",\"total_ns\":%" PRId64,
			call->count, call->folded, call->total_ns);
		if (call->process)
			fprintf(out,
				",\"p50_ns\":%" PRId64 ",\"p99_ns\":%" PRId64
				",\"max_ns\":%" PRId64,
				eeg_percentile(&call->durations, 50),
				eeg_percentile(&call->durations, 99),
				call->durations.max);
		fputc('}', out);
	}
	fputc(']', out);
}

void eeg_put_tags_field(FILE *out, const char *tags)
{
	const char *before = "";
	struct eeg_tag tag;

	fputs(",\"tags\":{", out);
	for (; eeg_next_tag(&tags, &tag); before = ",") {
		char *key = eeg_format("%.*s", tag.key_length, tag.key),
		     *value = eeg_format("%.*s", tag.value_length, tag.value);

		fputs(before, out);
		eeg_put_json(out, key);
		fputc(':', out);
		eeg_put_json(out, value);
		free(key);
		free(value);
	}
	fputc('}', out);
}

static const char *ending_of(const struct eeg_process *process)
{
	switch (process->ending) {
	case EEG_ENDING_EXIT:
		return "exit";
	case EEG_ENDING_EXEC:
		return "exec";
	case EEG_ENDING_STILL_RUNNING:
		return "running";
	default:
		return "abrupt";
	}
}

static void put_processes(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	fputs(",\"processes\":[", out);
	for (size_t i = 0; i < summary->processes.count; i++) {
		const struct eeg_process_total *total =
			&summary->processes.items[i];
		const struct eeg_process *process =
			&trace->processes.rows[total->process];
		size_t count;
		const struct eeg_call_total *calls =
			eeg_calls_of(summary, total->process, &count);

		eeg_begin_with_process(out, i, trace, total->process);
		eeg_put_field(out, ",", "name",
			      eeg_string(trace, process->name));
		eeg_put_field(out, ",", "program",
			      eeg_string(trace, process->program));
		eeg_put_field(out, ",", "ending", ending_of(process));
		eeg_put_tags_field(out, eeg_string(trace, process->tags));
		fprintf(out,
			",\"parent_pid\":%" PRIu64 ",\"run\":%" PRIu64
			",\"threads\":%" PRIu64 ",\"lost_events\":%" PRIu64
			",\"recorder_pause_ns\":%" PRId64 ",",
			process->parent_pid, process->run, total->threads,
			process->lost_calls + process->overwritten_calls,
			process->own_pause_ns);
		eeg_put_calls_json(out, calls, count);
		fputc('}', out);
	}
	fputc(']', out);
}

/* A C++ program starts up with small copies under tens of thousands of stacks.
 */
#define SHORT_COPIES_NS 20000

static void put_stacks(FILE *out, const struct eeg_trace *trace,
		       const struct eeg_summary *summary)
{
	size_t listed = 0;

	fputs(",\"stacks\":[", out);
	eeg_for_each(stack, &summary->stacks) {
		if (!stack->unfinished &&
		    stack->total_ns <
			    (eeg_site_call(trace, stack->site)->kind ==
					     EEG_KIND_COPY ?
				     SHORT_COPIES_NS :
				     1))
			continue;
		eeg_begin_with_process(out, listed++, trace, stack->process);
		eeg_put_field(out, ",", "name",
			      eeg_site_name(trace, stack->site));
		fprintf(out,
			",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
			",\"max_ns\":%" PRId64 "%s,\"stack\":",
			stack->count, stack->total_ns, stack->max_ns,
			stack->unfinished ? ",\"unfinished\":true" : "");
		eeg_put_stack_json(out, trace,
				   trace->sites.rows[stack->site].stack);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_peers(FILE *out, const struct eeg_trace *trace,
		      const struct eeg_summary *summary)
{
	fputs(",\"peers\":[", out);
	for (size_t i = 0; i < summary->peers.count; i++) {
		const struct eeg_peer_total *peer = &summary->peers.items[i];
		const struct eeg_process *other =
			&trace->processes.rows[peer->peer_process];
		char *words = eeg_peer_words(trace, peer);

		eeg_begin_with_process(out, i, trace, peer->process);
		eeg_put_field(out, ",", "peer", words);
		if (peer->peer_process) {
			eeg_put_field(out, ",", "peer_host",
				      eeg_host_name(trace, other->host));
			fprintf(out, ",\"peer_pid\":%" PRIu64, other->pid);
		}
		fprintf(out,
			",\"sent_bytes\":%" PRIu64
			",\"received_bytes\":%" PRIu64
			",\"matched_bytes\":%" PRIu64 "}",
			peer->sent, peer->received, peer->matched);
		free(words);
	}
	fputc(']', out);
}

static void put_spans(FILE *out, const struct eeg_span_totals *spans)
{
	fputs(",\"spans\":[", out);
	eeg_for_each(span, &spans->all) {
		eeg_put_field(out, span > spans->all.items ? ",{" : "{", "name",
			      span->name);
		fprintf(out,
			",\"count\":%" PRIu64 ",\"unfinished\":%" PRIu64
			",\"total_ns\":%" PRId64,
			span->durations.count, span->unfinished,
			span->total_ns);
		eeg_put_percentiles(out, "", &span->durations);
		fputc('}', out);
	}
	fputc(']', out);
}

void eeg_put_summary_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	const struct eeg_overview *overview = eeg_overview(trace);

	fputc('{', out);
	eeg_put_calls_json(out, summary->calls.items, summary->calls.count);
	fprintf(out,
		",\"lost_events\":%" PRIu64 ",\"messages\":%" PRIu64
		",\"duration_ns\":%" PRId64 ",\"runs\":%" PRIu64 ",\"hosts\":",
		summary->lost_calls, summary->messages,
		overview->end_ns - overview->origin_ns, overview->runs);
	eeg_put_hosts_json(out, trace);
	put_processes(out, trace, summary);
	put_stacks(out, trace, summary);
	put_peers(out, trace, summary);
	put_spans(out, &summary->spans);
	fputc(',', out);
	eeg_put_devices_json(out, trace, &summary->devices);
}
