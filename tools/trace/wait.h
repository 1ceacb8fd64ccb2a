/* SPDX-License-Identifier: Apache-2.0 */
/* The wait: a call that blocked, with what ended it or what it is waiting for.
 */
#ifndef EEG_TOOLS_TRACE_WAIT_H
#define EEG_TOOLS_TRACE_WAIT_H

#include "tools/trace/link.h"

struct eeg_wait {
	uint64_t id; /* 0 if its event is not wanted */
	eeg_ref thread;
	eeg_ref site;
	enum eeg_kind kind;
	int64_t since; /* where the fruitless tries that led up to it began */
	int64_t ts;
	int64_t end;
	/* The event's own. */
	uint64_t subject;
	int64_t result;
	uint64_t extra;
	eeg_ref rival; /* a string, of a thread off its CPU */
	bool unfinished;
	bool fruitless;	 /* it timed out, or had nothing to give */
	bool nested;	 /* in another wait of its thread's */
	bool is_amended; /* it was given before, but clock error had put its
			    waker after its end */

	eeg_ref channel;
	bool outward;	  /* it waited for room in the channel */
	bool was_sent;	  /* what it got was on its way before it began */
	eeg_ref nap;	  /* the site of a sleep since the last fruitless try */
	uint32_t object;  /* numbers the locks and the like, from 1 */
	uint32_t meeting; /* the wake linker's own */
	eeg_ref made_at; /* the site that initialised a lock, if it was recorded
			  */

	struct eeg_moment waker;  /* its thread is 0 if nothing is known to have
				     ended it */
	struct eeg_moment relock; /* the later release of a condition's mutex */
	/* Without a waker: the thread that it depends on, or 0. */
	eeg_ref awaited;
	bool is_guess;
	/* Unfinished only: the thread to which this one passed its latest
	 * input. */
	eeg_ref helper;
};

/* Whether its thread has handed work on, and waits only for more or for
 * `asker`. */
static inline bool eeg_has_passed_on(const struct eeg_wait *wait, eeg_ref asker)
{
	return wait->helper && wait->helper != asker &&
	       wait->kind != EEG_KIND_LOCK && wait->kind != EEG_KIND_SLEEP &&
	       (!wait->awaited || wait->awaited == asker ||
		(wait->is_guess && !wait->channel));
}

/* A lock that was held while another thread waited for it. */
struct eeg_hold {
	uint32_t object;
	eeg_ref thread;
	eeg_ref site; /* of the acquire, or else of the release; 0 if neither is
			 known */
	int64_t from;
	int64_t to;
	int64_t waited_ns; /* by all waiters together, since the last release */
	bool is_lower_bound;
};

/* One rank's part in a collective. Those of one come together, in order of
 * arrival. */
struct eeg_member {
	struct eeg_moment arrival;
	uint32_t process;
	uint32_t place;	      /* from 0 */
	uint32_t size;	      /* how many came */
	int64_t end;	      /* INT64_MAX if it never left */
	int64_t waited_until; /* the last arrival while it was there */
};

typedef EEG_LIST(struct eeg_member) eeg_members;
typedef EEG_LIST(struct eeg_wait) eeg_waits;
typedef EEG_LIST(struct eeg_hold) eeg_holds;

#endif
