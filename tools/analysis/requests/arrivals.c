/* SPDX-License-Identifier: Apache-2.0 */
/*
 * When a request came to its server's host, which may be long before it was
 * read.
 *
 *   socket        arrives..........
 *   thread   ==== other work ======|read|== the request ==|write|
 *
 * TCP tells how long the bytes lay, but only in the kernel's ticks. A poll that
 * they woke tells it exactly, and is preferred if the two agree.
 */
#include "tools/analysis/requests/cutter.h"

/* A call that took less did not wait for its client. */
#define BLOCKED_NS 100000
/* The recorder asks TCP only about the first of receives that are this close.
 */
#define BURST_NS 2000000
#define TICK_MAX_NS 10000000

void eeg_note_readiness(struct eeg_cutter *cutter,
			const struct eeg_event *event)
{
	struct eeg_server_thread *thread = &cutter->threads[event->thread];
	struct eeg_line *line =
		&cutter->lines[event->kind == EEG_KIND_POLL && event->extra ?
				       event->extra :
				       eeg_channel_under(event)];
	bool is_served = line->role == EEG_ROLE_SERVER;

	if (event->kind == EEG_KIND_ACCEPT ||
	    (event->kind == EEG_KIND_POLL && (!event->subject || is_served)) ||
	    (event->kind == EEG_KIND_RECEIVE && is_served)) {
		thread->idle_ts = event->ts;
		if (event->dur >= BLOCKED_NS)
			thread->woke_ts = event->ts + event->dur;
	}
	if (!is_served)
		return;
	if (event->kind == EEG_KIND_SEND) {
		line->sent_ts = event->ts;
		line->received_ts = 0;
	} else if (event->kind == EEG_KIND_RECEIVE && event->result <= 0) {
		line->ready_ts = 0;
	} else if (event->kind == EEG_KIND_POLL && event->extra &&
		   !eeg_attribute_of(event, EEG_ATTRIBUTE_writable)) {
		line->ready_ts = line->ready_ts ? line->ready_ts :
						  event->ts + event->dur;
		line->polled_by = event->subject ? line->polled_by :
						   (uint32_t)event->thread;
	}
}

static int64_t common_divisor(int64_t a, int64_t b)
{
	while (b) {
		int64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

void eeg_note_arrival(struct eeg_cutter *cutter, struct eeg_line *line,
		      const struct eeg_event *event)
{
	int64_t end = event->ts + event->dur,
		unread_ns = (int64_t)EEG_MIN(
			eeg_attribute_of(event, EEG_ATTRIBUTE_unread_ns),
			(uint64_t)EEG_TIME_LIMIT),
		arrived = end - unread_ns,
		woke_ts = cutter->threads[event->thread].woke_ts, tick_ns;

	cutter->tick_ns = common_divisor(cutter->tick_ns, unread_ns);
	tick_ns = EEG_MIN(cutter->tick_ns, TICK_MAX_NS);
	if (line->ready_ts && line->ready_ts <= end) {
		if (arrived + tick_ns >= line->ready_ts)
			arrived = line->ready_ts;
	} else if (arrived < woke_ts && arrived + tick_ns >= woke_ts &&
		   woke_ts <= end) {
		arrived = woke_ts;
	}
	if (arrived < line->sent_ts && arrived + tick_ns >= line->sent_ts)
		arrived = EEG_MIN(line->sent_ts, end);
	if (line->received_ts && end - line->received_ts < BURST_NS)
		arrived = EEG_MIN(arrived, line->arrived_ts);
	if (line->polled_by == event->thread)
		cutter->figures->thread_traits[event->thread] |=
			EEG_THREAD_LOOPS;
	line->arrived_ts = arrived;
	line->received_ts = end;
	line->ready_ts = 0;
}
