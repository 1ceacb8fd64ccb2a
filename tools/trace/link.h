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

/* Where and when an event began. */
struct eeg_moment {
	uint64_t id; /* 0 if the event is not wanted */
	int64_t ts;
	uint32_t thread;
	uint32_t site;
};

static inline struct eeg_moment eeg_moment_of(const struct eeg_event *event,
					      bool wanted)
{
	return (struct eeg_moment){ wanted ? event->id : 0, event->ts,
				    (uint32_t)event->thread,
				    (uint32_t)event->site };
}

struct eeg_link {
	enum eeg_link_type type;
	struct eeg_moment from;
	uint64_t to;
	uint32_t to_thread;
	bool was_queued; /* of a message: it was sent before the receive began
			  */
	bool is_first;	 /* of a launch; a graph's leads to many events */
	/* From the start of one to the end of the other; of a launch, its
	 * start. */
	int64_t delay_ns;
};

typedef EEG_LIST(struct eeg_link) eeg_links;

static inline const char *eeg_link_name(enum eeg_link_type type)
{
	return type == EEG_LINK_MESSAGE ? "message" :
	       type == EEG_LINK_LAUNCH	? "launch" :
					  "wakeup";
}

#endif
