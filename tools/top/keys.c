/* SPDX-License-Identifier: Apache-2.0 */
/* The screen's loop, and its keys. */
#include <curses.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/proc.h"
#include "tools/top/screen.h"
#include "tools/top/terminal.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL_L 12
#define WAIT_MS 1000
#define FAR 1000000000L

static void type_filter(struct eeg_screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		/* All of a character's bytes. */
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			continue;
		screen->filter[length] = '\0';
	} else if (key == ESCAPE || key == '\n' || key == KEY_ENTER) {
		screen->filter[key == ESCAPE ? 0 : length] = '\0';
		screen->is_typing = false;
	} else if (key >= ' ' && key <= UINT8_MAX &&
		   length + 1 < sizeof(screen->filter)) {
		screen->filter[length] = (char)key;
		screen->filter[length + 1] = '\0';
	}
}

static long distance_of(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -LINES / 2;
	case KEY_NPAGE:
		return LINES / 2;
	case KEY_HOME:
		return -FAR;
	case KEY_END:
		return FAR;
	default:
		return 0;
	}
}

static void turn_to_page(struct eeg_screen *screen, enum eeg_page page)
{
	screen->page = page == screen->page ? EEG_PAGE_NONE : page;
	screen->page_line = 0;
	json_decref(screen->opened);
	screen->opened = NULL;
}

static void turn_to_view(struct eeg_screen *screen, size_t view)
{
	screen->view = view % EEG_VIEWS;
	screen->row = 0;
	screen->row_key = 0;
	turn_to_page(screen, EEG_PAGE_NONE);
}

static void sort_by_next(struct eeg_screen *screen, bool rightwards)
{
	const struct eeg_view *view = &eeg_views[screen->view];
	struct eeg_order *order = &screen->orders[screen->view];
	size_t count = eeg_column_count(view);

	do
		order->column =
			(order->column + (rightwards ? 1 : count - 1)) % count;
	while (view->columns[order->column].format == EEG_FORMAT_HISTORY);
}

/* False to quit. */
static bool take_key(struct eeg_screen *screen, int key)
{
	if (screen->is_typing) {
		type_filter(screen, key);
	} else if (distance_of(key)) {
		*(screen->page ? &screen->page_line : &screen->row) +=
			distance_of(key);
		screen->row_key = screen->page ? screen->row_key : 0;
	} else if (key >= '1' && key < '1' + EEG_VIEWS) {
		turn_to_view(screen, (size_t)(key - '1'));
	} else if (key == '\t' || key == KEY_RIGHT || key == KEY_BTAB ||
		   key == KEY_LEFT) {
		turn_to_view(screen,
			     screen->view + (key == '\t' || key == KEY_RIGHT ?
						     1 :
						     EEG_VIEWS - 1));
	} else if (screen->page && (key == ESCAPE || key == 'q')) {
		turn_to_page(screen, EEG_PAGE_NONE);
	} else if (key == '\n' || key == KEY_ENTER) {
		turn_to_page(screen,
			     screen->page ? EEG_PAGE_NONE : EEG_PAGE_DETAILS);
	} else if (key == '?' || key == 'h' || key == KEY_F(1) || key == '!') {
		turn_to_page(screen,
			     key == '!' ? EEG_PAGE_LACKS : EEG_PAGE_HELP);
	} else if (key == '<' || key == '>' || key == KEY_F(6)) {
		sort_by_next(screen, key != '<');
	} else if (key == '/' || key == KEY_F(4)) {
		turn_to_page(screen, EEG_PAGE_NONE);
		screen->is_typing = true;
	} else if (key == ESCAPE) {
		*screen->filter = '\0';
	} else if (key == CONTROL_L) {
		clear();
	} else {
		screen->orders[screen->view].is_inverted ^= key == 'I';
		screen->is_paused ^= key == 'p' || key == ' ';
		return key != 'q' && key != KEY_F(10);
	}
	return true;
}

static void take_news(struct eeg_screen *screen, eeg_feeds *feeds,
		      int64_t interval_ns)
{
	bool has_news = false;

	eeg_for_each(feed, feeds)
		has_news |= feed->has_news;
	if (screen->is_paused)
		return;
	json_decref(screen->snapshot);
	screen->snapshot = eeg_feeds_snapshot(feeds, interval_ns);
	if (has_news)
		eeg_pasts_add(&screen->pasts, screen->snapshot,
			      (int64_t)(eeg_now_ns() / 1000000000));
}

bool eeg_screen_run(struct eeg_screen *screen, eeg_feeds *feeds,
		    int64_t interval_ns)
{
	bool goes_on = true;

	if (!eeg_terminal_open())
		return false;
	for (size_t i = 0; i < EEG_VIEWS; i++)
		screen->orders[i].column = eeg_measure_column(&eeg_views[i]);
	while (goes_on) {
		take_news(screen, feeds, interval_ns);
		eeg_screen_draw(screen);
		goes_on =
			eeg_feeds_wait(feeds, STDIN_FILENO,
				       WAIT_MS + (int)(interval_ns / 1000000));
		/* Drawing settles the choice, which the next key may depend on.
		 */
		for (int key; goes_on && (key = getch()) != ERR;
		     eeg_screen_draw(screen))
			goes_on = take_key(screen, key);
	}
	eeg_terminal_close();
	json_decref(screen->snapshot);
	json_decref(screen->opened);
	eeg_pasts_free(&screen->pasts);
	return true;
}
