/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/summary.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/trace/reader.h"

struct summariser {
	struct eeg_summary *summary;
	struct eeg_trace *trace;
	/* Each gives an index, plus one. */
	struct eeg_map calls;
	struct eeg_map stacks;
	struct eeg_map peers;
	struct eeg_map peers_by_use;
	struct eeg_map traced_pids;
	struct eeg_map unseen_pids;
};

static uint64_t key_of(const void *words, size_t size, eeg_ref process)
{
	return eeg_checksum_more(process, words, size);
}

static size_t call_index(struct summariser *s, eeg_ref process, eeg_ref site)
{
	const char *name = eeg_site_name(s->trace, site);
	uint64_t key = key_of(name, strlen(name), process);

	if (!eeg_map_get(&s->calls, key)) {
		eeg_list_add(&s->summary->process_calls,
			     (struct eeg_call_total){ .process = process,
						      .name = name });
		eeg_map_put(&s->calls, key, s->summary->process_calls.count);
	}
	return eeg_map_get(&s->calls, key) - 1;
}

static struct eeg_stack_total *stack_total(struct summariser *s,
					   eeg_ref process,
					   const struct eeg_event *event)
{
	uint64_t key = process << 33 | event->site << 1 | event->unfinished;
	uint64_t index = eeg_map_get(&s->stacks, key);

	if (!index) {
		eeg_list_add(&s->summary->stacks,
			     (struct eeg_stack_total){
				     .process = process,
				     .site = event->site,
				     .unfinished = event->unfinished,
				     .call_index = call_index(s, process,
							      event->site) });
		eeg_map_put(&s->stacks, key, index = s->summary->stacks.count);
	}
	return &s->summary->stacks.items[index - 1];
}

static eeg_ref peer_process_of(struct eeg_trace *trace, uint64_t side)
{
	struct eeg_flow key = { .channel = side / 2, .receiving = side % 2 };

	return trace->flows.rows[eeg_table_find(&trace->flows.any, &key)]
		.peer_process;
}

static uint64_t new_peer(struct summariser *s, eeg_ref process, uint64_t side)
{
	const struct eeg_channel *channel = &s->trace->channels.rows[side / 2];
	eeg_ref peer = peer_process_of(s->trace, side);
	uint64_t identity[5] = { peer, channel->type }, key;

	/* A client's port tells nothing about who it is. */
	if (!peer) {
		identity[2] = channel->peer;
		identity[3] = channel->origin == EEG_ORIGIN_ACCEPTED ?
				      0 :
				      channel->peer_port;
		identity[4] = channel->path;
	}
	key = key_of(identity, sizeof(identity), process);
	if (!eeg_map_get(&s->peers, key)) {
		eeg_list_add(&s->summary->peers,
			     (struct eeg_peer_total){ .process = process,
						      .peer_process = peer,
						      .channel = side / 2 });
		eeg_map_put(&s->peers, key, s->summary->peers.count);
	}
	return eeg_map_get(&s->peers, key);
}

static void add_traffic(struct summariser *s, eeg_ref process,
			const struct eeg_event *event)
{
	uint64_t type = s->trace->channels.rows[event->subject].type;
	uint64_t side = eeg_event_side(event), use = process << 33 | side,
		 index;
	struct eeg_peer_total *total;

	if (!eeg_channel_is_stream(type) && !eeg_channel_has_datagrams(type))
		return;
	index = eeg_map_get(&s->peers_by_use, use);
	if (!index)
		eeg_map_put(&s->peers_by_use, use,
			    index = new_peer(s, process, side));
	total = &s->summary->peers.items[index - 1];
	*(side % 2 ? &total->received : &total->sent) += eeg_event_moved(event);
	total->matched += event->matched_bytes;
}

static enum eeg_activity activity_of(const struct eeg_trace *trace,
				     const struct eeg_event *event)
{
	uint64_t type = eeg_subject_is_channel(event->kind) ?
				trace->channels.rows[event->subject].type :
				EEG_CHANNEL_OTHER_SOCKET;

	/* That thread ran the routine itself. */
	if (trace->sites.rows[event->site].call == EEG_CALL_pthread_once &&
	    !event->contended)
		return EEG_ACTIVITY_OUTSIDE;
	if (eeg_kind_calls_device(event->kind))
		return EEG_ACTIVITY_DEVICES;
	switch (event->kind) {
	case EEG_KIND_LOCK:
	case EEG_KIND_UNLOCK:
	case EEG_KIND_WAKE:
		return EEG_ACTIVITY_LOCKS;
	case EEG_KIND_WAIT:
	case EEG_KIND_JOIN:
	case EEG_KIND_CHILD:
		return EEG_ACTIVITY_WAITING;
	case EEG_KIND_SLEEP:
		return EEG_ACTIVITY_SLEEPING;
	case EEG_KIND_POLL:
		return EEG_ACTIVITY_POLLING;
	case EEG_KIND_COPY:
		return EEG_ACTIVITY_COPYING;
	case EEG_KIND_UNKNOWN:
	case EEG_KIND_THREAD:
	case EEG_KIND_INIT:
	case EEG_KIND_SIGNAL:
		return EEG_ACTIVITY_OUTSIDE;
	default:
		return type == EEG_CHANNEL_FILE || type == EEG_CHANNEL_OTHER ?
			       EEG_ACTIVITY_FILES :
			       EEG_ACTIVITY_MESSAGES;
	}
}

/* A call inside another, as in a signal handler, adds no time of its own. */
static void add_to_thread(struct summariser *s, const struct eeg_event *event)
{
	struct eeg_thread_total *thread = &s->summary->threads[event->thread];
	int64_t end =
		event->ts + (event->kind == EEG_KIND_SPAN ? 0 : event->dur);

	if (!thread->seen) {
		thread->seen = true;
		thread->first_ts = thread->last_ts = event->ts;
	}
	if (event->ts > thread->last_ts) {
		thread->activity_ns[EEG_ACTIVITY_OUTSIDE] +=
			event->ts - thread->last_ts;
		thread->last_ts = event->ts;
	}
	if (end > thread->last_ts) {
		thread->activity_ns[activity_of(s->trace, event)] +=
			end - thread->last_ts;
		thread->last_ts = end;
	}
	thread->calls += eeg_kind_is_call(event->kind);
}

static void add_event(struct summariser *s, const struct eeg_event *event,
		      const eeg_links *links)
{
	eeg_ref process = s->trace->threads.rows[event->thread].process;
	struct eeg_stack_total *stack;

	if (event->kind == EEG_KIND_SPAN)
		eeg_span_totals_add(&s->summary->spans, s->trace, event);
	if (eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_WORK)
		eeg_devices_add(&s->summary->devices, s->trace, event, links);
	if (event->kind == EEG_KIND_CHECKPOINT ||
	    event->kind == EEG_KIND_DEVICE_WORK ||
	    eeg_kind_is_kernels(event->kind))
		return;
	add_to_thread(s, event);
	if (!eeg_kind_is_call(event->kind))
		return;
	stack = stack_total(s, process, event);
	stack->count++;
	stack->total_ns += event->dur;
	stack->max_ns = EEG_MAX(stack->max_ns, event->dur);
	eeg_histogram_add(
		&s->summary->process_calls.items[stack->call_index].durations,
		event->dur);
	if (eeg_event_moved(event))
		add_traffic(s, process, event);
	if (event->kind == EEG_KIND_CHILD && event->result > 0 &&
	    !eeg_map_get(&s->traced_pids, (uint64_t)event->result))
		eeg_map_put(&s->unseen_pids, (uint64_t)event->result, 1);
}

static void add_folds(struct summariser *s,
		      const struct eeg_selection *selection)
{
	eeg_for_each_row(fold, &s->trace->folds) {
		size_t index;

		if (eeg_selection_has_window(selection) ||
		    !eeg_selects_process(
			    selection, s->trace,
			    &s->trace->processes.rows[fold->process]))
			continue;
		index = call_index(s, fold->process, fold->site);
		s->summary->process_calls.items[index].count += fold->count;
		s->summary->process_calls.items[index].folded += fold->count;
	}
}

static void add_up_calls(struct eeg_summary *summary,
			 const struct eeg_trace *trace)
{
	eeg_for_each(stack, &summary->stacks) {
		struct eeg_call_total *call =
			&summary->process_calls.items[stack->call_index];

		call->count += stack->count;
		call->total_ns += stack->total_ns;
		call->unfinished_ns += stack->unfinished ? stack->total_ns : 0;
		if (trace->sites.rows[stack->site].stack_end != EEG_STACK_WHOLE)
			summary->cut_stacks += stack->count;
	}
	eeg_for_each(call, &summary->process_calls) {
		size_t i = 0;

		while (i < summary->calls.count &&
		       strcmp(summary->calls.items[i].name, call->name) != 0)
			i++;
		if (i == summary->calls.count)
			eeg_list_add(
				&summary->calls,
				(struct eeg_call_total){ .name = call->name });
		summary->calls.items[i].count += call->count;
		summary->calls.items[i].folded += call->folded;
		summary->calls.items[i].total_ns += call->total_ns;
		summary->call_count += call->count;
		summary->folded += call->folded;
	}
}

static void add_up_processes(struct eeg_summary *summary,
			     const struct eeg_trace *trace,
			     const struct eeg_selection *selection)
{
	struct eeg_process_total *totals =
		eeg_alloc(trace->processes.count, sizeof(*totals));

	eeg_for_each(call, &summary->process_calls) {
		totals[call->process].calls += call->count;
		totals[call->process].total_ns +=
			call->total_ns - call->unfinished_ns;
	}
	eeg_for_each_row(thread, &trace->threads)
		totals[thread->process].threads += !thread->device;
	eeg_for_each_row(process, &trace->processes) {
		eeg_ref row = eeg_row_number(&trace->processes, process);

		totals[row].process = row;
		if (!eeg_selects_process(selection, trace, process))
			continue;
		eeg_list_add(&summary->processes, totals[row]);
		summary->lost_calls +=
			process->lost_calls + process->overwritten_calls;
	}
	free(totals);
}

static int compare_calls(const void *left, const void *right)
{
	const struct eeg_call_total *a = left, *b = right;
	int64_t a_ns = a->total_ns - a->unfinished_ns;
	int64_t b_ns = b->total_ns - b->unfinished_ns;

	if (a->process != b->process)
		return EEG_ORDER(a->process, b->process);
	if (a_ns != b_ns)
		return EEG_ORDER(b_ns, a_ns);
	return a->count != b->count ? EEG_ORDER(b->count, a->count) :
				      strcmp(a->name, b->name);
}

/* Ties go by first appearance, which is the same however inputs were grouped.
 */
static int compare_stacks(const void *left, const void *right)
{
	const struct eeg_stack_total *a = left, *b = right;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       EEG_ORDER(a->call_index, b->call_index);
}

static int compare_peers(const void *left, const void *right)
{
	const struct eeg_peer_total *a = left, *b = right;

	return EEG_ORDER(b->sent + b->received, a->sent + a->received);
}

static int compare_processes(const void *left, const void *right, void *rows)
{
	const struct eeg_process_total *a = left, *b = right;
	const struct eeg_process *processes = rows;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       EEG_ORDER(processes[a->process].pid,
				 processes[b->process].pid);
}

void eeg_summarise(struct eeg_summary *summary, struct eeg_trace *trace,
		   const struct eeg_selection *selection, eeg_observer *observe,
		   void *context)
{
	struct eeg_reader *reader = eeg_reader_new(trace, selection);
	struct summariser s = { .summary = summary, .trace = trace };
	const eeg_links *links = eeg_reader_links(reader);
	const struct eeg_event *event;

	*summary = (struct eeg_summary){ .threads = eeg_alloc(
						 trace->threads.count,
						 sizeof(*summary->threads)) };
	eeg_for_each_row(process, &trace->processes)
		eeg_map_put(&s.traced_pids, process->pid, 1);
	eeg_devices_init(&summary->devices, trace);
	while ((event = eeg_reader_next(reader))) {
		add_event(&s, event, links);
		if (observe)
			observe(context, reader, event);
		eeg_for_each(link, links) {
			summary->messages += link->type == EEG_LINK_MESSAGE;
			summary->early_messages +=
				link->type == EEG_LINK_MESSAGE &&
				link->delay_ns < 0;
		}
	}
	if (observe)
		observe(context, reader, NULL);
	eeg_reader_free(reader);
	eeg_devices_finish(&summary->devices);
	eeg_span_totals_finish(&summary->spans);
	summary->unseen_children = s.unseen_pids.count;
	add_folds(&s, selection);
	add_up_calls(summary, trace);
	add_up_processes(summary, trace, selection);
	eeg_list_sort(&summary->stacks, compare_stacks);
	eeg_list_sort(&summary->calls, compare_calls);
	eeg_list_sort(&summary->process_calls, compare_calls);
	eeg_list_sort(&summary->peers, compare_peers);
	eeg_list_sort_with(&summary->processes, compare_processes,
			   trace->processes.rows);
	eeg_map_free(&s.calls);
	eeg_map_free(&s.stacks);
	eeg_map_free(&s.peers);
	eeg_map_free(&s.peers_by_use);
	eeg_map_free(&s.traced_pids);
	eeg_map_free(&s.unseen_pids);
}

const struct eeg_call_total *eeg_calls_of(const struct eeg_summary *summary,
					  eeg_ref process, size_t *count)
{
	const struct eeg_call_total *all = summary->process_calls.items;
	size_t low = 0, high = summary->process_calls.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all[middle].process < process)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < summary->process_calls.count &&
	       all[high].process == process)
		high++;
	*count = high - low;
	return *count ? all + low : NULL;
}

void eeg_summary_free(struct eeg_summary *summary)
{
	eeg_for_each(call, &summary->process_calls)
		eeg_histogram_free(&call->durations);
	eeg_list_free(&summary->processes);
	eeg_list_free(&summary->calls);
	eeg_list_free(&summary->process_calls);
	eeg_list_free(&summary->stacks);
	eeg_list_free(&summary->peers);
	eeg_devices_free(&summary->devices);
	eeg_span_totals_free(&summary->spans);
	free(summary->threads);
}
