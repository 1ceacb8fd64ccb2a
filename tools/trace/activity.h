/* SPDX-License-Identifier: Apache-2.0 */
/* What the time of an event went on. */
#ifndef EEG_TOOLS_TRACE_ACTIVITY_H
#define EEG_TOOLS_TRACE_ACTIVITY_H

#include "tools/trace/event.h"

/* Stored in merged files: append, never renumber. */
enum eeg_activity {
	EEG_ACTIVITY_OUTSIDE, /* of any recorded call */
	EEG_ACTIVITY_LOCKS,
	EEG_ACTIVITY_WAITING,
	EEG_ACTIVITY_SLEEPING,
	EEG_ACTIVITY_POLLING,
	EEG_ACTIVITY_MESSAGES,
	EEG_ACTIVITY_FILES,
	EEG_ACTIVITY_COPYING,
	EEG_ACTIVITY_DEVICES,
	/* A thread's time adds up to those; these overlap them. */
	EEG_ACTIVITY_COUNT,
	EEG_ACTIVITY_SPAN = EEG_ACTIVITY_COUNT,
	EEG_ACTIVITY_READY, /* for a CPU */
	EEG_ACTIVITY_BLOCKED,
	EEG_ACTIVITY_ON_CPU,
	EEG_ACTIVITY_UNKNOWN,
	EEG_ACTIVITY_LIMIT,
	/* Never stored: eeg-view shows a training job's spans as these. */
	EEG_ACTIVITY_FORWARD = EEG_ACTIVITY_LIMIT,
	EEG_ACTIVITY_BACKWARD,
	EEG_ACTIVITY_OPTIMIZER,
	EEG_ACTIVITY_COLLECTIVE,
	EEG_ACTIVITY_INPUT,
	EEG_ACTIVITIES_SHOWN,
};

/* `call` is the id of its site's call. */
enum eeg_activity eeg_activity_of(const struct eeg_trace *trace,
				  const struct eeg_event *event, uint64_t call);

/* One word, for scripts; and a phrase, for people. */
const char *eeg_activity_name(enum eeg_activity activity);
const char *eeg_activity_words(enum eeg_activity activity);

#endif
