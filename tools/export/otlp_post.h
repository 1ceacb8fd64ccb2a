/* SPDX-License-Identifier: Apache-2.0 */
/* Sending an ExportTraceServiceRequest to an OTLP/HTTP endpoint. */
#ifndef EEG_TOOLS_EXPORT_OTLP_POST_H
#define EEG_TOOLS_EXPORT_OTLP_POST_H

#include "tools/common/http.h"
#include "tools/export/exporters.h"

/* Set the first, and zero the rest. */
struct eeg_poster {
	const struct eeg_export *job;
	struct eeg_http_client client;
	bool compresses;
	uint64_t rejected;
	struct eeg_map reasons; /* that were printed */
};

/* It may change the message. Fails with the trace's error. */
bool eeg_post_spans(struct eeg_poster *poster, eeg_bytes *message);

/* Fails likewise if any span was rejected. */
bool eeg_poster_close(struct eeg_poster *poster);

#endif
