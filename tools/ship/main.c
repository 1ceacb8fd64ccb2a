/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "format/process_file.h"
#include "tools/import/archive.h"
#include "tools/import/liveness.h"
#include "tools/render/words.h"
#include "tools/ship/shipper.h"

#define DEFAULT_PATIENCE_NS 60000000000
#define DEFAULT_KEEP_S (30 * 86400LL)
/* ClickHouse's dates end in 2106. */
#define KEEP_MAX_S (3650 * 86400LL)

enum {
	CLUSTER = EEG_AFTER_CLICKHOUSE_OPTIONS,
	ONCE,
	CREATE,
	AGAIN,
	TIMEOUT,
	KEEP,
	NO_REQUESTS,
};

static const struct option options[] = {
	EEG_CLICKHOUSE_OPTIONS,
	{ "cluster", required_argument, NULL, CLUSTER },
	{ "follow", no_argument, NULL, 'f' },
	{ "once", no_argument, NULL, ONCE },
	{ "create", no_argument, NULL, CREATE },
	{ "again", no_argument, NULL, AGAIN },
	{ "timeout", required_argument, NULL, TIMEOUT },
	{ "keep", required_argument, NULL, KEEP },
	{ "no-requests", no_argument, NULL, NO_REQUESTS },
	{ "quiet", no_argument, NULL, 'q' },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-ship",
	.help = "Usage: eeg-ship --clickhouse URL [OPTION...] [TRACE...]\n"
		"Load traces into ClickHouse, and follow them until their "
		"processes end.\n"
		"Each event counts once, however often it is run or killed.\n"
		"The default TRACE is $EEG_DIR, or else " EEG_DEFAULT_FOLDER
		".\n"
		"\n" EEG_CLICKHOUSE_HELP
		"      --cluster NAME  shard over this cluster; by default "
		"over eeg, if it exists\n"
		"  -f, --follow        go on for ever, and take new processes "
		"as they start\n"
		"      --once          load what is there now, and exit\n"
		"      --create        only create the tables on that server\n"
		"      --keep TIME     only set how long rows are kept, or "
		"forever; 30d at first\n"
		"      --no-requests   leave out requests, which cost a merge\n"
		"      --again         send even what the server says that it "
		"has\n"
		"      --timeout TIME  give up on a server that is away so "
		"long; 60s by default,\n"
		"                      and never with --follow or while a "
		"process runs\n"
		"  -q, --quiet         do not say how much was sent\n",
	.short_options = "fq",
	.options = options,
};

struct wishes {
	enum eeg_persistence persistence;
	bool has_patience;
	bool only_creates;
	bool is_quiet;
};

typedef EEG_LIST(char *) paths;

static int64_t take_keep(const char *text)
{
	int64_t seconds;

	if (!strcasecmp(text, "forever"))
		return 0;
	/* Elsewhere that means seconds, which here would delete all at once. */
	if (*text && !text[strspn(text, "0123456789. \t\r")])
		eeg_usage_error("--keep %s: give a unit, as in 7d", text);
	seconds = eeg_take_time("--keep", text) / 1000000000;
	if (!seconds || seconds > KEEP_MAX_S)
		eeg_usage_error(
			"--keep %s: not a time from 1s to 3650d, or forever",
			text);
	return seconds;
}

static void take_options(struct eeg_shipper *shipper, struct wishes *wishes,
			 int argc, char **argv)
{
	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		eeg_take_clickhouse_option(&shipper->server, option, optarg);
		if ((option == 'f' &&
		     wishes->persistence == EEG_SHIP_WHAT_IS_THERE) ||
		    (option == ONCE &&
		     wishes->persistence == EEG_SHIP_FOR_EVER))
			eeg_usage_error(
				"--follow and --once exclude each other");
		if (option == 'f' || option == ONCE)
			wishes->persistence = option == 'f' ?
						      EEG_SHIP_FOR_EVER :
						      EEG_SHIP_WHAT_IS_THERE;
		if (option == CLUSTER)
			shipper->cluster =
				eeg_take_identifier("--cluster", optarg);
		if (option == TIMEOUT)
			shipper->patience_ns =
				eeg_take_time("--timeout", optarg);
		if (option == KEEP)
			shipper->keep_s = take_keep(optarg);
		shipper->changes_expiry |= option == KEEP;
		shipper->leaves_requests_out |= option == NO_REQUESTS;
		wishes->has_patience |= option == TIMEOUT;
		wishes->only_creates |= option == CREATE;
		wishes->is_quiet |= option == 'q';
		shipper->sends_again |= option == AGAIN;
	}
	if (!shipper->server.url)
		eeg_usage_error("name the server with --clickhouse");
	if ((wishes->only_creates || shipper->changes_expiry) &&
	    (optind < argc || wishes->persistence != EEG_SHIP_UNTIL_ALL_END))
		eeg_usage_error("%s takes no trace, and ships nothing",
				wishes->only_creates ? "--create" : "--keep");
	eeg_finish_clickhouse_options(&shipper->server);
}

static void refuse(struct eeg_shipper *shipper, struct eeg_trace *faults)
{
	eeg_add_note(faults, "%s", faults->error);
	shipper->has_failed = true;
}

/* Returns whether some process may yet write to it. */
static bool sort_path(struct eeg_shipper *shipper, struct eeg_trace *faults,
		      char *path, bool may_appear, paths *growing,
		      paths *merged)
{
	eeg_inputs inputs = { 0 };
	bool is_live = false, is_merged = false;
	struct stat info;

	if (may_appear && eeg_refuses_archive(faults, path, "--follow")) {
		refuse(shipper, faults);
		return false;
	}
	if (eeg_is_archive(path)) {
		eeg_list_add(merged, eeg_format("%s", path));
		return false;
	}
	if (!eeg_find_inputs(faults, path, &inputs) &&
	    !(may_appear &&
	      (stat(path, &info) ? errno == ENOENT : S_ISDIR(info.st_mode))))
		refuse(shipper, faults);
	eeg_for_each(input, &inputs) {
		enum eeg_file_kind kind = eeg_classify(faults, &input->file);

		if (input->named && kind == EEG_FILE_UNUSABLE)
			refuse(shipper, faults);
		if (kind == EEG_FILE_MERGED)
			eeg_list_add(merged,
				     eeg_format("%s", input->file.name));
		is_merged = input->named && kind == EEG_FILE_MERGED;
		is_live |= kind == EEG_FILE_PROCESS &&
			   eeg_file_is_live(&input->file);
		shipper->has_kernel_views |= kind == EEG_FILE_KERNEL;
	}
	if (!is_merged)
		eeg_list_add(growing, path);
	eeg_inputs_free(&inputs);
	return is_live;
}

static void ship_merged(struct eeg_shipper *shipper, char *path)
{
	struct eeg_trace trace;

	eeg_trace_init(&trace);
	if (eeg_open_arguments(&command, &trace, &path, 1)) {
		eeg_ship_merged(shipper, &trace);
		eeg_warn_of_diagnostics(&command, &trace);
	} else {
		shipper->has_failed = true;
	}
	eeg_trace_free(&trace);
}

static void stop(int number)
{
	eeg_is_stopping = number;
}

static void finish(int number)
{
	eeg_is_finishing = number;
}

static void ship(struct eeg_shipper *shipper, const struct wishes *wishes,
		 char **arguments, int count)
{
	bool is_live = wishes->persistence == EEG_SHIP_FOR_EVER;
	paths growing = { 0 }, merged = { 0 };
	struct eeg_trace faults;

	eeg_trace_init(&faults);
	for (int i = 0; i < EEG_MAX(count, 1); i++)
		is_live |=
			sort_path(shipper, &faults,
				  count ? arguments[i] : eeg_default_folder(),
				  wishes->persistence == EEG_SHIP_FOR_EVER,
				  &growing, &merged);
	if (shipper->has_failed)
		eeg_warn_of_notes(&faults, 1, "");
	eeg_trace_free(&faults);
	if (is_live && !wishes->has_patience &&
	    wishes->persistence != EEG_SHIP_WHAT_IS_THERE)
		shipper->patience_ns = -1;
	if (shipper->has_kernel_views)
		eeg_warn("warning: the kernel's view is left out; only a "
			 "merged file carries it to the fleet");
	if (!shipper->has_failed)
		eeg_create_tables(shipper, false);
	eeg_for_each(path, &merged) {
		if (!shipper->has_failed)
			ship_merged(shipper, *path);
		free(*path);
	}
	if (growing.count && !shipper->has_failed)
		eeg_ship_process_files(shipper, growing.items,
				       (int)growing.count, wishes->persistence);
	if (eeg_is_stopping) {
		eeg_warn("stopped; run it again to go on");
		shipper->has_failed = true;
	}
	if (!shipper->has_failed && !wishes->is_quiet)
		printf("Sent %s.\n",
		       eeg_plural_words(shipper->events, "event", "events")
			       .text);
	eeg_list_free(&growing);
	eeg_list_free(&merged);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = stop,
				    .sa_flags = SA_RESETHAND };
	struct eeg_shipper shipper = { .patience_ns = DEFAULT_PATIENCE_NS,
				       .keep_s = DEFAULT_KEEP_S };
	struct wishes wishes = { .persistence = EEG_SHIP_UNTIL_ALL_END };

	take_options(&shipper, &wishes, argc, argv);
	if (wishes.persistence == EEG_SHIP_FOR_EVER)
		action.sa_handler = finish;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (wishes.only_creates || shipper.changes_expiry)
		eeg_create_tables(&shipper, wishes.only_creates);
	else
		ship(&shipper, &wishes, argv + optind, argc - optind);
	if (shipper.changes_expiry && !shipper.has_failed && !wishes.is_quiet)
		printf(shipper.keep_s ? "Rows now expire %.4g days after they "
					"were shipped.\n" :
					"Rows are now kept for ever.\n",
		       (double)shipper.keep_s / 86400);
	for (int id = 0; id < EEG_SHEETS; id++)
		eeg_list_free(&shipper.batches[id]);
	eeg_clickhouse_free(&shipper.server);
	return eeg_finish(&command, !shipper.has_failed);
}
