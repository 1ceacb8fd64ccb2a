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
	const ElfW(Phdr) * headers;
	uint32_t header_count;
	uint32_t build_id_size;
	uint8_t build_id[32];
	bool is_go;
	bool is_tool; /* one of EEG's own commands */
};

void eeg_elf_describe(struct eeg_elf_image *image, uintptr_t base,
		      const ElfW(Phdr) * headers, unsigned count);

void eeg_elf_describe_program(struct eeg_elf_image *image);

/* The starts of functions at or before an address, and after it; 0 for none. */
struct eeg_neighbours {
	uintptr_t before;
	uintptr_t after;
};

/* As far as the unwind tables tell. */
struct eeg_neighbours
eeg_elf_functions_around(const struct eeg_elf_image *image, uintptr_t address);

/* Pairs of 4-byte offsets from the header, or NULL if it has another form. */
const int32_t *eeg_elf_unwind_index(const uint8_t *eh_frame_hdr,
				    uint32_t *pairs);

/* Finds the program headers of the object whose first page is at `start`. */
bool eeg_elf_headers_at(uintptr_t start, const ElfW(Phdr) * *headers,
			unsigned *count);

#endif
