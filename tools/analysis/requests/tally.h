/* SPDX-License-Identifier: Apache-2.0 */
/* What outlasts a batch: the figures, and the trees that are retained. */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_TALLY_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_TALLY_H

#include "tools/analysis/requests.h"

/* Set the first two, and zero the rest. */
struct eeg_tally {
	struct eeg_requests *requests;
	uint64_t wanted_id;
	struct eeg_map patterns;
	struct eeg_map operations;
	struct eeg_map edges;
	struct eeg_map services;
	struct eeg_map audiences; /* by client and server */
	uint8_t *process_traits;
	int64_t slowest_ns; /* a quicker tree is not among the slowest */
	size_t pruned_size;
};

/* figures.c. Gives the tree's requests their patterns. */
void eeg_tally_tree(struct eeg_tally *tally, struct eeg_requests *batch,
		    uint32_t root);
void eeg_tally_finish(struct eeg_tally *tally);

/* audiences.c */
enum eeg_audience eeg_audience_of(struct eeg_tally *tally,
				  const struct eeg_served *root);

/* retained.c. The stratum may be NULL. */
void eeg_offer_tree(struct eeg_tally *tally, const struct eeg_requests *batch,
		    uint32_t root, struct eeg_stratum *stratum);
void eeg_prune_retained(struct eeg_tally *tally);
/* Of indexes into the requests that are its last argument: the slowest first.
 */
int eeg_compare_latencies(const void *left, const void *right, void *all);

/* contrasts.c */
void eeg_find_contrasts(struct eeg_requests *requests);

#endif
