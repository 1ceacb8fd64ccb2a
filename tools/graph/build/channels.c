/* SPDX-License-Identifier: Apache-2.0 */
/* Waits on sockets, pipes and eventfds. */
#include <string.h>

#include "format/process_file.h"
#include "tools/graph/build/builder.h"
#include "tools/trace/attributes.h"
#include "tools/trace/peers.h"

/* No socket or pipe blocks its writer with less than this unread. */
#define SMALLEST_BUFFER 256

/* What happened at one end. */
struct end {
	struct eeg_moment
		first_unread; /* of its sends, since the peer last received */
	struct eeg_moment sent;
	struct eeg_moment made_room; /* a receive that left a backlog */
	struct eeg_moment closed;
	struct eeg_moment connected;
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint32_t sender; /* these are the latest threads */
	uint32_t receiver;
	bool spoke_last;
	bool was_accepted;
};

struct eeg_channels_state {
	struct end *ends;
	eeg_ref *peers;
	/* The latest connection that was made to each listener. */
	struct eeg_map callers;
	/* The latest wait that nothing explained: by channel, or by
	 * eeg_listener_key(). */
	eeg_waits starved;
	struct eeg_map starved_indexes;
	int64_t widest_skew_ns;
};

static bool wants_room(const struct eeg_wait *wait)
{
	return wait->flags & EEG_SEGMENT_FOR_ROOM;
}

static int64_t skew_of_host(const struct eeg_host *host)
{
	return host->error_bound_ns < 0 ?
		       EEG_SKEW_MAX_NS :
		       EEG_MIN(host->error_bound_ns, EEG_SKEW_MAX_NS);
}

struct eeg_channels_state *eeg_channels_new(struct eeg_trace *trace)
{
	struct eeg_channels_state *all = eeg_alloc(1, sizeof(*all));

	all->ends = eeg_alloc(trace->channels.count, sizeof(*all->ends));
	all->peers = eeg_find_peers(trace);
	for (eeg_ref row = 1; row < trace->hosts.count; row++)
		all->widest_skew_ns =
			EEG_MAX(all->widest_skew_ns,
				skew_of_host(&trace->hosts.rows[row]));
	return all;
}

static int64_t skew_of(const struct eeg_builder *builder, eeg_ref thread)
{
	const struct eeg_trace *trace = builder->trace;

	return skew_of_host(
		&trace->hosts.rows[eeg_process_of(trace, thread)->host]);
}

/* Alignment keeps a send before its receive, but not before the poll that saw
 * it. */
static bool feeds_starved(struct eeg_builder *builder, uint64_t key,
			  const struct eeg_moment *now)
{
	uint64_t index = eeg_map_get(&builder->channels->starved_indexes, key);
	struct eeg_wait *wait =
		index ? &builder->channels->starved.items[index - 1] : NULL;

	if (!wait || wait->waker.thread ||
	    eeg_process_of(builder->trace, wait->thread)->host ==
		    eeg_process_of(builder->trace, now->thread)->host ||
	    now->ts - wait->end > skew_of(builder, wait->thread) +
					  skew_of(builder, now->thread))
		return false;
	wait->waker = *now;
	wait->evidence = EEG_BY_CLOCK_ERROR;
	eeg_add_wakeup(builder, now,
		       (struct eeg_moment){ wait->id, wait->end,
					    (uint32_t)wait->thread, 0 },
		       wait->evidence);
	eeg_track_amend(builder, wait);
	return true;
}

static void note_starved(struct eeg_builder *builder, uint64_t key,
			 struct eeg_wait *wait)
{
	struct eeg_channels_state *all = builder->channels;
	struct eeg_wait *held;

	if (!wait->id || wait->kind == EEG_KIND_RECEIVE ||
	    builder->trace->hosts.count <= 2)
		return;
	held = eeg_list_entry(&all->starved, &all->starved_indexes, key, *wait);
	/* A quick accept must not take the caller from the poll that waited. */
	if (held->waker.thread ||
	    held->end - held->since < wait->end - wait->since ||
	    wait->end - held->end >
		    skew_of(builder, held->thread) + all->widest_skew_ns)
		*held = *wait;
	wait->may_be_amended = held->id == wait->id;
}

static void take_connection(struct eeg_builder *builder, eeg_ref channel,
			    const struct eeg_moment *now)
{
	struct eeg_channels_state *all = builder->channels;
	uint64_t key = eeg_listener_key(
		&builder->trace->channels.rows[all->peers[channel]]);

	all->ends[channel].sender = now->thread;
	if (!all->peers[channel] || feeds_starved(builder, key, now))
		return;
	all->ends[channel].connected = *now;
	eeg_map_put(&all->callers, key, channel);
}

static void take_transfer(struct eeg_builder *builder,
			  const struct eeg_event *event,
			  const struct eeg_moment *now)
{
	struct eeg_channels_state *all = builder->channels;
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[event->subject];
	struct end *end = &all->ends[event->subject],
		   *peer = &all->ends[all->peers[event->subject]];
	struct eeg_thread_state *thread = &builder->threads[event->thread];

	end->spoke_last = event->kind != EEG_KIND_RECEIVE;
	if (end->spoke_last) {
		end->sent = *now;
		feeds_starved(builder, all->peers[event->subject], now);
		end->sender = now->thread;
		end->sent_bytes += eeg_event_moved(event);
		if (!end->first_unread.thread)
			end->first_unread = *now;
		if (channel->origin == EEG_ORIGIN_CONNECTED)
			thread->request = event->subject;
		return;
	}
	if ((int64_t)(peer->sent_bytes - end->received_bytes) >
	    EEG_MAX(event->result, SMALLEST_BUFFER))
		end->made_room = *now;
	end->received_bytes += eeg_event_moved(event);
	peer->first_unread.thread = 0;
	thread->helper = 0;
}

static void note_server(struct eeg_builder *builder, eeg_ref process,
			int64_t ts)
{
	struct eeg_life *lives = builder->trace->lives.rows;
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref parent = of[process].parent;

	lives[process].traits |= EEG_TRAIT_ACCEPTS;
	if (parent &&
	    (builder->trace->processes.rows[process].remarks &
	     EEG_REMARK_FORKED) &&
	    of[parent].end_ts >= ts) {
		lives[process].traits |= EEG_TRAIT_IS_WORKER;
		lives[parent].traits |= EEG_TRAIT_HAS_WORKERS;
	}
}

void eeg_channels_feed(struct eeg_builder *builder,
		       const struct eeg_event *event)
{
	const struct eeg_moment moment = eeg_moment_of(event), *now = &moment;
	struct eeg_channels_state *all = builder->channels;
	uint64_t call = eeg_call_at(builder, event->site);

	if (event->kind == EEG_KIND_RECEIVE)
		all->ends[event->subject].receiver = now->thread;
	if (event->subject &&
	    (eeg_event_moved(event) ||
	     (event->kind == EEG_KIND_SEND && event->unfinished))) {
		take_transfer(builder, event, now);
	} else if (event->kind == EEG_KIND_CONNECT && event->extra) {
		struct eeg_moment arrival = moment;

		/* Its first try never reached the listener. */
		if (eeg_attribute_of(event, EEG_ATTRIBUTE_retransmitted))
			arrival.ts += event->dur;
		take_connection(builder, event->extra, &arrival);
	} else if (event->kind == EEG_KIND_ACCEPT) {
		all->ends[event->extra].receiver = now->thread;
		all->ends[event->extra].was_accepted = true;
		if (event->extra)
			note_server(builder, eeg_owner(builder, event->thread),
				    event->ts + event->dur);
	} else if (call == EEG_CALL_socket_found) {
		all->ends[event->subject].receiver = now->thread;
	} else if (call == EEG_CALL_close || call == EEG_CALL_shutdown) {
		all->ends[event->subject].closed = *now;
	}
}

/* End 0 if it is not known. */
static struct end *far_end(const struct eeg_builder *builder,
			   const struct eeg_wait *wait)
{
	return &builder->channels
			->ends[builder->channels->peers[wait->channel]];
}

/* Who would act at the other end. */
static eeg_ref partner_in(const struct eeg_builder *builder,
			  const struct eeg_wait *wait)
{
	const struct eeg_channels_state *all = builder->channels;
	eeg_ref peer = all->peers[wait->channel];
	const struct end *end = &all->ends[peer];
	eeg_ref first = wants_room(wait) || (!end->spoke_last &&
					     peer != wait->channel) ?
				end->receiver :
				end->sender;

	if (!first && peer != wait->channel)
		first = end->receiver | end->sender;
	return peer && first != wait->thread ? first : 0;
}

/* A child may use its end in ways that no hook sees, or not at all. */
static bool may_lead_to_child(const struct eeg_channel *channel)
{
	return channel->type == EEG_CHANNEL_PIPE ||
	       channel->origin == EEG_ORIGIN_PAIRED;
}

static void await_partner(struct eeg_builder *builder, struct eeg_wait *wait,
			  enum eeg_evidence_kind evidence)
{
	eeg_ref partner = partner_in(builder, wait),
		process = eeg_owner(builder, partner);

	if (builder->trace->processes.rows[process].ending != EEG_ENDING_EXIT ||
	    builder->kinship.of[process].end_ts >= wait->end)
		eeg_await(builder, partner, EEG_EDGE_AWAIT, evidence);
	if (!builder->awaited.count && !wants_room(wait) &&
	    may_lead_to_child(&builder->trace->channels.rows[wait->channel]))
		eeg_explain_by_child(builder, wait);
}

static void explain_unfinished(struct eeg_builder *builder,
			       struct eeg_wait *wait)
{
	eeg_ref request = builder->threads[wait->thread].request;
	const struct end *asked = &builder->channels->ends[request];

	if (!wait->channel && asked->spoke_last && !asked->closed.thread) {
		wait->channel = request;
		await_partner(builder, wait, EEG_BY_OPEN_REQUEST);
	} else if (!eeg_pipes_explain(builder, wait,
				      partner_in(builder, wait))) {
		await_partner(builder, wait, EEG_BY_LATEST_TRANSFER);
	}
}

/* A send that began before the wait counts if it can have taken that long to
 * arrive. */
static void weigh_send(struct eeg_wait *wait, const struct eeg_channel *channel,
		       struct eeg_moment send)
{
	int64_t waited_ns = wait->end - wait->since;
	bool travels = eeg_channel_is_networked(channel->type);

	send.ts = EEG_MIN(send.ts, wait->end);
	wait->was_ready = send.ts < wait->since;
	wait->waker = (struct eeg_moment){ 0 };
	wait->ready = send;
	if (send.thread != wait->thread &&
	    (!wait->was_ready || (travels && waited_ns >= EEG_IN_FLIGHT_NS &&
				  waited_ns >= wait->since - send.ts)))
		wait->waker = send;
}

static bool explain_by_send(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[wait->channel];
	struct end *peer = far_end(builder, wait);
	struct eeg_moment send = wait->waker;

	if (wait->kind == EEG_KIND_POLL)
		send = eeg_first_unread(builder->messages, wait->channel);
	else if (wait->result <= 0)
		return false;
	if (send.thread) {
		weigh_send(wait, channel, send);
		return true;
	}
	if (eeg_offer_waker(wait, &peer->first_unread,
			    EEG_BY_LATEST_TRANSFER) ||
	    eeg_offer_waker(wait, &peer->sent, EEG_BY_LATEST_TRANSFER)) {
		/* A receive that had to wait has taken that one. */
		if (wait->kind == EEG_KIND_RECEIVE)
			peer->first_unread.thread = 0;
		return true;
	}
	return false;
}

static bool explain_by_caller(struct eeg_builder *builder,
			      struct eeg_wait *wait)
{
	const struct eeg_channels_state *all = builder->channels;
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[wait->channel];
	bool listens = channel->origin == EEG_ORIGIN_FOUND &&
		       !channel->peer_port && !all->peers[wait->channel];
	eeg_ref caller = wait->kind == EEG_KIND_ACCEPT ?
				 all->peers[wait->extra] :
			 listens ? eeg_map_get(&all->callers,
					       eeg_listener_key(channel)) :
				   0;

	if (!caller || !all->ends[caller].connected.thread ||
	    (wait->kind == EEG_KIND_POLL &&
	     all->ends[all->peers[caller]].was_accepted)) {
		if (listens)
			note_starved(builder, eeg_listener_key(channel), wait);
		return false;
	}
	weigh_send(wait, channel, all->ends[caller].connected);
	return true;
}

/*
 * With nothing unread it was not waiting for room. An edge-triggered poll
 * reports only that, if another thread has taken the input that woke it.
 */
static bool is_edge_of_input(const struct eeg_builder *builder,
			     const struct eeg_wait *wait)
{
	const struct end *own = &builder->channels->ends[wait->channel],
			 *peer = far_end(builder, wait);

	return wants_room(wait) && wait->kind == EEG_KIND_POLL &&
	       peer->sent.thread && peer->sent.ts >= wait->since &&
	       peer->made_room.ts < wait->since &&
	       (int64_t)(own->sent_bytes - peer->received_bytes) <
		       SMALLEST_BUFFER;
}

/* Such a call found the end of the input waiting, whoever exited meanwhile. */
static bool finds_it_closed(const struct eeg_builder *builder,
			    const struct eeg_wait *wait, eeg_ref partner)
{
	const struct end *peer = far_end(builder, wait);

	return peer->closed.thread && peer->closed.ts >= peer->sent.ts &&
	       eeg_owner(builder, peer->closed.thread) ==
		       eeg_owner(builder, partner) &&
	       wait->end - wait->since < EEG_IN_FLIGHT_NS;
}

static bool explain_by_close(struct eeg_builder *builder, struct eeg_wait *wait,
			     eeg_ref partner)
{
	const struct end *peer = far_end(builder, wait);
	/* Bytes that went past the hooks are no end of file. */
	bool may_be_end = wait->kind == EEG_KIND_POLL || wait->result <= 0;
	const struct eeg_moment *ending =
		eeg_ending_of(builder, eeg_owner(builder, partner));

	if ((may_be_end && eeg_pipes_explain(builder, wait, partner)) ||
	    (peer != builder->channels->ends &&
	     eeg_offer_waker(wait, &peer->closed, EEG_BY_LATEST_CLOSE)))
		return true;
	if (!partner || finds_it_closed(builder, wait, partner))
		return false;
	return may_be_end && !peer->closed.thread ?
		       eeg_explain_by_ending(builder, wait, ending,
					     EEG_BY_LATEST_CLOSE) :
		       eeg_offer_waker(wait, ending, EEG_BY_LATEST_CLOSE);
}

static void explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[wait->channel];
	struct end *peer = far_end(builder, wait);
	eeg_ref partner = partner_in(builder, wait);

	/* A write that is interrupted returns what it wrote before it blocked.
	 */
	if ((wait->flags & EEG_SEGMENT_UNTIMED) && wants_room(wait) &&
	    !eeg_is_open(wait) && channel->type == EEG_CHANNEL_PIPE &&
	    peer->made_room.ts < wait->since)
		eeg_cut_short(wait);
	if (eeg_is_open(wait)) {
		explain_unfinished(builder, wait);
	} else if (channel->type == EEG_CHANNEL_OTHER) {
		if (strstr(eeg_string(builder->trace, channel->path),
			   "[signalfd]"))
			eeg_explain_by_signal(builder, wait);
	} else if (channel->type == EEG_CHANNEL_FILE ||
		   wait->kind == EEG_KIND_CONNECT) {
		return;
	} else if (is_edge_of_input(builder, wait)) {
		eeg_offer_waker(wait, &peer->sent, EEG_BY_LATEST_TRANSFER);
	} else if (wants_room(wait)) {
		if (builder->channels->peers[wait->channel])
			eeg_offer_waker(wait, &peer->made_room,
					EEG_BY_LATEST_TRANSFER);
		wait->was_ready = partner && !wait->waker.thread;
	} else if (!explain_by_caller(builder, wait) &&
		   !explain_by_send(builder, wait) &&
		   !explain_by_close(builder, wait, partner)) {
		await_partner(builder, wait, EEG_BY_LAST_USER);
		if (peer != builder->channels->ends)
			note_starved(builder, wait->channel, wait);
	}
}

void eeg_channels_explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	uint64_t type = builder->trace->channels.rows[wait->channel].type;

	explain(builder, wait);
	if (type == EEG_CHANNEL_TCP)
		eeg_tcp_explain(builder, wait,
				builder->channels->peers[wait->channel]);
	else if (wants_room(wait) && !wait->was_ready &&
		 (type == EEG_CHANNEL_PIPE || type == EEG_CHANNEL_UNIX_STREAM ||
		  type == EEG_CHANNEL_UNIX_DATAGRAM))
		wait->reason = EEG_REASON_FULL_PIPE;
}

void eeg_channels_free(struct eeg_channels_state *channels)
{
	eeg_map_free(&channels->callers);
	eeg_map_free(&channels->starved_indexes);
	eeg_list_free(&channels->starved);
	free(channels->ends);
	free(channels->peers);
	free(channels);
}
