/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/device/signature.h"

#include <string.h>

#include "preload/sys.h"

static const struct eeg_signature driver[] = {
#include "hooks/device/signatures/driver.def"
};

static const struct eeg_signature look_ups[] = {
#include "hooks/device/signatures/driver_look_ups.def"
};

static const struct eeg_signature runtime[] = {
#include "hooks/device/signatures/runtime.def"
};

static const struct eeg_signature nccl[] = {
#include "hooks/device/signatures/nccl.def"
};

static const struct eeg_signature opencl[] = {
#include "hooks/device/signatures/opencl.def"
};

const int eeg_driver_version =
#include "hooks/device/signatures/driver_version.def"
	;

const struct eeg_signatures eeg_driver_exports = { driver,
						   EEG_COUNT_OF(driver) };
const struct eeg_signatures eeg_driver_look_ups = { look_ups,
						    EEG_COUNT_OF(look_ups) };
const struct eeg_signatures eeg_runtime_exports = { runtime,
						    EEG_COUNT_OF(runtime) };
const struct eeg_signatures eeg_nccl_exports = { nccl, EEG_COUNT_OF(nccl) };
const struct eeg_signatures eeg_opencl_exports = { opencl,
						   EEG_COUNT_OF(opencl) };

struct eeg_signatures eeg_signatures_named(const struct eeg_signatures *all,
					   const char *name)
{
	size_t low = 0, high = all->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(all->rows[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < all->count && !strcmp(all->rows[high].name, name))
		high++;
	return (struct eeg_signatures){ all->rows + low, high - low };
}
