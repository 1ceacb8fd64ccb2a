/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/circumstances.h"

#include <string.h>

#include "tools/analysis/requests.h"
#include "tools/analysis/stacks.h"
#include "tools/trace/services.h"

#define HOLDS_MAX 4096

static int64_t middle_of(const struct eeg_cause *cause)
{
	return cause->longest.ts + cause->longest.dur / 2;
}

/* Whether the thread was in the cause's function, by its call or else its
 * latest sample. */
static bool is_at(struct eeg_trace *trace, const struct eeg_cause *cause,
		  eeg_ref thread, int64_t ts)
{
	struct eeg_track track = eeg_track_of(eeg_graph_of(trace),
					      cause->basis == EEG_BASIS_SAMPLE ?
						      EEG_LAYER_SAMPLES :
						      EEG_LAYER_CALLS,
					      thread);
	const struct eeg_segment *segment = eeg_track_before(&track, ts);

	return segment &&
	       eeg_own_frame_key(trace, trace->sites.rows[segment->site].stack,
				 false) ==
		       eeg_own_frame_key(trace, cause->stack, false);
}

/* The middle of the longest hold, if the lock was mostly held for this cause;
 * else 0. */
static int64_t find_hold(struct eeg_trace *trace, const struct eeg_lock *lock,
			 const struct eeg_cause *cause)
{
	struct eeg_track holds = eeg_track_of(eeg_graph_of(trace),
					      EEG_LAYER_HOLDS, lock->resource);
	int64_t all_ns = 0, own_ns = 0, most_ns = 0, best_ts = 0;
	const struct eeg_segment *hold;

	for (int i = 0; i < HOLDS_MAX && (hold = eeg_track_next(&holds)); i++) {
		int64_t ns = hold->to - hold->from, ts = hold->from + ns / 2;

		all_ns += ns;
		if (!hold->edge_count ||
		    !is_at(trace, cause, hold->edges->track, ts))
			continue;
		own_ns += ns;
		best_ts = ns > most_ns ? ts : best_ts;
		most_ns = EEG_MAX(most_ns, ns);
	}
	return own_ns > all_ns / 2 ? best_ts : 0;
}

static void find_waiters(struct eeg_circumstances *found,
			 struct eeg_trace *trace, const struct eeg_lock *lock,
			 const struct eeg_cause *cause)
{
	struct eeg_track waits = eeg_track_of(eeg_graph_of(trace),
					      EEG_LAYER_WAITS, lock->resource);
	int64_t ts = eeg_site_is(trace, lock->waiters.items->site, EEG_IS_GIL) ?
			     0 :
			     find_hold(trace, lock, cause);
	const struct eeg_segment *wait;

	while (ts && (wait = eeg_track_next_in(&waits, ts, ts + 1))) {
		found->waiters++;
		found->waiter_site = wait->site;
	}
}

static bool blocks_loop(struct eeg_trace *trace, const struct eeg_cause *cause)
{
	struct eeg_track turns = eeg_track_of(
		eeg_graph_of(trace), EEG_LAYER_TURNS, cause->longest.thread);
	const struct eeg_segment *turn =
		eeg_track_before(&turns, middle_of(cause));

	return turn && turn->to > middle_of(cause) &&
	       cause->basis == EEG_BASIS_INSIDE &&
	       cause->state != EEG_STATE_RUNNING &&
	       cause->state != EEG_STATE_CPU &&
	       eeg_site_call(trace, cause->site)->kind != EEG_KIND_TASK &&
	       eeg_site_call(trace, cause->site)->kind != EEG_KIND_POLL;
}

static void find_serial_calls(struct eeg_circumstances *found,
			      struct eeg_trace *trace,
			      const struct eeg_selection *selection,
			      const struct eeg_cause *cause)
{
	char *peer = eeg_channel_name(trace, cause->channel);
	struct eeg_requests requests;

	eeg_find_requests(&requests, trace, selection,
			  (struct eeg_request_query){ 0 });
	eeg_for_each(service, &requests.services) {
		if (strcmp(eeg_string(trace, service->name), peer) != 0 ||
		    service->count < EEG_SERIAL_CALLS_MIN ||
		    service->total_ns > service->last_ts - service->first_ts)
			continue;
		found->serial_calls = service->count;
		found->callee = service->name;
		found->call_ns = eeg_percentile(&service->latency, 50);
	}
	eeg_requests_free(&requests);
	free(peer);
}

struct eeg_circumstances
eeg_find_circumstances(struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       const struct eeg_locks *locks,
		       const struct eeg_cause *cause, int64_t ns)
{
	struct eeg_circumstances found = { .blocks_loop =
						   blocks_loop(trace, cause) };
	const struct eeg_channel *channel =
		&trace->channels.rows[cause->channel];

	eeg_for_each(lock, &locks->all)
		if (lock->wait_ns >= ns / 2 && !found.waiters &&
		    !cause->hop.resource && !eeg_is_chore(cause->reason))
			find_waiters(&found, trace, lock, cause);
	if (cause->state == EEG_STATE_UNTRACED &&
	    channel->origin == EEG_ORIGIN_CONNECTED &&
	    eeg_channel_is_connection(channel->type))
		find_serial_calls(&found, trace, selection, cause);
	return found;
}
