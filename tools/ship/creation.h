/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_SHIP_CREATION_H
#define EEG_TOOLS_SHIP_CREATION_H

#include "tools/ship/shipper.h"

/* Its NAME_raw is made last, and so stands for all. */
#define EEG_NEWEST_SHEET EEG_SHEET_requests

struct eeg_blueprint {
	struct eeg_shipper *shipper;
	const char *url;     /* NULL: the shipper's own server */
	const char *cluster; /* NULL on a lone server */
	bool replicates;
	bool is_broadcast; /* the server passes each statement on to the others
			    */
};

void eeg_build_tables(const struct eeg_blueprint *plan);

#endif
