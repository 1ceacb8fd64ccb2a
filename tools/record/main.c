/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "format/calls.h"
#include "format/quantity.h"
#include "preload/settings.h"
#include "tools/base/files.h"
#include "tools/common/command.h"
#include "tools/record/attach/attach.h"
#include "tools/record/child.h"
#include "tools/record/copies.h"
#include "tools/record/holders.h"
#include "tools/record/inspect.h"
#include "tools/record/looks.h"
#include "tools/record/perf.h"
#include "tools/record/schedstat.h"

#define READ_EVERY_MS 10
#define FLUSH_EVERY_NS 200000000
/* A record reaches its ring a little after it is stamped. */
#define SETTLING_NS 2000000
/* Polling takes at most this share of a CPU. */
#define POLLING_DIVISOR 20
/* Within this, perf's buffers and the leases must be seen to. */
#define PAUSE_MAX_MS 500
#define RETRY_MS 2
#define FREQUENCY_MAX 10000
/* What fits in a record of perf's. */
#define STACK_BYTES_MAX (63 << 10)

enum {
	STACK_SIZE = EEG_OWN_OPTION,
	DURATION,
	ATTACH,
	NO_CHILDREN,
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "attach", required_argument, NULL, ATTACH },
	{ "no-children", no_argument, NULL, NO_CHILDREN },
	{ "frequency", required_argument, NULL, 'F' },
	{ "stack-size", required_argument, NULL, STACK_SIZE },
	{ "duration", required_argument, NULL, DURATION },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-record",
	.help = "Usage: eeg-record [OPTION...] [--] COMMAND...\n"
		"       eeg-record [OPTION...] --attach PID\n"
		"       eeg-record [OPTION...] -p PID\n"
		"Record a command, or a running process, with the kernel's "
		"view of it.\n"
		"\n"
		"  -o, --output DIR    the folder; EEG_DIR "
		"or " EEG_DEFAULT_FOLDER " by default\n"
		"      --attach PID    load the library into a running "
		"process\n"
		"  -p, --pid PID       only look at it, from outside\n"
		"      --duration TIME with those, stop after TIME and not at "
		"Ctrl-C\n"
		"      --no-children   with --attach, leave the library out of "
		"its children\n"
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
	uint32_t pid;
	bool attaches;
	struct eeg_attacher attacher;
	struct eeg_holders holders;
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
		if ((option == 'p' || option == ATTACH) && recorder->pid)
			eeg_usage_error(
				"give one process, with either -p or --attach");
		if (option == 'p' || option == ATTACH)
			recorder->pid = (uint32_t)eeg_take_number(
				option == 'p' ? "--pid" : "--attach", optarg, 1,
				INT32_MAX);
		recorder->attaches |= option == ATTACH;
		recorder->attacher.with_children &= option != NO_CHILDREN;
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
	target->is_attached = recorder->pid;
	if (target->is_attached == (optind < argc))
		eeg_usage_error(
			"give either a command or -p PID or --attach PID");
	if (recorder->duration_ns && !target->is_attached)
		eeg_usage_error("--duration is for -p and --attach; for a "
				"command, set EEG_DURATION");
	if (!recorder->attaches && !recorder->attacher.with_children)
		eeg_usage_error("--no-children is for --attach");
}

static bool is_process(const char *option, uint32_t pid)
{
	char status[1024], *line = eeg_format("\nTgid:\t%u\n", pid);
	bool exists = eeg_read_text(status, sizeof(status), "/proc/%u/status",
				    pid),
	     leads = strstr(status, line);

	if (!leads)
		eeg_warn(exists ? "%s %u: that is a thread; give its process" :
				  "%s %u: no such process",
			 option, pid);
	free(line);
	return leads;
}

static void warn_of_fallback(int error)
{
	bool is_forbidden = error == EACCES || error == EPERM;
	char paranoia[16];

	eeg_read_text(paranoia, sizeof(paranoia),
		      "/proc/sys/kernel/perf_event_paranoid");
	eeg_warn("perf events are %s (%s; kernel.perf_event_paranoid is %.*s), "
		 "so there are no switches or samples; polling schedstat "
		 "instead%s",
		 is_forbidden ? "forbidden" : "unavailable",
		 error == ENOMEM ? "too little locked memory; see ulimit -l" :
				   strerror(error),
		 (int)strcspn(*paranoia ? paranoia : "absent", "\n"),
		 *paranoia ? paranoia : "absent",
		 is_forbidden ? ". They need root; or that setting at 2 or "
				"less, and a process of your own" :
				"");
}

static void add_threads(struct recorder *recorder,
			struct eeg_watched_process *process, uint64_t start_ns)
{
	eeg_numbers tids = eeg_list_tasks(process->pid);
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

/* The process, its descendants, and then those that they wait for. */
static size_t list_processes(struct recorder *recorder)
{
	eeg_numbers *pids = &recorder->target.pids;
	size_t family;

	if (recorder->target.is_attached)
		*pids = eeg_list_family(recorder->pid);
	else
		eeg_list_add(pids, recorder->pid);
	family = pids->count;
	if (recorder->target.is_attached)
		eeg_find_holders(&recorder->holders, pids);
	/* A client that is only watched would pass for a job of its own. */
	if (recorder->attaches && recorder->holders.pids.count)
		eeg_holders_free(&recorder->holders);
	eeg_for_each(pid, &recorder->holders.pids)
		eeg_list_add(pids, *pid);
	return family;
}

static void begin_watching(struct recorder *recorder)
{
	size_t family = list_processes(recorder);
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
	for (size_t i = 0; i < recorder->target.pids.count; i++) {
		struct eeg_watched_process *process = eeg_watch_process(
			&recorder->tasks, recorder->target.pids.items[i],
			start_ns, recorder->target.is_attached);

		if (!process)
			continue;
		process->view->header.remarks |=
			i < family ? 0 : EEG_REMARK_PEER;
		add_threads(recorder, process, start_ns);
		if (recorder->target.is_attached)
			eeg_record_holdings(&recorder->holders, process,
					    start_ns);
	}
	eeg_list_free(&recorder->target.pids);
	eeg_holders_free(&recorder->holders);
}

static void look(struct recorder *recorder)
{
	eeg_for_each(each, &recorder->tasks.processes) {
		uint32_t *remarks = &(*each)->view->header.remarks;
		char *reason;

		if ((*remarks & EEG_REMARK_HIDDEN) ||
		    (!recorder->target.is_attached &&
		     !eeg_runs_without_library(*each)) ||
		    eeg_look_at(&recorder->tasks, *each))
			continue;
		*remarks |= EEG_REMARK_HIDDEN;
		if ((*each)->pid != recorder->pid || recorder->attaches ||
		    !recorder->target.is_attached)
			continue;
		reason = eeg_explain_refusal(recorder->pid);
		eeg_warn("cannot see what process %u waits in: %s",
			 recorder->pid, reason);
		free(reason);
	}
}

/* Those that it only waited for do not keep the recording going. */
static bool has_subject(const struct recorder *recorder)
{
	eeg_for_each(process, &recorder->tasks.processes)
		if (!((*process)->view->header.remarks & EEG_REMARK_PEER))
			return true;
	return recorder->child.pid;
}

/* Returns how long to pause for. */
static int poll_once(struct recorder *recorder)
{
	clock_t before;

	if (recorder->perf)
		eeg_perf_read(recorder->perf, eeg_now_ns() - SETTLING_NS);
	before = clock();
	if (!recorder->perf)
		eeg_poll_schedstat(&recorder->poller, &recorder->tasks);
	look(recorder);
	return (int)EEG_MAX(READ_EVERY_MS,
			    EEG_MIN((clock() - before) * POLLING_DIVISOR /
					    (CLOCKS_PER_SEC / 1000),
				    PAUSE_MAX_MS));
}

static void watch(struct recorder *recorder)
{
	uint64_t start_ns = eeg_now_ns(), flushed_ns = start_ns,
		 now_ns = start_ns;

	while (!recorder->child.has_ended && has_subject(recorder) &&
	       now_ns < recorder->tasks.views.to_ns &&
	       (!recorder->duration_ns ||
		now_ns - start_ns < recorder->duration_ns)) {
		/* The time that was asked for counts from the attachment. */
		bool is_pending = recorder->attaches &&
				  eeg_attacher_attend(&recorder->attacher);
		int pause_ms = poll_once(recorder);

		if (now_ns - flushed_ns > FLUSH_EVERY_NS)
			eeg_tasks_flush(&recorder->tasks,
					(flushed_ns = now_ns) - SETTLING_NS);
		eeg_child_attend(&recorder->child,
				 is_pending ? RETRY_MS : pause_ms);
		now_ns = eeg_now_ns();
		start_ns = is_pending ? now_ns : start_ns;
	}
}

static bool end_watching(struct recorder *recorder)
{
	bool is_whole = true;

	if (recorder->perf) {
		eeg_perf_read(recorder->perf, eeg_now_ns());
	} else {
		eeg_poll_schedstat(&recorder->poller, &recorder->tasks);
	}
	if (recorder->attaches)
		eeg_attacher_let_go(&recorder->attacher);
	eeg_tasks_close(&recorder->tasks, eeg_now_ns());
	if (recorder->perf)
		eeg_perf_close(recorder->perf);
	eeg_poller_free(&recorder->poller);
	if (recorder->attaches)
		is_whole = eeg_attacher_close(&recorder->attacher);
	if (recorder->target.is_attached)
		eeg_keep_copies(&recorder->tasks.views,
				&recorder->tasks.binaries);
	eeg_binaries_free(&recorder->tasks.binaries);
	while (recorder->child.pid && !recorder->child.has_ended)
		eeg_child_attend(&recorder->child, -1);
	return is_whole;
}

/* Ctrl-C ends this too, but not the exit status that is owed. */
static void tell_findings(const char *folder)
{
	char *report = eeg_beside_program("eeg-report");
	pid_t child = isatty(STDERR_FILENO) ? fork() : -1;
	sigset_t none;

	if (!child) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		putchar('\n');
		fflush(stdout);
		execl(report, "eeg-report", "findings", "--run=last", "--",
		      folder, NULL);
		eeg_warn("%s: %s", report, strerror(errno));
		_exit(EXIT_FAILURE);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	free(report);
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
		.attacher = { .tasks = &recorder.tasks, .with_children = true },
		.target = { .frequency = 499, .stack_bytes = 32 << 10 },
	};
	struct eeg_views *views = &recorder.tasks.views;
	bool is_whole = false;

	eeg_settings_read();
	take_options(&recorder, argc, argv);
	/* Otherwise the library does. */
	if (recorder.target.is_attached)
		eeg_settings_complain((uint64_t[EEG_TOLD_MAX]){ 0 });
	if (recorder.target.is_attached &&
	    !is_process(recorder.attaches ? "--attach" : "--pid", recorder.pid))
		return EXIT_FAILURE;
	if (recorder.attaches && !eeg_attacher_open(&recorder.attacher))
		return EXIT_FAILURE;
	recorder.attacher.pid = recorder.pid;
	recorder.tasks.were_running = recorder.target.is_attached;
	recorder.tasks.has_samples = recorder.target.frequency;
	eeg_describe_machine(&recorder.tasks.machine);
	if (!eeg_views_open(views, recorder.folder, &recorder.tasks.machine)) {
		eeg_warn("%s: %s", *recorder.folder ? recorder.folder : "\"\"",
			 strerror(errno));
	} else if (eeg_child_prepare(
			   &recorder.child,
			   recorder.target.is_attached ? NULL : argv + optind,
			   views->folder)) {
		if (recorder.child.pid)
			recorder.pid = (uint32_t)recorder.child.pid;
		begin_watching(&recorder);
		eeg_child_release(&recorder.child);
		watch(&recorder);
		is_whole = end_watching(&recorder);
		is_whole &= !warn_of_losses(views);
		tell_findings(recorder.folder);
	}
	free(views->folder);
	return recorder.child.has_ended && recorder.child.pid > 0 ?
		       eeg_child_imitate(&recorder.child) :
		       !is_whole;
}
