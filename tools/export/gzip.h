/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_EXPORT_GZIP_H
#define EEG_TOOLS_EXPORT_GZIP_H

#include "tools/trace/attributes.h"

/* Replaces the bytes. Fails with the trace's error. */
bool eeg_gzip(eeg_bytes *bytes, struct eeg_trace *trace);

#endif
