/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Such a lock is a word: 0 if free, 1 if held, 2 if a thread may be waiting.
 * Since 2.34, glibc calls one function to wait for any of them, and one to
 * wake. Both are a few instructions long, and are replaced whole while there is
 * only one thread.
 */
#include "hooks/hook.h"

#include <linux/futex.h>

#include "hooks/libc.h"
#include "hooks/libc_locks.h"
#include "preload/dynamic.h"
#include "preload/held.h"
#include "preload/protect.h"

#if EEG_ARCH_PATCHES
#define CONTENDED 2

/* They are the program's calls, so no seccomp filter holds them back. */
static long futex(int *word, int operation, int value)
{
	return eeg_arch_syscall(SYS_futex, (long)word, operation, value, 0, 0,
				0);
}

/* glibc takes these locks as it starts and ends its own threads, which is no
 * time to give one a writer. */
static struct eeg_writer *own_writer(void)
{
	return eeg_thread.lanes[0] ? eeg_writer_for(EEG_FAMILY_PTHREAD) : NULL;
}

static void wait_for_lock(int *word)
{
	struct eeg_writer *writer;
	struct eeg_outcome outcome;
	struct eeg_call call;
	bool recording;

	if (!eeg_swap(word, CONTENDED))
		return;
	writer = own_writer();
	if (writer)
		eeg_note_owner(writer, word, 0, EEG_OWNER_PRIVATE);
	recording = writer && eeg_call_begin(&call, writer, EEG_CALL_libc_lock,
					     (uintptr_t)word, EEG_FRAME());
	do
		futex(word, FUTEX_WAIT_PRIVATE, CONTENDED);
	while (eeg_swap(word, CONTENDED));
	if (!recording)
		return;
	outcome = eeg_call_outcome(&call);
	outcome.contended = true;
	eeg_call_end(&call, &outcome);
}

/* It is recorded first, since the thread that it wakes may exit at once. */
static void wake_waiter(int *word)
{
	struct eeg_writer *writer = own_writer();

	if (writer)
		eeg_call_instant(writer, EEG_CALL_libc_unlock | EEG_UNFOLDED,
				 (uintptr_t)word, 0, eeg_ticks(), EEG_FRAME());
	futex(word, FUTEX_WAKE_PRIVATE, 1);
}

static void replace(const struct eeg_elf_image *libc, const ElfW(Sym) * symbol,
		    void (*ours)(int *))
{
	uintptr_t address = libc->base + symbol->st_value;

	if (symbol->st_size < EEG_ARCH_FAR_JUMP_BYTES ||
	    !eeg_set_writable(libc, address, EEG_ARCH_FAR_JUMP_BYTES, true))
		return;
	eeg_arch_put_far_jump((uint8_t *)address, ours);
	eeg_set_writable(libc, address, EEG_ARCH_FAR_JUMP_BYTES, false);
}

static void patch(void *unused)
{
	const ElfW(Sym) * wait, *wake;
	struct eeg_elf_image libc;
	struct eeg_status status;

	(void)unused;
	if (!eeg_describe_libc(&libc))
		return;

	wait = eeg_find_symbol(&libc, "__lll_lock_wait_private");
	wake = eeg_find_symbol(&libc, "__lll_lock_wake_private");
	if (!wait || !wake || !eeg_read_status_of(0, &status) ||
	    status.threads != 1)
		return;
	replace(&libc, wake, wake_waiter);
	replace(&libc, wait, wait_for_lock);
}
#endif

void eeg_hook_libc_locks(void)
{
#if EEG_ARCH_PATCHES
	static bool is_tried;

	if (!eeg_swap(&is_tried, true) &&
	    !(eeg_settings.disabled & EEG_FAMILY_PTHREAD) &&
	    eeg_process_is_traced())
		eeg_run_inside(patch, NULL, NULL);
#endif
}
