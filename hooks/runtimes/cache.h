/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What has been worked out about generated code. Such code comes and goes
 * without end, so this forgets, and any thread may overwrite any entry.
 */
#ifndef EEG_HOOKS_RUNTIMES_CACHE_H
#define EEG_HOOKS_RUNTIMES_CACHE_H

#include "preload/runtime.h"
#include "preload/table.h"
#include "preload/unwind.h"

/* 0 if it is not known. A forked child knows nothing. */
uint64_t eeg_cache_get(uint64_t key);
void eeg_cache_put(uint64_t key, uint64_t value);

/* The same, but a forked child knows what its parent did. */
uint64_t eeg_cache_get_lasting(uint64_t key);
void eeg_cache_put_lasting(uint64_t key, uint64_t value);

/* Adds the frames that were kept under the key. False if any is forgotten. */
bool eeg_cache_add_frames(struct eeg_unwinding *walk, uint64_t key);

/* Keeps those that the walk has added since it had `depth`; maybe none. */
void eeg_cache_keep_frames(const struct eeg_unwinding *walk, uint64_t key,
			   unsigned depth);

/* False if the file has no room to define it. */
bool eeg_add_script_frame(struct eeg_unwinding *walk,
			  const struct eeg_runtime *runtime,
			  struct eeg_script_frame frame);

#endif
