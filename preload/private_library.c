/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/private_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "format/process_file.h"
#include "preload/arena.h"
#include "preload/dynamic.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "preload/text.h"

#define USUAL_FOLDERS "/usr/local/lib:/usr/local/lib64:/usr/lib64:/usr/lib"
#define SEGMENTS_MAX 32

struct elf_start {
	ElfW(Ehdr) file;
	ElfW(Phdr) segments[SEGMENTS_MAX];
};

/* Not 0: where it is in a file that eeg-record has handed over. */
static long given_fd;
static uint64_t given_offset;

static struct eeg_elf_image libc;
/* With its twin, for systems whose /lib is not /usr/lib. */
static char libc_folders[2 * PATH_MAX];

static int find_libc(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct eeg_text text = eeg_text_in(libc_folders, sizeof(libc_folders));
	const char *slash = strrchr(info->dlpi_name, '/');

	(void)size, (void)unused;
	if (!slash || !eeg_starts_with(slash, "/libc.so."))
		return 0;
	eeg_elf_describe(&libc, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	eeg_text_add_part(&text, info->dlpi_name,
			  (size_t)(slash - info->dlpi_name));
	eeg_text_add(&text, ":/usr");
	eeg_text_add_part(&text, info->dlpi_name,
			  (size_t)(slash - info->dlpi_name));
	return 1;
}

static void *allocate(size_t size)
{
	return size <= EEG_ARENA_ITEM_MAX ? eeg_arena_take(size) :
					    eeg_take_memory(size);
}

static void *allocate_array(size_t count, size_t size)
{
	return allocate(count * size);
}

static void keep(void *memory)
{
	(void)memory;
}

/* The program's heap and interposers are left alone. */
static const struct eeg_import plain_imports[] = {
	{ "malloc", allocate }, { "calloc", allocate_array },
	{ "free", keep },	{ "memcpy", memcpy },
	{ "memmove", memmove }, { "memset", memset },
	{ "memchr", memchr },	{ "strlen", strlen },
	{ "strcmp", strcmp },	{ "strncmp", strncmp },
	{ "strchr", strchr },	{ "strrchr", strrchr },
	{ "strstr", strstr },	{ 0 },
};

static void *find_import(const struct eeg_import *imports, const char *name)
{
	while (imports->name && strcmp(imports->name, name) != 0)
		imports++;
	return imports->function;
}

static uintptr_t resolve(const struct eeg_elf_image *image,
			 const ElfW(Sym) * symbol, const char *name,
			 const struct eeg_import *imports)
{
	void *found;

	if (symbol->st_shndx != SHN_UNDEF)
		return image->base + symbol->st_value;
	if ((found = find_import(imports, name)) ||
	    (found = find_import(plain_imports, name)))
		return (uintptr_t)found;
	symbol = eeg_find_symbol(&libc, name);
	if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
		return libc.base + symbol->st_value;
	/* Where the loader defines it, as it may __stack_chk_guard. */
	return symbol || eeg_starts_with(name, "__stack_chk") ?
		       (uintptr_t)dlsym(RTLD_NEXT, name) :
		       0;
}

/* DT_RELR: an address, and then bitmaps of the words that follow it. */
static void relocate_packed(uintptr_t base, const struct eeg_dynamic *dynamic)
{
	uintptr_t *word = NULL;

	for (size_t i = 0; i < dynamic->packed_count; i++) {
		uint64_t entry = dynamic->packed[i];

		if (!(entry & 1)) {
			word = (uintptr_t *)(base + entry);
			*word++ += base;
		}
		for (int bit = 1; word && (entry & 1) && bit < 64;
		     bit++, word++)
			if (entry >> bit & 1)
				*word += base;
	}
}

static bool relocate(const struct eeg_elf_image *image,
		     const struct eeg_import *imports)
{
	struct eeg_dynamic dynamic;

	if (!eeg_read_dynamic(image, &dynamic))
		return false;
	relocate_packed(image->base, &dynamic);
	for (int which = 0; which < 2; which++) {
		const struct eeg_relocations *list =
			&dynamic.relocations[which];

		for (size_t i = 0; i < list->count; i++) {
			const ElfW(Rela) *entry = &list->items[i];
			const ElfW(Sym) *symbol =
				&dynamic.symbols[ELF64_R_SYM(entry->r_info)];
			uintptr_t *slot =
				(uintptr_t *)(image->base + entry->r_offset);
			uint32_t type = ELF64_R_TYPE(entry->r_info);

			if (type == EEG_ARCH_RELOCATION_RELATIVE)
				*slot = image->base + entry->r_addend;
			else if (EEG_ARCH_RELOCATION_IS_ADDRESS(type))
				*slot = resolve(image, symbol,
						dynamic.strings +
							symbol->st_name,
						imports) +
					entry->r_addend;
		}
	}
	return true;
}

static bool map_segment(long fd, uintptr_t base, const ElfW(Phdr) * segment)
{
	size_t before = segment->p_vaddr % EEG_PAGE;
	uintptr_t end = base + segment->p_vaddr + segment->p_filesz;
	int protection = PROT_READ |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);

	if (eeg_sys(SYS_mmap, base + segment->p_vaddr - before,
		    before + segment->p_filesz, protection,
		    MAP_PRIVATE | MAP_FIXED, fd,
		    given_offset + segment->p_offset - before) < 0)
		return false;
	if (segment->p_memsz > segment->p_filesz && (segment->p_flags & PF_W))
		memset((void *)end, 0, eeg_whole_pages(end) - end);
	return true;
}

static bool map_file(struct eeg_elf_image *image, long fd,
		     const struct elf_start *elf)
{
	const ElfW(Phdr) * segment, *end = elf->segments + elf->file.e_phnum;
	struct stat info = { 0 };
	size_t size = 0;
	uint8_t *base;

	eeg_sys(SYS_fstat, fd, &info);
	for (segment = elf->segments; segment < end; segment++) {
		if (segment->p_offset + segment->p_filesz >
		    (uint64_t)info.st_size)
			return false;
		if (segment->p_type == PT_LOAD)
			size = segment->p_vaddr + segment->p_memsz;
	}
	base = eeg_map_memory(size);
	if (!base)
		return false;
	eeg_own_range(base, size);
	for (segment = elf->segments; segment < end; segment++)
		if (segment->p_type == PT_LOAD &&
		    !map_segment(fd, (uintptr_t)base, segment))
			return false;
	eeg_elf_describe(image, (uintptr_t)base,
			 (const void *)(base + elf->file.e_phoff),
			 elf->file.e_phnum);
	return true;
}

/* The first file of that name, as the loader has it: but for other machines'.
 */
static long open_in(const char *folders, const char *file,
		    struct elf_start *elf)
{
	static char path[PATH_MAX];

	while (folders && *(folders += strspn(folders, ":;"))) {
		struct eeg_text text = eeg_text_in(path, sizeof(path));
		size_t length = strcspn(folders, ":;");
		long fd;

		eeg_text_add_part(&text, folders, length);
		eeg_text_add(&text, "/");
		eeg_text_add(&text, file);
		folders += length;
		fd = eeg_sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			continue;
		*elf = (struct elf_start){ 0 };
		eeg_sys(SYS_read, fd, elf, sizeof(*elf));
		if (memcmp(elf->file.e_ident, ELFMAG, SELFMAG) != 0 ||
		    elf->file.e_machine == EEG_ARCH_MACHINE)
			return fd;
		eeg_sys(SYS_close, fd);
	}
	return -ENOENT;
}

void eeg_private_library_is_at(long fd, uint64_t offset)
{
	given_fd = fd;
	given_offset = offset;
}

bool eeg_load_private_library(struct eeg_elf_image *image, const char *file,
			      const struct eeg_import *imports)
{
	static struct elf_start elf;
	bool mapped;
	long fd = given_fd;

	if (!libc.end && !dl_iterate_phdr(find_libc, NULL))
		return false;
	if (given_offset)
		eeg_sys_optional(SYS_pread64, fd, &elf, sizeof(elf),
				 given_offset);
	else if ((fd = open_in(eeg_variable("LD_LIBRARY_PATH"), file, &elf)) <
			 0 &&
		 (fd = open_in(libc_folders, file, &elf)) < 0 &&
		 (fd = open_in(USUAL_FOLDERS, file, &elf)) < 0)
		return false;
	mapped = !memcmp(elf.file.e_ident, ELFMAG, SELFMAG) &&
		 elf.file.e_phoff == sizeof(elf.file) &&
		 elf.file.e_phnum <= SEGMENTS_MAX && map_file(image, fd, &elf);
	if (!given_offset)
		eeg_sys(SYS_close, fd);
	return mapped && relocate(image, imports);
}
