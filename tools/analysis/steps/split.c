/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "tools/analysis/stacks.h"
#include "tools/analysis/steps/passes.h"
#include "tools/trace/attributes.h"
#include "tools/trace/stages.h"

/* Such an op's time is mostly the framework's own, for any size of tensor. */
#define BRIEF_NS 20000
/* So many from one function come to several milliseconds. */
#define SWARM_OPS 1000

/* A sweep through one rank's steps. Events come in order of their start. */
struct sweep {
	int64_t from_ts, to_ts;
	int64_t ts; /* all before this is counted */
	int64_t until[EEG_PHASES];
	int64_t idle_since;
	struct eeg_step *step; /* of the first rank: the one that it is in */
};

struct open_op {
	int64_t end;
	size_t total;
};

typedef EEG_LIST(struct open_op) open_ops;

struct splitter {
	struct eeg_step_survey *survey;
	struct sweep *sweeps; /* as the ranks */
	open_ops *open;	      /* by thread */
	struct eeg_map totals;
	uint64_t *brief_ops; /* by site, of the first rank */
};

static eeg_ref type_of(const struct eeg_trace *trace,
		       const struct eeg_event *event)
{
	eeg_ref type = eeg_checked_string(
		trace, eeg_attribute_of(event, EEG_ATTRIBUTE_op_type));

	return type ? type : trace->sites.rows[event->site].name;
}

static enum eeg_phase phase_of(const struct eeg_trace *trace,
			       const struct eeg_event *event)
{
	uint64_t call = trace->sites.rows[event->site].call;
	const char *type;

	if (eeg_call_is(call, EEG_IS_COMMUNICATES))
		return EEG_PHASE_COMMUNICATION;
	if (event->kind == EEG_KIND_DEVICE_WORK)
		return strstr(eeg_site_name(trace, event->site), "nccl") ?
			       EEG_PHASE_COMMUNICATION :
			       EEG_PHASE_COMPUTE;
	/* JAX shows no ops inside its functions. */
	if (eeg_call_is(call, EEG_IS_GRAPH_RUN) &&
	    !(trace->lives.rows[trace->threads.rows[event->thread].process]
		      .traits &
	      EEG_TRAIT_RUNS_OPS))
		return EEG_PHASE_COMPUTE;
	if (!eeg_call_is(call, EEG_IS_OP) && !eeg_call_is(call, EEG_IS_RANGE))
		return EEG_PHASE_OTHER;
	type = eeg_string(trace, type_of(trace, event));
	if (eeg_has_prefix(type, "enumerate(DataLoader)") ||
	    strstr(type, "IteratorGetNext") ||
	    eeg_has_prefix(type, "QueueDequeue"))
		return EEG_PHASE_INPUT;
	if (eeg_has_prefix(type, "c10d::") ||
	    (event->kind == EEG_KIND_ASYNC &&
	     (strstr(type, ":send") || strstr(type, ":recv"))))
		return EEG_PHASE_COMMUNICATION;
	return eeg_call_is(call, EEG_IS_COMPUTES) ? EEG_PHASE_COMPUTE :
						    EEG_PHASE_OTHER;
}

static void count(struct sweep *sweep, struct eeg_rank *rank,
		  enum eeg_phase phase, int64_t ns)
{
	rank->phase_ns[phase] += ns;
	if (sweep->step)
		sweep->step->phase_ns[phase] += ns;
}

static void advance(struct sweep *sweep, struct eeg_rank *rank, int64_t ts)
{
	for (ts = EEG_MIN(ts, sweep->to_ts); sweep->ts < ts;) {
		int phase = 0;
		int64_t to;

		while (phase < EEG_PHASE_OTHER &&
		       sweep->until[phase] <= sweep->ts)
			phase++;
		to = phase == EEG_PHASE_OTHER ?
			     ts :
			     EEG_MIN(ts, sweep->until[phase]);
		if (sweep->step) {
			sweep->step +=
				sweep->ts >= eeg_end_of(&sweep->step->when);
			to = EEG_MIN(to, eeg_end_of(&sweep->step->when));
		}
		count(sweep, rank, phase, to - sweep->ts);
		sweep->ts = to;
		sweep->idle_since =
			phase == EEG_PHASE_OTHER ? sweep->idle_since : to;
	}
}

/* Only now is it known that a task was waiting while nothing else went on. */
static void add_queueing(struct splitter *splitter, struct sweep *sweep,
			 struct eeg_rank *rank, int64_t delay_ns)
{
	int64_t ns = EEG_MIN(delay_ns, sweep->ts - sweep->idle_since);

	eeg_histogram_add(&splitter->survey->steps->queueing, delay_ns);
	if (sweep->step)
		ns = EEG_MIN(ns, sweep->step->phase_ns[EEG_PHASE_OTHER]);
	count(sweep, rank, EEG_PHASE_OTHER, -ns);
	count(sweep, rank, EEG_PHASE_QUEUEING, ns);
	sweep->idle_since = sweep->ts;
}

static void add_op(struct splitter *splitter, const struct eeg_event *event)
{
	const struct eeg_trace *trace = splitter->survey->trace;
	struct eeg_steps *steps = splitter->survey->steps;
	open_ops *open = &splitter->open[event->thread];
	struct eeg_op_total blank = {
		.name = trace->sites.rows[event->site].name,
		.type = type_of(trace, event)
	};
	struct eeg_op_total *total =
		eeg_list_entry(&steps->ops, &splitter->totals,
			       blank.name << 32 ^ blank.type, blank);

	total->count++;
	total->total_ns += event->dur;
	total->self_ns += event->dur;
	while (open->count && eeg_list_last(open)->end <= event->ts)
		open->count--;
	if (open->count)
		steps->ops.items[eeg_list_last(open)->total].self_ns -= EEG_MIN(
			event->dur, eeg_list_last(open)->end - event->ts);
	eeg_list_add(open,
		     (struct open_op){ event->ts + event->dur,
				       (size_t)(total - steps->ops.items) });
}

static void add_event(struct splitter *splitter,
		      const struct eeg_reader *reader,
		      const struct eeg_event *event, size_t index)
{
	struct eeg_step_survey *survey = splitter->survey;
	struct eeg_rank *rank = &survey->steps->ranks.items[index];
	struct sweep *sweep = &splitter->sweeps[index];
	uint64_t call = survey->trace->sites.rows[event->site].call;
	enum eeg_phase phase = phase_of(survey->trace, event);
	int64_t end = event->ts + event->dur;

	advance(sweep, rank, event->ts);
	if (phase == EEG_PHASE_INPUT && event->ts >= sweep->until[phase])
		eeg_list_add(&rank->inputs,
			     (struct eeg_episode){ event->thread, event->ts,
						   event->dur });
	sweep->until[phase] = EEG_MAX(sweep->until[phase], end);
	if (phase == EEG_PHASE_COMMUNICATION)
		sweep->until[EEG_PHASE_WAITING] = EEG_MAX(
			sweep->until[EEG_PHASE_WAITING],
			(int64_t)eeg_map_get(&survey->waited_until, event->id));
	if (event->ts < sweep->from_ts || event->ts >= sweep->to_ts)
		return;
	if (eeg_call_is(call, EEG_IS_OP) && event->kind == EEG_KIND_SPAN &&
	    !event->unfinished) {
		add_op(splitter, event);
		eeg_note_shapes(survey, rank, event);
		rank->ops++;
		splitter->brief_ops[event->site] +=
			!index && event->dur < BRIEF_NS;
	}
	eeg_for_each(link, eeg_reader_links(reader))
		if (eeg_call_is(call, EEG_IS_TASK) && link->to == event->id)
			add_queueing(splitter, sweep, rank, link->delay_ns);
}

static int compare_ops(const void *left, const void *right)
{
	const struct eeg_op_total *a = left, *b = right;

	return a->self_ns != b->self_ns ? EEG_ORDER(b->self_ns, a->self_ns) :
					  EEG_ORDER(a->name, b->name);
}

static void count_as_compute(int64_t *phase_ns)
{
	phase_ns[EEG_PHASE_COMPUTE] += phase_ns[EEG_PHASE_OTHER];
	phase_ns[EEG_PHASE_OTHER] = 0;
}

static void finish_rank(const struct eeg_steps *steps, struct sweep *sweep,
			struct eeg_rank *rank)
{
	advance(sweep, rank, INT64_MAX);
	if ((steps->trace->lives.rows[rank->process].traits &
	     EEG_TRAIT_RUNS_OPS) ||
	    rank->marker == EEG_MARKER_GRAPH)
		return;
	count_as_compute(rank->phase_ns);
	for (size_t i = 0; sweep->step && i < steps->steps.count; i++)
		count_as_compute(steps->steps.items[i].phase_ns);
}

/* The backward pass and the optimizer only follow from the other ops. */
static void find_swarm(const struct splitter *splitter)
{
	const struct eeg_trace *trace = splitter->survey->trace;
	struct eeg_steps *steps = splitter->survey->steps;
	struct eeg_map by_function = { 0 };
	uint64_t most = SWARM_OPS * steps->steps.count;

	for (eeg_ref site = 1; site < trace->sites.count; site++) {
		eeg_ref stack = trace->sites.rows[site].stack;
		uint64_t key, count = splitter->brief_ops[site];

		if (!count || !eeg_has_own_source(trace, stack) ||
		    eeg_stage_at(trace, site) > EEG_STAGE_FORWARD)
			continue;
		key = eeg_own_frame_key(trace, stack, false);
		eeg_map_put(&by_function, key,
			    count += eeg_map_get(&by_function, key));
		if (count < most)
			continue;
		most = count;
		steps->swarm = stack;
		steps->swarm_ops = count / steps->steps.count;
	}
	eeg_map_free(&by_function);
}

void eeg_split_steps(struct eeg_step_survey *survey)
{
	struct eeg_steps *steps = survey->steps;
	struct splitter splitter = {
		.survey = survey,
		.brief_ops =
			eeg_alloc(survey->trace->sites.count, sizeof(uint64_t)),
		.sweeps = eeg_alloc(steps->ranks.count, sizeof(struct sweep)),
		.open = eeg_alloc(survey->trace->threads.count,
				  sizeof(open_ops))
	};
	struct eeg_reader *reader =
		eeg_reader_new(survey->trace, survey->selection);

	for (size_t i = 0; i < steps->ranks.count; i++) {
		eeg_episodes *marks = &steps->ranks.items[i].marks;
		int64_t first = eeg_end_of(marks->items);

		splitter.sweeps[i] =
			(struct sweep){ first, eeg_end_of(eeg_list_last(marks)),
					first, .idle_since = first,
					.step = i ? NULL : steps->steps.items };
	}
	for (const struct eeg_event *event;
	     (event = eeg_reader_next(reader));) {
		uint64_t number = eeg_map_get(
			&survey->ranks,
			survey->trace->threads.rows[event->thread].process);

		if (number && survey->trace->sites.rows[event->site].name)
			add_event(&splitter, reader, event, number - 1);
	}
	eeg_reader_free(reader);
	for (size_t i = 0; i < steps->ranks.count; i++)
		finish_rank(steps, &splitter.sweeps[i], &steps->ranks.items[i]);
	eeg_list_sort(&steps->ops, compare_ops);
	for (size_t row = 0; row < survey->trace->threads.count; row++)
		eeg_list_free(&splitter.open[row]);
	find_swarm(&splitter);
	free(splitter.brief_ops);
	free(splitter.open);
	free(splitter.sweeps);
	eeg_map_free(&splitter.totals);
}
