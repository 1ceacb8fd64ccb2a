/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A hash table that any thread or signal handler may read and add to without
 * a lock. Entries never go away. When a level is crowded, a larger
 * one is mapped behind it, so memory follows the number of entries.
 */
#ifndef EEG_PRELOAD_TABLE_H
#define EEG_PRELOAD_TABLE_H

#include "preload/sys.h"

#define EEG_TABLE_LEVELS 5

/* Zero it but for value_words. Keys are at least 2. */
struct eeg_table {
	uint64_t *levels[EEG_TABLE_LEVELS];
	unsigned value_words;
};

/* The value, or NULL. */
const void *eeg_table_find(const struct eeg_table *table, uint64_t key);

/* Does nothing if there is no room. */
void eeg_table_add(struct eeg_table *table, uint64_t key, const void *value);

/* Empties it, for a new file. No other thread is using it. */
void eeg_table_forget(struct eeg_table *table);

/* For tables of one word whose values do change. Getting gives 0 for none. */
void eeg_table_put(struct eeg_table *table, uint64_t key, uint64_t value);
uint64_t eeg_table_get(const struct eeg_table *table, uint64_t key);

EEG_INLINE uint64_t eeg_scramble(uint64_t value)
{
	return value * 0x9e3779b97f4a7c15ULL;
}

EEG_INLINE uint64_t eeg_mix(uint64_t hash, uint64_t word)
{
	hash = eeg_scramble(hash ^ word);
	return hash ^ hash >> 29;
}

#endif
