/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/summary.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/overheads.h"
#include "tools/graph/build.h"
#include "tools/graph/graph.h"

/* No shorter one is recorded, so a shorter gap is not worth a search. */
#define OVERHEAD_LEAST_NS 10000

struct eeg_summariser {
	struct eeg_summary *summary;
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	int64_t from_ts;
	int64_t to_ts;
	size_t thread_count;
	int64_t *progress_ts;
	/* Each gives an index, plus one. */
	struct eeg_map calls;
	struct eeg_map stacks;
	struct eeg_map samples;
	struct eeg_map peers;
	struct eeg_map peers_by_use;
	struct eeg_map traced_pids;
	eeg_own_stretches overheads;
	struct eeg_map unseen_pids;
};

static uint64_t key_of(const void *words, size_t size, eeg_ref process)
{
	return eeg_checksum_more(process, words, size);
}

static size_t call_index(struct eeg_summariser *s, eeg_ref process,
			 eeg_ref site)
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

static struct eeg_stack_total *stack_total(struct eeg_summariser *s,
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

static uint64_t new_peer(struct eeg_summariser *s, eeg_ref process,
			 uint64_t side)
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

static void add_traffic(struct eeg_summariser *s, eeg_ref process,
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

/* A trace that is being followed gains threads meanwhile. */
static struct eeg_thread_total *thread_total(struct eeg_summariser *s,
					     eeg_ref row)
{
	size_t count = s->trace->threads.count;

	if (row >= s->thread_count) {
		s->summary->threads = eeg_resize(s->summary->threads, count,
						 sizeof(*s->summary->threads));
		memset(s->summary->threads + s->thread_count, 0,
		       (count - s->thread_count) *
			       sizeof(*s->summary->threads));
		s->thread_count = count;
	}
	return &s->summary->threads[row];
}

/* A call inside another, as in a signal handler, adds no time of its own. */
static void add_to_thread(struct eeg_summariser *s,
			  const struct eeg_event *event)
{
	struct eeg_thread_total *thread =
		event->thread < s->thread_count ?
			&s->summary->threads[event->thread] :
			thread_total(s, event->thread);
	int64_t start = EEG_MAX(event->ts, s->from_ts);
	int64_t end = EEG_MIN(
		event->ts + (eeg_kind_is_span(event->kind) ? 0 : event->dur),
		s->to_ts);

	if (!thread->seen) {
		thread->seen = true;
		thread->first_ts = thread->last_ts = start;
	}
	if (start > thread->last_ts) {
		int64_t own_ns =
			start - thread->last_ts < OVERHEAD_LEAST_NS ?
				0 :
				eeg_overhead_within(&s->overheads, s->trace,
						    event->thread,
						    thread->last_ts, start);

		thread->recorder_ns += own_ns;
		thread->activity_ns[EEG_ACTIVITY_OUTSIDE] +=
			start - thread->last_ts - own_ns;
		thread->last_ts = start;
	}
	if (end > thread->last_ts) {
		thread->activity_ns[eeg_activity_of(
			s->trace, event,
			s->trace->sites.rows[event->site].call)] +=
			end - thread->last_ts;
		thread->last_ts = end;
	}
	thread->calls += eeg_kind_is_call(event->kind);
}

static int64_t time_within(const struct eeg_summariser *s,
			   const struct eeg_event *event)
{
	return EEG_MAX(EEG_MIN(event->ts + event->dur, s->to_ts) -
			       EEG_MAX(event->ts, s->from_ts),
		       0);
}

static void add_sample(struct eeg_summariser *s, const struct eeg_event *event)
{
	struct eeg_sample_total *total = eeg_list_entry(
		&s->summary->samples, &s->samples,
		event->thread << 32 ^ event->site,
		(struct eeg_sample_total){ .thread = event->thread,
					   .site = event->site });

	total->count++;
	total->ns += eeg_sample_ns(event);
}

void eeg_summariser_add(struct eeg_summariser *s, const struct eeg_event *event,
			const eeg_links *links)
{
	eeg_ref process = s->trace->threads.rows[event->thread].process;
	struct eeg_stack_total *stack;

	if (eeg_kind_is_span(event->kind))
		eeg_span_totals_add(&s->summary->spans, s->trace, event,
				    time_within(s, event));
	if (eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_WORK)
		eeg_devices_add(&s->summary->devices, s->trace, event, links);
	if (event->kind == EEG_KIND_SAMPLE &&
	    eeg_site_is(s->trace, event->site, EEG_IS_CPU_SAMPLE))
		add_sample(s, event);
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
	stack->within_ns += time_within(s, event);
	stack->max_ns = EEG_MAX(stack->max_ns, event->dur);
	eeg_histogram_add(
		&s->summary->process_calls.items[stack->call_index].durations,
		event->dur);
	if (eeg_event_moved(event))
		add_traffic(s, process, event);
	if ((event->kind == EEG_KIND_CHILD || event->kind == EEG_KIND_SPAWN) &&
	    event->result > 0 &&
	    !eeg_map_get(&s->traced_pids, (uint64_t)event->result))
		eeg_map_put(&s->unseen_pids, (uint64_t)event->result, 1);
}

void eeg_summariser_fold(struct eeg_summariser *s, const struct eeg_fold *fold)
{
	size_t index;

	if (eeg_kind_is_span(eeg_site_call(s->trace, fold->site)->kind)) {
		eeg_span_totals_fold(&s->summary->spans, s->trace, fold);
		s->summary->folded += fold->count;
		return;
	}
	index = call_index(s, fold->process, fold->site);
	s->summary->process_calls.items[index].count += fold->count;
	s->summary->process_calls.items[index].folded += fold->count;
}

static void add_up_calls(struct eeg_summary *summary,
			 const struct eeg_trace *trace)
{
	eeg_for_each(stack, &summary->stacks) {
		struct eeg_call_total *call =
			&summary->process_calls.items[stack->call_index];

		call->count += stack->count;
		call->total_ns += stack->total_ns;
		call->within_ns += stack->within_ns;
		call->unfinished += stack->unfinished ? stack->count : 0;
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

static int compare_samples(const void *left, const void *right)
{
	const struct eeg_sample_total *a = left, *b = right;

	if (a->ns != b->ns)
		return EEG_ORDER(b->ns, a->ns);
	return a->thread != b->thread ? EEG_ORDER(a->thread, b->thread) :
					EEG_ORDER(a->site, b->site);
}

void eeg_sort_sample_totals(eeg_sample_totals *totals)
{
	eeg_list_sort(totals, compare_samples);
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

struct eeg_summariser *eeg_summariser_new(struct eeg_summary *summary,
					  struct eeg_trace *trace,
					  const struct eeg_selection *selection)
{
	struct eeg_summariser *s = eeg_alloc(1, sizeof(*s));

	*summary = (struct eeg_summary){ 0 };
	s->summary = summary;
	s->trace = trace;
	s->selection = selection;
	s->overheads = eeg_find_overheads(trace);
	s->stacks.is_sparse = s->peers_by_use.is_sparse = true;
	s->from_ts = selection->from_ns ? selection->from_ns : INT64_MIN;
	s->to_ts = selection->to_ns ? selection->to_ns : INT64_MAX;
	eeg_for_each_row(process, &trace->processes) {
		eeg_map_put(&s->traced_pids, process->pid, 1);
		eeg_map_put(&s->traced_pids, process->outer_pid, 1);
	}
	eeg_devices_init(&summary->devices, trace);
	return s;
}

void eeg_summariser_finish(struct eeg_summariser *s)
{
	struct eeg_summary *summary = s->summary;

	thread_total(s, s->trace->threads.count - 1);
	eeg_devices_finish(&summary->devices);
	eeg_span_totals_finish(&summary->spans);
	summary->unseen_children = s->unseen_pids.count;
	add_up_calls(summary, s->trace);
	add_up_processes(summary, s->trace, s->selection);
	eeg_list_sort(&summary->stacks, compare_stacks);
	eeg_list_sort(&summary->calls, compare_calls);
	eeg_list_sort(&summary->process_calls, compare_calls);
	eeg_sort_sample_totals(&summary->samples);
	eeg_list_sort(&summary->peers, compare_peers);
	eeg_list_sort_with(&summary->processes, compare_processes,
			   s->trace->processes.rows);
	eeg_map_free(&s->calls);
	eeg_map_free(&s->stacks);
	eeg_map_free(&s->samples);
	eeg_map_free(&s->peers);
	eeg_map_free(&s->peers_by_use);
	eeg_map_free(&s->traced_pids);
	eeg_map_free(&s->unseen_pids);
	eeg_list_free(&s->overheads);
	free(s);
}

static void take_event(void *context, const struct eeg_event *event,
		       const eeg_links *links)
{
	struct eeg_summariser *s = context;

	if (event)
		eeg_summariser_add(s, event, links);
	eeg_for_each(link, links) {
		s->summary->messages += link->type == EEG_LINK_MESSAGE;
		s->summary->early_messages +=
			link->type == EEG_LINK_MESSAGE && link->delay_ns < 0;
	}
	if (event && s->progress_ts)
		__atomic_store_n(s->progress_ts, event->ts, __ATOMIC_RELAXED);
}

static void read_events(struct eeg_summariser *s)
{
	struct eeg_reader *reader = eeg_reader_new(s->trace, s->selection);
	const struct eeg_event *event;

	do {
		event = eeg_reader_next(reader);
		take_event(s, event, eeg_reader_links(reader));
	} while (event);
	eeg_reader_free(reader);
}

void eeg_summarise(struct eeg_summary *summary, struct eeg_trace *trace,
		   const struct eeg_selection *selection, int64_t *progress_ts)
{
	struct eeg_summariser *s =
		eeg_summariser_new(summary, trace, selection);

	s->progress_ts = progress_ts;
	if (eeg_has_graph(trace) || !eeg_selection_is_all(selection))
		read_events(s);
	else
		eeg_build_graph(trace, take_event, s);
	eeg_devices_add_inferred(&summary->devices, trace, selection);
	eeg_for_each_row(fold, &trace->folds)
		if (!eeg_selection_has_window(selection) &&
		    eeg_selects_process(selection, trace,
					&trace->processes.rows[fold->process]))
			eeg_summariser_fold(s, fold);
	eeg_summariser_finish(s);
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
	eeg_list_free(&summary->samples);
	eeg_list_free(&summary->peers);
	eeg_devices_free(&summary->devices);
	eeg_span_totals_free(&summary->spans);
	free(summary->threads);
}
