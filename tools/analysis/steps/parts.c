/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Dividing a training job's path into the parts that a colleague would speak
 * of: the model, the input, a chore, the network, or one of the user's own
 * functions. One cause stands for each. It is of the user's function with most
 * of the part, and there of the op or line with most.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/places.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/steps/passes.h"
#include "tools/trace/stages.h"

/* A step that takes this many times the median has stalled. */
#define STALL_FACTOR 2
/* Code with less than this share of the other steps does not run in them. */
#define ABSENT_DIVISOR 50
/* What is usual must be this much larger than what is not, to come first. */
#define USUAL_DIVISOR 3
/* A thread with this share of the busiest one's samples is busy too. */
#define BUSY_DIVISOR 4

/* What is known of a cause. */
struct entry {
	eeg_ref stack;
	enum eeg_stage stage;
	int64_t stall_ns;
	int64_t input_ns; /* while its rank was asking for a batch */
	eeg_ref under;
	size_t part;
	uint64_t function, detail; /* keys, within the part */
};

struct divider {
	struct eeg_division *division;
	struct eeg_trace *trace;
	const struct eeg_steps *job;
	const struct eeg_step *steps;
	size_t step_count;
	struct entry *entries; /* as the causes */
	int64_t stall_ns;
	struct eeg_map stalls_at, others_at; /* ns, by the user's line */
};

static int64_t add_to(struct eeg_map *totals, uint64_t key, int64_t ns)
{
	ns += (int64_t)eeg_map_get(totals, key);
	eeg_map_put(totals, key, (uint64_t)ns);
	return ns;
}

static uint64_t pair(uint64_t a, uint64_t b)
{
	return eeg_checksum_more(a, &b, sizeof(b));
}

typedef void visitor(struct divider *divider, size_t cause, size_t step,
		     int64_t ns, void *context);

static void visit_chain(struct divider *divider, visitor *visit, void *context)
{
	size_t step = 0;

	eeg_for_each(link, &divider->division->path.chain)
		for (int64_t ts = link->ts, to; ts < link->ts + link->dur;
		     ts = to) {
			while (step + 1 < divider->step_count &&
			       eeg_end_of(&divider->steps[step].when) <= ts)
				step++;
			to = step + 1 < divider->step_count ?
				     EEG_MIN(link->ts + link->dur,
					     eeg_end_of(&divider->steps[step]
								 .when)) :
				     link->ts + link->dur;
			visit(divider, link->cause, step, to - ts, context);
		}
}

static bool has_stalled(const struct divider *divider, size_t step)
{
	return divider->steps[step].when.dur >=
	       STALL_FACTOR * divider->job->p50_ns;
}

static void add_stall(struct divider *divider, size_t cause, size_t step,
		      int64_t ns, void *context)
{
	(void)context;
	if (!has_stalled(divider, step))
		return;
	divider->entries[cause].stall_ns += ns;
	divider->stall_ns += ns;
}

#define for_each_own_frame(frame, trace, stack)                     \
	for (eeg_ref frame = eeg_own_part(trace, stack), depth = 0; \
	     frame && depth++ < EEG_FRAMES_MAX;                     \
	     frame = eeg_own_part(trace, (trace)->stacks.rows[frame].caller))

/* An evaluation runs the same model as a step does. It is known by the
 * outermost line of the user's that only the stalls go through. */
static void find_occasional_code(struct divider *divider)
{
	const struct eeg_path *path = &divider->division->path;
	const struct eeg_trace *trace = divider->trace;

	for (size_t i = 0; divider->stall_ns && i < path->causes.count; i++)
		for_each_own_frame(frame, trace, divider->entries[i].stack)
		{
			uint64_t line = eeg_own_frame_key(trace, frame, true);

			add_to(&divider->stalls_at, line,
			       divider->entries[i].stall_ns);
			add_to(&divider->others_at, line,
			       EEG_MAX(path->causes.items[i].ns -
					       divider->entries[i].stall_ns,
				       0));
		}
	for (size_t i = 0; divider->stall_ns && i < path->causes.count; i++)
		for_each_own_frame(frame, trace, divider->entries[i].stack)
		{
			uint64_t line = eeg_own_frame_key(trace, frame, true);

			if ((int64_t)eeg_map_get(&divider->stalls_at, line) >=
				    divider->stall_ns / EEG_SHARE_DIVISOR &&
			    (int64_t)eeg_map_get(&divider->others_at, line) <=
				    (path->path_ns - divider->stall_ns) /
					    ABSENT_DIVISOR)
				divider->entries[i].under = frame;
		}
}

static const struct eeg_rank *rank_of(const struct divider *divider,
				      eeg_ref process)
{
	eeg_for_each(rank, &divider->job->ranks)
		if (rank->process == process)
			return rank;
	return NULL;
}

/* One that comes in every step is known as a loop of its own: the outermost
 * line under which the model runs on further batches, and learns nothing. */
static void find_evaluation(struct divider *divider)
{
	const unsigned evaluates =
			       1 << EEG_STAGE_INPUT | 1 << EEG_STAGE_FORWARD,
		       learns = 1 << EEG_STAGE_BACKWARD |
				1 << EEG_STAGE_OPTIMIZER;
	const struct eeg_trace *trace = divider->trace;
	struct entry *end =
		divider->entries + divider->division->path.causes.count;
	struct eeg_map stages = { 0 };
	uint64_t all = 0;

	if (divider->job->ranks.items->inputs.count <
	    2 * divider->job->steps.count)
		return;
	for (const struct entry *entry = divider->entries; entry < end;
	     entry++) {
		all |= 1 << entry->stage;
		for_each_own_frame(frame, trace, entry->stack)
		{
			uint64_t line = eeg_own_frame_key(trace, frame, true);

			eeg_map_put(&stages, line,
				    eeg_map_get(&stages, line) |
					    1 << entry->stage);
		}
	}
	for (struct entry *entry = divider->entries;
	     (all & learns) && entry < end; entry++)
		for_each_own_frame(frame, trace, entry->stack)
		{
			if ((eeg_map_get(&stages, eeg_own_frame_key(
							  trace, frame, true)) &
			     (evaluates | learns)) == evaluates)
				entry->under = frame;
		}
	eeg_map_free(&stages);
}

/* TensorFlow runs a pipeline's functions in its pools, with no frame of the
 * pipeline's. Those are known by when they ran. */
static void find_input_time(struct divider *divider)
{
	const struct eeg_path *path = &divider->division->path;
	eeg_ref process = 0;
	const struct eeg_rank *rank = NULL;

	eeg_for_each(link, &path->chain) {
		size_t low = 0, high;

		if (divider->trace->threads.rows[link->thread].process !=
		    process) {
			process = divider->trace->threads.rows[link->thread]
					  .process;
			rank = rank_of(divider, process);
			if (!rank)
				rank = rank_of(
					divider,
					eeg_graph_kinship(
						eeg_graph_of(divider->trace))
						->of[process]
						.parent);
		}
		for (high = rank ? rank->inputs.count : 0; low < high;)
			if (eeg_end_of(&rank->inputs.items[(low + high) / 2]) <=
			    link->ts)
				low = (low + high) / 2 + 1;
			else
				high = (low + high) / 2;
		for (; rank && low < rank->inputs.count &&
		       rank->inputs.items[low].ts < link->ts + link->dur;
		     low++)
			divider->entries[link->cause].input_ns +=
				EEG_MIN(link->ts + link->dur,
					eeg_end_of(&rank->inputs.items[low])) -
				EEG_MAX(link->ts, rank->inputs.items[low].ts);
	}
}

/* Code that has to wait for a CPU is still the code to make quicker. */
static bool is_computing(const struct eeg_cause *cause)
{
	return !cause->reason && (cause->state == EEG_STATE_RUNNING ||
				  cause->state == EEG_STATE_CPU);
}

/* An op, or whatever a pool's thread does. */
static bool is_frameworks(const struct eeg_trace *trace,
			  const struct eeg_cause *cause)
{
	return eeg_site_is(trace, cause->site, EEG_IS_FRAMEWORK) ||
	       trace->threads.rows[cause->thread].tid !=
		       eeg_process_of(trace, cause->thread)->pid;
}

static bool is_models(const struct divider *divider,
		      const struct eeg_cause *cause, const struct entry *entry)
{
	if (!is_computing(cause))
		return cause->state == EEG_STATE_DEVICE;
	return eeg_is_models(entry->stage) ||
	       eeg_site_is(divider->trace, cause->site, EEG_IS_GRAPH_RUN) ||
	       (!entry->stage &&
		!eeg_has_own_source(divider->trace, cause->stack) &&
		is_frameworks(divider->trace, cause) &&
		rank_of(divider,
			divider->trace->threads.rows[cause->thread].process) &&
		(divider->job->ops.count ||
		 divider->job->ranks.items->marker == EEG_MARKER_GRAPH));
}

static bool is_waking(const struct eeg_trace *trace,
		      const struct eeg_cause *cause)
{
	return cause->basis == EEG_BASIS_INSIDE &&
	       !eeg_site_is(trace, cause->site, EEG_IS_OP);
}

/* The model's work, as a device or a framework's pool did it. */
static bool is_delegated(const struct divider *divider, size_t index)
{
	const struct eeg_cause *cause =
		&divider->division->path.causes.items[index];

	return cause->state == EEG_STATE_DEVICE ||
	       (is_computing(cause) &&
		!eeg_has_own_source(divider->trace, cause->stack) &&
		is_models(divider, cause, &divider->entries[index]));
}

/* A stall in which the program catches up with work that it had queued is no
 * fault of the line that waits. JAX always queues it. */
static bool runs_ahead(const struct divider *divider)
{
	const struct eeg_path *path = &divider->division->path;
	struct eeg_track calls =
		eeg_track_of(eeg_graph_of(divider->trace), EEG_LAYER_CALLS,
			     divider->steps->when.thread);
	int64_t delegated_ns = 0, waiting_ns = 0,
		others_ns = path->path_ns - divider->stall_ns;
	const struct eeg_segment *segment;
	size_t step = 0;

	for (size_t i = 0; i < path->causes.count; i++)
		delegated_ns += is_delegated(divider, i) ?
					divider->entries[i].stall_ns :
					0;
	if (divider->stall_ns <= others_ns ||
	    (delegated_ns <= others_ns &&
	     (divider->job->ranks.items->marker != EEG_MARKER_GRAPH ||
	      divider->job->ops.count)))
		return false;
	while ((segment = eeg_track_next_in(&calls, path->start_ts,
					    path->end_ts))) {
		while (step + 1 < divider->step_count &&
		       eeg_end_of(&divider->steps[step].when) <= segment->from)
			step++;
		if ((segment->flags & EEG_SEGMENT_WAITS) &&
		    !has_stalled(divider, step))
			waiting_ns += segment->to - segment->from;
	}
	return waiting_ns < others_ns / 2;
}

static enum eeg_part_kind kind_of(const struct divider *divider,
				  const struct eeg_cause *cause,
				  const struct entry *entry)
{
	if (cause->state == EEG_STATE_RECORDER)
		return EEG_PART_RECORDER;
	if (eeg_is_chore(cause->reason))
		return EEG_PART_CHORE;
	if (cause->reason == EEG_REASON_THROTTLED)
		return EEG_PART_CPU;
	if (entry->stage == EEG_STAGE_IMPORT && !divider->steps)
		return EEG_PART_IMPORTS;
	if (entry->under &&
	    !(divider->division->runs_ahead &&
	      eeg_site_call(divider->trace, cause->site)->kind !=
		      EEG_KIND_DEVICE_WORK &&
	      is_delegated(divider, (size_t)(entry - divider->entries))))
		return EEG_PART_OCCASIONAL;
	if (entry->stage == EEG_STAGE_INPUT || entry->input_ns > cause->ns / 2)
		return EEG_PART_INPUT;
	if (cause->state == EEG_STATE_CPU &&
	    (cause->basis == EEG_BASIS_NONE ||
	     is_waking(divider->trace, cause) ||
	     is_models(divider, cause, entry)))
		return EEG_PART_CPU;
	if (eeg_site_is(divider->trace, cause->site, EEG_IS_COMMUNICATES) ||
	    (cause->state == EEG_STATE_DEVICE &&
	     strstr(eeg_site_name(divider->trace, cause->site), "nccl")))
		return EEG_PART_COMMUNICATION;
	return is_models(divider, cause, entry) ? EEG_PART_MODEL :
						  EEG_PART_PLACE;
}

static bool is_in_work(const struct eeg_trace *trace,
		       const struct eeg_cause *cause)
{
	return cause->state == EEG_STATE_DEVICE ||
	       (cause->basis == EEG_BASIS_INSIDE &&
		eeg_site_is(trace, cause->site, EEG_IS_FRAMEWORK));
}

/* A sample in a framework's own code may be of any op. Its key is 0. */
static uint64_t detail_of(const struct eeg_trace *trace,
			  const struct eeg_cause *cause,
			  enum eeg_part_kind kind)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = cause->stack };

	if (is_in_work(trace, cause) &&
	    (cause->state == EEG_STATE_DEVICE ||
	     !eeg_site_is(trace, cause->site, EEG_IS_TASK | EEG_IS_HANDS_OFF)))
		return (uintptr_t)eeg_site_name(trace, cause->site);
	if ((kind == EEG_PART_MODEL || kind == EEG_PART_INPUT) &&
	    is_computing(cause) && !eeg_has_own_source(trace, cause->stack))
		return 0;
	while (kind == EEG_PART_MODEL && eeg_frame_next(&walk))
		if (eeg_is_script_module(walk.module))
			return eeg_is_own_frame(&walk) &&
					       !eeg_is_unseen(cause) ?
				       pair((uintptr_t)walk.file, walk.line) :
				       0;
	return 1 +
	       eeg_own_frame_key(trace, cause->stack,
				 eeg_has_own_source(trace, cause->stack)) +
	       eeg_is_unseen(cause);
}

static void sort_out(struct divider *divider, struct eeg_map *indexes,
		     const struct eeg_cause *cause, struct entry *entry)
{
	const struct eeg_trace *trace = divider->trace;
	enum eeg_part_kind kind = kind_of(divider, cause, entry);
	uint64_t function =
			 pair(eeg_own_frame_key(
				      trace, entry->stack,
				      !is_computing(cause) &&
					      cause->state != EEG_STATE_DEVICE),
			      is_computing(cause) ? EEG_STATE_RUNNING :
						    cause->state),
		 key = pair(
			 kind,
			 kind == EEG_PART_CHORE || kind == EEG_PART_CPU ?
				 cause->reason :
			 kind == EEG_PART_OCCASIONAL ?
				 eeg_own_frame_key(trace, entry->under, true) :
			 kind == EEG_PART_PLACE ? function :
						  0);
	uint64_t detail = detail_of(trace, cause, kind);
	struct eeg_part *part = eeg_list_entry(
		&divider->division->parts, indexes, key,
		(struct eeg_part){ kind, key,
				   .under = kind == EEG_PART_OCCASIONAL ?
						    entry->under :
						    0 });

	part->ns += cause->ns;
	part->cpu_ns += cause->state == EEG_STATE_CPU ? cause->ns : 0;
	part->cpus = EEG_MAX(part->cpus, cause->limit);
	entry->part = (size_t)(part - divider->division->parts.items);
	/* Time between ops can go to a sample that fell in the model, and says
	 * nothing of the input. */
	entry->function =
		kind == EEG_PART_INPUT && eeg_is_models(entry->stage) ?
			0 :
			pair(key, function);
	entry->detail =
		detail && entry->function ? pair(entry->function, detail) : 0;
}

static void choose_spokesmen(struct divider *divider)
{
	const struct eeg_path *path = &divider->division->path;
	struct eeg_map totals = { 0 };

	for (size_t i = 0; i < path->causes.count; i++) {
		if (!divider->entries[i].function)
			continue;
		add_to(&totals, divider->entries[i].function,
		       path->causes.items[i].ns);
		if (divider->entries[i].detail)
			add_to(&totals, divider->entries[i].detail,
			       path->causes.items[i].ns);
	}
	for (size_t i = 0; i < path->causes.count; i++) {
		const struct entry *entry = &divider->entries[i];
		struct eeg_part *part =
			&divider->division->parts.items[entry->part];
		int64_t function_ns =
				(int64_t)eeg_map_get(&totals, entry->function),
			cause_ns = (int64_t)eeg_map_get(&totals, entry->detail);

		bool is_same = part->cause &&
			       function_ns == part->function_ns &&
			       cause_ns == part->cause_ns;

		if (is_same ?
			    part->cause->state != EEG_STATE_CPU :
			    part->cause && (function_ns < part->function_ns ||
					    (function_ns == part->function_ns &&
					     cause_ns < part->cause_ns)))
			continue;
		part->cause = &path->causes.items[i];
		part->stack = entry->stack;
		part->function_ns = function_ns;
		part->cause_ns = cause_ns;
	}
	eeg_map_free(&totals);
}

static void add_to_step(struct divider *divider, size_t cause, size_t step,
			int64_t ns, void *context)
{
	int64_t **by_step = context;

	if (by_step[divider->entries[cause].part])
		by_step[divider->entries[cause].part][step] += ns;
}

/* Samples fall in some steps and not in others, whatever those did. A rhythm is
 * real if it is in most steps, or if its steps are the longer for it. */
static struct eeg_rhythm true_rhythm(const struct divider *divider,
				     const int64_t *ns)
{
	struct eeg_rhythm rhythm = eeg_rhythm_of(ns, divider->step_count);
	int64_t *times = eeg_alloc(divider->step_count, sizeof(*times));
	size_t with = 0, without = divider->step_count;

	for (size_t i = 0; i < divider->step_count; i++)
		times[ns[i] >= rhythm.each_ns / 2 ? with++ : --without] =
			divider->steps[i].when.dur;
	if (with <= divider->step_count -
			    divider->step_count / EEG_SHARE_DIVISOR - 1 &&
	    eeg_percentile_of(times, with, 50) -
			    eeg_percentile_of(times + with,
					      divider->step_count - with, 50) <
		    rhythm.each_ns / 2)
		rhythm = (struct eeg_rhythm){ 0 };
	free(times);
	return rhythm;
}

/* A loader that is only just too slow has the whole path. What it costs is the
 * time that the steps waited for it. */
static void limit_input(struct divider *divider, struct eeg_part *part,
			int64_t *by_step)
{
	int64_t most_ns = 0, own_ns = 0;

	for (size_t i = 0; i < divider->step_count; i++)
		own_ns += divider->steps[i].phase_ns[EEG_PHASE_INPUT];
	eeg_for_each(rank, &divider->job->ranks)
		most_ns = EEG_MAX(most_ns,
				  rank == divider->job->ranks.items ?
					  own_ns :
					  rank->phase_ns[EEG_PHASE_INPUT]);
	if (!most_ns)
		return;
	part->ns = EEG_MIN(part->ns, most_ns);
	for (size_t i = 0; own_ns >= most_ns / 2 && i < divider->step_count;
	     i++)
		by_step[i] = divider->steps[i].phase_ns[EEG_PHASE_INPUT];
}

static void find_rhythms(struct divider *divider)
{
	struct eeg_division *division = divider->division;
	int64_t **by_step = eeg_alloc(division->parts.count, sizeof(*by_step));

	for (size_t i = 0; i < division->parts.count; i++)
		if (division->parts.items[i].ns >=
		    division->path.path_ns / (2 * (int64_t)EEG_SHARE_DIVISOR))
			by_step[i] = eeg_alloc(divider->step_count,
					       sizeof(**by_step));
	visit_chain(divider, add_to_step, by_step);
	for (size_t i = 0; i < division->parts.count; i++) {
		struct eeg_part *part = &division->parts.items[i];

		if (by_step[i] && part->kind == EEG_PART_INPUT)
			limit_input(divider, part, by_step[i]);
		if (by_step[i] &&
		    !(division->runs_ahead && (part->kind == EEG_PART_MODEL ||
					       part->kind == EEG_PART_CPU)))
			part->rhythm = true_rhythm(divider, by_step[i]);
		free(by_step[i]);
	}
	free(by_step);
}

/* The function is not on the stack while it is compiled. It is when it runs,
 * from the same line. */
static void find_compiled(const struct eeg_trace *trace, struct eeg_part *part)
{
	struct eeg_staged staged = eeg_stage_of(trace, part->stack);
	uint64_t line;

	part->stack = staged.stage == EEG_STAGE_COMPILE && staged.caller ?
			      staged.caller :
			      part->stack;
	line = eeg_own_frame_key(trace, part->stack, true);
	for (eeg_ref site = 1;
	     line && site < trace->sites.count && !*part->functions; site++) {
		eeg_ref stack = trace->sites.rows[site].stack;

		if (eeg_site_is(trace, site, EEG_IS_GRAPH_RUN) &&
		    eeg_own_frame_key(trace, stack, true) == line)
			*part->functions = site;
		else if (!part->under &&
			 eeg_site_is(trace, site, EEG_IS_OP | EEG_IS_RANGE) &&
			 eeg_passes_through(trace, stack,
					    "/torch/_dynamo/eval_frame.py"))
			part->under = eeg_own_callee(trace, stack, line);
	}
}

static uint64_t count_busy_threads(struct eeg_trace *trace,
				   const struct eeg_path *path, eeg_ref host)
{
	uint64_t *samples = eeg_alloc(trace->threads.count, sizeof(*samples)),
		 most = 1, count = 0;

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		struct eeg_track track = eeg_track_of(eeg_graph_of(trace),
						      EEG_LAYER_SAMPLES, row);

		while (eeg_process_of(trace, row)->host == host &&
		       eeg_track_next_in(&track, path->start_ts, path->end_ts))
			samples[row]++;
		most = EEG_MAX(most, samples[row]);
	}
	for (eeg_ref row = 1; row < trace->threads.count; row++)
		count += samples[row] * BUSY_DIVISOR >= most;
	free(samples);
	return count;
}

/* The model's own work is to be expected. So is some waiting for a CPU, unless
 * the job itself leaves too few. */
static int64_t weight_of(const struct eeg_part *part, bool are_steps)
{
	bool is_usual = part->kind == EEG_PART_CPU ?
				!part->cause->reason &&
					part->busy_threads <= part->cpus :
				part->kind == EEG_PART_MODEL;

	return is_usual && (are_steps || part->kind == EEG_PART_CPU) ?
		       part->ns / USUAL_DIVISOR :
		       part->ns;
}

static int compare_parts(const void *left, const void *right, void *are_steps)
{
	const struct eeg_part *a = left, *b = right;

	return weight_of(a, are_steps) != weight_of(b, are_steps) ?
		       EEG_ORDER(weight_of(b, are_steps),
				 weight_of(a, are_steps)) :
		       EEG_ORDER(a->cause, b->cause);
}

void eeg_divide(struct eeg_division *division, struct eeg_trace *trace,
		const struct eeg_steps *job, const struct eeg_step *steps,
		size_t count)
{
	const struct eeg_path *path = &division->path;
	struct divider divider = {
		division,
		trace,
		job,
		steps,
		count,
		.entries = eeg_alloc(path->causes.count, sizeof(struct entry))
	};
	struct eeg_map indexes = { 0 };

	for (size_t i = 0; i < path->causes.count; i++) {
		const struct eeg_cause *cause = &path->causes.items[i];
		struct entry *entry = &divider.entries[i];
		bool is_askers = cause->asker &&
				 !eeg_has_own_source(trace, cause->stack);

		entry->stack = is_askers ?
				       trace->sites.rows[cause->asker].stack :
				       cause->stack;
		entry->stage = eeg_stage_at(trace, cause->site);
		if (!entry->stage && is_askers)
			entry->stage = eeg_stage_at(trace, cause->asker);
	}
	if (steps) {
		visit_chain(&divider, add_stall, NULL);
		division->runs_ahead = runs_ahead(&divider);
		find_evaluation(&divider);
		find_occasional_code(&divider);
	}
	find_input_time(&divider);
	for (size_t i = 0; i < path->causes.count; i++)
		sort_out(&divider, &indexes, &path->causes.items[i],
			 &divider.entries[i]);
	choose_spokesmen(&divider);
	if (steps)
		find_rhythms(&divider);
	eeg_for_each(part, &division->parts) {
		if (part->cause->reason == EEG_REASON_COMPILER)
			find_compiled(trace, part);
		if (part->kind == EEG_PART_INPUT &&
		    part->ns >= path->path_ns / EEG_SHARE_DIVISOR)
			eeg_find_dataset_of(part, trace, path);
		if (part->cpu_ns >= path->path_ns / EEG_SHARE_DIVISOR)
			part->busy_threads = count_busy_threads(
				trace, path,
				eeg_process_of(trace, part->cause->thread)
					->host);
	}
	eeg_list_sort_with(&division->parts, compare_parts, steps);
	eeg_map_free(&indexes);
	eeg_map_free(&divider.stalls_at);
	eeg_map_free(&divider.others_at);
	free(divider.entries);
}

void eeg_division_free(struct eeg_division *division)
{
	eeg_path_free(&division->path);
	eeg_list_free(&division->parts);
}
