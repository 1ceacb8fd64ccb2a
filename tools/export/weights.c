/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/weights.h"

#include "tools/graph/graph.h"
#include "tools/graph/reader.h"

#include "tools/common/command.h"

struct scales {
	const struct eeg_export *job;
	eeg_weighed_sites sites;
	struct eeg_map indexes;
	int64_t *busy_until; /* by thread */
	bool *is_sampled;    /* by process */
};

static void add(struct scales *scales, const struct eeg_event *event,
		int64_t from, int64_t to)
{
	const struct eeg_selection *selection = scales->job->selection;
	eeg_ref process =
		scales->job->trace->threads.rows[event->thread].process;
	struct eeg_weighed_site *site = eeg_list_entry(
		&scales->sites, &scales->indexes, process << 32 | event->site,
		(struct eeg_weighed_site){ .process = process,
					   .site = event->site });

	if (eeg_selection_has_window(selection)) {
		from = EEG_MAX(from, selection->from_ns);
		to = selection->to_ns ? EEG_MIN(to, selection->to_ns) : to;
	}
	site->count++;
	site->ns += EEG_MAX(to - from, 0);
}

static void take_event(struct scales *scales, const struct eeg_event *event)
{
	const struct eeg_trace *trace = scales->job->trace;
	int64_t *busy_until = &scales->busy_until[event->thread],
		end = event->ts + event->dur;
	enum eeg_weight weight = scales->job->weight;

	if (weight == EEG_WEIGHT_RUNNING &&
	    eeg_site_is(trace, event->site, EEG_IS_CPU_SAMPLE)) {
		scales->is_sampled[trace->threads.rows[event->thread].process] =
			true;
		add(scales, event, event->ts - eeg_sample_ns(event), event->ts);
	}
	if (!eeg_kind_is_call(event->kind))
		return;
	if (weight == EEG_WEIGHT_CALLS)
		add(scales, event, event->ts, end);
	else if (weight == EEG_WEIGHT_RUNNING && *busy_until &&
		 event->ts > *busy_until)
		add(scales, event, *busy_until, event->ts);
	*busy_until = EEG_MAX(*busy_until, end);
}

static void take_waits(struct scales *scales, eeg_ref thread)
{
	const struct eeg_selection *selection = scales->job->selection;
	struct eeg_track calls = eeg_track_of(eeg_graph_of(scales->job->trace),
					      EEG_LAYER_CALLS, thread);
	const struct eeg_segment *wait;

	while ((wait = eeg_track_next_in(&calls, selection->from_ns,
					 selection->to_ns ? selection->to_ns :
							    INT64_MAX)))
		if (wait->flags & EEG_SEGMENT_WAITS)
			add(scales,
			    &(struct eeg_event){ .thread = thread,
						 .site = wait->site },
			    wait->from, wait->to);
}

eeg_weighed_sites eeg_weigh_sites(const struct eeg_export *job)
{
	struct scales scales = {
		job,
		.busy_until =
			eeg_alloc(job->trace->threads.count, sizeof(int64_t)),
		.is_sampled =
			eeg_alloc(job->trace->processes.count, sizeof(bool))
	};
	struct eeg_reader *reader = eeg_reader_new(job->trace, job->selection);
	bool has_estimates = false;
	size_t kept = 0;

	for (eeg_ref row = 1; job->weight == EEG_WEIGHT_WAITING &&
			      row < job->trace->threads.count;
	     row++)
		if (eeg_selects_process(job->selection, job->trace,
					eeg_process_of(job->trace, row)))
			take_waits(&scales, row);
	for (const struct eeg_event *event; job->weight != EEG_WEIGHT_WAITING &&
					    (event = eeg_reader_next(reader));)
		take_event(&scales, event);
	eeg_for_each(site, &scales.sites) {
		bool is_estimate =
			job->weight == EEG_WEIGHT_RUNNING &&
			!eeg_site_is(job->trace, site->site, EEG_IS_CPU_SAMPLE);

		if (is_estimate && scales.is_sampled[site->process])
			continue;
		has_estimates |= is_estimate;
		scales.sites.items[kept++] = *site;
	}
	scales.sites.count = kept;
	if (has_estimates)
		eeg_warn("warning: in a process with no samples, the time "
			 "between two calls counts as running, at the later "
			 "one's stack");
	eeg_reader_free(reader);
	eeg_map_free(&scales.indexes);
	free(scales.busy_until);
	free(scales.is_sampled);
	return scales.sites;
}
