/* SPDX-License-Identifier: Apache-2.0 */
/* Links from sends to the receives that got their bytes, by the trace's
 * matches. */
#ifndef EEG_TOOLS_GRAPH_BUILD_MESSAGES_H
#define EEG_TOOLS_GRAPH_BUILD_MESSAGES_H

#include "tools/graph/link.h"

struct eeg_messages *eeg_messages_new(const struct eeg_trace *trace);

/* For each event that moved bytes, in order. Sets its ->matched_bytes, which is
 * all that it does if `links` is NULL. */
void eeg_messages_feed(struct eeg_messages *messages, struct eeg_event *event,
		       eeg_links *links);

/* The earliest send to this channel that no receive has yet taken, if any. */
struct eeg_moment eeg_first_unread(const struct eeg_messages *messages,
				   eeg_ref channel);

void eeg_messages_free(struct eeg_messages *messages);

#endif
