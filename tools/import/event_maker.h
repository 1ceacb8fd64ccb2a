/* SPDX-License-Identifier: Apache-2.0 */
/* Turning a process file's call records into events. */
#ifndef EEG_TOOLS_IMPORT_EVENT_MAKER_H
#define EEG_TOOLS_IMPORT_EVENT_MAKER_H

#include "tools/import/process_input.h"

/* Set ->input and ->thread, and zero the rest. */
struct eeg_event_maker {
	struct eeg_process_input *input;
	eeg_ref thread;
	struct eeg_tick_piece piece;
	uint64_t undefined_calls;
	eeg_bytes details;
	eeg_bytes unbundled;
};

static inline __attribute__((always_inline)) void
eeg_set_outcome(struct eeg_event_maker *maker, const struct eeg_record *record,
		bool in_flight, struct eeg_event *event)
{
	struct eeg_process_input *input = maker->input;
	const struct eeg_outcome *outcome = &record->outcome;
	int64_t end_ns = event->start_ns;

	/* One that was left behind, as by longjmp(), has no known length. */
	if (outcome->returned && outcome->ticks)
		end_ns = eeg_ticks_to_ns(&input->scale, &maker->piece,
					 record->start_ticks + outcome->ticks);
	else if (!outcome->returned &&
		 (in_flight || eeg_kind_encloses(event->kind)))
		end_ns = input->view_end_ns ?
				 input->view_end_ns :
				 input->trace->processes.rows[input->process]
					 .end_ns;
	event->duration_ns = EEG_MAX(end_ns - event->start_ns, 0);
	event->unfinished = !outcome->returned;
	event->contended = outcome->contended;
	event->result = outcome->result;
	event->extra = outcome->extra;
	event->details = outcome->details;
	event->details_size = outcome->details_size;
}

/* The event starts no earlier than it did before. */
static inline __attribute__((always_inline)) void
eeg_make_event(struct eeg_event_maker *maker, const struct eeg_record *record,
	       bool in_flight, struct eeg_event *event)
{
	struct eeg_process_input *input = maker->input;
	int64_t start_ns = eeg_ticks_to_ns(&input->scale, &maker->piece,
					   record->start_ticks);
	uint64_t site = eeg_map_get(&input->sites, record->site);

	event->start_ns = EEG_MAX(event->start_ns, start_ns);
	event->thread = maker->thread;
	if (!site) {
		site = eeg_known_site(input, record->site);
		maker->undefined_calls += !site;
	}
	event->site = site >> EEG_KIND_BITS;
	event->kind = site & ((1 << EEG_KIND_BITS) - 1);
	event->subject = record->subject;
	eeg_set_outcome(maker, record, in_flight, event);
	if (eeg_subject_is_channel(event->kind))
		event->subject = eeg_map_get(&input->channels, event->subject);
	if (eeg_extra_is_channel(event->kind))
		event->extra = eeg_map_get(&input->channels, event->extra);
	if (event->details_size) {
		eeg_unbundle(input, event, &maker->unbundled);
		eeg_renumber_strings(event, &input->strings, &maker->details);
	}
}

static inline void eeg_event_maker_free(struct eeg_event_maker *maker)
{
	eeg_list_free(&maker->details);
	eeg_list_free(&maker->unbundled);
}

#endif
