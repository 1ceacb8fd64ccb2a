/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/confine.h"

#include "preload/admission.h"
#include "preload/clock.h"
#include "preload/file.h"
#include "preload/folder.h"
#include "preload/handover.h"
#include "preload/ring.h"
#include "preload/sampler.h"
#include "preload/seccomp.h"
#include "preload/signals.h"

struct change {
	uid_t user; /* 0 if it is only the view of the file system that changes
		     */
	bool is_for_good;
};

static void prepare_for(void *argument)
{
	const struct change *change = argument;

	if (change->user && !eeg_sys(SYS_geteuid))
		eeg_make_user_folder(eeg_run.folder, change->user);
	if (eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING &&
	    !eeg_process_is_borrowed() &&
	    !(change->is_for_good && eeg_file_admit_user(change->user)))
		eeg_file_stock_up(false);
}

static void before_change(struct change change)
{
	struct eeg_writer *writer;

	eeg_paths_have_changed = true;
	if (eeg_process_is_borrowed()) {
		if (eeg_process_is_traced())
			eeg_run_inside(prepare_for, &change, NULL);
		return;
	}
	if (eeg_process_is_traced() &&
	    !(change.user && eeg_user_can_enter(eeg_run.folder, change.user)))
		eeg_process_stop_waiting();
	writer = eeg_writer_take_regardless();
	if (!writer)
		return;
	eeg_writer_run_inside(writer, prepare_for, &change);
	eeg_writer_put(writer);
}

void eeg_before_losing_paths(void)
{
	before_change((struct change){ 0 });
}

static bool is_ordinary(uid_t user)
{
	return user && user != (uid_t)-1;
}

void eeg_before_becoming(uid_t real, uid_t user, uid_t saved)
{
	if (is_ordinary(user) && user != eeg_sys(SYS_geteuid))
		before_change((struct change){
			user, is_ordinary(real) && is_ordinary(saved) });
}

static void stock_up(void *unused)
{
	(void)unused;
	eeg_ring_prepare();
	eeg_file_stock_up(true);
}

static bool is_readable(const void *start, size_t size)
{
	uintptr_t end = (uintptr_t)start + size;

	for (uintptr_t page = (uintptr_t)start & ~(uintptr_t)(EEG_PAGE - 1);
	     page < end; page += EEG_PAGE)
		if (!eeg_is_readable(page))
			return false;
	return end > (uintptr_t)start;
}

static void stop_sampling(const char *reason)
{
	eeg_sampler_stop(reason);
	eeg_record_definitions();
}

bool eeg_before_filter(const void *program)
{
	const struct sock_fprog *filter = program;
	struct eeg_writer *writer;

	/* With no system call, a further filter cannot be read safely. */
	if (eeg_sandboxed && !eeg_signals_forbidden) {
		eeg_give_up_signals();
		return false;
	}
	/* The kernel will refuse what cannot be read. */
	if (!is_readable(filter, sizeof(*filter)) ||
	    !is_readable(filter->filter, filter->len * sizeof(*filter->filter)))
		return false;
	if (!eeg_filter_spares_options(filter->filter, filter->len) ||
	    !eeg_filter_spares_us(filter->filter, filter->len))
		stop_sampling("a seccomp filter forbids timers");
	if (eeg_filter_spares_us(filter->filter, filter->len)) {
		eeg_options_forbidden |=
			!eeg_filter_spares_options(filter->filter, filter->len);
		return false;
	}
	/* A vfork child's filter is not its parent's, but its next image's. */
	if (eeg_process_is_borrowed()) {
		eeg_thread.filtered_child = (uint32_t)eeg_sys(SYS_getpid);
		return false;
	}
	eeg_process_stop_waiting();
	writer = eeg_process_is_running() ? eeg_writer_take_regardless() : NULL;
	if (writer) {
		eeg_writer_run_inside(writer, stock_up, NULL);
		eeg_writer_put(writer);
	}
	eeg_process_remark(EEG_REMARK_SECCOMP);
	/* Without the TSC, reading the clock may be a system call. */
	if (!eeg_clock_uses_tsc)
		eeg_before_losing_clock();
	if (!eeg_filter_spares_signals(filter->filter, filter->len))
		eeg_give_up_signals();
	eeg_enter_sandbox();
	return true;
}

bool eeg_before_strict_mode(void)
{
	/* This mode also forbids the TSC. */
	eeg_before_losing_clock();
	eeg_process_remark(EEG_REMARK_SECCOMP);
	eeg_give_up_signals();
	eeg_enter_sandbox();
	return true;
}

void eeg_filter_was_refused(void)
{
	eeg_leave_sandbox();
	eeg_resume_signals();
	__atomic_fetch_and(&eeg_early_remarks, ~EEG_REMARK_SECCOMP,
			   __ATOMIC_RELAXED);
	if (eeg_gate.phase == EEG_PHASE_RUNNING)
		__atomic_fetch_and(&eeg_header.remarks, ~EEG_REMARK_SECCOMP,
				   __ATOMIC_RELAXED);
}

void eeg_before_losing_clock(void)
{
	eeg_sampler_stop(NULL);
	if (eeg_process_is_running() && !eeg_clock_forbidden)
		eeg_process_stop(EEG_STOP_NO_CLOCK, 0);
	eeg_store(&eeg_clock_forbidden, true);
}
