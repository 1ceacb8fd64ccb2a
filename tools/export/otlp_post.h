/* SPDX-License-Identifier: Apache-2.0 */
/* Sending an ExportTraceServiceRequest to an OTLP/HTTP endpoint. */
#ifndef EEG_TOOLS_EXPORT_OTLP_POST_H
#define EEG_TOOLS_EXPORT_OTLP_POST_H

#include "tools/common/http.h"
#include "tools/export/exporters.h"

/* The client is zeroed at first. Fails, with the trace's error, unless every
 * span is accepted. */
bool eeg_post_spans(struct eeg_http_client *client,
		    const struct eeg_export *job, const eeg_bytes *message);

#endif
