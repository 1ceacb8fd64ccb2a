/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/binaries.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/checksum.h"
#include "preload/attach_request.h"
#include "preload/text.h"
#include "tools/base/files.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"
#define ATTACHED "/memfd:" EEG_LIBRARY
#define NO_RULE 1

/* Every 64-bit process has the same one as ours. */
static Elf *open_vdso(struct eeg_mapped_binary *binary)
{
	const Elf64_Ehdr *header =
		(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!header)
		return NULL;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	binary->copy = memcpy(eeg_alloc(size, 1), header, size);
	return elf_memory(binary->copy, size);
}

/* It frees the path. With an inode, no other file will do. */
static int open_as(char *path, uint64_t inode)
{
	int fd = eeg_open_regular(path);
	struct stat info;

	free(path);
	if (fd < 0 || !inode || (!fstat(fd, &info) && info.st_ino == inode))
		return fd;
	close(fd);
	return -1;
}

static Elf *open_file(struct eeg_mapped_binary *binary,
		      const struct eeg_mapping_facts *facts)
{
	int fd = open_as(eeg_format("%s", binary->path), facts->inode);
	Elf *elf;

	binary->is_elsewhere = fd < 0;
	if (fd < 0)
		fd = open_as(eeg_format("%s", facts->path), facts->inode);
	if (fd < 0)
		fd = open_as(eeg_format("/proc/%u/map_files/%" PRIx64
					"-%" PRIx64,
					facts->pid, facts->start, facts->end),
			     0);
	if (fd < 0)
		fd = open_as(eeg_format("/proc/%u/exe", facts->pid),
			     facts->inode);
	if (fd < 0)
		fd = open_as(
			eeg_format("/proc/%u/root%s", facts->pid, facts->path),
			0);
	/* The process may be gone already, and an overlay has inodes of its
	 * own. */
	if (fd < 0 && !strstr(facts->path, DELETED))
		fd = open_as(eeg_format("%s", facts->path), 0);
	if (fd < 0)
		return NULL;
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
	return elf;
}

/* Under chroot(), the kernel gives us a longer path than the process knows. */
static const char *own_path_of(const struct eeg_mapping_facts *facts)
{
	char *link = eeg_format("/proc/%u/root", facts->pid), root[PATH_MAX];
	ssize_t length =
		facts->was_running ? readlink(link, root, sizeof(root)) : 0;

	free(link);
	return length > 1 && !strncmp(facts->path, root, (size_t)length) &&
			       facts->path[length] == '/' ?
		       facts->path + length :
		       facts->path;
}

static struct eeg_mapped_binary *
open_binary(const struct eeg_mapping_facts *facts)
{
	struct eeg_mapped_binary *binary = eeg_alloc(1, sizeof(*binary));
	bool is_vdso = !strcmp(facts->path, VDSO);
	const void *id = NULL;
	GElf_Phdr segment;
	ssize_t size;

	elf_version(EV_CURRENT);
	binary->path = eeg_format("%s", is_vdso ? "linux-vdso.so.1" :
						  own_path_of(facts));
	if (strstr(binary->path, DELETED))
		*strstr(binary->path, DELETED) = '\0';
	binary->elf = is_vdso ? open_vdso(binary) : open_file(binary, facts);
	if (elf_kind(binary->elf) != ELF_K_ELF)
		return binary;
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			binary->end = segment.p_vaddr + segment.p_memsz;
	binary->tables = dwarf_getcfi_elf(binary->elf);
	eeg_go_table_find(&binary->go, binary->elf);
	size = dwelf_elf_gnu_build_id(binary->elf, &id);
	binary->build_id = eeg_cursor_over(id, size > 0 ? (size_t)size : 0);
	return binary;
}

static bool find_base(Elf *elf, const struct eeg_mapping_facts *facts,
		      uint64_t *base)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    segment.p_offset + segment.p_filesz <= facts->offset ||
		    segment.p_offset >=
			    facts->offset + facts->end - facts->start)
			continue;
		*base = facts->start - facts->offset + segment.p_offset -
			segment.p_vaddr;
		return true;
	}
	return false;
}

void eeg_add_code(struct eeg_binaries *binaries, eeg_code_map *map,
		  const struct eeg_mapping_facts *facts)
{
	/* Each process has a copy of its own, which only this file can name. */
	bool is_copy = eeg_starts_with(facts->path, ATTACHED);
	struct eeg_mapping_facts file = *facts;
	uint64_t key;
	struct eeg_code code = { .start = facts->start,
				 .end = facts->end,
				 .is_copy = is_copy };
	size_t kept = 0;

	if (is_copy && binaries->library)
		file = (struct eeg_mapping_facts){ .path = binaries->library };
	key = eeg_checksum_more(file.inode, file.path, strlen(file.path));
	if (facts->inode || !strcmp(facts->path, VDSO)) {
		code.binary =
			*eeg_list_entry(&binaries->all, &binaries->indexes, key,
					open_binary(&file));
		/* libunwind lies further on in the same file. */
		if (!find_base(code.binary->elf, facts, &code.base))
			code.binary = NULL;
	}
	eeg_for_each(old, map)
		if (old->start < code.start || old->end > code.end)
			map->items[kept++] = *old;
	map->count = kept;
	if (code.binary)
		eeg_list_add(map, code);
}

struct eeg_code *eeg_code_at(const eeg_code_map *map, uint64_t address)
{
	for (size_t i = map->count; i--;)
		if (address >= map->items[i].start &&
		    address < map->items[i].end)
			return &map->items[i];
	return NULL;
}

Dwarf_Frame *eeg_rule_at(struct eeg_mapped_binary *binary, uint64_t offset)
{
	uintptr_t known = eeg_map_get(&binary->rules, offset);
	Dwarf_Frame *rule = NULL;

	if (known)
		return known == NO_RULE ? NULL : (Dwarf_Frame *)known;
	if (!binary->tables ||
	    dwarf_cfi_addrframe(binary->tables, offset, &rule))
		rule = NULL;
	eeg_map_put(&binary->rules, offset, rule ? (uintptr_t)rule : NO_RULE);
	return rule;
}

static void read_exports(struct eeg_mapped_binary *binary)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (binary->exports.items)
		return;
	eeg_list_reserve(&binary->exports, 1);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(binary->elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) &&
						 header.sh_type == SHT_DYNSYM ?
					 elf_getdata(section, NULL) :
					 NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(
				binary->elf, header.sh_link, symbol.st_name);

			if (name && symbol.st_shndx != SHN_UNDEF)
				eeg_list_add(&binary->exports,
					     (struct eeg_export){
						     name, symbol.st_value,
						     symbol.st_size });
		}
	}
}

const struct eeg_export *eeg_export_named(struct eeg_mapped_binary *binary,
					  const char *name)
{
	read_exports(binary);
	eeg_for_each(each, &binary->exports)
		if (!strcmp(each->name, name))
			return each;
	return NULL;
}

bool eeg_export_has(struct eeg_mapped_binary *binary, uint64_t offset,
		    const char *part)
{
	read_exports(binary);
	eeg_for_each(each, &binary->exports)
		if (offset - each->start < each->size &&
		    strstr(each->name, part))
			return true;
	return false;
}

const uint8_t *eeg_bytes_at(const struct eeg_mapped_binary *binary,
			    uint64_t offset, size_t size)
{
	size_t length = 0;
	const char *file = elf_rawfile(binary->elf, &length);
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(binary->elf, i, &segment); i++) {
		uint64_t into = offset - segment.p_vaddr,
			 at = segment.p_offset + into;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
		    at < length && size <= length - at)
			return (const uint8_t *)file + at;
	}
	return NULL;
}

bool eeg_binary_is(const struct eeg_mapped_binary *binary, const char *name)
{
	return eeg_starts_with(eeg_leaf_of(binary->path), name);
}

bool eeg_is_libc(const struct eeg_code *code)
{
	return code && (eeg_binary_is(code->binary, "libc.so") ||
			eeg_binary_is(code->binary, "libc-2.") ||
			eeg_binary_is(code->binary, "libpthread"));
}

void eeg_binaries_free(struct eeg_binaries *binaries)
{
	eeg_for_each(each, &binaries->all) {
		struct eeg_mapped_binary *binary = *each;

		for (size_t i = 0;
		     binary->rules.count && i <= binary->rules.mask; i++)
			if (binary->rules.entries[i].value != NO_RULE)
				free((void *)binary->rules.entries[i].value);
		eeg_map_free(&binary->rules);
		eeg_list_free(&binary->exports);
		dwarf_cfi_end(binary->tables);
		elf_end(binary->elf);
		free(binary->copy);
		free(binary->path);
		free(binary);
	}
	eeg_list_free(&binaries->all);
	eeg_map_free(&binaries->indexes);
}
