/* SPDX-License-Identifier: Apache-2.0 */
/* An event's fields that only some kinds have, as JSON or as text. */
#ifndef EEG_TOOLS_DUMP_ATTRIBUTES_H
#define EEG_TOOLS_DUMP_ATTRIBUTES_H

#include "tools/trace/event.h"

void eeg_put_particulars(const struct eeg_trace *trace,
			 const struct eeg_event *event, bool json);

#endif
