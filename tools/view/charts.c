/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/charts.h"

#include "tools/analysis/functions.h"

#define DEPTH_MAX 32
/* Up to this depth, even a rare stack gets its rows. */
#define DEPTH_FOR_ALL 8
#define RARE_DIVISOR 20
/* These are read for one thread, and for all together. */
#define THREAD_CHUNKS 16
#define SURVEY_CHUNKS 1024
#define SURVEY_BLOCKS 16

struct cpu_time {
	int64_t ns;
	int64_t samples;
};

struct survey {
	struct eeg_seeker *seeker;
	struct eeg_trace *trace;
	uint8_t *depths; /* by stack, plus one; 0 until it is known */
	struct cpu_time *by_process;
	struct cpu_time overall;
	unsigned blocks_read;
};

/* As the page draws it: without start-up, and with a function that calls itself
 * in one row. */
static unsigned depth_of(struct survey *survey, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = survey->trace, .stack = stack };
	uint64_t callee = 0;
	unsigned depth = 0;

	if (survey->depths[stack])
		return survey->depths[stack] - 1U;
	while (depth < DEPTH_MAX && eeg_frame_next(&walk)) {
		uint64_t key = eeg_function_key(&walk);

		depth += key != callee;
		callee = key;
		if (!walk.frame && eeg_is_start_up(survey->trace, walk.stack))
			break;
	}
	survey->depths[stack] = (uint8_t)(depth + 1);
	return depth;
}

static unsigned usual_depth(const uint64_t *counts, uint64_t total)
{
	uint64_t deeper = 0;
	unsigned depth = DEPTH_MAX;

	for (; depth > 1; depth--) {
		deeper += counts[depth];
		if (deeper > (depth > DEPTH_FOR_ALL ? total / RARE_DIVISOR : 0))
			break;
	}
	return depth;
}

static void survey_stacks(struct survey *survey, struct eeg_chart *chart,
			  struct eeg_track track, size_t allowance)
{
	uint32_t chunks = track.end_chunk - track.first_chunk,
		 reads = (uint32_t)EEG_MIN(chunks, allowance);
	uint64_t counts[DEPTH_MAX + 1] = { 0 }, total = 0;
	const struct eeg_segment *sample;

	for (uint64_t i = 0; i < reads; i++) {
		struct eeg_track part = eeg_chunk_of_track(
			track,
			track.first_chunk + (uint32_t)(i * chunks / reads));

		for (; (sample = eeg_track_next(&part)); total++)
			counts[depth_of(survey,
					survey->trace->sites.rows[sample->site]
						.stack)]++;
	}
	if (!total)
		return;
	chart->samples = total * chunks / reads;
	chart->depth = usual_depth(counts, total);
}

static void read_cpu_times(struct survey *survey, eeg_ref host, int64_t ts)
{
	struct eeg_seeker *seeker = survey->seeker;
	const struct eeg_event *event;
	size_t block = seeker->blocks[host].count;

	if (!block--)
		return;
	while (block && eeg_seeker_edge(seeker, host, block) > ts)
		block--;
	survey->blocks_read++;
	eeg_seeker_open(seeker, host, block);
	while ((event = eeg_seeker_next(seeker))) {
		struct cpu_time *own =
			&survey->by_process[survey->trace->threads
						    .rows[event->thread]
						    .process];

		if (!eeg_site_is(survey->trace, event->site, EEG_IS_CPU_SAMPLE))
			continue;
		own->ns += eeg_sample_ns(event);
		own->samples++;
		survey->overall.ns += eeg_sample_ns(event);
		survey->overall.samples++;
	}
}

/* Only the events say it. Past a limit, a process is taken to be like those
 * that were read. */
static int64_t sample_ns_of(struct survey *survey, eeg_ref thread, int64_t ts)
{
	const struct cpu_time *known =
		&survey->by_process[survey->trace->threads.rows[thread]
					    .process];

	if (!known->samples && survey->blocks_read < SURVEY_BLOCKS)
		read_cpu_times(survey,
			       eeg_process_of(survey->trace, thread)->host, ts);
	if (!known->samples)
		known = &survey->overall;
	return EEG_MAX(known->ns / EEG_MAX(known->samples, 1), 1);
}

struct eeg_chart *eeg_survey_charts(struct eeg_seeker *seeker)
{
	struct eeg_trace *trace = seeker->trace;
	struct eeg_graph *graph = eeg_graph_of(trace);
	struct eeg_chart *charts =
		eeg_alloc(trace->threads.count, sizeof(*charts));
	struct survey survey = { .seeker = seeker,
				 .trace = trace,
				 .depths = eeg_alloc(trace->stacks.count, 1),
				 .by_process =
					 eeg_alloc(trace->processes.count,
						   sizeof(struct cpu_time)) };
	size_t allowance = EEG_MIN(SURVEY_CHUNKS / trace->threads.count + 1,
				   THREAD_CHUNKS);

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		struct eeg_track track =
			eeg_track_of(graph, EEG_LAYER_SAMPLES, row);

		survey_stacks(&survey, &charts[row], track, allowance);
		if (charts[row].samples)
			charts[row].sample_ns = sample_ns_of(
				&survey, row,
				trace->chunks.rows[track.first_chunk].from);
	}
	free(survey.depths);
	free(survey.by_process);
	return charts;
}
