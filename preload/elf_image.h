/* SPDX-License-Identifier: Apache-2.0 */
/* What the program headers of a loaded ELF object say. */
#ifndef EEG_PRELOAD_ELF_IMAGE_H
#define EEG_PRELOAD_ELF_IMAGE_H

#include <link.h>

#include "preload/sys.h"

struct eeg_elf_image {
	uintptr_t base;
	uintptr_t start;
	uintptr_t end;
	const uint8_t *eh_frame_hdr;
	uint32_t build_id_size;
	uint8_t build_id[32];
	bool is_go;
};

void eeg_elf_describe(struct eeg_elf_image *image, uintptr_t base,
		      const ElfW(Phdr) * headers, unsigned count);

/* Finds the program headers of the object whose first page is at `start`. */
bool eeg_elf_headers_at(uintptr_t start, const ElfW(Phdr) * *headers,
			unsigned *count);

#endif
