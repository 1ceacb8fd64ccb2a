/* SPDX-License-Identifier: Apache-2.0 */
/* Where requests spent their time, as sentences. */
#include <inttypes.h>

#include "tools/analysis/places.h"
#include "tools/analysis/stacks.h"
#include "tools/render/phrases.h"
#include "tools/trace/services.h"

/* A smaller share of a cause that was queueing goes unsaid. */
#define QUEUE_DIVISOR 5
/* So does less than this for each request, which may be only the kernel's tick.
 */
#define QUEUE_MIN_NS 1000000
/* Threads that worked for this share of the time were all busy. */
#define BUSY_SHARE 0.7

struct telling {
	struct eeg_phrases phrases;
	const struct eeg_requests *requests;
	const struct eeg_blame *blame;
	const struct eeg_blamed *blamed;
};

#define SAY(telling, ...) eeg_keep(&(telling)->phrases, eeg_format(__VA_ARGS__))

static double percent_of(int64_t part, int64_t whole)
{
	return 100 * (double)part / (double)EEG_MAX(whole, 1);
}

/* How many were at it on average, by Little's law. */
static double at_a_time(const struct telling *telling, int64_t ns)
{
	const struct eeg_service *service = telling->blame->service;

	return (double)ns /
	       (double)EEG_MAX(service->last_ts - service->first_ts, 1);
}

static const char *process_words(struct telling *telling)
{
	const struct eeg_trace *trace = telling->phrases.trace;

	return eeg_keep(
		&telling->phrases,
		eeg_process_words(
			trace,
			eeg_process_of(trace, telling->blamed->cause.thread)));
}

/* Whether the thread is of that process's program, on its host. */
static bool is_like(const struct eeg_trace *trace, eeg_ref thread,
		    eeg_ref process)
{
	return eeg_process_of(trace, thread)->name ==
		       trace->processes.rows[process].name &&
	       eeg_process_of(trace, thread)->host ==
		       trace->processes.rows[process].host;
}

static const char *own_words(struct telling *telling)
{
	const struct eeg_trace *trace = telling->phrases.trace;
	const struct eeg_cause *cause = &telling->blamed->cause;
	const struct eeg_channel *channel =
		&trace->channels.rows[cause->channel];

	if (cause->reason == EEG_REASON_NAGLE &&
	    cause->state == EEG_STATE_NETWORK)
		return SAY(telling,
			   "in %s, waiting while Nagle's algorithm held back "
			   "its bytes",
			   eeg_place_words(&telling->phrases, cause->site));
	if (cause->state != EEG_STATE_UNTRACED || cause->reason ||
	    !eeg_channel_is_connection(channel->type))
		return eeg_keep(&telling->phrases,
				eeg_cause_words(trace, cause));
	return SAY(
		telling, "in %s, waiting for %s",
		eeg_place_words(&telling->phrases, cause->site),
		channel->origin == EEG_ORIGIN_ACCEPTED ?
			"a client to send more" :
			SAY(telling, "an untraced peer at %s",
			    eeg_keep(&telling->phrases,
				     eeg_channel_name(trace, cause->channel))));
}

/* Without the gate; `told` is the process that the sentence is about so far.
 * Another program's insides are named only where they say something. */
static const char *root_words(struct telling *telling, eeg_ref told)
{
	const struct eeg_blamed *blamed = telling->blamed;
	const struct eeg_cause *cause = &blamed->cause;
	bool is_plain =
		cause->reason ||
		(!eeg_is_unseen(cause) && blamed->stack == cause->stack) ||
		(cause->state == EEG_STATE_RUNNING && !eeg_is_unseen(cause) &&
		 blamed->cause_ns > blamed->ns / EEG_SCATTER_DIVISOR);
	const char *where =
		is_like(telling->phrases.trace, cause->thread, told) ?
			"" :
			SAY(telling, "waiting for %s, which was ",
			    process_words(telling));

	if (blamed->is_scattered)
		return SAY(
			telling,
			"%s%s in many places; the largest, with %.0f%%, was %s",
			where,
			cause->state == EEG_STATE_RUNNING ?
				"computing" :
				eeg_state_words(cause->state),
			percent_of(blamed->cause_ns, blamed->whole_ns),
			own_words(telling));
	if (!cause->asker || cause->asker == cause->gate.site ||
	    (eeg_is_chore(cause->reason) && !*where &&
	     eeg_has_own_source(telling->phrases.trace, cause->stack)))
		return SAY(telling, "%s%s", where, own_words(telling));
	if (cause->via)
		return SAY(
			telling,
			"in %s, waiting for %s. That was held up, as by a "
			"lock, by %s, which was %s",
			eeg_place_words(&telling->phrases, cause->asker),
			eeg_keep(&telling->phrases,
				 eeg_process_words(
					 telling->phrases.trace,
					 eeg_process_of(telling->phrases.trace,
							cause->via))),
			eeg_keep(&telling->phrases,
				 eeg_thread_words(telling->phrases.trace,
						  cause->thread,
						  cause->longest.ts)),
			own_words(telling));
	return SAY(telling, "in %s, waiting for %s, which was %s",
		   eeg_place_words(&telling->phrases, cause->asker),
		   process_words(telling),
		   is_plain ? own_words(telling) :
			      SAY(telling, "mostly %s",
				  cause->state == EEG_STATE_RUNNING ?
					  "computing" :
				  cause->state == EEG_STATE_UNKNOWN ?
					  "waiting, for an unknown cause" :
					  eeg_cause_state_words(cause)));
}

static bool is_pool(const struct telling *telling)
{
	const struct eeg_hop *gate = &telling->blamed->cause.gate;

	return gate->site && !gate->is_lock &&
	       (telling->requests->thread_traits[gate->waker] &
		EEG_THREAD_ANSWERS);
}

static const char *what_words(struct telling *telling)
{
	struct eeg_phrases *phrases = &telling->phrases;
	const struct eeg_hop *gate = &telling->blamed->cause.gate;
	eeg_ref told = telling->blame->service->process;
	const char *where = "", *place, *object;

	/* A framework's wait for the thread that runs the user's code adds
	 * nothing. */
	if (!gate->site ||
	    (!gate->is_lock && !is_pool(telling) &&
	     !eeg_has_own_source(
		     phrases->trace,
		     phrases->trace->sites.rows[gate->site].stack) &&
	     eeg_has_own_source(phrases->trace, telling->blamed->cause.stack)))
		return root_words(telling, told);
	if (!is_like(phrases->trace, gate->waiter, told)) {
		told = phrases->trace->threads.rows[gate->waiter].process;
		where = SAY(telling, "waiting for %s, which was ",
			    eeg_keep(phrases, eeg_process_words(
						      phrases->trace,
						      &phrases->trace->processes
							       .rows[told])));
	}
	/* Any line may wait for the GIL. */
	place = eeg_site_is(phrases->trace, gate->site, EEG_IS_GIL) ?
			where :
			SAY(telling, "%sin %s, ", where,
			    eeg_place_words(phrases, gate->site));
	object =
		eeg_site_is(phrases->trace, gate->site, EEG_IS_GIL) ?
			"the GIL" :
		gate->resource ?
			SAY(telling, "the lock %s",
			    eeg_keep(phrases, eeg_lock_words(phrases->trace,
							     gate->resource))) :
		gate->is_lock	 ? "a lock" :
		is_pool(telling) ? "their turn at a pool, or the like, that "
				   "other requests held" :
				   "another thread";
	if (!gate->waker)
		return SAY(telling, "%swaiting for %s; EEG cannot tell %s",
			   place, object,
			   gate->is_lock ? "who held it" : "which");
	return SAY(telling, "%swaiting for %s. %s %s", place, object,
		   gate->is_lock || is_pool(telling) ? "Its holder was" :
						       "That thread was",
		   root_words(telling, told));
}

static const char *queue_words(struct telling *telling)
{
	const struct eeg_blamed *blamed = telling->blamed;
	const struct eeg_cause *cause = &blamed->cause;
	uint64_t count = blamed->slowest ? blamed->slowest :
					   telling->blame->service->count;
	double percent = percent_of(blamed->queued_ns, blamed->ns);
	bool is_loop = telling->requests->thread_traits[cause->queue] &
		       EEG_THREAD_LOOPS;
	struct eeg_words workers =
		eeg_plural_words(blamed->workers, "worker", "workers");

	if (blamed->queued_ns <= blamed->ns / QUEUE_DIVISOR ||
	    (double)blamed->queued_ns <
		    QUEUE_MIN_NS * (double)count *
			    EEG_MAX(blamed->serial_calls, 1))
		return "";
	/* More workers would only wait for the same lock. */
	if (cause->gate.site || cause->state == EEG_STATE_CPU ||
	    (!is_loop &&
	     blamed->freed_ns - blamed->ns > blamed->ns / QUEUE_DIVISOR))
		return SAY(
			telling,
			" %.0f%% of it is requests that were queued meanwhile.",
			percent);
	if (is_loop)
		return SAY(telling,
			   " It blocked %s event loop: %.0f%% of it is "
			   "requests that lay unread meanwhile.",
			   is_like(telling->phrases.trace, cause->queue,
				   telling->blame->service->process) ?
				   "the" :
				   "that service's",
			   percent);
	if (cause->state == EEG_STATE_UNTRACED &&
	    telling->phrases.trace->channels.rows[cause->channel].origin ==
		    EEG_ORIGIN_ACCEPTED)
		return SAY(
			telling,
			" %.0f%% of it is requests that were queued while "
			"other clients' open connections held the server's %s.",
			percent, workers.text);
	return SAY(telling,
		   " %.0f%% of it is requests that were queued meanwhile%s.",
		   percent,
		   at_a_time(telling, blamed->busy_ns) <
				   BUSY_SHARE * (double)blamed->workers ?
			   "" :
			   SAY(telling,
			       ": the pool is too small, with %s busy and %.1f "
			       "requests waiting on average",
			       workers.text,
			       at_a_time(telling, blamed->waiting_ns)));
}

static const char *pool_words(struct telling *telling)
{
	const struct eeg_blamed *blamed = telling->blamed;
	const struct eeg_hop *gate = &blamed->cause.gate;
	double waiting = at_a_time(telling, blamed->ns);

	if (!gate->waker || gate->is_lock || blamed->is_tail)
		return "";
	if (is_pool(telling))
		return SAY(telling, " On average %.1f requests were waiting%s.",
			   waiting,
			   blamed->connections &&
					   blamed->connections <
						   telling->blame->threads ?
				   SAY(telling, " for %s to %s",
				       eeg_plural_words(blamed->connections,
							"connection",
							"connections")
					       .text,
				       eeg_string(telling->phrases.trace,
						  blamed->callee)) :
				   "");
	return waiting > 1.5 * (double)blamed->threads ?
		       SAY(telling,
			   " On average %.1f requests were waiting for a pool "
			   "of %s.",
			   waiting,
			   eeg_plural_words(blamed->threads, "thread",
					    "threads")
				   .text) :
		       "";
}

static const char *calls_words(struct telling *telling)
{
	const struct eeg_blamed *blamed = telling->blamed;
	struct eeg_frame_walk own, caller;
	const char *from = "";

	if (blamed->serial_calls < EEG_SERIAL_CALLS_MIN ||
	    blamed->calls_were_told ||
	    !eeg_find_own_frame(&own, telling->phrases.trace,
				blamed->calling_stack))
		return "";
	for (caller = own; !*from && eeg_frame_next(&caller);)
		if (*caller.file && eeg_is_own_frame(&caller))
			from = SAY(telling,
				   ", called from %s (%s:%" PRIu64 "),",
				   caller.function, eeg_leaf_name(caller.file),
				   caller.line);
	return SAY(telling,
		   " For each request, %s%s made %.0f calls to %s, one after "
		   "another (N+1).",
		   own.function, from, blamed->serial_calls,
		   eeg_string(telling->phrases.trace, blamed->callee));
}

static const char *slowest_words(struct telling *telling)
{
	uint64_t count = telling->blamed->slowest;

	return SAY(telling, count > 1 ? "slowest %s" : "slowest",
		   eeg_count_words(count).text);
}

static const char *opening_words(struct telling *telling)
{
	const struct eeg_service *service = telling->blame->service;
	const struct eeg_blamed *blamed = telling->blamed;
	double percent = percent_of(blamed->ns, blamed->whole_ns);

	if (blamed->is_tail)
		return SAY(telling,
			   blamed->slowest > 1 ?
				   "The %s of the %s requests took %s or more. "
				   "%.0f%% of their time was spent" :
				   "The %s of the %s requests took %s. %.0f%% "
				   "of its time was spent",
			   slowest_words(telling),
			   eeg_count_words(service->count).text,
			   eeg_duration_words(blamed->slowest_ns).text,
			   percent);
	if (blamed != telling->blame->worst.items)
		return SAY(telling, "%.0f%% of the requests' time was spent",
			   percent);
	if (service->count == 1)
		return SAY(telling,
			   "The one request to %s took %s. %.0f%% of its time "
			   "was spent",
			   eeg_string(telling->phrases.trace, service->name),
			   eeg_duration_words(service->total_ns).text, percent);
	return SAY(
		telling,
		"%s to %s took %s (p50) and %s (p99)%s. %.0f%% of their time "
		"was spent",
		eeg_plural_words(service->latency.count, "request", "requests")
			.text,
		eeg_string(telling->phrases.trace, service->name),
		eeg_duration_words(eeg_percentile(&service->latency, 50)).text,
		eeg_duration_words(eeg_percentile(&service->latency, 99)).text,
		service->stuck ?
			SAY(telling, ", and %s never answered",
			    eeg_plural_words(service->stuck, "was", "were")
				    .text) :
			"",
		percent);
}

static const char *closing_words(struct telling *telling)
{
	const struct eeg_service *service = telling->blame->service;
	const struct eeg_blamed *blamed = telling->blamed;
	int64_t count = (int64_t)service->count;

	if (blamed->is_tail)
		return "";
	if (blamed->slowest)
		return SAY(telling,
			   " That time was mostly in the %s, which took %s%s.",
			   slowest_words(telling),
			   eeg_duration_words(blamed->slowest_ns).text,
			   blamed->slowest > 1 ? " or more" : "");
	if (blamed != telling->blame->worst.items || blamed->is_scattered ||
	    blamed->cause.state == EEG_STATE_UNKNOWN)
		return "";
	return SAY(telling, " Without it, the mean of %s would be about %s.",
		   eeg_duration_words(service->total_ns / count).text,
		   eeg_duration_words(
			   EEG_MAX(service->total_ns - blamed->freed_ns, 0) /
			   count)
			   .text);
}

char *eeg_blamed_words(const struct eeg_requests *requests,
		       const struct eeg_blame *blame,
		       const struct eeg_blamed *blamed)
{
	struct telling telling = {
		{ .trace = requests->trace }, requests, blame, blamed
	};

	return eeg_end_phrases(&telling.phrases,
			       eeg_format("%s", what_words(&telling)));
}

char *eeg_blame_words(const struct eeg_requests *requests,
		      const struct eeg_blame *blame,
		      const struct eeg_blamed *blamed)
{
	struct telling telling = {
		{ .trace = requests->trace }, requests, blame, blamed
	};

	return eeg_end_phrases(
		&telling.phrases,
		eeg_format("%s %s.%s%s%s%s%s", opening_words(&telling),
			   what_words(&telling),
			   eeg_remedy_words(&blamed->cause),
			   queue_words(&telling), pool_words(&telling),
			   calls_words(&telling), closing_words(&telling)));
}

char *eeg_multiplexed_words(const struct eeg_requests *requests)
{
	char *who = eeg_process_words(
		     requests->trace,
		     eeg_process_of(requests->trace, requests->multiplexer)),
	     *words = eeg_format(
		     "EEG cannot tell how long requests took on %s, such as "
		     "one to %s, because answers there need not follow "
		     "requests one for one. "
		     "That is so for WebSockets and subscriptions; and for "
		     "HTTP/2 that began unrecorded, or under a TLS library "
		     "other than a shared OpenSSL.",
		     eeg_plural_words(requests->multiplexed, "connection",
				      "connections")
			     .text,
		     who);

	free(who);
	return words;
}
