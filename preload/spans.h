/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A thread's open spans: calls that begin in one hook and end in another, and
 * so cannot live in a hook's frame. The program never depends on these lists.
 */
#ifndef EEG_PRELOAD_SPANS_H
#define EEG_PRELOAD_SPANS_H

#include "preload/call.h"

#define EEG_SPANS_MAX 4096

struct eeg_span {
	uintptr_t key;	      /* the list's user decides */
	struct eeg_call call; /* its writer is NULL if it was not recorded */
};

struct eeg_spans {
	uintptr_t busy; /* where on the stack it is being changed, or 0 */
	uint32_t count;
	uint32_t overflow; /* spans above the last that found no room */
	struct eeg_span items[EEG_SPANS_MAX];
};

/* The calling thread's, or NULL if it cannot have one. */
struct eeg_spans *eeg_spans_of_thread(enum eeg_span_list list);

/*
 * False in a signal handler that interrupted a change. A change that was
 * abandoned for good lay deeper in the stack.
 */
EEG_INLINE bool eeg_spans_take(struct eeg_spans *spans, const uintptr_t *frame)
{
	if (unlikely(spans->busy > (uintptr_t)frame))
		return false;
	spans->busy = (uintptr_t)frame;
	eeg_signal_fence();
	return true;
}

EEG_INLINE void eeg_spans_put(struct eeg_spans *spans)
{
	eeg_signal_fence();
	spans->busy = 0;
}

/* Ends one, and takes it off the list. */
void eeg_spans_end(struct eeg_spans *spans, uint32_t index,
		   struct eeg_outcome outcome);

/* For a thread that is leaving. */
void eeg_spans_end_all(enum eeg_span_list list);

#endif
