/* SPDX-License-Identifier: Apache-2.0 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "format/process_file.h"
#include "tools/base/proc.h"
#include "tools/top/joining.h"
#include "tools/top/screen.h"

#define INTERVAL_NS 1000000000
#define ONCE_INTERVAL_NS 500000000
#define SHORTEST_INTERVAL_NS 50000000
#define LONGEST_INTERVAL_NS 3600000000000

enum {
	ONCE = EEG_OWN_OPTION,
	JSON,
	VIEW,
	SSH,
	SERVE
};

static const struct option options[] = {
	{ "once", no_argument, NULL, ONCE },
	{ "json", no_argument, NULL, JSON },
	{ "interval", required_argument, NULL, 'd' },
	{ "view", required_argument, NULL, VIEW },
	{ "ssh", required_argument, NULL, SSH },
	{ "serve", no_argument, NULL, SERVE },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-top",
	.help = "Usage: eeg-top [OPTION...] [TRACE...]\n"
		"Show what traced programs are doing now. Press ? for the "
		"keys.\n"
		"TRACE is a folder of process files, one such file, a merged "
		"file, or\n"
		"MACHINE:PATH for any of them over ssh.\n"
		"The default is $EEG_DIR, or else " EEG_DEFAULT_FOLDER ".\n"
		"\n"
		"      --once          print one screen, and exit\n"
		"      --json          print one JSON object for each "
		"interval\n"
		"  -d, --interval TIME look this often; by default 1s, or "
		"500ms with --once\n"
		"      --view NAME     threads, processes, calls, locks, "
		"peers, devices, ops,\n"
		"                      profile or requests\n"
		"      --ssh COMMAND   reach other machines with this in place "
		"of ssh\n",
	.short_options = "d:",
	.options = options,
};

struct wishes {
	struct eeg_sampling sampling;
	const struct eeg_view *view;
	const char *folder;
	bool json;
	bool serves;
};

static const struct eeg_view *take_view(const char *name)
{
	for (const struct eeg_view *view = eeg_views;
	     view < eeg_views + EEG_VIEWS; view++)
		if (!strcasecmp(view->name, name))
			return view;
	eeg_usage_error("--view %s: not threads, processes, calls, locks, "
			"peers, devices, ops, profile or requests",
			name);
}

static void take_options(struct wishes *wishes, int argc, char **argv)
{
	struct eeg_sampling *sampling = &wishes->sampling;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		sampling->once |= option == ONCE;
		wishes->json |= option == JSON;
		wishes->serves |= option == SERVE;
		command.ssh = option == SSH ? optarg : command.ssh;
		wishes->view =
			option == VIEW ? take_view(optarg) : wishes->view;
		if (option != 'd')
			continue;
		sampling->interval_ns = eeg_take_time("--interval", optarg);
		if (sampling->interval_ns < SHORTEST_INTERVAL_NS ||
		    sampling->interval_ns > LONGEST_INTERVAL_NS)
			eeg_usage_error(
				"--interval %s: not between 50ms and 1h",
				optarg);
	}
	sampling->once |= !wishes->json && !wishes->serves &&
			  !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO));
	sampling->wants_history = wishes->json;
	if (!sampling->interval_ns)
		sampling->interval_ns =
			sampling->once ? ONCE_INTERVAL_NS : INTERVAL_NS;
}

static void advise(FILE *out, const json_t *snapshot, const char *folder)
{
	char *advice = eeg_advice(snapshot, folder);

	fputs(advice, out);
	free(advice);
}

/* ssh may need the terminal first, and a mistake should fail at once. */
static bool await_greetings(eeg_feeds *feeds, const struct wishes *wishes)
{
	for (bool is_waiting = true; is_waiting;) {
		is_waiting = false;
		eeg_for_each(feed, feeds) {
			is_waiting |= wishes->sampling.once ?
					      feed->process.output >= 0 :
					      !feed->has_greeted;
			if (!feed->failure)
				continue;
			eeg_warn("%s", feed->failure);
			if (feed->is_local && access(feed->name, F_OK))
				advise(stderr, NULL, feed->name);
			return false;
		}
		if (is_waiting)
			eeg_feeds_wait(feeds, -1, -1);
	}
	return true;
}

static void print_snapshot(eeg_feeds *feeds, const struct wishes *wishes)
{
	json_t *snapshot =
		       eeg_feeds_snapshot(feeds, wishes->sampling.interval_ns),
	       *lack;
	bool is_empty =
		!json_array_size(json_object_get(snapshot, "processes"));
	size_t index;

	if (wishes->json) {
		json_dumpf(snapshot, stdout,
			   JSON_COMPACT | JSON_ENSURE_ASCII |
				   JSON_REAL_PRECISION(6));
		putchar('\n');
	} else if (!is_empty) {
		eeg_put_tables(snapshot, wishes->view);
	}
	if (wishes->sampling.once && is_empty)
		advise(wishes->json ? stderr : stdout, snapshot,
		       wishes->folder);
	json_array_foreach(json_object_get(snapshot, "lacks"), index, lack)
		if (wishes->sampling.once)
			eeg_warn("warning: %s", eeg_text_in(lack, "text"));
	json_decref(snapshot);
}

/* A line goes out once every feed has news, or some have waited an interval. */
static bool stream(eeg_feeds *feeds, const struct wishes *wishes)
{
	bool is_open = true, has_failed = false;

	while (is_open && !fflush(stdout)) {
		bool any = false, all = true, is_late = false;

		eeg_feeds_wait(feeds, -1,
			       (int)(wishes->sampling.interval_ns / 1000000));
		is_open = false;
		eeg_for_each(feed, feeds) {
			is_open |= feed->process.output >= 0;
			any |= feed->has_news;
			all &= feed->has_news || feed->process.output < 0;
			is_late |= feed->has_news &&
				   (int64_t)eeg_now_ns() - feed->news_ts >
					   wishes->sampling.interval_ns;
		}
		if (any && (all || is_late))
			print_snapshot(feeds, wishes);
	}
	eeg_for_each(feed, feeds) {
		has_failed |= feed->failure != NULL;
		if (feed->failure)
			eeg_warn("%s", feed->failure);
	}
	return !has_failed;
}

static bool show(eeg_feeds *feeds, const struct wishes *wishes)
{
	struct eeg_screen screen = {
		.folder = wishes->folder,
		.view = wishes->view ? (size_t)(wishes->view - eeg_views) : 0
	};

	if (!await_greetings(feeds, wishes))
		return false;
	if (!wishes->sampling.once)
		return wishes->json ?
			       stream(feeds, wishes) :
			       eeg_screen_run(&screen, feeds,
					      wishes->sampling.interval_ns);
	print_snapshot(feeds, wishes);
	return true;
}

int main(int argc, char **argv)
{
	char *default_folder[] = { eeg_default_folder() };
	struct wishes wishes = { 0 };
	eeg_feeds feeds = { 0 };
	char **arguments;
	bool done;

	take_options(&wishes, argc, argv);
	if (wishes.serves) {
		char *path = eeg_read_request();

		done = eeg_sample(stdout, &path, 1, &wishes.sampling);
		free(path);
		return eeg_finish(&command, done);
	}
	arguments = optind < argc ? argv + optind : default_folder;
	wishes.folder = *arguments;
	signal(SIGCHLD, SIG_DFL);
	eeg_feeds_start(&feeds, arguments, EEG_MAX(argc - optind, 1),
			command.ssh, &wishes.sampling);
	done = show(&feeds, &wishes);
	eeg_feeds_stop(&feeds);
	return eeg_finish(&command, done);
}
