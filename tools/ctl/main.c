/* SPDX-License-Identifier: Apache-2.0 */
/* Flips the switch in the header that each running process has mapped. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "format/usage_file.h"
#include "tools/base/files.h"
#include "tools/common/command.h"
#include "tools/import/archive.h"
#include "tools/import/liveness.h"
#include "tools/render/words.h"

/* A child that was being forked during one pass is caught by the next. */
#define MAX_PASSES 50
#define PASS_INTERVAL_US 5000

static struct eeg_command command = {
	.name = "eeg-ctl",
	.help = "Usage: eeg-ctl pause|resume [TRACE...]\n"
		"Switch recording off or on in the running processes that "
		"write to TRACE,\n"
		"a folder or one process file. The default is $EEG_DIR, or "
		"else " EEG_DEFAULT_FOLDER ".\n"
		"\n",
};

/* Its notes are printed at the end, so that like ones share a line. */
static struct eeg_trace faults;

struct tally {
	uint64_t running;
	uint64_t switched;
	uint64_t stopped;
	uint64_t failed;
};

/* Another container's process cannot be looked up, but shares our page cache.
 */
static bool may_be_running(const struct eeg_process_header *header)
{
	if (header->ending != EEG_ENDING_NONE ||
	    !eeg_is_of_this_boot(&header->identity))
		return false;
	return !eeg_is_visible(&header->identity) ||
	       eeg_is_running(&header->identity);
}

static uint64_t wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool flip(const char *path, bool pause)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct eeg_process_header *header =
		fd < 0 ? MAP_FAILED :
			 mmap(NULL, EEG_PAGE, PROT_READ | PROT_WRITE,
			      MAP_SHARED, fd, 0);
	uint64_t count;

	if (header == MAP_FAILED)
		eeg_add_note(&faults, "%s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (header == MAP_FAILED)
		return false;
	count = __atomic_load_n(&header->switches, __ATOMIC_ACQUIRE);
	if (count % 2 != pause) {
		header->switch_wall_ns[(count + 1) % EEG_SWITCH_LOG] =
			wall_ns();
		__sync_bool_compare_and_swap(&header->switches, count,
					     count + 1);
	}
	munmap(header, EEG_PAGE);
	return true;
}

static void switch_file(const char *path, bool pause, struct tally *tally)
{
	struct eeg_process_header header;
	int fd = eeg_open_regular(path);
	bool whole = fd >= 0 && eeg_read_at(fd, &header, sizeof(header), 0) ==
					sizeof(header);

	if (fd < 0) {
		eeg_add_note(&faults, "%s: %s", path, strerror(errno));
		tally->failed++;
		return;
	}
	close(fd);
	if (!whole ||
	    memcmp(header.magic, EEG_PROCESS_MAGIC, sizeof(header.magic)) !=
		    0 ||
	    header.version > EEG_PROCESS_VERSION || !may_be_running(&header))
		return;
	tally->running++;
	tally->stopped += header.stop_reason != EEG_STOP_NONE;
	if (header.switches % 2 != pause)
		++*(flip(path, pause) ? &tally->switched : &tally->failed);
}

static bool switch_all(const char *path, bool pause, struct tally *tally)
{
	eeg_inputs inputs = { 0 };
	bool found = !eeg_refuses_archive(&faults, path, "eeg-ctl") &&
		     eeg_find_inputs(&faults, path, &inputs) &&
		     (!inputs.items->named ||
		      eeg_classify(&faults, &inputs.items->file) !=
			      EEG_FILE_UNUSABLE);

	for (size_t i = 0; found && i < inputs.count; i++)
		switch_file(inputs.items[i].file.name, pause, tally);
	eeg_inputs_free(&inputs);
	if (!found)
		eeg_add_note(&faults, "%s", faults.error);
	return found;
}

/* Processes that were born paused have no file, and watch these pages. */
static bool tell_waiters(const char *folder, bool pause)
{
	static const char *const depths[] = { "", "/*", "/*/*" };
	char *escaped = eeg_alloc(2 * strlen(folder) + 1, 1), *out = escaped;
	bool had_waiters = false;
	glob_t found = { 0 };

	for (; *folder; *out++ = *folder++)
		if (strchr("*?[\\", *folder))
			*out++ = '\\';
	for (size_t i = 0; i < EEG_COUNT_OF(depths); i++) {
		char *pattern = eeg_format("%s%s/" EEG_USAGE_PREFIX "*",
					   escaped, depths[i]);

		glob(pattern, i ? GLOB_APPEND : 0, NULL, &found);
		free(pattern);
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int fd = open(found.gl_pathv[i],
			      O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
		uint64_t now = wall_ns(), none = 0;
		struct eeg_usage usage;

		if (fd >= 0 &&
		    eeg_read_at(fd, &usage, sizeof(usage), 0) ==
			    sizeof(usage) &&
		    usage.magic == EEG_USAGE_MAGIC) {
			eeg_write_at(fd, &now, sizeof(now),
				     pause ? offsetof(struct eeg_usage,
						      paused_wall_ns) :
					     offsetof(struct eeg_usage,
						      resumed_wall_ns));
			had_waiters |= usage.has_waiters;
			if (!pause)
				eeg_write_at(fd, &none, sizeof(none),
					     offsetof(struct eeg_usage,
						      has_waiters));
		}
		if (fd >= 0)
			close(fd);
	}
	globfree(&found);
	free(escaped);
	return had_waiters;
}

static bool control(const char *path, bool pause)
{
	struct tally tally = { .switched = 1 };
	bool found = true;

	for (int pass = 0;
	     found && tally.switched && !tally.failed && pass < MAX_PASSES;
	     pass++) {
		usleep(pass ? PASS_INTERVAL_US : 0);
		tally = (struct tally){ 0 };
		found = switch_all(path, pause, &tally);
	}
	if (!found || tally.failed)
		return false;
	if (tell_waiters(path, pause) && !pause && !tally.running) {
		puts("Resumed any processes that were born paused.");
		return true;
	}
	if (!tally.running) {
		eeg_add_note(
			&faults,
			"%s: none of its processes is running on this machine",
			path);
		return false;
	}
	printf("%s %s\n", pause ? "Paused" : "Resumed",
	       eeg_plural_words(tally.running, "process.", "processes.").text);
	if (tally.stopped && !pause)
		eeg_warn("warning: %s stopped recording for good; eeg-report "
			 "says why",
			 eeg_plural_words(tally.stopped, "has", "have").text);
	return true;
}

int main(int argc, char **argv)
{
	bool pause, done = true;

	eeg_next_option(&command, argc, argv);
	if (optind == argc)
		eeg_usage_error("say pause or resume");
	pause = !strcmp(argv[optind], "pause");
	if (!pause && strcmp(argv[optind], "resume") != 0)
		eeg_usage_error("%s: not pause or resume", argv[optind]);
	eeg_trace_init(&faults);
	if (++optind == argc)
		done = control(eeg_default_folder(), pause);
	for (; optind < argc; optind++)
		done &= control(argv[optind], pause);
	eeg_warn_of_notes(&faults, 1, "");
	eeg_trace_free(&faults);
	return eeg_finish(&command, done);
}
