/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The stage of a tf.data pipeline that held the steps up. Its function runs in
 * a pool, with none of its frames. But each stage asks the one before it for an
 * element, so the innermost stage on the askers' stacks is the one at work.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/steps/passes.h"
#include "tools/trace/stages.h"

/* The slowest tick that kernels have. */
#define SAMPLE_NS_MAX 10000000

struct dataset {
	const char *name;
	int length;
	eeg_ref stack;
	int64_t ns;
};

static struct dataset dataset_at(const struct eeg_trace *trace, eeg_ref site)
{
	struct dataset found = { 0 };

	found.stack = eeg_find_dataset(trace, trace->sites.rows[site].stack,
				       &found.name, &found.length);
	return found;
}

static bool is_named(const struct dataset *dataset, const char *name,
		     size_t length)
{
	return dataset->stack && (size_t)dataset->length == length &&
	       !strncmp(dataset->name, name, length);
}

/* A prefetch only passes on the wait of the thread that fills its buffer. */
static bool is_asking(const struct dataset *dataset)
{
	return dataset->stack &&
	       !is_named(dataset, "Prefetch", strlen("Prefetch")) &&
	       strstr(dataset->name, "::GetNext");
}

static int64_t *time_by_site(struct eeg_trace *trace,
			     const struct eeg_path *path, eeg_ref process)
{
	int64_t *ns = eeg_alloc(trace->sites.count, sizeof(*ns));

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		struct eeg_track calls = eeg_track_of(eeg_graph_of(trace),
						      EEG_LAYER_CALLS, row),
				 samples = eeg_track_of(eeg_graph_of(trace),
							EEG_LAYER_SAMPLES, row);
		const struct eeg_segment *segment;
		int64_t latest = 0;

		if (trace->threads.rows[row].process != process)
			continue;
		while ((segment = eeg_track_next_in(&calls, path->start_ts,
						    path->end_ts)))
			if (segment->flags & EEG_SEGMENT_WAITS)
				ns[segment->site] +=
					EEG_MIN(segment->to, path->end_ts) -
					EEG_MAX(segment->from, path->start_ts);
		for (; (segment = eeg_track_next_in(&samples, path->start_ts,
						    path->end_ts));
		     latest = segment->from)
			ns[segment->site] +=
				EEG_MIN(segment->from - latest, SAMPLE_NS_MAX);
	}
	return ns;
}

void eeg_find_dataset_of(struct eeg_part *part, struct eeg_trace *trace,
			 const struct eeg_path *path)
{
	int64_t *ns = time_by_site(
		trace, path, trace->threads.rows[part->cause->thread].process);
	EEG_LIST(struct dataset) all = { 0 };
	struct eeg_map indexes = { 0 };
	struct dataset best = { 0 };

	for (eeg_ref site = 1; site < trace->sites.count; site++) {
		struct dataset here = ns[site] ? dataset_at(trace, site) :
						 (struct dataset){ 0 },
			       *total;

		if (!is_asking(&here))
			continue;
		total = eeg_list_entry(
			&all, &indexes,
			eeg_checksum(here.name, (size_t)here.length), here);
		total->ns += ns[site];
		best = total->ns > best.ns ? *total : best;
	}
	part->under = best.ns >= part->ns / 2 ? best.stack : 0;
	for (eeg_ref site = 1; part->under && site < trace->sites.count;
	     site++) {
		struct dataset here =
			eeg_site_call(trace, site)->kind == EEG_KIND_SPAN &&
					trace->sites.rows[site].name ?
				dataset_at(trace, site) :
				(struct dataset){ 0 };
		size_t i = 0;

		while (i < EEG_FUNCTIONS_MAX && part->functions[i] &&
		       trace->sites.rows[part->functions[i]].name !=
			       trace->sites.rows[site].name)
			i++;
		if (i < EEG_FUNCTIONS_MAX &&
		    is_named(&here, best.name, (size_t)best.length))
			part->functions[i] = site;
	}
	eeg_list_free(&all);
	eeg_map_free(&indexes);
	free(ns);
}
