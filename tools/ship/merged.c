/* SPDX-License-Identifier: Apache-2.0 */
/* Shipping a merged file. It is sent whole each time. */
#include "tools/render/words.h"
#include "tools/ship/shipper.h"

struct loader {
	struct eeg_shipper *shipper;
	struct eeg_tabulator table;
};

static void take_row(void *context, enum eeg_sheet_id sheet,
		     const struct eeg_cell *cells)
{
	struct loader *loader = context;

	eeg_batch_row(loader->shipper, sheet, cells);
	if ((sheet != EEG_SHEET_events && sheet != EEG_SHEET_requests) ||
	    !eeg_batch_is_full(loader->shipper))
		return;
	eeg_tabulate_stacks(&loader->table);
	eeg_send_batches(loader->shipper, EEG_SHEETS);
	loader->shipper->has_failed |= eeg_is_stopping;
}

/* A process's own file gives its events other keys, so the two must not mix. */
static uint64_t leave_out_shipped(struct loader *loader, bool *is_left_out)
{
	const struct eeg_trace *trace = loader->table.trace;
	int64_t *ids = eeg_alloc(trace->processes.count, sizeof(*ids));
	struct eeg_map holdings = { 0 };
	uint64_t count = 0;

	for (eeg_ref row = 1; row < trace->processes.count; row++)
		ids[row] = eeg_process_cells(&loader->table, row)->id;
	eeg_ask_holdings(loader->shipper, ids, trace->processes.count,
			 &holdings);
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		uint64_t holding = eeg_map_get(&holdings, (uint64_t)ids[row]);

		is_left_out[row] = holding && holding != EEG_HOLDS_MERGED;
		count += is_left_out[row];
	}
	eeg_map_free(&holdings);
	free(ids);
	return count;
}

void eeg_ship_merged(struct eeg_shipper *shipper, struct eeg_trace *trace)
{
	static const struct eeg_selection everything;
	bool *is_left_out = eeg_alloc(trace->processes.count, sizeof(bool));
	struct loader loader = { shipper,
				 { .trace = trace,
				   .take_row = take_row,
				   .context = &loader,
				   .left_out = is_left_out } };
	uint64_t left_out = leave_out_shipped(&loader, is_left_out);

	if (left_out)
		eeg_warn(
			"%s: left out %s that the fleet has from process files",
			trace->path ? trace->path : "the archive",
			eeg_plural_words(left_out, "process", "processes")
				.text);
	/* The processes go first, to bar those files from then on. */
	loader.table.wanted = EEG_WANTS(EEG_SHEET_processes);
	eeg_tabulate(&loader.table, &everything,
		     (struct eeg_tree_sampling){ 0 }, &shipper->has_failed);
	eeg_send_batches(shipper, EEG_SHEETS);
	loader.table.wanted =
		EEG_WANTS(EEG_SHEET_events) | EEG_WANTS(EEG_SHEET_folded) |
		EEG_WANTS(EEG_SHEET_connections) | EEG_WANTS(EEG_SHEET_tags) |
		EEG_WANTS_CAUSES |
		(shipper->leaves_requests_out ? 0 :
						EEG_WANTS(EEG_SHEET_requests));
	eeg_tabulate(&loader.table, &everything,
		     (struct eeg_tree_sampling){ 0 }, &shipper->has_failed);
	eeg_tabulate_stacks(&loader.table);
	eeg_send_batches(shipper, EEG_SHEETS);
	eeg_tabulator_free(&loader.table);
	free(is_left_out);
}
