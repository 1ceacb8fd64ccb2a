/* SPDX-License-Identifier: Apache-2.0 */
/* The link: one event released another. */
#ifndef EEG_TOOLS_TRACE_LINK_H
#define EEG_TOOLS_TRACE_LINK_H

#include "tools/trace/event.h"

enum eeg_link_type {
	EEG_LINK_MESSAGE,
	EEG_LINK_LAUNCH,
	EEG_LINK_WAKEUP,
};

struct eeg_link {
	enum eeg_link_type type;
	uint64_t from;
	uint64_t to;
	/* From the start of one to the end of the other; of a launch, its
	 * start. */
	int64_t delay_ns;
	/* Of a launch. A graph's leads to many events. */
	eeg_ref from_site;
	bool is_first;
};

typedef EEG_LIST(struct eeg_link) eeg_links;

static inline const char *eeg_link_name(enum eeg_link_type type)
{
	return type == EEG_LINK_MESSAGE ? "message" :
	       type == EEG_LINK_LAUNCH	? "launch" :
					  "wakeup";
}

#endif
