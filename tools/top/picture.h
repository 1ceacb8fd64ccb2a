/* SPDX-License-Identifier: Apache-2.0 */
/* A glance as one line of JSON, which eeg-top(1) describes. */
#ifndef EEG_TOOLS_TOP_PICTURE_H
#define EEG_TOOLS_TOP_PICTURE_H

#include <stdio.h>

#include "tools/analysis/glance.h"
#include "tools/top/usage.h"

/* `meter` is NULL for a trace that is not being followed. */
void eeg_put_picture(FILE *out, struct eeg_glance *glance,
		     struct eeg_meter *meter);

/* Further fields of it. */
void eeg_put_tasks(FILE *out, struct eeg_glance *glance,
		   struct eeg_meter *meter);

/* Further fields of any row: an amount for each second of the glance; a
 * process's name; and a channel's ends, in a form that its far end can match.
 */
void eeg_put_rate(FILE *out, const struct eeg_glance *glance, const char *name,
		  double amount);
void eeg_put_program(FILE *out, const struct eeg_trace *trace, eeg_ref process);
void eeg_put_ends(FILE *out, const struct eeg_trace *trace, eeg_ref channel,
		  bool reversed);

#endif
