/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "tools/analysis/steps/passes.h"

/* A period takes three stalls to show, and holds though one gap in five is
 * off. */
#define PERIODIC_STEPS_MIN 3
#define STRAY_DIVISOR 5

static int compare_times(const void *left, const void *right)
{
	return EEG_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t eeg_percentile_of(int64_t *values, size_t count, unsigned percent)
{
	if (!count)
		return 0;
	qsort(values, count, sizeof(*values), compare_times);
	return values[(count * percent + 99) / 100 - 1];
}

/* Half of all the time is in steps that have at least this much. */
static int64_t weighted_median(int64_t *values, size_t count)
{
	int64_t total = 0, sum = 0;

	eeg_percentile_of(values, count, 100);
	for (size_t i = 0; i < count; i++)
		total += values[i];
	for (size_t i = 0; i < count; i++)
		if ((sum += values[i]) >= total - total / 2)
			return values[i];
	return 0;
}

static uint64_t period_of(int64_t *gaps, size_t count, size_t steps)
{
	int64_t period = eeg_percentile_of(gaps, count, 50);
	size_t regular = 0;

	for (size_t i = 0; i < count; i++)
		regular += gaps[i] == period;
	/* It must also keep up, from the first steps to the last. */
	return period > 1 && count + 1 >= PERIODIC_STEPS_MIN &&
			       count - regular <= count / STRAY_DIVISOR &&
			       steps / (size_t)period <=
				       count + 2 + count / STRAY_DIVISOR ?
		       (uint64_t)period :
		       0;
}

struct eeg_rhythm eeg_rhythm_of(const int64_t *ns, size_t count)
{
	int64_t *sizes = eeg_alloc(count, sizeof(*sizes)),
		*gaps = eeg_alloc(count, sizeof(*gaps)), least;
	struct eeg_rhythm rhythm = { 0 };
	size_t latest = 0;

	memcpy(sizes, ns, count * sizeof(*ns));
	least = EEG_MAX(weighted_median(sizes, count) / 3, 1);
	for (size_t i = 0; i < count; i++) {
		if (ns[i] < least)
			continue;
		gaps[rhythm.steps] = (int64_t)(i - latest);
		sizes[rhythm.steps++] = ns[i];
		latest = i;
	}
	rhythm.each_ns = eeg_percentile_of(sizes, rhythm.steps, 50);
	if (rhythm.steps)
		rhythm.period = period_of(gaps + 1, rhythm.steps - 1, count);
	free(sizes);
	free(gaps);
	return rhythm;
}
