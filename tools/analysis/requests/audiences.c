/* SPDX-License-Identifier: Apache-2.0 */
/* Whether someone waits for a request, or it is only how a job's parts talk to
 * each other. */
#include "format/attributes.h"
#include "format/process_file.h"
#include "tools/analysis/requests/tally.h"
#include "tools/trace/services.h"

enum {
	SERVES = 1,
	IS_RANK = 2,
	HAS_RANKS = 4, /* it is one, or launched one */
};

static eeg_ref parent_of(const struct eeg_kin *of, eeg_ref process)
{
	return of[of[process].first_image].parent;
}

static uint8_t *find_traits(struct eeg_trace *trace)
{
	const struct eeg_kin *of = eeg_graph_kinship(eeg_graph_of(trace))->of;
	uint8_t *traits = eeg_alloc(trace->processes.count, 1);

	eeg_for_each_row(channel, &trace->channels)
		traits[channel->process] |=
			channel->origin == EEG_ORIGIN_ACCEPTED ? SERVES : 0;
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		if (!(trace->lives.rows[row].traits & EEG_TRAIT_COMMUNICATES) &&
		    eeg_rank_number(trace, row) < 0)
			continue;
		traits[row] |= IS_RANK;
		for (eeg_ref above = row; above && !(traits[above] & HAS_RANKS);
		     above = parent_of(of, above))
			traits[above] |= HAS_RANKS;
	}
	return traits;
}

static bool descends_from(const struct eeg_kin *of, eeg_ref process,
			  eeg_ref ancestor)
{
	while (process && of[process].first_image != of[ancestor].first_image)
		process = parent_of(of, process);
	return process;
}

/* A script may start a server and its client, which are then two jobs. */
static bool are_one_job(struct eeg_trace *trace, eeg_ref a, eeg_ref b)
{
	const struct eeg_kin *of = eeg_graph_kinship(eeg_graph_of(trace))->of;
	const struct eeg_process *rows = trace->processes.rows;

	return descends_from(of, a, b) || descends_from(of, b, a) ||
	       ((rows[a].remarks & rows[b].remarks & EEG_REMARK_FORKED) &&
		parent_of(of, a) == parent_of(of, b)) ||
	       (trace->lives.rows[a].traits & trace->lives.rows[b].traits &
		EEG_TRAIT_RUNS_OPS);
}

enum eeg_audience eeg_audience_of(struct eeg_tally *tally,
				  const struct eeg_served *root)
{
	struct eeg_trace *trace = tally->requests->trace;
	eeg_ref client = trace->threads.rows[root->client.thread].process,
		server = trace->threads.rows[root->server.thread].process;
	uint64_t key = client << 32 | server;
	const uint8_t *traits;

	if (!tally->process_traits)
		tally->process_traits = find_traits(trace);
	traits = tally->process_traits;
	/* A model's server may have ranks, but they do not speak HTTP to each
	 * other. */
	if (!server || ((traits[server] & HAS_RANKS) &&
			!eeg_protocol_is_http(root->protocol)))
		return EEG_AUDIENCE_NONE;
	if (!client)
		return EEG_AUDIENCE_OUTSIDE;
	if (!eeg_map_get(&tally->audiences, key))
		eeg_map_put(&tally->audiences, key,
			    (traits[client] & (SERVES | IS_RANK)) ||
					    are_one_job(trace, client, server) ?
				    EEG_AUDIENCE_NONE :
				    EEG_AUDIENCE_JOB);
	return (enum eeg_audience)eeg_map_get(&tally->audiences, key);
}
