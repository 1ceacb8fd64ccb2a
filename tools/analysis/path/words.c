/* SPDX-License-Identifier: Apache-2.0 */
/* States and causes, as people read them. */
#include "tools/analysis/path.h"
#include "tools/analysis/stacks.h"

static const struct {
	const char *name;
	const char *words;
} states[EEG_STATES] = {
	[EEG_STATE_RUNNING] = { "running", "running" },
	[EEG_STATE_CPU] = { "cpu", "waiting for a CPU" },
	[EEG_STATE_LOCK] = { "lock", "waiting for a lock" },
	[EEG_STATE_NETWORK] = { "network", "waiting for the network" },
	[EEG_STATE_DISK] = { "disk", "waiting for the disk" },
	[EEG_STATE_SLEEP] = { "sleep", "sleeping" },
	[EEG_STATE_DEVICE] = { "device", "waiting for a device" },
	[EEG_STATE_UNTRACED] = { "untraced", "waiting for an untraced peer" },
	[EEG_STATE_UNKNOWN] = { "unknown", "for an unknown cause" },
	[EEG_STATE_RECORDER] = { "recorder", "in EEG's own recorder" },
};

const char *eeg_state_name(enum eeg_state state)
{
	return states[state].name;
}

const char *eeg_state_words(enum eeg_state state)
{
	return states[state].words;
}

static char *device_words(const struct eeg_cause *cause, const char *work,
			  const char *place)
{
	return eeg_format(
		cause->basis == EEG_BASIS_BEFORE ?
			"waiting for a device to start %s, launched in %s" :
		cause->basis == EEG_BASIS_AFTER ?
			"waiting to learn that %s had finished, launched in "
			"%s" :
			"waiting for a device to run %s, launched in %s",
		work, place);
}

static char *place_words(const struct eeg_trace *trace,
			 const struct eeg_cause *cause, const char *place)
{
	enum eeg_kind kind = eeg_site_call(trace, cause->site)->kind;
	const char *name = eeg_site_name(trace, cause->site),
		   *state = states[cause->state].words;

	if (cause->state == EEG_STATE_RECORDER)
		return eeg_format("%s", state);
	if (kind == EEG_KIND_DEVICE_WORK)
		return device_words(cause, name, place);
	if (cause->basis == EEG_BASIS_NONE)
		return eeg_format(cause->state == EEG_STATE_UNKNOWN ?
					  "%s, outside the recording" :
					  "%s, in no recorded call",
				  state);
	if (kind == EEG_KIND_LIFE)
		return eeg_format(cause->basis == EEG_BASIS_BEFORE ?
					  "%s to start %s" :
					  "%s in %s",
				  state, place);
	if (trace->sites.rows[cause->site].call == EEG_CALL_gil_wait &&
	    cause->basis == EEG_BASIS_INSIDE)
		return eeg_format("waiting for the GIL in %s", place);
	if (cause->basis == EEG_BASIS_BEFORE || cause->basis == EEG_BASIS_AFTER)
		return eeg_format("%s %s %s in %s", state,
				  cause->basis == EEG_BASIS_BEFORE ? "before" :
								     "after",
				  name, place);
	if (kind == EEG_KIND_SPAN)
		return eeg_format("%s in %s, called from %s", state, name,
				  place);
	if (kind == EEG_KIND_SLEEP || kind == EEG_KIND_SAMPLE)
		return eeg_format("%s in %s", state, place);
	return eeg_format("%s in %s, at %s",
			  cause->state == EEG_STATE_SLEEP ?
				  "waiting out a time-out" :
				  state,
			  place, name);
}

/* A framework's own thread has no frames to name it by. */
static char *work_words(const struct eeg_trace *trace,
			const struct eeg_cause *cause)
{
	if (trace->sites.rows[cause->site].call == EEG_CALL_collective_op &&
	    cause->basis == EEG_BASIS_INSIDE)
		return eeg_format("communicating in %s",
				  eeg_site_name(trace, cause->site));
	return eeg_format("%s %s %s", states[cause->state].words,
			  cause->state == EEG_STATE_CPU &&
					  trace->sites.rows[cause->site].call ==
						  EEG_CALL_task ?
				  "to start a" :
			  cause->basis == EEG_BASIS_BEFORE ? "before" :
			  cause->basis == EEG_BASIS_AFTER  ? "after" :
							     "in",
			  eeg_site_name(trace, cause->site));
}

char *eeg_cause_words(const struct eeg_trace *trace,
		      const struct eeg_cause *cause)
{
	char *place = eeg_stack_words(trace, cause->stack),
	     *words =
		     !place && trace->sites.rows[cause->site].call >=
					     EEG_CALL_op ?
			     work_words(trace, cause) :
			     place_words(trace, cause,
					 place ? place : "an unknown function"),
	     *whole;

	whole = eeg_format(cause->rival ? "%s, much of it taken by %s" : "%s",
			   words, eeg_string(trace, cause->rival));
	free(words);
	free(place);
	return whole;
}
