/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/match/match.h"

static void add_flow(struct eeg_trace *trace, uint64_t side,
		     const struct eeg_journal *journal)
{
	struct eeg_flow flow = {
		.channel = side / 2,
		.receiving = side % 2,
		.process = journal->process,
		.peer_process = journal->peer_process,
		.bytes = journal->bytes,
		.matched_bytes = journal->matched_bytes,
		.mismatches = journal->mismatches,
	};

	if (!flow.peer_process && !flow.mismatches)
		flow.mismatches = EEG_MISMATCH_NO_PEER;
	eeg_table_append(&trace->flows.any, &flow);
}

void eeg_match_traffic(struct eeg_traffic *traffic, struct eeg_hulls *hulls)
{
	eeg_match_tcp(traffic, hulls);
	eeg_match_local(traffic, hulls);
	eeg_match_datagrams(traffic, hulls);
	for (size_t side = 0; side < 2 * traffic->trace->channels.count;
	     side++) {
		const struct eeg_journal *journal =
			traffic->channels[side / 2].sides[side % 2];

		if (journal && journal->bytes)
			add_flow(traffic->trace, side, journal);
	}
}
