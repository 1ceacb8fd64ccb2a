/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Gives each thread a writer.
 *
 * No pthread key or destructor is involved, since hooks run during and after
 * those. A writer passes to a new thread once the kernel says that its old
 * one is gone, so memory follows the number of threads alive.
 */
#ifndef EEG_PRELOAD_THREADS_H
#define EEG_PRELOAD_THREADS_H

#include "preload/writer.h"

/* The calling thread's, which it gets now if it has none; or NULL. */
struct eeg_writer *eeg_writer_attach(void);

/*
 * One that only the handler of samples uses, so that a sample never comes
 * between the halves of a call. NULL if there is none.
 */
struct eeg_writer *eeg_writer_for_samples(void);

/* Drops what it has learned about code that has been unloaded since. */
void eeg_writer_refresh(struct eeg_writer *writer);

struct eeg_writer *eeg_writer_other_lane(uintptr_t here);

/* The fast path alone: NULL also if anything at all has changed. */
EEG_INLINE struct eeg_writer *eeg_writer_if_admitted(void)
{
	struct eeg_writer *writer = eeg_thread.writer;

	if (likely(writer &&
		   writer->epoch ==
			   __atomic_load_n(&eeg_gate.epoch, __ATOMIC_RELAXED) &&
		   writer->switches == __atomic_load_n(&eeg_header.switches,
						       __ATOMIC_RELAXED)))
		return writer;
	return NULL;
}

EEG_INLINE void eeg_writer_put(struct eeg_writer *writer)
{
	eeg_signal_fence();
	writer->busy = 0;
}

/* Marks it busy. Returns it, another of this thread's, or NULL. */
EEG_INLINE struct eeg_writer *eeg_writer_take(struct eeg_writer *writer)
{
	uintptr_t here = eeg_arch_stack_pointer();

	if (unlikely(writer->busy))
		return eeg_writer_other_lane(here);
	writer->busy = here;
	eeg_signal_fence();
	/* A signal handler may have forked since eeg_writer_for(). */
	if (likely(writer->generation == eeg_gate.generation))
		return writer;
	writer->busy = 0;
	return NULL;
}

/* Numbers threads in the order of their creation, from 1. */
uint32_t eeg_thread_new_serial(void);

/* Called first in a new thread. */
void eeg_thread_adopt_serial(uint32_t serial);

/* A hint that the calling thread's writer will soon be free. */
void eeg_thread_is_exiting(void);

void eeg_threads_disinherit(void);

/* Between two attachments. It also notes whose threads have ended. */
bool eeg_writers_are_idle(void);

#endif
