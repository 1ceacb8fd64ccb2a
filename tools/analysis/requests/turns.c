/* SPDX-License-Identifier: Apache-2.0 */
/* What a thread's turns tell: whom a request queued behind, and whose a tag is.
 */
#include "tools/analysis/requests/thread_log.h"

#define TURNS_SEARCHED_MAX 1024

/* How many begin by then. */
static size_t turns_until(const struct eeg_thread_log *thread_log, int64_t ts)
{
	size_t low = 0, high = thread_log->turns.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (thread_log->turns.items[middle].from <= ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct eeg_turn *eeg_turn_at(const struct eeg_thread_log *thread_log,
				   int64_t ts)
{
	size_t count = turns_until(thread_log, ts);

	return count && ts <= thread_log->turns.items[count - 1].to ?
		       &thread_log->turns.items[count - 1] :
		       NULL;
}

static int compare_turns(const void *left, const void *right)
{
	const struct eeg_turn *a = left, *b = right;

	return a->from != b->from ? EEG_ORDER(a->from, b->from) :
				    EEG_ORDER(a->to, b->to);
}

void eeg_sort_turns(struct eeg_thread_log *thread_log)
{
	eeg_list_sort(&thread_log->turns, compare_turns);
}

static void find_behind(const struct eeg_request_context *work, uint32_t index)
{
	struct eeg_served *request = eeg_served(work, index);
	const struct eeg_thread_log *thread_log =
		&work->thread_logs[request->begun > request->server.ts ?
					   request->server.last_thread :
					   request->server.thread];
	int64_t sent = eeg_start_of(request), run_ns = 0;
	size_t end = turns_until(thread_log, request->begun);
	uint32_t runner = 0;

	for (size_t i = end; i-- && end - i <= TURNS_SEARCHED_MAX &&
			     thread_log->turns.items[i].to > sent;) {
		const struct eeg_turn *turn = &thread_log->turns.items[i];

		run_ns = (turn->request == runner ? run_ns : 0) +
			 EEG_MIN(turn->to, request->begun) -
			 EEG_MAX(turn->from, sent);
		runner = turn->request;
		if (runner != index && run_ns > request->behind_ns) {
			request->behind = eeg_served(work, runner)->id;
			request->behind_operation =
				eeg_served(work, runner)->operation;
			request->behind_ns = run_ns;
		}
	}
}

bool eeg_is_standing_tag(const struct eeg_requests *requests,
			 const struct eeg_annotation *note)
{
	const struct eeg_site *sites = requests->trace->sites.rows;
	const struct eeg_annotation *notes = requests->notes.items;

	for (uint32_t later = note->next; later && eeg_is_tag(requests, note);
	     later = notes[later].next)
		if (eeg_is_tag(requests, &notes[later]) &&
		    sites[notes[later].site].name == sites[note->site].name)
			return false;
	return eeg_is_tag(requests, note);
}

void eeg_find_queues(struct eeg_request_context *work)
{
	for (uint32_t index = 1; index < work->requests->all.count; index++)
		find_behind(work, index);
	for (uint32_t index = (uint32_t)work->requests->notes.count; --index;) {
		struct eeg_annotation *note =
			&work->requests->notes.items[index];
		const struct eeg_turn *turn = eeg_turn_at(
			&work->thread_logs[note->when.thread], note->when.ts);

		if (turn && !note->request && note->when.ts < work->horizon)
			note->request = turn->request;
		if (!note->request)
			continue;
		note->next = eeg_served(work, note->request)->first_note;
		eeg_served(work, note->request)->first_note = index;
	}
}
