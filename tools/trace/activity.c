/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/activity.h"

static const struct {
	const char *name;
	const char *words;
} activities[EEG_ACTIVITIES_SHOWN] = {
	[EEG_ACTIVITY_OUTSIDE] = { "outside", "outside recorded calls" },
	[EEG_ACTIVITY_LOCKS] = { "locks", "on locks" },
	[EEG_ACTIVITY_WAITING] = { "waiting", "waiting for others" },
	[EEG_ACTIVITY_SLEEPING] = { "sleeping", "asleep" },
	[EEG_ACTIVITY_POLLING] = { "polling", "polling for input" },
	[EEG_ACTIVITY_MESSAGES] = { "messages", "on sockets and pipes" },
	[EEG_ACTIVITY_FILES] = { "files", "on files" },
	[EEG_ACTIVITY_COPYING] = { "copying", "copying" },
	[EEG_ACTIVITY_DEVICES] = { "devices", "in accelerator calls" },
	[EEG_ACTIVITY_SPAN] = { "span", "in a span" },
	[EEG_ACTIVITY_READY] = { "ready", "waiting for a CPU" },
	[EEG_ACTIVITY_BLOCKED] = { "blocked", "blocked" },
	[EEG_ACTIVITY_ON_CPU] = { "on_cpu", "running" },
	[EEG_ACTIVITY_UNKNOWN] = { "unknown", "unknown" },
	[EEG_ACTIVITY_FORWARD] = { "forward", "in a forward pass" },
	[EEG_ACTIVITY_BACKWARD] = { "backward", "in a backward pass" },
	[EEG_ACTIVITY_OPTIMIZER] = { "optimizer", "in the optimizer" },
	[EEG_ACTIVITY_COLLECTIVE] = { "collective", "in a collective" },
	[EEG_ACTIVITY_INPUT] = { "input", "getting input" },
};

enum eeg_activity eeg_activity_of(const struct eeg_trace *trace,
				  const struct eeg_event *event, uint64_t call)
{
	switch (event->kind) {
	case EEG_KIND_LOCK:
	case EEG_KIND_UNLOCK:
	case EEG_KIND_WAKE:
		return EEG_ACTIVITY_LOCKS;
	case EEG_KIND_WAIT:
		/* That thread ran the routine itself. */
		return eeg_call_is(call, EEG_IS_ONCE) && !event->contended ?
			       EEG_ACTIVITY_OUTSIDE :
			       EEG_ACTIVITY_WAITING;
	case EEG_KIND_IPC:
	case EEG_KIND_MEETING:
	case EEG_KIND_JOIN:
	case EEG_KIND_CHILD:
		return EEG_ACTIVITY_WAITING;
	case EEG_KIND_SLEEP:
		return EEG_ACTIVITY_SLEEPING;
	case EEG_KIND_RING:
	case EEG_KIND_POLL:
		return EEG_ACTIVITY_POLLING;
	case EEG_KIND_COPY:
		return EEG_ACTIVITY_COPYING;
	case EEG_KIND_OPEN:
		return event->extra ? EEG_ACTIVITY_MESSAGES :
				      EEG_ACTIVITY_FILES;
	case EEG_KIND_LOOKUP:
	case EEG_KIND_CREATE:
	case EEG_KIND_CONNECT:
		return EEG_ACTIVITY_MESSAGES;
	case EEG_KIND_LIBRARY:
	case EEG_KIND_DECRYPT:
	case EEG_KIND_ENCRYPT:
		return eeg_call_is(call, EEG_IS_MPI) ? EEG_ACTIVITY_WAITING :
						       EEG_ACTIVITY_LOCKS;
	case EEG_KIND_ASYNC:
	case EEG_KIND_SPAN:
		return EEG_ACTIVITY_SPAN;
	case EEG_KIND_OFF_CPU:
		return eeg_call_is(call, EEG_IS_BLOCKED) ?
			       EEG_ACTIVITY_BLOCKED :
			       EEG_ACTIVITY_READY;
	case EEG_KIND_INTERRUPT:
		return EEG_ACTIVITY_READY;
	default:
		break;
	}
	if (eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_WORK)
		return EEG_ACTIVITY_DEVICES;
	if (!eeg_subject_is_channel(event->kind))
		return EEG_ACTIVITY_OUTSIDE;
	return trace->channels.rows[event->subject].type <= EEG_CHANNEL_FILE ?
		       EEG_ACTIVITY_FILES :
		       EEG_ACTIVITY_MESSAGES;
}

const char *eeg_activity_name(enum eeg_activity activity)
{
	return activities[activity].name;
}

const char *eeg_activity_words(enum eeg_activity activity)
{
	return activities[activity].words;
}
