/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The rows of requests. In the fleet, one is known by its process, the slot of
 * time in which it ended, and its turn there. Its own times would not do: they
 * shift by some nanoseconds until its file's next anchor has come.
 */
#include <inttypes.h>

#include "tools/analysis/serving.h"
#include "tools/analysis/stacks.h"
#include "tools/common/tables/rows.h"
#include "tools/render/json.h"
#include "tools/render/sentences.h"
#include "tools/render/text.h"
#include "tools/trace/timeline.h"

struct lister {
	struct eeg_tabulator *table;
	struct eeg_timeline *timelines;
	struct eeg_map turns; /* by process and slot */
};

/* On the clock of the process's own host. */
static int64_t local_ns(const struct lister *lister, eeg_ref row, int64_t ts)
{
	const struct eeg_trace *trace = lister->table->trace;
	const struct eeg_process *process = &trace->processes.rows[row];
	int64_t ns = process->start_ns;

	/* Each round leaves only the drift's part of the error. */
	for (int round = 0; round < 3; round++)
		ns += ts + eeg_overview(trace)->origin_ns -
		      eeg_aligned_ns(&lister->timelines[process->host], ns);
	return ns;
}

struct top_cause {
	char *function;
	char *file;
	uint64_t line;
	struct eeg_blamed blamed;
};

/* A lambda's name says nothing, so its nearest named caller stands for it. */
static void leave_anonymous(struct eeg_frame_walk *own)
{
	struct eeg_frame_walk caller = *own;

	while (*own->function == '<' && eeg_frame_next(&caller))
		if (caller.named && *caller.function != '<' &&
		    eeg_is_own_frame(&caller))
			*own = caller;
}

static struct top_cause find_top_cause(const struct eeg_tabulator *table,
				       const struct eeg_requests *requests,
				       uint32_t index)
{
	struct top_cause top = { 0 };
	struct eeg_frame_walk own;
	bool is_named;

	if ((table->wanted & EEG_WANTS_CAUSES) &&
	    requests->all.items[index].server.thread)
		top.blamed = eeg_blame_request(requests, index);
	is_named = eeg_find_own_frame(&own, table->trace, top.blamed.stack);
	if (is_named)
		leave_anonymous(&own);
	top.function = eeg_mend(is_named ? own.function : "");
	top.file = eeg_mend(is_named ? own.file : "");
	top.line = is_named ? own.line : 0;
	return top;
}

static void give_request(struct eeg_tabulator *table,
			 const struct eeg_requests *requests, uint32_t root,
			 uint32_t index, int64_t start_ns, int64_t position)
{
	const struct eeg_served *request = &requests->all.items[index];
	eeg_ref row = table->trace->threads.rows[eeg_inner_end(request)->thread]
			      .process;
	struct eeg_process_cells process = *eeg_process_cells(table, row);
	struct top_cause top = find_top_cause(table, requests, index);
	char *id = eeg_format("%016" PRIx64 "%016" PRIx64, request->trace_id[0],
			      request->trace_id[1]),
	     *tags;
	size_t size;
	FILE *out = eeg_open_text(&tags, &size);

	eeg_put_request_tags(&(struct eeg_json){ .out = out }, NULL, requests,
			     request);
	fclose(out);
	eeg_give_row(table, requests, EEG_NUMBER(request->id),
		     EEG_NUMBER_IF(request->parent,
				   requests->all.items[request->parent].id),
		     EEG_NUMBER(requests->all.items[root].id), EEG_TEXT(id),
		     EEG_TEXT(eeg_table_text(table, request->operation ?
							    request->operation :
							    request->service)),
		     EEG_TEXT(process.host), EEG_NUMBER(eeg_start_of(request)),
		     EEG_NUMBER(eeg_latency_of(request)),
		     EEG_TEXT(eeg_table_text(table, request->service)),
		     EEG_TEXT(eeg_table_text(table, request->pattern)),
		     EEG_TEXT(eeg_table_text(table, request->caller)),
		     EEG_TEXT(eeg_parentage_name(request->parentage)),
		     EEG_NUMBER_IF(request->status != EEG_NO_STATUS,
				   request->status),
		     EEG_NUMBER(!eeg_is_answered(request)),
		     EEG_NUMBER(request->bytes),
		     EEG_NUMBER(eeg_queued_ns(request)),
		     EEG_NUMBER_IF(request->behind, request->behind),
		     EEG_TEXT(tags), EEG_NUMBER(process.id),
		     EEG_NUMBER(table->trace->processes.rows[row].pid),
		     EEG_NUMBER(start_ns + process.to_wall_ns),
		     EEG_NUMBER(!!request->server.thread),
		     EEG_NUMBER(!!request->parent), EEG_TEXT(top.function),
		     EEG_TEXT(top.file), EEG_NUMBER_IF(top.line, top.line),
		     EEG_TEXT(top.blamed.ns ?
				      eeg_state_name(top.blamed.cause.state) :
				      ""),
		     EEG_NUMBER(top.blamed.ns),
		     EEG_NUMBER(eeg_stack_id(table, top.blamed.stack)),
		     EEG_NUMBER(position));
	free(top.function);
	free(top.file);
	free(id);
	free(tags);
}

static void offer_request(struct lister *lister,
			  const struct eeg_requests *requests, uint32_t root,
			  uint32_t index)
{
	struct eeg_tabulator *table = lister->table;
	const struct eeg_served *request = &requests->all.items[index];
	eeg_ref process =
		table->trace->threads.rows[eeg_inner_end(request)->thread]
			.process;
	int64_t slot_ns = eeg_slot_of(
		local_ns(lister, process, eeg_inner_end(request)->end));
	uint64_t key = process << 40 ^ (uint64_t)(slot_ns / EEG_SLOT_NS), turn;

	if ((table->left_out && table->left_out[process]) ||
	    (table->is_due && !table->is_due(table->context, process, slot_ns)))
		return;
	turn = eeg_map_get(&lister->turns, key);
	eeg_map_put(&lister->turns, key, turn + 1);
	give_request(table, requests, root, index,
		     local_ns(lister, process, eeg_start_of(request)),
		     slot_ns + (int64_t)turn);
}

static void offer_trees(void *lister, const struct eeg_requests *batch)
{
	eeg_for_each(root, &batch->roots)
		for (uint32_t index = *root; index;
		     index = eeg_next_in_tree(batch, *root, index, NULL))
			offer_request(lister, batch, *root, index);
}

void eeg_tabulate_requests(struct eeg_tabulator *table,
			   const struct eeg_selection *selection,
			   struct eeg_tree_sampling sampling)
{
	struct lister lister = { table, eeg_timelines_of(table->trace), { 0 } };
	struct eeg_requests requests;

	eeg_find_requests(&requests, table->trace, selection,
			  (struct eeg_request_query){ sampling,
						      .take = offer_trees,
						      .context = &lister });
	eeg_requests_free(&requests);
	eeg_map_free(&lister.turns);
	free(lister.timelines);
}
