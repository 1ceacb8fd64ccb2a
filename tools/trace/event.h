/* SPDX-License-Identifier: Apache-2.0 */
/* The event: an interval on a thread, or on a device's queue. */
#ifndef EEG_TOOLS_TRACE_EVENT_H
#define EEG_TOOLS_TRACE_EVENT_H

#include "format/calls.h"
#include "format/records.h"
#include "tools/trace/trace.h"

/* Times and durations read from a file are held within this: 73 years. */
#define EEG_TIME_LIMIT ((int64_t)1 << 61)

struct eeg_event {
	int64_t start_ns; /* on its host's clock */
	int64_t duration_ns;
	eeg_ref thread;
	eeg_ref site;
	/* As enum eeg_kind describes them; a channel is a row of ->channels. */
	uint64_t subject;
	int64_t result;
	uint64_t extra;
	/* How much the subject, and a relay's source, had moved before. */
	uint64_t position;
	uint64_t source_position;
	const uint8_t *details; /* valid until the next event is read */
	uint32_t details_size;
	enum eeg_kind kind;
	bool unfinished;
	bool contended;

	/* Set as it is read. */
	uint64_t id;
	int64_t ts; /* aligned, from the start of the trace */
	int64_t dur;
	uint64_t matched_bytes;
	bool nested; /* a launch or wait inside another, as under a runtime's */
};

typedef EEG_LIST(struct eeg_event) eeg_events;

static inline const struct eeg_call_info *
eeg_site_call(const struct eeg_trace *trace, eeg_ref site)
{
	return eeg_call_info(trace->sites.rows[site].call);
}

static inline bool eeg_site_is(const struct eeg_trace *trace, eeg_ref site,
			       unsigned roles)
{
	return eeg_call_is(trace->sites.rows[site].call, roles);
}

/* One pointer for each name. Escape it before showing it. */
static inline const char *eeg_site_name(const struct eeg_trace *trace,
					eeg_ref site)
{
	eeg_ref name = trace->sites.rows[site].name;

	return name ? eeg_string(trace, name) :
		      eeg_site_call(trace, site)->name;
}

/* A condition's waiter takes its mutex unseen, so the release may be all that
 * shows. */
static inline bool eeg_shows_contention(const struct eeg_event *event)
{
	return event->kind == EEG_KIND_LOCK ?
		       event->duration_ns || event->unfinished :
		       event->kind == EEG_KIND_UNLOCK && event->contended;
}

/* Gives the lock that it waited for a row, whose name is then sought. */
static inline void eeg_note_lock(struct eeg_trace *trace,
				 const struct eeg_event *event)
{
	struct eeg_variable lock = {
		.process = trace->threads.rows[event->thread].process,
		.address = event->subject
	};

	if (eeg_site_is(trace, event->site, EEG_IS_GIL))
		lock.name = eeg_intern(trace, "GIL");
	eeg_table_intern(&trace->variables.any, &lock);
}

static inline bool eeg_event_has_position(const struct eeg_event *event)
{
	return eeg_kind_transfers(event->kind) ||
	       event->kind == EEG_KIND_CHECKPOINT;
}

/* A channel has two sides: the sending one, and next to it the receiving. */
static inline uint64_t eeg_side(eeg_ref channel, bool receiving)
{
	return channel << 1 | receiving;
}

/* Of an event that has a position. */
static inline uint64_t eeg_event_side(const struct eeg_event *event)
{
	return eeg_side(event->subject,
			event->kind == EEG_KIND_CHECKPOINT ?
				event->extra & EEG_CHECKPOINT_RECEIVE :
				event->kind == EEG_KIND_RECEIVE);
}

/* The bytes that it took from, or added to, its channel. */
static inline uint64_t eeg_event_moved(const struct eeg_event *event)
{
	if (!eeg_kind_transfers(event->kind) || event->result <= 0 ||
	    (event->kind != EEG_KIND_RELAY && event->extra == EEG_EXTRA_ASIDE))
		return 0;
	return (uint64_t)event->result;
}

/* Of a CPU sample: the CPU time that it stands for. A file from elsewhere could
 * give one that overflows a sum. */
static inline int64_t eeg_sample_ns(const struct eeg_event *event)
{
	return (int64_t)EEG_MIN(event->subject, (uint64_t)1 << 40);
}

/* What to show as its size; negative if it has none. */
static inline int64_t eeg_event_bytes(const struct eeg_event *event)
{
	if (event->kind == EEG_KIND_COPY)
		return (int64_t)(event->subject & INT64_MAX);
	if (!eeg_kind_transfers(event->kind) || event->unfinished)
		return -1;
	return event->result > 0 ? event->result : 0;
}

/* How far it advances the position: by its datagrams, or else its bytes. */
static inline __attribute__((always_inline)) uint64_t
eeg_event_advance(const struct eeg_event *event)
{
	struct eeg_cursor details =
		eeg_cursor_over(event->details, event->details_size);
	struct eeg_datagram datagram;
	uint64_t count = 0;

	if (__builtin_expect(!event->details_size, 1))
		return eeg_event_moved(event);
	while (eeg_next_datagram(&details, &datagram))
		count++;
	return count ? count : eeg_event_moved(event);
}

#endif
