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

/* A server's next receive tells when an answer that Nagle's algorithm held had
 * left. */
static void note_departure(struct eeg_cutter *cutter,
			   const struct eeg_line *line,
			   const struct eeg_event *event)
{
	uint64_t ago_ns = eeg_attribute_of(event, EEG_ATTRIBUTE_sent_ago_ns);
	struct eeg_served *request = eeg_served(
		cutter->work,
		ago_ns ? eeg_index_of(cutter->work, line->latest) : 0);
	int64_t held_ns = event->ts + event->dur -
			  (int64_t)(ago_ns % EEG_TIME_LIMIT) -
			  request->server.end;

	if (request->server.last_thread && !request->client.thread &&
	    held_ns > TICK_MAX_NS)
		request->held_ns = held_ns;
}

/* A pool's worker may poll its one client too, but clients then come to it from
 * other threads. */
static void vote_on_loop(struct eeg_cutter *cutter, struct eeg_line *line,
			 eeg_ref row)
{
	struct eeg_server_thread *thread = &cutter->threads[row];
	uint8_t *traits = &cutter->figures->thread_traits[row];

	if (line->polled_by &&
	    (line->polled_by != row || (line->user && line->user != row)))
		thread->loop_votes--;
	else if (line->polled_by && (line->user || thread->accepts))
		thread->loop_votes++;

	thread->has_many |= thread->line && thread->line != line &&
			    !thread->line->is_closed;
	thread->line = line;
	line->user = (uint32_t)row;
	*traits = (*traits & ~EEG_THREAD_LOOPS) |
		  (thread->loop_votes > 0 &&
				   (thread->has_many || thread->accepts) ?
			   EEG_THREAD_LOOPS :
			   0);
}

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
	thread->accepts |= event->kind == EEG_KIND_ACCEPT;
	if (!is_served)
		return;
	if (event->kind == EEG_KIND_RECEIVE)
		note_departure(cutter, line, event);
	if (event->kind == EEG_KIND_SEND) {
		line->sent_ts = event->ts;
		line->received_ts = 0;
	} else if (event->kind == EEG_KIND_RECEIVE && event->result <= 0) {
		line->ready_ts = 0;
	} else if (event->kind == EEG_KIND_POLL && event->extra &&
		   !eeg_attribute_of(event, EEG_ATTRIBUTE_writable)) {
		line->ready_ts = line->ready_ts ? line->ready_ts :
						  event->ts + event->dur;
		if (!event->subject && line->polled_by &&
		    line->polled_by != event->thread)
			line->user = line->polled_by;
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
	vote_on_loop(cutter, line, event->thread);
	line->arrived_ts = arrived;
	line->received_ts = end;
	line->ready_ts = 0;
}
