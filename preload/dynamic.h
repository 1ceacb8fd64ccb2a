/* SPDX-License-Identifier: Apache-2.0 */
/* What the dynamic section of a mapped ELF object says. */
#ifndef EEG_PRELOAD_DYNAMIC_H
#define EEG_PRELOAD_DYNAMIC_H

#include "preload/elf_image.h"

struct eeg_relocations {
	const ElfW(Rela) * items;
	size_t count;
};

struct eeg_dynamic {
	ElfW(Sym) * symbols;
	const char *strings;
	size_t soname;
	const uint32_t *hash;
	const uint32_t *gnu_hash;
	struct eeg_relocations relocations[2];
	size_t relative_count; /* at the start of the first list */
	const uint64_t *packed;
	size_t packed_count;
	const ElfW(Versym) * versions;
	const char *versions_defined;
	const char *versions_needed;
};

bool eeg_read_dynamic(const struct eeg_elf_image *image,
		      struct eeg_dynamic *dynamic);
uint32_t eeg_count_symbols(const struct eeg_dynamic *dynamic);

/* Of the symbol with that index; NULL if it has none. */
const char *eeg_version_of(const struct eeg_dynamic *dynamic, uint32_t index);

/* The loader's entry for this library. */
const struct link_map *eeg_own_link_map(void);

/* "" if it has none. */
const char *eeg_soname(const struct eeg_elf_image *image);

/* NULL unless the object itself defines it. These leave dlerror() alone. */
const ElfW(Sym) *
	eeg_find_symbol(const struct eeg_elf_image *image, const char *name);
void *eeg_find_export(const struct eeg_elf_image *image, const char *name);

#endif
