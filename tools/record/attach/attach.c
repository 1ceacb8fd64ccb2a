/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/attach.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "preload/clock.h"
#include "tools/base/files.h"
#include "tools/common/command.h"
#include "tools/record/attach/borrow.h"

#define LEASE_NS 3000000000ULL
#define RENEW_EVERY_NS 200000000
#define PATIENCE_NS 3000000000ULL
/* A child that ends or calls exec this soon is not worth stopping. */
#define YOUNG_NS 20000000
#define STOPS_AT_ONCE 16

static void set_lease(const struct eeg_attacher *attacher, int fd,
		      uint64_t until_wall_ns)
{
	eeg_write_at(fd, &until_wall_ns, sizeof(until_wall_ns),
		     attacher->payload.lease_offset);
}

static bool is_leased(const struct eeg_tasks *tasks, int fd)
{
	eeg_for_each(process, &tasks->processes)
		if ((*process)->lease == fd + 1)
			return true;
	return false;
}

static void renew_leases(struct eeg_attacher *attacher)
{
	size_t kept = 0;

	if (eeg_now_ns() - attacher->renewed_ns < RENEW_EVERY_NS)
		return;
	attacher->renewed_ns = eeg_now_ns();
	eeg_for_each(fd, &attacher->leases) {
		if (is_leased(attacher->tasks, *fd))
			set_lease(attacher,
				  attacher->leases.items[kept++] = *fd,
				  eeg_wall_ns() + LEASE_NS);
		else
			close(*fd);
	}
	attacher->leases.count = kept;
}

/* Its memory goes some time before it is a zombie. */
static bool is_ending(uint32_t pid)
{
	char byte;

	return !eeg_read_memory(pid, 0, &byte, 1) && errno == ESRCH;
}

/* It frees the reason. Many children may have the same one. */
static void give_up(struct eeg_attacher *attacher,
		    struct eeg_watched_process *process, char *reason)
{
	uint64_t key = eeg_checksum(reason, strlen(reason));
	struct eeg_task_status status;

	process->attempts.are_over = true;
	if (eeg_read_status(process->pid, &status) &&
	    (status.threads > 1 ||
	     (status.state != 'Z' && !is_ending(process->pid)))) {
		eeg_view_notice(process->view, EEG_NOTICE_UNHOOKED, "calls",
				reason);
		if (!eeg_map_get(&attacher->told, key))
			eeg_warn("cannot attach to %s (pid %u): %s; recording "
				 "it from outside",
				 status.name, process->pid, reason);
		eeg_map_put(&attacher->told, key, true);
	}
	free(reason);
}

#ifdef __x86_64__
struct attempt {
	struct eeg_attacher *attacher;
	struct eeg_watched_process *process;
	struct eeg_target target;
	int lease;
};

static bool fill(struct eeg_loan *loan, int fd)
{
	struct attempt *attempt = loan->context;
	struct eeg_attacher *attacher = attempt->attacher;

	eeg_list_add(&attacher->leases, attempt->lease = fd);
	attacher->request->options_forbidden =
		loan->verdict == EEG_FILTERS_FORBID_OPTIONS;
	if (!eeg_write_request(fd, &attacher->payload, attacher->request,
			       !attempt->target.library))
		return false;
	set_lease(attacher, fd, eeg_wall_ns() + LEASE_NS);
	return true;
}

static char *take_result(struct attempt *attempt,
			 struct eeg_watched_thread *thread,
			 const struct eeg_loan *loan)
{
	struct eeg_watched_process *process = attempt->process;

	if (loan->result == EEG_ATTACH_TAKEN)
		return eeg_format("another eeg-record is attached to it; wait "
				  "for that to end");
	if (loan->result == EEG_ATTACH_UNFIT)
		return eeg_format(
			"it has forbidden the library's system calls or its "
			"clock, or the machine's pages are not of 4 KiB");
	process->attempts.folder += loan->result >= EEG_ATTACH_NO_FILE;
	if (loan->result != EEG_ATTACH_DONE &&
	    loan->result != EEG_ATTACH_ALREADY)
		return NULL;
	if (loan->result == EEG_ATTACH_DONE)
		process->lease = attempt->lease + 1;
	process->attempts.are_over = true;
	process->library_ns = eeg_now_ns();
	thread->borrowed_sp = loan->sp;
	return NULL;
}

/* The main thread comes first. It is the likeliest to fork, and a fork in
 * another thread while the library loads leaves the child's loader broken. */
static char *try_threads(struct attempt *attempt)
{
	struct eeg_watched_process *process = attempt->process;
	struct eeg_loan loan = { &attempt->target,
				 attempt->attacher->payload.lease_offset +
					 EEG_PAGE,
				 fill, attempt, .result = 0 };

	for (size_t i = 0; i < EEG_MIN(process->threads.count, STOPS_AT_ONCE);
	     i++) {
		struct eeg_watched_thread *thread =
			process->threads.items[process->attempts.count++ %
					       process->threads.count];
		struct eeg_task_status status;
		enum eeg_loan_result result;

		thread->borrowed_ns = eeg_now_ns();
		result = eeg_borrow(&loan, thread->tid);
		thread->returned_ns = eeg_now_ns();
		switch (result) {
		case EEG_LOAN_UNFIT:
			break;
		case EEG_LOAN_REFUSED:
			/* So is one that has just ended. */
			if (!eeg_read_status(thread->tid, &status) ||
			    status.state == 'Z' || status.state == 'X')
				break;
			return eeg_explain_refusal(thread->tid);
		case EEG_LOAN_FILTERED:
			return eeg_format(
				loan.verdict == EEG_FILTERS_UNREAD ?
					"it has a seccomp filter, which only "
					"root outside any filter can read; run "
					"eeg-record so, or start it with "
					"LD_PRELOAD" :
					"its seccomp filter forbids system "
					"calls that the library needs; start "
					"it with LD_PRELOAD, or without the "
					"filter");
		case EEG_LOAN_FAILED:
			return eeg_format("%s; start it with LD_PRELOAD",
					  loan.error);
		case EEG_LOAN_MADE:
			return take_result(attempt, thread, &loan);
		}
	}
	return NULL;
}

static char *try_target(struct attempt *attempt, bool is_last)
{
	struct eeg_attacher *attacher = attempt->attacher;
	struct eeg_watched_process *process = attempt->process;
	struct eeg_target *target = &attempt->target;
	struct eeg_task_status status;
	const char *folder;

	if (eeg_read_status(process->pid, &status) && status.state == 'T')
		return is_last ? eeg_format("it is stopped; continue it with "
					    "SIGCONT") :
				 NULL;
	if (target->library &&
	    !eeg_is_payload(&attacher->payload, process->pid, target->library))
		return eeg_format(
			"another build of the library was attached to it, and "
			"stays loaded; use that build's eeg-record");
	if (!eeg_loader_admits(target, 0))
		return is_last ? eeg_format("one of its threads stays inside "
					    "the loader; `eeg-report stuck` "
					    "shows where") :
				 NULL;
	folder = eeg_choose_folder(&attacher->stages, &attacher->tasks->views,
				   process->pid, &process->attempts.folder);
	if (!folder)
		return eeg_format("it can write neither to the trace's folder "
				  "nor to its own /tmp, /var/tmp or /dev/shm; "
				  "give -o a folder that it can write to");
	eeg_make_request(attacher->request, &attacher->payload, attacher->tasks,
			 process, folder);
	attacher->request->with_children = attacher->with_children;
	attacher->request->loader_lock = target->imports.loader_lock;
	target->imports.entry = target->library + attacher->payload.entry;
	target->imports.dlopen = target->library ? 0 : target->imports.dlopen;
	return try_threads(attempt);
}

/* Returns why it will never succeed, or NULL. */
static char *try_process(struct eeg_attacher *attacher,
			 struct eeg_watched_process *process, bool is_last)
{
	struct attempt attempt = { .attacher = attacher, .process = process };
	char *path = eeg_format("/proc/%u/mem", process->pid), *refusal;
	/* First, so that it is of the image which is then examined. */
	int memory = open(path, O_RDWR | O_CLOEXEC);
	bool may_change;

	free(path);
	if (memory < 0)
		return errno == EACCES || errno == EPERM || is_last ?
			       eeg_explain_refusal(process->pid) :
			       NULL;
	eeg_read_mappings(attacher->tasks, process);
	refusal = eeg_examine_target(&attempt.target, process, &may_change);
	attempt.target.memory = memory;
	if (refusal && may_change && !is_last) {
		free(refusal);
		refusal = NULL;
	} else if (!refusal) {
		refusal = try_target(&attempt, is_last);
	}
	/* An image that has gone meanwhile looks unfit in many ways. */
	if (refusal && !is_last && !pread(memory, &(char){ 0 }, 1, 0)) {
		free(refusal);
		refusal = NULL;
	}
	close(memory);
	return refusal || !is_last || process->attempts.are_over ?
		       refusal :
		       eeg_format("no thread could be borrowed safely: they "
				  "stay inside malloc, the loader or a signal "
				  "handler, or in calls that cannot be "
				  "resumed; `eeg-report stuck` shows where");
}
#else
static char *try_process(struct eeg_attacher *attacher,
			 struct eeg_watched_process *process, bool is_last)
{
	(void)attacher, (void)process, (void)is_last;
	return eeg_format(
		"attaching works only on x86-64; start it with LD_PRELOAD");
}
#endif

/* A forked child has made a file of its own at its first call. */
static bool has_inherited(const struct eeg_watched_process *process)
{
	char *path = eeg_format("/proc/%u/maps", process->pid), *line = NULL,
	     *stem = eeg_format("/%u-", process->view->header.identity.pid);
	FILE *file = process->was_forked && process->lease ? fopen(path, "re") :
							     NULL;
	bool has_file = false;
	size_t room = 0;

	while (file && !has_file && getline(&line, &room, file) > 0)
		has_file = strstr(line, stem) &&
			   strstr(line, EEG_FILE_SUFFIX "\n");
	if (file)
		fclose(file);
	free(line);
	free(stem);
	free(path);
	return has_file;
}

static void attend_to(struct eeg_attacher *attacher,
		      struct eeg_watched_process *process)
{
	struct eeg_attempts *attempts = &process->attempts;
	uint64_t ns = eeg_now_ns();
	char *refusal;

	attempts->since_ns = attempts->since_ns ? attempts->since_ns : ns;
	if (!(process->view->header.remarks & EEG_REMARK_ATTACHED) &&
	    ns - attempts->since_ns < YOUNG_NS)
		return;
	if (has_inherited(process)) {
		attempts->are_over = true;
		process->library_ns = ns;
	} else if ((refusal = try_process(attacher, process,
					  ns - attempts->since_ns >
						  PATIENCE_NS))) {
		give_up(attacher, process, refusal);
	} else if (process->library_ns) {
		/* The next look comes before perf tells of the library's code.
		 */
		eeg_read_mappings(attacher->tasks, process);
	}
}

bool eeg_attacher_open(struct eeg_attacher *attacher)
{
	attacher->request = eeg_alloc(1, sizeof(*attacher->request));
	if (!eeg_read_payload(&attacher->payload))
		return false;
	attacher->tasks->binaries.library = attacher->payload.path;
	return true;
}

bool eeg_attacher_attend(struct eeg_attacher *attacher)
{
	bool is_pending = false;

	eeg_for_each(each, &attacher->tasks->processes) {
		struct eeg_watched_process *process = *each;

		if (process->attempts.are_over ||
		    (!attacher->with_children && process->pid != attacher->pid))
			continue;
		attend_to(attacher, process);
		renew_leases(attacher);
		is_pending |= process->pid == attacher->pid &&
			      !process->attempts.are_over;
	}
	renew_leases(attacher);
	return is_pending;
}

void eeg_attacher_let_go(struct eeg_attacher *attacher)
{
	eeg_end_files(&attacher->stages, attacher->tasks,
		      attacher->tasks->machine.run_id);
	eeg_for_each(fd, &attacher->leases) {
		set_lease(attacher, *fd, 0);
		close(*fd);
	}
	eeg_list_free(&attacher->leases);
}

bool eeg_attacher_close(struct eeg_attacher *attacher)
{
	eeg_payload_free(&attacher->payload);
	eeg_map_free(&attacher->told);
	free(attacher->request);
	return eeg_collect_stages(&attacher->stages, &attacher->tasks->views);
}
