/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/confine.h"

#include "preload/clock.h"
#include "preload/file.h"
#include "preload/lineage.h"
#include "preload/seccomp.h"
#include "preload/threads.h"

static void extend(void *unused)
{
	(void)unused;
	eeg_file_extend_fully();
}

static void stock_up(void *unused)
{
	(void)unused;
	eeg_file_stock_up();
}

void eeg_before_losing_paths(void)
{
	if (eeg_process_is_running() && !eeg_process_is_borrowed())
		eeg_run_inside(extend, NULL, NULL);
}

void eeg_before_becoming(uid_t user)
{
	long now = eeg_sys(SYS_geteuid);

	if (user == (uid_t)-1 || user == 0 || user == now ||
	    !eeg_process_is_running())
		return;
	eeg_before_losing_paths();
	if (now == 0)
		eeg_lineage_make_user_folder(user);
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

bool eeg_before_filter(const void *program)
{
	const struct sock_fprog *filter = program;
	struct eeg_writer *writer;

	/* The kernel will refuse what cannot be read. */
	if (!is_readable(filter, sizeof(*filter)) ||
	    !is_readable(filter->filter,
			 filter->len * sizeof(*filter->filter)) ||
	    eeg_filter_spares_us(filter->filter, filter->len))
		return false;
	/* A vfork child's filter is not its parent's, but its next image's. */
	if (eeg_process_is_borrowed()) {
		eeg_process_remark(EEG_REMARK_CHILD_SECCOMP);
		return false;
	}
	writer = eeg_writer_take_regardless();
	if (writer) {
		eeg_writer_run_inside(writer, stock_up, NULL);
		eeg_writer_put(writer);
	}
	eeg_process_remark(EEG_REMARK_SECCOMP);
	/* Without the TSC, reading the clock may be a system call. */
	if (!eeg_clock_uses_tsc)
		eeg_before_losing_clock();
	eeg_enter_sandbox();
	return true;
}

bool eeg_before_strict_mode(void)
{
	/* This mode also forbids the TSC. */
	eeg_before_losing_clock();
	eeg_process_remark(EEG_REMARK_SECCOMP);
	eeg_enter_sandbox();
	return true;
}

void eeg_filter_was_refused(void)
{
	eeg_leave_sandbox();
	if (eeg_gate.phase == EEG_PHASE_RUNNING)
		__atomic_fetch_and(&eeg_header.remarks, ~EEG_REMARK_SECCOMP,
				   __ATOMIC_RELAXED);
}

void eeg_before_losing_clock(void)
{
	if (eeg_process_is_running() && !eeg_clock_forbidden)
		eeg_process_stop(EEG_STOP_NO_CLOCK, 0);
	eeg_store(&eeg_clock_forbidden, true);
}
