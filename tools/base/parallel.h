/* SPDX-License-Identifier: Apache-2.0 */
/* Sharing work among the processors that this process may use. */
#ifndef EEG_TOOLS_BASE_PARALLEL_H
#define EEG_TOOLS_BASE_PARALLEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define EEG_WORKERS_MAX 8

/* How many workers suit this many pieces of work; at least 1. */
size_t eeg_workers_for(size_t pieces);

/*
 * Calls work() once for each piece, on the calling thread, which is worker 0,
 * and on as many others as start. Returns when all are done.
 */
void eeg_in_parallel(size_t pieces,
		     void (*work)(void *context, size_t worker, size_t piece),
		     void *context);

/* Work that goes on beside the caller's. Zeroed, there is none. */
struct eeg_background {
	pthread_t thread;
	bool is_running;
};

/* If no thread can start, the work is done before this returns. */
void eeg_background_start(struct eeg_background *background,
			  void *(*work)(void *context), void *context);
void eeg_background_wait(struct eeg_background *background);

/* One lock, for the rare changes that workers make to what they share. */
void eeg_exclusive_begin(void);
void eeg_exclusive_end(void);

#endif
