/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/histogram.h"

#include "tools/base/list.h"

#define PRECISION_BITS 7
#define MANY 4096
#define SMALL_BITS 24
#define SMALL_BUCKETS \
	((SMALL_BITS - PRECISION_BITS + 2) << (PRECISION_BITS - 1))

/* How many low bits of a value its bucket ignores. */
static unsigned coarseness(uint64_t value)
{
	unsigned bits = 64 - (unsigned)__builtin_clzll(value | 1);

	return bits > PRECISION_BITS ? bits - PRECISION_BITS : 0;
}

static uint64_t bucket_of_small(size_t index)
{
	unsigned ignored =
		(unsigned)EEG_MAX(index >> (PRECISION_BITS - 1), 1) - 1;

	return (index - ((size_t)ignored << (PRECISION_BITS - 1))) << ignored;
}

void eeg_histogram_add(struct eeg_histogram *histogram, int64_t value)
{
	uint64_t size = (uint64_t)EEG_MAX(value, 0);
	unsigned ignored = coarseness(size);
	uint64_t bucket = size >> ignored << ignored;

	if (histogram->count == MANY)
		histogram->small =
			eeg_alloc(SMALL_BUCKETS, sizeof(*histogram->small));
	if (histogram->small && !(size >> SMALL_BITS))
		histogram->small[(ignored << (PRECISION_BITS - 1)) +
				 (size >> ignored)]++;
	else
		eeg_map_put(&histogram->buckets, bucket,
			    eeg_map_get(&histogram->buckets, bucket) + 1);
	histogram->min =
		histogram->count++ ? EEG_MIN(histogram->min, value) : value;
	histogram->max = EEG_MAX(histogram->max, value);
}

static int compare_buckets(const void *left, const void *right)
{
	const struct eeg_map_entry *a = left, *b = right;

	return EEG_ORDER(a->key, b->key);
}

int64_t eeg_percentile(const struct eeg_histogram *histogram, unsigned percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, seen = 0;
	EEG_LIST(struct eeg_map_entry) buckets = { 0 };
	int64_t value = 0;

	if (rank >= histogram->count)
		return histogram->max;
	for (size_t i = 0; i <= histogram->buckets.mask; i++)
		if (histogram->buckets.entries[i].value)
			eeg_list_add(&buckets, histogram->buckets.entries[i]);
	for (size_t i = 0; histogram->small && i < SMALL_BUCKETS; i++)
		if (histogram->small[i])
			eeg_list_add(&buckets, (struct eeg_map_entry){
						       bucket_of_small(i),
						       histogram->small[i] });
	eeg_list_sort(&buckets, compare_buckets);
	eeg_for_each(bucket, &buckets) {
		value = (int64_t)(bucket->key +
				  (1ULL << coarseness(bucket->key)) / 2);
		seen += bucket->value;
		if (seen >= rank)
			break;
	}
	eeg_list_free(&buckets);
	return EEG_MAX(histogram->min, EEG_MIN(value, histogram->max));
}

void eeg_histogram_free(struct eeg_histogram *histogram)
{
	eeg_map_free(&histogram->buckets);
	free(histogram->small);
}
