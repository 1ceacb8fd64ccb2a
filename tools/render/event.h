/* SPDX-License-Identifier: Apache-2.0 */
/* One event, as eeg-dump and eeg-view show it. */
#ifndef EEG_TOOLS_RENDER_EVENT_H
#define EEG_TOOLS_RENDER_EVENT_H

#include <stdio.h>

#include "tools/render/args.h"

const char *eeg_kind_name(enum eeg_kind kind);

/* What it has beside its name, thread and times: as words, or further fields.
 */
void eeg_put_args(FILE *out, const struct eeg_trace *trace,
		  const struct eeg_event *event, bool json);

void eeg_put_arg_list(FILE *out, const struct eeg_args *all, bool json);

/* Opens an object with all but its stack. */
void eeg_begin_event_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_event *event);

#endif
