/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/symbols.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "preload/memory.h"
#include "preload/names.h"
#include "preload/text.h"

/* A copy takes about 0.3 ms for each MiB. */
#define FILE_BYTES_MAX (1 << 20)
#define ALL_BYTES_MAX (4 << 20)
#define SECTIONS_MAX 80

struct eeg_kept_symbols {
	size_t count;
	size_t strings_size;
	ElfW(Sym) symbols[]; /* and then the strings */
};

static bool is_installed(const char *path)
{
	static const char *const places[] = {
		"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/nix/store/"
	};

	for (size_t i = 0; i < EEG_COUNT_OF(places); i++)
		if (eeg_starts_with(path, places[i]))
			return true;
	for (const char *rest = path; *rest; rest++)
		if (*rest == '/' && (eeg_starts_with(rest, "/site-packages/") ||
				     eeg_starts_with(rest, "/libeegpre.")))
			return true;
	return *path != '/';
}

static bool read_at(long fd, void *out, size_t size, uint64_t offset)
{
	return eeg_sys_optional(SYS_pread64, fd, out, size, offset) ==
	       (long)size;
}

static struct eeg_kept_symbols *copy_tables(long fd, const ElfW(Shdr) * table,
					    const ElfW(Shdr) * strings)
{
	static uint64_t all_bytes;
	uint64_t size = table->sh_size + strings->sh_size;
	struct eeg_kept_symbols *kept;

	if (table->sh_size > FILE_BYTES_MAX ||
	    strings->sh_size > FILE_BYTES_MAX - table->sh_size ||
	    eeg_add(&all_bytes, size) > ALL_BYTES_MAX ||
	    !(kept = eeg_take_memory(sizeof(*kept) + size + 1)))
		return NULL;
	kept->count = table->sh_size / sizeof(*kept->symbols);
	kept->strings_size = strings->sh_size;
	return read_at(fd, kept->symbols, table->sh_size, table->sh_offset) &&
			       read_at(fd, kept->symbols + kept->count,
				       strings->sh_size, strings->sh_offset) ?
		       kept :
		       NULL;
}

/* The full table is among the last sections. The dynamic one serves if there is
 * none. */
static struct eeg_kept_symbols *read_symbols(long fd)
{
	ElfW(Shdr) section = { 0 }, table = { 0 }, strings = { 0 };
	ElfW(Ehdr) header = { 0 };

	if (!read_at(fd, &header, sizeof(header), 0) ||
	    header.e_shentsize != sizeof(section))
		return NULL;
	for (unsigned i = header.e_shnum;
	     i-- && header.e_shnum - i < SECTIONS_MAX &&
	     table.sh_type != SHT_SYMTAB &&
	     read_at(fd, &section, sizeof(section),
		     header.e_shoff + i * sizeof(section));)
		if (section.sh_type == SHT_SYMTAB ||
		    section.sh_type == SHT_DYNSYM)
			table = section;
	return table.sh_type && read_at(fd, &strings, sizeof(strings),
					header.e_shoff +
						table.sh_link *
							sizeof(strings)) ?
		       copy_tables(fd, &table, &strings) :
		       NULL;
}

struct eeg_kept_symbols *eeg_keep_symbols(const char *path)
{
	long fd = is_installed(path) ?
			  -1 :
			  eeg_sys(SYS_openat, AT_FDCWD, path,
				  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct eeg_kept_symbols *kept;

	if (fd < 0)
		return NULL;
	kept = read_symbols(fd);
	eeg_sys(SYS_close, fd);
	return kept;
}

void eeg_record_symbol(struct eeg_writer *writer, struct eeg_kept_symbols *kept,
		       uint32_t module, uint64_t offset)
{
	for (ElfW(Sym) *symbol = kept->symbols;
	     symbol < kept->symbols + kept->count; symbol++) {
		const char *name = (const char *)(kept->symbols + kept->count);
		uint32_t at;
		size_t length;
		uint8_t *out;

		if (offset - symbol->st_value >= symbol->st_size ||
		    ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		/* Once is enough. */
		at = eeg_swap(&symbol->st_name, 0);
		length = at && at < kept->strings_size ?
				 strnlen(name + at, EEG_NAME_MAX) :
				 0;
		out = length ? eeg_definition_begin(writer, EEG_RECORD_SYMBOL,
						    length) :
			       NULL;
		if (!out)
			return;
		out = eeg_put_varint(out, module);
		out = eeg_put_varint(out, symbol->st_value);
		out = eeg_put_varint(out, symbol->st_size);
		eeg_control_end(&writer->definitions,
				eeg_put_bytes(out, name + at, length));
		return;
	}
}
