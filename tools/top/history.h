/* SPDX-License-Identifier: Apache-2.0 */
/* Each row's measure over the last minute. */
#ifndef EEG_TOOLS_TOP_HISTORY_H
#define EEG_TOOLS_TOP_HISTORY_H

#include <jansson.h>

#include "tools/base/list.h"
#include "tools/base/map.h"
#include "tools/top/views.h"

#define EEG_HISTORY_SECONDS 60

struct eeg_past {
	uint64_t key;
	int64_t second;			   /* of its latest value */
	float values[EEG_HISTORY_SECONDS]; /* by second, modulo; negative for
					      none */
};

/* Zeroed is empty. */
struct eeg_pasts {
	EEG_LIST(struct eeg_past) all;
	struct eeg_map indexes;
	int64_t second;
};

uint64_t eeg_row_key(const struct eeg_view *view, const json_t *row);

void eeg_pasts_add(struct eeg_pasts *pasts, const json_t *snapshot,
		   int64_t second);

/* The caller frees it. */
char *eeg_sparkline(const struct eeg_pasts *pasts, const struct eeg_view *view,
		    const json_t *row, unsigned width);

void eeg_pasts_free(struct eeg_pasts *pasts);

#endif
