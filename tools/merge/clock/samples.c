/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/samples.h"

#include "tools/base/memory.h"

/* About 4 ms. */
#define FIRST_SLICE_BITS 22

static void keep(struct eeg_samples *samples, struct eeg_message message)
{
	struct eeg_message *slot =
		&samples->fastest[(uint64_t)(message.sent_ns >>
					     samples->slice_bits) %
				  EEG_SAMPLES];
	int64_t gain = slot->received_ns - slot->sent_ns -
		       (message.received_ns - message.sent_ns);

	if (!slot->sent_ns || gain > 0 ||
	    (!gain && message.sent_ns < slot->sent_ns))
		*slot = message;
}

static void widen_slices(struct eeg_samples *samples)
{
	struct eeg_samples old = *samples;

	*samples = (struct eeg_samples){ .slice_bits = old.slice_bits + 1,
					 .first_ns = old.first_ns,
					 .last_ns = old.last_ns };
	for (int i = 0; i < EEG_SAMPLES; i++)
		if (old.fastest[i].sent_ns)
			keep(samples, old.fastest[i]);
}

void eeg_samples_add(struct eeg_samples **all, struct eeg_message message,
		     unsigned bits)
{
	struct eeg_samples *samples = *all;

	if (!samples) {
		samples = *all = eeg_alloc(1, sizeof(*samples));
		samples->slice_bits = FIRST_SLICE_BITS;
		samples->first_ns = samples->last_ns = message.sent_ns;
	}
	samples->first_ns = EEG_MIN(samples->first_ns, message.sent_ns);
	samples->last_ns = EEG_MAX(samples->last_ns, message.sent_ns);
	while (samples->slice_bits < bits ||
	       (samples->last_ns >> samples->slice_bits) -
			       (samples->first_ns >> samples->slice_bits) >=
		       EEG_SAMPLES)
		widen_slices(samples);
	keep(samples, message);
}
