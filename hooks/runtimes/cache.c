/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/cache.h"

#define ENTRY_BITS 14
/* Above a frame's number. */
#define IS_KEPT (1ULL << 32)
#define IS_LAST (1ULL << 33)

/* An entry that two threads wrote at once fails its check. */
static struct entry {
	uint64_t check;
	uint64_t value;
} entries[1 << ENTRY_BITS];

static struct entry *entry_of(uint64_t *key)
{
	*key = eeg_scramble(*key);
	return &entries[*key >> (64 - ENTRY_BITS)];
}

uint64_t eeg_cache_get_lasting(uint64_t key)
{
	const struct entry *entry = entry_of(&key);
	uint64_t value = eeg_load(&entry->value);

	return (eeg_load(&entry->check) ^ value) == key ? value : 0;
}

void eeg_cache_put_lasting(uint64_t key, uint64_t value)
{
	struct entry *entry = entry_of(&key);

	eeg_store(&entry->value, value);
	eeg_store(&entry->check, key ^ value);
}

uint64_t eeg_cache_get(uint64_t key)
{
	return eeg_cache_get_lasting(eeg_mix(key, eeg_gate.generation));
}

void eeg_cache_put(uint64_t key, uint64_t value)
{
	eeg_cache_put_lasting(eeg_mix(key, eeg_gate.generation), value);
}

bool eeg_cache_add_frames(struct eeg_unwinding *walk, uint64_t key)
{
	unsigned depth = walk->depth;
	uint64_t value;

	while ((value = eeg_cache_get(key++))) {
		if ((uint32_t)value)
			eeg_unwind_add(walk, (struct eeg_frame){
						     EEG_SCRIPT_MODULE_NUMBER,
						     (uint32_t)value });
		if (value & IS_LAST)
			return true;
	}
	walk->depth = depth;
	return false;
}

void eeg_cache_keep_frames(const struct eeg_unwinding *walk, uint64_t key,
			   unsigned depth)
{
	if (walk->depth == EEG_STACK_MAX)
		return;
	if (depth == walk->depth)
		eeg_cache_put(key, IS_KEPT | IS_LAST);
	for (; depth < walk->depth; depth++)
		eeg_cache_put(key++,
			      (walk->frames ? walk->frames[depth].place :
					      walk->writer->frames[depth])
					      .offset |
				      IS_KEPT |
				      (depth + 1 == walk->depth) * IS_LAST);
}

bool eeg_add_script_frame(struct eeg_unwinding *walk,
			  const struct eeg_runtime *runtime,
			  struct eeg_script_frame frame)
{
	uint64_t number =
		eeg_script_frame_number(walk->writer, runtime, &frame);

	if (number)
		eeg_unwind_add(
			walk,
			(struct eeg_frame){ EEG_SCRIPT_MODULE_NUMBER, number });
	return number;
}
