/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/state.h"

#include "preload/clock.h"
#include "preload/inside.h"
#include "preload/run.h"

__thread struct eeg_thread eeg_thread;
struct eeg_gate eeg_gate;
struct eeg_process_header eeg_header __attribute__((aligned(EEG_PAGE)));
struct eeg_identity eeg_self;
struct eeg_run eeg_run;
bool eeg_header_is_own;
bool eeg_process_is_constructed;
uint32_t eeg_early_remarks;

static uint64_t epochs;

static bool is_running(void)
{
	return eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING;
}

void eeg_process_new_epoch(void)
{
	if (eeg_load(&eeg_gate.generation))
		eeg_store(&eeg_gate.epoch, eeg_add(&epochs, 1) + 1);
}

void eeg_process_remark(enum eeg_remark remark)
{
	__atomic_fetch_or(&eeg_early_remarks, remark, __ATOMIC_RELAXED);
	if (is_running() && !(eeg_load(&eeg_header.remarks) & remark))
		__atomic_fetch_or(&eeg_header.remarks, remark,
				  __ATOMIC_RELAXED);
}

void eeg_process_lose_call(void)
{
	uintptr_t shard = ((uintptr_t)&eeg_thread >> 12) % 4093;

	if (is_running())
		eeg_add(&eeg_header.lost[shard % EEG_LOST_SHARDS].calls, 1);
}

void eeg_note_stop(enum eeg_stop_reason reason, int error)
{
	if (!eeg_replace(&eeg_header.stop_reason, EEG_STOP_NONE, reason))
		return;
	eeg_header.stop_errno = (uint32_t)error;
	eeg_header.stop_ticks = eeg_ticks();
	eeg_process_new_epoch();
}

void eeg_process_stop(enum eeg_stop_reason reason, int error)
{
	if (is_running())
		eeg_note_stop(reason, error);
}

bool eeg_process_is_borrowed(void)
{
	long pid = eeg_sys_for_signals(SYS_getpid);

	return pid > 0 && eeg_gate.pid && pid != eeg_gate.pid;
}
