/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How a request's path differs from a job's. Its thread's own waits are gates,
 * which name the line that waited, and the walk comes back at their start: what
 * the waker did before that was not this request's. And a server's wait for its
 * next client is never the cause of one.
 */
#include "tools/analysis/path/walker.h"

/* Behind a call to another service, only the user's own waits say more than
 * that call. */
static bool is_worth_naming(struct eeg_walker *walker, eeg_ref site)
{
	return !walker->ledger.part->asker ||
	       eeg_ledger_is_users(&walker->ledger, site);
}

bool eeg_is_gate(struct eeg_walker *walker, eeg_ref site)
{
	enum eeg_kind kind = eeg_site_call(walker->trace, site)->kind;

	return walker->ledger.part && walker->ledger.part->is_own &&
	       (kind == EEG_KIND_LOCK || kind == EEG_KIND_WAIT ||
		kind == EEG_KIND_TASK ||
		eeg_site_is(walker->trace, site, EEG_IS_FILE_LOCK)) &&
	       is_worth_naming(walker, site);
}

const struct eeg_hop *eeg_gate_of(struct eeg_walker *walker)
{
	for (const struct eeg_detour *detour = walker->detours + 1;
	     walker->ledger.part && detour <= walker->top; detour++)
		if (detour->hop.is_lock ?
			    eeg_walked_process(walker, detour->hop.waiter) ==
					    eeg_walked_process(
						    walker,
						    walker->ends.thread) &&
				    is_worth_naming(walker, detour->hop.site) :
			    detour == walker->detours + 1 &&
				    eeg_is_gate(walker, detour->hop.site))
			return &detour->hop;
	return NULL;
}

bool eeg_awaits_clients(const struct eeg_walker *walker,
			const struct eeg_segment *wait)
{
	const struct eeg_channel *channel =
		&walker->trace->channels.rows[wait->channel];
	enum eeg_kind kind = eeg_site_call(walker->trace, wait->site)->kind;
	bool is_own_thread = walker->thread == walker->ends.thread;

	if (!(wait->flags & EEG_SEGMENT_WAITS) ||
	    (wait->flags & EEG_SEGMENT_FOR_ROOM) ||
	    eeg_walked_process(walker, walker->thread) !=
		    eeg_walked_process(walker, walker->ends.thread))
		return false;
	/* Another service may hold something of this one's between its calls.
	 */
	if (!is_own_thread && eeg_main_edge(wait) &&
	    eeg_accepts_connections(walker->trace, wait->edges->track))
		return false;
	/* The request was there, so its thread had been woken, and was yet to
	 * run. */
	if (is_own_thread && walker->ledger.part->is_queue &&
	    wait->channel == walker->ledger.part->channel &&
	    !eeg_main_edge(wait))
		return true;
	if (!wait->channel)
		return kind == EEG_KIND_POLL && is_own_thread &&
		       walker->ledger.part->is_loop && !wait->edge_count;
	return (kind == EEG_KIND_ACCEPT ||
		(kind == EEG_KIND_POLL &&
		 (!is_own_thread || walker->ledger.part->is_loop)) ||
		(kind == EEG_KIND_RECEIVE && !is_own_thread)) &&
	       wait->channel != walker->ledger.part->channel &&
	       eeg_channel_is_connection(channel->type) &&
	       channel->origin != EEG_ORIGIN_CONNECTED &&
	       channel->origin != EEG_ORIGIN_PAIRED;
}
