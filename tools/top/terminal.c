/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/terminal.h"

#include <curses.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/render/text.h"
#include "tools/trace/activity.h"

#define ESCAPE_DELAY_MS 50
#define STYLES (EEG_STYLE_FIRST_ACTIVITY + EEG_ACTIVITY_COUNT)

static const struct {
	short ink;
	short paper;
	attr_t with_colour;
	attr_t without;
} styles[STYLES] = {
	[EEG_STYLE_PLAIN] = { -1, -1, 0, 0 },
	[EEG_STYLE_HEADING] = { COLOR_BLACK, COLOR_GREEN, 0, A_REVERSE },
	[EEG_STYLE_CHOSEN] = { COLOR_BLACK, COLOR_CYAN, 0, A_REVERSE | A_BOLD },
	[EEG_STYLE_WARNING] = { COLOR_RED, -1, A_BOLD, A_BOLD },
	[EEG_STYLE_ACCENT] = { COLOR_CYAN, -1, 0, 0 },
	[EEG_STYLE_BOLD] = { -1, -1, A_BOLD, A_BOLD },
#define ACTIVITY(name, ink) \
	[EEG_STYLE_FIRST_ACTIVITY + EEG_ACTIVITY_##name] = { ink, -1, 0, 0 }
	ACTIVITY(OUTSIDE, COLOR_GREEN),
	ACTIVITY(LOCKS, COLOR_RED),
	ACTIVITY(WAITING, -1),
	ACTIVITY(SLEEPING, COLOR_MAGENTA),
	ACTIVITY(POLLING, COLOR_CYAN),
	ACTIVITY(MESSAGES, COLOR_BLUE),
	ACTIVITY(FILES, COLOR_YELLOW),
	ACTIVITY(COPYING, COLOR_YELLOW),
	ACTIVITY(DEVICES, COLOR_MAGENTA),
};

static SCREEN *screen;
static bool uses_colour;
static int room; /* on the cursor's line */
/* What a signal handler needs, since it cannot call endwin(). */
static struct termios first_modes;
static char farewell[256];

static void restore_and_die(int number)
{
	if (write(STDOUT_FILENO, farewell, strlen(farewell)) >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &first_modes);
	raise(number);
}

static void prepare_farewell(void)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGILL,
				       SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
				       SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
				       SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ,
				       SIGSYS };
	const char *parts[] = { tigetstr("sgr0"), tigetstr("cnorm"),
				tigetstr("rmkx"), tigetstr("rmcup") };
	struct sigaction action = { .sa_handler = restore_and_die,
				    .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < EEG_COUNT_OF(parts); i++)
		if (parts[i])
			snprintf(farewell + strlen(farewell),
				 sizeof(farewell) - strlen(farewell), "%.*s",
				 (int)strcspn(parts[i], "$"), parts[i]);
	for (size_t i = 0; i < EEG_COUNT_OF(signals); i++)
		sigaction(signals[i], &action, NULL);
	atexit(eeg_terminal_close);
}

bool eeg_terminal_open(void)
{
	const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM");

	tcgetattr(STDIN_FILENO, &first_modes);
	screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		eeg_terminal_close();
		eeg_warn("cannot draw on a terminal of the type \"%s\"; set "
			 "TERM, or use --once",
			 name ? name : "");
		return false;
	}
	prepare_farewell();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	uses_colour = (!no_colour || !*no_colour) && has_colors() &&
		      start_color() == OK && use_default_colors() == OK;
	for (short i = 1; uses_colour && i < STYLES; i++)
		init_pair(i, styles[i].ink, styles[i].paper);
	return true;
}

void eeg_terminal_close(void)
{
	if (!screen)
		return;
	endwin();
	screen = NULL;
}

void eeg_terminal_move(int line)
{
	room = move(line, 0) == OK ? COLS : 0;
}

void eeg_terminal_put(enum eeg_style style, const char *text)
{
	char *part = eeg_format(
		"%.*s", (int)eeg_fitting_bytes(text, (size_t)room), text);

	attrset(uses_colour ? COLOR_PAIR(style) | styles[style].with_colour :
			      styles[style].without);
	addstr(part);
	room -= (int)eeg_columns(part);
	free(part);
}

void eeg_terminal_pad(enum eeg_style style)
{
	char *blanks = eeg_format("%*s", room, "");

	eeg_terminal_put(style, blanks);
	free(blanks);
}
