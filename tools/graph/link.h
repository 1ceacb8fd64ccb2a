/* SPDX-License-Identifier: Apache-2.0 */
/* The link: an edge of the graph, as a pair of events. */
#ifndef EEG_TOOLS_GRAPH_LINK_H
#define EEG_TOOLS_GRAPH_LINK_H

#include "tools/trace/event.h"

/* How an edge is known: RULE(constant, name). docs/analysis.md has the rules.
 */
#define EEG_EVIDENCE(RULE)                       \
	RULE(OBSERVED, "observed")               \
	RULE(SIGNAL_ORDER, "signal-order")       \
	RULE(PAGE_OFFSET, "page-offset")         \
	RULE(LATEST_TRANSFER, "latest-transfer") \
	RULE(LATEST_CLOSE, "latest-close")       \
	RULE(LATEST_SIGNAL, "latest-signal")     \
	RULE(CLOCK_ERROR, "clock-error")         \
	RULE(ARRIVAL_ORDER, "arrival-order")     \
	RULE(PARENT_THREAD, "parent-thread")     \
	RULE(LATEST_EVENT, "latest-event")       \
	RULE(OWN_POOL, "own-pool")               \
	RULE(LAST_TICK, "last-tick")             \
	RULE(LONG_CALL, "long-call")             \
	RULE(LAST_USER, "last-user")             \
	RULE(LAST_TAKER, "last-taker")           \
	RULE(OPEN_REQUEST, "open-request")       \
	RULE(INHERITED_FILE, "inherited-file")   \
	RULE(HAND_OFF, "hand-off")               \
	RULE(LIVING_CHILD, "living-child")

#define EEG_EVIDENCE_CONSTANT(constant, name) EEG_BY_##constant,
enum eeg_evidence_kind {
	EEG_EVIDENCE(EEG_EVIDENCE_CONSTANT) EEG_EVIDENCE_KINDS
};

static inline const char *eeg_evidence_name(unsigned evidence)
{
#define EEG_EVIDENCE_NAME(constant, name) name,
	static const char *const names[] = { EEG_EVIDENCE(EEG_EVIDENCE_NAME) };

	return names[evidence];
}

/* The other rules only choose among events that happened. These may name a
 * bystander. */
static inline bool eeg_is_guess(unsigned evidence)
{
	return evidence >= EEG_BY_LAST_USER;
}

enum eeg_link_type {
	EEG_LINK_MESSAGE,
	EEG_LINK_LAUNCH,
	EEG_LINK_WAKEUP,
};

/* Where and when an event began. */
struct eeg_moment {
	uint64_t id;
	int64_t ts;
	uint32_t thread;
	uint32_t site;
};

static inline struct eeg_moment eeg_moment_of(const struct eeg_event *event)
{
	return (struct eeg_moment){ event->id, event->ts,
				    (uint32_t)event->thread,
				    (uint32_t)event->site };
}

struct eeg_link {
	enum eeg_link_type type;
	struct eeg_moment from;
	uint64_t to;
	uint32_t to_thread;
	uint8_t evidence;
	bool was_queued; /* of a message: it was sent before the receive began
			  */
	bool is_first;	 /* of a launch; a graph's leads to many events */
	/* From the start of one to the end of the other; of a launch, its
	 * start. */
	int64_t delay_ns;
};

typedef EEG_LIST(struct eeg_link) eeg_links;

static inline int64_t eeg_arrival_of(const struct eeg_link *link)
{
	return link->from.ts + link->delay_ns;
}

static inline const char *eeg_link_name(enum eeg_link_type type)
{
	return type == EEG_LINK_MESSAGE ? "message" :
	       type == EEG_LINK_LAUNCH	? "launch" :
					  "wakeup";
}

#endif
