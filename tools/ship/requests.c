/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/ship/requests.h"

#include <time.h>

#include "format/process_file.h"
#include "tools/base/proc.h"

/* A request that lasts longer may have lost its start. */
#define MARGIN_NS 30000000000
/* The files are read one after another, so their very ends do not match. */
#define SETTLING_NS 1000000000
/* Rounds take this share of a CPU, unless that would part them by more than
 * the longest pause. */
#define SHARE_DIVISOR 20
#define LONGEST_PAUSE_NS 60000000000

struct round {
	struct eeg_rounds *rounds;
	struct eeg_tabulator table;
	struct span {
		struct eeg_request_source *source;
		int64_t cut_ns;
		bool has_rows;
	} * spans; /* by process */
};

void eeg_rounds_add(struct eeg_rounds *rounds, int64_t id, const char *path,
		    int64_t cut_ns)
{
	if (eeg_map_get(&rounds->indexes, (uint64_t)id))
		return;
	eeg_list_add(&rounds->sources,
		     (struct eeg_request_source){ id, eeg_format("%s", path),
						  .cut_ns = cut_ns });
	eeg_map_put(&rounds->indexes, (uint64_t)id, rounds->sources.count);
}

static struct eeg_request_source *source_of(const struct eeg_rounds *rounds,
					    int64_t id)
{
	uint64_t number = eeg_map_get(&rounds->indexes, (uint64_t)id);

	return number ? &rounds->sources.items[number - 1] : NULL;
}

void eeg_rounds_end(struct eeg_rounds *rounds, int64_t id, bool is_sure)
{
	struct eeg_request_source *source = source_of(rounds, id);

	if (!source)
		return;
	source->has_ended = true;
	source->is_complete = is_sure;
}

static bool is_due(void *context, eeg_ref process, int64_t slot_ns)
{
	struct round *round = context;
	struct span *span = &round->spans[process];
	bool is = span->source && slot_ns >= span->source->cut_ns &&
		  slot_ns < span->cut_ns &&
		  !round->rounds->shipper->has_failed && !eeg_is_stopping;

	span->has_rows |= is;
	return is;
}

static void take_row(void *context, enum eeg_sheet_id sheet,
		     const struct eeg_cell *cells)
{
	struct round *round = context;

	eeg_batch_row(round->rounds->shipper, sheet, cells);
	if (sheet != EEG_SHEET_requests ||
	    !eeg_batch_is_full(round->rounds->shipper))
		return;
	eeg_tabulate_stacks(&round->table);
	eeg_send_batches(round->rounds->shipper, EEG_SHEETS);
}

/* The file of a process that cannot be seen running ends at its last call. */
static int64_t choose_cut(const struct eeg_request_source *source,
			  const struct eeg_process *process)
{
	if (source->is_complete)
		return INT64_MAX;
	return source->has_ended || source->end_ns == process->end_ns ?
		       eeg_slot_of(process->end_ns) + EEG_SLOT_NS :
		       eeg_slot_of(process->end_ns - SETTLING_NS);
}

static void send_requests(struct eeg_rounds *rounds, struct eeg_trace *trace)
{
	struct round round = { rounds,
			       { .trace = trace,
				 .wanted = EEG_WANTS_CAUSES,
				 .take_row = take_row,
				 .context = &round,
				 .is_due = is_due },
			       eeg_alloc(trace->processes.count,
					 sizeof(struct span)) };

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		struct span *span = &round.spans[row];

		span->source = source_of(
			rounds, eeg_process_cells(&round.table, row)->id);
		if (span->source)
			span->cut_ns = choose_cut(span->source,
						  &trace->processes.rows[row]);
	}
	eeg_tabulate_requests(&round.table, &(struct eeg_selection){ 0 },
			      (struct eeg_tree_sampling){ 0 });
	eeg_tabulate_stacks(&round.table);
	for (eeg_ref row = 1; row < trace->processes.count && !eeg_is_stopping;
	     row++) {
		const struct span *span = &round.spans[row];

		if (!span->source)
			continue;
		span->source->cut_ns =
			EEG_MAX(span->source->cut_ns, span->cut_ns);
		span->source->end_ns = trace->processes.rows[row].end_ns;
		if (span->has_rows)
			eeg_give_row(&round.table, progress,
				     EEG_NUMBER(span->source->id),
				     EEG_NUMBER(EEG_CUT_STREAM),
				     EEG_NUMBER(span->cut_ns));
	}
	eeg_tabulator_free(&round.table);
	free(round.spans);
}

/* The follower has told of any file that is damaged or gone. */
static void run_round(struct eeg_rounds *rounds)
{
	int64_t now_ns = (int64_t)eeg_now_ns();
	clock_t before = clock();
	eeg_inputs inputs = { 0 };
	struct eeg_trace trace;

	eeg_trace_init(&trace);
	eeg_for_each(source, &rounds->sources)
		if (eeg_find_inputs(&trace, source->path, &inputs)) {
			eeg_list_last(&inputs)->named = false;
			eeg_list_last(&inputs)->tail_ns =
				source->end_ns ?
					now_ns - rounds->began_ns +
						SETTLING_NS + MARGIN_NS :
					0;
		}
	if (inputs.count &&
	    eeg_trace_merge(&trace, &inputs, &(struct eeg_merge_options){ 0 }))
		send_requests(rounds, &trace);
	eeg_inputs_free(&inputs);
	eeg_trace_free(&trace);
	rounds->began_ns = now_ns;
	rounds->due_ns =
		now_ns +
		EEG_MIN((clock() - before) * (1000000000 / CLOCKS_PER_SEC) *
				SHARE_DIVISOR,
			LONGEST_PAUSE_NS);
}

static void forget_ended(struct eeg_rounds *rounds)
{
	size_t kept = 0;

	eeg_map_free(&rounds->indexes);
	eeg_for_each(source, &rounds->sources) {
		if (source->has_ended) {
			free(source->path);
			continue;
		}
		rounds->sources.items[kept++] = *source;
		eeg_map_put(&rounds->indexes, (uint64_t)source->id, kept);
	}
	rounds->sources.count = kept;
}

void eeg_rounds_attend(struct eeg_rounds *rounds, bool is_last)
{
	struct eeg_shipper *shipper = rounds->shipper;

	if (shipper->has_failed || eeg_is_stopping ||
	    (!is_last && (int64_t)eeg_now_ns() < rounds->due_ns))
		return;
	if (rounds->has_connections && !shipper->leaves_requests_out)
		run_round(rounds);
	if (!eeg_is_stopping)
		eeg_append_bytes(&shipper->batches[EEG_SHEET_processes],
				 rounds->completions.items,
				 rounds->completions.count);
	rounds->completions.count = 0;
	eeg_send_batches(shipper, EEG_SHEETS);
	forget_ended(rounds);
}

void eeg_rounds_free(struct eeg_rounds *rounds)
{
	eeg_for_each(source, &rounds->sources)
		free(source->path);
	eeg_list_free(&rounds->sources);
	eeg_list_free(&rounds->completions);
	eeg_map_free(&rounds->indexes);
}
