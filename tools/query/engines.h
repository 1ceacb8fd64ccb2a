/* SPDX-License-Identifier: Apache-2.0 */
/* The two places where a query can run. Each prints its errors. */
#ifndef EEG_TOOLS_QUERY_ENGINES_H
#define EEG_TOOLS_QUERY_ENGINES_H

#include "tools/common/clickhouse.h"
#include "tools/query/results.h"

bool eeg_query_trace(struct eeg_results *results, const char *sql,
		     struct eeg_trace *trace,
		     const struct eeg_command *command);
bool eeg_query_fleet(struct eeg_results *results, const char *sql,
		     struct eeg_clickhouse *server);

#endif
