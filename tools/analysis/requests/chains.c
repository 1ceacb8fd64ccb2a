/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A loop such as Node's acts on bytes inside the very function that read them,
 * as the stacks show. So an input leads to the call or answer made under it,
 * and a chain of those belongs to the request at either of its ends:
 *
 *   read R . . timer . . call A    heard A, call B    heard B, answer R
 *
 * Several inputs in one read are taken to be acted on in order. This is
 * inferred.
 */
#include "tools/analysis/requests/cutter.h"

#define DEPTH_MAX 256
#define CHAIN_MAX 4096

static bool is_under_reader(const struct eeg_trace *trace, eeg_ref read,
			    eeg_ref site)
{
	eeg_ref outer = trace->stacks.rows[trace->sites.rows[read].stack]
				.caller,
		stack = trace->sites.rows[site].stack;

	for (int i = 0; stack && outer && i < DEPTH_MAX;
	     i++, stack = trace->stacks.rows[stack].caller)
		if (stack == outer)
			return true;
	return false;
}

static void link_up(struct eeg_cutter *cutter, struct eeg_chain_end input,
		    struct eeg_chain_end action)
{
	struct eeg_served *before = eeg_with_id(cutter, input.id),
			  *after = eeg_with_id(cutter, action.id);

	if (!before->id || !after->id)
		return;
	if (action.is_call && !after->is_tasks) {
		after->earlier_call = input.is_call ? input.id : 0;
		after->served_id = input.is_call ? before->served_id : input.id;
	}
	for (int i = 0; !action.is_call && input.is_call && before->id &&
			!before->is_tasks && i < CHAIN_MAX;
	     i++, before = eeg_with_id(cutter, before->earlier_call))
		before->served_id = action.id;
}

/* One answer that lets another request have its connection makes two actions.
 */
void eeg_end_chain(struct eeg_cutter *cutter, eeg_ref row)
{
	struct eeg_chain *chain = &cutter->threads[row].chain;
	const struct eeg_chain_end *answer = NULL;
	size_t answers = 0;

	eeg_for_each(action, &chain->actions) {
		answers += !action->is_call;
		answer = action->is_call ? answer : action;
	}
	if (chain->inputs.count == chain->actions.count)
		for (size_t i = 0; i < chain->inputs.count; i++)
			link_up(cutter, chain->inputs.items[i],
				chain->actions.items[i]);
	else if (chain->inputs.count == 1 && answers == 1 &&
		 chain->inputs.items->is_call)
		link_up(cutter, *chain->inputs.items, *answer);
	else if (chain->inputs.count == 1 && !answers &&
		 !chain->inputs.items->is_call)
		eeg_for_each(action, &chain->actions)
			link_up(cutter, *chain->inputs.items, *action);
	chain->inputs.count = chain->actions.count = 0;
}

void eeg_note_chains_move(struct eeg_cutter *cutter,
			  const struct eeg_event *event, struct eeg_move move)
{
	struct eeg_server_thread *thread = &cutter->threads[event->thread];
	struct eeg_chain *chain = &thread->chain;
	struct eeg_chain_end end = { eeg_served(cutter->work, move.request)->id,
				     move.type == EEG_MOVE_CALL ||
					     move.type == EEG_MOVE_HEARD };

	if (!thread->has_many || thread->has_tasks || !move.request)
		return;
	if (move.type == EEG_MOVE_READ || move.type == EEG_MOVE_HEARD) {
		if (chain->event != event->id)
			eeg_end_chain(cutter, event->thread);
		chain->event = event->id;
		chain->site = event->site;
		eeg_list_add(&chain->inputs, end);
	} else if (!chain->inputs.count ||
		   (move.type == EEG_MOVE_ANSWER && !move.other)) {
		/* It is no new action. */
	} else if (is_under_reader(cutter->trace, chain->site, event->site)) {
		eeg_list_add(&chain->actions, end);
	} else {
		eeg_end_chain(cutter, event->thread);
	}
}
