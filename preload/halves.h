/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The bytes of a call's two halves. The writer is busy and has room. Nothing
 * here calls a function, so probes can use it with vector registers unsaved.
 */
#ifndef EEG_PRELOAD_HALVES_H
#define EEG_PRELOAD_HALVES_H

#include "preload/call.h"

EEG_INLINE bool eeg_anchor_is_due(uint64_t ticks)
{
	return unlikely(ticks >= __atomic_load_n(&eeg_gate.next_anchor_ticks,
						 __ATOMIC_RELAXED));
}

/* Writes the first half of a call, and returns its end. */
EEG_INLINE uint8_t *eeg_put_opening(struct eeg_writer *writer, uint32_t site,
				    uint64_t subject, uint64_t ticks)
{
	/* A signal handler's calls, or another core's TSC, may be ahead. */
	uint64_t elapsed =
		ticks > writer->last_ticks ? ticks - writer->last_ticks : 0;
	uint8_t *out = eeg_put_varint(writer->events.next, site);

	writer->last_ticks += elapsed;
	out = eeg_put_varint(out, elapsed);
	return eeg_put_subject(out, subject, &writer->last_address);
}

EEG_INLINE void eeg_call_open(struct eeg_call *call, struct eeg_writer *writer,
			      uint32_t site, uint64_t subject, uint64_t ticks)
{
	call->writer = writer;
	call->site = site;
	call->generation = writer->generation;
	call->sequence = writer->sequence;
	call->record = writer->events.next;
	call->previous_ticks = writer->last_ticks;
	call->previous_address = writer->last_address;
	eeg_append_commit(&writer->events,
			  eeg_put_opening(writer, site, subject, ticks));
	call->start_ticks = writer->last_ticks;
	call->number = writer->open_call = ++writer->calls;
}

EEG_INLINE bool eeg_call_is_last(const struct eeg_call *call,
				 const struct eeg_writer *writer)
{
	return writer == call->writer && writer->open_call == call->number;
}

/* The room that eeg_call_close_nearby() may take, beside the details. */
#define EEG_CLOSING_MAX \
	(1 + EEG_CONTROL_OVERHEAD + EEG_VARINT_MAX + EEG_OUTCOME_MAX)

/* Writes the second half if it can go in the block that has the first. */
EEG_INLINE bool eeg_call_close_nearby(const struct eeg_call *call,
				      struct eeg_writer *writer,
				      const struct eeg_outcome *outcome)
{
	struct eeg_appender *events = &writer->events;
	struct eeg_outcome later;
	uint8_t *out;

	if (events->end - events->next <
	    EEG_CLOSING_MAX + outcome->details_size)
		return false;
	if (likely(eeg_call_is_last(call, writer))) {
		eeg_append_commit(events,
				  eeg_put_outcome(events->next, outcome));
		writer->open_call = 0;
		return true;
	}
	if (writer != call->writer || writer->sequence != call->sequence ||
	    call->start_ticks + outcome->ticks < writer->last_ticks)
		return false;
	eeg_writer_leave_call_open(writer);
	later = *outcome;
	later.ticks = call->start_ticks + outcome->ticks - writer->last_ticks;
	out = eeg_control_begin(events, EEG_RECORD_NEAR_RETURN);
	out = eeg_put_varint(out, (uint64_t)(events->next - call->record));
	eeg_control_finish(events, eeg_put_outcome(out, &later));
	return true;
}

#endif
