/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/peers.h"

#include <string.h>

#include "format/checksum.h"
#include "format/records.h"

#define SEVERAL UINT64_MAX

static uint64_t end_key(const struct eeg_trace *trace, eeg_ref address,
			uint64_t port)
{
	return eeg_checksum_more(port, eeg_string(trace, address),
				 strlen(eeg_string(trace, address)));
}

uint64_t eeg_connection_key(const struct eeg_trace *trace,
			    const struct eeg_channel *channel, bool reversed)
{
	const char *address = eeg_string(trace, channel->local);
	bool is_loopback = !strncmp(address, "127.", strlen("127.")) ||
			   !strcmp(address, "::1");
	uint64_t words[3] = { [2] = is_loopback ?
					    end_key(trace, channel->boot_id,
						    channel->net_namespace) :
					    0 };

	words[reversed] = end_key(trace, channel->local, channel->local_port);
	words[!reversed] = end_key(trace, channel->peer, channel->peer_port);
	return eeg_checksum(words, sizeof(words));
}

/* For connections of which no byte was matched. */
static void pair_by_address(struct eeg_trace *trace, eeg_ref *peers)
{
	struct eeg_map by_ends = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		for (eeg_ref row = 1; row < trace->channels.count; row++) {
			const struct eeg_channel *channel =
				&trace->channels.rows[row];
			uint64_t key, other;

			if (peers[row] || channel->type != EEG_CHANNEL_TCP ||
			    !channel->peer_port)
				continue;
			key = eeg_connection_key(trace, channel, false);
			other = eeg_map_get(
				&by_ends, pass ? eeg_connection_key(
							 trace, channel, true) :
						 key);
			if (!pass)
				eeg_map_put(&by_ends, key,
					    other ? SEVERAL : row);
			else if (other != SEVERAL &&
				 eeg_map_get(&by_ends, key) == row)
				peers[row] = other;
		}
	}
	eeg_map_free(&by_ends);
}

eeg_ref *eeg_find_peers(struct eeg_trace *trace)
{
	eeg_ref *peers = eeg_alloc(trace->channels.count, sizeof(*peers));

	eeg_for_each_row(match, &trace->matches) {
		if (eeg_channel_has_datagrams(
			    trace->channels.rows[match->sender].type))
			continue;
		peers[match->sender] = match->receiver;
		peers[match->receiver] = match->sender;
	}
	for (eeg_ref row = 1; row < trace->channels.count; row++) {
		struct eeg_channel key = trace->channels.rows[row];

		if (key.type == EEG_CHANNEL_PIPE ||
		    key.type == EEG_CHANNEL_EVENTFD)
			peers[row] = row;
		if (peers[row] || !key.peer_inode)
			continue;
		key.inode = key.peer_inode;
		peers[row] = eeg_table_find(&trace->channels.any, &key);
		peers[peers[row]] = row;
	}
	peers[0] = 0;
	pair_by_address(trace, peers);
	return peers;
}
