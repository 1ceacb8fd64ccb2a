/* SPDX-License-Identifier: Apache-2.0 */
/* Making one snapshot out of several machines'. */
#ifndef EEG_TOOLS_TOP_JOINING_H
#define EEG_TOOLS_TOP_JOINING_H

#include <jansson.h>

/* The whole starts as an empty object, and shares the parts' rows. */
void eeg_add_snapshot(json_t *whole, json_t *part);

/* Frees the text. */
void eeg_add_snapshot_diagnostic(json_t *whole, char *text);

/* Last: names the far ends of connections that lead from one part to another.
 */
void eeg_join_ends(json_t *whole);

/* "" and 0 if it has no such field. */
const char *eeg_text_in(const json_t *row, const char *name);
double eeg_number_in(const json_t *row, const char *name);

#endif
