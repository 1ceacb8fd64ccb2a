/* SPDX-License-Identifier: Apache-2.0 */
#include "format/calls.h"

static const struct eeg_call_info calls[] = {
#define CALL(id, name, kind, ...) [id] = { #name, EEG_KIND_##kind },
#define CALL_SHOWN_AS(id, name, kind, shown) [id] = { shown, EEG_KIND_##kind },
#define ALIAS(...)
#include "format/calls/all.def"
};

const struct eeg_call_info *eeg_call_info(uint64_t id)
{
	static const struct eeg_call_info unknown = { .name = "unknown" };

	if (id >= sizeof(calls) / sizeof(*calls) || !calls[id].name)
		return &unknown;
	return &calls[id];
}
