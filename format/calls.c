/* SPDX-License-Identifier: Apache-2.0 */
#include "format/calls.h"

#define SHORT_NAME(name) name = EEG_IS_##name,
enum {
	EEG_ROLES(SHORT_NAME)
};

const struct eeg_call_info eeg_calls[EEG_CALL_IDS] = {
	{ "unknown", EEG_KIND_UNKNOWN, 0 },
#define CALL(id, name, kind, roles, ...) \
	[id] = { #name, EEG_KIND_##kind, roles },
#define CALL_SHOWN_AS(id, name, kind, roles, shown) \
	[id] = { shown, EEG_KIND_##kind, roles },
#define ALIAS(...)
#include "format/calls/all.def"
};
