/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/requests/patterns.h"

#include "tools/analysis/stacks.h"

uint64_t eeg_count_answerers(const struct eeg_requests *requests,
			     const struct eeg_service *service)
{
	struct eeg_map threads = { 0 };
	uint64_t count;

	for (size_t i = 0; i < EEG_STRATA; i++)
		eeg_for_each(root, &service->strata[i].roots)
			eeg_map_put(
				&threads,
				requests->all.items[*root].server.last_thread,
				1);
	count = threads.count;
	eeg_map_free(&threads);
	return count;
}

void eeg_find_workers(struct eeg_blamed *blamed,
		      const struct eeg_requests *requests,
		      const struct eeg_service *service)
{
	const struct eeg_process *queue =
		eeg_process_of(requests->trace, blamed->cause.queue);
	struct eeg_map threads = { 0 };

	for (size_t i = 0; blamed->cause.queue && i < EEG_STRATA; i++) {
		const struct eeg_stratum *stratum = &service->strata[i];

		eeg_for_each(root, &stratum->roots) {
			double weight = (double)stratum->count /
					(double)stratum->roots.count;

			for (uint32_t index = *root; index;
			     index = eeg_next_in_tree(requests, *root, index,
						      NULL)) {
				const struct eeg_served *request =
					&requests->all.items[index];
				const struct eeg_process *server =
					eeg_process_of(
						requests->trace,
						request->server.last_thread);

				if (server->name != queue->name ||
				    server->tree_id != queue->tree_id)
					continue;
				eeg_map_put(&threads,
					    request->server.last_thread, 1);
				blamed->busy_ns +=
					(int64_t)(weight *
						  (double)(request->server.end -
							   request->begun));
				blamed->waiting_ns +=
					(int64_t)(weight *
						  (double)eeg_queued_ns(
							  request));
			}
		}
	}
	blamed->workers = threads.count;
	eeg_map_free(&threads);
}

struct survey {
	struct eeg_blamed *blamed;
	const struct eeg_requests *requests;
	uint64_t function;
	struct eeg_map
		verdicts; /* by site: 1 + whether it is in that function */
	struct eeg_map channels;
};

/* Returns how many of the tree's calls from the function began only once the
 * one before had ended. */
static uint64_t count_calls(struct survey *survey, uint32_t root)
{
	const struct eeg_requests *requests = survey->requests;
	const struct eeg_trace *trace = requests->trace;
	struct eeg_blamed *blamed = survey->blamed;
	int64_t end = INT64_MIN;
	uint64_t count = 0;

	for (uint32_t index = root;
	     (index = eeg_next_in_tree(requests, root, index, NULL));) {
		const struct eeg_served *call = &requests->all.items[index];

		if (!eeg_map_get(&survey->verdicts, call->site))
			eeg_map_put(&survey->verdicts, call->site,
				    1 + (eeg_own_frame_key(
						 trace,
						 trace->sites.rows[call->site]
							 .stack,
						 false) == survey->function));
		if (eeg_map_get(&survey->verdicts, call->site) == 1 ||
		    call->is_handshake ||
		    (blamed->callee && call->service != blamed->callee))
			continue;
		blamed->callee = call->service;
		eeg_map_put(&survey->channels, call->client.channel, 1);
		count += call->client.ts >= end;
		end = call->client.end;
	}
	return count;
}

void eeg_find_calls(struct eeg_blamed *blamed,
		    const struct eeg_requests *requests,
		    const struct eeg_service *service)
{
	struct survey survey = { blamed, requests,
				 .function = eeg_own_frame_key(
					 requests->trace, blamed->calling_stack,
					 false) };
	double calls = 0, callers = 0;

	for (size_t i = 0; survey.function && i < EEG_STRATA; i++) {
		const struct eeg_stratum *stratum = &service->strata[i];

		eeg_for_each(root, &stratum->roots) {
			uint64_t count =
				blamed->slowest && stratum->least_ns <
							   blamed->slowest_ns ?
					0 :
					count_calls(&survey, *root);
			double weight = (double)stratum->count /
					(double)stratum->roots.count;

			calls += weight * (double)count;
			callers += count ? weight : 0;
		}
	}
	blamed->connections = survey.channels.count;
	blamed->serial_calls = callers > 0 ? calls / callers : 0;
	eeg_map_free(&survey.verdicts);
	eeg_map_free(&survey.channels);
}
