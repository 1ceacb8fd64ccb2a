/* SPDX-License-Identifier: Apache-2.0 */
/* One event, as eeg-dump and eeg-view show it. */
#ifndef EEG_TOOLS_RENDER_EVENT_H
#define EEG_TOOLS_RENDER_EVENT_H

#include "tools/render/args.h"
#include "tools/render/json_writer.h"

const char *eeg_kind_name(enum eeg_kind kind);

/* What it has beside its name, thread and times: as words, or as fields. */
void eeg_put_args(FILE *out, const struct eeg_trace *trace,
		  const struct eeg_event *event);
void eeg_put_args_json(struct eeg_json *json, const struct eeg_trace *trace,
		       const struct eeg_event *event);
void eeg_put_arg_fields(struct eeg_json *json, const struct eeg_args *all);

/* All but its stack. */
void eeg_put_event_fields(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_event *event);

#endif
