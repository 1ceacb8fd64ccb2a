/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/findings.h"

#include "format/process_file.h"
#include "tools/analysis/places.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/whatif.h"
#include "tools/trace/runtimes.h"
#include "tools/trace/services.h"

#define CAUSES_MAX 3
/* The findings should come at once; `eeg-report whatif` has no such limit. */
#define REPLAYED_MAX 20000000

/* A busy thread is sampled within this, unless it shares its CPU with dozens.
 */
#define BUSY_NS 200000000

struct inquiry {
	struct eeg_findings *findings;
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
};

static struct eeg_finding *add(struct inquiry *inquiry,
			       enum eeg_finding_kind kind,
			       struct eeg_episode example, eeg_ref stack,
			       enum eeg_state state)
{
	eeg_list_add(&inquiry->findings->all,
		     (struct eeg_finding){ kind, example, stack, state,
					   .ns = example.dur, .after_ns = -1 });
	return eeg_list_last(&inquiry->findings->all);
}

static struct eeg_finding *add_thread(struct inquiry *inquiry,
				      enum eeg_finding_kind kind,
				      const struct eeg_stuck_thread *thread)
{
	int64_t ns = EEG_MAX(thread->ns, thread->longest_wait_ns);
	struct eeg_finding *finding = add(
		inquiry, kind,
		(struct eeg_episode){ thread->thread, thread->end_ts - ns, ns },
		inquiry->trace->sites.rows[thread->site].stack,
		thread->wait.flags ? thread->wait.state : EEG_STATE_RUNNING);

	finding->thread = thread;
	finding->evidence = thread->edge.evidence;
	return finding;
}

static uint64_t ending_of(const struct inquiry *inquiry, eeg_ref process)
{
	return inquiry->trace->processes
		.rows[inquiry->findings->stuck.kinship->of[process].last_image]
		.ending;
}

static eeg_ref parent_of(const struct inquiry *inquiry, eeg_ref process)
{
	const struct eeg_kin *of = inquiry->findings->stuck.kinship->of;

	return of[of[process].first_image].parent;
}

/* The ending of the process that the user started, which may be an ancestor; or
 * of the daemon that it left its work to. */
static uint64_t ending_of_job(const struct inquiry *inquiry, eeg_ref thread)
{
	const struct eeg_kin *of = inquiry->findings->stuck.kinship->of;
	eeg_ref own = inquiry->trace->threads.rows[thread].process, job = own;
	uint64_t ending = inquiry->trace->processes.rows[own].ending;

	while (parent_of(inquiry, job))
		job = parent_of(inquiry, job);
	if (ending != EEG_ENDING_NONE && ending != EEG_ENDING_STILL_RUNNING)
		return EEG_ENDING_EXIT;
	return ending_of(inquiry, job) == EEG_ENDING_EXIT &&
			       (ending == EEG_ENDING_NONE ||
				inquiry->findings->path.end_ts <=
					of[of[job].last_image].end_ts) ?
		       EEG_ENDING_EXIT :
		       ending;
}

static bool is_watching(const struct inquiry *inquiry,
			const struct eeg_segment *segment, eeg_ref child)
{
	const struct eeg_edge *edge = eeg_main_edge(segment);

	if (edge)
		return inquiry->trace->threads.rows[edge->track].process ==
		       child;
	return segment->flags & (EEG_SEGMENT_TIMED_OUT | EEG_SEGMENT_RETRIES);
}

/*
 * A watchdog such as timeout(1) exits, but its job did not end by itself. It is
 * an ancestor that mostly waited for the job, from the hang until the kill. A
 * helper that waits for ever may be meant to, but a fault is not: for that, any
 * wait will do, as in `job & sleep 5; kill $!`.
 */
static bool was_given_up(const struct inquiry *inquiry,
			 const struct eeg_stuck_thread *thread, bool is_fault)
{
	const struct eeg_kin *of = inquiry->findings->stuck.kinship->of;
	eeg_ref child = inquiry->trace->threads.rows[thread->thread].process,
		watcher;
	const struct eeg_segment *segment;
	struct eeg_track calls;
	int64_t from = thread->wait.from, to, ns = 0;

	if (ending_of(inquiry, child) != EEG_ENDING_NONE)
		return false;
	while ((watcher = parent_of(inquiry, child)) &&
	       ending_of(inquiry, watcher) == EEG_ENDING_NONE)
		child = watcher;
	child = of[child].last_image;
	to = of[child].end_ts;
	calls = eeg_track_of(eeg_graph_of(inquiry->trace), EEG_LAYER_CALLS,
			     of[of[watcher].last_image].main_thread);
	while ((segment = eeg_track_next_in(&calls, from, to)))
		if (is_fault ? (segment->flags & EEG_SEGMENT_WAITS) &&
				       segment->state != EEG_STATE_DISK :
			       is_watching(inquiry, segment, child))
			ns += EEG_MIN(segment->to, to) -
			      EEG_MAX(segment->from, from);
	return to <= of[of[watcher].last_image].end_ts &&
	       to - from >= EEG_HUNG_NS / 2 && ns > (to - from) / 2;
}

static bool has_hung(const struct inquiry *inquiry,
		     const struct eeg_stuck_thread *thread, bool is_fault)
{
	return ending_of_job(inquiry, thread->thread) != EEG_ENDING_EXIT ||
	       (is_fault && inquiry->findings->stuck.interrupted_ts) ||
	       was_given_up(inquiry, thread, is_fault);
}

/* Of threads that nothing is left to wake, the last to have blocked says most.
 */
static bool tell_of_no_waker(struct inquiry *inquiry)
{
	const struct eeg_stuck_thread *last = NULL;

	eeg_for_each(each, &inquiry->findings->stuck.threads)
		if ((*each)->is_doomed &&
		    ((*each)->wait.flags & EEG_SEGMENT_PRIVATE) &&
		    (!last || (*each)->ns < last->ns) &&
		    has_hung(inquiry, *each, false))
			last = *each;
	if (last)
		add_thread(inquiry, EEG_FINDING_NO_WAKER, last);
	return last;
}

static void add_cycle(struct inquiry *inquiry, const eeg_stuck_threads *cycle)
{
	const struct eeg_stuck_thread *first = *cycle->items;

	/* The one that is not merely waiting for another to end has the story.
	 */
	eeg_for_each(member, cycle)
		if (((*member)->wait.channel && !first->wait.channel) ||
		    (*member)->edge.evidence == EEG_BY_OWN_POOL)
			first = *member;
	if (first->edge.evidence == EEG_BY_OWN_POOL)
		add_thread(inquiry, EEG_FINDING_STARVED_POOL, first)->count =
			first->wait.edge_count;
	else
		add_thread(inquiry, EEG_FINDING_DEADLOCK, first)->cycle = cycle;
}

/* A job that ended by itself did not hang, whatever it left behind. */
static bool tell_of_doom(struct inquiry *inquiry)
{
	const struct eeg_stuck *stuck = &inquiry->findings->stuck;

	eeg_for_each(cycle, &stuck->cycles) {
		if (has_hung(inquiry, *cycle->items, true)) {
			add_cycle(inquiry, cycle);
			return true;
		}
	}
	eeg_for_each(each, &stuck->threads) {
		const struct eeg_stuck_thread *thread = *each;
		bool is_inherited =
			(thread->wait.flags & EEG_SEGMENT_INHERITED) &&
			!thread->wait.channel;

		if (thread->is_doomed &&
		    (is_inherited ||
		     (thread->wait.resource && thread->awaited &&
		      thread->awaited->has_ended)) &&
		    has_hung(inquiry, thread, true)) {
			add_thread(inquiry,
				   is_inherited ? EEG_FINDING_INHERITED_LOCK :
						  EEG_FINDING_ABANDONED_LOCK,
				   thread);
			return true;
		}
	}
	return tell_of_no_waker(inquiry);
}

/* A process whose main thread was still blocked did not exit by itself: a JVM's
 * handler of SIGTERM ends it from another. */
static bool tell_of_stall(struct inquiry *inquiry)
{
	struct eeg_findings *findings = inquiry->findings;
	const struct eeg_stuck_thread *first = eeg_main_thread_of(
		&findings->stuck,
		inquiry->trace->threads.rows[findings->path.last_thread]
			.process);

	findings->stall = eeg_find_stall(&findings->stuck, first->thread);
	if (!findings->stall.thread ||
	    !((first->wait.flags & EEG_SEGMENT_OPEN) ||
	      has_hung(inquiry, findings->stall.thread, false)))
		return false;
	add_thread(inquiry, EEG_FINDING_STALL, findings->stall.thread)
		->evidence = EEG_BY_LAST_USER;
	return true;
}

static bool tell_of_absence(struct inquiry *inquiry)
{
	const struct eeg_stuck *stuck = &inquiry->findings->stuck;

	eeg_for_each(absence, &stuck->absences) {
		const struct eeg_member *first = absence->waiting.items;
		int64_t ns = stuck->kinship->of[first->process].end_ts -
			     first->arrival.ts;
		struct eeg_finding *finding;

		if (!absence->missing.count ||
		    (ns < EEG_HUNG_NS &&
		     inquiry->trace->processes.rows[first->process].ending ==
			     EEG_ENDING_STILL_RUNNING))
			continue;
		finding = add_thread(
			inquiry, EEG_FINDING_ABSENT_RANK,
			eeg_main_thread_of(stuck, *absence->missing.items));
		finding->example =
			(struct eeg_episode){ first->arrival.thread,
					      first->arrival.ts, ns };
		finding->ns = ns;
		finding->absence = absence;
		finding->evidence = EEG_BY_ARRIVAL_ORDER;
		return true;
	}
	return false;
}

/* The thread at the end of the chain that the run's last thread was waiting on,
 * if the job ended so. */
static void tell_of_awaited(struct inquiry *inquiry, uint64_t ending)
{
	const struct eeg_stuck *stuck = &inquiry->findings->stuck;
	eeg_ref last = inquiry->findings->path.last_thread;
	const struct eeg_stuck_thread *culprit = &stuck->by_row[last];

	if (ending_of_job(inquiry, last) != ending || !culprit->awaited)
		return;
	culprit = eeg_last_awaited(stuck, culprit);
	if (culprit->sure_waiters && !culprit->awaited &&
	    (ending == EEG_ENDING_NONE ||
	     culprit->longest_wait_ns >= EEG_HUNG_NS))
		add_thread(inquiry, EEG_FINDING_AWAITED, culprit);
}

/* A server's wait for a client is idleness, unless nothing at all goes on. */
static bool is_held_up(const struct inquiry *inquiry,
		       const struct eeg_stuck_thread *thread,
		       const struct eeg_workload *workload)
{
	if (!thread->awaited || thread->ns < workload->life_ns / 2)
		return false;
	if (eeg_site_call(inquiry->trace, thread->site)->kind == EEG_KIND_JOIN)
		return !eeg_workload_is_busy(workload) &&
		       !workload->hindrances.count &&
		       thread->awaited->ns >= workload->life_ns / 2;
	return thread->wait.resource ||
	       (thread->wait.channel && !eeg_workload_is_busy(workload) &&
		(!workload->cpu_ns ||
		 eeg_role_of(inquiry->trace, thread->wait.channel, 0) !=
			 EEG_ROLE_SERVER));
}

/* Whoever kept a thread of a watched program waiting for most of the watch. */
static void tell_of_holder(struct inquiry *inquiry)
{
	const struct eeg_findings *findings = inquiry->findings;

	eeg_for_each(each, &findings->stuck.threads) {
		const struct eeg_stuck_thread *culprit = *each;
		const struct eeg_workload *workload = eeg_workload_of(
			&findings->workloads, inquiry->trace, culprit->thread);

		if (!workload ||
		    (eeg_process_of(inquiry->trace, culprit->thread)->remarks &
		     EEG_REMARK_PEER) ||
		    !is_held_up(inquiry, culprit, workload))
			continue;
		culprit = eeg_last_awaited(&findings->stuck, culprit);
		if (culprit->sure_waiters && !culprit->awaited) {
			add_thread(inquiry, EEG_FINDING_AWAITED, culprit);
			return;
		}
	}
}

/* The causes that one sentence would tell of. */
struct share {
	const struct eeg_cause *first;
	int64_t ns;
	int64_t uncertain_ns;
	uint64_t processes;
	struct eeg_spokesman choice;
};

typedef EEG_LIST(struct share) shares;

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->first, b->first);
}

static bool is_opaque(const struct inquiry *inquiry,
		      const struct eeg_cause *cause)
{
	return eeg_is_opaque(eeg_process_of(inquiry->trace, cause->thread)) ||
	       eeg_is_unexplained(inquiry->trace, cause);
}

static const struct eeg_workload *workload_behind(const struct inquiry *inquiry,
						  const struct eeg_cause *cause)
{
	return eeg_workload_of(&inquiry->findings->workloads, inquiry->trace,
			       cause->thread);
}

static shares share_out(const struct inquiry *inquiry,
			uint64_t (*key_of)(const struct eeg_trace *,
					   const struct eeg_cause *))
{
	struct eeg_map indexes = { 0 }, members = { 0 };
	shares all = { 0 };

	eeg_for_each(cause, &inquiry->findings->path.causes) {
		const struct eeg_workload *workload =
			workload_behind(inquiry, cause);
		struct share *share;
		uint64_t key;

		if (workload && (workload->leads || workload->is_watched))
			continue;
		/* The recorder is one cause, in however many processes. */
		key = cause->state == EEG_STATE_RECORDER ?
			      UINT64_MAX :
		      is_opaque(inquiry, cause) ?
			      ~eeg_process_of(inquiry->trace, cause->thread)
					      ->name
				      << 1 :
			      key_of(inquiry->trace, cause);
		share = eeg_list_entry(&all, &indexes, key,
				       (struct share){ .first = cause });
		key ^= inquiry->trace->threads.rows[cause->thread].process *
		       0x9e3779b97f4a7c15ULL;
		share->processes += !eeg_map_get(&members, key);
		eeg_map_put(&members, key, 1);
		if (key_of == eeg_place_key &&
		    eeg_speaks_for(&share->choice, inquiry->trace, cause))
			share->first = cause;
		share->ns += cause->ns;
		share->uncertain_ns += cause->uncertain_ns;
	}
	eeg_for_each(share, &all)
		eeg_map_free(&share->choice.ns_by_line);
	eeg_map_free(&indexes);
	eeg_map_free(&members);
	eeg_list_sort(&all, compare_shares);
	return all;
}

/* Those of its machine that were running or ready in the middle of it, and were
 * sampled near then. */
static uint64_t count_busy_threads(struct eeg_trace *trace,
				   struct eeg_episode episode)
{
	struct eeg_graph *graph = eeg_graph_of(trace);
	int64_t ts = episode.ts + episode.dur / 2;
	uint64_t count = 0;

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		struct eeg_track calls = eeg_track_of(graph, EEG_LAYER_CALLS,
						      row),
				 samples = eeg_track_of(graph,
							EEG_LAYER_SAMPLES, row);
		const struct eeg_segment *at;

		if (eeg_process_of(trace, row)->host !=
			    eeg_process_of(trace, episode.thread)->host ||
		    !eeg_track_next_in(&samples, ts - BUSY_NS, ts + BUSY_NS))
			continue;
		at = eeg_track_before(&calls, ts);
		count += at && at->to >= ts && at->state == EEG_STATE_RUNNING;
	}
	return count;
}

static struct eeg_finding *add_share(struct inquiry *inquiry,
				     enum eeg_finding_kind kind,
				     const struct share *share)
{
	struct eeg_finding *finding =
		add(inquiry, kind, share->first->longest,
		    kind == EEG_FINDING_CAUSE && !eeg_is_unseen(share->first) ?
			    share->first->stack :
			    0,
		    share->first->state);

	finding->cause = share->first;
	if (finding->state == EEG_STATE_CPU && !finding->cause->reason)
		finding->count =
			count_busy_threads(inquiry->trace, finding->example);
	finding->evidence = share->first->hop.evidence;
	finding->ns = share->ns;
	finding->other_processes = share->processes - 1;
	finding->uncertain_ns = share->uncertain_ns;
	return finding;
}

static void replay_without(struct inquiry *inquiry, struct eeg_finding *finding)
{
	const struct eeg_trace *trace = inquiry->trace;
	const struct eeg_cause *cause = finding->cause;
	struct eeg_whatif whatif = { .states = 1U << cause->state,
				     .segments_max = REPLAYED_MAX };
	uint64_t place =
		eeg_place_of(trace, cause->site, cause->stack, cause->state);
	const struct eeg_workload *workload = workload_behind(inquiry, cause);

	/* The replay knows nothing of CPUs or of what went unrecorded, and
	 * keeps a lock's order. */
	if (!cause->site || (workload && workload->threads > 1) ||
	    inquiry->findings->path.has_awaits ||
	    cause->state == EEG_STATE_CPU ||
	    (cause->reason && cause->reason != EEG_REASON_FULL_PIPE) ||
	    eeg_site_is(trace, cause->hop.site, EEG_IS_GIL) ||
	    cause->hop.evidence == EEG_BY_LAST_TAKER ||
	    cause->state == EEG_STATE_UNKNOWN ||
	    cause->state == EEG_STATE_LOCK ||
	    (cause->state == EEG_STATE_DEVICE &&
	     cause->basis != EEG_BASIS_INSIDE))
		return;
	whatif.cuts = eeg_alloc(trace->sites.count, sizeof(*whatif.cuts));
	for (eeg_ref site = 1; site < trace->sites.count; site++)
		whatif.cuts[site] =
			site == cause->site ||
			eeg_place_of(trace, site, trace->sites.rows[site].stack,
				     cause->state) == place;
	eeg_replay(&whatif, inquiry->trace, &inquiry->findings->path);
	finding->after_ns = whatif.after_ns;
	free(whatif.cuts);
}

static uint64_t chief_overhead(const struct eeg_trace *trace)
{
	int64_t ns[EEG_OVERHEAD_WRITING + 1] = { 0 };
	uint64_t most = 0;

	eeg_for_each_row(overhead, &trace->overheads)
		ns[overhead->cause % EEG_COUNT_OF(ns)] +=
			overhead->to_ns - overhead->from_ns;
	for (size_t i = 1; i < EEG_COUNT_OF(ns); i++)
		most = ns[i] > ns[most] ? i : most;
	return most;
}

static struct eeg_function function_over(const struct inquiry *inquiry,
					 int64_t ns)
{
	struct eeg_functions functions =
		eeg_find_functions(inquiry->trace, &inquiry->findings->path);
	struct eeg_function best = { 0 };

	eeg_for_each(each, &functions.all)
		if (each->running_ns > ns / 2 &&
		    (!best.name || each->running_ns < best.running_ns ||
		     (each->running_ns == best.running_ns &&
		      each->inclusive_ns < best.inclusive_ns)) &&
		    eeg_is_own_frame(
			    &(struct eeg_frame_walk){ .function = each->name,
						      .module = each->module,
						      .file = each->file,
						      .named = *each->name }))
			best = *each;
	eeg_list_free(&functions.all);
	return best;
}

/* One program's time in one state, if no one place has much of that. */
static bool tell_of_scatter(struct inquiry *inquiry, const shares *places,
			    int64_t least_ns)
{
	shares programs = share_out(inquiry, eeg_program_key);
	const struct share *program = programs.items, *place = places->items;
	struct eeg_finding *finding = NULL;

	if (programs.count && program->first->state == EEG_STATE_RECORDER &&
	    place->ns < least_ns)
		program++;
	if (program < programs.items + programs.count &&
	    !is_opaque(inquiry, program->first) &&
	    (program->ns >= least_ns || !inquiry->findings->workloads.count ||
	     !inquiry->findings->workloads.items->leads) &&
	    (place->ns < least_ns ||
	     place->ns < program->ns / EEG_SCATTER_DIVISOR)) {
		while (place->first->state == EEG_STATE_RECORDER ||
		       is_opaque(inquiry, place->first) ||
		       eeg_program_key(inquiry->trace, place->first) !=
			       eeg_program_key(inquiry->trace, program->first))
			place++;
		finding = add_share(
			inquiry, EEG_FINDING_SCATTERED,
			&(struct share){ place->first, program->ns,
					 program->uncertain_ns,
					 .processes = program->processes });
		finding->most_ns = place->ns;
		if (finding->state == EEG_STATE_RUNNING)
			finding->under = function_over(inquiry, program->ns);
	}
	eeg_list_free(&programs);
	return finding;
}

static void add_workload(struct inquiry *inquiry,
			 const struct eeg_workload *workload)
{
	const struct eeg_use *use = eeg_chief_use(workload);
	struct eeg_finding *finding = add(
		inquiry, EEG_FINDING_WORKLOAD,
		(struct eeg_episode){ workload->thread, workload->start_ts,
				      workload->end_ts - workload->start_ts },
		0, EEG_STATE_UNKNOWN);

	finding->workload = workload;
	finding->ns = use ? use->ns : workload->life_ns - workload->cpu_ns;
	if (!use)
		return;
	finding->example.thread = use->longest.thread;
	finding->state = eeg_state_of_use(inquiry->trace, use);
	if (finding->state != EEG_STATE_RUNNING)
		finding->example = use->longest;
	if (use->kind != EEG_USE_COLLECTOR)
		finding->stack = inquiry->trace->sites.rows[use->site].stack;
}

/* Whether the path has led to its chief function already. */
static bool was_told(const struct inquiry *inquiry,
		     const struct eeg_workload *workload)
{
	const struct eeg_trace *trace = inquiry->trace;
	const struct eeg_use *use = eeg_chief_use(workload);

	eeg_for_each(finding, &inquiry->findings->all)
		if (use && finding->cause &&
		    workload_behind(inquiry, finding->cause) == workload &&
		    (use->kind == EEG_USE_COLLECTOR ?
			     finding->cause->reason == EEG_REASON_COLLECTOR :
			     finding->stack &&
				     eeg_own_frame_key(trace, finding->stack,
						       false) ==
					     eeg_own_frame_key(
						     trace,
						     trace->sites
							     .rows[use->site]
							     .stack,
						     false)))
			return true;
	return false;
}

/* Of those that lead, or else of the others. */
static void tell_of_workloads(struct inquiry *inquiry, bool leading)
{
	size_t told = 0;

	eeg_for_each(workload, &inquiry->findings->workloads)
		if (workload->leads == leading &&
		    (leading ||
		     (workload->is_notable && !was_told(inquiry, workload))) &&
		    told++ < CAUSES_MAX)
			add_workload(inquiry, workload);
}

/* One that stands out among them says more than their number does. */
static bool tell_of_spawning(struct inquiry *inquiry, const shares *places)
{
	struct eeg_spawning *spawning = &inquiry->findings->spawning;

	*spawning = eeg_find_spawning(inquiry->trace, &inquiry->findings->path);
	eeg_for_each(place, places)
		if (place->first->state != EEG_STATE_RECORDER &&
		    !eeg_is_unseen(place->first) && place->first->site &&
		    place->ns > spawning->ns / 2)
			return false;
	if (spawning->cause)
		add(inquiry, EEG_FINDING_SPAWNING, spawning->cause->longest,
		    inquiry->trace->sites.rows[spawning->asker].stack,
		    EEG_STATE_RUNNING)
			->ns = spawning->ns;
	return spawning->cause;
}

static void tell_of_cause(struct inquiry *inquiry, const struct share *share,
			  bool is_chief, bool may_replay)
{
	struct eeg_finding *finding =
		add_share(inquiry, EEG_FINDING_CAUSE, share);

	if (!is_chief)
		return;
	finding->circumstances = eeg_find_circumstances(
		inquiry->trace, inquiry->selection, &inquiry->findings->locks,
		finding->cause, finding->ns);
	if (may_replay)
		replay_without(inquiry, finding);
}

static void tell_of_path(struct inquiry *inquiry)
{
	shares places = share_out(inquiry, eeg_place_key);
	int64_t least_ns = inquiry->findings->path.path_ns / EEG_SHARE_DIVISOR;
	bool is_first =
		!inquiry->findings->all.count &&
		ending_of_job(inquiry, inquiry->findings->path.last_thread) ==
			EEG_ENDING_EXIT;
	size_t told =
		tell_of_spawning(inquiry, &places) ||
		(places.count && tell_of_scatter(inquiry, &places, least_ns));

	eeg_for_each(share, &places) {
		if (share->ns < least_ns)
			break;
		if (share->first->state == EEG_STATE_RECORDER)
			add_share(inquiry, EEG_FINDING_RECORDER, share)->count =
				chief_overhead(inquiry->trace);
		else if (is_opaque(inquiry, share->first))
			add_share(inquiry, EEG_FINDING_OPAQUE, share)->state =
				EEG_STATE_UNKNOWN;
		else if (told++ < CAUSES_MAX)
			tell_of_cause(inquiry, share, told == 1, is_first);
	}
	eeg_list_free(&places);
}

static void tell_of_lock(struct inquiry *inquiry)
{
	const struct eeg_lock *lock = inquiry->findings->locks.all.items;

	if (inquiry->findings->locks.all.count &&
	    lock->wait_ns > inquiry->findings->path.path_ns / EEG_SHARE_DIVISOR)
		add(inquiry, EEG_FINDING_LOCK,
		    (struct eeg_episode){ lock->max_wait_thread,
					  lock->max_wait_ts,
					  lock->max_wait_ns },
		    lock->holders.count ?
			    inquiry->trace->sites
				    .rows[lock->holders.items->site]
				    .stack :
			    0,
		    EEG_STATE_LOCK)
			->ns = lock->wait_ns;
}

static struct eeg_finding *add_part(struct inquiry *inquiry,
				    enum eeg_finding_kind kind,
				    const struct eeg_part *part)
{
	struct eeg_finding *finding =
		add(inquiry, kind, part->cause->longest,
		    eeg_is_unseen(part->cause) ? 0 : part->stack,
		    part->cause->state);

	finding->part = part;
	finding->evidence = part->cause->hop.evidence;
	finding->ns = part->ns;
	return finding;
}

static void tell_of_straggler(struct inquiry *inquiry,
			      const struct eeg_straggler *straggler,
			      const struct eeg_part *part)
{
	struct eeg_finding *finding =
		add(inquiry, EEG_FINDING_LATE_RANK, straggler->worst,
		    part ? part->stack : 0,
		    part ? part->cause->state : EEG_STATE_UNKNOWN);

	finding->part = part;
	finding->evidence = EEG_BY_ARRIVAL_ORDER;
	finding->ns = straggler->total_ns;
}

/* A late rank says more than the part of the steps that made it so. */
static void tell_of_steps(struct inquiry *inquiry)
{
	const struct eeg_steps *steps = &inquiry->findings->steps;
	const struct eeg_division *steady = &inquiry->findings->pace.steady;
	const struct eeg_straggler *late =
		steps->stragglers.count ? steps->stragglers.items : NULL;
	const struct eeg_part *why = late ? eeg_main_part(late) : NULL;
	size_t told = 0;

	eeg_for_each(part, &steady->parts) {
		bool is_why =
			why &&
			(part->key == why->key ||
			 eeg_own_frame_key(inquiry->trace, part->stack, true) ==
				 eeg_own_frame_key(inquiry->trace, why->stack,
						   true)) &&
			part->ns < 2 * steps->stragglers.items->total_ns;

		if (late && (is_why || part->kind == EEG_PART_MODEL ||
			     part->ns < late->total_ns)) {
			/* Only the steps together show what is occasional. */
			tell_of_straggler(
				inquiry, late,
				is_why && part->kind == EEG_PART_OCCASIONAL ?
					part :
					why);
			late = NULL;
			told++;
		}
		if (!is_why && told < CAUSES_MAX &&
		    (!told ||
		     part->ns >= steady->path.path_ns / EEG_SHARE_DIVISOR)) {
			add_part(inquiry, EEG_FINDING_STEPS, part);
			told++;
		}
	}
	if (late)
		tell_of_straggler(inquiry, late, why);
}

static void tell_of_margin(struct inquiry *inquiry, enum eeg_finding_kind kind,
			   const struct eeg_division *margin)
{
	const struct eeg_path *job = &inquiry->findings->path;

	/* An ending with nothing of the user's in it is the interpreter's own.
	 */
	if (margin->parts.count &&
	    (kind == EEG_FINDING_START_UP ||
	     eeg_has_own_source(inquiry->trace, margin->parts.items->stack)) &&
	    margin->path.path_ns >=
		    (job->end_ts - job->start_ts) / EEG_SHARE_DIVISOR)
		add_part(inquiry, kind, margin->parts.items);
}

/* Whether the steps stopped well before the trace did. */
static bool has_stalled(const struct eeg_findings *findings)
{
	return findings->pace.ending.path.path_ns >
	       EEG_MAX(EEG_HUNG_NS, 2 * findings->steps.p99_ns);
}

static void add_blamed(struct inquiry *inquiry, const struct eeg_blame *blame,
		       const struct eeg_blamed *blamed)
{
	const struct eeg_cause *cause = &blamed->cause;
	struct eeg_finding *finding = add(
		inquiry,
		blamed->is_tail ? EEG_FINDING_SLOW_TAIL : EEG_FINDING_REQUESTS,
		cause->longest, blamed->stack, cause->state);

	finding->blame = blame;
	finding->blamed = blamed;
	finding->evidence = cause->hop.evidence;
	finding->ns = blamed->ns;
}

static void tell_of_requests(struct inquiry *inquiry)
{
	const struct eeg_serving *serving = &inquiry->findings->serving;

	eeg_for_each(blame, &serving->blames)
		eeg_for_each(blamed, &blame->worst)
			if (blamed == blame->worst.items ||
			    (serving->leads && blame == serving->blames.items))
				add_blamed(inquiry, blame, blamed);
	if (serving->requests.multiplexer && !serving->blames.count)
		add(inquiry, EEG_FINDING_UNFRAMED,
		    (struct eeg_episode){ serving->requests.multiplexer,
					  inquiry->findings->path.start_ts, 0 },
		    0, EEG_STATE_UNKNOWN);
}

void eeg_find_findings(struct eeg_findings *findings, struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       struct eeg_path_query query)
{
	struct inquiry inquiry = { findings, trace, selection };
	/* Waits that a window's end cuts through are no hang. */
	bool may_hang = !selection->to_ns, is_watch;

	*findings = (struct eeg_findings){ 0 };
	eeg_find_path(&findings->path, trace, selection, query);
	eeg_find_stuck(&findings->stuck, trace, selection);
	eeg_find_locks(&findings->locks, trace, selection);
	eeg_find_steps(&findings->steps, trace, selection);
	eeg_find_serving(&findings->serving, trace, selection, &findings->path);
	if (!findings->serving.leads)
		eeg_find_pace(&findings->pace, trace, &findings->steps,
			      &findings->path);
	findings->workloads = eeg_find_workloads(
		trace, selection,
		findings->serving.leads || findings->pace.count ?
			NULL :
			&findings->path);
	is_watch = findings->workloads.count &&
		   findings->workloads.items->is_watched;
	may_hang = may_hang && !tell_of_absence(&inquiry) &&
		   !tell_of_doom(&inquiry) && !tell_of_stall(&inquiry);
	may_hang = may_hang && (!findings->pace.count || has_stalled(findings));
	if (may_hang && !findings->serving.leads && !is_watch)
		tell_of_awaited(&inquiry, EEG_ENDING_NONE);
	if (may_hang && findings->pace.count)
		tell_of_awaited(&inquiry, EEG_ENDING_STILL_RUNNING);
	if (may_hang && is_watch && !findings->all.count)
		tell_of_holder(&inquiry);
	/* After a hang, how the steps went is beside the point, and so is that
	 * the watched threads were blocked. */
	if (findings->pace.count && findings->all.count)
		return;
	if (is_watch && findings->all.count) {
		if (eeg_workload_is_busy(findings->workloads.items))
			add_workload(&inquiry, findings->workloads.items);
		return;
	}
	tell_of_workloads(&inquiry, true);
	tell_of_steps(&inquiry);
	if (findings->pace.count) {
		tell_of_margin(&inquiry, EEG_FINDING_START_UP,
			       &findings->pace.start_up);
		tell_of_margin(&inquiry, EEG_FINDING_ENDING,
			       &findings->pace.ending);
		return;
	}
	/* Whatever else a server does, or does not, kept no one waiting. */
	if (findings->serving.leads) {
		tell_of_requests(&inquiry);
		tell_of_workloads(&inquiry, false);
		return;
	}
	tell_of_path(&inquiry);
	tell_of_workloads(&inquiry, false);
	tell_of_requests(&inquiry);
	if (may_hang)
		tell_of_awaited(&inquiry, EEG_ENDING_STILL_RUNNING);
	tell_of_lock(&inquiry);
}

void eeg_findings_free(struct eeg_findings *findings)
{
	eeg_list_free(&findings->all);
	eeg_path_free(&findings->path);
	eeg_serving_free(&findings->serving);
	eeg_pace_free(&findings->pace);
	eeg_steps_free(&findings->steps);
	eeg_stuck_free(&findings->stuck);
	eeg_locks_free(&findings->locks);
	eeg_workloads_free(&findings->workloads);
}
