/* SPDX-License-Identifier: Apache-2.0 */
/* What to call a process, and which end of a connection it holds. */
#ifndef EEG_TOOLS_TRACE_SERVICES_H
#define EEG_TOOLS_TRACE_SERVICES_H

#include "tools/trace/trace.h"

enum eeg_role {
	EEG_ROLE_NONE,
	EEG_ROLE_CLIENT,
	EEG_ROLE_SERVER,
};

/* None for all but connections. `peer` is the channel at its other end, or 0.
 */
enum eeg_role eeg_role_of(const struct eeg_trace *trace, eeg_ref channel,
			  eeg_ref peer);

/* Whether any channel has it. */
bool eeg_has_role(const struct eeg_trace *trace, enum eeg_role role);

struct eeg_tag {
	const char *key; /* neither ends in a NUL */
	const char *value;
	int key_length;
	int value_length;
};

/* Steps through a process's tags. */
bool eeg_next_tag(const char **tags, struct eeg_tag *tag);

/* A row of the strings: its tag `service`; or else its name, with the port if
 * that is not 0. */
eeg_ref eeg_service_of(struct eeg_trace *trace, eeg_ref process, uint64_t port);

/* Where it leads: "tcp 10.0.0.2:6379", "pipe", "file /var/log/x". The caller
 * frees it. */
char *eeg_channel_name(const struct eeg_trace *trace, eeg_ref channel);

/* From its tags or its devices' names; -1 if neither tells. The trace has a
 * graph. */
int64_t eeg_rank_number(const struct eeg_trace *trace, eeg_ref process);

/* A row of the strings. */
eeg_ref eeg_thread_name_at(const struct eeg_trace *trace, eeg_ref thread,
			   int64_t ts);

#endif
