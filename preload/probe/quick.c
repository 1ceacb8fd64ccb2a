/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A probe's usual case. The program's vector registers are live here, so this
 * file is built without them and calls no function; `make lint` checks that.
 */
#include "preload/halves.h"
#include "preload/probe/probe.h"
#include "preload/sites.h"

extern const char __etext[] EEG_HIDDEN;
extern const char __start_eeg_calls_program[] EEG_HIDDEN;
extern const char __stop_eeg_calls_program[] EEG_HIDDEN;

EEG_INLINE bool is_between(uintptr_t address, const char *start,
			   const char *end)
{
	return address >= (uintptr_t)start && address < (uintptr_t)end;
}

EEG_INLINE bool is_own_call(uintptr_t caller)
{
	return eeg_thread.inside ||
	       (is_between(caller, __ehdr_start, __etext) &&
		!eeg_is_return_stub(caller) &&
		!is_between(caller, __start_eeg_calls_program,
			    __stop_eeg_calls_program));
}

/* Takes both, as eeg_spans_take() and eeg_writer_take() would. */
EEG_INLINE bool take(struct eeg_spans *spans, struct eeg_writer *writer,
		     const uintptr_t *frame)
{
	if (unlikely(spans->busy || writer->busy || !eeg_clock_uses_tsc ||
		     eeg_clock_forbidden))
		return false;
	spans->busy = writer->busy = (uintptr_t)frame;
	eeg_signal_fence();
	return true;
}

EEG_INLINE void put(struct eeg_spans *spans, struct eeg_writer *writer)
{
	eeg_writer_put(writer);
	eeg_spans_put(spans);
}

EEG_INLINE uintptr_t open_span(struct eeg_spans *spans,
			       struct eeg_writer *writer,
			       const struct eeg_probe *probe,
			       const uintptr_t *frame)
{
	uintptr_t slot = (uintptr_t)(frame + 1),
		  stub = eeg_return_stub_for(frame[1]);
	uint32_t count = spans->count;
	uint32_t site = eeg_site_remembered(writer, EEG_CALL_function,
					    &probe->name, frame);
	uint64_t now = eeg_arch_ticks();

	/* A span that is no higher in the stack may have been abandoned. */
	if (!site || !stub || count == EEG_SPANS_MAX ||
	    (count && spans->items[count - 1].key <
			      slot + (stub != EEG_PROBE_AS_IT_IS)) ||
	    writer->generation != eeg_gate.generation ||
	    writer->events.end - writer->events.next <= EEG_CALL_MAX ||
	    eeg_anchor_is_due(now))
		return EEG_PROBE_DECLINED;
	eeg_writer_leave_call_open(writer);
	spans->items[count].key = slot;
	eeg_call_open(&spans->items[count].call, writer, site, 0, now);
	spans->count = count + 1;
	return stub;
}

uintptr_t eeg_probe_enter_quickly(uintptr_t *frame)
{
	const struct eeg_probe *probe = (const void *)frame[-1];
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_PROBES];
	struct eeg_writer *writer = eeg_writer_if_admitted();
	uintptr_t stub;

	if (unlikely(is_own_call(frame[1])))
		return EEG_PROBE_AS_IT_IS;
	if (unlikely(probe->role != EEG_PROBE_TRACE))
		return (spans && spans->count) || eeg_is_return_stub(frame[1]) ?
			       EEG_PROBE_DECLINED :
			       EEG_PROBE_AS_IT_IS;
	if (unlikely(!writer || !spans || !take(spans, writer, frame)))
		return eeg_load(&eeg_header.switches) & 1 ? EEG_PROBE_AS_IT_IS :
							    EEG_PROBE_DECLINED;
	stub = open_span(spans, writer, probe, frame);
	put(spans, writer);
	return stub;
}

EEG_INLINE bool close_span(struct eeg_spans *spans, struct eeg_writer *writer,
			   uintptr_t slot)
{
	const struct eeg_span *span = &spans->items[spans->count - 1];
	uint64_t now = eeg_arch_ticks();
	struct eeg_outcome outcome = { .ticks = now - span->call.start_ticks };

	if (span->key != slot || span->call.generation != eeg_gate.generation ||
	    now < span->call.start_ticks || eeg_anchor_is_due(now) ||
	    !eeg_call_close_nearby(&span->call, writer, &outcome))
		return false;
	spans->count--;
	return true;
}

bool eeg_probe_leave_quickly(const uintptr_t *frame)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_PROBES];
	struct eeg_writer *writer = eeg_thread.writer;
	uintptr_t slot = (uintptr_t)(frame + 1);
	bool done = false;

	if (unlikely(!spans || !writer || !take(spans, writer, frame)))
		return false;
	/* Tail calls leave several spans with one slot. */
	while (!done && spans->count && close_span(spans, writer, slot))
		done = !spans->count ||
		       spans->items[spans->count - 1].key != slot;
	put(spans, writer);
	return done;
}
