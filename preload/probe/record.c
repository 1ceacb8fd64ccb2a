/* SPDX-License-Identifier: Apache-2.0 */
/* Every case of entering and leaving a probe. A span's key is its return slot.
 */
#include "preload/admission.h"
#include "preload/probe/probe.h"

static void end_from(struct eeg_spans *spans, uint32_t index, int64_t result)
{
	while (spans->count > index)
		eeg_spans_end(spans, spans->count - 1,
			      (struct eeg_outcome){ .result = result });
}

/* A suspended coroutine's span may be lower too, but its slot is intact. */
static void end_abandoned(struct eeg_spans *spans, uintptr_t below)
{
	uint32_t first = spans->count;

	for (uint32_t i = spans->count; i-- && spans->items[i].key < below;) {
		uintptr_t slot = spans->items[i].key;

		if (!eeg_is_readable(slot) ||
		    !eeg_is_return_stub(*(const uintptr_t *)slot))
			first = i;
	}
	end_from(spans, first, EEG_SPAN_UNWOUND);
}

static void end_between(struct eeg_spans *spans, uintptr_t low, uintptr_t high,
			int64_t result)
{
	uint32_t first = spans->count;

	while (first && spans->items[first - 1].key >= low &&
	       spans->items[first - 1].key < high)
		first--;
	end_from(spans, first, result);
}

static void keep_spans_right(enum eeg_probe_role role, uintptr_t *frame)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_PROBES];
	uintptr_t slot = (uintptr_t)(frame + 1);

	if (role == EEG_PROBE_NEEDS_CALLER)
		frame[1] = eeg_true_return(frame[1]);
	if (!spans || !eeg_spans_take(spans, frame))
		return;
	if (role == EEG_PROBE_CATCH)
		end_between(spans, 0, slot + 1, EEG_SPAN_UNWOUND);
	else if (role == EEG_PROBE_JUMP)
		end_between(spans, 0, eeg_arch_jump_target(frame),
			    EEG_SPAN_UNWOUND);
	else
		end_between(spans, slot, slot + 1, 0);
	eeg_spans_put(spans);
}

static uintptr_t open_span(struct eeg_spans *spans, struct eeg_writer *writer,
			   const struct eeg_probe *probe,
			   const uintptr_t *frame)
{
	uintptr_t slot = (uintptr_t)(frame + 1),
		  stub = eeg_return_stub_for(frame[1]);
	uint32_t count;

	end_abandoned(spans, slot + 1);
	count = spans->count;
	if (!stub || count >= EEG_SPANS_MAX) {
		eeg_process_lose_call();
		eeg_notice(
			EEG_NOTICE_UNHOOKED, "some calls of probed functions",
			stub ? "over " EEG_QUOTE(EEG_SPANS_MAX) " were open in "
								"one thread" :
			       "they came from too many places");
		return EEG_PROBE_AS_IT_IS;
	}
	if (!eeg_call_begin_named(&spans->items[count].call, writer,
				  EEG_CALL_function, &probe->name, 0, frame))
		return EEG_PROBE_AS_IT_IS;
	spans->items[count].key = slot;
	spans->count = count + 1;
	return stub;
}

uintptr_t eeg_probe_enter(uintptr_t *frame)
{
	const struct eeg_probe *probe = (const void *)frame[-1];
	struct eeg_writer *writer;
	struct eeg_spans *spans;
	uintptr_t stub;

	if (probe->role != EEG_PROBE_TRACE) {
		keep_spans_right(probe->role, frame);
		return EEG_PROBE_AS_IT_IS;
	}
	writer = eeg_writer_for(EEG_FAMILY_PROBE);
	if (!writer)
		return EEG_PROBE_AS_IT_IS;
	spans = eeg_spans_of_thread(EEG_SPANS_PROBES);
	if (!spans || !eeg_spans_take(spans, frame)) {
		eeg_process_lose_call();
		return EEG_PROBE_AS_IT_IS;
	}
	stub = open_span(spans, writer, probe, frame);
	eeg_spans_put(spans);
	return stub;
}

void eeg_probe_leave(const uintptr_t *frame)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_PROBES];
	uintptr_t slot = (uintptr_t)(frame + 1);
	uint32_t index;

	if (!spans || !eeg_spans_take(spans, frame))
		return;
	end_abandoned(spans, slot);
	/* A coroutine that began in another thread has none here. */
	for (index = spans->count;
	     index && spans->items[index - 1].key != slot;)
		index--;
	while (index && spans->items[--index].key == slot)
		eeg_spans_end(spans, index, (struct eeg_outcome){ 0 });
	eeg_spans_put(spans);
}
