/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/overheads.h"

#include "tools/trace/timeline.h"

static uint64_t key_of(eeg_ref process, uint64_t tid)
{
	return process << 32 | (uint32_t)tid;
}

static int compare_stretches(const void *left, const void *right)
{
	const struct eeg_own_stretch *a = left, *b = right;

	return a->thread != b->thread ? EEG_ORDER(a->thread, b->thread) :
					EEG_ORDER(a->from, b->from);
}

eeg_own_stretches eeg_find_overheads(const struct eeg_trace *trace)
{
	struct eeg_timeline *timelines = eeg_timelines_of(trace);
	int64_t origin = eeg_overview(trace)->origin_ns;
	eeg_own_stretches all = { 0 };
	size_t kept = 0;

	eeg_for_each_row(row, &trace->overheads) {
		struct eeg_timeline *timeline =
			&timelines[trace->processes.rows[row->process].host];

		eeg_list_add(
			&all,
			(struct eeg_own_stretch){
				key_of(row->process, row->tid),
				eeg_aligned_ns(timeline, row->from_ns) - origin,
				eeg_aligned_ns(timeline, row->to_ns) -
					origin });
	}
	free(timelines);
	eeg_list_sort(&all, compare_stretches);
	eeg_for_each(next, &all) {
		struct eeg_own_stretch *last = &all.items[kept - !!kept];

		if (kept && last->thread == next->thread &&
		    next->from <= last->to)
			last->to = EEG_MAX(last->to, next->to);
		else if (next->from < next->to)
			all.items[kept++] = *next;
	}
	all.count = kept;
	return all;
}

eeg_own_stretches eeg_kept_overheads(struct eeg_trace *trace)
{
	struct eeg_memo *memo = &trace->memo;

	if (!memo->overheads) {
		eeg_own_stretches all = eeg_find_overheads(trace);

		memo->overheads = all.items;
		memo->overhead_count = all.count;
	}
	return (eeg_own_stretches){ .items = memo->overheads,
				    .count = memo->overhead_count };
}

const struct eeg_own_stretch *eeg_overhead_before(const eeg_own_stretches *all,
						  const struct eeg_trace *trace,
						  eeg_ref thread, int64_t ts)
{
	const struct eeg_thread *row = &trace->threads.rows[thread];
	struct eeg_own_stretch limit = { key_of(row->process, row->tid), ts,
					 0 };
	size_t low = 0, high = all->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_stretches(&all->items[middle], &limit) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && all->items[low - 1].thread == limit.thread ?
		       &all->items[low - 1] :
		       NULL;
}

int64_t eeg_overhead_within(const eeg_own_stretches *all,
			    const struct eeg_trace *trace, eeg_ref thread,
			    int64_t from, int64_t to)
{
	const struct eeg_own_stretch *own;
	int64_t ns = 0;

	for (;
	     from < to && (own = eeg_overhead_before(all, trace, thread, to)) &&
	     own->to > from;
	     to = own->from)
		ns += EEG_MIN(to, own->to) - EEG_MAX(from, own->from);
	return ns;
}
