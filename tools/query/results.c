/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/query/results.h"

#include <string.h>
#include <unistd.h>

#include "tools/render/csv.h"
#include "tools/render/text.h"

/* A longer answer is not held back to be aligned. */
#define ALIGNED_CELLS_MAX 100000
#define GAP 2

void eeg_add_column(struct eeg_results *results, const char *name)
{
	eeg_list_add(&results->names, eeg_format("%s", name));
}

static void put_plain(const struct eeg_results *results, size_t column,
		      const char *text, bool is_number)
{
	bool is_csv = results->style == EEG_STYLE_CSV;

	if (text && is_csv && !is_number)
		eeg_put_csv_text(stdout, text);
	else if (text)
		eeg_put_text(stdout, text);
	fputs(column + 1 < results->names.count ? (is_csv ? "," : "\t") :
	      is_csv				? "\r\n" :
						  "\n",
	      stdout);
}

static void begin_json(struct eeg_results *results)
{
	if (results->cells)
		return;
	results->json = (struct eeg_json){ .out = stdout };
	eeg_json_open_array(&results->json, NULL);
}

static void put_json(struct eeg_results *results, size_t column,
		     const char *text, bool is_number)
{
	const char *key = results->names.items[column];
	struct eeg_json *json = &results->json;

	begin_json(results);
	if (!column) {
		eeg_json_break_line(json);
		eeg_json_open_object(json, NULL);
	}
	/* JSON has no infinity. */
	if (text && is_number && !text[strspn(text, "0123456789+-.eE")])
		fputs(text, eeg_json_member(json, key));
	else if (text)
		eeg_json_text(json, key, text);
	else
		eeg_json_null(json, key);
	if (column + 1 == results->names.count)
		eeg_json_close_object(json);
}

static void end_json(struct eeg_results *results)
{
	begin_json(results);
	if (results->cells)
		eeg_json_break_line(&results->json);
	eeg_json_close_array(&results->json);
	eeg_json_end_line(&results->json);
}

static void put_aligned(struct eeg_results *results)
{
	size_t count = EEG_MAX(results->names.count, 1),
	       *widths = eeg_alloc(count, sizeof(*widths));

	for (size_t i = 0; i < results->held.count; i++)
		widths[i % count] =
			EEG_MAX(widths[i % count],
				eeg_columns(results->held.items[i].text));
	for (size_t i = 0; i < results->held.count; i++) {
		const struct eeg_held_cell *cell = &results->held.items[i];
		bool is_right = (i < count && i + count < results->held.count ?
					 cell + count :
					 cell)
					->is_number,
		     is_last = i % count + 1 == count;
		int padding =
			(int)(widths[i % count] - eeg_columns(cell->text));

		printf("%*s%s%*s%s", is_right ? padding : 0, "", cell->text,
		       is_last ? 0 : GAP + (is_right ? 0 : padding), "",
		       is_last ? "\n" : "");
	}
	eeg_for_each(cell, &results->held)
		free(cell->text);
	eeg_list_free(&results->held);
	free(widths);
}

static void put_cell(struct eeg_results *results, size_t column,
		     const char *text, bool is_number)
{
	static int on_terminal = -1;

	if (on_terminal < 0)
		on_terminal = isatty(STDOUT_FILENO);
	if (results->style == EEG_STYLE_CSV || !on_terminal) {
		put_plain(results, column, text, is_number);
		return;
	}
	if (!column && results->held.count > ALIGNED_CELLS_MAX)
		put_aligned(results);
	eeg_list_add(&results->held,
		     (struct eeg_held_cell){ eeg_escape(text ? text : ""),
					     is_number });
}

static void put_names(struct eeg_results *results)
{
	for (size_t column = 0;
	     column < results->names.count && !results->cells; column++)
		put_cell(results, column, results->names.items[column], false);
}

void eeg_add_cell(struct eeg_results *results, const char *text, bool is_number)
{
	size_t column = results->cells % results->names.count;

	if (results->style == EEG_STYLE_JSON) {
		put_json(results, column, text, is_number);
	} else {
		put_names(results);
		put_cell(results, column, text, is_number);
	}
	results->cells++;
}

void eeg_end_results(struct eeg_results *results)
{
	if (results->style != EEG_STYLE_JSON)
		put_names(results);
	else if (results->names.count)
		end_json(results);
	if (results->held.count)
		put_aligned(results);
	eeg_for_each(name, &results->names)
		free(*name);
	eeg_list_free(&results->names);
	results->cells = 0;
}
