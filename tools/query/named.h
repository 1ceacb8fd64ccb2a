/* SPDX-License-Identifier: Apache-2.0 */
/* The named queries. Each has one text, which runs on both engines. */
#ifndef EEG_TOOLS_QUERY_NAMED_H
#define EEG_TOOLS_QUERY_NAMED_H

#include <stdio.h>

#include "tools/common/tables/schema.h"

struct eeg_query_terms {
	enum eeg_engine engine;
	uint64_t limit;
	int64_t every_ns;
	int64_t since_wall_ns; /* 0 for all time */
	const char *tag;       /* KEY=VALUE, or NULL */
};

/* The SQL, which the caller frees; NULL if there is no query of that name. */
char *eeg_named_query(const char *name, const struct eeg_query_terms *terms);

void eeg_list_queries(FILE *out);

#endif
