/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/redirect.h"

#include <string.h>

#include "preload/protect.h"

struct relocations {
	const ElfW(Rela) * items;
	size_t count;
};

struct dynamic {
	ElfW(Sym) * symbols;
	const char *strings;
	size_t soname;
	const uint32_t *hash;
	const uint32_t *gnu_hash;
	struct relocations relocations[2];
	size_t relative_count; /* at the start of the first list */
};

static void take_tag(struct dynamic *dynamic, const ElfW(Dyn) * tag,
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
	case DT_RELACOUNT:
		dynamic->relative_count = value;
		break;
	default:
		break;
	}
}

static bool read_dynamic(const struct eeg_elf_image *image,
			 struct dynamic *dynamic)
{
	*dynamic = (struct dynamic){ 0 };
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

const char *eeg_soname(const struct eeg_elf_image *image)
{
	struct dynamic dynamic;

	return read_dynamic(image, &dynamic) ?
		       dynamic.strings + dynamic.soname :
		       "";
}

static const uint32_t *buckets_of(const uint32_t *gnu_hash)
{
	return gnu_hash + 4 +
	       gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof(*gnu_hash));
}

/* Only the hash tables tell; in GNU's, the last chain ends at the last one. */
static uint32_t count_symbols(const struct dynamic *dynamic)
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

static bool defines(const struct dynamic *dynamic, uint32_t index,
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
	struct dynamic dynamic;
	uint32_t hash = 5381;

	if (!read_dynamic(image, &dynamic))
		return NULL;
	header = dynamic.gnu_hash;
	for (uint32_t i = 0; !header && i < count_symbols(&dynamic); i++)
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

static bool holds(const struct eeg_elf_image *image, uintptr_t address)
{
	return address >= image->start && address < image->end;
}

int eeg_redirect_exports(const struct eeg_elf_image *library,
			 eeg_chooser *choose, void *context)
{
	struct dynamic dynamic;
	int replaced = 0;
	uint32_t count;

	if (!read_dynamic(library, &dynamic))
		return 0;
	count = count_symbols(&dynamic);
	for (ElfW(Sym) *symbol = dynamic.symbols;
	     symbol < dynamic.symbols + count; symbol++) {
		uintptr_t old = library->base + symbol->st_value, new;

		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
		    symbol->st_shndx == SHN_UNDEF || !holds(library, old))
			continue;
		new = (uintptr_t)choose(dynamic.strings + symbol->st_name,
					(void *)old, context);
		if (new == old)
			continue;
		if (!replaced++ &&
		    !eeg_set_writable(library, (uintptr_t)dynamic.symbols,
				      count * sizeof(*symbol), true))
			return -1;
		eeg_store(&symbol->st_value, new - library->base);
	}
	if (replaced)
		eeg_set_writable(library, (uintptr_t)dynamic.symbols,
				 count * sizeof(ElfW(Sym)), false);
	return replaced;
}

static bool replace_word(const struct eeg_elf_image *image, void **slot,
			 void *new)
{
	if (new == *slot)
		return true;
	if (!eeg_set_writable(image, (uintptr_t)slot, sizeof(*slot), true))
		return false;
	eeg_store(slot, new);
	return eeg_set_writable(image, (uintptr_t)slot, sizeof(*slot), false);
}

bool eeg_redirect_imports(const struct eeg_elf_image *user,
			  const struct eeg_elf_image *library,
			  eeg_chooser *choose, void *context)
{
	struct dynamic dynamic;
	bool done = true;

	if (!read_dynamic(user, &dynamic))
		return true;
	for (int which = 0; which < 2; which++) {
		const struct relocations *list = &dynamic.relocations[which];

		for (size_t i = which ? 0 : dynamic.relative_count;
		     list->items && i < list->count; i++) {
			const ElfW(Rela) *entry = &list->items[i];
			void **slot = (void **)(user->base + entry->r_offset);
			const ElfW(Sym) *symbol =
				&dynamic.symbols[ELF64_R_SYM(entry->r_info)];

			if (EEG_ARCH_RELOCATION_IS_ADDRESS(
				    ELF64_R_TYPE(entry->r_info)) &&
			    (uintptr_t)slot % sizeof(*slot) == 0 &&
			    holds(library, (uintptr_t)*slot))
				done &= replace_word(
					user, slot,
					choose(dynamic.strings +
						       symbol->st_name,
					       *slot, context));
		}
	}
	return done;
}
