/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/map.h"

#include "tests/generate/random.h"
#include "tests/unit/suites.h"

#define KEYS 200

START_TEST(a_map_agrees_with_an_array_through_removals)
{
	uint64_t state = (uint64_t)_i, values[KEYS] = { 0 };
	struct eeg_map map = { 0 };
	size_t wrong = 0, count = 0;

	for (uint64_t round = 1; round <= 2000; round++) {
		uint64_t key = next_random(&state) % KEYS;

		count -= values[key] != 0;
		values[key] = next_random(&state) % 2 ? round : 0;
		count += values[key] != 0;
		if (values[key])
			eeg_map_put(&map, key, round);
		else
			eeg_map_remove(&map, key);
		for (key = 0; key < KEYS; key++)
			wrong += eeg_map_get(&map, key) != values[key];
	}
	ck_assert_uint_eq(wrong, 0);
	ck_assert_uint_eq(map.count, count);
	eeg_map_free(&map);
}
END_TEST

void add_map_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_map_agrees_with_an_array_through_removals,
			    0, 10);
}
