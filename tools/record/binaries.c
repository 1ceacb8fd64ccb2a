/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/binaries.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "format/checksum.h"
#include "tools/base/files.h"

#define VDSO "[vdso]"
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

static Elf *open_file(const struct eeg_mapping_facts *facts)
{
	char *path = eeg_format("/proc/%u/root%s", facts->pid, facts->path);
	int fd = eeg_open_regular(path);
	Elf *elf;

	free(path);
	/* The process may be gone already. */
	fd = fd < 0 ? eeg_open_regular(facts->path) : fd;
	if (fd < 0)
		return NULL;
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
	return elf;
}

static struct eeg_mapped_binary *
open_binary(const struct eeg_mapping_facts *facts)
{
	struct eeg_mapped_binary *binary = eeg_alloc(1, sizeof(*binary));
	bool is_vdso = !strcmp(facts->path, VDSO);
	const void *id = NULL;
	ssize_t size;

	elf_version(EV_CURRENT);
	binary->path =
		eeg_format("%s", is_vdso ? "linux-vdso.so.1" : facts->path);
	binary->elf = is_vdso ? open_vdso(binary) : open_file(facts);
	if (elf_kind(binary->elf) != ELF_K_ELF)
		return binary;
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
	uint64_t key = eeg_checksum_more(facts->inode, facts->path,
					 strlen(facts->path));
	struct eeg_code code = { .start = facts->start, .end = facts->end };
	size_t kept = 0;

	if (facts->inode || !strcmp(facts->path, VDSO)) {
		code.binary =
			*eeg_list_entry(&binaries->all, &binaries->indexes, key,
					open_binary(facts));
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

void eeg_binaries_free(struct eeg_binaries *binaries)
{
	eeg_for_each(each, &binaries->all) {
		struct eeg_mapped_binary *binary = *each;

		for (size_t i = 0;
		     binary->rules.count && i <= binary->rules.mask; i++)
			if (binary->rules.entries[i].value != NO_RULE)
				free((void *)binary->rules.entries[i].value);
		eeg_map_free(&binary->rules);
		dwarf_cfi_end(binary->tables);
		elf_end(binary->elf);
		free(binary->copy);
		free(binary->path);
		free(binary);
	}
	eeg_list_free(&binaries->all);
	eeg_map_free(&binaries->indexes);
}
