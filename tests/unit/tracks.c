/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/tracks.h"

#include "tests/unit/suites.h"

#define STRETCHES 1000

START_TEST(a_stretch_is_amended_however_long_ago_it_was_added)
{
	struct eeg_spill spill = { 0 };
	struct eeg_track track = { 0 };
	int64_t lag = (int64_t)_i * 70;

	for (int64_t i = 0; i < STRETCHES; i++) {
		eeg_track_add(&spill, &track,
			      &(struct eeg_stretch){ .from = 2 * i,
						     .to = 2 * i + 2 });
		eeg_track_amend(&spill, &track,
				&(struct eeg_stretch){ .to = 2 * (i - lag) + 2,
						       .other = 1 });
		/* None ends here. */
		eeg_track_amend(
			&spill, &track,
			&(struct eeg_stretch){ .to = i | 1, .other = 2 });
	}
	ck_assert(spill.size && !spill.error);
	for (int64_t i = STRETCHES; i--;) {
		const struct eeg_stretch *found =
			eeg_track_before(&spill, &track, 2 * i + 1);

		ck_assert(found && found->from == 2 * i &&
			  found->to == 2 * i + 2);
		ck_assert_int_eq(found->other, i + lag < STRETCHES);
	}
	eeg_list_free(&track.latest);
	eeg_spill_close(&spill);
}
END_TEST

void add_track_tests(TCase *tests)
{
	tcase_add_loop_test(tests,
			    a_stretch_is_amended_however_long_ago_it_was_added,
			    0, 10);
}
