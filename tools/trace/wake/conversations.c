/* SPDX-License-Identifier: Apache-2.0 */
/* Waits on sockets, pipes and eventfds. */
#include <string.h>

#include "tools/trace/wake/peers.h"
#include "tools/trace/wake/state.h"

/* No socket or pipe blocks its writer with less than this unread. */
#define SMALLEST_BUFFER 256
/* A wait this long for bytes that were already sent was for the network. */
#define IN_FLIGHT_NS 1000000
/* However poorly clocks are aligned, a send this long after a wait did not end
 * it. */
#define SKEW_MAX_NS 10000000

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

struct eeg_conversations {
	struct end *ends;
	eeg_ref *peers;
	/* The latest connection that was made to each listener. */
	struct eeg_map callers;
	/* The latest wait that nothing explained: by channel, or by
	 * listener_key(). */
	eeg_waits starved;
	struct eeg_map starved_indexes;
	int64_t widest_skew_ns;
};

static int64_t skew_of_host(const struct eeg_host *host)
{
	return host->error_bound_ns < 0 ?
		       SKEW_MAX_NS :
		       EEG_MIN(host->error_bound_ns, SKEW_MAX_NS);
}

struct eeg_conversations *eeg_conversations_new(struct eeg_trace *trace)
{
	struct eeg_conversations *all = eeg_alloc(1, sizeof(*all));

	all->ends = eeg_alloc(trace->channels.count, sizeof(*all->ends));
	all->peers = eeg_find_peers(trace);
	for (eeg_ref row = 1; row < trace->hosts.count; row++)
		all->widest_skew_ns =
			EEG_MAX(all->widest_skew_ns,
				skew_of_host(&trace->hosts.rows[row]));
	return all;
}

/* The same for a listener and the channels that it accepts. */
static uint64_t listener_key(const struct eeg_channel *channel)
{
	return eeg_pair_key(channel->boot_id << 32 ^ channel->net_namespace,
			    channel->path << 16 | channel->local_port);
}

static int64_t skew_of(const struct eeg_wake_linker *linker, eeg_ref thread)
{
	const struct eeg_trace *trace = linker->trace;

	return skew_of_host(
		&trace->hosts.rows[eeg_process_of(trace, thread)->host]);
}

/* Alignment keeps a send before its receive, but not before the poll that saw
 * it. */
static bool feeds_starved(struct eeg_wake_linker *linker, uint64_t key,
			  const struct eeg_moment *now)
{
	uint64_t index =
		eeg_map_get(&linker->conversations->starved_indexes, key);
	struct eeg_wait *wait =
		index ? &linker->conversations->starved.items[index - 1] : NULL;

	if (!wait || wait->is_amended ||
	    eeg_process_of(linker->trace, wait->thread)->host ==
		    eeg_process_of(linker->trace, now->thread)->host ||
	    now->ts - wait->end > skew_of(linker, wait->thread) +
					  skew_of(linker, now->thread))
		return false;
	wait->is_amended = true;
	wait->waker = *now;
	eeg_add_wakeup(linker, now, wait->id, wait->thread, wait->end);
	eeg_list_add(&linker->results->waits, *wait);
	return true;
}

static void note_starved(struct eeg_wake_linker *linker, uint64_t key,
			 const struct eeg_wait *wait)
{
	struct eeg_conversations *all = linker->conversations;
	struct eeg_wait *held;

	if (!wait->id || wait->kind == EEG_KIND_RECEIVE ||
	    linker->trace->hosts.count <= 2)
		return;
	held = eeg_list_entry(&all->starved, &all->starved_indexes, key, *wait);
	/* A quick accept must not take the caller from the poll that waited. */
	if (held->is_amended ||
	    held->end - held->since < wait->end - wait->since ||
	    wait->end - held->end >
		    skew_of(linker, held->thread) + all->widest_skew_ns)
		*held = *wait;
}

static void take_connection(struct eeg_wake_linker *linker, eeg_ref channel,
			    const struct eeg_moment *now)
{
	struct eeg_conversations *all = linker->conversations;
	uint64_t key = listener_key(
		&linker->trace->channels.rows[all->peers[channel]]);

	all->ends[channel].sender = now->thread;
	if (!all->peers[channel] || feeds_starved(linker, key, now))
		return;
	all->ends[channel].connected = *now;
	eeg_map_put(&all->callers, key, channel);
}

static void take_transfer(struct eeg_wake_linker *linker,
			  const struct eeg_event *event,
			  const struct eeg_moment *now)
{
	struct eeg_conversations *all = linker->conversations;
	const struct eeg_channel *channel =
		&linker->trace->channels.rows[event->subject];
	struct end *end = &all->ends[event->subject],
		   *peer = &all->ends[all->peers[event->subject]];
	struct eeg_thread_state *thread = &linker->threads[event->thread];

	end->spoke_last = event->kind != EEG_KIND_RECEIVE;
	if (end->spoke_last) {
		end->sent = *now;
		feeds_starved(linker, all->peers[event->subject], now);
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

void eeg_conversations_feed(struct eeg_wake_linker *linker,
			    const struct eeg_event *event,
			    const struct eeg_moment *now)
{
	struct eeg_conversations *all = linker->conversations;
	uint64_t call = eeg_call_at(linker, event->site);

	if (event->kind == EEG_KIND_RECEIVE)
		all->ends[event->subject].receiver = now->thread;
	if (event->subject &&
	    (eeg_event_moved(event) ||
	     (event->kind == EEG_KIND_SEND && event->unfinished))) {
		take_transfer(linker, event, now);
	} else if (event->kind == EEG_KIND_CONNECT && event->extra) {
		take_connection(linker, event->extra, now);
	} else if (event->kind == EEG_KIND_ACCEPT) {
		all->ends[event->extra].receiver = now->thread;
		all->ends[event->extra].was_accepted = true;
	} else if (call == EEG_CALL_close || call == EEG_CALL_shutdown) {
		all->ends[event->subject].closed = *now;
	}
}

/* End 0 if it is not known. */
static struct end *far_end(const struct eeg_wake_linker *linker,
			   const struct eeg_wait *wait)
{
	return &linker->conversations
			->ends[linker->conversations->peers[wait->channel]];
}

/* Who would act at the other end. */
static eeg_ref partner_in(const struct eeg_wake_linker *linker,
			  const struct eeg_wait *wait)
{
	const struct eeg_conversations *all = linker->conversations;
	eeg_ref peer = all->peers[wait->channel];
	const struct end *end = &all->ends[peer];
	eeg_ref first =
		wait->outward || (!end->spoke_last && peer != wait->channel) ?
			end->receiver :
			end->sender;

	if (!first && peer != wait->channel)
		first = end->receiver | end->sender;
	return peer && first != wait->thread ? first : 0;
}

/* A child may use its end through stdio, which no hook sees, or not at all. */
static bool may_lead_to_child(const struct eeg_channel *channel)
{
	return channel->type == EEG_CHANNEL_PIPE ||
	       channel->origin == EEG_ORIGIN_PAIRED;
}

static void explain_unfinished(struct eeg_wake_linker *linker,
			       struct eeg_wait *wait)
{
	eeg_ref request = linker->threads[wait->thread].request;

	if (!wait->channel && linker->conversations->ends[request].spoke_last &&
	    !linker->conversations->ends[request].closed.thread) {
		wait->channel = request;
		wait->is_guess = true;
	}
	wait->awaited = partner_in(linker, wait);
	if (!wait->awaited &&
	    may_lead_to_child(&linker->trace->channels.rows[wait->channel]) &&
	    !wait->outward)
		eeg_explain_by_child(linker, wait);
}

/* A send that began before the wait counts if it can have taken that long to
 * arrive. */
static void weigh_send(struct eeg_wait *wait, const struct eeg_channel *channel,
		       struct eeg_moment send)
{
	int64_t waited_ns = wait->end - wait->since;
	bool travels = eeg_channel_is_networked(channel->type);

	wait->was_sent = send.ts < wait->since;
	wait->waker = (struct eeg_moment){ 0 };
	if (send.thread != wait->thread &&
	    (!wait->was_sent || (travels && waited_ns >= IN_FLIGHT_NS &&
				 waited_ns >= wait->since - send.ts)))
		wait->waker = send;
}

static bool explain_by_send(struct eeg_wake_linker *linker,
			    struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&linker->trace->channels.rows[wait->channel];
	struct end *peer = far_end(linker, wait);
	struct eeg_moment send = wait->waker;

	if (wait->kind == EEG_KIND_POLL)
		send = eeg_linker_first_unread(linker->messages, wait->channel);
	else if (wait->result <= 0)
		return false;
	if (send.thread) {
		weigh_send(wait, channel, send);
		return true;
	}
	if (eeg_offer_waker(wait, &peer->first_unread) ||
	    eeg_offer_waker(wait, &peer->sent)) {
		/* A receive that had to wait has taken that one. */
		if (wait->kind == EEG_KIND_RECEIVE)
			peer->first_unread.thread = 0;
		return true;
	}
	return false;
}

static bool explain_by_caller(struct eeg_wake_linker *linker,
			      struct eeg_wait *wait)
{
	const struct eeg_conversations *all = linker->conversations;
	const struct eeg_channel *channel =
		&linker->trace->channels.rows[wait->channel];
	bool listens = channel->origin == EEG_ORIGIN_FOUND &&
		       !channel->peer_port && !all->peers[wait->channel];
	eeg_ref caller =
		wait->kind == EEG_KIND_ACCEPT ? all->peers[wait->extra] :
		listens ? eeg_map_get(&all->callers, listener_key(channel)) :
			  0;

	if (!caller || !all->ends[caller].connected.thread ||
	    (wait->kind == EEG_KIND_POLL &&
	     all->ends[all->peers[caller]].was_accepted)) {
		if (listens)
			note_starved(linker, listener_key(channel), wait);
		return false;
	}
	weigh_send(wait, channel, all->ends[caller].connected);
	return true;
}

/*
 * With nothing unread it was not waiting for room. An edge-triggered poll
 * reports only that, if another thread has taken the input that woke it.
 */
static bool is_edge_of_input(const struct eeg_wake_linker *linker,
			     const struct eeg_wait *wait)
{
	const struct end *own = &linker->conversations->ends[wait->channel],
			 *peer = far_end(linker, wait);

	return wait->outward && wait->kind == EEG_KIND_POLL &&
	       peer->sent.thread && peer->sent.ts >= wait->since &&
	       peer->made_room.ts < wait->since &&
	       (int64_t)(own->sent_bytes - peer->received_bytes) <
		       SMALLEST_BUFFER;
}

/* Such a call found the end of the input waiting, whoever exited meanwhile. */
static bool finds_it_closed(const struct eeg_wake_linker *linker,
			    const struct eeg_wait *wait, eeg_ref partner)
{
	const struct end *peer = far_end(linker, wait);

	return peer->closed.thread && peer->closed.ts >= peer->sent.ts &&
	       eeg_owner(linker, peer->closed.thread) ==
		       eeg_owner(linker, partner) &&
	       wait->end - wait->since < IN_FLIGHT_NS;
}

void eeg_conversations_explain(struct eeg_wake_linker *linker,
			       struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&linker->trace->channels.rows[wait->channel];
	struct end *peer = far_end(linker, wait);
	eeg_ref partner = partner_in(linker, wait);

	if (wait->unfinished) {
		explain_unfinished(linker, wait);
	} else if (channel->type == EEG_CHANNEL_OTHER) {
		if (strstr(eeg_string(linker->trace, channel->path),
			   "[signalfd]"))
			eeg_explain_by_signal(linker, wait);
	} else if (channel->type == EEG_CHANNEL_FILE ||
		   wait->kind == EEG_KIND_CONNECT) {
		return;
	} else if (is_edge_of_input(linker, wait)) {
		eeg_offer_waker(wait, &peer->sent);
	} else if (wait->outward) {
		if (linker->conversations->peers[wait->channel])
			eeg_offer_waker(wait, &peer->made_room);
		wait->was_sent = partner && !wait->waker.thread;
	} else if (!explain_by_caller(linker, wait) &&
		   !explain_by_send(linker, wait) &&
		   !(peer != linker->conversations->ends &&
		     eeg_offer_waker(wait, &peer->closed)) &&
		   !(partner && !finds_it_closed(linker, wait, partner) &&
		     eeg_offer_waker(
			     wait,
			     eeg_ending_of(linker,
					   eeg_owner(linker, partner))))) {
		wait->awaited = partner;
		wait->is_guess = true;
		if (peer != linker->conversations->ends)
			note_starved(linker, wait->channel, wait);
		if (!partner && may_lead_to_child(channel))
			eeg_explain_by_child(linker, wait);
	}
}

void eeg_conversations_free(struct eeg_conversations *conversations)
{
	eeg_map_free(&conversations->callers);
	eeg_map_free(&conversations->starved_indexes);
	eeg_list_free(&conversations->starved);
	free(conversations->ends);
	free(conversations->peers);
	free(conversations);
}
