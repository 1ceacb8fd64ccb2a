/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/ledger.h"

#include <math.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"
#include "tools/trace/runtimes.h"
#include "tools/trace/stages.h"

#define STINT_MAX 4096
#define CHAIN_MAX (1 << 22)
/* A preemptor with less of a cause than this goes unsaid. */
#define PREEMPTOR_DIVISOR 5

static void add_step(struct eeg_path *path, struct eeg_path_step step)
{
	struct eeg_path_step *later =
		path->chain.count ? eeg_list_last(&path->chain) : NULL;

	if (later && later->cause == step.cause &&
	    later->ts == step.ts + step.dur) {
		later->ts = step.ts;
		later->dur += step.dur;
	} else if (path->chain.count < CHAIN_MAX) {
		eeg_list_add(&path->chain, step);
	} else {
		path->chain_is_cut = true;
	}
}

/* Each grain of time goes to the step that it ends in. */
static void add_sampled_step(struct eeg_path *path, struct eeg_path_step step)
{
	int64_t grain = path->chain_grain_ns, end = step.ts + step.dur;

	if (grain) {
		step.ts -= step.ts % grain;
		step.dur = end - end % grain - step.ts;
	}
	if (step.dur)
		add_step(path, step);
}

static void coarsen_chain(struct eeg_path *path)
{
	size_t count = path->chain.count;
	int64_t usual_ns =
		(path->chain.items->ts - eeg_list_last(&path->chain)->ts) /
		(int64_t)count;

	for (path->chain_grain_ns = EEG_MAX(2 * path->chain_grain_ns, 1);
	     path->chain_grain_ns < usual_ns / 4;)
		path->chain_grain_ns *= 2;
	path->chain.count = 0;
	for (size_t i = 0; i < count; i++)
		add_sampled_step(path, path->chain.items[i]);
}

/* Above these bits is the reason that the site gives. */
enum site_trait {
	IS_JUDGED = 1,
	IS_USERS = 2,
	TRAIT_BITS = 2,
};

static enum eeg_reason chore_in(const struct eeg_trace *trace, eeg_ref stack)
{
	enum eeg_stage stage = eeg_stage_of(trace, stack).stage;

	return eeg_is_collecting(trace, stack) ? EEG_REASON_COLLECTOR :
	       stage == EEG_STAGE_COMPILE      ? EEG_REASON_COMPILER :
	       stage == EEG_STAGE_ANOMALY_MODE ? EEG_REASON_ANOMALY_MODE :
	       stage == EEG_STAGE_CHECKPOINT   ? EEG_REASON_CHECKPOINT :
						 EEG_REASON_NONE;
}

static unsigned traits_of(struct eeg_ledger *ledger, eeg_ref site)
{
	eeg_ref stack = ledger->trace->sites.rows[site].stack;
	const struct eeg_memo *memo = &ledger->trace->memo;
	uint8_t unkept = 0, *traits = site < memo->site_count ?
					      &memo->site_traits[site] :
					      &unkept;

	if (!*traits)
		*traits = IS_JUDGED |
			  eeg_has_own_source(ledger->trace, stack) * IS_USERS |
			  chore_in(ledger->trace, stack) << TRAIT_BITS;
	return *traits;
}

bool eeg_ledger_is_users(struct eeg_ledger *ledger, eeg_ref site)
{
	return traits_of(ledger, site) & IS_USERS;
}

static enum eeg_reason chore_at(struct eeg_ledger *ledger, eeg_ref site)
{
	return traits_of(ledger, site) >> TRAIT_BITS;
}

bool eeg_ledger_says_more(struct eeg_ledger *ledger, eeg_ref sample, eeg_ref op)
{
	const struct eeg_site *sites = ledger->trace->sites.rows;
	uint64_t key = sample << 32 | op;
	bool is_chore = chore_at(ledger, sample) && !chore_at(ledger, op);
	uint64_t line;

	if (!eeg_ledger_is_users(ledger, sample) ||
	    !eeg_ledger_is_users(ledger, op))
		return is_chore || eeg_ledger_is_users(ledger, sample);
	if (!eeg_map_get(&ledger->deeper, key)) {
		/* One from before the op began has some other line. */
		line = eeg_own_frame_key(ledger->trace, sites[op].stack, true);
		eeg_map_put(
			&ledger->deeper, key,
			1 + (eeg_own_callee(ledger->trace, sites[sample].stack,
					    line) ||
			     (is_chore && eeg_own_frame_key(ledger->trace,
							    sites[sample].stack,
							    true) == line)));
	}
	return eeg_map_get(&ledger->deeper, key) - 1;
}

/* A collector's threads spin, nap and wait for each other, and a compiler has
 * threads and programs work for it. It is all one pause. */
static enum eeg_reason chore_of(struct eeg_ledger *ledger,
				const struct eeg_piece *piece, int64_t to)
{
	enum eeg_reason chore = chore_at(ledger, piece->site);

	if (!chore && piece->hop && piece->hop->waiter != piece->thread &&
	    chore_at(ledger, piece->hop->site) == EEG_REASON_COLLECTOR)
		chore = EEG_REASON_COLLECTOR;
	if (!chore && ledger->asker && to > ledger->asked_ts &&
	    chore_at(ledger, ledger->asker) != EEG_REASON_COLLECTOR)
		chore = chore_at(ledger, ledger->asker);
	return piece->state == EEG_STATE_RECORDER ||
			       (piece->reason &&
				(chore == EEG_REASON_COLLECTOR ||
				 piece->reason != EEG_REASON_UNSEEN)) ?
		       EEG_REASON_NONE :
		       chore;
}

static eeg_ref asker_of(struct eeg_ledger *ledger,
			const struct eeg_piece *piece, int64_t to)
{
	bool is_walks = ledger->asker && to > ledger->asked_ts;
	eeg_ref process = ledger->trace->threads.rows[piece->thread].process;

	/* Within one process, a stack of the user's own says it all. */
	if (is_walks && (process != ledger->asking_process ||
			 !eeg_ledger_is_users(ledger, piece->site)))
		return ledger->asker;
	if (ledger->part && ledger->part->asker &&
	    (piece->thread != ledger->part->asking_thread ||
	     !eeg_ledger_is_users(ledger, piece->site)))
		return ledger->part->asker;
	return 0;
}

static void add_episode(struct eeg_entry *entry, const struct eeg_piece *piece,
			eeg_ref asker, int64_t from, int64_t to)
{
	struct eeg_episode *latest = &entry->latest;

	*latest = (struct eeg_episode){
		entry->cause.thread, from,
		to - from + (latest->ts == to ? latest->dur : 0)
	};
	if (latest->dur <= entry->cause.longest.dur)
		return;
	entry->cause.longest = *latest;
	entry->cause.asker = asker;
	entry->cause.channel = piece->channel;
	entry->cause.hop = piece->hop ? *piece->hop : (struct eeg_hop){ 0 };
	entry->cause.gate = piece->gate ? *piece->gate : (struct eeg_hop){ 0 };
}

static void add_preemptor(struct eeg_ledger *ledger, struct eeg_entry *entry,
			  eeg_ref preemptor, int64_t ns)
{
	uint64_t key =
		(uint64_t)(entry - ledger->entries.items) << 32 | preemptor;

	ns += (int64_t)eeg_map_get(&ledger->preemptor_ns, key);
	eeg_map_put(&ledger->preemptor_ns, key, (uint64_t)ns);
	if (ns > entry->preemptor_ns) {
		entry->cause.preemptor = preemptor;
		entry->preemptor_ns = ns;
	}
}

static void add_request_time(const struct eeg_ledger *ledger,
			     struct eeg_cause *cause, eeg_ref asker, int64_t ns)
{
	const struct eeg_request_part *part = ledger->part;
	const struct eeg_thread *threads = ledger->trace->threads.rows;

	cause->queued_ns += part->is_queue ? ns : 0;
	cause->queue = part->is_queue ? part->thread : cause->queue;
	if (asker && asker == part->asker &&
	    threads[part->thread].process != threads[cause->thread].process &&
	    threads[part->thread].process !=
		    threads[part->asking_thread].process)
		cause->via = part->thread;
}

static void add_piece(struct eeg_ledger *ledger, const struct eeg_piece *piece,
		      int64_t from, int64_t to)
{
	uint64_t identity[] = { piece->thread << 12 | piece->reason << 8 |
					piece->state << 4 | piece->basis,
				piece->site << 32 | (piece->stack_site ^
						     piece->earlier_site) };
	eeg_ref asker = asker_of(ledger, piece, to);
	uint64_t key =
		identity[0] * 0x9e3779b97f4a7c15ULL ^
		identity[1] * 0xd43a07be91c86f35ULL ^
		(ledger->part ?
			 asker << 32 | (piece->gate ? piece->gate->site : 0) :
			 0) *
			0xbf58476d1ce4e5b9ULL;
	int64_t ns = to - from,
		doubt_ns = piece->doubt_ns ? EEG_MIN(ns, piece->doubt_ns) : ns;
	struct eeg_entry *entry;

	if (ns <= 0)
		return;
	entry = eeg_list_entry(
		&ledger->entries, &ledger->indexes, key,
		(struct eeg_entry){
			.cause = {
				.thread = piece->thread,
				.threads = 1,
				.state = piece->state,
				.basis = piece->basis,
				.site = piece->site,
				.earlier_site = piece->earlier_site,
				.reason = piece->reason,
				.stack =
					ledger->trace->sites
						.rows[piece->stack_site ?
							      piece->stack_site :
							      piece->site]
						.stack } });
	entry->cause.ns += ns;
	if (ledger->stint.count < STINT_MAX && !entry->cause.giver &&
	    !piece->reason && piece->state != EEG_STATE_CPU &&
	    !eeg_ledger_is_users(ledger, piece->site))
		eeg_list_add(&ledger->stint,
			     (uint32_t)(entry - ledger->entries.items));
	if (ledger->part)
		add_request_time(ledger, &entry->cause, asker, ns);
	entry->cause.limit = EEG_MAX(entry->cause.limit, piece->limit);
	if (piece->doubt && piece->doubt != EEG_DOUBT_UNWATCHED)
		entry->cause.uncertain_ns += doubt_ns;
	if (piece->preemptor)
		add_preemptor(ledger, entry, piece->preemptor, ns);
	ledger->path->doubt_ns[piece->doubt] += doubt_ns;
	ledger->path->state_ns[piece->state] += ns;
	ledger->path->path_ns += ns;
	add_episode(entry, piece, asker, from, to);
	if (ledger->query->chain_max &&
	    ledger->path->chain.count >= ledger->query->chain_max)
		coarsen_chain(ledger->path);
	if (ledger->query->with_chain)
		add_sampled_step(
			ledger->path,
			(struct eeg_path_step){
				from, ns, (uint32_t)piece->thread,
				(uint32_t)(entry - ledger->entries.items) });
}

static void add_labelled(struct eeg_ledger *ledger,
			 const struct eeg_piece *piece, int64_t from,
			 int64_t to)
{
	const struct eeg_trace *trace = ledger->trace;
	const struct eeg_label *label;
	bool keeps_its_name =
		!ledger->labels.count || piece->state == EEG_STATE_DEVICE ||
		eeg_site_is(trace, piece->site, EEG_IS_COMPUTES) ||
		trace->threads.rows[piece->thread].tid ==
			eeg_process_of(trace, piece->thread)->pid ||
		eeg_ledger_is_users(ledger, piece->site);

	while (!keeps_its_name && from < to &&
	       (label = eeg_label_before(&ledger->labels, trace, piece->thread,
					 to)) &&
	       label->when.ts + label->when.dur > from) {
		int64_t end = EEG_MIN(to, label->when.ts + label->when.dur);

		add_piece(ledger, piece, end, to);
		to = EEG_MAX(from, label->when.ts);
		add_piece(ledger,
			  &(struct eeg_piece){ .thread = label->when.thread,
					       .state = EEG_STATE_NETWORK,
					       .basis = EEG_BASIS_INSIDE,
					       .site = label->site },
			  to, end);
	}
	add_piece(ledger, piece, from, to);
}

void eeg_ledger_add(struct eeg_ledger *ledger, const struct eeg_piece *piece,
		    int64_t from, int64_t to)
{
	const struct eeg_own_stretch *own;
	enum eeg_reason chore = chore_of(ledger, piece, to);
	struct eeg_piece pause;

	if (chore) {
		pause = *piece;
		pause.state = chore == EEG_REASON_CHECKPOINT ?
				      pause.state :
				      EEG_STATE_RUNNING;
		pause.reason = chore;
		pause.gate = NULL;
		pause.preemptor = 0;
		piece = &pause;
	}
	/* A device works on while the thread that launched its work is held up.
	 */
	while (piece->state != EEG_STATE_DEVICE && from < to &&
	       (own = eeg_overhead_before(ledger->overheads, ledger->trace,
					  piece->thread, to)) &&
	       own->to > from) {
		int64_t end = EEG_MIN(to, own->to);

		add_labelled(ledger, piece, end, to);
		to = EEG_MAX(from, own->from);
		add_piece(ledger,
			  &(struct eeg_piece){ .thread = piece->thread,
					       .state = EEG_STATE_RECORDER,
					       .basis = EEG_BASIS_NONE },
			  to, end);
	}
	add_labelled(ledger, piece, from, to);
}

void eeg_ledger_wake(struct eeg_ledger *ledger, eeg_ref thread, eeg_ref wait,
		     eeg_ref waker)
{
	struct eeg_frame_walk own;

	if (ledger->stint.count && !eeg_ledger_is_users(ledger, wait) &&
	    eeg_ledger_is_users(ledger, waker) &&
	    eeg_find_own_frame(&own, ledger->trace,
			       ledger->trace->sites.rows[waker].stack) &&
	    !strcmp(own.module, EEG_JAVASCRIPT_MODULE))
		eeg_for_each(index, &ledger->stint)
			if (ledger->entries.items[*index].cause.thread ==
			    thread)
				ledger->entries.items[*index].cause.giver =
					waker;
	ledger->stint.count = 0;
}

static int compare_entries(const void *left, const void *right, void *entries)
{
	const struct eeg_entry *all = entries;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return all[a].cause.ns != all[b].cause.ns ?
		       EEG_ORDER(all[b].cause.ns, all[a].cause.ns) :
		       EEG_ORDER(a, b);
}

typedef EEG_LIST(uint32_t) ranking;

static ranking worst_first(struct eeg_entry *entries, size_t count)
{
	ranking order = { 0 };

	for (uint32_t i = 0; i < count; i++)
		eeg_list_add(&order, i);
	eeg_list_sort_with(&order, compare_entries, entries);
	return order;
}

/* A process's threads that do the same, and samples of the same functions, are
 * one cause. */
static uint64_t likeness_of(const struct eeg_trace *trace,
			    struct eeg_cause *cause, bool of_requests)
{
	bool is_sample = cause->basis == EEG_BASIS_SAMPLE;
	uint64_t words[] = { trace->threads.rows[cause->thread].process,
			     cause->state,
			     cause->basis,
			     is_sample ? 0 : cause->site,
			     cause->stack,
			     cause->reason,
			     cause->earlier_site,
			     of_requests ? cause->asker : 0,
			     cause->gate.site };

	if (is_sample) {
		cause->stack = eeg_trim_stack(trace, cause->stack);
		words[4] = eeg_stack_signature(trace, cause->stack);
	}
	return eeg_checksum(words, sizeof(words));
}

static void merge_entries(struct eeg_ledger *ledger)
{
	ranking order =
		worst_first(ledger->entries.items, ledger->entries.count);
	struct eeg_map by_likeness = { 0 }, members = { 0 };
	EEG_LIST(struct eeg_entry) groups = { 0 };

	eeg_for_each(index, &order) {
		struct eeg_entry *entry = &ledger->entries.items[*index],
				 *group;
		uint64_t key = likeness_of(ledger->trace, &entry->cause,
					   ledger->query->parts);
		struct eeg_entry blank = *entry;

		blank.cause.ns = blank.cause.uncertain_ns =
			blank.cause.queued_ns = 0;
		blank.cause.threads = 0;
		if (entry->preemptor_ns < entry->cause.ns / PREEMPTOR_DIVISOR)
			blank.cause.preemptor = 0;
		group = eeg_list_entry(&groups, &by_likeness, key, blank);
		group->cause.ns += entry->cause.ns;
		group->cause.giver = group->cause.giver ? group->cause.giver :
							  entry->cause.giver;
		group->cause.queued_ns += entry->cause.queued_ns;
		group->cause.queue = group->cause.queue ? group->cause.queue :
							  entry->cause.queue;
		if (entry->cause.longest.dur > group->cause.longest.dur) {
			group->cause.longest = entry->cause.longest;
			group->cause.hop = entry->cause.hop;
			group->cause.asker = entry->cause.asker;
		}
		group->cause.uncertain_ns += entry->cause.uncertain_ns;
		group->cause.limit =
			EEG_MAX(group->cause.limit, entry->cause.limit);
		group->cause.threads +=
			!eeg_map_get(&members, key + entry->cause.thread);
		eeg_map_put(&members, key + entry->cause.thread, 1);
		entry->merged = (uint32_t)(group - groups.items);
	}
	eeg_list_free(&order);
	order = worst_first(groups.items, groups.count);
	for (size_t i = 0; groups.items && i < order.count; i++) {
		groups.items[order.items[i]].merged = (uint32_t)i;
		eeg_list_add(&ledger->path->causes,
			     groups.items[order.items[i]].cause);
	}
	for (size_t i = 0; groups.items && i < ledger->entries.count; i++)
		ledger->entries.items[i].merged =
			groups.items[ledger->entries.items[i].merged].merged;
	eeg_list_free(&order);
	eeg_list_free(&groups);
	eeg_map_free(&by_likeness);
	eeg_map_free(&members);
}

static void finish_chain(struct eeg_ledger *ledger)
{
	struct eeg_path_step *steps = ledger->path->chain.items;
	size_t count = ledger->path->chain.count, kept = 0;

	for (size_t i = 0; i < count / 2; i++) {
		struct eeg_path_step step = steps[i];

		steps[i] = steps[count - 1 - i];
		steps[count - 1 - i] = step;
	}
	for (size_t i = 0; i < count; i++) {
		struct eeg_path_step step = steps[i],
				     *earlier = &steps[kept - (kept > 0)];

		step.cause = ledger->entries.items[step.cause].merged;
		if (kept && earlier->cause == step.cause &&
		    earlier->thread == step.thread &&
		    earlier->ts + earlier->dur == step.ts)
			earlier->dur += step.dur;
		else
			steps[kept++] = step;
	}
	ledger->path->chain.count = kept;
}

/* Running time that a process's own total refutes. */
static void check_cpu_times(struct eeg_ledger *ledger)
{
	const struct eeg_trace *trace = ledger->trace;
	int64_t *running_ns =
		eeg_alloc(trace->processes.count, sizeof(*running_ns));

	eeg_for_each(cause, &ledger->path->causes)
		if (cause->state == EEG_STATE_RUNNING)
			running_ns[trace->threads.rows[cause->thread]
					   .process] += cause->ns;
	eeg_for_each(cause, &ledger->path->causes) {
		eeg_ref process = trace->threads.rows[cause->thread].process;
		int64_t used_ns =
			(int64_t)trace->processes.rows[process].cpu_ns;

		if (cause->state == EEG_STATE_RUNNING && used_ns > 0 &&
		    running_ns[process] > used_ns) {
			int64_t excess_ns =
				(int64_t)((double)cause->ns *
					  (1 - (double)used_ns /
						       (double)running_ns
							       [process]));

			cause->uncertain_ns =
				EEG_MAX(cause->uncertain_ns, excess_ns);
			ledger->path->doubt_ns[EEG_DOUBT_REFUTED] += excess_ns;
		}
	}
	free(running_ns);
}

void eeg_ledger_close(struct eeg_ledger *ledger)
{
	merge_entries(ledger);
	finish_chain(ledger);
	/* Requests overlap, so theirs may well exceed it. */
	if (!ledger->query->parts)
		check_cpu_times(ledger);
	eeg_list_free(&ledger->labels);
	eeg_map_free(&ledger->deeper);
	eeg_list_free(&ledger->stint);
	eeg_list_free(&ledger->entries);
	eeg_map_free(&ledger->indexes);
	eeg_map_free(&ledger->preemptor_ns);
	eeg_map_free(&ledger->samples_before);
}

static int64_t scaled(int64_t ns, double scale)
{
	return llround((double)ns * scale);
}

void eeg_path_add(struct eeg_path *path, struct eeg_map *indexes,
		  const struct eeg_trace *trace, const struct eeg_path *other,
		  double scale)
{
	eeg_for_each(cause, &other->causes) {
		struct eeg_cause blank = *cause, *sum;
		uint64_t key = likeness_of(trace, &blank, true);

		blank.ns = blank.uncertain_ns = blank.queued_ns = 0;
		sum = eeg_list_entry(&path->causes, indexes, key, blank);
		sum->ns += scaled(cause->ns, scale);
		sum->uncertain_ns += scaled(cause->uncertain_ns, scale);
		sum->queued_ns += scaled(cause->queued_ns, scale);
		sum->threads = EEG_MAX(sum->threads, cause->threads);
		if (cause->longest.dur > sum->longest.dur)
			sum->longest = cause->longest;
		path->state_ns[cause->state] += scaled(cause->ns, scale);
		path->path_ns += scaled(cause->ns, scale);
	}
	for (int doubt = 0; doubt < EEG_DOUBTS; doubt++)
		path->doubt_ns[doubt] += scaled(other->doubt_ns[doubt], scale);
}

static int compare_causes(const void *left, const void *right)
{
	const struct eeg_cause *a = left, *b = right;

	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->longest.ts, b->longest.ts);
}

void eeg_path_sort(struct eeg_path *path)
{
	eeg_list_sort(&path->causes, compare_causes);
}

void eeg_path_free(struct eeg_path *path)
{
	eeg_list_free(&path->causes);
	eeg_list_free(&path->chain);
	eeg_list_free(&path->jobs);
}
