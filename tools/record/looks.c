/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/looks.h"

#include <errno.h>

#include "format/calls.h"
#include "tools/record/waits.h"

#define SCRIPT_DEPTH 128
/* Once the library is in, a thread may still be on its way to an unhooked
 * wait. */
#define SETTLING_NS 100000000

static size_t read_script(struct eeg_watched_thread *thread,
			  struct eeg_view_frame *frames)
{
	return eeg_read_python_stack(&thread->process->python, &thread->python,
				     thread->process->view, frames,
				     SCRIPT_DEPTH);
}

/* A hook records its own wait, unless that began in an earlier attachment. */
static bool is_recorded(const struct eeg_watched_thread *thread,
			const struct eeg_system_call *call,
			const struct eeg_unwound *stack)
{
	return thread->process->library_ns && stack->is_in_hook &&
	       call->sp != thread->borrowed_sp;
}

/* Such a thread has no goroutine to run. */
static bool is_parked_by_go(const struct eeg_unwound *stack, unsigned call)
{
	enum eeg_kind kind = eeg_call_info(call)->kind;
	const struct eeg_code *code =
		stack->depth ? stack->frames[0].code : NULL;

	return code && code->binary->go.layout &&
	       (kind == EEG_KIND_WAIT || kind == EEG_KIND_POLL ||
		kind == EEG_KIND_SLEEP);
}

static void see_wait(struct eeg_watched_thread *thread,
		     const struct eeg_system_call *call)
{
	struct eeg_watched_process *process = thread->process;
	struct eeg_view_frame script[SCRIPT_DEPTH];
	struct eeg_seen_wait *wait = &thread->wait;
	struct eeg_unwound stack;

	eeg_unwind_sleeper(&stack, &process->code, thread->tid, call);
	if (is_recorded(thread, call, &stack) ||
	    !eeg_name_wait(wait, thread, *call, &stack) ||
	    is_parked_by_go(&stack, wait->call))
		return;
	wait->site = eeg_site_of_call(process->view, wait->call, &stack,
				      process->python.binary, script,
				      read_script(thread, script));
}

/* perf's samples are read too late for Python's frames to be there still. */
static void sample_script(struct eeg_watched_thread *thread, uint64_t ns)
{
	struct eeg_watched_process *process = thread->process;
	struct eeg_view_frame script[SCRIPT_DEPTH];
	size_t depth = read_script(thread, script);

	if (depth && process->looked_ns &&
	    eeg_view_begin(process->view, &thread->calls,
			   eeg_view_site(process->view, EEG_CALL_sample,
					 depth < SCRIPT_DEPTH ?
						 EEG_STACK_WHOLE :
						 EEG_STACK_CUT,
					 script, depth),
			   ns, ns - process->looked_ns))
		eeg_view_end(&thread->calls, ns, (struct eeg_outcome){ 0 });
}

static bool look_at_thread(const struct eeg_tasks *tasks,
			   struct eeg_watched_thread *thread)
{
	struct eeg_seen_wait *wait = &thread->wait;
	uint64_t ns = eeg_now_ns(), running_ns;
	struct eeg_system_call call;
	enum eeg_doing doing;

	if (wait->site && !(tasks->remarks & EEG_REMARK_SWITCHES) &&
	    eeg_time_run_by(thread->tid) != wait->running_ns)
		eeg_thread_woke(thread, ns);
	if (wait->site) {
		eeg_thread_sleeps_on(thread);
		return true;
	}
	/* It is not there until the thread has run for a moment. */
	if (!thread->python.handle && thread->process->python.layout)
		thread->python.handle = eeg_handle_of(thread->tid);
	running_ns = eeg_time_run_by(thread->tid);
	doing = eeg_read_system_call(thread->tid, &call);
	if (doing == EEG_DOING_HIDDEN)
		return errno != EPERM && errno != EACCES;
	if (doing == EEG_DOING_RUNS && !thread->process->library_ns)
		sample_script(thread, ns);
	if (doing == EEG_DOING_SLEEPS && call.number >= 0)
		see_wait(thread, &call);
	thread->borrowed_sp = doing == EEG_DOING_RUNS ? thread->borrowed_sp : 0;
	/* What was read is of one wait only if the thread has not run since. */
	if (wait->site &&
	    (eeg_read_system_call(thread->tid, &call) != EEG_DOING_SLEEPS ||
	     eeg_time_run_by(thread->tid) != running_ns))
		wait->site = 0;
	wait->running_ns = running_ns;
	wait->seen_ns = ns;
	return true;
}

bool eeg_look_at(struct eeg_tasks *tasks, struct eeg_watched_process *process)
{
	uint64_t ns = eeg_now_ns();
	bool is_settled =
		process->library_ns && ns - process->library_ns > SETTLING_NS;

	if (!is_settled)
		eeg_find_interpreter(&process->python, process->pid,
				     &process->code);
	eeg_for_each(thread, &process->threads)
		if ((!is_settled || (*thread)->wait.site) &&
		    !look_at_thread(tasks, *thread))
			return false;
	process->looked_ns = ns;
	return true;
}

bool eeg_runs_without_library(const struct eeg_watched_process *process)
{
	bool has_loader = false, has_libc = false;

	eeg_for_each(code, &process->code) {
		if (!code->binary)
			continue;
		if (eeg_binary_is(code->binary, "libeegpre"))
			return false;
		has_loader |= eeg_binary_is(code->binary, "ld-linux");
		has_libc |= eeg_is_libc(code);
	}
	/* The kernel maps the loader with the program, and the loader maps what
	 * is preloaded before libc. */
	return process->has_program && process->code.count > 1 &&
	       has_loader == has_libc;
}
