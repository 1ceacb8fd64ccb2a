/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/map.h"

#include <stdlib.h>

#include "tools/base/memory.h"

#define SPARSE_MAX 1024

static void grow(struct eeg_map *map)
{
	struct eeg_map old = *map;

	map->mask = old.entries ? old.mask * 2 + 1 : 7;
	map->entries = eeg_alloc(map->mask + 1, sizeof(*map->entries));
	for (size_t i = 0; old.entries && i <= old.mask; i++)
		if (old.entries[i].value)
			*eeg_map_probe(map, old.entries[i].key) =
				old.entries[i];
	free(old.entries);
}

void eeg_map_put(struct eeg_map *map, uint64_t key, uint64_t value)
{
	struct eeg_map_entry *entry;

	if (!value)
		return;
	if (!map->entries ||
	    map->count * 8 >=
		    map->mask *
			    (map->is_sparse && map->count < SPARSE_MAX ? 1 : 5))
		grow(map);
	entry = eeg_map_probe(map, key);
	map->count += !entry->value;
	*entry = (struct eeg_map_entry){ key, value };
}

void eeg_map_remove(struct eeg_map *map, uint64_t key)
{
	struct eeg_map_entry *entry =
		map->count ? eeg_map_probe(map, key) : NULL;

	if (!entry || !entry->value)
		return;
	entry->value = 0;
	map->count--;
	/* Those that had probed past it must not be cut off from their homes.
	 */
	for (size_t at = (size_t)(entry - map->entries + 1) & map->mask;
	     map->entries[at].value; at = (at + 1) & map->mask) {
		struct eeg_map_entry moved = map->entries[at];

		map->entries[at].value = 0;
		*eeg_map_probe(map, moved.key) = moved;
	}
}

void eeg_map_free(struct eeg_map *map)
{
	free(map->entries);
	*map = (struct eeg_map){ 0 };
}
