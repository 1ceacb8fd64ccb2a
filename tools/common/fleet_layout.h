/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Whether the fleet's tables can give whole answers. A query reads one replica
 * of each shard, so every replica must come to hold all of its shard's rows.
 */
#ifndef EEG_TOOLS_COMMON_FLEET_LAYOUT_H
#define EEG_TOOLS_COMMON_FLEET_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

struct eeg_surveyor {
	/* Takes over the SQL. NULL on failure, which is the caller's to tell.
	 */
	char *(*ask)(void *context, char *sql);
	void *context;
	const char *database;
};

/* Since 24.8, which has expiry, batched inserts and a cluster's whole layout.
 */
bool eeg_server_is_current(const struct eeg_surveyor *surveyor);

struct eeg_cluster_shape {
	uint64_t servers;
	uint64_t fewest_replicas; /* of a shard */
	/* A row is sent to one replica, and the others may have to fetch it. */
	bool needs_replication;
};

struct eeg_cluster_shape eeg_survey_cluster(const struct eeg_surveyor *surveyor,
					    const char *cluster);

/* Of tables that exist: why not, which the caller frees; or NULL. */
char *eeg_find_layout_fault(const struct eeg_surveyor *surveyor,
			    bool *is_replicated);

#endif
