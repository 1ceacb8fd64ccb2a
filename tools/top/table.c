/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/table.h"

#include <string.h>

#include "tools/render/text.h"
#include "tools/top/joining.h"

#define PLAIN_THREADS 100
#define PLAIN_ROWS 8

static bool matches(const struct eeg_top_table *table, const json_t *row)
{
	bool found = !*table->filter ||
		     strcasestr(eeg_text_in(row, "program"), table->filter);

	for (const struct eeg_column *column = table->view->columns;
	     !found && column->title; column++) {
		char *text;

		if (column->format > EEG_FORMAT_TAGS &&
		    column->format != EEG_FORMAT_ID)
			continue;
		text = eeg_cell_text(table->view, column, row, NULL);
		found = strcasestr(text, table->filter);
		free(text);
	}
	return found;
}

/* Amounts go from the largest; names and ids from the first. */
static int compare_fields(const struct eeg_view *view,
			  const struct eeg_column *column, const json_t *a,
			  const json_t *b)
{
	char *a_text, *b_text;
	int order;

	if (column->format >= EEG_FORMAT_HISTORY)
		return EEG_ORDER(eeg_number_in(b, column->field),
				 eeg_number_in(a, column->field)) *
		       (strstr(column->field, "id") &&
					column->format == EEG_FORMAT_ID ?
				-1 :
				1);
	a_text = eeg_cell_text(view, column, a, NULL);
	b_text = eeg_cell_text(view, column, b, NULL);
	order = !*a_text != !*b_text ? EEG_ORDER(!*a_text, !*b_text) :
				       strverscmp(a_text, b_text);
	free(a_text);
	free(b_text);
	return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const json_t *a = *(const json_t *const *)left,
		     *b = *(const json_t *const *)right;
	const struct eeg_top_table *table = context;
	const struct eeg_view *view = table->view;
	int order =
		compare_fields(view, &view->columns[table->order.column], a, b);

	for (const char *const *field = view->identity; !order && *field;
	     field++) {
		order = strverscmp(eeg_text_in(a, *field),
				   eeg_text_in(b, *field));
		order = order ? order :
				EEG_ORDER(eeg_number_in(a, *field),
					  eeg_number_in(b, *field));
	}
	return table->order.is_inverted ? -order : order;
}

void eeg_table_fill(struct eeg_top_table *table)
{
	json_t *row;
	size_t index;

	json_array_foreach(json_object_get(table->snapshot, table->view->list),
			   index, row)
		if (matches(table, row))
			eeg_list_add(&table->rows, row);
	eeg_list_sort_with(&table->rows, compare_rows, table);
}

static bool has_several_hosts(const json_t *snapshot)
{
	const json_t *processes = json_object_get(snapshot, "processes");
	json_t *process;
	size_t index;

	json_array_foreach(processes, index, process)
		if (strcmp(eeg_text_in(process, "host"),
			   eeg_text_in(json_array_get(processes, 0), "host")) !=
		    0)
			return true;
	return false;
}

static size_t natural_width(const struct eeg_top_table *table,
			    const struct eeg_column *column, size_t first,
			    size_t count)
{
	/* So that columns do not jump as figures change. */
	size_t width = EEG_MAX(
		strlen(column->title),
		column->format == EEG_FORMAT_DURATION ? strlen("1.25 ms") : 0);

	if ((column->format == EEG_FORMAT_HOST &&
	     !has_several_hosts(table->snapshot)) ||
	    (column->format == EEG_FORMAT_HISTORY &&
	     (!table->pasts ||
	      json_is_false(json_object_get(table->snapshot, "live")))))
		return 0;
	for (size_t i = first; i < table->rows.count && i - first < count;
	     i++) {
		char *text = eeg_cell_text(table->view, column,
					   table->rows.items[i], table->pasts);

		width = EEG_MAX(width, eeg_columns(text));
		free(text);
	}
	return width;
}

static size_t least_width(const struct eeg_top_table *table, size_t index)
{
	size_t narrowest = table->view->columns[index].narrowest;

	return narrowest ? EEG_MIN(table->widths[index], narrowest) :
			   table->widths[index];
}

static size_t total_width(const struct eeg_top_table *table, bool least)
{
	size_t total = 0;

	for (size_t i = 0; i < EEG_VIEW_COLUMNS_MAX; i++)
		if (table->widths[i])
			total += (least ? least_width(table, i) :
					  table->widths[i]) +
				 (total > 0);
	return total;
}

void eeg_table_fit(struct eeg_top_table *table, size_t first, size_t count,
		   size_t width)
{
	const struct eeg_column *columns = table->view->columns;
	size_t *widths = table->widths, chosen;

	for (size_t i = 0; columns[i].title; i++)
		widths[i] = natural_width(table, &columns[i], first, count);
	while (width && total_width(table, true) > width) {
		chosen = EEG_VIEW_COLUMNS_MAX - 1;
		for (size_t i = 0; columns[i].title; i++)
			if (widths[i] && i != table->order.column &&
			    columns[i].spareness > columns[chosen].spareness)
				chosen = i;
		if (!widths[chosen])
			break;
		widths[chosen] = 0;
	}
	for (size_t total = total_width(table, false); width && total > width;
	     total--) {
		chosen = 0;
		for (size_t i = 0; columns[i].title; i++)
			if (widths[i] - least_width(table, i) >
			    widths[chosen] - least_width(table, chosen))
				chosen = i;
		widths[chosen] -= widths[chosen] > least_width(table, chosen);
	}
}

/* Takes out what says least, for as long as it is too wide. */
static void shorten(char *text, const struct eeg_column *column, size_t width)
{
	static const char *const fillers[] = { "pthread_", "after " };
	char *found =
		strstr(column->field, "function") ? strstr(text, " (") : NULL;

	if (found && eeg_columns(text) > width)
		*found = '\0';
	for (size_t i = 0;
	     column->format == EEG_FORMAT_CALL && i < EEG_COUNT_OF(fillers);
	     i++)
		if (eeg_columns(text) > width &&
		    (found = strstr(text, fillers[i])))
			memmove(found, found + strlen(fillers[i]),
				strlen(found) - strlen(fillers[i]) + 1);
}

char *eeg_table_cell(const struct eeg_top_table *table, const json_t *row,
		     size_t index)
{
	const struct eeg_column *column = &table->view->columns[index];
	char *text = row ? eeg_cell_text(table->view, column, row,
					 table->pasts) :
			   eeg_format("%s", column->title),
	     *cell;
	size_t width = table->widths[index];

	int padding;

	shorten(text, column, width);
	if (eeg_columns(text) > width) {
		cell = eeg_format(
			"%.*s~", (int)eeg_fitting_bytes(text, width - 1), text);
		free(text);
		text = cell;
	}
	padding = (int)(width - eeg_columns(text));
	cell = eeg_format("%*s%s%*s", eeg_is_numeric(column) ? padding : 0, "",
			  text, eeg_is_numeric(column) ? 0 : padding, "");
	free(text);
	return cell;
}

static void put_line(const struct eeg_top_table *table, const json_t *row)
{
	char *line;
	size_t size;
	FILE *out = eeg_open_text(&line, &size);

	for (size_t i = 0; i < EEG_VIEW_COLUMNS_MAX; i++) {
		char *cell =
			table->widths[i] ? eeg_table_cell(table, row, i) : NULL;

		if (cell)
			fprintf(out, "%s ", cell);
		free(cell);
	}
	fclose(out);
	while (size && line[size - 1] == ' ')
		size--;
	printf("%.*s\n", (int)size, line);
	free(line);
}

static void put_table(const json_t *snapshot, const struct eeg_view *view,
		      size_t limit)
{
	struct eeg_top_table table = { .view = view,
				       .snapshot = snapshot,
				       .order = { eeg_measure_column(view),
						  false },
				       .filter = "" };

	eeg_table_fill(&table);
	eeg_table_fit(&table, 0, limit, 0);
	if (table.rows.count) {
		putchar('\n');
		put_line(&table, NULL);
	} else if (limit == SIZE_MAX) {
		printf("\n%s\n", view->emptiness);
	}
	for (size_t i = 0; i < EEG_MIN(table.rows.count, limit); i++)
		put_line(&table, table.rows.items[i]);
	if (table.rows.count > limit)
		printf("... and %zu more (--view %s)\n",
		       table.rows.count - limit, view->name);
	eeg_list_free(&table.rows);
}

void eeg_put_tables(const json_t *snapshot, const struct eeg_view *only)
{
	char *headline = eeg_headline(snapshot);

	puts(headline);
	free(headline);
	for (const struct eeg_view *view = eeg_views;
	     view < eeg_views + EEG_VIEWS; view++)
		if (!only || view == only)
			put_table(snapshot, view,
				  only		    ? SIZE_MAX :
				  view == eeg_views ? PLAIN_THREADS :
						      PLAIN_ROWS);
}
