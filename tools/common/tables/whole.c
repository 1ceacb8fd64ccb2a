/* SPDX-License-Identifier: Apache-2.0 */
/* The rows of a whole trace. */
#include "tools/common/tables/rows.h"
#include "tools/graph/reader.h"
#include "tools/render/diagnostics.h"
#include "tools/render/text.h"

/* In a merged file an event is known by its thread, its start, and its turn
 * among those that share both. */
struct turn {
	int64_t start_ns;
	uint32_t count;
};

#define TURN_BITS 8

static struct eeg_record_place place_of(const struct eeg_trace *trace,
					const struct eeg_event *event,
					struct turn *turn)
{
	uint64_t serial = trace->threads.rows[event->thread].serial;

	*turn = (struct turn){ event->start_ns,
			       turn->start_ns == event->start_ns ?
				       turn->count + 1 :
				       0 };
	return (struct eeg_record_place){
		.stream = (uint32_t)(serial ^ serial >> 32) +
			  (turn->count >> TURN_BITS << 24),
		.position = (uint64_t)event->start_ns << TURN_BITS |
			    (uint8_t)turn->count
	};
}

static bool is_left_out(const struct eeg_tabulator *table, eeg_ref process)
{
	return table->left_out && table->left_out[process];
}

static void give_events(struct eeg_tabulator *table,
			const struct eeg_selection *selection,
			const bool *has_failed)
{
	struct eeg_reader *reader = eeg_reader_new(table->trace, selection);
	struct turn *turns =
		eeg_alloc(table->trace->threads.count, sizeof(*turns));
	const struct eeg_event *event;

	do {
		event = eeg_reader_next(reader);
		if (event &&
		    is_left_out(
			    table,
			    table->trace->threads.rows[event->thread].process))
			continue;
		if (event && (table->wanted & EEG_WANTS(EEG_SHEET_connections)))
			eeg_total_event(table, event);
		if (event && eeg_kind_is_shown(event->kind) &&
		    (table->wanted & EEG_WANTS(EEG_SHEET_events)))
			eeg_tabulate_event(table, event,
					   place_of(table->trace, event,
						    &turns[event->thread]),
					   !event->unfinished);
		eeg_for_each(link, eeg_reader_links(reader))
			if (table->wanted & EEG_WANTS(EEG_SHEET_links))
				eeg_give_row(
					table, links,
					EEG_TEXT(eeg_link_name(link->type)),
					EEG_NUMBER(link->from.id),
					EEG_NUMBER(link->to),
					EEG_NUMBER(link->delay_ns),
					EEG_TEXT(eeg_evidence_name(
						link->evidence)));
	} while (event && !*has_failed);
	eeg_tabulate_connections(table);
	eeg_reader_free(reader);
	free(turns);
}

static void give_diagnostics(struct eeg_tabulator *table,
			     const struct eeg_selection *selection)
{
	eeg_diagnostics diagnostics =
		eeg_find_diagnostics(table->trace, selection, NULL);

	eeg_for_each(lack, &diagnostics) {
		char *text = eeg_mend(lack->text);

		eeg_give_row(table, lacks, EEG_TEXT(lack->kind),
			     EEG_TEXT(text));
		free(text);
	}
	eeg_diagnostics_free(&diagnostics);
}

static void give_processes(struct eeg_tabulator *table,
			   const struct eeg_selection *selection)
{
	const struct eeg_trace *trace = table->trace;

	/* Folded calls have no times, so no window can be said to hold them. */
	eeg_for_each_row(fold, &trace->folds)
		if ((table->wanted & EEG_WANTS(EEG_SHEET_folded)) &&
		    !eeg_selection_has_window(selection) &&
		    !is_left_out(table, fold->process) &&
		    eeg_selects_process(selection, trace,
					&trace->processes.rows[fold->process]))
			eeg_tabulate_fold(table, fold);
	eeg_for_each_row(process, &trace->processes) {
		eeg_ref row = eeg_row_number(&trace->processes, process);

		if (process->left_out || is_left_out(table, row) ||
		    !eeg_selects_process(selection, trace, process))
			continue;
		if (table->wanted & EEG_WANTS(EEG_SHEET_tags))
			eeg_tabulate_tags(table, row);
		if (table->wanted & EEG_WANTS(EEG_SHEET_processes))
			eeg_tabulate_process(
				table, row,
				(struct eeg_shipment){
					.lost_events =
						process->lost_calls +
						process->overwritten_calls,
					.is_merged = true });
	}
}

void eeg_tabulate(struct eeg_tabulator *table,
		  const struct eeg_selection *selection,
		  struct eeg_tree_sampling sampling, const bool *has_failed)
{
	const struct eeg_trace *trace = table->trace;

	give_processes(table, selection);
	if (table->wanted &
	    (EEG_WANTS(EEG_SHEET_events) | EEG_WANTS(EEG_SHEET_links) |
	     EEG_WANTS(EEG_SHEET_connections)))
		give_events(table, selection, has_failed);
	if (table->wanted & EEG_WANTS(EEG_SHEET_requests))
		eeg_tabulate_requests(table, selection, sampling);
	if (table->wanted & EEG_WANTS(EEG_SHEET_lacks))
		give_diagnostics(table, selection);
	eeg_for_each_row(host, &trace->hosts)
		if (table->wanted & EEG_WANTS(EEG_SHEET_hosts))
			eeg_give_row(
				table, hosts,
				EEG_TEXT(eeg_table_text(table, host->name)),
				EEG_NUMBER(host->offset_ns),
				EEG_NUMBER(host->drift_ppb),
				EEG_NUMBER_IF(host->error_bound_ns >= 0,
					      host->error_bound_ns));
	if (!(table->wanted & EEG_WANTS(EEG_SHEET_stacks)))
		return;
	eeg_for_each_row(site, &trace->sites)
		if (eeg_selection_is_all(selection))
			eeg_stack_id(table, site->stack);
	eeg_tabulate_stacks(table);
}
