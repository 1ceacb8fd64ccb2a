/* SPDX-License-Identifier: Apache-2.0 */
/* Peers, and what is not known of requests, as people read them. */
#include <inttypes.h>

#include "tools/render/sentences.h"

char *eeg_peer_words(const struct eeg_trace *trace,
		     const struct eeg_peer_total *peer)
{
	const struct eeg_channel *channel =
		&trace->channels.rows[peer->channel];

	if (peer->peer_process == peer->process)
		return eeg_format("itself");
	if (peer->peer_process)
		return eeg_format(
			"%s %" PRIu64,
			eeg_string(
				trace,
				trace->processes.rows[peer->peer_process].name),
			trace->processes.rows[peer->peer_process].pid);
	if (channel->type == EEG_CHANNEL_TCP &&
	    channel->origin == EEG_ORIGIN_ACCEPTED)
		return eeg_format("tcp from %s",
				  eeg_string(trace, channel->peer));
	return eeg_channel_name(trace, peer->channel);
}

void eeg_add_request_diagnostics(eeg_diagnostics *diagnostics,
				 const struct eeg_requests *requests)
{
	uint64_t ambiguous = requests->by_parentage[EEG_PARENT_AMBIGUOUS];

	if (ambiguous)
		eeg_list_add(
			diagnostics,
			(struct eeg_diagnostic){
				"unattached",
				eeg_format(
					"%s made while the caller was serving "
					"others, but nothing shows for which; "
					"each stands as a tree of its own. "
					"EEG_DETAIL=all may show the hand-off.",
					eeg_plural_words(ambiguous,
							 "request was",
							 "requests were")
						.text),
				false });
	if (requests->unpaired)
		eeg_list_add(
			diagnostics,
			(struct eeg_diagnostic){
				"unpaired",
				eeg_format(
					"%s came from a traced client whose "
					"bytes could not be matched; the two "
					"ends of each are counted apart.",
					eeg_plural_words(requests->unpaired,
							 "request", "requests")
						.text),
				true });
	if (requests->multiplexed)
		eeg_list_add(diagnostics,
			     (struct eeg_diagnostic){
				     "multiplexed",
				     eeg_multiplexed_words(requests), false });
	if (requests->unstamped)
		eeg_list_add(
			diagnostics,
			(struct eeg_diagnostic){
				"unstamped",
				eeg_format("%s from an untraced client over a "
					   "Unix socket, which does not tell "
					   "how long bytes lay unread. Time in "
					   "a queue may be missing.",
					   eeg_plural_words(requests->unstamped,
							    "request came",
							    "requests came")
						   .text),
				false });
	if (requests->unframed)
		eeg_list_add(
			diagnostics,
			(struct eeg_diagnostic){
				"unframed",
				eeg_format("%s no name. Outside HTTP/2, each "
					   "is one turn of "
					   "asking and answering on its "
					   "connection, so pipelined ones "
					   "count as one. EEG_ENABLE=protocols "
					   "names and frames HTTP, gRPC, Redis "
					   "and PostgreSQL.",
					   eeg_plural_words(requests->unframed,
							    "request has",
							    "requests have")
						   .text),
				false });
}
