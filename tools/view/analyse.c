/* SPDX-License-Identifier: Apache-2.0 */
/* Running eeg-report's analyses for a study, and writing what the page needs.
 */
#include <inttypes.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/render/json.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"
#include "tools/view/requests.h"
#include "tools/view/study.h"

#define CHAIN_STEPS (1 << 19)
#define CAUSES_MAX 500
#define STACKS_MAX 2000
#define STEPS_MAX 10000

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

static void put_episode(FILE *out, const struct eeg_episode *episode)
{
	fprintf(out,
		",\"example\":{\"thread\":%" PRIu64 ",\"ts\":%" PRId64
		",\"dur\":%" PRId64 "}",
		episode->thread, episode->ts, episode->dur);
}

static void put_findings(FILE *out, const struct eeg_findings *findings)
{
	fputs(",\"findings\":[", out);
	eeg_for_each(finding, &findings->all) {
		eeg_put_field(out, finding > findings->all.items ? ",{" : "{",
			      "section", eeg_finding_section(finding));
		eeg_put_words_field(out, "text",
				    eeg_finding_words(findings, finding));
		put_episode(out, &finding->example);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_path(FILE *out, const struct eeg_trace *trace,
		     const struct eeg_path *path)
{
	fprintf(out,
		",\"path_ns\":%" PRId64 ",\"grain_ns\":%" PRId64
		",\"cause_count\":%zu,\"causes\":[",
		path->path_ns, path->chain_grain_ns, path->causes.count);
	for (size_t i = 0; i < EEG_MIN(path->causes.count, CAUSES_MAX); i++) {
		const struct eeg_cause *cause = &path->causes.items[i];

		eeg_begin_with_thread(out, i, trace, cause->thread);
		fprintf(out, ",\"ns\":%" PRId64 ",\"activity\":%d", cause->ns,
			activities[cause->state]);
		eeg_put_words_field(
			out, "who",
			eeg_process_words(
				trace, eeg_process_of(trace, cause->thread)));
		eeg_put_cause_fields(out, trace, cause);
		put_episode(out, &cause->longest);
		fputc('}', out);
	}
	fputc(']', out);
	eeg_put_doubts_field(out, path);
}

/* The slowest, if there are too many. */
static void put_steps(FILE *out, const struct eeg_steps *steps)
{
	fprintf(out,
		",\"step_count\":%zu,\"step_p50_ns\":%" PRId64 ",\"steps\":[",
		steps->steps.count, steps->p50_ns);
	for (size_t i = 0; i < EEG_MIN(steps->steps.count, STEPS_MAX); i++) {
		fprintf(out, "%s{\"number\":%" PRIu64, i ? "," : "",
			steps->steps.items[i].number);
		put_episode(out, &steps->steps.items[i].when);
		fputc('}', out);
	}
	fputc(']', out);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct eeg_stack_total *a = left, *b = right;

	return EEG_ORDER(b->within_ns, a->within_ns);
}

/* Each is its time, then its call, its functions outwards, and its program. */
static void put_flames(FILE *out, const struct eeg_trace *trace,
		       struct eeg_summary *summary)
{
	int64_t rest_ns = 0;

	eeg_list_sort(&summary->stacks, compare_stacks);
	fputs(",\"flames\":[", out);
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
		fprintf(out, "%s{\"ns\":%" PRId64 ",\"frames\":[", i ? "," : "",
			stack->within_ns);
		eeg_put_json(out, eeg_site_name(trace, stack->site));
		while (eeg_frame_next(&walk)) {
			fputc(',', out);
			eeg_put_json(out, walk.function);
		}
		fputc(',', out);
		eeg_put_json(
			out,
			eeg_string(trace,
				   trace->processes.rows[stack->process].name));
		fputs("]}", out);
	}
	if (rest_ns)
		fprintf(out,
			",{\"ns\":%" PRId64 ",\"frames\":[\"smaller stacks\"]}",
			rest_ns);
	fputc(']', out);
}

static void put_summary(FILE *out, const struct eeg_trace *trace,
			const struct eeg_summary *summary)
{
	size_t listed = 0;

	fputs(",\"processes\":[", out);
	eeg_for_each(total, &summary->processes) {
		size_t count;
		const struct eeg_call_total *calls =
			eeg_calls_of(summary, total->process, &count);

		if (!count || listed == CAUSES_MAX)
			continue;
		eeg_begin_with_process(out, listed++, trace, total->process);
		eeg_put_words_field(
			out, "who",
			eeg_process_words(
				trace, &trace->processes.rows[total->process]));
		fputc(',', out);
		eeg_put_calls_json(out, calls, count);
		fputc('}', out);
	}
	fputc(']', out);
}

static bool save_chain(struct eeg_study *study, struct eeg_path *path)
{
	eeg_for_each(step, &path->chain)
		step->cause = step->cause << EEG_STEP_ACTIVITY_BITS |
			      activities[path->causes.items[step->cause].state];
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
	fprintf(out, "{\"from\":%" PRId64 ",\"to\":%" PRId64, study->from_ts,
		study->to_ts);
	put_findings(out, &findings);
	fflush(out);
	__atomic_store_n(&study->progress->findings_size, (uint64_t)ftell(out),
			 __ATOMIC_RELEASE);
	eeg_summarise(&summary, scene->trace, &selection, &study->progress->ts);
	diagnostics = eeg_find_diagnostics(scene->trace, &selection, &summary);
	put_steps(out, &findings.steps);
	eeg_put_viewed_requests(out, scene, &selection);
	put_path(out, scene->trace, &findings.path);
	put_summary(out, scene->trace, &summary);
	put_flames(out, scene->trace, &summary);
	eeg_put_diagnostics_field(out, "lacks", &diagnostics);
	fputc('}', out);
	return !fclose(out) && save_chain(study, &findings.path);
}
