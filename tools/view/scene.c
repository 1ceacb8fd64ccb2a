/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/scene.h"

#include <inttypes.h>

#include "tools/graph/kinship.h"
#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/trace/gaps.h"

static void measure(void *context, const struct eeg_shape *shape)
{
	struct eeg_scene *scene = context;
	struct eeg_extent_of_thread *thread = &scene->threads[shape->thread];
	unsigned *cpus =
		&scene->cpus[eeg_process_of(scene->trace, shape->thread)->host];

	thread->first_ts = EEG_MIN(thread->first_ts, shape->start_ns);
	thread->last_ts = EEG_MAX(thread->last_ts, shape->end_ns);
	thread->has_switches |= shape->lane == EEG_KERNEL_LANE;
	thread->has_spans |= shape->activity == EEG_ACTIVITY_SPAN;
	if (shape->lane < EEG_CALL_LANES)
		thread->lanes = EEG_MAX(thread->lanes, shape->lane + 1U);
	if (shape->activity == EEG_ACTIVITY_SPAN ||
	    shape->activity == EEG_ACTIVITY_DEVICES)
		thread->tall_lanes =
			EEG_MAX(thread->tall_lanes, shape->lane + 2U);
	if (shape->lane >= EEG_CPU_LANES)
		*cpus = EEG_MAX(*cpus, shape->lane - EEG_CPU_LANES + 1U);
}

static void measure_threads(struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;
	struct eeg_kinship kinship;

	for (eeg_ref row = 0; row < trace->threads.count; row++)
		scene->threads[row] =
			(struct eeg_extent_of_thread){ .first_ts = INT64_MAX,
						       .last_ts = INT64_MIN,
						       .lanes = 1,
						       .tall_lanes = 1 };
	eeg_zoom_into(scene->zoom,
		      &(struct eeg_zoom_query){ .from_ts = INT64_MIN,
						.to_ts = INT64_MAX,
						.take = measure,
						.context = scene });
	eeg_kinship_init(&kinship, trace);
	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_kin *kin =
			&kinship.of[trace->threads.rows[row].process];
		struct eeg_extent_of_thread *thread = &scene->threads[row];

		if (kin->main_thread == row) {
			thread->first_ts =
				EEG_MIN(thread->first_ts, kin->start_ts);
			thread->last_ts = EEG_MAX(thread->last_ts, kin->end_ts);
		}
		thread->is_shown =
			thread->first_ts <= thread->last_ts &&
			eeg_selects_process(scene->selection, trace,
					    eeg_process_of(trace, row)) &&
			eeg_selects_time(scene->selection, thread->first_ts,
					 thread->last_ts - thread->first_ts);
	}
	eeg_kinship_free(&kinship);
}

bool eeg_scene_open(struct eeg_scene *scene)
{
	struct eeg_trace *trace = scene->trace;
	const struct eeg_overview *overview = eeg_overview(trace);

	eeg_seeker_init(&scene->seeker, trace);
	scene->zoom = eeg_zoom_new(&scene->seeker);
	if (!scene->zoom) {
		eeg_seeker_free(&scene->seeker);
		return false;
	}
	scene->threads =
		eeg_alloc(trace->threads.count, sizeof(*scene->threads));
	scene->cpus = eeg_alloc(trace->hosts.count, sizeof(*scene->cpus));
	scene->from_ts = scene->selection->from_ns;
	scene->to_ts = overview->end_ns - overview->origin_ns + 1;
	if (scene->selection->to_ns)
		scene->to_ts = EEG_MIN(scene->to_ts, scene->selection->to_ns);
	eeg_for_each(block, &trace->blocks)
		scene->events += block->section.count;
	measure_threads(scene);
	return true;
}

void eeg_scene_close(struct eeg_scene *scene)
{
	eeg_zoom_free(scene->zoom);
	eeg_seeker_free(&scene->seeker);
	free(scene->threads);
	free(scene->cpus);
}

static void put_threads(FILE *out, const struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;
	size_t listed = 0;

	fputs(",\"threads\":[", out);
	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_thread *thread = &trace->threads.rows[row];
		const struct eeg_extent_of_thread *extent =
			&scene->threads[row];

		if (!extent->is_shown)
			continue;
		eeg_put_field(out, listed++ ? ",{" : "{", "name",
			      eeg_string(trace, thread->device ?
							thread->device :
							thread->name));
		fprintf(out,
			",\"id\":%" PRIu64 ",\"process\":%" PRIu64
			",\"%s\":%" PRIu64 ",\"from\":%" PRId64
			",\"to\":%" PRId64
			",\"lanes\":%u,\"tall_lanes\":%u%s%s}",
			row, thread->process, thread->device ? "queue" : "tid",
			thread->device ? thread->queue : thread->tid,
			extent->first_ts, extent->last_ts, extent->lanes,
			EEG_MIN(extent->lanes, extent->tall_lanes),
			extent->has_switches ? ",\"switches\":true" : "",
			extent->has_spans ? ",\"spans\":true" : "");
	}
	fputc(']', out);
}

static void put_gaps(FILE *out, const struct eeg_scene *scene,
		     const eeg_gaps *gaps)
{
	size_t listed = 0;

	fputs(",\"gaps\":[", out);
	eeg_for_each(gap, gaps) {
		if (!gap->why)
			continue;
		eeg_put_field(out, listed++ ? ",{" : "{", "why", gap->why);
		fprintf(out, ",\"from\":%" PRId64 ",\"to\":%" PRId64 "}",
			EEG_MAX(gap->from, scene->from_ts),
			EEG_MIN(gap->to, scene->to_ts));
	}
	fputc(']', out);
}

static void put_processes(FILE *out, const struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;
	uint64_t *folded = eeg_alloc(trace->processes.count, sizeof(*folded));
	eeg_gaps *gaps = eeg_find_gaps(trace);
	size_t listed = 0;

	eeg_for_each_row(fold, &trace->folds)
		folded[fold->process] += fold->count;
	fputs(",\"processes\":[", out);
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		const struct eeg_process *process = &trace->processes.rows[row];

		if (!eeg_selects_process(scene->selection, trace, process))
			continue;
		eeg_begin_with_process(out, listed++, trace, row);
		eeg_put_field(out, ",", "name",
			      eeg_string(trace, process->name));
		eeg_put_field(out, ",", "program",
			      eeg_string(trace, process->program));
		fprintf(out,
			",\"id\":%" PRIu64 ",\"host_id\":%" PRIu64
			",\"folded\":%" PRIu64 ",\"lost\":%" PRIu64,
			row, process->host, folded[row],
			process->lost_calls + process->overwritten_calls);
		eeg_put_tags_field(out, eeg_string(trace, process->tags));
		put_gaps(out, scene, &gaps[row]);
		fputc('}', out);
	}
	fputc(']', out);
	eeg_gaps_free(gaps, trace);
	free(folded);
}

void eeg_put_outline(FILE *out, const struct eeg_scene *scene)
{
	eeg_diagnostics diagnostics =
		eeg_find_diagnostics(scene->trace, scene->selection, NULL);

	eeg_put_field(out, "{", "title", scene->title);
	fprintf(out,
		",\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"events\":%" PRIu64
		",\"activities\":",
		scene->from_ts, scene->to_ts, scene->events);
	for (int activity = 0; activity < EEG_ACTIVITY_LIMIT; activity++)
		fprintf(out, "%s\"%s\"", activity ? "," : "[",
			eeg_activity_name(activity));
	fputs("],\"cpus\":", out);
	for (size_t host = 0; host < scene->trace->hosts.count; host++)
		fprintf(out, "%s%u", host ? "," : "[", scene->cpus[host]);
	fputs("],\"hosts\":", out);
	eeg_put_hosts_json(out, scene->trace);
	put_processes(out, scene);
	put_threads(out, scene);
	eeg_put_diagnostics_field(out, "lacks", &diagnostics);
	fputc('}', out);
	eeg_diagnostics_free(&diagnostics);
}
