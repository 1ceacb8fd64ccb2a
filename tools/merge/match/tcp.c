/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finding the two ends of each TCP connection. Ends are grouped by what they
 * must have in common, in rounds that assume ever more address translation
 * and in return ask for more agreement in what the ends did.
 */
#include <string.h>

#include "tools/import/address.h"
#include "tools/merge/match/match.h"

/* Larger groups are not searched pair by pair. */
#define MAX_COMPARISONS 4000000
/* How much talk must agree before two ends that share no address are paired. */
#define FINGERPRINT_CALLS 8

enum round {
	BY_ADDRESSES,
	BY_CLIENT_ADDRESS, /* the server's was translated */
	BY_CLIENT_PORT,	   /* and the client was masqueraded */
	BY_TOTALS,	   /* and its port changed too, or a proxy relayed */
	ROUNDS,
};

struct end {
	uint64_t key[6];
	bool second; /* which of a connection's two ends it is */
	eeg_ref channel;
};

struct pairing {
	struct eeg_traffic *traffic;
	struct eeg_hulls *hulls;
	enum round round;
	bool *paired;
	EEG_LIST(struct eeg_ends) certain;
};

static uint64_t bytes_of(const struct pairing *pairing, eeg_ref channel,
			 bool received)
{
	const struct eeg_journal *journal =
		pairing->traffic->channels[channel].sides[received];

	return journal ? journal->bytes : 0;
}

static bool talked_enough(const struct eeg_channel_use *use)
{
	return use->sides[0] && use->sides[0]->calls >= FINGERPRINT_CALLS &&
	       use->sides[1] && use->sides[1]->calls >= FINGERPRINT_CALLS;
}

static bool is_loopback(const struct eeg_trace *trace, eeg_ref channel)
{
	return eeg_is_loopback(
		eeg_string(trace, trace->channels.rows[channel].peer));
}

static void key_by_addresses(const struct eeg_trace *trace, struct end *end)
{
	const struct eeg_channel *channel = &trace->channels.rows[end->channel];
	uint64_t local = channel->local << 16 | (channel->local_port & 0xffff);
	uint64_t peer = channel->peer << 16 | (channel->peer_port & 0xffff);

	end->second = local > peer;
	end->key[0] = EEG_MIN(local, peer);
	end->key[1] = EEG_MAX(local, peer);
	if (channel->local == channel->peer ||
	    is_loopback(trace, end->channel)) {
		end->key[2] = channel->boot_id;
		end->key[3] = channel->net_namespace;
	}
}

static bool make_key(const struct pairing *pairing, struct end *end)
{
	const struct eeg_trace *trace = pairing->traffic->trace;
	const struct eeg_channel *channel = &trace->channels.rows[end->channel];
	bool server = channel->origin == EEG_ORIGIN_ACCEPTED;

	if (pairing->round == BY_ADDRESSES) {
		key_by_addresses(trace, end);
		return true;
	}
	end->second = server;
	if (pairing->round == BY_CLIENT_ADDRESS)
		end->key[0] = server ? channel->peer : channel->local;
	if (pairing->round != BY_TOTALS)
		end->key[1] = server ? channel->peer_port : channel->local_port;
	if (pairing->round != BY_CLIENT_ADDRESS) {
		end->key[2] = bytes_of(pairing, end->channel, server);
		end->key[3] = bytes_of(pairing, end->channel, !server);
	}
	return (server || channel->origin == EEG_ORIGIN_CONNECTED) &&
	       (pairing->round != BY_TOTALS ||
		talked_enough(&pairing->traffic->channels[end->channel]));
}

static int compare_ends(const void *left, const void *right, void *context)
{
	const struct eeg_channel_use *uses = context;
	const struct end *a = left, *b = right;
	int order = memcmp(a->key, b->key, sizeof(a->key));

	if (order)
		return order;
	if (a->second != b->second)
		return EEG_ORDER(a->second, b->second);
	return EEG_ORDER(uses[a->channel].first_ns, uses[b->channel].first_ns);
}

static bool totals_mirror(const struct pairing *pairing, eeg_ref a, eeg_ref b)
{
	return bytes_of(pairing, a, false) == bytes_of(pairing, b, true) &&
	       bytes_of(pairing, a, true) == bytes_of(pairing, b, false);
}

/* Whether nothing rules it out. */
static bool may_be_peers(const struct pairing *pairing, eeg_ref a, eeg_ref b)
{
	const struct eeg_trace *trace = pairing->traffic->trace;
	const struct eeg_channel *one = &trace->channels.rows[a];
	const struct eeg_channel *other = &trace->channels.rows[b];

	if (one->origin == other->origin && one->origin != EEG_ORIGIN_FOUND)
		return false;
	if (pairing->round == BY_ADDRESSES)
		return true;
	if (is_loopback(trace, a) && is_loopback(trace, b) &&
	    (one->boot_id != other->boot_id ||
	     one->net_namespace != other->net_namespace ||
	     pairing->round == BY_TOTALS))
		return false;
	return bytes_of(pairing, a, false) >= bytes_of(pairing, b, true) &&
	       bytes_of(pairing, b, false) >= bytes_of(pairing, a, true);
}

/* Whether something speaks for it, when there is a choice. */
static bool look_like_peers(const struct pairing *pairing, eeg_ref a, eeg_ref b)
{
	const struct eeg_channel_use *one = &pairing->traffic->channels[a];
	const struct eeg_channel_use *other = &pairing->traffic->channels[b];

	if (!may_be_peers(pairing, a, b))
		return false;
	if (one->host == other->host)
		return one->first_ns <= other->last_ns &&
		       other->first_ns <= one->last_ns;
	return totals_mirror(pairing, a, b);
}

static void pair(struct pairing *pairing, eeg_ref a, eeg_ref b)
{
	if (!may_be_peers(pairing, a, b))
		return;
	if (pairing->round == BY_ADDRESSES)
		eeg_list_add(&pairing->certain, (struct eeg_ends){ a, b });
	else if (!eeg_match_streams(pairing->traffic, pairing->hulls, a, b,
				    false))
		return;
	pairing->paired[a] = pairing->paired[b] = true;
}

/* Connections that reuse a pair of ports follow one another. */
static bool are_in_step(const struct pairing *pairing, const struct end *firsts,
			const struct end *seconds, size_t count)
{
	const struct eeg_channel_use *uses = pairing->traffic->channels;

	for (size_t i = 0; i < count; i++)
		if (uses[firsts[i].channel].host !=
			    uses[firsts->channel].host ||
		    uses[seconds[i].channel].host !=
			    uses[seconds->channel].host ||
		    (!totals_mirror(pairing, firsts[i].channel,
				    seconds[i].channel) &&
		     !look_like_peers(pairing, firsts[i].channel,
				      seconds[i].channel)))
			return false;
	return pairing->round != BY_TOTALS;
}

/* The one end among these that looks like the channel's peer, or 0. */
static eeg_ref sole_candidate(const struct pairing *pairing, eeg_ref channel,
			      const struct end *ends, size_t count)
{
	eeg_ref found = 0;

	for (size_t i = 0; i < count; i++) {
		if (!look_like_peers(pairing, channel, ends[i].channel))
			continue;
		if (found)
			return 0;
		found = ends[i].channel;
	}
	return found;
}

static void mark_ambiguous(struct pairing *pairing, const struct end *ends,
			   size_t count)
{
	for (size_t i = 0; i < 2 * count; i++) {
		eeg_ref channel = ends[i / 2].channel;
		struct eeg_journal *journal =
			pairing->traffic->channels[channel].sides[i % 2];

		if (journal && !pairing->paired[channel])
			journal->mismatches = EEG_MISMATCH_AMBIGUOUS;
	}
}

static void pair_group(struct pairing *pairing, const struct end *firsts,
		       size_t count)
{
	size_t first_count = 0, second_count;
	const struct end *seconds;

	while (first_count < count && !firsts[first_count].second)
		first_count++;
	seconds = firsts + first_count;
	second_count = count - first_count;
	if (!first_count || !second_count)
		return;
	if (first_count == second_count &&
	    (count == 2 ||
	     are_in_step(pairing, firsts, seconds, first_count))) {
		for (size_t i = 0; i < first_count; i++)
			pair(pairing, firsts[i].channel, seconds[i].channel);
		return;
	}
	for (size_t i = 0;
	     i < first_count && first_count * second_count <= MAX_COMPARISONS;
	     i++) {
		eeg_ref peer = sole_candidate(pairing, firsts[i].channel,
					      seconds, second_count);

		if (peer && sole_candidate(pairing, peer, firsts,
					   first_count) == firsts[i].channel)
			pair(pairing, firsts[i].channel, peer);
	}
	mark_ambiguous(pairing, firsts, count);
	/* Looser rounds would only be guessing among the same ends. */
	for (size_t i = 0; i < count; i++)
		pairing->paired[firsts[i].channel] = true;
}

void eeg_match_tcp(struct eeg_traffic *traffic, struct eeg_hulls *hulls)
{
	const struct eeg_trace *trace = traffic->trace;
	struct pairing pairing = {
		.traffic = traffic,
		.hulls = hulls,
		.paired = eeg_alloc(trace->channels.count, sizeof(bool)),
	};
	EEG_LIST(struct end) ends = { 0 };

	for (; pairing.round < ROUNDS; pairing.round++) {
		ends.count = 0;
		eeg_for_each_row(channel, &trace->channels) {
			struct end end = { .channel = eeg_row_number(
						   &trace->channels, channel) };

			if (channel->type == EEG_CHANNEL_TCP &&
			    channel->peer_port &&
			    traffic->channels[end.channel].host &&
			    !pairing.paired[end.channel] &&
			    make_key(&pairing, &end))
				eeg_list_add(&ends, end);
		}
		eeg_list_sort_with(&ends, compare_ends, traffic->channels);
		for (size_t from = 0, to = 0; from < ends.count; from = to) {
			while (to < ends.count &&
			       !memcmp(ends.items[from].key, ends.items[to].key,
				       sizeof(ends.items->key)))
				to++;
			pair_group(&pairing, ends.items + from, to - from);
		}
		eeg_match_certain_streams(traffic, hulls, pairing.certain.items,
					  pairing.certain.count);
		eeg_list_free(&pairing.certain);
	}
	eeg_list_free(&ends);
	free(pairing.paired);
}
