/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "format/calls.h"
#include "format/quantity.h"
#include "preload/settings.h"
#include "tools/common/command.h"
#include "tools/record/child.h"
#include "tools/record/perf.h"
#include "tools/record/schedstat.h"

#define READ_EVERY_MS 10
#define FLUSH_EVERY_NS 200000000
/* A record reaches its ring a little after it is stamped. */
#define SETTLING_NS 2000000
/* Polling takes at most this share of a CPU. */
#define POLLING_DIVISOR 20
#define FREQUENCY_MAX 10000
/* What fits in a record of perf's. */
#define STACK_BYTES_MAX (63 << 10)

enum {
	STACK_SIZE = EEG_OWN_OPTION,
	DURATION,
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "stack-size", required_argument, NULL, STACK_SIZE },
	{ "duration", required_argument, NULL, DURATION },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-record",
	.help = "Usage: eeg-record [OPTION...] [--] COMMAND...\n"
		"       eeg-record [OPTION...] -p PID\n"
		"Run a command with the library, and add the kernel's view of "
		"it.\n"
		"\n"
		"  -o, --output DIR    the folder; EEG_DIR "
		"or " EEG_DEFAULT_FOLDER " by default\n"
		"  -p, --pid PID       only the kernel's view, of a running "
		"process\n"
		"      --duration TIME with -p, stop after TIME and not at "
		"Ctrl-C\n"
		"  -F, --frequency HZ  CPU samples a second; 499 by default, 0 "
		"for none\n"
		"      --stack-size N  bytes of stack in a sample; 32K by "
		"default, 63K at most\n",
	.short_options = "o:p:F:",
	.options = options,
	.takes_command = true,
};

struct recorder {
	const char *folder;
	uint64_t duration_ns;
	struct eeg_perf_options target;
	struct eeg_tasks tasks;
	struct eeg_child child;
	struct eeg_perf *perf; /* NULL if it polls instead */
	struct eeg_poller poller;
};

static void take_options(struct recorder *recorder, int argc, char **argv)
{
	struct eeg_perf_options *target = &recorder->target;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		if (option == 'o')
			recorder->folder = optarg;
		if (option == 'p')
			target->pid = (uint32_t)eeg_take_number("--pid", optarg,
								1, INT32_MAX);
		if (option == 'F')
			target->frequency = eeg_take_number(
				"--frequency", optarg, 0, FREQUENCY_MAX);
		if (option == DURATION &&
		    (!eeg_parse_duration(optarg, &recorder->duration_ns) ||
		     !recorder->duration_ns))
			eeg_usage_error("--duration %s: not a time such as "
					"250ms, 1.5s or 2m",
					optarg);
		if (option == STACK_SIZE &&
		    (!eeg_parse_size(optarg, &target->stack_bytes) ||
		     target->stack_bytes > STACK_BYTES_MAX))
			eeg_usage_error(
				"--stack-size %s: not a size of up to 63K",
				optarg);
	}
	target->stack_bytes -= target->stack_bytes % sizeof(uint64_t);
	target->is_attached = target->pid;
	if (target->is_attached == (optind < argc))
		eeg_usage_error("give either a command or -p PID");
	if (recorder->duration_ns && !target->is_attached)
		eeg_usage_error("--duration is for -p; for a command, set "
				"EEG_DURATION");
}

static bool is_process(uint32_t pid)
{
	char status[1024], *line = eeg_format("\nTgid:\t%u\n", pid);
	bool exists = eeg_read_text(status, sizeof(status), "/proc/%u/status",
				    pid),
	     leads = strstr(status, line);

	if (!leads)
		eeg_warn(
			exists ?
				"--pid %u: that is a thread; give its process" :
				"--pid %u: no such process",
			pid);
	free(line);
	return leads;
}

static void warn_of_fallback(int error)
{
	char paranoia[16];

	eeg_read_text(paranoia, sizeof(paranoia),
		      "/proc/sys/kernel/perf_event_paranoid");
	eeg_warn("perf events are %s (%s; kernel.perf_event_paranoid is %.*s), "
		 "so there are no switches or samples; polling schedstat "
		 "instead",
		 error == EACCES || error == EPERM ? "forbidden" :
						     "unavailable",
		 error == ENOMEM ? "too little locked memory; see ulimit -l" :
				   strerror(error),
		 (int)strcspn(*paranoia ? paranoia : "absent", "\n"),
		 *paranoia ? paranoia : "absent");
}

static void add_threads(struct recorder *recorder,
			struct eeg_watched_process *process, uint64_t start_ns)
{
	eeg_numbers tids = eeg_list_tasks(recorder->target.pid);
	struct eeg_task_status status;

	eeg_for_each(tid, &tids) {
		struct eeg_watched_thread *thread;

		if (!eeg_read_status(*tid, &status) || status.state == 'Z')
			continue;
		thread = eeg_watch_thread(&recorder->tasks, process, *tid,
					  status.name);
		if (recorder->perf && recorder->target.is_attached &&
		    status.state != 'R')
			eeg_view_begin(process->view, &thread->events,
				       eeg_bare_site(EEG_CALL_blocked),
				       start_ns, status.last_cpu);
	}
	eeg_list_free(&tids);
}

static void begin_watching(struct recorder *recorder)
{
	struct eeg_watched_process *process;
	struct rlimit descriptors;
	uint64_t start_ns;

	/* It takes three for each thread and CPU. */
	if (!getrlimit(RLIMIT_NOFILE, &descriptors)) {
		descriptors.rlim_cur = descriptors.rlim_max;
		setrlimit(RLIMIT_NOFILE, &descriptors);
	}
	recorder->perf = eeg_perf_open(&recorder->tasks, &recorder->target);
	if (!recorder->perf) {
		warn_of_fallback(errno);
		recorder->tasks.remarks = EEG_REMARK_SCHEDSTAT;
	}
	start_ns = eeg_now_ns();
	process = eeg_watch_process(&recorder->tasks, recorder->target.pid,
				    start_ns, recorder->target.is_attached);
	if (process)
		add_threads(recorder, process, start_ns);
}

static void watch(struct recorder *recorder)
{
	uint64_t start_ns = eeg_now_ns(), flushed_ns = start_ns,
		 now_ns = start_ns;

	while (!recorder->child.has_ended &&
	       (recorder->child.pid || recorder->tasks.processes.count) &&
	       now_ns < recorder->tasks.views.to_ns &&
	       (!recorder->duration_ns ||
		now_ns - start_ns < recorder->duration_ns)) {
		int pause_ms = READ_EVERY_MS;

		if (recorder->perf) {
			eeg_perf_read(recorder->perf, now_ns - SETTLING_NS);
		} else {
			clock_t before = clock();

			eeg_poll_schedstat(&recorder->poller, &recorder->tasks);
			pause_ms = (int)EEG_MAX(
				READ_EVERY_MS, (clock() - before) *
						       POLLING_DIVISOR /
						       (CLOCKS_PER_SEC / 1000));
		}
		if (now_ns - flushed_ns > FLUSH_EVERY_NS)
			eeg_tasks_flush(&recorder->tasks,
					(flushed_ns = now_ns) - SETTLING_NS);
		eeg_child_attend(&recorder->child, pause_ms);
		now_ns = eeg_now_ns();
	}
	if (recorder->perf) {
		eeg_perf_read(recorder->perf, now_ns);
		eeg_perf_close(recorder->perf);
	} else {
		eeg_poll_schedstat(&recorder->poller, &recorder->tasks);
	}
	eeg_poller_free(&recorder->poller);
	eeg_tasks_close(&recorder->tasks, eeg_now_ns());
	while (recorder->child.pid && !recorder->child.has_ended)
		eeg_child_attend(&recorder->child, -1);
}

static bool warn_of_losses(const struct eeg_views *views)
{
	if (views->refusal || views->error)
		eeg_warn("%s: %s; the kernel's view is incomplete",
			 views->folder,
			 views->error ? strerror(views->error) :
			 views->refusal == EEG_STOP_RESERVE ?
					"the disk is nearly full" :
					"no room within EEG_MAX_TOTAL");
	return views->refusal || views->error;
}

int main(int argc, char **argv)
{
	struct recorder recorder = {
		.folder = eeg_settings.folder,
		.target = { .frequency = 499, .stack_bytes = 32 << 10 },
	};
	struct eeg_views *views = &recorder.tasks.views;
	bool is_whole = false;

	eeg_settings_read();
	take_options(&recorder, argc, argv);
	/* Otherwise the library does. */
	if (recorder.target.is_attached)
		eeg_settings_complain((uint64_t[EEG_TOLD_MAX]){ 0 });
	if (recorder.target.is_attached && !is_process(recorder.target.pid))
		return EXIT_FAILURE;
	eeg_describe_machine(&recorder.tasks.machine);
	if (!eeg_views_open(views, recorder.folder, &recorder.tasks.machine)) {
		eeg_warn("%s: %s", *recorder.folder ? recorder.folder : "\"\"",
			 strerror(errno));
	} else if (eeg_child_prepare(
			   &recorder.child,
			   recorder.target.is_attached ? NULL : argv + optind,
			   views->folder)) {
		if (recorder.child.pid)
			recorder.target.pid = (uint32_t)recorder.child.pid;
		begin_watching(&recorder);
		eeg_child_release(&recorder.child);
		watch(&recorder);
		is_whole = !warn_of_losses(views);
	}
	free(views->folder);
	return recorder.child.has_ended && recorder.child.pid > 0 ?
		       eeg_child_imitate(&recorder.child) :
		       !is_whole;
}
