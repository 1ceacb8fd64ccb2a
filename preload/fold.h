/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Folding: once a call site is hot, its uneventful calls are counted in the
 * file, exactly, instead of being recorded. Counting needs no busy writer.
 */
#ifndef EEG_PRELOAD_FOLD_H
#define EEG_PRELOAD_FOLD_H

#include "preload/names.h"
#include "preload/table.h"

/* In place of a caller, for calls that share one counter wherever they are
 * made. */
#define EEG_ANY_CALLER 1

EEG_INLINE uint64_t eeg_fold_key(unsigned call, uintptr_t caller)
{
	return caller ^ (uint64_t)call << 48;
}

EEG_INLINE struct eeg_fold_entry *eeg_fold_home(struct eeg_writer *writer,
						uint64_t key)
{
	return &writer->folds[eeg_scramble(key) >> (64 - EEG_FOLD_BITS)];
}

/* The counter of a hot call site, or NULL. */
EEG_INLINE uint64_t *eeg_fold_counter(struct eeg_writer *writer, unsigned call,
				      uintptr_t caller)
{
	uint64_t key = eeg_fold_key(call, caller);
	struct eeg_fold_entry *entry = eeg_fold_home(writer, key);

	if (!writer->folding)
		return NULL;
	for (int i = 0; i < EEG_FOLD_PROBES && entry->key; i++, entry++)
		if (likely(entry->key == key))
			return entry->counter;
	return NULL;
}

/*
 * Counts a call if its site is hot. Now and then it declines, so that a
 * thread that only folds still takes anchors and notices EEG_DURATION.
 */
EEG_INLINE bool eeg_fold(struct eeg_writer *writer, unsigned call,
			 uintptr_t caller)
{
	uint64_t *counter = eeg_fold_counter(writer, call, caller);

	if (!counter || unlikely((uint16_t)*counter == UINT16_MAX))
		return false;
	eeg_arch_increment(counter);
	return true;
}

/* Notes an uneventful call that was recorded. The writer is busy. A call
 * with a name is counted under that, and its `caller` is the name's hash. */
void eeg_fold_warm(struct eeg_writer *writer, unsigned call, uintptr_t caller,
		   const struct eeg_name *name);

#endif
