/* SPDX-License-Identifier: Apache-2.0 */
/* An event's attributes, which format/attributes.h lists. */
#ifndef EEG_TOOLS_TRACE_ATTRIBUTES_H
#define EEG_TOOLS_TRACE_ATTRIBUTES_H

#include "format/attributes.h"
#include "tools/trace/event.h"

static inline struct eeg_cursor eeg_attributes_of(const struct eeg_event *event)
{
	return eeg_cursor_over(event->details, event->details_size);
}

/* 0 if it has none. */
static inline uint64_t eeg_attribute_of(const struct eeg_event *event,
					enum eeg_attribute_type type)
{
	return eeg_find_attribute(eeg_attributes_of(event), type);
}

/* An attribute's number as a row of the strings. */
static inline eeg_ref eeg_checked_string(const struct eeg_trace *trace,
					 uint64_t number)
{
	return number < trace->strings.count ? number : 0;
}

/* The handle of an accelerator call's queue. */
static inline uint64_t eeg_event_queue(const struct eeg_event *event)
{
	return event->subject ? event->subject :
				eeg_attribute_of(event, EEG_ATTRIBUTE_queue);
}

typedef EEG_LIST(uint8_t) eeg_bytes;

void eeg_append_bytes(eeg_bytes *to, const uint8_t *bytes, size_t size);

/* Points the event at a copy in `buffer` whose strings have the trace's rows.
 */
void eeg_renumber_strings(struct eeg_event *event, const struct eeg_map *rows,
			  eeg_bytes *buffer);

#endif
