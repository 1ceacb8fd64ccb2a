/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/scene.h"

#include <string.h>

#include "tools/graph/kinship.h"
#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/trace/gaps.h"
#include "tools/trace/stages.h"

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
	scene->kinds = eeg_alloc(trace->sites.count, 1);
	scene->from_ts = scene->selection->from_ns;
	scene->to_ts = overview->end_ns - overview->origin_ns + 1;
	if (scene->selection->to_ns)
		scene->to_ts = EEG_MIN(scene->to_ts, scene->selection->to_ns);
	eeg_for_each(block, &trace->blocks)
		scene->events += block->section.count;
	measure_threads(scene);
	scene->charts = eeg_survey_charts(&scene->seeker);
	return true;
}

void eeg_scene_close(struct eeg_scene *scene)
{
	eeg_zoom_free(scene->zoom);
	eeg_seeker_free(&scene->seeker);
	free(scene->threads);
	free(scene->charts);
	free(scene->cpus);
	free(scene->kinds);
}

static enum eeg_activity kind_at(const struct eeg_trace *trace, eeg_ref site)
{
	const char *name = eeg_site_name(trace, site);

	if (eeg_site_is(trace, site, EEG_IS_COLLECTIVE) ||
	    !strncmp(name, "c10d::", strlen("c10d::")) ||
	    (eeg_site_is(trace, site, EEG_IS_KERNEL) && strstr(name, "nccl")))
		return EEG_ACTIVITY_COLLECTIVE;
	switch (eeg_site_is(trace, site,
			    EEG_IS_OP | EEG_IS_RANGE | EEG_IS_CPU_SAMPLE) ?
			eeg_stage_at(trace, site) :
			EEG_STAGE_NONE) {
	case EEG_STAGE_FORWARD:
		return EEG_ACTIVITY_FORWARD;
	case EEG_STAGE_BACKWARD:
		return EEG_ACTIVITY_BACKWARD;
	case EEG_STAGE_OPTIMIZER:
		return EEG_ACTIVITY_OPTIMIZER;
	case EEG_STAGE_INPUT:
		return EEG_ACTIVITY_INPUT;
	default:
		return EEG_ACTIVITY_SPAN;
	}
}

enum eeg_activity eeg_shown_activity(struct eeg_scene *scene, eeg_ref site,
				     enum eeg_activity activity)
{
	if (activity != EEG_ACTIVITY_SPAN && activity != EEG_ACTIVITY_DEVICES &&
	    activity != EEG_ACTIVITY_ON_CPU)
		return activity;
	if (!scene->kinds[site])
		scene->kinds[site] = kind_at(scene->trace, site);
	return scene->kinds[site] == EEG_ACTIVITY_SPAN ? activity :
							 scene->kinds[site];
}

static void put_chart(struct eeg_json *json, const struct eeg_chart *chart)
{
	if (!chart->samples)
		return;
	eeg_json_uint(json, "samples", chart->samples);
	eeg_json_int(json, "sample_ns", chart->sample_ns);
	eeg_json_uint(json, "depth", chart->depth);
}

static void put_threads(struct eeg_json *json, const struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;

	eeg_json_open_array(json, "threads");
	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_thread *thread = &trace->threads.rows[row];
		const struct eeg_extent_of_thread *extent =
			&scene->threads[row];

		if (!extent->is_shown)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name",
			      eeg_string(trace, thread->device ?
							thread->device :
							thread->name));
		eeg_json_uint(json, "id", row);
		eeg_json_uint(json, "process", thread->process);
		eeg_json_uint(json, thread->device ? "queue" : "tid",
			      thread->device ? thread->queue : thread->tid);
		eeg_json_int(json, "from", extent->first_ts);
		eeg_json_int(json, "to", extent->last_ts);
		eeg_json_uint(json, "lanes", extent->lanes);
		eeg_json_uint(json, "tall_lanes",
			      EEG_MIN(extent->lanes, extent->tall_lanes));
		eeg_json_flag(json, "switches", extent->has_switches);
		eeg_json_flag(json, "spans", extent->has_spans);
		put_chart(json, &scene->charts[row]);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_gaps(struct eeg_json *json, const struct eeg_scene *scene,
		     const eeg_gaps *gaps)
{
	eeg_json_open_array(json, "gaps");
	eeg_for_each(gap, gaps) {
		if (!gap->why)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "why", gap->why);
		eeg_json_int(json, "from", EEG_MAX(gap->from, scene->from_ts));
		eeg_json_int(json, "to", EEG_MIN(gap->to, scene->to_ts));
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_processes(struct eeg_json *json, const struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;
	uint64_t *folded = eeg_alloc(trace->processes.count, sizeof(*folded));
	eeg_gaps *gaps = eeg_find_gaps(trace);

	eeg_for_each_row(fold, &trace->folds)
		folded[fold->process] += fold->count;
	eeg_json_open_array(json, "processes");
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		const struct eeg_process *process = &trace->processes.rows[row];

		if (!eeg_selects_process(scene->selection, trace, process))
			continue;
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, row);
		eeg_json_words(json, "name", eeg_role_words(trace, process));
		eeg_json_text(json, "program",
			      eeg_string(trace, process->program));
		eeg_json_uint(json, "id", row);
		eeg_json_uint(json, "host_id", process->host);
		eeg_json_uint(json, "folded", folded[row]);
		eeg_json_uint(json, "lost",
			      process->lost_calls + process->overwritten_calls);
		eeg_put_tags_field(json, eeg_string(trace, process->tags));
		put_gaps(json, scene, &gaps[row]);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_gaps_free(gaps, trace);
	free(folded);
}

void eeg_put_outline(struct eeg_json *json, const char *key,
		     const struct eeg_scene *scene)
{
	eeg_diagnostics diagnostics =
		eeg_find_quick_diagnostics(scene->trace, scene->selection);

	eeg_json_open_object(json, key);
	eeg_json_text(json, "title", scene->title);
	eeg_json_int(json, "from", scene->from_ts);
	eeg_json_int(json, "to", scene->to_ts);
	eeg_json_uint(json, "events", scene->events);
	eeg_json_open_array(json, "activities");
	for (int activity = 0; activity < EEG_ACTIVITIES_SHOWN; activity++)
		eeg_json_text(json, NULL, eeg_activity_name(activity));
	eeg_json_close_array(json);
	eeg_json_open_array(json, "cpus");
	for (size_t host = 0; host < scene->trace->hosts.count; host++)
		eeg_json_uint(json, NULL, scene->cpus[host]);
	eeg_json_close_array(json);
	eeg_put_hosts_json(json, scene->trace);
	put_processes(json, scene);
	put_threads(json, scene);
	eeg_put_diagnostics_json(json, "lacks", &diagnostics);
	eeg_json_close_object(json);
	eeg_diagnostics_free(&diagnostics);
}
