/* SPDX-License-Identifier: Apache-2.0 */
/*
 * EEG_RECORD_DEVICE: work as a device ran it. It is written afterwards, by
 * whichever thread learns of it, so these records are in no order.
 */
#ifndef EEG_FORMAT_DEVICE_RECORD_H
#define EEG_FORMAT_DEVICE_RECORD_H

#include "format/records.h"

struct eeg_device_record {
	uint64_t site;	 /* a device_kernel or device_transfer, with its name */
	uint64_t device; /* a string */
	uint64_t queue;	 /* a number for people */
	uint64_t launch; /* what the enqueue has as its extra field, or 0 */
	/*
	 * With launch_ticks, the device has a clock of its own, which read
	 * queued_ns soon after those ticks. Without, times are monotonic.
	 */
	uint64_t launch_ticks;
	uint64_t queued_ns;
	uint64_t start_ns;
	uint64_t duration_ns;
	struct eeg_cursor details;
};

/* Without the details. */
#define EEG_DEVICE_RECORD_MAX (9 * EEG_VARINT_MAX)

static inline uint8_t *
eeg_put_device_record(uint8_t *out, const struct eeg_device_record *record)
{
	out = eeg_put_varint(out, record->site);
	out = eeg_put_varint(out, record->device);
	out = eeg_put_varint(out, record->queue);
	out = eeg_put_varint(out, record->launch);
	out = eeg_put_varint(out, record->launch_ticks);
	out = eeg_put_varint(out, record->queued_ns);
	out = eeg_put_varint(out, record->start_ns - record->queued_ns);
	out = eeg_put_varint(out, record->duration_ns);
	return eeg_put_bytes(out, record->details.next, record->details.left);
}

static inline bool eeg_decode_device_record(struct eeg_cursor fields,
					    struct eeg_device_record *record)
{
	record->site = eeg_cursor_varint(&fields);
	record->device = eeg_cursor_varint(&fields);
	record->queue = eeg_cursor_varint(&fields);
	record->launch = eeg_cursor_varint(&fields);
	record->launch_ticks = eeg_cursor_varint(&fields);
	record->queued_ns = eeg_cursor_varint(&fields);
	record->start_ns = record->queued_ns + eeg_cursor_varint(&fields);
	record->duration_ns = eeg_cursor_varint(&fields);
	record->details = eeg_cursor_bytes(&fields);
	return !fields.failed && record->details.left <= EEG_DETAILS_MAX;
}

#endif
