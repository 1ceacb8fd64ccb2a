/* SPDX-License-Identifier: Apache-2.0 */
/* One event, as eeg-dump and eeg-view show it. */
#ifndef EEG_TOOLS_COMMON_EVENT_H
#define EEG_TOOLS_COMMON_EVENT_H

#include <stdio.h>

#include "tools/common/particulars.h"

const char *eeg_kind_name(enum eeg_kind kind);

/* What it has beside its name, thread and times: as words, or further fields.
 */
void eeg_put_particulars(FILE *out, const struct eeg_trace *trace,
			 const struct eeg_event *event, bool json);

void eeg_put_particular_list(FILE *out, const struct eeg_particulars *all,
			     bool json);

/* Opens an object with all but its stack. */
void eeg_begin_event_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_event *event);

#endif
