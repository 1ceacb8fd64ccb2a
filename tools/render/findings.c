/* SPDX-License-Identifier: Apache-2.0 */
/* The findings, as sentences. */
#include <inttypes.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/analysis/stacks.h"
#include "tools/render/phrases.h"
#include "tools/trace/runtimes.h"

/* A smaller share of a cause goes unsaid. */
#define DOUBT_DIVISOR 10
/* Of a longer cycle, `stuck` has the rest. */
#define LEGS_MAX 4

static const char *who(struct eeg_phrases *phrases,
		       const struct eeg_stuck_thread *thread)
{
	return eeg_keep(phrases,
			eeg_thread_words(phrases->trace, thread->thread,
					 thread->end_ts));
}

/* A program's name keeps its case. */
static const char *who_at_start(struct eeg_phrases *phrases,
				const struct eeg_stuck_thread *thread)
{
	char *words = (char *)who(phrases, thread);

	if (phrases->trace->threads.rows[thread->thread].tid !=
	    eeg_process_of(phrases->trace, thread->thread)->pid)
		*words = 'T';
	return words;
}

/* Python's frames are recorded only in some calls that do not wait. */
static const char *taken_in(struct eeg_phrases *phrases,
			    const struct eeg_stuck_thread *thread)
{
	const struct eeg_site *sites = phrases->trace->sites.rows;
	struct eeg_frame_walk taker, waiter;

	if (!eeg_find_own_frame(&taker, phrases->trace,
				sites[thread->edge.site].stack) ||
	    (eeg_find_own_frame(&waiter, phrases->trace,
				sites[thread->site].stack) &&
	     !strcmp(waiter.module, EEG_PYTHON_MODULE) &&
	     taker.module != waiter.module))
		return "";
	return eeg_keep(
		phrases,
		eeg_format(", taken in %s",
			   eeg_place_words(phrases, thread->edge.site)));
}

static const char *where(struct eeg_phrases *phrases,
			 const struct eeg_stuck_thread *thread)
{
	return eeg_keep(phrases, eeg_stuck_words(phrases->trace, thread));
}

/* "f (a.c:3) waits for the lock table" */
static const char *need_of(struct eeg_phrases *phrases,
			   const struct eeg_stuck_thread *thread)
{
	const char *place = eeg_place_words(phrases, thread->site),
		   *object = eeg_keep(phrases, eeg_object_words(phrases->trace,
								&thread->wait));
	enum eeg_kind kind = eeg_site_call(phrases->trace, thread->site)->kind;
	bool is_pipe =
		phrases->trace->channels.rows[thread->wait.channel].type ==
		EEG_CHANNEL_PIPE;

	if (thread->wait.resource)
		return eeg_keep(phrases, eeg_format("waits in %s for %s", place,
						    object));
	if (thread->wait.flags & EEG_SEGMENT_FOR_ROOM)
		return eeg_keep(phrases,
				eeg_format("is writing to a full %s in %s",
					   is_pipe ? "pipe" : "socket", place));
	if (thread->wait.channel)
		return eeg_keep(phrases,
				eeg_format("is reading an empty %s in %s",
					   is_pipe ? "pipe" : "socket", place));
	if (kind == EEG_KIND_CHILD || kind == EEG_KIND_JOIN)
		return eeg_keep(phrases,
				eeg_format("waits in %s for %s to end", place,
					   who(phrases, thread->awaited)));
	if (thread->edge.evidence == EEG_BY_LAST_TAKER)
		return eeg_keep(phrases,
				eeg_format("waits in %s for a lock", place));
	return eeg_keep(phrases, eeg_format("waits in %s, at %s", place,
					    eeg_call_words(phrases->trace,
							   thread->site)));
}

static const char *role_for(const struct eeg_stuck_thread *waiter)
{
	return waiter->wait.resource ||
			       waiter->edge.evidence == EEG_BY_LAST_TAKER ?
		       "Its holder" :
	       waiter->wait.flags & EEG_SEGMENT_FOR_ROOM ? "Its reader" :
	       waiter->wait.channel			 ? "Its writer" :
				      "The thread that it needs";
}

static const char *own_hold_words(struct eeg_phrases *phrases,
				  const struct eeg_stuck_thread *thread)
{
	const char *taken;

	if (!thread->wait.resource)
		return "and the only other end that is still open is its own";
	taken = taken_in(phrases, thread);
	return eeg_keep(phrases,
			eeg_format("which it holds already%s%s", taken,
				   *taken ? " and never released" : ""));
}

static char *deadlock_words(struct eeg_phrases *phrases,
			    const struct eeg_finding *finding)
{
	const struct eeg_stuck_thread *first = finding->thread, *thread = first;
	bool is_presumed = eeg_cycle_is_presumed(finding->cycle);
	const char *verdict =
			   is_presumed ? "probably deadlocked" : "deadlocked",
		   *words;

	if (first->awaited == first)
		words = eeg_keep(phrases,
				 eeg_format("%s is %s with itself: it %s, %s.",
					    who_at_start(phrases, first),
					    verdict, need_of(phrases, first),
					    own_hold_words(phrases, first)));
	else
		words = eeg_keep(
			phrases,
			eeg_format("%s threads are %s. %s %s.",
				   eeg_count_words(finding->cycle->count).text,
				   verdict, who_at_start(phrases, first),
				   need_of(phrases, first)));
	for (size_t leg = 1; leg < EEG_MIN(finding->cycle->count, LEGS_MAX);
	     leg++, thread = thread->awaited)
		words = eeg_keep(phrases,
				 eeg_format("%s %s, %s, %s.", words,
					    role_for(thread),
					    who(phrases, thread->awaited),
					    need_of(phrases, thread->awaited)));
	return eeg_format(
		is_presumed && eeg_cycle_ns(finding->cycle) >= EEG_HUNG_NS ?
			"%s Only some other thread could end this, and "
			"none has for %s." :
			"%s",
		words, eeg_duration_words(eeg_cycle_ns(finding->cycle)).text);
}

/* Of the threads that wait for it directly, the one with most behind it. */
static const struct eeg_stuck_thread *
chief_waiter(const struct eeg_stuck *stuck,
	     const struct eeg_stuck_thread *thread)
{
	eeg_for_each(each, &stuck->threads)
		if ((*each)->awaited == thread &&
		    (!(*each)->is_guess || (*each)->wait.channel))
			return *each;
	return NULL;
}

static const char *held_up_words(struct eeg_phrases *phrases,
				 const struct eeg_stuck *stuck,
				 const struct eeg_stuck_thread *thread)
{
	const char *words = "";

	for (int leg = 0; leg < 2 && (thread = chief_waiter(stuck, thread));
	     leg++)
		words = eeg_keep(
			phrases,
			eeg_format(leg ? "%s Behind that, %s %s." : "%s %s %s.",
				   words,
				   leg ? who(phrases, thread) :
					 who_at_start(phrases, thread),
				   need_of(phrases, thread)));
	return words;
}

static char *hang_words(struct eeg_phrases *phrases,
			const struct eeg_stuck *stuck,
			const struct eeg_finding *finding)
{
	const struct eeg_stuck_thread
		*thread = finding->thread,
		*first = eeg_main_thread_of(
			stuck,
			phrases->trace->threads.rows[thread->thread].process);
	const char *place = eeg_place_words(phrases, thread->site),
		   *object = thread->wait.resource ?
				     eeg_keep(phrases,
					      eeg_object_words(phrases->trace,
							       &thread->wait)) :
				     "a lock";
	const char *taken = taken_in(phrases, thread);
	const char *process = eeg_keep(
		phrases, eeg_process_words(phrases->trace,
					   eeg_process_of(phrases->trace,
							  thread->thread)));

	switch (finding->kind) {
	case EEG_FINDING_INHERITED_LOCK:
		return eeg_format(
			"%s hangs in %s on %s, which was held across the fork "
			"that made this process. The holder was %s%s. The "
			"child has no such thread, so nothing can release its "
			"copy.",
			who_at_start(phrases, thread), place, object,
			eeg_keep(phrases, eeg_thread_words(phrases->trace,
							   thread->edge.track,
							   thread->wait.from)),
			taken);
	case EEG_FINDING_ABANDONED_LOCK:
		return eeg_format("%s hangs in %s on %s. %s ended while it "
				  "held that lock%s.",
				  who_at_start(phrases, thread), place, object,
				  who_at_start(phrases, thread->awaited),
				  taken);
	case EEG_FINDING_STARVED_POOL:
		return eeg_format(
			"%s is probably deadlocked: a pool's worker waits in "
			"%s "
			"for work that it gave to the same pool, and %s.",
			process, place,
			eeg_keep(phrases,
				 eeg_format(
					 finding->count > 1 ?
						 "none of the pool's %" PRIu64
						 " threads is free to run it" :
						 "the pool has no other thread",
					 finding->count)));
	case EEG_FINDING_NO_WAKER:
		return eeg_format(
			"%s hangs: every thread is waiting, and only a signal "
			"handler could wake one. The last to block was %s.%s",
			process, where(phrases, thread),
			eeg_keep(phrases,
				 eeg_format_if(first != thread &&
						       first->is_in_call,
					       " The main thread was %s.",
					       where(phrases, first))));
	default:
		return eeg_format(
			"At the end, %s waiting on %s, which was %s.%s",
			eeg_plural_words(thread->sure_waiters, "thread was",
					 "threads were")
				.text,
			who(phrases, thread), where(phrases, thread),
			held_up_words(phrases, stuck, thread));
	}
}

static char *stall_words(struct eeg_phrases *phrases,
			 const struct eeg_stall *stall)
{
	const struct eeg_stuck_thread *thread = stall->thread;
	const char *process = eeg_keep(
			   phrases,
			   eeg_process_words(phrases->trace,
					     eeg_process_of(phrases->trace,
							    thread->thread))),
		   *place = eeg_place_words(phrases, thread->site);
	struct eeg_words threads = eeg_plural_words(
				 stall->threads, "thread has", "threads have"),
			 time = eeg_duration_words(thread->ns);

	if (!stall->waker)
		return eeg_format(
			"%s is probably deadlocked: %s waited %s for a lock%s "
			"in %s, and the rest only sleep or wait. "
			"EEG cannot see who holds a lock of this kind.",
			process, threads.text, time.text,
			stall->threads > 1 ? ", the last" : "", place);
	return eeg_format(
		"%s probably hangs: %s waited %s in %s, at %s, and the rest "
		"only sleep or wait. "
		"The last to end such a wait was %s, in %s, and %s.",
		process, threads.text, time.text, place,
		eeg_call_words(phrases->trace, thread->site),
		who(phrases, stall->waker),
		eeg_place_words(phrases, stall->waker_site),
		stall->waker->has_ended ?
			"that thread has ended" :
			eeg_keep(phrases,
				 eeg_format(
					 "that thread now waits in %s",
					 eeg_place_words(phrases,
							 stall->waker->site))));
}

/* Where the way from the waiter to the cause is not plain. */
static const char *hop_words(struct eeg_phrases *phrases,
			     const struct eeg_cause *cause)
{
	const struct eeg_hop *hop = &cause->hop;

	if (cause->giver ||
	    (eeg_is_chore(cause->reason) &&
	     (!cause->asker ||
	      eeg_has_own_source(phrases->trace, cause->stack))))
		return "";
	if (hop->resource && !eeg_is_chore(cause->reason))
		return eeg_keep(
			phrases,
			eeg_format(" It held the lock %s, which %s was waiting "
				   "for.",
				   eeg_keep(phrases,
					    eeg_lock_words(phrases->trace,
							   hop->resource)),
				   eeg_place_words(phrases, hop->site)));
	if (hop->is_lock && hop->evidence == EEG_BY_LAST_TAKER)
		return eeg_keep(
			phrases,
			eeg_format(" It held %s, which %s was waiting for.",
				   eeg_site_call(phrases->trace, hop->site)
							   ->kind ==
						   EEG_KIND_SLEEP ?
					   "SQLite's write lock" :
					   "a lock",
				   eeg_place_words(phrases, hop->site)));
	if (eeg_is_backed_up(hop->reason))
		return eeg_keep(
			phrases,
			eeg_format(" Meanwhile it did not read the %s that %s "
				   "was writing to.",
				   phrases->trace->channels.rows[hop->channel]
							   .type ==
						   EEG_CHANNEL_PIPE ?
					   "pipe" :
					   "socket",
				   eeg_place_words(phrases, hop->site)));
	if (hop->is_inherited)
		return eeg_keep(
			phrases,
			eeg_format(" It had inherited the write end of a "
				   "pipe, which %s was reading to its end.",
				   eeg_place_words(phrases, hop->site)));
	if (cause->asker &&
	    (!eeg_has_own_source(phrases->trace, cause->stack) ||
	     eeg_channel_is_connection(
		     phrases->trace->channels.rows[hop->channel].type)))
		return eeg_keep(
			phrases,
			eeg_format(" %s was waiting for it.",
				   eeg_place_words(phrases, cause->asker)));
	return "";
}

static const char *circumstance_words(struct eeg_phrases *phrases,
				      const struct eeg_circumstances *found)
{
	const char *lock = "", *calls = "";

	if (found->waiters)
		lock = eeg_keep(
			phrases,
			eeg_format(
				" Meanwhile it held a lock, for which %s "
				"waiting in %s.",
				eeg_plural_words(found->waiters, "thread was",
						 "threads were")
					.text,
				eeg_place_words(phrases, found->waiter_site)));
	if (found->serial_calls)
		calls = eeg_keep(
			phrases,
			eeg_format(" It made %s calls to %s, one after "
				   "another, of %s each (p50).",
				   eeg_count_words(found->serial_calls).text,
				   eeg_string(phrases->trace, found->callee),
				   eeg_duration_words(found->call_ns).text));
	return eeg_keep(phrases,
			eeg_format("%s%s%s", lock,
				   found->blocks_loop ?
					   " That blocked the event loop, so "
					   "no other task could run." :
					   "",
				   calls));
}

/* Who can change it, and how. */
static const char *remedy_words(struct eeg_phrases *phrases,
				const struct eeg_finding *finding)
{
	const struct eeg_cause *cause = finding->cause;

	switch (cause->reason) {
	case EEG_REASON_THROTTLED:
		return eeg_keep(phrases,
				eeg_format_if(cause->limit,
					      " The quota is %g CPUs.",
					      (double)cause->limit / 1000));
	case EEG_REASON_NONE:
		return eeg_keep(
			phrases,
			eeg_format_if(
				cause->state == EEG_STATE_CPU && cause->limit &&
					finding->count > cause->limit,
				" %" PRIu64 " threads were busy on %s.",
				finding->count,
				eeg_plural_words(cause->limit, "CPU", "CPUs")
					.text));
	default:
		return eeg_remedy_words(cause);
	}
}

static const char *whatif_words(struct eeg_phrases *phrases,
				const struct eeg_path *path,
				const struct eeg_finding *finding)
{
	if (finding->after_ns < 0)
		return "";
	return eeg_keep(
		phrases,
		eeg_format(
			path->path_ns - finding->after_ns < finding->ns / 2 ?
				" Another path is nearly as long: without this "
				"time, the %s would still take about %s." :
				" Without this time, the %s would take about "
				"%s.",
			eeg_extent_words(path),
			eeg_duration_words(finding->after_ns).text));
}

static char *cause_words(struct eeg_phrases *phrases,
			 const struct eeg_path *path,
			 const struct eeg_finding *finding, double percent)
{
	const struct eeg_trace *trace = phrases->trace;
	const struct eeg_cause *cause = finding->cause;
	const struct eeg_process *process =
		eeg_process_of(trace, cause->thread);
	eeg_ref name = eeg_thread_name_at(trace, cause->longest.thread,
					  cause->longest.ts);
	bool is_doubtful =
		finding->uncertain_ns > finding->ns / DOUBT_DIVISOR &&
		cause->state != EEG_STATE_UNKNOWN;

	return eeg_format(
		"%.0f%% of the %s (%s) waited on %s%s%s, %s%s.%s%s%s%s",
		percent, eeg_extent_words(path),
		eeg_duration_words(finding->ns).text,
		eeg_keep(phrases, eeg_format_if(name && name != process->name &&
							cause->threads == 1,
						"the thread %s of ",
						eeg_string(trace, name))),
		eeg_keep(phrases, eeg_process_words(trace, process)),
		eeg_keep(phrases, eeg_format_if(finding->other_processes,
						" and %" PRIu64 " more like it",
						finding->other_processes)),
		eeg_keep(phrases, eeg_cause_words(trace, cause)),
		eeg_keep(phrases,
			 eeg_format_if(is_doubtful, "; %s of that is uncertain",
				       eeg_duration_words(finding->uncertain_ns)
					       .text)),
		remedy_words(phrases, finding), hop_words(phrases, cause),
		circumstance_words(phrases, &finding->circumstances),
		whatif_words(phrases, path, finding));
}

static char *scatter_words(struct eeg_phrases *phrases,
			   const struct eeg_path *path,
			   const struct eeg_finding *finding, double percent)
{
	const struct eeg_trace *trace = phrases->trace;
	const struct eeg_function *under = &finding->under;
	const char *over =
		!under->name ?
			"" :
			eeg_keep(phrases,
				 eeg_format(*under->file ?
						    ", mostly under %s (%s)" :
						    ", mostly under %s",
					    under->name,
					    eeg_leaf_name(under->file)));

	return eeg_format(
		"%.0f%% of the %s waited on %s, %s in many places%s. The "
		"largest, with %.0f%%, was %s.%s",
		percent, eeg_extent_words(path),
		eeg_string(trace,
			   eeg_process_of(trace, finding->cause->thread)->name),
		under->name ? "computing" : eeg_state_words(finding->state),
		over, 100 * (double)finding->most_ns / (double)path->path_ns,
		eeg_keep(phrases, eeg_cause_words(trace, finding->cause)),
		remedy_words(phrases, finding));
}

static char *spawning_words(struct eeg_phrases *phrases,
			    const struct eeg_findings *findings, double percent)
{
	const struct eeg_spawning *spawning = &findings->spawning;
	const struct eeg_trace *trace = phrases->trace;
	const char *names = eeg_string(trace, *spawning->names);

	for (int i = 1; i < EEG_SPAWNED_NAMES && spawning->names[i]; i++)
		names = eeg_keep(
			phrases,
			eeg_format("%s, %s", names,
				   eeg_string(trace, spawning->names[i])));
	return eeg_format(
		"%.0f%% of the %s (%s) went to %s short processes (%s) that %s "
		"started%s. "
		"Tracing makes each start slower, and at least %s of that time "
		"is EEG's.",
		percent, eeg_extent_words(&findings->path),
		eeg_duration_words(spawning->ns).text,
		eeg_count_words(spawning->processes).text, names,
		eeg_keep(phrases,
			 eeg_process_words(
				 trace,
				 &trace->processes.rows[spawning->starter])),
		spawning->asker ?
			eeg_keep(phrases,
				 eeg_format(", while %s waited",
					    eeg_place_words(phrases,
							    spawning->asker))) :
			"",
		eeg_duration_words(spawning->recorder_ns).text);
}

/* One that was killed has no known end, and so no share. */
static char *opaque_words(struct eeg_phrases *phrases,
			  const struct eeg_path *path,
			  const struct eeg_finding *finding, double percent)
{
	const struct eeg_process *process =
		eeg_process_of(phrases->trace, finding->cause->thread);
	const char *who =
		eeg_keep(phrases, eeg_process_words(phrases->trace, process));

	if (!eeg_is_opaque(process))
		return eeg_format("%.0f%% of the %s (%s) waited on %s, and EEG "
				  "cannot tell why: no sample or call shows "
				  "what it was doing then.",
				  percent, eeg_extent_words(path),
				  eeg_duration_words(finding->ns).text, who);
	return eeg_format(
		"%s It is a Go program, whose locks, I/O and functions the "
		"library cannot see. Try Go's pprof or execution tracer; "
		"eeg-record adds CPU samples.",
		eeg_keep(
			phrases,
			process->ending == EEG_ENDING_NONE &&
					process == eeg_process_of(
							   phrases->trace,
							   path->last_thread) ?
				eeg_format("EEG cannot tell where %s spent its "
					   "time.",
					   who) :
				eeg_format("%.0f%% of the %s (%s) waited on "
					   "%s, and EEG cannot tell why.",
					   percent, eeg_extent_words(path),
					   eeg_duration_words(finding->ns).text,
					   who)));
}

/* Only the first finding says so. */
static const char *runtime_words(struct eeg_phrases *phrases,
				 const struct eeg_findings *findings,
				 const struct eeg_finding *finding)
{
	static const char *const names[EEG_RUNTIMES][2] = {
		[EEG_RUNTIME_JAVA] = { "Java's methods", "JFR or jstack" },
		[EEG_RUNTIME_NODE] = { "JavaScript's functions",
				       "node --cpu-prof" },
		[EEG_RUNTIME_RUBY] = { "Ruby's methods", "rbspy" },
		[EEG_RUNTIME_PHP] = { "PHP's functions", "phpspy or Xdebug" },
		[EEG_RUNTIME_DOTNET] = { ".NET's methods", "dotnet-trace" },
		[EEG_RUNTIME_ERLANG] = { "Erlang's functions", "eprof" },
	};
	const struct eeg_trace *trace = phrases->trace;
	enum eeg_runtime runtime = eeg_unread_runtime_of(
		trace, trace->threads.rows[finding->example.thread].process);
	struct eeg_frame_walk own;

	if (!runtime && finding->blame)
		runtime = eeg_unread_runtime_of(
			trace, finding->blame->service->process);
	if (!runtime || finding != findings->all.items ||
	    (eeg_find_own_frame(&own, trace, finding->stack) &&
	     eeg_is_own_frame(&own)))
		return "";
	return eeg_keep(phrases,
			eeg_format(" EEG cannot name %s; try %s.",
				   names[runtime][0], names[runtime][1]));
}

static char *compose(struct eeg_phrases *phrases,
		     const struct eeg_findings *findings,
		     const struct eeg_finding *finding)
{
	static const char *const overheads[] = {
		[EEG_OVERHEAD_LEARNING] = "unwinding new stacks",
		[EEG_OVERHEAD_STARTING] =
			"starting in each process, and taking in libraries",
		[EEG_OVERHEAD_WRITING] =
			"writing, or waiting for the trace's disk",
	};
	double percent =
		100 * (double)finding->ns / (double)findings->path.path_ns;
	struct eeg_trace *trace = phrases->trace;
	const char *holder;

	switch (finding->kind) {
	case EEG_FINDING_DEADLOCK:
		return deadlock_words(phrases, finding);
	case EEG_FINDING_STALL:
		return stall_words(phrases, &findings->stall);
	case EEG_FINDING_SPAWNING:
		return spawning_words(phrases, findings, percent);
	case EEG_FINDING_ABSENT_RANK:
		return eeg_absence_words(&findings->stuck, finding->absence);
	case EEG_FINDING_LATE_RANK:
		return eeg_straggler_words(trace, &findings->steps,
					   findings->steps.stragglers.items,
					   finding->part);
	case EEG_FINDING_STEPS:
	case EEG_FINDING_START_UP:
	case EEG_FINDING_ENDING:
		return eeg_pace_words(findings, finding);
	case EEG_FINDING_CAUSE:
		return cause_words(phrases, &findings->path, finding, percent);
	case EEG_FINDING_RECORDER:
		return eeg_format("%.0f%% of the %s (%s) went to EEG's own "
				  "recorder and not to the program, mostly %s.",
				  percent, eeg_extent_words(&findings->path),
				  eeg_duration_words(finding->ns).text,
				  overheads[finding->count]);
	case EEG_FINDING_OPAQUE:
		return opaque_words(phrases, &findings->path, finding, percent);
	case EEG_FINDING_WORKLOAD:
		return eeg_workload_words(trace, finding);
	case EEG_FINDING_SCATTERED:
		return scatter_words(phrases, &findings->path, finding,
				     percent);
	case EEG_FINDING_REQUESTS:
	case EEG_FINDING_SLOW_TAIL:
		return eeg_blame_words(&findings->serving.requests,
				       finding->blame, finding->blamed);
	case EEG_FINDING_UNFRAMED:
		return eeg_multiplexed_words(&findings->serving.requests);
	case EEG_FINDING_LOCK:
		holder = eeg_keep(phrases,
				  eeg_stack_words(trace, finding->stack));
		return eeg_format(
			*holder ? "Threads waited %s in all for the lock %s, "
				  "mostly while %s held it." :
				  "Threads waited %s in all for the lock %s.",
			eeg_duration_words(finding->ns).text,
			eeg_keep(phrases,
				 eeg_lock_words(
					 trace,
					 findings->locks.all.items->resource)),
			holder);
	default:
		return hang_words(phrases, &findings->stuck, finding);
	}
}

char *eeg_finding_words(const struct eeg_findings *findings,
			const struct eeg_finding *finding)
{
	struct eeg_phrases phrases = { .trace = findings->stuck.trace };

	return eeg_end_phrases(
		&phrases,
		eeg_format("%s%s",
			   eeg_keep(&phrases,
				    compose(&phrases, findings, finding)),
			   runtime_words(&phrases, findings, finding)));
}

const char *eeg_finding_section(const struct eeg_finding *finding)
{
	if (finding->workload && finding->workload->leads)
		return "functions";
	return finding->kind <= EEG_FINDING_AWAITED  ? "stuck" :
	       finding->kind <= EEG_FINDING_STEPS    ? "steps" :
	       finding->kind == EEG_FINDING_LOCK     ? "locks" :
	       finding->kind >= EEG_FINDING_REQUESTS ? "requests" :
						       "path";
}

const char *eeg_finding_unit(const struct eeg_finding *finding)
{
	return finding->kind <= EEG_FINDING_AWAITED  ? "hang" :
	       finding->kind <= EEG_FINDING_STEPS    ? "step" :
	       finding->kind >= EEG_FINDING_REQUESTS ? "request" :
						       "job";
}
