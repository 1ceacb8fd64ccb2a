/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/detach.h"

#include <pthread.h>

#include "preload/budget.h"
#include "preload/clock.h"
#include "preload/file.h"
#include "preload/imports.h"
#include "preload/lease.h"
#include "preload/memory.h"
#include "preload/sampler.h"
#include "preload/start.h"
#include "preload/threads.h"

/* A hook that has taken longer was left by a jump. */
#define LINGERING_NS 1000000000

static pthread_mutex_t *loader_lock; /* NULL unless hooks are in */
static uint32_t leaver;		     /* the pid, while a thread is at it */
static uint64_t ended_ns;
static char stack[16 << 10] __attribute__((aligned(16)));

void eeg_detach_prepare(uintptr_t lock)
{
	ended_ns = 0;
	eeg_store(&loader_lock, (pthread_mutex_t *)lock);
}

static void end_recording(void)
{
	if (eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING &&
	    eeg_file_is_intact())
		eeg_process_stop(EEG_STOP_DETACHED, 0);
	eeg_sampler_stop(NULL);
	eeg_process_turn_off();
	eeg_file_release();
	eeg_blank_pages(&eeg_usage, EEG_PAGE);
	eeg_lease_give_up();
	ended_ns = eeg_clock_forbidden ? 1 : eeg_monotonic_ns();
}

/* This thread may have been interrupted in the loader, whose lock is
 * recursive. */
static bool loader_is_idle(void)
{
	return !eeg_load(&loader_lock->__data.__lock);
}

static void detach(void *unused)
{
	(void)unused;
	if (!ended_ns)
		end_recording();
	if (!loader_lock || !loader_is_idle() ||
	    pthread_mutex_trylock(loader_lock))
		return;
	eeg_imports_unhook_all();
	pthread_mutex_unlock(eeg_swap(&loader_lock, NULL));
}

static bool is_over(void)
{
	uint32_t phase = eeg_load(&eeg_gate.phase);

	return phase == EEG_PHASE_OFF ||
	       (phase != EEG_PHASE_STARTING && !eeg_lease_left_ns());
}

void eeg_detach_if_over(void)
{
	pthread_mutex_t *lock = eeg_load(&loader_lock);
	uint32_t other = eeg_load(&leaver);

	/* A forked child may have a copy of its parent's claim. */
	if (!lock || eeg_thread.inside || eeg_sandboxed || !is_over() ||
	    (ended_ns && eeg_load(&lock->__data.__lock)) ||
	    other == eeg_gate.pid || eeg_process_is_borrowed() ||
	    !eeg_replace(&leaver, other, eeg_gate.pid))
		return;
	if (is_over())
		eeg_run_inside(detach, NULL, stack + sizeof(stack));
	eeg_store(&leaver, 0);
}

bool eeg_detach_is_complete(void)
{
	if (eeg_load(&leaver) == eeg_gate.pid)
		return false;
	return !ended_ns || eeg_monotonic_ns() - ended_ns > LINGERING_NS ||
	       (!eeg_load(&eeg_gate.threads_inside) && eeg_writers_are_idle());
}
