/* SPDX-License-Identifier: Apache-2.0 */
#include "format/calls.h"

const struct eeg_call_info eeg_calls[EEG_CALL_IDS] = {
	{ "unknown", EEG_KIND_UNKNOWN },
#define CALL(id, name, kind, ...) [id] = { #name, EEG_KIND_##kind },
#define CALL_SHOWN_AS(id, name, kind, shown) [id] = { shown, EEG_KIND_##kind },
#define ALIAS(...)
#include "format/calls/all.def"
};
