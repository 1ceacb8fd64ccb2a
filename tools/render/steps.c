/* SPDX-License-Identifier: Apache-2.0 */
/* Steps and ranks, as people read them. */
#include <inttypes.h>
#include <string.h>

#include "tools/analysis/stacks.h"
#include "tools/render/phrases.h"
#include "tools/trace/stages.h"

#define SAY(phrases, ...) eeg_keep(phrases, eeg_format(__VA_ARGS__))

char *eeg_rank_words(const struct eeg_trace *trace, eeg_ref process)
{
	char *who = eeg_process_words(trace, &trace->processes.rows[process]),
	     *words;
	int64_t number = eeg_rank_number(trace, process);

	if (number < 0)
		return who;
	words = eeg_format("rank %" PRId64 ", %s", number, who);
	free(who);
	return words;
}

char *eeg_short_rank_words(const struct eeg_trace *trace, eeg_ref process)
{
	const struct eeg_process *row = &trace->processes.rows[process];
	int64_t number = eeg_rank_number(trace, process);

	if (number >= 0)
		return eeg_format("rank %" PRId64, number);
	return eeg_format(trace->hosts.count > 2 ? "pid %" PRIu64 " on %s" :
						   "pid %" PRIu64,
			  row->pid, eeg_host_name(trace, row->host));
}

const char *eeg_marker_words(const struct eeg_trace *trace,
			     const struct eeg_rank *rank)
{
	return rank->marker == EEG_MARKER_FORWARD ?
		       "a forward pass" :
		       eeg_site_name(trace, rank->marker_site);
}

const char *eeg_all_clear_words(const struct eeg_steps *steps)
{
	bool is_seen_enqueuing = false;

	if (steps->ranks.count < 2)
		return NULL;
	eeg_for_each(rank, &steps->ranks) {
		if (!rank->has_met)
			return "EEG cannot tell whether a rank is late: it did "
			       "not see each of them meet another in a "
			       "collective.";
		is_seen_enqueuing |= rank->is_seen_enqueuing;
	}
	return is_seen_enqueuing ?
		       "EEG cannot tell whether a rank is late. None was seen "
		       "to enqueue its collectives late, "
		       "but when they began on the devices is not known (set "
		       "EEG_ENABLE=cupti)." :
		       "No rank stands out as late.";
}

/* "every tenth step (7 times)", "in 7 of 79 steps" */
static struct eeg_words when_words(const struct eeg_rhythm *rhythm,
				   uint64_t steps)
{
	static const char *const ordinals[] = {
		[2] = "second", "third",  "fourth", "fifth", "sixth",
		"seventh",	"eighth", "ninth",  "tenth"
	};
	struct eeg_words count = eeg_count_words(rhythm->steps);

	if (rhythm->period >= EEG_COUNT_OF(ordinals))
		return eeg_short_format("every %s steps (%s times)",
					eeg_count_words(rhythm->period).text,
					count.text);
	if (rhythm->period)
		return eeg_short_format("every %s step (%s times)",
					ordinals[rhythm->period], count.text);
	return eeg_short_format("in %s of %s", count.text,
				eeg_plural_words(steps, "step", "steps").text);
}

static const char *place_of(struct eeg_phrases *phrases, eeg_ref stack)
{
	return eeg_keep(phrases,
			eeg_has_own_source(phrases->trace, stack) ?
				eeg_stack_words(phrases->trace, stack) :
				NULL);
}

static const char *clause(struct eeg_phrases *phrases, const char *format,
			  const char *subject)
{
	return *subject ? SAY(phrases, format, subject) : "";
}

/* TensorFlow calls the function f "__inference_f_12". */
static const char *function_of(struct eeg_phrases *phrases, eeg_ref run)
{
	static const char prefix[] = "__inference_";
	const char *name = eeg_site_name(phrases->trace, run),
		   *number = strrchr(name, '_');

	if (strncmp(name, prefix, strlen(prefix)) != 0 ||
	    number < name + strlen(prefix))
		return name;
	return SAY(phrases, "%.*s", (int)(number - name - (int)strlen(prefix)),
		   name + strlen(prefix));
}

static const char *compiling_words(struct eeg_phrases *phrases,
				   const struct eeg_part *part, bool is_again)
{
	struct eeg_frame_walk frame = { .trace = phrases->trace,
					.stack = part->under,
					.function = "a function" };
	bool is_tensorflows = eeg_passes_through(phrases->trace, part->stack,
						 "/polymorphic_function/");

	eeg_frame_next(&frame);
	return SAY(phrases, "%s%s %s%s", is_again ? "re" : "",
		   is_tensorflows ? "tracing" : "compiling",
		   *part->functions ? function_of(phrases, *part->functions) :
				      frame.function,
		   clause(phrases, ", called from %s",
			  place_of(phrases, part->stack)));
}

/* "tf.data's Map stage, which runs augment," */
static const char *dataset_words(struct eeg_phrases *phrases,
				 const struct eeg_part *part)
{
	const char *name, *functions = "";
	int length;

	if (!eeg_find_dataset(phrases->trace, part->under, &name, &length))
		return "The pipeline";
	/* TensorFlow names the function f of a map "Dataset_map_f". */
	for (size_t i = 0; i < EEG_FUNCTIONS_MAX && part->functions[i]; i++) {
		const char *function = function_of(phrases, part->functions[i]);

		if (!strncmp(function, "Dataset_", strlen("Dataset_")) &&
		    strchr(function + strlen("Dataset_"), '_'))
			function =
				strchr(function + strlen("Dataset_"), '_') + 1;
		if (!strstr(functions, function))
			functions = SAY(phrases, i ? "%s or %s()" : "%s%s()",
					functions, function);
	}
	return SAY(phrases, "tf.data's %.*s stage%s", length, name,
		   clause(phrases, ", which runs %s,", functions));
}

static double percent_of(int64_t ns, const struct eeg_division *division)
{
	return 100 * (double)ns / (double)EEG_MAX(division->path.path_ns, 1);
}

static bool is_autotuners(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	while (eeg_frame_next(&walk))
		if (strstr(walk.function, "tensorflow::data::model::Model::"))
			return true;
	return false;
}

static bool is_nearly_all(int64_t part_ns, int64_t ns)
{
	return part_ns >= ns - ns / 20;
}

/* "running ops for forward (net.py:9), of which aten::mm takes most" */
static const char *doing_words(struct eeg_phrases *phrases,
			       const struct eeg_part *part)
{
	struct eeg_cause spokesman = *part->cause, *cause = &spokesman;
	/* The line that asks for a batch says nothing of why that is slow. */
	const char *place = place_of(phrases, part->kind == EEG_PART_INPUT ?
						      cause->stack :
						      part->stack),
		   *name = eeg_site_name(phrases->trace, cause->site);
	bool is_mixed = !is_nearly_all(part->cause_ns, part->function_ns);

	if (cause->state == EEG_STATE_SLEEP &&
	    is_autotuners(phrases->trace, cause->stack))
		return SAY(phrases,
			   "waiting for tf.data's autotuner to wake and stop%s",
			   clause(phrases, ", in %s", place));
	if (cause->state == EEG_STATE_CPU && !cause->reason) {
		cause->state = EEG_STATE_RUNNING;
		cause->preemptor = 0;
	}
	if (cause->state == EEG_STATE_DEVICE && is_mixed &&
	    eeg_site_call(phrases->trace, cause->site)->kind ==
		    EEG_KIND_DEVICE_WORK)
		return SAY(phrases,
			   "waiting for a device to run %s, of which %s takes "
			   "most",
			   *place ? SAY(phrases, "what %s launched", place) :
				    "its work",
			   name);
	if (cause->state == EEG_STATE_RUNNING &&
	    cause->basis == EEG_BASIS_INSIDE &&
	    eeg_site_is(phrases->trace, cause->site, EEG_IS_OP) && is_mixed)
		return SAY(phrases, "running ops%s, of which %s takes most",
			   clause(phrases, " for %s", place), name);
	if (cause->state == EEG_STATE_RUNNING && !part->cause_ns &&
	    !eeg_has_own_source(phrases->trace, cause->stack))
		return SAY(phrases, "computing in the framework's own code%s",
			   clause(phrases, ", for %s", place));
	return SAY(phrases, "%s%s",
		   eeg_keep(phrases, eeg_cause_words(phrases->trace, cause)),
		   part->stack != cause->stack ?
			   clause(phrases, ", for %s", place) :
			   "");
}

static bool is_ranks(const struct eeg_steps *steps, eeg_ref process)
{
	eeg_for_each(rank, &steps->ranks)
		if (rank->process == process)
			return true;
	return false;
}

static const char *input_words(struct eeg_phrases *phrases,
			       const struct eeg_steps *steps,
			       const struct eeg_part *part)
{
	const struct eeg_trace *trace = phrases->trace;
	const struct eeg_process *process =
		eeg_process_of(trace, part->cause->thread);
	const char *who =
		is_ranks(steps, eeg_row_number(&trace->processes, process)) ?
			dataset_words(phrases, part) :
		eeg_passes_through(trace, part->cause->stack,
				   "/torch/utils/data/") ?
			SAY(phrases, "A DataLoader worker (pid %" PRIu64 ")",
			    process->pid) :
			eeg_keep(phrases, eeg_process_words(trace, process));

	return SAY(phrases, "waiting for input. %s was %s%s", who,
		   part->function_ns < part->ns / 2 ? "chiefly " : "",
		   doing_words(phrases, part));
}

static const char *cpu_words(struct eeg_phrases *phrases,
			     const struct eeg_part *part)
{
	const char *state = eeg_cause_state_words(part->cause);

	if (part->cause->reason == EEG_REASON_THROTTLED || !part->cpus)
		return state;
	if (part->busy_threads > part->cpus)
		return SAY(
			phrases,
			"%s. The job has more busy threads than cores: %" PRIu64
			" on %s",
			state, part->busy_threads,
			eeg_plural_words(part->cpus, "CPU", "CPUs").text);
	return SAY(phrases,
		   "%s, though the job has no more busy threads than cores. "
		   "Other programs may have had them",
		   state);
}

/* What the time was spent on: "collecting garbage, set off in f (a.py:3)". */
static const char *part_words(struct eeg_phrases *phrases,
			      const struct eeg_steps *steps,
			      const struct eeg_division *division,
			      const struct eeg_part *part, bool in_steps)
{
	const struct eeg_trace *trace = phrases->trace;
	const struct eeg_cause *cause = part->cause;
	eeg_ref callee =
		eeg_own_callee(trace, part->stack,
			       eeg_own_frame_key(trace, part->under, true));

	switch (part->kind) {
	case EEG_PART_MODEL:
		if (part->function_ns >= part->ns - part->ns / 4)
			return SAY(phrases, "on the model's own work, %s%s",
				   is_nearly_all(part->function_ns, part->ns) ?
					   "" :
					   "mostly ",
				   doing_words(phrases, part));
		return SAY(phrases,
			   "on the model's own work. The largest part, %.0f%% "
			   "of the whole, was %s",
			   percent_of(part->function_ns, division),
			   doing_words(phrases, part));
	case EEG_PART_INPUT:
		return input_words(phrases, steps, part);
	case EEG_PART_CHORE:
		if (cause->reason == EEG_REASON_COMPILER)
			return compiling_words(phrases, part, in_steps);
		return SAY(phrases, "%s%s", eeg_cause_state_words(cause),
			   clause(phrases,
				  cause->reason == EEG_REASON_COLLECTOR ?
					  ", set off in %s" :
					  " in %s",
				  place_of(phrases, part->stack)));
	case EEG_PART_OCCASIONAL:
		if (!callee ||
		    eeg_own_frame_key(trace, callee, false) ==
			    eeg_own_frame_key(trace, part->stack, false))
			return SAY(phrases, "%s%s", doing_words(phrases, part),
				   callee ? clause(phrases, ", under %s",
						   place_of(phrases,
							    part->under)) :
					    "");
		return SAY(phrases,
			   "under %s, called from %s. The largest part was %s",
			   place_of(phrases, callee),
			   place_of(phrases, part->under),
			   doing_words(phrases, part));
	case EEG_PART_IMPORTS:
		return SAY(phrases, "importing modules%s",
			   clause(phrases, ", chiefly %s",
				  eeg_keep(phrases,
					   eeg_import_words(trace,
							    cause->stack))));
	case EEG_PART_CPU:
		return cpu_words(phrases, part);
	default:
		break;
	}
	if (is_ranks(steps, trace->threads.rows[cause->thread].process) ||
	    part->kind == EEG_PART_RECORDER)
		return doing_words(phrases, part);
	return SAY(
		phrases, "waiting for %s, which was %s",
		eeg_keep(phrases,
			 eeg_process_words(
				 trace, eeg_process_of(trace, cause->thread))),
		doing_words(phrases, part));
}

static const char *crowding_words(struct eeg_phrases *phrases,
				  const struct eeg_part *part)
{
	if (part->kind == EEG_PART_CPU || part->cpu_ns < part->ns / 4)
		return "";
	return SAY(
		phrases, " Some of that time it had no CPU%s.",
		part->cpus && part->busy_threads > part->cpus ?
			SAY(phrases, ": %" PRIu64 " threads were busy on %s",
			    part->busy_threads,
			    eeg_plural_words(part->cpus, "CPU", "CPUs").text) :
			"");
}

static uint64_t ops_a_step(const struct eeg_rank *rank)
{
	return rank->ops / (rank->marks.count - 1);
}

static const char *work_words(struct eeg_phrases *phrases,
			      const struct eeg_straggler *straggler)
{
	const struct eeg_larger_op *contrast = &straggler->contrast;

	if (contrast->site)
		return SAY(
			phrases,
			" It has more work: %s gets the shapes %s there, and "
			"%s on %s.",
			eeg_site_name(phrases->trace, contrast->site),
			contrast->shapes[0], contrast->shapes[1],
			eeg_keep(phrases, eeg_short_rank_words(
						  phrases->trace,
						  contrast->other->process)));
	if (!straggler->lighter)
		return "";
	return SAY(phrases,
		   " It has more work: %s ops a step, against %s on %s.",
		   eeg_count_words(ops_a_step(straggler->rank)).text,
		   eeg_count_words(ops_a_step(straggler->lighter)).text,
		   eeg_keep(phrases,
			    eeg_short_rank_words(phrases->trace,
						 straggler->lighter->process)));
}

char *eeg_straggler_words(struct eeg_trace *trace,
			  const struct eeg_steps *steps,
			  const struct eeg_straggler *straggler,
			  const struct eeg_part *part)
{
	struct eeg_phrases phrases = { .trace = trace };
	const struct eeg_rank *rank = straggler->rank;

	return eeg_end_phrases(
		&phrases,
		eeg_format(
			"The others %swaited for %s, which %s %s late "
			"%s.%s%s%s",
			rank->is_seen_enqueuing ? "probably " : "",
			eeg_keep(&phrases,
				 eeg_rank_words(trace, rank->process)),
			rank->is_seen_enqueuing ? "enqueued its collective" :
						  "arrived",
			eeg_duration_words(straggler->rhythm.each_ns).text,
			when_words(&straggler->rhythm, rank->marks.count - 1)
				.text,
			part ? SAY(&phrases,
				   part->ns > straggler->why.path.path_ns / 2 ?
					   " That time was spent %s." :
					   " Much of that time was spent %s.",
				   part_words(&phrases, steps, &straggler->why,
					      part, true)) :
			       "",
			work_words(&phrases, straggler),
			rank->is_seen_enqueuing ?
				" Its arrival on the device is not known (set "
				"EEG_ENABLE=cupti)." :
				""));
}

static const char *lead_words(struct eeg_phrases *phrases,
			      const struct eeg_pace *pace,
			      const struct eeg_part *part)
{
	bool is_input_bound = part->kind == EEG_PART_INPUT &&
			      part == pace->steady.parts.items &&
			      (!part->rhythm.steps ||
			       2 * part->rhythm.steps >= pace->count - 1);

	return SAY(phrases,
		   pace->steady.runs_ahead ?
			   "Steps took %s (the average of %s, which are queued "
			   "ahead of their work)%s. " :
			   "Steps took %s (p50 of %s)%s. ",
		   eeg_duration_words(pace->steady.runs_ahead ?
					      pace->steady.path.path_ns /
						      (int64_t)pace->count :
					      pace->p50_ns)
			   .text,
		   eeg_count_words(pace->count).text,
		   is_input_bound ? ", and the job is input-bound" : "");
}

static const char *amount_words(struct eeg_phrases *phrases,
				const struct eeg_pace *pace,
				const struct eeg_part *part, bool is_stall)
{
	const struct eeg_rhythm *rhythm = &part->rhythm;

	if (!is_stall && !(rhythm->steps && part->kind == EEG_PART_CHORE))
		return SAY(phrases, "%s a step",
			   eeg_duration_words(part->ns / (int64_t)pace->count)
				   .text);
	return SAY(phrases,
		   rhythm->period || rhythm->steps == 1 ? "%s %s" :
							  "%s each %s",
		   eeg_duration_words(rhythm->each_ns).text,
		   when_words(rhythm, pace->count).text);
}

static const char *swarm_words(struct eeg_phrases *phrases,
			       const struct eeg_steps *steps,
			       const struct eeg_part *part)
{
	if (!steps->swarm ||
	    (part->kind != EEG_PART_MODEL &&
	     eeg_own_frame_key(phrases->trace, part->stack, false) !=
		     eeg_own_frame_key(phrases->trace, steps->swarm, false)))
		return "";
	return SAY(phrases,
		   " %s runs %s tiny ops a step: fewer, larger ones would be "
		   "quicker.",
		   place_of(phrases, steps->swarm),
		   eeg_count_words(steps->swarm_ops).text);
}

static char *steady_words(struct eeg_phrases *phrases,
			  const struct eeg_findings *findings,
			  const struct eeg_finding *finding)
{
	const struct eeg_steps *steps = &findings->steps;
	const struct eeg_pace *pace = &findings->pace;
	const struct eeg_part *part = finding->part;
	eeg_ref process =
		phrases->trace->threads.rows[part->cause->thread].process;
	bool is_first = finding == findings->all.items ||
			finding[-1].kind != EEG_FINDING_STEPS,
	     is_stall = part->rhythm.steps &&
			part->rhythm.steps <= pace->count / 2,
	     is_one_ranks = is_stall && steps->ranks.count > 1 &&
			    is_ranks(steps, process) &&
			    part->cause->ns > part->ns / 2 &&
			    part->kind != EEG_PART_CPU;

	return eeg_format(
		"%s%.0f%% of %s time, %s, was spent %s%s.%s%s",
		is_first ? lead_words(phrases, pace, part) : "",
		percent_of(part->ns, &pace->steady),
		is_first ? "their" : "the steps'",
		amount_words(phrases, pace, part, is_stall),
		is_one_ranks ? SAY(phrases, "by %s ",
				   eeg_keep(phrases,
					    eeg_short_rank_words(phrases->trace,
								 process))) :
			       "",
		part_words(phrases, steps, &pace->steady, part, true),
		crowding_words(phrases, part),
		is_first ? swarm_words(phrases, steps, part) : "");
}

char *eeg_pace_words(const struct eeg_findings *findings,
		     const struct eeg_finding *finding)
{
	struct eeg_phrases phrases = { .trace = findings->stuck.trace };
	const struct eeg_pace *pace = &findings->pace;
	bool is_start = finding->kind == EEG_FINDING_START_UP;
	const struct eeg_division *margin =
		is_start ? &pace->start_up : &pace->ending;

	if (finding->kind == EEG_FINDING_STEPS)
		return eeg_end_phrases(
			&phrases, steady_words(&phrases, findings, finding));
	return eeg_end_phrases(
		&phrases,
		eeg_format(
			is_start ?
				"Start-up took %s, and the steady steps %s. "
				"%.0f%% of start-up was spent %s." :
				"The job went on for %s after its steps, which "
				"took %s. %.0f%% of that ending was spent %s.",
			eeg_duration_words(margin->path.path_ns).text,
			eeg_duration_words(pace->steady.path.path_ns).text,
			percent_of(finding->ns, margin),
			part_words(&phrases, &findings->steps, margin,
				   finding->part, false)));
}
