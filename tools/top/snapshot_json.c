/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/snapshot_json.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"
#include "tools/render/json.h"
#include "tools/trace/peers.h"

#define LOCKS_MAX 200
#define SPANS_MAX 500

void eeg_put_rate(FILE *out, const struct eeg_snapshot *snapshot,
		  const char *name, double amount)
{
	fprintf(out, ",\"%s_per_s\":%.6g", name,
		amount * 1e9 / (double)snapshot->interval_ns);
}

void eeg_put_program(FILE *out, const struct eeg_trace *trace, eeg_ref process)
{
	eeg_put_field(out, ",", "program",
		      eeg_string(trace, trace->processes.rows[process].name));
}

void eeg_put_ends(FILE *out, const struct eeg_trace *trace, eeg_ref row,
		  bool reversed)
{
	const struct eeg_channel *channel = &trace->channels.rows[row];

	if (channel->type == EEG_CHANNEL_TCP && channel->peer_port)
		fprintf(out, ",\"ends\":\"%" PRIx64 "\"",
			eeg_connection_key(trace, channel, reversed));
}

static void put_function(FILE *out, const struct eeg_trace *trace,
			 const char *name, eeg_ref site)
{
	eeg_put_words_field(
		out, name,
		eeg_stack_words(trace, trace->sites.rows[site].stack));
}

static uint64_t call_key(eeg_ref process, const char *name)
{
	return eeg_checksum_more(process, name, strlen(name));
}

static void put_rates(FILE *out, const struct eeg_snapshot *snapshot)
{
	const struct eeg_trace *trace = snapshot->trace;
	struct eeg_map worst_sites = { 0 };
	size_t listed = 0;

	for (size_t i = snapshot->summary.stacks.count; i--;) {
		const struct eeg_stack_total *stack =
			&snapshot->summary.stacks.items[i];

		eeg_map_put(&worst_sites,
			    call_key(stack->process,
				     eeg_site_name(trace, stack->site)),
			    stack->site);
	}
	fputs(",\"rates\":[", out);
	eeg_for_each(call, &snapshot->summary.process_calls) {
		eeg_ref site = eeg_map_get(&worst_sites,
					   call_key(call->process, call->name));

		eeg_begin_with_process(out, listed++, trace, call->process);
		eeg_put_program(out, trace, call->process);
		eeg_put_field(out, ",", "name", call->name);
		eeg_put_rate(out, snapshot, "calls",
			     (double)(call->count - call->unfinished));
		eeg_put_rate(out, snapshot, "folded", (double)call->folded);
		fprintf(out,
			",\"in_flight\":%" PRIu64 ",\"threads_inside\":%.4f",
			call->unfinished,
			(double)call->within_ns /
				(double)snapshot->interval_ns);
		eeg_put_percentiles(out, "", &call->durations);
		put_function(out, trace, "function", site);
		eeg_put_stack_field(out, trace, "stack",
				    trace->sites.rows[site].stack);
		fputc('}', out);
	}
	fputc(']', out);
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

static void put_locks(FILE *out, struct eeg_snapshot *snapshot)
{
	struct eeg_trace *trace = snapshot->trace;

	fputs(",\"locks\":[", out);
	for (size_t i = 0; i < EEG_MIN(snapshot->locks.all.count, LOCKS_MAX);
	     i++) {
		const struct eeg_lock *lock = &snapshot->locks.all.items[i];
		struct eeg_lock_user holder = holder_of(snapshot, lock);

		eeg_begin_lock_json(out, i, trace, lock);
		eeg_put_program(out, trace,
				trace->resources.rows[lock->resource].process);
		eeg_put_rate(out, snapshot, "waits",
			     (double)(lock->waits - lock->unfinished));
		put_function(out, trace, "waiter_function",
			     lock->waiters.items->site);
		put_function(out, trace, "holder_function", holder.site);
		if (holder.thread)
			fprintf(out, ",\"holder_tid\":%" PRIu64,
				trace->threads.rows[holder.thread].tid);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_peers(FILE *out, const struct eeg_snapshot *snapshot)
{
	fputs(",\"peers\":[", out);
	for (size_t i = 0; i < snapshot->summary.peers.count; i++) {
		const struct eeg_peer_total *peer =
			&snapshot->summary.peers.items[i];

		eeg_begin_with_process(out, i, snapshot->trace, peer->process);
		eeg_put_program(out, snapshot->trace, peer->process);
		eeg_put_words_field(out, "peer",
				    eeg_peer_words(snapshot->trace, peer));
		eeg_put_rate(out, snapshot, "sent", (double)peer->sent);
		eeg_put_rate(out, snapshot, "received", (double)peer->received);
		eeg_put_rate(out, snapshot, "bytes",
			     (double)peer->sent + (double)peer->received);
		if (!peer->peer_process)
			eeg_put_ends(out, snapshot->trace, peer->channel,
				     false);
		fputc('}', out);
	}
	fputc(']', out);
}

/* For a reader that has the far ends from another machine. */
static void put_loose_ends(FILE *out, const struct eeg_trace *trace)
{
	size_t listed = 0;

	fputs(",\"loose_ends\":[", out);
	eeg_for_each_row(flow, &trace->flows) {
		if (!flow->receiving || flow->peer_process || !flow->process ||
		    trace->channels.rows[flow->channel].type != EEG_CHANNEL_TCP)
			continue;
		eeg_begin_with_process(out, listed++, trace, flow->process);
		eeg_put_program(out, trace, flow->process);
		eeg_put_ends(out, trace, flow->channel, true);
		fputc('}', out);
	}
	fputc(']', out);
}

static void begin_typed_row(FILE *out, const struct eeg_snapshot *snapshot,
			    size_t index, const char *type, const char *name)
{
	eeg_put_field(out, index ? ",{" : "{", "type", type);
	eeg_put_field(out, ",", "name", name);
	if (snapshot->trace->hosts.count == 2)
		eeg_put_field(out, ",", "host",
			      eeg_host_name(snapshot->trace, 1));
}

static void put_busy(FILE *out, const struct eeg_snapshot *snapshot,
		     bool is_known, int64_t ns)
{
	fprintf(out, is_known ? ",\"busy\":%.4f}" : ",\"busy\":null}",
		(double)ns / (double)snapshot->interval_ns);
}

static void put_device_users(FILE *out, const struct eeg_snapshot *snapshot,
			     size_t *listed)
{
	const struct eeg_trace *trace = snapshot->trace;

	eeg_for_each(device, &snapshot->summary.devices.devices) {
		eeg_begin_with_process(out, (*listed)++, trace,
				       device->process);
		eeg_put_field(out, ",", "type", "device");
		eeg_put_field(out, ",", "name",
			      eeg_string(trace, device->name));
		put_busy(out, snapshot, true, device->busy_ns);
	}
	eeg_for_each(wait, &snapshot->summary.devices.waits) {
		eeg_begin_with_process(out, (*listed)++, trace, wait->process);
		eeg_put_field(out, ",", "type", "wait");
		eeg_put_field(out, ",", "name",
			      eeg_site_name(trace, wait->site));
		put_function(out, trace, "function", wait->site);
		eeg_put_stack_field(out, trace, "stack",
				    trace->sites.rows[wait->site].stack);
		eeg_put_rate(out, snapshot, "calls", (double)wait->count);
		put_busy(out, snapshot, true, wait->total_ns);
	}
}

static void put_devices(FILE *out, const struct eeg_snapshot *snapshot)
{
	const struct eeg_devices *devices = &snapshot->summary.devices;
	size_t listed = 0;

	fputs(",\"devices\":[", out);
	put_device_users(out, snapshot, &listed);
	eeg_for_each(kernel, &devices->kernels) {
		begin_typed_row(out, snapshot, listed++, "kernel",
				eeg_string(snapshot->trace, kernel->name));
		eeg_put_rate(out, snapshot, "calls",
			     (double)EEG_MAX(kernel->launches,
					     kernel->durations.count));
		eeg_put_percentiles(out, "", &kernel->durations);
		put_busy(out, snapshot, kernel->durations.count,
			 kernel->total_ns);
	}
	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];

		if (!total->calls && !total->runs)
			continue;
		begin_typed_row(out, snapshot, listed++, "transfer",
				eeg_direction_name((uint64_t)direction));
		eeg_put_rate(out, snapshot, "calls",
			     (double)EEG_MAX(total->calls, total->runs));
		eeg_put_rate(out, snapshot, "bytes",
			     (double)EEG_MAX(total->bytes, total->timed_bytes));
		put_busy(out, snapshot, total->runs, total->total_ns);
	}
	fputc(']', out);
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

static void put_spans(FILE *out, const struct eeg_snapshot *snapshot)
{
	const struct eeg_trace *trace = snapshot->trace;

	fputs(",\"spans\":[", out);
	for (size_t i = 0;
	     i < EEG_MIN(snapshot->summary.spans.all.count, SPANS_MAX); i++) {
		const struct eeg_span_total *span =
			&snapshot->summary.spans.all.items[i];

		begin_typed_row(out, snapshot, i,
				type_of_span(trace, span->site), span->name);
		eeg_put_rate(
			out, snapshot, "calls",
			(double)(span->durations.count - span->unfinished));
		fprintf(out,
			",\"in_flight\":%" PRIu64 ",\"threads_inside\":%.4f",
			span->unfinished,
			(double)span->within_ns /
				(double)snapshot->interval_ns);
		eeg_put_percentiles(out, "", &span->durations);
		put_function(out, trace, "function", span->site);
		eeg_put_stack_field(out, trace, "stack",
				    trace->sites.rows[span->site].stack);
		fputc('}', out);
	}
	fputc(']', out);
}

void eeg_put_snapshot(FILE *out, struct eeg_snapshot *snapshot,
		      struct eeg_meter *meter)
{
	fputc('{', out);
	eeg_put_calls_json(out, snapshot->totals.items, snapshot->totals.count);
	fprintf(out,
		",\"live\":%s,\"interval_ns\":%" PRId64 ",\"ended\":%" PRIu64,
		meter ? "true" : "false", snapshot->interval_ns,
		snapshot->follower ? snapshot->follower->ended : 0);
	eeg_put_tasks(out, snapshot, meter);
	put_rates(out, snapshot);
	put_locks(out, snapshot);
	put_peers(out, snapshot);
	put_devices(out, snapshot);
	put_spans(out, snapshot);
	put_loose_ends(out, snapshot->trace);
	eeg_put_diagnostics_field(out, "lacks", &snapshot->diagnostics);
	fputs("}\n", out);
}
