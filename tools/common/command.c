/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/command.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/process_file.h"
#include "format/quantity.h"
#include "tools/common/remote.h"
#include "tools/import/archive.h"
#include "tools/render/diagnostics.h"
#include "tools/render/notes.h"
#include "tools/render/text.h"

#define MAX_OPTIONS 32
#define LIST_SEPARATORS "," EEG_WHITE_SPACE

/* libeegpre.so stays off in a program that has this note: name "EEG", type 1.
 */
__asm__(".pushsection .note.eeg, \"a\", %note\n"
	".balign 4\n"
	".long 4, 0, 1\n"
	".asciz \"EEG\"\n"
	".popsection");

enum {
	VERSION = 256,
	FROM,
	TO,
	HOST,
	PID,
	RUN,
	SYSROOT,
	SSH,
	SAMPLE,
	KEEP_SLOW,
};

static const struct option basic_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, VERSION },
	{ 0 },
};

static const struct option trace_options[] = {
	{ "from", required_argument, NULL, FROM },
	{ "to", required_argument, NULL, TO },
	{ "host", required_argument, NULL, HOST },
	{ "pid", required_argument, NULL, PID },
	{ "run", required_argument, NULL, RUN },
	{ "sysroot", required_argument, NULL, SYSROOT },
	{ "ssh", required_argument, NULL, SSH },
	{ 0 },
};

static const struct option sampling_options[] = {
	{ "sample", required_argument, NULL, SAMPLE },
	{ "keep-slow", required_argument, NULL, KEEP_SLOW },
	{ 0 },
};

static const char sampling_help[] =
	"      --sample SHARE  keep this share of the request trees, such as "
	"1%\n"
	"      --keep-slow TIME\n"
	"                      and all that take this long\n";

static const char trace_help[] =
	"      --from TIME     only events that last until TIME or later, such "
	"as 1.5s\n"
	"      --to TIME       only events that start before TIME\n"
	"      --host NAME,... only these hosts\n"
	"      --pid PID,...   only these processes\n"
	"      --run N         only the Nth of the runs in a folder, or the "
	"last\n"
	"      --sysroot DIR   look for binaries and debug files under DIR "
	"first\n"
	"      --ssh COMMAND   reach other machines with this in place of "
	"ssh\n";

static const char basic_help[] = "  -h, --help          show this help\n"
				 "      --version       show the version\n";

static const char trace_footer[] =
	"\nTRACE is a folder of process files, one such file, a merged file, a "
	"tar or zip\n"
	"archive of these, or MACHINE:PATH for any of them over ssh.\n"
	"The default is $EEG_DIR, or else " EEG_DEFAULT_FOLDER ".\n";

static const char *command_name = "eeg";

static void say(const char *format, va_list arguments)
{
	char *message;

	if (vasprintf(&message, format, arguments) < 0)
		return;
	fflush(stdout);
	fprintf(stderr, "%s: ", command_name);
	eeg_put_text(stderr, message);
	fputc('\n', stderr);
	free(message);
}

void eeg_warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void eeg_usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try '%s --help'.\n", command_name);
	exit(EEG_EXIT_USAGE);
}

int64_t eeg_take_time(const char *option, const char *text)
{
	uint64_t ns;

	if (!eeg_parse_duration(text, &ns))
		eeg_usage_error("%s %s: not a time such as 250ms, 1.5s or 2m",
				option, text);
	return (int64_t)ns;
}

uint64_t eeg_take_number(const char *option, const char *text, uint64_t least,
			 uint64_t most)
{
	const char *digits = text + strspn(text, EEG_WHITE_SPACE);
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(digits, &end, 10);
	if (*digits < '0' || *digits > '9' || errno ||
	    end[strspn(end, EEG_WHITE_SPACE)] || number < least ||
	    number > most)
		eeg_usage_error(least == 1 && most >= UINT32_MAX ?
					"%s %s: not a positive number" :
					"%s %s: not a number from %" PRIu64
					" to %" PRIu64,
				option, text, least, most);
	return number;
}

/* Commas or white space part them, as pgrep and pidof print them. */
static void take_pids(struct eeg_selection *selection, const char *list)
{
	char *copy = eeg_format("%s", list), *rest = copy;

	if (!list[strspn(list, LIST_SEPARATORS)])
		eeg_usage_error("--pid needs a value");
	for (char *pid; (pid = strsep(&rest, LIST_SEPARATORS));)
		if (*pid)
			eeg_list_add(
				&selection->pids,
				eeg_take_number("--pid", pid, 1, UINT32_MAX));
	free(copy);
}

static void take_hosts(struct eeg_selection *selection, const char *list)
{
	char *copy = eeg_format("%s", list), *rest = copy;

	if (!list[strspn(list, LIST_SEPARATORS)])
		eeg_usage_error("--host needs a value");
	for (char *name; (name = strsep(&rest, ","));)
		if (*eeg_trim(name))
			eeg_list_add(&selection->hosts,
				     eeg_format("%s", eeg_trim(name)));
	free(copy);
}

static void take_selection(struct eeg_selection *selection, int option,
			   const char *value)
{
	if (option == FROM)
		selection->from_ns = eeg_take_time("--from", value);
	if (option == TO)
		selection->to_ns = eeg_take_time("--to", value);
	if ((option == TO || selection->to_ns) &&
	    selection->to_ns <= selection->from_ns)
		eeg_usage_error("--to must be later than --from, which is 0 by "
				"default");
	if (option == HOST)
		take_hosts(selection, value);
	if (option == RUN && strchr(value, ','))
		eeg_usage_error("--run %s: one run at a time", value);
	if (option == RUN)
		selection->run =
			strcasecmp(value, "last") ?
				eeg_take_number("--run", value, 1, UINT32_MAX) :
				EEG_LAST_RUN;
	if (option == PID)
		take_pids(selection, value);
}

/* The shell makes two words of "--pid 1, 2". */
static void take_rest_of_list(struct eeg_selection *selection, int option,
			      int argc, char **argv)
{
	for (const char *last = optarg;
	     (option == PID || option == HOST) && optind < argc &&
	     last[strlen(last) - 1] == ',' && *argv[optind] != '-';
	     last = argv[optind++]) {
		const char *next = argv[optind];

		if (option == PID ? next[strspn(next, "0123456789,")] :
				    !access(next, F_OK))
			return;
		take_selection(selection, option, next);
	}
}

/* As "1%", "0.01" or "1/100". */
static uint64_t take_dropped_share(const char *text)
{
	char *end;
	double share = strtod(text, &end);
	bool has_number = end > text;

	end += strspn(end, EEG_WHITE_SPACE);
	if (*end == '%' && end++)
		share /= 100;
	else if (*end == '/')
		share /= strtod(end + 1, &end);
	if (!has_number || end[strspn(end, EEG_WHITE_SPACE)] ||
	    !(share >= 0 && share <= 1))
		eeg_usage_error("--sample %s: not a share from 0 to 1, such as "
				"1%%, 0.01 or 1/100",
				text);
	return 1 - share >= 1 ? UINT64_MAX : (uint64_t)((1 - share) * 0x1p64);
}

static void take_sampling(struct eeg_command *command, int option,
			  const char *value)
{
	if (option == SAMPLE)
		command->sampling.dropped = take_dropped_share(value);
	else
		command->sampling.slow_ns =
			EEG_MAX(eeg_take_time("--keep-slow", value), 1);
	/* Alone, it keeps only the slow ones. */
	if (option == KEEP_SLOW && !command->is_sampling)
		command->sampling.dropped = UINT64_MAX;
	command->is_sampling = true;
}

static void take_sysroot(struct eeg_command *command, const char *folder)
{
	struct stat info;

	if (stat(folder, &info) || !S_ISDIR(info.st_mode)) {
		eeg_warn("--sysroot %s: no such folder", folder);
		exit(EXIT_FAILURE);
	}
	command->merge.sysroot = folder;
}

static struct option *add_options(struct option *out, const struct option *more)
{
	while (more && more->name)
		*out++ = *more++;
	return out;
}

/* A script that was saved on Windows leaves one on each line's last word. */
static char *without_return(char *word)
{
	size_t length = strlen(word);

	while (length && word[length - 1] == '\r' && access(word, F_OK))
		word[--length] = '\0';
	return word;
}

static int parse_one(const struct eeg_command *command, int argc, char **argv)
{
	struct option all[MAX_OPTIONS] = { 0 }, *end;
	char letters[MAX_OPTIONS];
	int option;

	end = add_options(add_options(all, basic_options), command->options);
	end = add_options(end, command->reads_traces ? trace_options : NULL);
	add_options(end, command->samples_requests ? sampling_options : NULL);
	snprintf(letters, sizeof(letters), "%s:h%s",
		 command->takes_command ? "+" : "",
		 command->short_options ? command->short_options : "");
	option = getopt_long(argc, argv, letters, all, NULL);
	if (optarg)
		optarg = eeg_expand_home(without_return(optarg));
	for (int i = optind;
	     option == -1 && !command->takes_command && i < argc; i++)
		argv[i] = eeg_expand_home(argv[i]);
	return option;
}

static void start(const struct eeg_command *command, int argc, char **argv)
{
	command_name = command->name;
	setlocale(LC_CTYPE, "");
	/* A user's own command gets its words and environment as they are. */
	if (command->takes_command)
		return;
	eeg_spare_helpers();
	for (int i = 1; i < argc; i++)
		without_return(argv[i]);
}

int eeg_next_option(struct eeg_command *command, int argc, char **argv)
{
	if (command_name != command->name)
		start(command, argc, argv);
	for (;;) {
		int option = parse_one(command, argc, argv);

		if (option == 'h')
			printf("%s%s%s%s%s", command->help,
			       command->samples_requests ? sampling_help : "",
			       command->reads_traces ? trace_help : "",
			       basic_help,
			       command->reads_traces ? trace_footer : "");
		else if (option == VERSION)
			printf("%s %s\n", command->name, EEG_VERSION);
		else if (option == ':')
			eeg_usage_error("%s needs a value", argv[optind - 1]);
		else if (option == '?' && optopt > 0 && optopt < VERSION)
			eeg_usage_error("-%c: unknown option", optopt);
		else if (option == '?')
			eeg_usage_error("%s: unknown option", argv[optind - 1]);
		else if (option == SYSROOT)
			take_sysroot(command, optarg);
		else if (option == SAMPLE || option == KEEP_SLOW)
			take_sampling(command, option, optarg);
		else if (option == SSH)
			command->ssh = optarg;
		else if (option >= FROM && option <= RUN)
			take_selection(&command->selection, option, optarg);
		else
			return option;
		take_rest_of_list(&command->selection, option, argc, argv);
		if (option == 'h' || option == VERSION)
			exit(eeg_finish(command, true));
	}
}

void eeg_warn_of_notes(const struct eeg_trace *trace, eeg_ref first,
		       const char *prefix)
{
	eeg_note_lines lines = eeg_sum_up_notes(trace, first);

	eeg_for_each(line, &lines) {
		eeg_warn("%s%s", prefix, *line);
		free(*line);
	}
	eeg_list_free(&lines);
}

bool eeg_warn_of_error(const struct eeg_trace *trace)
{
	size_t length = strlen(trace->error);
	bool is_noted = false, shows_notes;

	eeg_for_each_row(note, &trace->notes)
		is_noted |= !strncmp(eeg_string(trace, note->text),
				     trace->error, length);
	/* With no usable input, every one's fault is worth knowing. */
	shows_notes = trace->processes.count == 1 &&
		      (!is_noted || trace->notes.count > 2);
	if (shows_notes)
		eeg_warn_of_notes(trace, 1, "");
	if (!shows_notes || !is_noted)
		eeg_warn("%s", trace->error);
	return false;
}

bool eeg_gather_inputs(struct eeg_command *command, struct eeg_trace *trace,
		       char **arguments, int count, eeg_inputs *inputs)
{
	char *default_folder[] = { eeg_default_folder() };
	bool found = true;

	if (!count) {
		arguments = default_folder;
		count = 1;
	}
	for (int i = 0; found && i < count; i++)
		found = eeg_is_remote(arguments[i]) ||
			/* `find` lists those, with the traces. */
			(count > 1 && eeg_is_housekeeping(arguments[i])) ||
			eeg_unpack_inputs(trace, arguments[i], inputs);
	if (found &&
	    eeg_fetch_remotes(trace, command->ssh, arguments, count, inputs) &&
	    (inputs->count ||
	     eeg_fail(trace, "%s: not an EEG trace", *arguments)))
		return true;
	eeg_inputs_free(inputs);
	return eeg_warn_of_error(trace);
}

bool eeg_open_arguments(struct eeg_command *command, struct eeg_trace *trace,
			char **arguments, int count)
{
	eeg_inputs inputs = { 0 };

	if (!eeg_gather_inputs(command, trace, arguments, count, &inputs))
		return false;
	return (eeg_trace_open(trace, &inputs, &command->merge) &&
		eeg_selection_check(&command->selection, trace)) ||
	       eeg_warn_of_error(trace);
}

void eeg_warn_of_diagnostics(const struct eeg_command *command,
			     const struct eeg_trace *trace)
{
	eeg_diagnostics diagnostics =
		eeg_find_quick_diagnostics(trace, &command->selection);

	eeg_for_each(lack, &diagnostics)
		if (lack->serious)
			eeg_warn("warning: %s", lack->text);
	eeg_diagnostics_free(&diagnostics);
}

int eeg_finish(struct eeg_command *command, bool succeeded)
{
	eeg_selection_free(&command->selection);
	eeg_for_each(given, &command->merge.align.offsets)
		free(given->host);
	eeg_list_free(&command->merge.align.offsets);
	if (fflush(stdout) || ferror(stdout)) {
		eeg_warn("standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
