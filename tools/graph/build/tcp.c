/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Why bytes were late on a TCP connection. The end that can tell is the
 * sender's, which is often not the one that waited:
 *
 *   server   send head  send body (held)  |--------- recv ---------
 *   client   |-- recv --|------------- recv, 40 ms -----------|
 */
#include "tools/graph/build/builder.h"
#include "tools/trace/attributes.h"

/* The recorder looks at one send in each such time. */
#define LOOK_NS 1000000
/* No retransmission is quicker. */
#define STALL_NS 20000000

struct span {
	int64_t from;
	int64_t to;
};

struct end {
	int64_t held_ts; /* of the latest send that Nagle's algorithm held */
	struct span
		holding; /* a wait that was mostly over before that had left */
	struct span retransmitted; /* the latest call in which that happened */
	struct span blocked;	   /* by the peer's window */
	bool has_sent;
};

struct eeg_tcp_state {
	struct end *ends;
	struct eeg_map
		overflows; /* by listener: when its queue was last full */
};

struct eeg_tcp_state *eeg_tcp_new(const struct eeg_trace *trace)
{
	struct eeg_tcp_state *tcp = eeg_alloc(1, sizeof(*tcp));

	tcp->ends = eeg_alloc(trace->channels.count, sizeof(*tcp->ends));
	return tcp;
}

void eeg_tcp_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	bool is_in_extra =
		event->kind == EEG_KIND_CONNECT || event->kind == EEG_KIND_POLL;
	struct end *end =
		&builder->tcp
			 ->ends[is_in_extra ? event->extra : event->subject];
	struct span call = { event->ts, event->ts + event->dur };

	end->has_sent |= event->kind == EEG_KIND_SEND;
	if (!event->details_size)
		return;
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_nagle) &&
	    event->kind == EEG_KIND_SEND)
		end->held_ts = event->ts;
	else if (eeg_attribute_of(event, EEG_ATTRIBUTE_nagle))
		end->holding = call;
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_retransmitted))
		end->retransmitted = call;
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_window_full))
		end->blocked = call;
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_accept_queue_full))
		eeg_map_put(
			&builder->tcp->overflows,
			eeg_listener_key(
				&builder->trace->channels.rows[event->subject]),
			(uint64_t)call.to);
}

static bool overlaps(struct span span, int64_t from, int64_t to)
{
	return span.to && span.from < to && span.to > from;
}

/* A connection that was never accepted has no peer, but may be to this machine.
 */
static bool found_queue_full(const struct eeg_builder *builder,
			     const struct eeg_wait *wait, eeg_ref peer)
{
	struct eeg_channel listener =
		builder->trace->channels.rows[peer ? peer : wait->channel];

	listener.local_port = peer ? listener.local_port : listener.peer_port;
	return (int64_t)eeg_map_get(&builder->tcp->overflows,
				    eeg_listener_key(&listener)) > wait->since;
}

void eeg_tcp_explain(struct eeg_builder *builder, struct eeg_wait *wait,
		     eeg_ref peer)
{
	const struct end *own = &builder->tcp->ends[wait->channel],
			 *far = &builder->tcp->ends[peer];
	bool is_sending = wait->kind == EEG_KIND_CONNECT ||
			  (wait->flags & EEG_SEGMENT_FOR_ROOM);
	int64_t sent_ts = wait->waker.thread ? wait->waker.ts : wait->since,
		ns = wait->end - sent_ts;
	const struct end *sender =
		wait->waker.thread && !is_sending ? far : own;

	if (overlaps(own->blocked, wait->since, wait->end) && is_sending)
		wait->reason = EEG_REASON_FULL_WINDOW;
	else if (ns >= STALL_NS &&
		 overlaps(sender->retransmitted, sent_ts, wait->end))
		wait->reason = !is_sending || own->has_sent ?
				       EEG_REASON_RETRANSMISSION :
			       found_queue_full(builder, wait, peer) ?
				       EEG_REASON_ACCEPT_QUEUE :
				       EEG_REASON_LOST_SYN;
	else if (ns >= LOOK_NS && !is_sending && sender->held_ts &&
		 llabs(sent_ts - sender->held_ts) <= LOOK_NS &&
		 (wait->waker.thread ||
		  overlaps(own->holding, wait->since, wait->end)))
		wait->reason = EEG_REASON_NAGLE;
}

void eeg_tcp_free(struct eeg_tcp_state *tcp)
{
	eeg_map_free(&tcp->overflows);
	free(tcp->ends);
	free(tcp);
}
