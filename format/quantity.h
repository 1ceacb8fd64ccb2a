/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Sizes and durations as users type them, shared by the recorder's settings
 * and the tools' options. Independent of the locale; no libc calls.
 * White space round the text is ignored, and what is ambiguous is refused.
 */
#ifndef EEG_FORMAT_QUANTITY_H
#define EEG_FORMAT_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* "4096", "64K", "1.5G", "64Mi", "1 gb": any case, powers of 1024. */
bool eeg_parse_size(const char *text, uint64_t *bytes);

/* "30s", "1.5ms", "5 mins", "1h 30m"; a bare number is in seconds. */
bool eeg_parse_duration(const char *text, uint64_t *ns);

#endif
