/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/snapshot_json.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"
#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/trace/peers.h"

#define LOCKS_MAX 200
#define SPANS_MAX 500
#define FUNCTIONS_MAX 500

void eeg_put_rate(struct eeg_json *json, const struct eeg_snapshot *snapshot,
		  const char *name, double amount)
{
	eeg_json_double(json, eeg_short_format("%s_per_s", name).text, "%.6g",
			amount * 1e9 / (double)snapshot->interval_ns);
}

void eeg_put_program(struct eeg_json *json, const struct eeg_trace *trace,
		     eeg_ref process)
{
	eeg_json_text(json, "program",
		      eeg_string(trace, trace->processes.rows[process].name));
	eeg_json_words(json, "role",
		       eeg_role_words(trace, &trace->processes.rows[process]));
}

void eeg_put_ends(struct eeg_json *json, const struct eeg_trace *trace,
		  eeg_ref row, bool reversed)
{
	const struct eeg_channel *channel = &trace->channels.rows[row];

	if (channel->type == EEG_CHANNEL_TCP && channel->peer_port)
		eeg_json_words(json, "ends",
			       eeg_format("%" PRIx64,
					  eeg_connection_key(trace, channel,
							     reversed)));
}

static void put_function(struct eeg_json *json, const struct eeg_trace *trace,
			 const char *name, eeg_ref site)
{
	eeg_json_words(json, name,
		       eeg_stack_words(trace, trace->sites.rows[site].stack));
}

static void put_time_share(struct eeg_json *json,
			   const struct eeg_snapshot *snapshot, const char *key,
			   bool is_known, int64_t ns)
{
	eeg_json_double_if(json, key, is_known, "%.4f",
			   (double)ns / (double)snapshot->interval_ns);
}

static uint64_t call_key(eeg_ref process, const char *name)
{
	return eeg_checksum_more(process, name, strlen(name));
}

static void put_rates(struct eeg_json *json,
		      const struct eeg_snapshot *snapshot)
{
	const struct eeg_trace *trace = snapshot->trace;
	struct eeg_map worst_sites = { 0 };

	for (size_t i = snapshot->summary.stacks.count; i--;) {
		const struct eeg_stack_total *stack =
			&snapshot->summary.stacks.items[i];

		eeg_map_put(&worst_sites,
			    call_key(stack->process,
				     eeg_site_name(trace, stack->site)),
			    stack->site);
	}
	eeg_json_open_array(json, "rates");
	eeg_for_each(call, &snapshot->summary.process_calls) {
		eeg_ref site = eeg_map_get(&worst_sites,
					   call_key(call->process, call->name));

		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, call->process);
		eeg_put_program(json, trace, call->process);
		eeg_json_text(json, "name", call->name);
		eeg_put_rate(json, snapshot, "calls",
			     (double)(call->count - call->unfinished));
		eeg_put_rate(json, snapshot, "folded", (double)call->folded);
		eeg_json_uint(json, "in_flight", call->unfinished);
		put_time_share(json, snapshot, "threads_inside", true,
			       call->within_ns);
		eeg_put_percentiles(json, "", &call->durations);
		put_function(json, trace, "function", site);
		eeg_put_site_stack(json, trace, site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_map_free(&worst_sites);
}

/* Whoever holds it now, if someone is waiting; or else who kept most waiting.
 */
static struct eeg_lock_user holder_of(const struct eeg_snapshot *snapshot,
				      const struct eeg_lock *lock)
{
	eeg_for_each(thread, &snapshot->stuck.threads) {
		if ((*thread)->wait.resource == lock->resource &&
		    (*thread)->awaited)
			return (struct eeg_lock_user){
				.site = (*thread)->edge.site,
				.thread = (*thread)->awaited->thread
			};
	}
	return lock->holders.count ? *lock->holders.items :
				     (struct eeg_lock_user){ 0 };
}

static void put_locks(struct eeg_json *json, struct eeg_snapshot *snapshot)
{
	struct eeg_trace *trace = snapshot->trace;

	eeg_json_open_array(json, "locks");
	for (size_t i = 0; i < EEG_MIN(snapshot->locks.all.count, LOCKS_MAX);
	     i++) {
		const struct eeg_lock *lock = &snapshot->locks.all.items[i];
		struct eeg_lock_user holder = holder_of(snapshot, lock);

		eeg_json_open_object(json, NULL);
		eeg_put_lock_fields(json, trace, lock);
		eeg_put_program(json, trace,
				trace->resources.rows[lock->resource].process);
		eeg_put_rate(json, snapshot, "waits",
			     (double)(lock->waits - lock->unfinished));
		put_function(json, trace, "waiter_function",
			     lock->waiters.items->site);
		put_function(json, trace, "holder_function", holder.site);
		if (holder.thread)
			eeg_json_uint(json, "holder_tid",
				      trace->threads.rows[holder.thread].tid);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_peers(struct eeg_json *json,
		      const struct eeg_snapshot *snapshot)
{
	eeg_json_open_array(json, "peers");
	eeg_for_each(peer, &snapshot->summary.peers) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, snapshot->trace, peer->process);
		eeg_put_program(json, snapshot->trace, peer->process);
		eeg_json_words(json, "peer",
			       eeg_peer_words(snapshot->trace, peer));
		eeg_put_rate(json, snapshot, "sent", (double)peer->sent);
		eeg_put_rate(json, snapshot, "received",
			     (double)peer->received);
		eeg_put_rate(json, snapshot, "bytes",
			     (double)peer->sent + (double)peer->received);
		if (!peer->peer_process)
			eeg_put_ends(json, snapshot->trace, peer->channel,
				     false);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

/* For a reader that has the far ends from another machine. */
static void put_loose_ends(struct eeg_json *json, const struct eeg_trace *trace)
{
	eeg_json_open_array(json, "loose_ends");
	eeg_for_each_row(flow, &trace->flows) {
		if (!flow->receiving || flow->peer_process || !flow->process ||
		    trace->channels.rows[flow->channel].type != EEG_CHANNEL_TCP)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, flow->process);
		eeg_put_program(json, trace, flow->process);
		eeg_put_ends(json, trace, flow->channel, true);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_type_fields(struct eeg_json *json,
			    const struct eeg_snapshot *snapshot,
			    const char *type, const char *name)
{
	eeg_json_text(json, "type", type);
	eeg_json_text(json, "name", name);
	if (snapshot->trace->hosts.count == 2)
		eeg_json_text(json, "host", eeg_host_name(snapshot->trace, 1));
}

static void put_device_users(struct eeg_json *json,
			     const struct eeg_snapshot *snapshot)
{
	const struct eeg_trace *trace = snapshot->trace;

	eeg_for_each(device, &snapshot->summary.devices.devices) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, device->process);
		eeg_json_text(json, "type", "device");
		eeg_json_text(json, "name", eeg_string(trace, device->name));
		put_time_share(json, snapshot, "busy", true, device->busy_ns);
		eeg_json_close_object(json);
	}
	eeg_for_each(wait, &snapshot->summary.devices.waits) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, wait->process);
		eeg_json_text(json, "type", "wait");
		eeg_json_text(json, "name", eeg_site_name(trace, wait->site));
		put_function(json, trace, "function", wait->site);
		eeg_put_site_stack(json, trace, wait->site);
		eeg_put_rate(json, snapshot, "calls", (double)wait->count);
		put_time_share(json, snapshot, "busy", true, wait->total_ns);
		eeg_json_close_object(json);
	}
}

static void put_devices(struct eeg_json *json,
			const struct eeg_snapshot *snapshot)
{
	const struct eeg_devices *devices = &snapshot->summary.devices;

	eeg_json_open_array(json, "devices");
	put_device_users(json, snapshot);
	eeg_for_each(kernel, &devices->kernels) {
		eeg_json_open_object(json, NULL);
		put_type_fields(json, snapshot, "kernel",
				eeg_string(snapshot->trace, kernel->name));
		eeg_put_rate(json, snapshot, "calls",
			     (double)EEG_MAX(kernel->launches,
					     kernel->durations.count));
		eeg_put_percentiles(json, "", &kernel->durations);
		put_time_share(json, snapshot, "busy", kernel->durations.count,
			       kernel->total_ns);
		eeg_json_close_object(json);
	}
	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];

		if (!total->calls && !total->runs)
			continue;
		eeg_json_open_object(json, NULL);
		put_type_fields(json, snapshot, "transfer",
				eeg_direction_name((uint64_t)direction));
		eeg_put_rate(json, snapshot, "calls",
			     (double)EEG_MAX(total->calls, total->runs));
		eeg_put_rate(json, snapshot, "bytes",
			     (double)EEG_MAX(total->bytes, total->timed_bytes));
		put_time_share(json, snapshot, "busy", total->runs,
			       total->total_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static const char *type_of_span(const struct eeg_trace *trace, eeg_ref site)
{
	uint64_t call = trace->sites.rows[site].call;

	if (eeg_marker_of(trace, site) >= EEG_MARKER_GRAPH)
		return "step";
	if (eeg_call_is(call, EEG_IS_COLLECTIVE))
		return "collective";
	return eeg_call_is(call, EEG_IS_OP)    ? "op" :
	       eeg_call_is(call, EEG_IS_TASK)  ? "task" :
	       eeg_call_is(call, EEG_IS_PROBE) ? "function" :
						 "range";
}

static void put_spans(struct eeg_json *json,
		      const struct eeg_snapshot *snapshot)
{
	const struct eeg_trace *trace = snapshot->trace;

	eeg_json_open_array(json, "spans");
	for (size_t i = 0;
	     i < EEG_MIN(snapshot->summary.spans.all.count, SPANS_MAX); i++) {
		const struct eeg_span_total *span =
			&snapshot->summary.spans.all.items[i];

		eeg_json_open_object(json, NULL);
		put_type_fields(json, snapshot, type_of_span(trace, span->site),
				span->name);
		eeg_put_rate(json, snapshot, "calls",
			     (double)(span->durations.count + span->folded -
				      span->unfinished));
		eeg_json_uint(json, "in_flight", span->unfinished);
		put_time_share(json, snapshot, "threads_inside", true,
			       span->within_ns);
		eeg_put_percentiles(json, "", &span->durations);
		put_function(json, trace, "function", span->site);
		eeg_put_site_stack(json, trace, span->site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_profile(struct eeg_json *json,
			const struct eeg_snapshot *snapshot)
{
	const eeg_sample_totals *functions = &snapshot->profile.functions;
	const struct eeg_trace *trace = snapshot->trace;

	eeg_json_open_array(json, "functions");
	for (size_t i = 0; i < EEG_MIN(functions->count, FUNCTIONS_MAX); i++) {
		const struct eeg_sample_total *total = &functions->items[i];
		const struct eeg_thread *thread =
			&trace->threads.rows[total->thread];
		struct eeg_frame_walk own = { .module = "" };

		eeg_find_own_frame(&own, trace,
				   trace->sites.rows[total->site].stack);
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, total->thread);
		eeg_put_program(json, trace, thread->process);
		eeg_json_text(json, "thread", eeg_string(trace, thread->name));
		eeg_json_text(json, "name",
			      own.named ? own.function :
					  eeg_leaf_name(own.module));
		put_function(json, trace, "function", total->site);
		eeg_json_uint(json, "samples", total->count);
		eeg_json_int(json, "cpu_ns", total->ns);
		put_time_share(json, snapshot, "cpu", true, total->ns);
		eeg_put_site_stack(json, trace, total->site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_requests(struct eeg_json *json,
			 const struct eeg_snapshot *snapshot)
{
	const struct eeg_recent *recent = &snapshot->recent;
	const struct eeg_trace *trace = snapshot->trace;
	double scale =
		(double)snapshot->interval_ns / (double)recent->covered_ns;

	eeg_json_open_array(json, "requests");
	eeg_for_each(row, &recent->rows) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, row->process);
		eeg_json_text(json, "service", eeg_string(trace, row->service));
		eeg_put_rate(json, snapshot, "requests",
			     scale * (double)row->count);
		eeg_put_rate(json, snapshot, "errors",
			     scale * (double)row->errors);
		eeg_json_int(json, "p50_ns", row->p50_ns);
		eeg_json_int(json, "p99_ns", row->p99_ns);
		eeg_json_int(json, "covered_ns", recent->covered_ns);
		eeg_json_double(json, "share", "%.4f", row->share);
		eeg_json_text(json, "cause", row->words ? row->words : "");
		eeg_json_words(json, "function",
			       eeg_stack_words(trace, row->stack));
		eeg_put_stack_json(json, "stack", trace, row->stack);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_snapshot(FILE *out, struct eeg_snapshot *snapshot,
		      struct eeg_meter *meter)
{
	struct eeg_json *json = &(struct eeg_json){ .out = out };

	eeg_json_open_object(json, NULL);
	eeg_put_calls_json(json, snapshot->totals.items,
			   snapshot->totals.count);
	eeg_json_bool(json, "live", meter);
	eeg_json_int(json, "interval_ns", snapshot->interval_ns);
	eeg_json_uint(json, "ended",
		      snapshot->follower ? snapshot->follower->ended : 0);
	eeg_put_tasks(json, snapshot, meter);
	put_rates(json, snapshot);
	put_locks(json, snapshot);
	put_peers(json, snapshot);
	put_devices(json, snapshot);
	put_spans(json, snapshot);
	put_profile(json, snapshot);
	put_requests(json, snapshot);
	put_loose_ends(json, snapshot->trace);
	eeg_put_diagnostics_json(json, "lacks", &snapshot->diagnostics);
	eeg_json_close_object(json);
	eeg_json_end_line(json);
}
