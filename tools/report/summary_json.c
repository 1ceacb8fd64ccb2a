/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, as JSON. Scripts rely on these names: add, never rename. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/common/show.h"
#include "tools/common/text.h"
#include "tools/report/parts.h"

static void put_calls(const struct eeg_call_total *calls, size_t count)
{
	fputs("\"calls\":[", stdout);
	for (size_t i = 0; i < count; i++) {
		const struct eeg_call_total *call = &calls[i];

		eeg_put_field(i ? ",{" : "{", "name", call->name);
		printf(",\"count\":%" PRIu64 ",\"folded\":%" PRIu64
		       ",\"total_ns\":%" PRId64,
		       call->count, call->folded, call->total_ns);
		if (call->process)
			printf(",\"p50_ns\":%" PRId64 ",\"p99_ns\":%" PRId64
			       ",\"max_ns\":%" PRId64,
			       eeg_percentile(&call->durations, 50),
			       eeg_percentile(&call->durations, 99),
			       call->durations.max);
		putchar('}');
	}
	putchar(']');
}

static void put_tags(const char *tags)
{
	char *copy = eeg_format("%s", tags), *rest = NULL;
	const char *before = "";

	fputs(",\"tags\":{", stdout);
	for (char *tag = strtok_r(copy, ",", &rest); tag;
	     tag = strtok_r(NULL, ",", &rest)) {
		char *equals = strchr(tag, '=');

		if (!equals)
			continue;
		*equals = '\0';
		fputs(before, stdout);
		eeg_put_json(stdout, tag + strspn(tag, " "));
		putchar(':');
		eeg_put_json(stdout, equals + 1);
		before = ",";
	}
	putchar('}');
	free(copy);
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

static void put_processes(const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	fputs(",\"processes\":[", stdout);
	for (size_t i = 0; i < summary->processes.count; i++) {
		const struct eeg_process_total *total =
			&summary->processes.items[i];
		const struct eeg_process *process =
			&trace->processes.rows[total->process];
		size_t count;
		const struct eeg_call_total *calls =
			eeg_calls_of(summary, total->process, &count);

		eeg_begin_with_process(i, trace, total->process);
		eeg_put_field(",", "name", eeg_string(trace, process->name));
		eeg_put_field(",", "program",
			      eeg_string(trace, process->program));
		eeg_put_field(",", "ending", ending_of(process));
		put_tags(eeg_string(trace, process->tags));
		printf(",\"parent_pid\":%" PRIu64 ",\"run\":%" PRIu64
		       ",\"threads\":%" PRIu64 ",\"lost_events\":%" PRIu64
		       ",\"recorder_pause_ns\":%" PRId64 ",",
		       process->parent_pid, process->run, total->threads,
		       process->lost_calls + process->overwritten_calls,
		       process->own_pause_ns);
		put_calls(calls, count);
		putchar('}');
	}
	putchar(']');
}

static void put_stacks(const struct eeg_trace *trace,
		       const struct eeg_summary *summary)
{
	size_t listed = 0;

	fputs(",\"stacks\":[", stdout);
	eeg_for_each(stack, &summary->stacks) {
		if (!stack->total_ns && !stack->unfinished)
			continue;
		eeg_begin_with_process(listed++, trace, stack->process);
		eeg_put_field(",", "name", eeg_site_name(trace, stack->site));
		printf(",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
		       ",\"max_ns\":%" PRId64 "%s,\"stack\":",
		       stack->count, stack->total_ns, stack->max_ns,
		       stack->unfinished ? ",\"unfinished\":true" : "");
		eeg_put_stack_json(stdout, trace,
				   trace->sites.rows[stack->site].stack);
		putchar('}');
	}
	putchar(']');
}

static void put_peers(const struct eeg_trace *trace,
		      const struct eeg_summary *summary)
{
	fputs(",\"peers\":[", stdout);
	for (size_t i = 0; i < summary->peers.count; i++) {
		const struct eeg_peer_total *peer = &summary->peers.items[i];
		const struct eeg_process *other =
			&trace->processes.rows[peer->peer_process];
		char *words = eeg_peer_words(trace, peer);

		eeg_begin_with_process(i, trace, peer->process);
		eeg_put_field(",", "peer", words);
		if (peer->peer_process) {
			eeg_put_field(",", "peer_host",
				      eeg_host_name(trace, other->host));
			printf(",\"peer_pid\":%" PRIu64, other->pid);
		}
		printf(",\"sent_bytes\":%" PRIu64 ",\"received_bytes\":%" PRIu64
		       ",\"matched_bytes\":%" PRIu64 "}",
		       peer->sent, peer->received, peer->matched);
		free(words);
	}
	putchar(']');
}

static void put_spans(const struct eeg_span_totals *spans)
{
	fputs(",\"spans\":[", stdout);
	eeg_for_each(span, &spans->all) {
		eeg_put_field(span > spans->all.items ? ",{" : "{", "name",
			      span->name);
		printf(",\"count\":%" PRIu64 ",\"unfinished\":%" PRIu64
		       ",\"total_ns\":%" PRId64,
		       span->durations.count, span->unfinished, span->total_ns);
		eeg_put_percentiles("", &span->durations);
		putchar('}');
	}
	putchar(']');
}

void eeg_put_summary_json(const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	const struct eeg_overview *overview = eeg_overview(trace);

	putchar('{');
	put_calls(summary->calls.items, summary->calls.count);
	printf(",\"lost_events\":%" PRIu64 ",\"messages\":%" PRIu64
	       ",\"duration_ns\":%" PRId64 ",\"runs\":%" PRIu64 ",\"hosts\":",
	       summary->lost_calls, summary->messages,
	       overview->end_ns - overview->origin_ns, overview->runs);
	eeg_put_hosts_json(stdout, trace);
	put_processes(trace, summary);
	put_stacks(trace, summary);
	put_peers(trace, summary);
	put_spans(&summary->spans);
	putchar(',');
	eeg_put_devices_json(trace, &summary->devices);
}
