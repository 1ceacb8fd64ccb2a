/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The samplers: a child for this machine's traces, and one over ssh for each
 * MACHINE:PATH. The screen stays quick however slow they are.
 */
#ifndef EEG_TOOLS_TOP_FEEDS_H
#define EEG_TOOLS_TOP_FEEDS_H

#include <jansson.h>

#include "tools/common/remote.h"
#include "tools/top/sampler.h"

struct eeg_feed {
	const char *name;
	struct eeg_remote
		process; /* ->output is a pipe; -1 once it has ended */
	EEG_LIST(char) unread;
	size_t line_size; /* of the first in that, or 0 if it is not whole yet
			   */
	json_t *snapshot;
	int64_t heard_ts;
	int64_t news_ts; /* since when it has had news */
	bool is_local;
	bool is_once;
	bool has_greeted;
	bool has_news;
	char *failure;
};

typedef EEG_LIST(struct eeg_feed) eeg_feeds;

void eeg_feeds_start(eeg_feeds *feeds, char **arguments, int count,
		     const char *ssh, const struct eeg_sampling *sampling);

/* Waits for any of them, a signal, or input on `fd`, which may be -1. False if
 * that has hung up. */
bool eeg_feeds_wait(eeg_feeds *feeds, int fd, int timeout_ms);

/* Their latest snapshots as one, which lacks say what is missing from. */
json_t *eeg_feeds_snapshot(eeg_feeds *feeds, int64_t interval_ns);

void eeg_feeds_stop(eeg_feeds *feeds);

#endif
