/* SPDX-License-Identifier: Apache-2.0 */
/* Drawing the screen. */
#include "tools/top/screen.h"

#include <curses.h>
#include <string.h>

#include "tools/render/text.h"
#include "tools/top/joining.h"
#include "tools/top/pages.h"
#include "tools/top/terminal.h"

#define TITLES_LINE 2
/* The caption and the keys, and above them any warning. */
#define FOOT_LINES 2

/* Frees the text. */
static void put(enum eeg_style style, char *text)
{
	eeg_terminal_put(style, text);
	free(text);
}

static bool has_deadlock(const json_t *snapshot)
{
	json_t *thread;
	size_t index;

	json_array_foreach(json_object_get(snapshot, "threads"), index, thread)
		if (json_is_true(json_object_get(thread, "deadlocke"
							 "d")))
			return true;
	return false;
}

static void draw_head(const struct eeg_screen *screen)
{
	eeg_terminal_move(0);
	eeg_terminal_put(EEG_STYLE_BOLD, "eeg-top  ");
	if (screen->is_paused)
		eeg_terminal_put(EEG_STYLE_WARNING, "PAUSED  ");
	if (has_deadlock(screen->snapshot))
		eeg_terminal_put(EEG_STYLE_WARNING, "DEADLOCK  ");
	if (json_object_get(screen->snapshot, "live"))
		put(EEG_STYLE_PLAIN, eeg_headline(screen->snapshot));
	eeg_terminal_move(1);
	for (size_t i = 0; i < EEG_VIEWS; i++)
		put(i == screen->view ? EEG_STYLE_CHOSEN : EEG_STYLE_ACCENT,
		    eeg_format(" %zu %s ", i + 1, eeg_views[i].name));
}

static void draw_keys(const struct eeg_screen *screen)
{
	static const char *const keys[][2] = {
		{ "?", "Help" },  { "Tab", "View" }, { "Enter", "Stack" },
		{ "<>", "Sort" }, { "/", "Filter" }, { "p", "Pause" },
		{ "q", "Quit" },  { NULL }
	};
	static const char *const page_keys[][2] = { { "Esc", "Back" },
						    { "Up Down", "Scroll" },
						    { NULL } };

	eeg_terminal_move(LINES - 1);
	if (screen->is_typing || (*screen->filter && !screen->page)) {
		eeg_terminal_put(EEG_STYLE_BOLD, "Filter: ");
		put(EEG_STYLE_PLAIN,
		    eeg_showable(eeg_format(
			    "%s%s  (%sEsc clears it)", screen->filter,
			    screen->is_typing ? "_" : "",
			    screen->is_typing ? "Enter keeps it, " : "")));
		return;
	}
	for (const char *const(*key)[2] = screen->page ? page_keys : keys;
	     **key; key++) {
		put(EEG_STYLE_BOLD, eeg_format(" %s", (*key)[0]));
		put(EEG_STYLE_CHOSEN, eeg_format(" %s ", (*key)[1]));
	}
	eeg_terminal_pad(EEG_STYLE_CHOSEN);
}

/* Wraps its lines, and frees it. Lines that have no indent and follow a blank
 * one are headings. */
static void draw_page(struct eeg_screen *screen, char *page)
{
	EEG_LIST(char *) parts = { 0 };
	long room = LINES - TITLES_LINE - 2;

	for (const char *at = page; *at;) {
		size_t length = EEG_MIN(
			strcspn(at, "\n"),
			EEG_MAX(eeg_fitting_bytes(at, (size_t)COLS), 1));

		eeg_list_add(&parts, eeg_format("%.*s", (int)length, at));
		at += length + (at[length] == '\n');
	}
	screen->page_line = EEG_MAX(
		0, EEG_MIN(screen->page_line, (long)parts.count - room));
	for (long i = 0; i < (long)parts.count; i++) {
		bool is_heading =
			i && !*parts.items[i - 1] && *parts.items[i] != ' ';

		if (i < screen->page_line || i >= screen->page_line + room)
			continue;
		eeg_terminal_move(
			(int)(TITLES_LINE + 1 + i - screen->page_line));
		eeg_terminal_put(is_heading ? EEG_STYLE_BOLD : EEG_STYLE_PLAIN,
				 parts.items[i]);
	}
	eeg_for_each(part, &parts)
		free(*part);
	eeg_list_free(&parts);
	free(page);
}

static void draw_cell(const struct eeg_top_table *table, const json_t *row,
		      size_t index, enum eeg_style style)
{
	enum eeg_format format = table->view->columns[index].format;
	char *cell = eeg_table_cell(table, row, index);

	if (!row || style != EEG_STYLE_PLAIN || format != EEG_FORMAT_SHARES) {
		put(style == EEG_STYLE_PLAIN && format == EEG_FORMAT_HISTORY ?
			    EEG_STYLE_ACCENT :
			    style,
		    cell);
		return;
	}
	for (const char *letter = cell; *letter; letter++) {
		const char *letters = EEG_ACTIVITY_LETTERS,
			   *found = strchr(letters, *letter);

		eeg_terminal_put(
			found ? (enum eeg_style)(EEG_STYLE_FIRST_ACTIVITY +
						 (found - letters)) :
				style,
			(char[]){ *letter, 0 });
	}
	free(cell);
}

static void draw_row(const struct eeg_top_table *table, const json_t *row,
		     int line, enum eeg_style style)
{
	eeg_terminal_move(line);
	for (size_t i = 0; i < EEG_VIEW_COLUMNS_MAX; i++) {
		bool is_sorted = !row && i == table->order.column;

		if (!table->widths[i])
			continue;
		draw_cell(table, row, i, is_sorted ? EEG_STYLE_CHOSEN : style);
		eeg_terminal_put(style, !is_sorted		 ? " " :
					table->order.is_inverted ? "^" :
								   "v");
	}
	eeg_terminal_pad(style);
}

static const json_t *choose_row(struct eeg_screen *screen,
				const struct eeg_top_table *table)
{
	for (size_t i = 0; screen->row_key && i < table->rows.count; i++)
		if (eeg_row_key(table->view, table->rows.items[i]) ==
		    screen->row_key)
			screen->row = (long)i;
	screen->row =
		EEG_MAX(0, EEG_MIN(screen->row, (long)table->rows.count - 1));
	return table->rows.count ? table->rows.items[screen->row] : NULL;
}

static void draw_table(struct eeg_screen *screen, struct eeg_top_table *table,
		       const json_t *chosen, long room)
{
	screen->first_row = EEG_MIN(screen->first_row,
				    EEG_MAX((long)table->rows.count - room, 0));
	screen->first_row =
		EEG_MIN(screen->row,
			EEG_MAX(screen->first_row, screen->row - room + 1));
	eeg_table_fit(table, (size_t)screen->first_row, (size_t)room,
		      (size_t)COLS);
	draw_row(table, NULL, TITLES_LINE, EEG_STYLE_HEADING);
	for (long i = 0;
	     i < room && screen->first_row + i < (long)table->rows.count; i++) {
		const json_t *row = table->rows.items[screen->first_row + i];

		draw_row(table, row, (int)(TITLES_LINE + 1 + i),
			 row == chosen ? EEG_STYLE_CHOSEN :
			 json_is_true(json_object_get(row, "deadlocked")) ?
					 EEG_STYLE_WARNING :
					 EEG_STYLE_PLAIN);
	}
	eeg_terminal_move(chosen ? LINES - FOOT_LINES : TITLES_LINE + 2);
	if (chosen)
		put(EEG_STYLE_ACCENT, eeg_row_caption(table, chosen));
	else
		eeg_terminal_put(EEG_STYLE_PLAIN,
				 *screen->filter ?
					 "No row matches the filter." :
					 table->view->emptiness);
}

/* A row that has gone keeps its last details. */
static void draw_details(struct eeg_screen *screen,
			 const struct eeg_top_table *table,
			 const json_t *chosen)
{
	bool is_there =
		chosen && (!screen->opened ||
			   eeg_row_key(table->view, chosen) == screen->row_key);

	if (is_there) {
		json_incref((json_t *)chosen);
		json_decref(screen->opened);
		screen->opened = (json_t *)chosen;
		screen->row_key = eeg_row_key(table->view, chosen);
	}
	eeg_terminal_move(TITLES_LINE);
	eeg_terminal_put(
		EEG_STYLE_WARNING,
		is_there ? "" : "This row has gone; here is how it last was.");
	draw_page(screen, eeg_details_page(table, screen->opened));
}

static char *lacks_page(const json_t *diagnostics)
{
	json_t *lack;
	size_t index, size;
	char *page;
	FILE *out = eeg_open_text(&page, &size);

	json_array_foreach(diagnostics, index, lack) {
		char *text = eeg_showable(
			eeg_format("- %s", eeg_text_in(lack, "text")));

		fprintf(out, "%s\n", text);
		free(text);
	}
	fputs(json_array_size(diagnostics) ?
		      "" :
		      "The figures lack nothing that could be detected.",
	      out);
	fclose(out);
	return page;
}

static void draw_warning(const json_t *diagnostics)
{
	eeg_terminal_move(LINES - FOOT_LINES - 1);
	put(EEG_STYLE_WARNING,
	    eeg_showable(eeg_format(
		    "! %s%s",
		    json_array_size(diagnostics) > 1 ? "(and more) " : "",
		    eeg_text_in(json_array_get(diagnostics, 0), "text"))));
}

void eeg_screen_draw(struct eeg_screen *screen)
{
	struct eeg_top_table table = { .view = &eeg_views[screen->view],
				       .snapshot = screen->snapshot,
				       .pasts = &screen->pasts,
				       .order = screen->orders[screen->view],
				       .filter = screen->filter };
	const json_t *diagnostics = json_object_get(screen->snapshot, "lacks"),
		     *chosen;
	long room = LINES - TITLES_LINE - 1 - FOOT_LINES -
		    (json_array_size(diagnostics) > 0);

	eeg_table_fill(&table);
	chosen = choose_row(screen, &table);
	if (screen->page == EEG_PAGE_DETAILS && !chosen && !screen->opened)
		screen->page = EEG_PAGE_NONE;
	if (chosen && screen->row && screen->page != EEG_PAGE_DETAILS)
		screen->row_key = eeg_row_key(table.view, chosen);
	erase();
	draw_head(screen);
	if (screen->page == EEG_PAGE_DETAILS)
		draw_details(screen, &table, chosen);
	else if (screen->page)
		draw_page(screen, screen->page == EEG_PAGE_HELP ?
					  eeg_help_page() :
					  lacks_page(diagnostics));
	else if (json_array_size(
			 json_object_get(screen->snapshot, "processes")))
		draw_table(screen, &table, chosen, EEG_MAX(room, 1));
	else if (json_object_get(screen->snapshot, "live"))
		draw_page(screen, eeg_advice(screen->snapshot, screen->folder));
	if (!screen->page && json_array_size(diagnostics))
		draw_warning(diagnostics);
	draw_keys(screen);
	refresh();
	eeg_list_free(&table.rows);
}
