/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a walk that has come to the start of a turn stays with its task. */
#include "tools/analysis/path/walker.h"

/* It came for that task, and has not merely passed into its turn. A job's end
 * follows from a task's, though no edge says so. */
static bool came_for(const struct eeg_walker *walker,
		     const struct eeg_segment *turn)
{
	const struct eeg_request_part *part = walker->ledger.part;

	if ((walker->top->is_in_loop &&
	     walker->top->hop.waker == walker->thread) ||
	    (part && part->is_queue && walker->top == walker->detours))
		return false;
	return walker->landed_ts >= turn->from &&
	       (walker->landed_ts <= turn->to ||
		(!part && (turn->flags & EEG_SEGMENT_LAST)));
}

/* The user's before a library's, and then the longest, of those that were set
 * within the walk's time. */
static const struct eeg_edge *choose_timer(struct eeg_walker *walker,
					   const struct eeg_segment *turn)
{
	const struct eeg_edge *best = NULL;

	for (const struct eeg_edge *set = turn->edges + 1;
	     set < turn->edges + turn->edge_count; set += 2) {
		int gain = !best ? 1 :
				   eeg_ledger_is_users(&walker->ledger,
						       set->site) -
					   eeg_ledger_is_users(&walker->ledger,
							       best->site);

		if (set->ts >= walker->ends.from &&
		    (gain > 0 || (!gain && set->ts < best->ts)))
			best = set;
	}
	return best;
}

bool eeg_find_await(struct eeg_walker *walker, const struct eeg_segment *turn,
		    struct eeg_segment *await, struct eeg_edge *cause)
{
	const struct eeg_edge *ready = turn->edges, *timer;

	if (!turn->edge_count || !came_for(walker, turn))
		return false;
	*await = (struct eeg_segment){ .from = turn->from - turn->amount,
				       .site = turn->site,
				       .channel = turn->channel,
				       .state = turn->state,
				       .flags = EEG_SEGMENT_WAITS |
						(turn->flags &
						 EEG_SEGMENT_LIKE_LOCK) };
	*cause = (struct eeg_edge){ 0 };
	if (!(turn->flags & EEG_SEGMENT_ANY)) {
		*cause = turn->edge_count > 1 ? turn->edges[1] : *cause;
	} else if ((timer = choose_timer(walker, turn))) {
		ready = timer - 1;
		await->from = timer->ts;
		await->site = timer->site;
	}
	await->to = EEG_MAX(EEG_MIN(ready->ts, turn->from), await->from);
	return await->from < turn->from;
}
