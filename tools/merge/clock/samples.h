/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The fastest message in each of up to EEG_SAMPLES equal slices of time. A hull
 * keeps only the extremes; these show whether an extreme is typical. The result
 * does not depend on the order in which messages are added.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_SAMPLES_H
#define EEG_TOOLS_MERGE_CLOCK_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

#define EEG_SAMPLES 256

struct eeg_message {
	int64_t sent_ns;     /* on the sender's clock */
	int64_t received_ns; /* on the receiver's */
};

struct eeg_samples {
	bool used; /* they moved an estimate */
	unsigned slice_bits;
	int64_t first_ns;
	int64_t last_ns;
	struct eeg_message
		fastest[EEG_SAMPLES]; /* sent_ns is 0 where none is */
};

/* Allocates them if they are NULL. Slices become at least 2^bits ns long. */
void eeg_samples_add(struct eeg_samples **samples, struct eeg_message message,
		     unsigned bits);

#endif
