/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's address space. It is made of few mappings, however many
 * threads there are, and none of them counts as the program's locked memory.
 */
#ifndef EEG_PRELOAD_MEMORY_H
#define EEG_PRELOAD_MEMORY_H

#include "preload/sys.h"

/* Zeroed pages that are never given back, or NULL. */
void *eeg_take_memory(size_t size);

/* The same in a mapping of their own, for munmap(). */
void *eeg_map_memory(size_t size);

/* As mmap() for reading and writing, but never locked. May be -errno. */
long eeg_map_unlocked(void *fixed, size_t size, int flags, long fd,
		      uint64_t offset);

/* Puts zeroed private pages in the place of a file's, even in a sandbox. */
bool eeg_blank_pages(void *start, size_t size);

/* Gives a file's pages their disk blocks, so that a full disk is an error. */
bool eeg_back_pages(void *block, uint32_t size);

/* Takes them out of the resident set. */
void eeg_release_pages(void *block, uint32_t size);

/* Declares a lasting mapping to be the recorder's. */
void eeg_own_range(const void *start, size_t size);

/* The first of those that ends above `address`. False if there is none. */
bool eeg_next_own_range(uintptr_t address, uintptr_t *start, uintptr_t *end);

/* The program has asked for all future mappings to be locked. */
extern bool eeg_locking_future EEG_HIDDEN;

#endif
