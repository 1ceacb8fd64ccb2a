/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/device.h"

#include "preload/halves.h"

void eeg_record_device_work(uint32_t family, unsigned id,
			    const struct eeg_name *name,
			    const struct eeg_name *device,
			    struct eeg_device_record *record)
{
	struct eeg_writer *writer = eeg_writer_for(family);
	uint8_t *out;

	if (!writer)
		return;
	writer = eeg_writer_take(writer);
	if (!writer) {
		eeg_process_lose_call();
		return;
	}
	record->site = eeg_named_site(writer, eeg_bare_site(id), name);
	record->device = eeg_name_number(writer, device);
	if (eeg_anchor_is_due(eeg_ticks()))
		eeg_writer_anchor(writer);
	if (eeg_writer_reserve(writer, EEG_CONTROL_OVERHEAD +
					       EEG_DEVICE_RECORD_MAX +
					       record->details.left)) {
		out = eeg_control_begin(&writer->events, EEG_RECORD_DEVICE);
		eeg_control_end(&writer->events,
				eeg_put_device_record(out, record));
		writer->calls++;
	} else {
		eeg_process_lose_call();
	}
	eeg_writer_put(writer);
}
