/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Matching datagrams by their digests. Those that are alike are told apart by
 * where they went and then, only if none was lost, by their order.
 */
#include "tools/import/address.h"
#include "tools/merge/match/match.h"

/* Below this size, unrelated programs may well send the same bytes. */
#define DISTINCTIVE_BYTES 16

struct matcher {
	struct eeg_traffic *traffic;
	struct eeg_hulls *hulls;
	EEG_LIST(struct eeg_match) matches;
};

static const struct eeg_channel *
channel_of(const struct eeg_trace *trace, const struct eeg_seen_datagram *seen)
{
	return &trace->channels.rows[seen->side / 2];
}

static struct eeg_journal *journal_of(const struct matcher *matcher,
				      const struct eeg_seen_datagram *seen)
{
	return matcher->traffic->channels[seen->side / 2].sides[seen->side % 2];
}

/* A port, or the inode of one of a pair of Unix sockets, or 0. */
static uint64_t destination(const struct eeg_trace *trace,
			    const struct eeg_seen_datagram *seen)
{
	const struct eeg_channel *channel = channel_of(trace, seen);

	if (channel->type == EEG_CHANNEL_UDP)
		return seen->to_port;
	if (channel->origin != EEG_ORIGIN_PAIRED)
		return 0;
	return (seen->side % 2 ? channel->inode : channel->peer_inode) << 16;
}

static int compare_seen(const void *left, const void *right, void *trace)
{
	const struct eeg_seen_datagram *a = left, *b = right;

	if (a->digest != b->digest)
		return EEG_ORDER(a->digest, b->digest);
	if (destination(trace, a) != destination(trace, b))
		return EEG_ORDER(destination(trace, a), destination(trace, b));
	if (a->side % 2 != b->side % 2)
		return EEG_ORDER(a->side % 2, b->side % 2);
	return a->position != b->position ?
		       EEG_ORDER(a->position, b->position) :
		       EEG_ORDER(a->side, b->side);
}

static bool can_reach(const struct eeg_trace *trace,
		      const struct eeg_seen_datagram *sent,
		      const struct eeg_seen_datagram *received)
{
	const struct eeg_channel *from = channel_of(trace, sent);
	const struct eeg_channel *to = channel_of(trace, received);

	if (from->type != to->type ||
	    (sent->host == received->host &&
	     received->time_ns + EEG_SAME_CLOCK_TOLERANCE_NS < sent->time_ns))
		return false;
	if (from->type != EEG_CHANNEL_UDP)
		return from->boot_id == to->boot_id;
	if (eeg_is_loopback(eeg_string(trace, sent->to_address)))
		return from->boot_id == to->boot_id &&
		       from->net_namespace == to->net_namespace;
	return sent->to_address == received->to_address ||
	       (sent->to_port == received->to_port &&
		eeg_is_wildcard(eeg_string(trace, received->to_address))) ||
	       sent->size >= DISTINCTIVE_BYTES;
}

static void add_match(struct matcher *matcher,
		      const struct eeg_seen_datagram *sent,
		      const struct eeg_seen_datagram *received)
{
	struct eeg_journal *sends = journal_of(matcher, sent);
	struct eeg_journal *receives = journal_of(matcher, received);

	if (!can_reach(matcher->traffic->trace, sent, received))
		return;
	eeg_list_add(&matcher->matches,
		     (struct eeg_match){ sent->side / 2, sent->position,
					 received->side / 2, received->position,
					 1 });
	sends->matched_bytes += sent->size;
	receives->matched_bytes += received->size;
	sends->peer_process = receives->process;
	receives->peer_process = sends->process;
	if (sent->host != received->host)
		eeg_hull_add(eeg_hull_between(matcher->hulls, sent->host,
					      received->host),
			     sent->time_ns, received->time_ns);
}

/* The same bytes to the same place: sends first, each side in order. */
static void match_alike(struct matcher *matcher,
			const struct eeg_seen_datagram *group, size_t count)
{
	size_t half = count / 2;
	bool in_step = count % 2 == 0;

	if (group->side % 2 || group[count - 1].side % 2 == 0)
		return;
	for (size_t i = 0; i < half && in_step; i++)
		in_step = group[i].side == group->side &&
			  group[half + i].side == group[count - 1].side;
	for (size_t i = 0; i < half && in_step; i++)
		add_match(matcher, &group[i], &group[half + i]);
	for (size_t i = 0; i < count && !in_step; i++)
		journal_of(matcher, &group[i])->mismatches |=
			EEG_MISMATCH_AMBIGUOUS;
}

static void match_digest(struct matcher *matcher,
			 const struct eeg_seen_datagram *group, size_t count)
{
	const struct eeg_trace *trace = matcher->traffic->trace;

	/* Unique in the whole trace: found even if its port was translated. */
	if (count == 2 && group[0].side % 2 != group[1].side % 2 &&
	    group->size >= DISTINCTIVE_BYTES) {
		add_match(matcher, &group[group->side % 2],
			  &group[1 - group->side % 2]);
		return;
	}
	for (size_t from = 0, to = 0; from < count; from = to) {
		while (to < count && destination(trace, &group[to]) ==
					     destination(trace, &group[from]))
			to++;
		match_alike(matcher, group + from, to - from);
	}
}

static int compare_matches(const void *left, const void *right)
{
	const struct eeg_match *a = left, *b = right;

	return a->sender != b->sender ?
		       EEG_ORDER(a->sender, b->sender) :
		       EEG_ORDER(a->send_position, b->send_position);
}

static void store_runs(struct matcher *matcher)
{
	struct eeg_trace *trace = matcher->traffic->trace;
	eeg_ref last = 0;

	eeg_list_sort(&matcher->matches, compare_matches);
	eeg_for_each(match, &matcher->matches) {
		struct eeg_match *run = &trace->matches.rows[last];

		if (run->sender == match->sender &&
		    run->receiver == match->receiver &&
		    run->send_position + run->length == match->send_position &&
		    run->receive_position + run->length ==
			    match->receive_position)
			run->length++;
		else
			last = eeg_table_append(&trace->matches.any, match);
	}
}

void eeg_match_datagrams(struct eeg_traffic *traffic, struct eeg_hulls *hulls)
{
	struct matcher matcher = { .traffic = traffic, .hulls = hulls };
	const struct eeg_seen_datagram *all = traffic->datagrams.items;

	eeg_list_sort_with(&traffic->datagrams, compare_seen, traffic->trace);
	for (size_t from = 0, to = 0; from < traffic->datagrams.count;
	     from = to) {
		while (to < traffic->datagrams.count &&
		       all[to].digest == all[from].digest)
			to++;
		match_digest(&matcher, all + from, to - from);
	}
	eeg_list_free(&traffic->datagrams);
	store_runs(&matcher);
	eeg_list_free(&matcher.matches);
}
