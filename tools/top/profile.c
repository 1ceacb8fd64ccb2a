/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/profile.h"

#include "format/checksum.h"
#include "tools/analysis/functions.h"
#include "tools/analysis/stacks.h"

static uint64_t key_of(const struct eeg_trace *trace, eeg_ref site,
		       eeg_ref owner)
{
	struct eeg_frame_walk own;

	return eeg_checksum_more(
		eeg_find_own_frame(&own, trace, trace->sites.rows[site].stack) ?
			eeg_function_key(&own) :
			0,
		&owner, sizeof(owner));
}

/* The totals come with most time first, and leave so. */
static eeg_sample_totals by_function(const struct eeg_trace *trace,
				     const eeg_sample_totals *totals,
				     bool joins_threads)
{
	eeg_sample_totals functions = { 0 };
	struct eeg_map indexes = { 0 };

	eeg_for_each(total, totals) {
		uint64_t key = key_of(
			trace, total->site,
			joins_threads ?
				trace->threads.rows[total->thread].process :
				total->thread);
		struct eeg_sample_total *function = eeg_list_entry(
			&functions, &indexes, key,
			(struct eeg_sample_total){ .thread = total->thread,
						   .site = total->site });

		function->count += total->count;
		function->ns += total->ns;
	}
	eeg_map_free(&indexes);
	eeg_sort_sample_totals(&functions);
	return functions;
}

struct eeg_profile eeg_profile_of(const struct eeg_trace *trace,
				  const struct eeg_summary *summary)
{
	struct eeg_profile profile = {
		.functions = by_function(trace, &summary->samples, false)
	};
	eeg_sample_totals joined = by_function(trace, &profile.functions, true);

	for (size_t i = profile.functions.count; i--;)
		eeg_map_put(&profile.busiest_of_threads,
			    profile.functions.items[i].thread,
			    profile.functions.items[i].site);
	for (size_t i = joined.count; i--;)
		eeg_map_put(&profile.busiest_of_processes,
			    trace->threads.rows[joined.items[i].thread].process,
			    joined.items[i].site);
	eeg_list_free(&joined);
	return profile;
}

void eeg_profile_free(struct eeg_profile *profile)
{
	eeg_list_free(&profile->functions);
	eeg_map_free(&profile->busiest_of_threads);
	eeg_map_free(&profile->busiest_of_processes);
}
