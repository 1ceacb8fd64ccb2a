/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A program that polls, or waits with a short time-out, waits in many calls.
 * They count as one wait, which begins at the first.
 */
#include "tools/graph/build/builder.h"

/* What a thread may do between tries, on average and at most, and still be
 * waiting. */
#define USUAL_GAP_NS 100000
#define LONGEST_GAP_NS 20000000

static bool reaches(const struct eeg_streak *streak, int64_t ts)
{
	int64_t busy_ns = ts - streak->since - streak->waited_ns;

	return streak->site && ts - streak->until <= LONGEST_GAP_NS &&
	       busy_ns <= (int64_t)streak->tries * USUAL_GAP_NS +
				  streak->waited_ns / 4;
}

static void add_try(struct eeg_streak *streaks, const struct eeg_event *event,
		    uint64_t id)
{
	struct eeg_streak *streak =
		streaks[0].site == event->site ? &streaks[0] :
		streaks[1].site == event->site ||
				streaks[1].until < streaks[0].until ?
						 &streaks[1] :
						 &streaks[0];

	if (streak->site != event->site || !reaches(streak, event->ts))
		*streak = (struct eeg_streak){ .site = event->site,
					       .since = event->ts };
	streak->last_id = id;
	streak->tries++;
	streak->until = event->ts + event->dur;
	streak->waited_ns += event->dur;
	streak->sleep = 0;
}

struct eeg_streak eeg_streaks_take(struct eeg_thread_state *thread,
				   const struct eeg_event *event,
				   bool timed_out)
{
	struct eeg_streak ended = { 0 };

	if (timed_out) {
		add_try(thread->streaks, event, event->id);
		return ended;
	}
	for (struct eeg_streak *streak = thread->streaks;
	     streak < thread->streaks + EEG_COUNT_OF(thread->streaks);
	     streak++) {
		bool goes_on = reaches(streak, event->ts);

		if (goes_on && event->kind == EEG_KIND_SLEEP &&
		    !streak->sleep) {
			streak->until = event->ts + event->dur;
			streak->waited_ns += event->dur;
			streak->sleep = event->site;
			continue;
		}
		if (goes_on && streak->site == event->site)
			ended = *streak;
		streak->site = 0;
		streak->until = 0;
	}
	return ended;
}

const struct eeg_streak *eeg_streak_at(const struct eeg_thread_state *thread,
				       int64_t ts)
{
	const struct eeg_streak *streak =
		&thread->streaks[thread->streaks[1].tries >
				 thread->streaks[0].tries];

	return streak->tries > 2 && reaches(streak, ts) ? streak : NULL;
}

int64_t eeg_streaks_start(const struct eeg_thread_state *thread, int64_t ts)
{
	int64_t start = INT64_MAX;

	for (size_t i = 0; i < EEG_COUNT_OF(thread->streaks); i++)
		if (reaches(&thread->streaks[i], ts))
			start = EEG_MIN(start, thread->streaks[i].since);
	return start;
}
