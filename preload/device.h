/* SPDX-License-Identifier: Apache-2.0 */
/* Recording work that a device has finished. */
#ifndef EEG_PRELOAD_DEVICE_H
#define EEG_PRELOAD_DEVICE_H

#include "format/device_record.h"
#include "preload/names.h"

/* Fills in the record's site and device. `id` is a call id. */
void eeg_record_device_work(uint32_t family, unsigned id,
			    const struct eeg_name *name,
			    const struct eeg_name *device,
			    struct eeg_device_record *record);

#endif
