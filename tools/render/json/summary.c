/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, as JSON. Scripts rely on these names: add, never rename. */
#include "format/process_file.h"
#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/trace/services.h"

void eeg_put_calls_json(struct eeg_json *json,
			const struct eeg_call_total *calls, size_t count)
{
	eeg_json_open_array(json, "calls");
	for (size_t i = 0; i < count; i++) {
		const struct eeg_call_total *call = &calls[i];

		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name", call->name);
		eeg_json_uint(json, "count", call->count);
		eeg_json_uint(json, "folded", call->folded);
		eeg_json_int(json, "total_ns", call->total_ns);
		if (call->process) {
			eeg_json_int(json, "p50_ns",
				     eeg_percentile(&call->durations, 50));
			eeg_json_int(json, "p99_ns",
				     eeg_percentile(&call->durations, 99));
			eeg_json_int(json, "max_ns", call->durations.max);
		}
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_tags_field(struct eeg_json *json, const char *tags)
{
	struct eeg_tag tag;

	eeg_json_open_object(json, "tags");
	while (eeg_next_tag(&tags, &tag)) {
		char *key = eeg_format("%.*s", tag.key_length, tag.key);

		eeg_json_words(json, key,
			       eeg_format("%.*s", tag.value_length, tag.value));
		free(key);
	}
	eeg_json_close_object(json);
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

static void put_processes(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	eeg_json_open_array(json, "processes");
	eeg_for_each(total, &summary->processes) {
		const struct eeg_process *process =
			&trace->processes.rows[total->process];
		size_t count;
		const struct eeg_call_total *calls =
			eeg_calls_of(summary, total->process, &count);

		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, total->process);
		eeg_json_text(json, "name", eeg_string(trace, process->name));
		eeg_json_words(json, "role", eeg_role_words(trace, process));
		eeg_json_text(json, "program",
			      eeg_string(trace, process->program));
		eeg_json_text(json, "ending", ending_of(process));
		eeg_put_tags_field(json, eeg_string(trace, process->tags));
		eeg_json_uint(json, "parent_pid", process->parent_pid);
		eeg_json_uint(json, "run", process->run);
		eeg_json_uint(json, "threads", total->threads);
		eeg_json_uint(json, "lost_events",
			      process->lost_calls + process->overwritten_calls);
		eeg_json_int(json, "recorder_pause_ns", process->own_pause_ns);
		eeg_put_calls_json(json, calls, count);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

/* A C++ program starts up with small copies under tens of thousands of stacks.
 */
#define SHORT_COPIES_NS 20000

static void put_stacks(struct eeg_json *json, const struct eeg_trace *trace,
		       const struct eeg_summary *summary)
{
	eeg_json_open_array(json, "stacks");
	eeg_for_each(stack, &summary->stacks) {
		if (!stack->unfinished &&
		    stack->total_ns <
			    (eeg_site_call(trace, stack->site)->kind ==
					     EEG_KIND_COPY ?
				     SHORT_COPIES_NS :
				     1))
			continue;
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, stack->process);
		eeg_json_text(json, "name", eeg_site_name(trace, stack->site));
		eeg_json_uint(json, "count", stack->count);
		eeg_json_int(json, "total_ns", stack->total_ns);
		eeg_json_int(json, "max_ns", stack->max_ns);
		eeg_json_flag(json, "unfinished", stack->unfinished);
		eeg_put_site_stack(json, trace, stack->site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_peers(struct eeg_json *json, const struct eeg_trace *trace,
		      const struct eeg_summary *summary)
{
	eeg_json_open_array(json, "peers");
	eeg_for_each(peer, &summary->peers) {
		const struct eeg_process *other =
			&trace->processes.rows[peer->peer_process];

		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, peer->process);
		eeg_json_words(json, "peer", eeg_peer_words(trace, peer));
		if (peer->peer_process) {
			eeg_json_text(json, "peer_host",
				      eeg_host_name(trace, other->host));
			eeg_json_uint(json, "peer_pid", other->pid);
		}
		eeg_json_uint(json, "sent_bytes", peer->sent);
		eeg_json_uint(json, "received_bytes", peer->received);
		eeg_json_uint(json, "matched_bytes", peer->matched);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_spans(struct eeg_json *json,
		      const struct eeg_span_totals *spans)
{
	eeg_json_open_array(json, "spans");
	eeg_for_each(span, &spans->all) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name", span->name);
		eeg_json_uint(json, "count",
			      span->durations.count + span->folded);
		eeg_json_uint(json, "folded", span->folded);
		eeg_json_uint(json, "unfinished", span->unfinished);
		eeg_json_int(json, "total_ns", span->total_ns);
		eeg_put_percentiles(json, "", &span->durations);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_summary_json(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_summary *summary)
{
	const struct eeg_overview *overview = eeg_overview(trace);

	eeg_put_calls_json(json, summary->calls.items, summary->calls.count);
	eeg_json_uint(json, "lost_events", summary->lost_calls);
	eeg_json_uint(json, "messages", summary->messages);
	eeg_json_int(json, "duration_ns",
		     overview->end_ns - overview->origin_ns);
	eeg_json_uint(json, "runs", overview->runs);
	eeg_put_hosts_json(json, trace);
	put_processes(json, trace, summary);
	put_stacks(json, trace, summary);
	put_peers(json, trace, summary);
	put_spans(json, &summary->spans);
	eeg_put_devices_json(json, trace, &summary->devices);
}
