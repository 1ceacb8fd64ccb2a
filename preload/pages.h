/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading through pointers that may be stale or made up. Each page is tried
 * before its first use, and is trusted only for as long as one stack takes.
 */
#ifndef EEG_PRELOAD_PAGES_H
#define EEG_PRELOAD_PAGES_H

#include "preload/sys.h"

/* Zeroed is new. */
struct eeg_pages {
	uintptr_t known[32];
};

bool eeg_is_there(struct eeg_pages *pages, uintptr_t address, size_t size);

/* An unsigned number of up to eight bytes; 0 if it is not there. */
EEG_INLINE uint64_t eeg_peek_number(struct eeg_pages *pages, uintptr_t address,
				    size_t size)
{
	uint64_t number = 0;

	if (eeg_is_there(pages, address, size))
		__builtin_memcpy(&number, (const void *)address, size);
	return number;
}

EEG_INLINE uintptr_t eeg_peek_word(struct eeg_pages *pages, uintptr_t address)
{
	return eeg_peek_number(pages, address, sizeof(uintptr_t));
}

EEG_INLINE int32_t eeg_peek_int(struct eeg_pages *pages, uintptr_t address)
{
	return (int32_t)eeg_peek_number(pages, address, sizeof(int32_t));
}

#endif
