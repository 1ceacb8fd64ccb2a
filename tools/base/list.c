/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/list.h"

void *eeg_list_grow(void *items, size_t *room, size_t needed, size_t size)
{
	*room = EEG_MAX(needed, *room + *room / 2 + 2);
	return eeg_resize(items, *room, size);
}
