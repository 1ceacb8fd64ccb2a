/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/process.h"

#include <pthread.h>
#include <string.h>

#include "preload/admission.h"
#include "preload/budget.h"
#include "preload/file.h"
#include "preload/handover.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/real.h"
#include "preload/rules.h"
#include "preload/samples.h"
#include "preload/signals.h"
#include "preload/silences.h"
#include "preload/text.h"
#include "preload/window.h"

void eeg_process_fork_begin(void)
{
	eeg_thread.forking_ns = eeg_clock_forbidden ? 0 : eeg_monotonic_ns();
}

void eeg_process_fork_end(void)
{
	eeg_thread.forking_ns = 0;
}

void eeg_process_forked(void)
{
	/* Where the kernel is too old to have wiped the gate. */
	if (eeg_gate.generation && eeg_process_is_borrowed())
		memset(&eeg_gate, 0, sizeof(eeg_gate));
	/* Now, before the child gives up its privileges. */
	if (eeg_process_is_running())
		eeg_record_definitions();
}

/* Takes the loader's lock and calls malloc, so no hook may do it. */
static void finish_starting(void *is_traced)
{
	eeg_hide_handover();
	eeg_real_find_all();
	if (eeg_process_is_wanted)
		pthread_atfork(eeg_process_fork_begin, eeg_process_fork_end,
			       eeg_process_forked);
	/* A sanitizer that started meanwhile went past the hooks. */
	if (eeg_own_signals)
		eeg_take_signal(SIGBUS, eeg_file_claim_fault);
	if (!is_traced && (!eeg_process_is_wanted || eeg_window_is_over()))
		return;
	if (!eeg_rules_load_unwinder())
		eeg_process_remark(EEG_REMARK_NO_UNWINDER);
	eeg_modules_start();
	eeg_sampler_start(eeg_record_sample);
}

/* Before the hooks' own constructors. */
__attribute__((constructor(101))) static void construct(void)
{
	bool is_traced = eeg_process_is_traced();
	uint64_t began_ticks = eeg_overhead_begin();

	eeg_run_inside(finish_starting, is_traced ? &eeg_gate : NULL, NULL);
	eeg_record_definitions();
	eeg_process_is_constructed = true;
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
}

static void note_ending(void *ending)
{
	uint64_t began_ticks = eeg_overhead_begin();
	struct timespec used = { 0 };

	if (!eeg_file_is_intact())
		return;
	if (!eeg_process_is_forked && !eeg_sandboxed)
		eeg_budget_trim_long_files(0);
	eeg_file_trim();
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
	if (!eeg_clock_forbidden)
		eeg_clock_anchor(&eeg_header.last_anchor);
	eeg_sys(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used);
	eeg_header.cpu_ns =
		(uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
	eeg_header.ending = *(uint32_t *)ending;
}

static bool owns_file(void)
{
	return eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING &&
	       !eeg_process_is_borrowed();
}

static void end_image(uint32_t ending)
{
	/* Admission writes the overheads that the thread still holds. */
	struct eeg_writer *writer = eeg_writer_for(0);

	if (writer && (writer = eeg_writer_take(writer))) {
		eeg_end_silence(writer, eeg_ticks());
		eeg_writer_put(writer);
	}
	eeg_run_inside(note_ending, &ending, NULL);
}

/* The lowest priority runs last, after the hooks' own destructors. */
__attribute__((destructor(101))) void eeg_process_exit(void)
{
	if (eeg_process_is_running() && owns_file())
		end_image(EEG_ENDING_EXIT);
}

void eeg_process_exec_begin(const char *path)
{
	if (!eeg_process_is_running() || !owns_file())
		return;
	eeg_header.exec_target[0] = '\0';
	if (eeg_is_readable((uintptr_t)path & ~(uintptr_t)7))
		eeg_text_copy(eeg_header.exec_target,
			      sizeof(eeg_header.exec_target), path);
	if (!eeg_clock_forbidden &&
	    (!eeg_window_is_open() || eeg_window_is_over()))
		eeg_process_remark(EEG_REMARK_EXEC_UNRECORDED);
	end_image(EEG_ENDING_EXEC);
}

void eeg_process_exec_failed(void)
{
	if (!owns_file())
		return;
	eeg_header.ending = EEG_ENDING_NONE;
	__atomic_fetch_and(&eeg_header.remarks, ~EEG_REMARK_EXEC_UNRECORDED,
			   __ATOMIC_RELAXED);
}

static void trim_file_of(void *pid)
{
	eeg_budget_trim_long_files((uint32_t) * (int64_t *)pid);
}

void eeg_process_reaped(int64_t pid)
{
	struct eeg_writer *writer;

	if (pid <= 0 || eeg_sandboxed ||
	    !eeg_budget_has_long_file((uint32_t)pid) ||
	    !(writer = eeg_writer_take_regardless()))
		return;
	eeg_writer_run_inside(writer, trim_file_of, &pid);
	eeg_writer_put(writer);
}
