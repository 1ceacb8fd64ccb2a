/* SPDX-License-Identifier: Apache-2.0 */
/* Running eeg-report's analyses for a study, and writing what the page needs.
 */
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/render/json.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"
#include "tools/trace/services.h"
#include "tools/view/requests.h"
#include "tools/view/study.h"

#define CHAIN_STEPS (1 << 19)
#define CAUSES_MAX 500
#define STACKS_MAX 2000
#define STEPS_MAX 4000
/* A thread with less of a step than this is not worth a row. */
#define FOCUS_DIVISOR 20

static const enum eeg_activity activities[EEG_STATES] = {
	[EEG_STATE_RUNNING] = EEG_ACTIVITY_ON_CPU,
	[EEG_STATE_CPU] = EEG_ACTIVITY_READY,
	[EEG_STATE_LOCK] = EEG_ACTIVITY_LOCKS,
	[EEG_STATE_NETWORK] = EEG_ACTIVITY_MESSAGES,
	[EEG_STATE_DISK] = EEG_ACTIVITY_FILES,
	[EEG_STATE_SLEEP] = EEG_ACTIVITY_SLEEPING,
	[EEG_STATE_DEVICE] = EEG_ACTIVITY_DEVICES,
	[EEG_STATE_UNTRACED] = EEG_ACTIVITY_POLLING,
	[EEG_STATE_RECORDER] = EEG_ACTIVITY_OUTSIDE,
	[EEG_STATE_UNKNOWN] = EEG_ACTIVITY_UNKNOWN,
};

static enum eeg_activity activity_of(struct eeg_scene *scene,
				     const struct eeg_cause *cause)
{
	return eeg_site_is(scene->trace, cause->site, EEG_IS_COLLECTIVE) &&
			       cause->state == EEG_STATE_NETWORK ?
		       EEG_ACTIVITY_COLLECTIVE :
		       eeg_shown_activity(scene, cause->site,
					  activities[cause->state]);
}

static void put_episode(struct eeg_json *json, const char *key,
			const struct eeg_episode *episode)
{
	eeg_json_open_object(json, key);
	eeg_json_uint(json, "thread", episode->thread);
	eeg_json_int(json, "ts", episode->ts);
	eeg_json_int(json, "dur", episode->dur);
	eeg_json_close_object(json);
}

static void put_findings(struct eeg_json *json,
			 const struct eeg_findings *findings)
{
	eeg_json_open_array(json, "findings");
	eeg_for_each(finding, &findings->all) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "section", eeg_finding_section(finding));
		eeg_json_words(json, "text",
			       eeg_finding_words(findings, finding));
		put_episode(json, "example", &finding->example);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_path(struct eeg_json *json, struct eeg_scene *scene,
		     const struct eeg_path *path)
{
	const struct eeg_trace *trace = scene->trace;

	eeg_json_int(json, "path_ns", path->path_ns);
	eeg_json_bool(json, "is_request", path->is_request);
	eeg_json_int(json, "grain_ns", path->chain_grain_ns);
	eeg_json_uint(json, "cause_count", path->causes.count);
	eeg_json_open_array(json, "causes");
	for (size_t i = 0; i < EEG_MIN(path->causes.count, CAUSES_MAX); i++) {
		const struct eeg_cause *cause = &path->causes.items[i];

		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, cause->thread);
		eeg_json_int(json, "ns", cause->ns);
		eeg_json_int(json, "activity", activity_of(scene, cause));
		eeg_json_words(
			json, "who",
			eeg_process_words(
				trace, eeg_process_of(trace, cause->thread)));
		eeg_put_cause_fields(json, trace, cause);
		put_episode(json, "example", &cause->longest);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_put_doubts_field(json, path);
}

/* The slowest, and if there are too many an even sample of the rest. */
static void put_steps(struct eeg_json *json, const struct eeg_steps *steps)
{
	size_t stride = steps->steps.count / STEPS_MAX + 1;

	eeg_json_uint(json, "step_count", steps->steps.count);
	eeg_json_int(json, "step_p50_ns", steps->p50_ns);
	eeg_json_open_array(json, "steps");
	eeg_for_each(step, &steps->steps) {
		if (step - steps->steps.items >= STEPS_MAX / 10 &&
		    step->number % stride)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_uint(json, "number", step->number);
		put_episode(json, "example", &step->when);
		eeg_json_open_array(json, "parts");
		for (int phase = 0; phase < EEG_PHASES; phase++)
			eeg_json_int(json, NULL, step->phase_ns[phase]);
		eeg_json_close_array(json);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static bool works_in(struct eeg_trace *trace, eeg_ref thread,
		     const struct eeg_episode *step)
{
	struct eeg_track calls =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_CALLS, thread);
	const struct eeg_segment *segment;
	int64_t ns = 0;

	while ((segment = eeg_track_next_in(&calls, step->ts,
					    step->ts + step->dur))) {
		if (segment->state == EEG_STATE_DEVICE ||
		    (segment->basis == EEG_BASIS_INSIDE &&
		     eeg_site_is(trace, segment->site,
				 EEG_IS_OP | EEG_IS_TASK) &&
		     segment->state == EEG_STATE_RUNNING))
			ns += segment->to - segment->from;
	}
	return ns > step->dur / FOCUS_DIVISOR;
}

/* The rows that matter in a typical step: the ranks' own, those with work in
 * it, and those that the steps' path goes through. */
static void put_focus(struct eeg_json *json, struct eeg_trace *trace,
		      const struct eeg_findings *findings)
{
	const struct eeg_pace *pace = &findings->pace;
	const struct eeg_path *path = &pace->steady.path;
	struct eeg_track meetings =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_MEETINGS, 0);
	int64_t *ns = eeg_alloc(trace->threads.count, sizeof(*ns));
	eeg_members members = { 0 };

	eeg_for_each(link, &path->chain)
		ns[link->thread] += link->dur;
	eeg_for_each(rank, &findings->steps.ranks)
		ns[rank->marks.items->thread] = path->path_ns;
	while (eeg_next_meeting(&meetings, pace->typical.ts,
				pace->typical.ts + pace->typical.dur, &members))
		eeg_for_each(member, &members)
			ns[member->arrival.thread] = path->path_ns;
	eeg_list_free(&members);
	put_episode(json, "typical", &pace->typical);
	eeg_json_open_object(json, "focus");
	eeg_json_int(json, "from", path->start_ts);
	eeg_json_int(json, "to", path->end_ts);
	eeg_json_open_array(json, "threads");
	for (eeg_ref row = 1; row < trace->threads.count; row++)
		if (ns[row] >= path->path_ns / FOCUS_DIVISOR ||
		    works_in(trace, row, &pace->typical))
			eeg_json_uint(json, NULL, row);
	eeg_json_close_array(json);
	eeg_json_close_object(json);
	free(ns);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct eeg_stack_total *a = left, *b = right;

	return EEG_ORDER(b->within_ns, a->within_ns);
}

/* Each is its time, then its call, its functions outwards, and its program. */
static void put_flames(struct eeg_json *json, const struct eeg_trace *trace,
		       struct eeg_summary *summary)
{
	int64_t rest_ns = 0;

	eeg_list_sort(&summary->stacks, compare_stacks);
	eeg_json_open_array(json, "flames");
	for (size_t i = 0;
	     i < summary->stacks.count && summary->stacks.items[i].within_ns;
	     i++) {
		const struct eeg_stack_total *stack = &summary->stacks.items[i];
		struct eeg_frame_walk walk = {
			.trace = trace,
			.stack = trace->sites.rows[stack->site].stack
		};

		if (i >= STACKS_MAX) {
			rest_ns += stack->within_ns;
			continue;
		}
		eeg_json_open_object(json, NULL);
		eeg_json_int(json, "ns", stack->within_ns);
		eeg_json_open_array(json, "frames");
		eeg_json_text(json, NULL, eeg_site_name(trace, stack->site));
		while (eeg_frame_next(&walk))
			eeg_json_text(json, NULL, walk.function);
		eeg_json_text(
			json, NULL,
			eeg_string(trace,
				   trace->processes.rows[stack->process].name));
		eeg_json_close_array(json);
		eeg_json_close_object(json);
	}
	if (rest_ns) {
		eeg_json_open_object(json, NULL);
		eeg_json_int(json, "ns", rest_ns);
		eeg_json_open_array(json, "frames");
		eeg_json_text(json, NULL, "smaller stacks");
		eeg_json_close_array(json);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_summary(struct eeg_json *json, const struct eeg_trace *trace,
			const struct eeg_summary *summary)
{
	size_t listed = 0;

	eeg_json_open_array(json, "processes");
	eeg_for_each(total, &summary->processes) {
		size_t count;
		const struct eeg_call_total *calls =
			eeg_calls_of(summary, total->process, &count);

		if (!count || listed++ >= CAUSES_MAX)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, total->process);
		eeg_json_words(
			json, "who",
			eeg_process_words(
				trace, &trace->processes.rows[total->process]));
		eeg_put_calls_json(json, calls, count);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static bool save_chain(struct eeg_study *study, struct eeg_scene *scene,
		       struct eeg_path *path)
{
	eeg_for_each(step, &path->chain)
		step->cause =
			step->cause << EEG_STEP_ACTIVITY_BITS |
			activity_of(scene, &path->causes.items[step->cause]);
	study->progress->grain_ns = path->chain_grain_ns;
	return eeg_write_all(study->chain_fd, path->chain.items,
			     path->chain.count * sizeof(*path->chain.items));
}

/* Nothing is freed, since the process ends. */
bool eeg_analyse(struct eeg_study *study, struct eeg_scene *scene,
		 bool is_whole)
{
	struct eeg_selection selection = *scene->selection;
	FILE *out = fdopen(study->json_fd, "w");
	struct eeg_json *json = &(struct eeg_json){ .out = out };
	struct eeg_findings findings;
	struct eeg_summary summary;
	eeg_diagnostics diagnostics;

	if (!out)
		return false;
	if (!is_whole) {
		selection.from_ns = study->from_ts;
		selection.to_ns = study->to_ts;
	}
	eeg_find_findings(&findings, scene->trace, &selection,
			  (struct eeg_path_query){ .with_chain = true,
						   .chain_max = CHAIN_STEPS });
	eeg_json_open_object(json, NULL);
	eeg_json_int(json, "from", study->from_ts);
	eeg_json_int(json, "to", study->to_ts);
	put_findings(json, &findings);
	fflush(out);
	__atomic_store_n(&study->progress->findings_size, (uint64_t)ftell(out),
			 __ATOMIC_RELEASE);
	eeg_summarise(&summary, scene->trace, &selection, &study->progress->ts);
	diagnostics = eeg_find_diagnostics(scene->trace, &selection, &summary);
	put_steps(json, &findings.steps);
	if (findings.pace.count)
		put_focus(json, scene->trace, &findings);
	/* A trace of clients alone has requests too. */
	if (findings.pace.count) /* Traffic between ranks is not requests. */
		findings.serving = (struct eeg_serving){ 0 };
	else if (!findings.serving.requests.trace &&
		 eeg_has_role(scene->trace, EEG_ROLE_CLIENT))
		eeg_find_requests(&findings.serving.requests, scene->trace,
				  &selection, (struct eeg_request_query){ 0 });
	eeg_put_viewed_requests(json, &findings.serving);
	/* With no client in the trace, no one path crosses it: each request has
	 * its own. */
	if (eeg_leading_path(&findings.serving) &&
	    findings.serving.blames.items->service->audience ==
		    EEG_AUDIENCE_OUTSIDE)
		findings.path = *eeg_leading_path(&findings.serving);
	if (findings.pace.count)
		findings.path = findings.pace.steady.path;
	put_path(json, scene, &findings.path);
	put_summary(json, scene->trace, &summary);
	put_flames(json, scene->trace, &summary);
	eeg_put_diagnostics_json(json, "lacks", &diagnostics);
	eeg_json_close_object(json);
	return !fclose(out) && save_chain(study, scene, &findings.path);
}
