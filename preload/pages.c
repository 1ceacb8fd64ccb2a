/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/pages.h"

#define SIZE_MAX_BITS 24
#define ADDRESS_BITS 56

bool eeg_is_there(struct eeg_pages *pages, uintptr_t address, size_t size)
{
	if (address < EEG_PAGE || address >> ADDRESS_BITS ||
	    size >> SIZE_MAX_BITS)
		return false;
	for (uintptr_t page = address / EEG_PAGE;
	     page * EEG_PAGE < address + size; page++) {
		uintptr_t *known =
			&pages->known[page % EEG_COUNT_OF(pages->known)];

		if (*known != page && !eeg_is_readable(page * EEG_PAGE))
			return false;
		*known = page;
	}
	return true;
}
