/* SPDX-License-Identifier: Apache-2.0 */
/* States and causes, as people read them. */
#include <string.h>

#include "tools/analysis/stacks.h"
#include "tools/render/sentences.h"

/* Doubts about less of the path than this go unsaid. */
#define DOUBT_DIVISOR 100

static const struct {
	const char *name;
	const char *words;
} states[EEG_STATES] = {
	[EEG_STATE_RUNNING] = { "running", "running" },
	[EEG_STATE_CPU] = { "cpu", "waiting for a CPU" },
	[EEG_STATE_LOCK] = { "lock", "waiting for a lock" },
	[EEG_STATE_NETWORK] = { "network", "waiting for the network" },
	[EEG_STATE_DISK] = { "disk", "waiting for the disk" },
	[EEG_STATE_SLEEP] = { "sleep", "sleeping" },
	[EEG_STATE_DEVICE] = { "device", "waiting for a device" },
	[EEG_STATE_UNTRACED] = { "untraced", "waiting for an untraced peer" },
	[EEG_STATE_UNKNOWN] = { "unknown", "for an unknown cause" },
	[EEG_STATE_RECORDER] = { "recorder", "in EEG's own recorder" },
};

const char *eeg_state_name(enum eeg_state state)
{
	return states[state].name;
}

const char *eeg_state_words(enum eeg_state state)
{
	return states[state].words;
}

const char *eeg_cause_state_words(const struct eeg_cause *cause)
{
	static const char *const reasons[EEG_REASONS] = {
		[EEG_REASON_THROTTLED] = "throttled by its cgroup's CPU quota",
		[EEG_REASON_UNSEEN] = "blocked",
		[EEG_REASON_COLLECTOR] = "collecting garbage",
		[EEG_REASON_COMPILER] = "tracing or compiling a function",
		[EEG_REASON_CHECKPOINT] = "saving a checkpoint",
		[EEG_REASON_ANOMALY_MODE] =
			"saving stacks for autograd's anomaly detection",
		[EEG_REASON_PAGE_FAULTS] = "waiting for pages from the disk",
		[EEG_REASON_RETRANSMISSION] =
			"waiting for TCP to send a lost packet again",
		[EEG_REASON_LOST_SYN] =
			"waiting for TCP to try connecting again",
		[EEG_REASON_ACCEPT_QUEUE] = ("waiting to connect to a server "
					     "whose accept queue was full"),
		[EEG_REASON_FULL_WINDOW] =
			"waiting for a peer that did not read",
		[EEG_REASON_FULL_PIPE] = ("writing to a full pipe or socket, "
					  "whose reader was slow,"),
	};

	if (cause->reason == EEG_REASON_NAGLE &&
	    cause->state == EEG_STATE_NETWORK)
		return "whose bytes Nagle's algorithm held back";
	if (reasons[cause->reason])
		return reasons[cause->reason];
	return cause->state == EEG_STATE_RUNNING &&
			       cause->basis == EEG_BASIS_SAMPLE ?
		       "computing" :
		       states[cause->state].words;
}

/* The calls on either side say where the time lies, but not whose it is. */
static char *unseen_words(const struct eeg_trace *trace,
			  const struct eeg_cause *cause, const char *state,
			  const char *place)
{
	char *earlier = eeg_stack_words(
		     trace, trace->sites.rows[cause->earlier_site].stack),
	     *words = earlier && strcmp(earlier, place) != 0 ?
			      eeg_format("%s in code that EEG did not see, "
					 "between %s and %s",
					 state, earlier, place) :
			      eeg_format(cause->basis == EEG_BASIS_BEFORE ?
						 "%s in code that EEG did not "
						 "see, until %s called %s" :
						 "%s in code that EEG did not "
						 "see, after %s called %s",
					 state, place,
					 eeg_site_name(trace, cause->site));

	free(earlier);
	return words;
}

static char *device_words(const struct eeg_cause *cause, const char *work,
			  const char *place)
{
	return eeg_format(
		cause->basis == EEG_BASIS_BEFORE ?
			"waiting for a device to start %s, launched in %s" :
		cause->basis == EEG_BASIS_AFTER ?
			"waiting to learn that %s had finished, launched in "
			"%s" :
			"waiting for a device to run %s, launched in %s",
		work, place);
}

static char *place_words(const struct eeg_trace *trace,
			 const struct eeg_cause *cause, const char *place)
{
	enum eeg_kind kind = eeg_site_call(trace, cause->site)->kind;
	const char *name = eeg_call_words(trace, cause->site),
		   *state = eeg_cause_state_words(cause);

	if (cause->state == EEG_STATE_RECORDER)
		return eeg_format("%s", state);
	if (cause->reason == EEG_REASON_SUSPENDED)
		return eeg_format(
			"suspended while the event loop was idle. EEG cannot "
			"tell what was awaited; a timer would look so");
	if (eeg_is_chore(cause->reason))
		return eeg_format(eeg_has_own_source(trace, cause->stack) ?
					  "%s, set off in %s" :
					  "%s",
				  state, place);
	if (kind == EEG_KIND_DEVICE_WORK)
		return device_words(cause, name, place);
	if (cause->basis == EEG_BASIS_NONE)
		return eeg_format(cause->state == EEG_STATE_UNKNOWN &&
						  !cause->reason ?
					  "%s, outside the recording" :
					  "%s, in no recorded call",
				  state);
	if (kind == EEG_KIND_LIFE)
		return eeg_format(cause->basis == EEG_BASIS_BEFORE ?
					  "%s to start %s" :
					  "%s in %s",
				  state, place);
	if (eeg_site_is(trace, cause->site, EEG_IS_GIL) &&
	    cause->basis == EEG_BASIS_INSIDE)
		return eeg_format("waiting for the GIL in %s", place);
	if (eeg_is_unseen(cause))
		return unseen_words(trace, cause, state, place);
	if (kind == EEG_KIND_TASK)
		return eeg_format("%s in %s",
				  cause->state == EEG_STATE_SLEEP ?
					  "awaiting a timer" :
					  state,
				  place);
	if (kind == EEG_KIND_LOOKUP)
		return eeg_format(
			"waiting for a name look-up, as by DNS, in %s, at %s",
			place, name);
	if (kind == EEG_KIND_RING && cause->state == EEG_STATE_UNTRACED)
		return eeg_format(
			"waiting for I/O that it gave to io_uring, in %s",
			place);
	if (kind == EEG_KIND_OPEN && cause->state == EEG_STATE_UNKNOWN)
		return eeg_format("opening a file in %s, which may be a FIFO "
				  "with no other end",
				  place);
	if (kind == EEG_KIND_SPAN)
		return eeg_format("%s in %s, called from %s", state, name,
				  place);
	if (kind == EEG_KIND_SLEEP && cause->state == EEG_STATE_LOCK)
		return eeg_format("waiting for SQLite's lock in %s", place);
	if (kind == EEG_KIND_SLEEP || kind == EEG_KIND_SAMPLE ||
	    !strcmp(name, "Thread.sleep"))
		return eeg_format("%s in %s", state, place);
	return eeg_format("%s in %s, at %s",
			  cause->state == EEG_STATE_SLEEP ?
				  "waiting out a time-out" :
				  state,
			  place, name);
}

/* A framework's own thread has no frames to name it by. */
static char *work_words(const struct eeg_trace *trace,
			const struct eeg_cause *cause)
{
	if (eeg_site_is(trace, cause->site, EEG_IS_COLLECTIVE) &&
	    !eeg_site_is(trace, cause->site, EEG_IS_MPI) &&
	    cause->basis == EEG_BASIS_INSIDE)
		return eeg_format("communicating in %s",
				  eeg_site_name(trace, cause->site));
	return eeg_format(
		"%s %s %s", states[cause->state].words,
		cause->state == EEG_STATE_CPU &&
				eeg_site_is(trace, cause->site, EEG_IS_TASK) ?
			"to start a" :
		cause->basis == EEG_BASIS_BEFORE ? "before" :
		cause->basis == EEG_BASIS_AFTER	 ? "after" :
						   "in",
		eeg_site_name(trace, cause->site));
}

/* Frees both. */
static char *with_clause(char *words, const char *format, char *subject)
{
	char *whole = subject ? eeg_format(format, words, subject) : words;

	if (subject)
		free(words);
	free(subject);
	return whole;
}

char *eeg_cause_words(const struct eeg_trace *trace,
		      const struct eeg_cause *cause)
{
	char *place = eeg_stack_words(trace, cause->stack),
	     *words =
		     !place && eeg_site_is(trace, cause->site,
					   EEG_IS_FRAMEWORK) ?
			     work_words(trace, cause) :
			     place_words(trace, cause,
					 place ? place : "an unknown function");

	free(place);
	if (!eeg_is_unseen(cause))
		words = with_clause(
			words, "%s, called from %s",
			eeg_caller_words(trace, cause->site, cause->stack,
					 cause->state == EEG_STATE_SLEEP));
	/* The user's line has no sleep in it, and this may say why there was
	 * one. */
	if (cause->state == EEG_STATE_SLEEP &&
	    eeg_site_call(trace, cause->site)->kind == EEG_KIND_SLEEP)
		words = with_clause(words, "%s, inside %s",
				    eeg_package_words(trace, cause->stack));
	words = with_clause(words, "%s, while importing %s",
			    eeg_import_words(trace, cause->stack));
	words = with_clause(
		words, "%s, in a pool's thread that %s woke",
		eeg_stack_words(trace, trace->sites.rows[cause->giver].stack));
	return with_clause(
		words, "%s, much of it taken by %s",
		cause->preemptor ?
			eeg_format("%s", eeg_string(trace, cause->preemptor)) :
			NULL);
}

eeg_diagnostics eeg_path_doubts(const struct eeg_path *path)
{
	static const struct {
		const char *kind;
		const char *format;
	} doubts[EEG_DOUBTS] = {
		[EEG_DOUBT_GAP] = { "gap",
				    "%s of the path falls where a process was "
				    "not recording, and is shown as unknown." },
		[EEG_DOUBT_CLOCK] = { "clock", "Clock error could move up to "
					       "%s between the network and the "
					       "hosts at its ends." },
		[EEG_DOUBT_GUESS] = { "guess",
				      "For %s no record says which thread was "
				      "awaited or held the lock, so the path "
				      "follows the likeliest." },
		[EEG_DOUBT_POLLED] = { "schedstat",
				       "%s of waiting for a CPU is estimated "
				       "from schedstat, not placed exactly." },
		[EEG_DOUBT_UNWATCHED] = { "unwatched",
					  "%s is called running because no "
					  "recorded call was waiting. It may "
					  "include waiting for a CPU or in "
					  "calls that no hook sees, since its "
					  "process took no samples; eeg-record "
					  "tells these apart." },
		[EEG_DOUBT_REFUTED] = { "not_running",
					"At least %s of the running time was "
					"not on a CPU, going by the processes' "
					"own totals." },
	};
	eeg_diagnostics all = { 0 };

	for (int i = EEG_DOUBT_NONE + 1; i < EEG_DOUBTS; i++)
		if (path->doubt_ns[i] > path->path_ns / DOUBT_DIVISOR)
			eeg_list_add(
				&all,
				(struct eeg_diagnostic){
					doubts[i].kind,
					eeg_format(doubts[i].format,
						   eeg_duration_words(
							   path->doubt_ns[i])
							   .text),
					false });
	return all;
}

const char *eeg_extent_words(const struct eeg_path *path)
{
	return path->is_request ? "average request" :
	       path->is_window	? "window" :
				  "run";
}

const char *eeg_remedy_words(const struct eeg_cause *cause)
{
	switch (cause->reason) {
	case EEG_REASON_NAGLE:
		return cause->state == EEG_STATE_NETWORK ?
			       " They waited for the peer's delayed ACK: send "
			       "them in one call, or set TCP_NODELAY." :
			       " Nagle's algorithm held back the end of its "
			       "request: send that in one call, or set "
			       "TCP_NODELAY.";
	case EEG_REASON_LOST_SYN:
		return " The network lost the first try, or the server's "
		       "accept queue was full.";
	case EEG_REASON_ACCEPT_QUEUE:
		return " The server must accept sooner, or listen with a "
		       "larger backlog.";
	case EEG_REASON_FULL_WINDOW:
		return " Its receive window was full, so it is the peer that "
		       "must read faster.";
	default:
		return "";
	}
}
