/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/protect.h"

#include <sys/mman.h>

#include "format/process_file.h"

#define PAGE_OF(address) ((address) & -(uintptr_t)EEG_PAGE)

const ElfW(Phdr) * eeg_segment_at(const struct eeg_elf_image *image,
				  uintptr_t address, size_t size)
{
	for (unsigned i = 0; i < image->header_count; i++) {
		const ElfW(Phdr) *part = &image->headers[i];
		uintptr_t offset = address - image->base - part->p_vaddr;

		if (part->p_type == PT_LOAD && (part->p_flags & PF_R) &&
		    offset < part->p_memsz && size <= part->p_memsz - offset)
			return part;
	}
	return NULL;
}

/* The loader protects only the pages that end within PT_GNU_RELRO. */
static bool is_sealed_after_relocation(const struct eeg_elf_image *image,
				       uintptr_t address)
{
	for (unsigned i = 0; i < image->header_count; i++) {
		const ElfW(Phdr) *part = &image->headers[i];
		uintptr_t start = image->base + part->p_vaddr;

		if (part->p_type == PT_GNU_RELRO && address >= PAGE_OF(start) &&
		    address < PAGE_OF(start + part->p_memsz))
			return true;
	}
	return false;
}

bool eeg_set_writable(const struct eeg_elf_image *image, uintptr_t address,
		      size_t size, bool writable)
{
	const ElfW(Phdr) *segment = eeg_segment_at(image, address, size);
	int protection = PROT_READ | (writable ? PROT_WRITE : 0);

	if (!segment)
		return false;
	if ((segment->p_flags & PF_W) &&
	    !is_sealed_after_relocation(image, address))
		return true;
	protection |= segment->p_flags & PF_X ? PROT_EXEC : 0;
	return !eeg_sys(SYS_mprotect, PAGE_OF(address),
			address + size - PAGE_OF(address), protection);
}
