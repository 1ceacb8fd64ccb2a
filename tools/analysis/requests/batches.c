/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The one pass over the events. Requests gather into a batch, the passes that
 * find parents run on that, and its finished trees are added up and forgotten.
 *
 *   batch        |--------------------------|--tail--|
 *   next batch        open trees . . .      |--tail--|----------------
 *                                           ^ the horizon
 *
 * A call near the end lacks what came after it, so the tail is carried over as
 * it was, and looked at again. So is any tree that reaches past the horizon,
 * but that keeps the parents which it has.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/requests/cutter.h"
#include "tools/analysis/requests/tally.h"

/* So much is read on each side of a window, or else its own length, to find its
 * trees whole. */
#define MARGIN_NS 10000000000
#define BATCH_SIZE 100000
#define MOVES_PER_REQUEST 16
#define TAIL_DIVISOR 8

struct finder {
	const struct eeg_selection *selection;
	struct eeg_request_query query;
	struct eeg_requests batch;
	struct eeg_request_context work;
	struct eeg_cutter cutter;
	struct eeg_tally tally;
	size_t carried_size;
};

static bool is_in(const struct finder *finder,
		  const struct eeg_request_end *end, int64_t ts)
{
	const struct eeg_trace *trace = finder->batch.trace;

	return end->thread &&
	       eeg_selects_time(finder->selection, ts, end->end - ts) &&
	       eeg_selects_process(finder->selection, trace,
				   eeg_process_of(trace, end->thread));
}

/* Such as a goodbye, or a stream that goes one way. */
static bool is_no_request(const struct eeg_served *request)
{
	return !eeg_is_answered(request) && !request->operation &&
	       !request->first_child && !request->parent && !request->is_stuck;
}

/* Gives parents their children, and marks the trees that must wait for the next
 * batch. */
static void link_trees(struct finder *finder, bool *stays, size_t tail)
{
	struct eeg_served *all = finder->batch.all.items;
	size_t count = finder->batch.all.count;

	for (uint32_t index = (uint32_t)count; --index;) {
		struct eeg_served *request = &all[index];

		stays[index] |=
			index >= tail ||
			(finder->work.horizon < INT64_MAX &&
			 (eeg_is_live(&finder->cutter, request) ||
			  EEG_MAX(request->server.end, request->client.end) >=
				  finder->work.horizon));
		if (request->is_void || all[request->parent].is_void) {
			request->parentage = request->parent ?
						     EEG_PARENT_AMBIGUOUS :
						     request->parentage;
			request->parent = 0;
		}
		request->is_selected |=
			!request->is_void && !is_no_request(request) &&
			(is_in(finder, &request->client, request->client.ts) ||
			 is_in(finder, &request->server, request->arrived));
		if (!request->parent)
			continue;
		request->next_sibling = all[request->parent].first_child;
		all[request->parent].first_child = index;
		all[request->parent].is_selected |= request->is_selected;
		stays[request->parent] |= stays[index];
	}
	for (uint32_t index = 1; index < count; index++)
		stays[index] |= stays[all[index].parent];
}

static void take_tree(struct finder *finder, uint32_t root)
{
	struct eeg_requests *batch = &finder->batch;
	struct eeg_served *all = batch->all.items;
	struct eeg_tree_sampling sampling = finder->query.sampling;
	uint64_t id[2] = { eeg_checksum(&all[root].hash, sizeof(uint64_t)),
			   all[root].hash };
	bool is_kept;

	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(batch, root, index, NULL)) {
		if (all[index].parent_span) {
			memcpy(id, all[index].trace_id, sizeof(id));
			break;
		}
	}
	is_kept = eeg_checksum(id, sizeof(id)) >> 1 >= sampling.dropped >> 1 ||
		  (sampling.slow_ns &&
		   eeg_latency_of(&all[root]) >= sampling.slow_ns);
	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(batch, root, index, NULL)) {
		memcpy(all[index].trace_id, id, sizeof(id));
		all[index].is_kept = is_kept;
	}
	finder->tally.requests->unpaired +=
		!all[root].client.thread &&
		finder->cutter.peers[all[root].server.channel];
	eeg_tally_tree(&finder->tally, batch, root);
	if (is_kept && finder->query.take)
		eeg_list_add(&batch->roots, root);
}

static bool names_request(enum eeg_move_type type)
{
	return type == EEG_MOVE_READ || type == EEG_MOVE_HEARD ||
	       type == EEG_MOVE_CALL || type == EEG_MOVE_ANSWER;
}

static void carry_moves(struct eeg_request_context *work,
			struct eeg_thread_log *thread_log,
			const uint32_t *indexes)
{
	size_t kept = 0;

	eeg_for_each(move, &thread_log->moves) {
		if (move->ts < work->horizon &&
		    !(names_request(move->type) && indexes[move->request]))
			continue;
		if (names_request(move->type))
			move->request = indexes[move->request];
		move->order = (uint32_t)kept;
		if (move->request || !names_request(move->type) ||
		    move->type == EEG_MOVE_HEARD)
			thread_log->moves.items[kept++] = *move;
	}
	work->moves += thread_log->moves.count = kept;
	eeg_list_free(&thread_log->turns);
	if (!kept)
		eeg_list_free(&thread_log->moves);
}

static void carry_notes(struct finder *finder, const uint32_t *indexes)
{
	size_t kept = 1;

	for (size_t i = 1; i < finder->batch.notes.count; i++) {
		struct eeg_annotation note = finder->batch.notes.items[i];

		note.request = indexes[note.request];
		note.next = 0;
		if (note.request || note.when.ts >= finder->work.horizon)
			finder->batch.notes.items[kept++] = note;
	}
	finder->batch.notes.count = kept;
}

static void carry_over(struct finder *finder, const bool *stays,
		       const struct eeg_served *raw, size_t tail)
{
	struct eeg_request_context *work = &finder->work;
	struct eeg_served *all = finder->batch.all.items;
	uint32_t *indexes =
			 eeg_alloc(finder->batch.all.count, sizeof(*indexes)),
		 kept = 1;

	eeg_map_free(&work->carried);
	for (size_t index = 1; index < finder->batch.all.count; index++) {
		struct eeg_served request =
			index < tail ? all[index] : raw[index - tail];

		if (!stays[index])
			continue;
		request.is_settled |= index < tail;
		request.parent = indexes[request.parent];
		request.first_child = request.next_sibling =
			request.first_note = 0;
		request.is_selected = false;
		finder->cutter.sends.items[kept] =
			finder->cutter.sends.items[index];
		eeg_map_put(&work->carried, request.id, kept);
		indexes[index] = kept;
		all[kept++] = request;
	}
	finder->batch.all.count = finder->cutter.sends.count =
		work->first_new_index = kept;
	work->first_new_id = finder->cutter.ids;
	work->moves = 0;
	for (size_t thread = 0; thread < finder->batch.trace->threads.count;
	     thread++)
		carry_moves(work, &work->thread_logs[thread], indexes);
	carry_notes(finder, indexes);
	free(indexes);
}

static size_t size_of(const struct finder *finder)
{
	return finder->batch.all.count +
	       (finder->work.moves + finder->batch.notes.count) /
		       MOVES_PER_REQUEST;
}

/* `ts` is INT64_MAX for the last. */
static void take_batch(struct finder *finder, int64_t ts)
{
	struct eeg_requests *batch = &finder->batch;
	struct eeg_request_context *work = &finder->work;
	struct eeg_served *all = batch->all.items;
	size_t count = batch->all.count,
	       tail = ts == INT64_MAX ?
			      count :
			      count - (count - work->first_new_index) /
					      TAIL_DIVISOR;
	struct eeg_served *raw =
		memcpy(eeg_alloc(count - tail + 1, sizeof(*raw)), all + tail,
		       (count - tail) * sizeof(*raw));
	bool *stays = eeg_alloc(count, sizeof(*stays));

	work->horizon = tail < count ? eeg_outer_end(&all[tail])->ts : ts;
	for (size_t index = 1; index < count; index++)
		eeg_finish_request(&finder->cutter, &all[index],
				   ts == INT64_MAX);
	eeg_sift_moves(work);
	eeg_find_parents(work);
	eeg_find_queues(work);
	link_trees(finder, stays, tail);
	for (uint32_t index = 1; index < count; index++)
		if (!stays[index] && !all[index].parent &&
		    all[index].is_selected)
			take_tree(finder, index);
	eeg_list_sort_with(&batch->roots, eeg_compare_latencies, all);
	if (batch->roots.count)
		finder->query.take(finder->query.context, batch);
	batch->roots.count = 0;
	carry_over(finder, stays, raw, tail);
	finder->carried_size = size_of(finder);
	free(raw);
	free(stays);
}

static void feed(struct finder *finder, const struct eeg_event *event,
		 const eeg_links *links)
{
	eeg_cutter_feed(&finder->cutter, event, links);
	if (!event || size_of(finder) >= 2 * finder->carried_size +
						 finder->query.batch_size)
		take_batch(finder, event ? event->ts : INT64_MAX);
}

static void read_trace(struct finder *finder)
{
	const struct eeg_selection *selection = finder->selection;
	int64_t margin_ns =
		EEG_MAX(selection->to_ns - selection->from_ns, MARGIN_NS);
	struct eeg_selection wide = {
		.from_ns = EEG_MAX(selection->from_ns - margin_ns, 0),
		.to_ns = selection->to_ns ? selection->to_ns + margin_ns : 0
	};
	struct eeg_reader *reader = eeg_reader_new(finder->batch.trace, &wide);
	const struct eeg_event *event;

	do {
		event = eeg_reader_next(reader);
		feed(finder, event, eeg_reader_links(reader));
	} while (event);
	eeg_reader_free(reader);
}

void eeg_find_requests(struct eeg_requests *requests, struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       struct eeg_request_query query)
{
	static const eeg_links no_links;
	struct finder finder = {
		selection,
		query,
		{ .trace = trace },
		{ &finder.batch,
		  eeg_alloc(trace->threads.count,
			    sizeof(struct eeg_thread_log)),
		  .first_new_id = 1, .first_new_index = 1 },
		{ .work = &finder.work, .trace = trace, .figures = requests },
		{ .requests = requests, .wanted_id = query.wanted_id },
		0
	};

	eeg_graph_of(trace);
	finder.query.batch_size =
		query.batch_size ? query.batch_size : BATCH_SIZE;
	*requests = (struct eeg_requests){ .trace = trace,
					   .thread_traits = eeg_alloc(
						   trace->threads.count, 1) };
	finder.batch.thread_traits = requests->thread_traits;
	eeg_list_add(&requests->all, (struct eeg_served){ 0 });
	eeg_list_add(&requests->notes, (struct eeg_annotation){ 0 });
	eeg_list_add(&finder.batch.notes, (struct eeg_annotation){ 0 });
	eeg_cutter_begin(&finder.cutter);
	if (query.events) {
		eeg_for_each(event, query.events)
			feed(&finder, event, &no_links);
		feed(&finder, NULL, &no_links);
	} else {
		read_trace(&finder);
	}
	eeg_tally_finish(&finder.tally);
	for (size_t thread = 0; thread < trace->threads.count; thread++)
		eeg_list_free(&finder.work.thread_logs[thread].moves);
	free(finder.work.thread_logs);

	eeg_map_free(&finder.work.carried);
	eeg_wake_sieve_free(&finder.work.sieve);
	eeg_cutter_free(&finder.cutter);
	finder.batch.thread_traits = NULL;
	eeg_requests_free(&finder.batch);
}

void eeg_requests_free(struct eeg_requests *requests)
{
	eeg_for_each(operation, &requests->operations)
		eeg_histogram_free(&operation->latency);
	eeg_for_each(edge, &requests->edges)
		eeg_histogram_free(&edge->latency);
	eeg_for_each(contrast, &requests->contrasts)
		eeg_list_free(&contrast->differences);
	eeg_for_each(service, &requests->services) {
		eeg_histogram_free(&service->latency);
		for (size_t i = 0; i < EEG_STRATA; i++)
			eeg_list_free(&service->strata[i].roots);
	}
	free(requests->thread_traits);
	eeg_list_free(&requests->services);
	eeg_list_free(&requests->all);
	eeg_list_free(&requests->notes);
	eeg_list_free(&requests->roots);
	eeg_list_free(&requests->operations);
	eeg_list_free(&requests->edges);
	eeg_list_free(&requests->contrasts);
}
