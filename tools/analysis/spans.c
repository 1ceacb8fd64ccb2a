/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/spans.h"

#include <string.h>

static struct eeg_span_total *total_of(struct eeg_span_totals *totals,
				       const struct eeg_trace *trace,
				       eeg_ref site)
{
	const char *name = eeg_site_name(trace, site);

	return eeg_list_entry(
		&totals->all, &totals->indexes, (uintptr_t)name,
		(struct eeg_span_total){ .name = name, .site = site });
}

void eeg_span_totals_fold(struct eeg_span_totals *totals,
			  const struct eeg_trace *trace,
			  const struct eeg_fold *fold)
{
	total_of(totals, trace, fold->site)->folded += fold->count;
}

void eeg_span_totals_add(struct eeg_span_totals *totals,
			 const struct eeg_trace *trace,
			 const struct eeg_event *event, int64_t within_ns)
{
	struct eeg_span_total *total = total_of(totals, trace, event->site);

	total->total_ns += event->dur;
	total->within_ns += within_ns;
	total->unfinished += event->unfinished;
	eeg_histogram_add(&total->durations, event->dur);
}

static int compare_totals(const void *left, const void *right)
{
	const struct eeg_span_total *a = left, *b = right;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       strcmp(a->name, b->name);
}

void eeg_span_totals_finish(struct eeg_span_totals *totals)
{
	eeg_list_sort(&totals->all, compare_totals);
	eeg_map_free(&totals->indexes);
}

void eeg_span_totals_free(struct eeg_span_totals *totals)
{
	eeg_for_each(total, &totals->all)
		eeg_histogram_free(&total->durations);
	eeg_list_free(&totals->all);
}
