/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the two ends of pipes and of Unix stream sockets. */
#include <string.h>

#include "tools/merge/match/match.h"

/* An end whose peer's inode is unknown, because the peer had already closed. */
struct orphan {
	uint64_t key[3]; /* boot, path, the client's pid */
	bool server;
	int64_t first_ns;
	eeg_ref channel;
};

typedef EEG_LIST(struct orphan) orphans;

static int compare_orphans(const void *left, const void *right)
{
	const struct orphan *a = left, *b = right;
	int order = memcmp(a->key, b->key, sizeof(a->key));

	if (order)
		return order;
	return a->server != b->server ? EEG_ORDER(a->server, b->server) :
					EEG_ORDER(a->first_ns, b->first_ns);
}

static void add_orphan(orphans *all, const struct eeg_traffic *traffic,
		       eeg_ref row)
{
	const struct eeg_trace *trace = traffic->trace;
	const struct eeg_channel *channel = &trace->channels.rows[row];
	bool server = channel->origin == EEG_ORIGIN_ACCEPTED;

	if (server || channel->origin == EEG_ORIGIN_CONNECTED)
		eeg_list_add(all,
			     (struct orphan){
				     { channel->boot_id, channel->path,
				       server ? channel->peer_pid :
						trace->processes
							.rows[channel->process]
							.pid },
				     server,
				     traffic->channels[row].first_ns,
				     row });
}

/* A listener hands out one client's connections in the order they were made. */
static bool are_in_step(const struct eeg_traffic *traffic,
			const struct orphan *group, size_t count)
{
	size_t half = count / 2;

	if (count % 2 || group[half - 1].server || !group[half].server)
		return false;
	for (size_t i = 0; i < half && half > 1; i++) {
		const struct eeg_channel_use *client =
			&traffic->channels[group[i].channel];
		const struct eeg_channel_use *server =
			&traffic->channels[group[half + i].channel];

		if (client->positions[0] != server->positions[1] ||
		    (i && traffic->channels[group[i - 1].channel].last_ns >
				  client->first_ns))
			return false;
	}
	return true;
}

static void pair_orphans(struct eeg_traffic *traffic, struct eeg_hulls *hulls,
			 orphans *all)
{
	eeg_list_sort(all, compare_orphans);
	for (size_t from = 0, to = 0; from < all->count; from = to) {
		const struct orphan *group = all->items + from;

		while (to < all->count &&
		       !memcmp(group->key, all->items[to].key,
			       sizeof(group->key)))
			to++;
		if (!are_in_step(traffic, group, to - from))
			continue;
		for (size_t i = 0, half = (to - from) / 2; i < half; i++)
			eeg_match_streams(traffic, hulls, group[i].channel,
					  group[half + i].channel, false);
	}
}

void eeg_match_local(struct eeg_traffic *traffic, struct eeg_hulls *hulls)
{
	struct eeg_trace *trace = traffic->trace;
	bool *paired = eeg_alloc(trace->channels.count, sizeof(bool));
	orphans left = { 0 };

	for (eeg_ref row = 1; row < trace->channels.count; row++) {
		struct eeg_channel key = trace->channels.rows[row];
		eeg_ref peer;

		if (key.type == EEG_CHANNEL_PIPE)
			eeg_match_streams(traffic, hulls, row, row, true);
		if (key.type != EEG_CHANNEL_UNIX_STREAM || !key.peer_inode ||
		    paired[row])
			continue;
		key.inode = key.peer_inode;
		peer = eeg_table_find(&trace->channels.any, &key);
		paired[row] = true;
		if (!peer || paired[peer])
			continue;
		paired[peer] = true;
		eeg_match_streams(traffic, hulls, row, peer, true);
	}
	for (eeg_ref row = 1; row < trace->channels.count; row++)
		if (trace->channels.rows[row].type == EEG_CHANNEL_UNIX_STREAM &&
		    !paired[row])
			add_orphan(&left, traffic, row);
	pair_orphans(traffic, hulls, &left);
	eeg_list_free(&left);
	free(paired);
}
