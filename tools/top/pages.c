/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/pages.h"

#include <string.h>

#include "tools/top/joining.h"
#include "tools/trace/frames.h"

#define CAPTION_HISTORY_WIDTH 20

/* Frees the text. */
static void put_line(FILE *out, char *text)
{
	text = eeg_showable(text);
	fprintf(out, "%s\n", text);
	free(text);
}

static void put_stack(FILE *out, const char *title, const json_t *stack)
{
	json_t *frame;
	size_t index;

	if (json_array_size(stack))
		fprintf(out, "\n%s\n", title);
	json_array_foreach(stack, index, frame) {
		const char *file = eeg_text_in(frame, "file");

		put_line(out, eeg_format(*file ? "  %s (%s:%.0f)" : "  %s (%s)",
					 eeg_text_in(frame, "function"),
					 eeg_leaf_name(
						 *file ? file :
							 eeg_text_in(frame,
								     "module")),
					 eeg_number_in(frame, "line")));
	}
}

static void put_awaited(FILE *out, const json_t *snapshot, const json_t *row)
{
	const json_t *awaited = json_object_get(row, "waits_for");
	json_t *thread;
	size_t index;

	json_array_foreach(json_object_get(snapshot, "threads"), index,
			   thread) {
		char *title;

		if (!json_is_object(awaited) ||
		    eeg_row_key(eeg_views, thread) !=
			    eeg_row_key(eeg_views, awaited))
			continue;
		title = eeg_showable(eeg_format(
			"It waits%s for thread %.0f of %s, %s %s",
			json_is_true(json_object_get(awaited, "is_guess")) ?
				", probably," :
				"",
			eeg_number_in(thread, "tid"),
			eeg_text_in(thread, "program"),
			*eeg_text_in(thread, "name") ? "which is in" :
						       "whose last call was",
			eeg_text_in(thread, "last")));
		put_stack(out, title, json_object_get(thread, "stack"));
		free(title);
	}
}

char *eeg_details_page(const struct eeg_top_table *table, const json_t *row)
{
	char *page;
	size_t size;
	FILE *out = eeg_open_text(&page, &size);

	for (const struct eeg_column *column = table->view->columns;
	     column->title; column++) {
		char *text =
			column->format == EEG_FORMAT_SHARES ?
				eeg_shares_text(row) :
			column->format == EEG_FORMAT_HISTORY ?
				eeg_sparkline(table->pasts, table->view, row,
					      EEG_HISTORY_SECONDS) :
				eeg_cell_text(table->view, column, row, NULL);

		if (*text)
			fprintf(out, "%-14s%s\n", column->title, text);
		free(text);
	}
	if (json_object_get(row, "waits_for") && *eeg_text_in(row, "object"))
		put_line(out, eeg_format("%-14s%s", "ON",
					 eeg_text_in(row, "object")));
	put_stack(out, "Stack", json_object_get(row, "stack"));
	put_stack(out, "Worst hold from", json_object_get(row, "holder_stack"));
	put_stack(out, "Waited for from", json_object_get(row, "waiter_stack"));
	put_awaited(out, table->snapshot, row);
	fclose(out);
	return page;
}

char *eeg_row_caption(const struct eeg_top_table *table, const json_t *row)
{
	char *line = eeg_sparkline(table->pasts, table->view, row,
				   CAPTION_HISTORY_WIDTH),
	     *shares = eeg_shares_text(row);
	char *caption = eeg_format(
		"[%s] %s%s", line, shares,
		*shares ? "" :
			  eeg_text_in(row, json_object_get(row, "function") ?
						   "function" :
						   "waiter_function"));

	free(line);
	free(shares);
	return eeg_showable(caption);
}

char *eeg_help_page(void)
{
	char *page;
	size_t size;
	FILE *out = eeg_open_text(&page, &size);

	fputs("Keys\n"
	      "  1-9, Tab       choose the view          p, Space   pause, or "
	      "go on\n"
	      "  Up, Down       choose a row             /          filter; "
	      "Esc clears it\n"
	      "  Enter          its details and stack    < >        sort by "
	      "another column\n"
	      "  !              what the figures lack    I          invert the "
	      "order\n"
	      "  ?, F1          this help                q          go back, "
	      "or quit\n"
	      "\n"
	      "Columns\n"
	      "  RUNQ%          time spent ready to run, but waiting for a "
	      "CPU\n"
	      "  CALL, FOR      the call that it is in now, and for how long\n"
	      "  WAITS FOR      a thread's id (? if likely, @ on another "
	      "host), or a channel\n"
	      "  BUSY IN        its own function with most samples\n"
	      "  TIME%          time inside the call, added up over threads\n"
	      "  NOW            threads that are waiting for the lock now\n"
	      "  TIME           where its time went, an eighth to each letter:",
	      out);
	for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
		fprintf(out, "%s%c %-23s", i % 3 ? "" : "\n    ",
			EEG_ACTIVITY_LETTERS[i], eeg_activity_words(i));
	fputc('\n', out);
	fclose(out);
	return page;
}
