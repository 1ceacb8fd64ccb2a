/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/table.h"

#include <string.h>

#include "preload/lease.h"
#include "preload/memory.h"

#define PROBES 8
#define CLAIMED 1

static unsigned level_bits(unsigned level)
{
	return 10 + 2 * level;
}

static uint64_t *first_probe(const struct eeg_table *table, uint64_t *entries,
			     unsigned level, uint64_t key)
{
	return entries + (eeg_scramble(key) >> (64 - level_bits(level))) *
				 (1 + table->value_words);
}

/* A key goes to the first free place, so a free place ends the search of a
 * level. That also leaves most of a new level's pages untouched. The newest is
 * searched first: older ones are full of what the program did as it started. */
const void *eeg_table_find(const struct eeg_table *table, uint64_t key)
{
	for (unsigned level = EEG_TABLE_LEVELS; level--;) {
		uint64_t *entry = eeg_load(&table->levels[level]),
			 found = CLAIMED;

		if (!entry)
			continue;
		entry = first_probe(table, entry, level, key);
		for (int i = 0; i < PROBES && found;
		     i++, entry += 1 + table->value_words)
			if ((found = eeg_load(entry)) == key)
				return entry + 1;
	}
	return NULL;
}

static size_t level_size(const struct eeg_table *table, unsigned level)
{
	return ((1UL << level_bits(level)) + PROBES) *
	       (1 + table->value_words) * sizeof(uint64_t);
}

/* A forked child does this once, but a process may be attached to for ever. */
void eeg_table_forget(struct eeg_table *table)
{
	for (unsigned level = 0; level < EEG_TABLE_LEVELS; level++) {
		if (table->levels[level] && eeg_is_attached && !eeg_sandboxed)
			eeg_release_pages(table->levels[level],
					  (uint32_t)level_size(table, level));
		else
			table->levels[level] = NULL;
	}
}

static uint64_t *map_level(struct eeg_table *table, unsigned level)
{
	size_t size = level_size(table, level);
	uint64_t *entries = eeg_load(&table->levels[level]);

	if (entries)
		return entries;
	entries = eeg_take_memory(size);
	/* A page that is read first and written then would fault twice. */
	if (entries && !level)
		eeg_back_pages(entries, (uint32_t)size);
	eeg_replace(&table->levels[level], NULL, entries);
	return eeg_load(&table->levels[level]);
}

void eeg_table_add(struct eeg_table *table, uint64_t key, const void *value)
{
	for (unsigned level = 0; level < EEG_TABLE_LEVELS; level++) {
		uint64_t *entry = map_level(table, level);

		if (!entry)
			return;
		entry = first_probe(table, entry, level, key);
		for (int i = 0; i < PROBES;
		     i++, entry += 1 + table->value_words) {
			if (eeg_load(entry) || !eeg_replace(entry, 0, CLAIMED))
				continue;
			memcpy(entry + 1, value,
			       table->value_words * sizeof(uint64_t));
			eeg_store(entry, key);
			return;
		}
	}
}

void eeg_table_put(struct eeg_table *table, uint64_t key, uint64_t value)
{
	uint64_t *known = (uint64_t *)eeg_table_find(table, key);

	if (known)
		eeg_store(known, value);
	else
		eeg_table_add(table, key, &value);
}

uint64_t eeg_table_get(const struct eeg_table *table, uint64_t key)
{
	const uint64_t *known = eeg_table_find(table, key);

	return known ? eeg_load(known) : 0;
}
