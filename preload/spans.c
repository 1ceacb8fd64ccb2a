/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/spans.h"

#include "preload/memory.h"

struct eeg_spans *eeg_spans_of_thread(enum eeg_span_list list)
{
	struct eeg_writer *writer;
	struct eeg_spans **spans;

	if (likely(eeg_thread.spans[list]))
		return eeg_thread.spans[list];
	writer = eeg_writer_take_regardless();
	if (!writer)
		return NULL;
	/* The memory goes with the writer to a later thread. */
	spans = &writer->spans[list];
	if (!*spans)
		*spans = eeg_take_memory(sizeof(**spans));
	if (*spans)
		(*spans)->busy = (*spans)->count = (*spans)->overflow = 0;
	eeg_thread.spans[list] = *spans;
	eeg_writer_put(writer);
	return *spans;
}

void eeg_spans_end(struct eeg_spans *spans, uint32_t index,
		   struct eeg_outcome outcome)
{
	const struct eeg_call *call = &spans->items[index].call;

	if (call->writer && !eeg_clock_forbidden) {
		outcome.ticks = eeg_call_outcome(call).ticks;
		eeg_call_end(call, &outcome);
	}
	for (spans->count--; index < spans->count; index++)
		spans->items[index] = spans->items[index + 1];
}

void eeg_spans_end_all(enum eeg_span_list list)
{
	struct eeg_spans *spans = eeg_thread.spans[list];

	if (!spans || !eeg_spans_take(spans, EEG_FRAME()))
		return;
	while (spans->count)
		eeg_spans_end(
			spans, spans->count - 1,
			(struct eeg_outcome){ .result = EEG_SPAN_UNWOUND });
	eeg_spans_put(spans);
}
