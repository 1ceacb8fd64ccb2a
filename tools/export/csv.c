/* SPDX-License-Identifier: Apache-2.0 */
/* One of the SQL tables as CSV. An event has its stack's functions in a last
 * column. */
#include "tools/render/csv.h"

#include <inttypes.h>
#include <string.h>

#include "tools/common/tables/rows.h"
#include "tools/export/exporters.h"

struct writer {
	const struct eeg_export *job;
	struct eeg_tabulator table;
	EEG_LIST(char *) stacks; /* as cells */
	struct eeg_map stack_indexes;
	bool has_failed;
};

static void put_stack(struct writer *writer, int64_t id)
{
	uint64_t index;

	while (writer->table.new_stacks.count) {
		eeg_ref stack =
			writer->table.new_stacks
				.items[--writer->table.new_stacks.count];
		char *functions = eeg_functions_of(writer->job->trace, stack),
		     *cell;
		size_t size;
		FILE *out = eeg_open_text(&cell, &size);

		eeg_put_csv_text(out, functions);
		fclose(out);
		free(functions);
		eeg_list_add(&writer->stacks, cell);
		eeg_map_put(&writer->stack_indexes,
			    (uint64_t)eeg_stack_id(&writer->table, stack),
			    writer->stacks.count);
	}
	index = eeg_map_get(&writer->stack_indexes, (uint64_t)id);
	fprintf(writer->job->out, ",%s",
		index ? writer->stacks.items[index - 1] : "");
}

static void put_row(void *context, enum eeg_sheet_id id,
		    const struct eeg_cell *cells)
{
	struct writer *writer = context;
	FILE *out = writer->job->out;
	int64_t stack = 0;

	eeg_for_each_column(column, &eeg_sheets[id], EEG_IN_SQLITE) {
		const struct eeg_cell *cell =
			&cells[column - eeg_sheets[id].columns];

		fputs(cell > cells ? "," : "", out);
		if (cell->text && *cell->text)
			eeg_put_csv_text(out, cell->text);
		else if (!cell->text && !cell->is_null)
			fprintf(out, "%" PRId64, cell->number);
		if (!strcmp(column->name, "stack_id"))
			stack = cell->number;
	}
	if (id == EEG_SHEET_events)
		put_stack(writer, stack);
	fputs("\r\n", out);
	writer->has_failed = ferror(out);
}

bool eeg_export_csv(const struct eeg_export *job)
{
	const struct eeg_sheet *sheet = &eeg_sheets[job->sheet];
	struct writer writer = { job,
				 .table = { .trace = job->trace,
					    .wanted = EEG_WANTS(job->sheet) |
						      EEG_WANTS_COLUMNS,
					    .take_row = put_row,
					    .context = &writer } };

	eeg_for_each_column(column, sheet, EEG_IN_SQLITE)
		fprintf(job->out, "%s%s", column > sheet->columns ? "," : "",
			column->name);
	fputs(job->sheet == EEG_SHEET_events ? ",stack\r\n" : "\r\n", job->out);
	eeg_tabulate(&writer.table, job->selection, job->sampling,
		     &writer.has_failed);
	eeg_for_each(stack, &writer.stacks)
		free(*stack);
	eeg_list_free(&writer.stacks);
	eeg_map_free(&writer.stack_indexes);
	eeg_tabulator_free(&writer.table);
	return true;
}
