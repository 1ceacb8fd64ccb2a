/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/elf_image.h"

#include <string.h>
#include <sys/auxv.h>

#include "format/process_file.h"

static size_t padded(size_t size, size_t alignment)
{
	return (size + alignment - 1) & ~(alignment - 1);
}

static void read_notes(struct eeg_elf_image *image, const ElfW(Phdr) * notes)
{
	const uint8_t *at = (const uint8_t *)(image->base + notes->p_vaddr);
	size_t alignment = notes->p_align == 8 ? 8 : 4, left = notes->p_memsz;

	while (left >= sizeof(ElfW(Nhdr))) {
		const ElfW(Nhdr) *note = (const void *)at;
		size_t value =
			padded(sizeof(*note) + note->n_namesz, alignment);
		size_t size = value + padded(note->n_descsz, alignment);

		if (size > left)
			return;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    !memcmp(note + 1, "GNU", 4) &&
		    note->n_descsz <= sizeof(image->build_id)) {
			image->build_id_size = note->n_descsz;
			memcpy(image->build_id, at + value, note->n_descsz);
		}
		if (note->n_namesz == 4 && !memcmp(note + 1, "Go\0", 4))
			image->is_go = true;
		if (note->n_namesz == 4 && !memcmp(note + 1, "EEG", 4))
			image->is_tool = true;
		at += size;
		left -= size;
	}
}

static bool is_mapped(const ElfW(Phdr) * part, const ElfW(Phdr) * headers,
		      unsigned count)
{
	for (const ElfW(Phdr) *load = headers; load < headers + count; load++)
		if (load->p_type == PT_LOAD && (load->p_flags & PF_R) &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_memsz <=
			    load->p_vaddr + load->p_memsz)
			return true;
	return false;
}

void eeg_elf_describe(struct eeg_elf_image *image, uintptr_t base,
		      const ElfW(Phdr) * headers, unsigned count)
{
	*image = (struct eeg_elf_image){ .base = base,
					 .start = UINTPTR_MAX,
					 .headers = headers,
					 .header_count = count };
	for (const ElfW(Phdr) *part = headers; part < headers + count; part++) {
		uintptr_t start = base + part->p_vaddr;

		if (part->p_type == PT_LOAD && start < image->start)
			image->start = start;
		if (part->p_type == PT_LOAD &&
		    start + part->p_memsz > image->end)
			image->end = start + part->p_memsz;
		if (part->p_type == PT_GNU_EH_FRAME &&
		    is_mapped(part, headers, count))
			image->eh_frame_hdr = (const uint8_t *)start;
		if (part->p_type == PT_NOTE && is_mapped(part, headers, count))
			read_notes(image, part);
	}
}

bool eeg_elf_headers_at(uintptr_t start, const ElfW(Phdr) * *headers,
			unsigned *count)
{
	const ElfW(Ehdr) *elf = (const void *)start;

	if (!eeg_is_readable(start) ||
	    memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
	    elf->e_phoff + elf->e_phnum * sizeof(**headers) > EEG_PAGE)
		return false;
	*headers = (const void *)(start + elf->e_phoff);
	*count = elf->e_phnum;
	return true;
}

const int32_t *eeg_elf_unwind_index(const uint8_t *eh_frame_hdr,
				    uint32_t *pairs)
{
	/* Version 1, a 4-byte pointer and count, and then the table. */
	static const uint8_t usual_header[] = { 1, 0x1b, 0x03, 0x3b };

	*pairs = 0;
	if (!eh_frame_hdr ||
	    memcmp(eh_frame_hdr, usual_header, sizeof(usual_header)) != 0)
		return NULL;
	memcpy(pairs, eh_frame_hdr + 8, sizeof(*pairs));
	return (const void *)(eh_frame_hdr + 12);
}

struct eeg_neighbours
eeg_elf_functions_around(const struct eeg_elf_image *image, uintptr_t address)
{
	struct eeg_neighbours around = { 0 };
	uint32_t low = 0, high;
	const int32_t *index = eeg_elf_unwind_index(image->eh_frame_hdr, &high);

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uintptr_t start =
			(uintptr_t)(image->eh_frame_hdr + index[2 * middle]);

		if (start <= address) {
			around.before = start;
			low = (uint32_t)middle + 1;
		} else {
			around.after = start;
			high = (uint32_t)middle;
		}
	}
	return around;
}

void eeg_elf_describe_program(struct eeg_elf_image *image)
{
	eeg_elf_describe(image, _r_debug.r_map->l_addr,
			 (const void *)getauxval(AT_PHDR),
			 (unsigned)getauxval(AT_PHNUM));
}
