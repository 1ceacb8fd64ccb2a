/* SPDX-License-Identifier: Apache-2.0 */
/* The variables that OpenTelemetry specifies for an exporter of traces. */
#ifndef EEG_TOOLS_EXPORT_OTEL_ENVIRONMENT_H
#define EEG_TOOLS_EXPORT_OTEL_ENVIRONMENT_H

#include "tools/base/list.h"

/* OTEL_EXPORTER_OTLP_TRACES_X, or else OTEL_EXPORTER_OTLP_X. Zeroed if neither
 * is set. */
struct eeg_otel_setting {
	char variable[64];
	const char *value; /* trimmed; it lasts */
	bool is_for_traces;
};

struct eeg_otel_setting eeg_otel_setting(const char *name);

struct eeg_otel_pair {
	char *key;
	char *value;
};

typedef EEG_LIST(struct eeg_otel_pair) eeg_otel_pairs;

/* It warns of malformed ones, and leaves them out. The text may be NULL. */
eeg_otel_pairs eeg_parse_otel_pairs(const char *variable, const char *text);
void eeg_otel_pairs_free(eeg_otel_pairs *pairs);

/* Where to post to, by what -o gave, or else by the variables. NULL if neither
 * says. The caller frees it. */
char *eeg_otlp_url(const char *given);

#endif
