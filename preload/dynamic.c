/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/dynamic.h"

#include <string.h>

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

static void take_tag(struct eeg_dynamic *dynamic, const ElfW(Dyn) * tag,
		     const struct eeg_elf_image *image)
{
	/* The loader adds the base, except in a read-only dynamic section. */
	uintptr_t value = tag->d_un.d_ptr;
	void *table = (void *)(value >= image->start && value < image->end ?
				       value :
				       image->base + value);

	switch (tag->d_tag) {
	case DT_SYMTAB:
		dynamic->symbols = table;
		break;
	case DT_STRTAB:
		dynamic->strings = table;
		break;
	case DT_SONAME:
		dynamic->soname = value;
		break;
	case DT_HASH:
		dynamic->hash = table;
		break;
	case DT_GNU_HASH:
		dynamic->gnu_hash = table;
		break;
	case DT_RELA:
	case DT_JMPREL:
		dynamic->relocations[tag->d_tag == DT_JMPREL].items = table;
		break;
	case DT_RELASZ:
	case DT_PLTRELSZ:
		dynamic->relocations[tag->d_tag == DT_PLTRELSZ].count =
			value / sizeof(ElfW(Rela));
		break;
	case DT_RELR:
		dynamic->packed = table;
		break;
	case DT_RELRSZ:
		dynamic->packed_count = value / sizeof(*dynamic->packed);
		break;
	case DT_VERSYM:
		dynamic->versions = table;
		break;
	case DT_VERDEF:
		dynamic->versions_defined = table;
		break;
	case DT_VERNEED:
		dynamic->versions_needed = table;
		break;
	case DT_RELACOUNT:
		dynamic->relative_count = value;
		break;
	default:
		break;
	}
}

bool eeg_read_dynamic(const struct eeg_elf_image *image,
		      struct eeg_dynamic *dynamic)
{
	*dynamic = (struct eeg_dynamic){ 0 };
	for (unsigned i = 0; i < image->header_count; i++) {
		const ElfW(Dyn) *tag =
			(void *)(image->base + image->headers[i].p_vaddr);

		if (image->headers[i].p_type != PT_DYNAMIC)
			continue;
		for (; tag->d_tag != DT_NULL; tag++)
			take_tag(dynamic, tag, image);
	}
	return dynamic->symbols && dynamic->strings;
}

static const void *after(const void *item, uint32_t distance)
{
	return distance ? (const char *)item + distance : NULL;
}

const char *eeg_version_of(const struct eeg_dynamic *dynamic, uint32_t index)
{
	/* The top bit says that it is not the default. */
	unsigned wanted =
		dynamic->versions ? dynamic->versions[index] & 0x7fff : 0;

	if (wanted <= VER_NDX_GLOBAL)
		return NULL;
	for (const ElfW(Verdef) *own = (const void *)dynamic->versions_defined;
	     own; own = after(own, own->vd_next))
		if (own->vd_ndx == wanted && own->vd_aux)
			return dynamic->strings +
			       ((const ElfW(Verdaux) *)after(own, own->vd_aux))
				       ->vda_name;
	for (const ElfW(Verneed) *file = (const void *)dynamic->versions_needed;
	     file; file = after(file, file->vn_next))
		for (const ElfW(Vernaux) *need = after(file, file->vn_aux);
		     need; need = after(need, need->vna_next))
			if (need->vna_other == wanted)
				return dynamic->strings + need->vna_name;
	return NULL;
}

const struct link_map *eeg_own_link_map(void)
{
	const struct link_map *map = _r_debug.r_map;

	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	return map;
}

const char *eeg_soname(const struct eeg_elf_image *image)
{
	struct eeg_dynamic dynamic;

	return eeg_read_dynamic(image, &dynamic) ?
		       dynamic.strings + dynamic.soname :
		       "";
}

static const uint32_t *buckets_of(const uint32_t *gnu_hash)
{
	return gnu_hash + 4 +
	       gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof(*gnu_hash));
}

/* Only the hash tables tell; in GNU's, the last chain ends at the last one. */
uint32_t eeg_count_symbols(const struct eeg_dynamic *dynamic)
{
	const uint32_t *header = dynamic->gnu_hash, *buckets, *chains;
	uint32_t last = 0;

	if (!header)
		return dynamic->hash ? dynamic->hash[1] : 0;
	buckets = buckets_of(header);
	chains = buckets + header[0];
	for (uint32_t i = 0; i < header[0]; i++)
		last = buckets[i] > last ? buckets[i] : last;
	if (last < header[1])
		return header[1];
	while (!(chains[last - header[1]] & 1))
		last++;
	return last + 1;
}

static bool defines(const struct eeg_dynamic *dynamic, uint32_t index,
		    const char *name)
{
	const ElfW(Sym) *symbol = &dynamic->symbols[index];

	return symbol->st_shndx != SHN_UNDEF &&
	       !strcmp(dynamic->strings + symbol->st_name, name);
}

const ElfW(Sym) *
	eeg_find_symbol(const struct eeg_elf_image *image, const char *name)
{
	const uint32_t *header, *buckets;
	struct eeg_dynamic dynamic;
	uint32_t hash = 5381;

	if (!eeg_read_dynamic(image, &dynamic))
		return NULL;
	header = dynamic.gnu_hash;
	for (uint32_t i = 0; !header && i < eeg_count_symbols(&dynamic); i++)
		if (defines(&dynamic, i, name))
			return &dynamic.symbols[i];
	if (!header || !header[0])
		return NULL;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	buckets = buckets_of(header);
	for (uint32_t i = buckets[hash % header[0]]; i && i >= header[1]; i++) {
		if (defines(&dynamic, i, name))
			return &dynamic.symbols[i];
		if (buckets[header[0] + i - header[1]] & 1)
			break;
	}
	return NULL;
}

void *eeg_find_export(const struct eeg_elf_image *image, const char *name)
{
	const ElfW(Sym) *symbol = eeg_find_symbol(image, name);

	return symbol ? (void *)(image->base + symbol->st_value) : NULL;
}
