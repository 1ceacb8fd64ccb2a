/* SPDX-License-Identifier: Apache-2.0 */
/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef EEG_TESTS_GENERATE_RANDOM_H
#define EEG_TESTS_GENERATE_RANDOM_H

#include <stdint.h>

static inline uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline double random_between(uint64_t *state, double low, double high)
{
	return low + (high - low) * (double)(next_random(state) >> 11) / 0x1p53;
}

/* Of any number of bits, so that short and long encodings both turn up. */
static inline uint64_t random_word(uint64_t *state)
{
	uint64_t bits = next_random(state) % 64;

	return next_random(state) >> bits;
}

#endif
