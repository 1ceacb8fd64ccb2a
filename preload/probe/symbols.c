/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/probe/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "preload/protect.h"
#include "preload/text.h"

static struct eeg_mapped_file map_file(const char *path)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, path,
			  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat info = { 0 };
	long address = -1;

	if (fd < 0)
		return (struct eeg_mapped_file){ 0 };
	if (!eeg_sys(SYS_fstat, fd, &info) && S_ISREG(info.st_mode))
		address = eeg_sys(SYS_mmap, NULL, info.st_size, PROT_READ,
				  MAP_PRIVATE, fd);
	eeg_sys(SYS_close, fd);
	return address < 0 ? (struct eeg_mapped_file){ 0 } :
			     (struct eeg_mapped_file){ (const uint8_t *)address,
						       (size_t)info.st_size };
}

/* NULL unless all of it is in the file. */
static const void *bytes_at(const struct eeg_mapped_file *file, uint64_t offset,
			    uint64_t size)
{
	return file->bytes && offset <= file->size &&
			       size <= file->size - offset ?
		       file->bytes + offset :
		       NULL;
}

static struct eeg_mapped_file map_debug_file(const struct eeg_elf_image *image)
{
	char path[128];
	struct eeg_text text = eeg_text_in(path, sizeof(path));

	if (!image->build_id_size)
		return (struct eeg_mapped_file){ 0 };
	eeg_text_add(&text, "/usr/lib/debug/.build-id/");
	for (uint32_t i = 0; i < image->build_id_size; i++) {
		eeg_text_add(&text, i == 1 ? "/" : "");
		eeg_text_add_number(&text, image->build_id[i] >> 4, 16);
		eeg_text_add_number(&text, image->build_id[i] & 15, 16);
	}
	eeg_text_add(&text, ".debug");
	return map_file(path);
}

static bool is_as_loaded(const struct eeg_symbol_files *files)
{
	const struct eeg_elf_image *image = files->image;
	const ElfW(Ehdr) *elf = bytes_at(&files->binary, 0, sizeof(*elf));
	size_t size = image->header_count * sizeof(*image->headers);
	const void *headers =
		elf ? bytes_at(&files->binary, elf->e_phoff, size) : NULL;

	if (!headers || memcmp(headers, image->headers, size) != 0)
		return false;
	/* The notes hold the build id. */
	for (const ElfW(Phdr) *part = image->headers;
	     part < image->headers + image->header_count; part++)
		if (part->p_type == PT_NOTE &&
		    eeg_segment_at(image, image->base + part->p_vaddr,
				   part->p_memsz) &&
		    !eeg_code_is_pristine(files, image->base + part->p_vaddr,
					  part->p_filesz))
			return false;
	return true;
}

bool eeg_symbols_open(struct eeg_symbol_files *files,
		      const struct eeg_elf_image *image, const char *path)
{
	*files = (struct eeg_symbol_files){ .image = image,
					    .binary = map_file(path) };
	if (!is_as_loaded(files)) {
		eeg_symbols_close(files);
		return false;
	}
	files->debug = map_debug_file(image);
	return true;
}

bool eeg_code_is_pristine(const struct eeg_symbol_files *files,
			  uintptr_t address, size_t size)
{
	const ElfW(Phdr) *segment = eeg_segment_at(files->image, address, size);
	const void *stored =
		segment ? bytes_at(&files->binary,
				   address - files->image->base -
					   segment->p_vaddr + segment->p_offset,
				   size) :
			  NULL;

	return stored && !memcmp(stored, (const void *)address, size);
}

struct visitor {
	const struct eeg_elf_image *image;
	void (*visit)(void *context, const struct eeg_function *function);
	void *context;
	bool wants_data;
};

static void visit_table(const struct visitor *visitor,
			const struct eeg_mapped_file *file,
			const ElfW(Shdr) * table, const ElfW(Shdr) * names)
{
	const ElfW(Sym) *symbols =
		bytes_at(file, table->sh_offset, table->sh_size);
	const char *text = bytes_at(file, names->sh_offset, names->sh_size);

	if (!symbols || !text || !names->sh_size || text[names->sh_size - 1])
		return;
	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
		const ElfW(Sym) *symbol = &symbols[i];
		unsigned type = ELF64_ST_TYPE(symbol->st_info);

		if ((visitor->wants_data ?
			     type == STT_OBJECT :
			     type == STT_FUNC || type == STT_GNU_IFUNC) &&
		    symbol->st_shndx != SHN_UNDEF &&
		    symbol->st_name < names->sh_size)
			visitor->visit(
				visitor->context,
				&(struct eeg_function){
					text + symbol->st_name,
					visitor->image->base + symbol->st_value,
					symbol->st_size,
					type == STT_GNU_IFUNC });
	}
}

static void visit_file(const struct visitor *visitor,
		       const struct eeg_mapped_file *file)
{
	const ElfW(Ehdr) *elf = bytes_at(file, 0, sizeof(*elf));
	const ElfW(Shdr) *sections =
		elf ? bytes_at(file, elf->e_shoff,
			       elf->e_shnum * sizeof(*sections)) :
		      NULL;

	for (unsigned i = 0; sections && i < elf->e_shnum; i++)
		if ((sections[i].sh_type == SHT_SYMTAB ||
		     sections[i].sh_type == SHT_DYNSYM) &&
		    sections[i].sh_link < elf->e_shnum)
			visit_table(visitor, file, &sections[i],
				    &sections[sections[i].sh_link]);
}

void eeg_symbols_visit(const struct eeg_symbol_files *files,
		       void (*visit)(void *context,
				     const struct eeg_function *function),
		       void *context)
{
	struct visitor visitor = { files->image, visit, context, false };

	visit_file(&visitor, &files->binary);
	visit_file(&visitor, &files->debug);
}

static void take_if_named(void *context, const struct eeg_function *each)
{
	struct eeg_function *wanted = context;

	if (!strcmp(each->name, wanted->name))
		*wanted = (struct eeg_function){ wanted->name, each->address,
						 each->size, false };
}

struct eeg_function eeg_symbols_find_data(const struct eeg_symbol_files *files,
					  const char *name)
{
	struct eeg_function found = { .name = name };
	struct visitor visitor = { files->image, take_if_named, &found, true };

	visit_file(&visitor, &files->binary);
	visit_file(&visitor, &files->debug);
	return found;
}

void eeg_symbols_close(struct eeg_symbol_files *files)
{
	if (files->binary.bytes)
		eeg_sys(SYS_munmap, files->binary.bytes, files->binary.size);
	if (files->debug.bytes)
		eeg_sys(SYS_munmap, files->debug.bytes, files->debug.size);
}
