/* SPDX-License-Identifier: Apache-2.0 */
/* A hash map from any 64-bit key to a value that is not 0. Zeroed is empty. */
#ifndef EEG_TOOLS_BASE_MAP_H
#define EEG_TOOLS_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct eeg_map_entry {
	uint64_t key;
	uint64_t value;
};

struct eeg_map {
	struct eeg_map_entry *entries;
	size_t mask;
	size_t count;
	bool is_sparse; /* it spends memory, so that a probe seldom has to go on
			 */
};

static inline struct eeg_map_entry *eeg_map_probe(const struct eeg_map *map,
						  uint64_t key)
{
	uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	size_t at = (hash >> 32) & map->mask;

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & map->mask;
	return &map->entries[at];
}

/* 0 if the key is absent. */
static inline uint64_t eeg_map_get(const struct eeg_map *map, uint64_t key)
{
	return map->count ? eeg_map_probe(map, key)->value : 0;
}

/* Putting 0 does nothing. */
void eeg_map_put(struct eeg_map *map, uint64_t key, uint64_t value);
void eeg_map_remove(struct eeg_map *map, uint64_t key);

/* The list's item for this key, where the map holds each index plus one. */
#define eeg_list_entry(list, map, key, ...)                                \
	((eeg_map_get(map, key) ? (void)0 :                                \
				  (eeg_list_add(list, __VA_ARGS__),        \
				   eeg_map_put(map, key, (list)->count))), \
	 &(list)->items[eeg_map_get(map, key) - 1])

void eeg_map_free(struct eeg_map *map);

#endif
