/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The requests of growing files, with their causes. Those need a merge and a
 * graph, so they are found in rounds. Each merges the end of every file, and
 * sends the requests that ended since the last round's cut:
 *
 *   file    ----------------|-- margin --|------ sent ------|-- settling --|
 * now last cut              cut
 */
#ifndef EEG_TOOLS_SHIP_REQUESTS_H
#define EEG_TOOLS_SHIP_REQUESTS_H

#include "tools/ship/shipper.h"

/* In the table `progress`, the stream whose position is the cut. */
#define EEG_CUT_STREAM UINT32_MAX

struct eeg_request_source {
	int64_t id;
	char *path;
	int64_t cut_ns; /* on its own clock */
	int64_t end_ns; /* likewise, in the last round; 0 before the first */
	bool has_ended;
	bool is_complete;
};

/* Set the first, and zero the rest. */
struct eeg_rounds {
	struct eeg_shipper *shipper;
	EEG_LIST(struct eeg_request_source) sources;
	struct eeg_map indexes; /* by id, plus one */
	bool has_connections;	/* some source has had one */
	eeg_bytes completions;	/* rows of processes, which must follow their
				   requests */
	int64_t began_ns;	/* the last round */
	int64_t due_ns;
};

void eeg_rounds_add(struct eeg_rounds *rounds, int64_t id, const char *path,
		    int64_t cut_ns);
/* Unless that is sure, a later shipper may find more of it. */
void eeg_rounds_end(struct eeg_rounds *rounds, int64_t id, bool is_sure);

/* Runs one if it is due, or is the last. */
void eeg_rounds_attend(struct eeg_rounds *rounds, bool is_last);

void eeg_rounds_free(struct eeg_rounds *rounds);

#endif
