/* SPDX-License-Identifier: Apache-2.0 */
/* Changing a loaded object where it is not writable. */
#ifndef EEG_PRELOAD_PROTECT_H
#define EEG_PRELOAD_PROTECT_H

#include "preload/elf_image.h"

/* The segment that holds these bytes, or NULL. */
const ElfW(Phdr) * eeg_segment_at(const struct eeg_elf_image *image,
				  uintptr_t address, size_t size);

/*
 * Makes the pages writable, or gives them back the protection that the loader
 * left. Code stays executable throughout. The object has been relocated.
 */
bool eeg_set_writable(const struct eeg_elf_image *image, uintptr_t address,
		      size_t size, bool writable);

#endif
