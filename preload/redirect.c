/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/redirect.h"

#include "preload/protect.h"

static bool holds(const struct eeg_elf_image *image, uintptr_t address)
{
	return address >= image->start && address < image->end;
}

int eeg_redirect_exports(const struct eeg_elf_image *library,
			 eeg_chooser *choose, void *context)
{
	struct eeg_dynamic dynamic;
	int replaced = 0;
	uint32_t count;

	if (!eeg_read_dynamic(library, &dynamic))
		return 0;
	count = eeg_count_symbols(&dynamic);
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
	struct eeg_dynamic dynamic;
	bool done = true;

	if (!eeg_read_dynamic(user, &dynamic))
		return true;
	for (int which = 0; which < 2; which++) {
		const struct eeg_relocations *list =
			&dynamic.relocations[which];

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
