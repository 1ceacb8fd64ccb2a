/* SPDX-License-Identifier: Apache-2.0 */
/* The files that watched processes have mapped, and their unwind tables. */
#ifndef EEG_TOOLS_RECORD_BINARIES_H
#define EEG_TOOLS_RECORD_BINARIES_H

#include <elfutils/libdw.h>

#include "format/cursor.h"
#include "tools/base/list.h"
#include "tools/base/map.h"
#include "tools/trace/symbols/go_table.h"

struct eeg_export {
	const char *name;
	uint64_t start;
	uint64_t size;
};

struct eeg_mapped_binary {
	char *path;
	Elf *elf; /* NULL if it cannot be read */
	Dwarf_CFI *tables;
	struct eeg_go_table go;
	struct eeg_cursor build_id;
	uint64_t end;	      /* of its data, where its locks may be */
	struct eeg_map rules; /* by offset; see eeg_rule_at() */
	EEG_LIST(struct eeg_export) exports; /* once they are asked for */
	/* Its path does not lead the tools to it: it has been replaced, or is
	 * in a container. */
	bool is_elsewhere;
	void *copy; /* of the vdso */
};

/* Zeroed is empty. */
struct eeg_binaries {
	EEG_LIST(struct eeg_mapped_binary *) all;
	struct eeg_map indexes;
	const char *library; /* stands for the copies that were attached */
};

/* Part of a process's code. */
struct eeg_code {
	uint64_t start;
	uint64_t end;
	uint64_t base; /* added to the addresses in its file */
	struct eeg_mapped_binary *binary; /* NULL for generated code */
	bool is_copy;	 /* of the library, which was attached */
	uint32_t module; /* in the process's view, once a stack has needed it */
};

/* Later ones hide earlier ones. */
typedef EEG_LIST(struct eeg_code) eeg_code_map;

/* As mmap() was asked, and as the kernel names the file. */
struct eeg_mapping_facts {
	uint32_t pid;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	const char *path;
	bool was_running; /* so its binaries are copied, if need be */
};

void eeg_add_code(struct eeg_binaries *binaries, eeg_code_map *map,
		  const struct eeg_mapping_facts *facts);

/* NULL if no code is there. */
struct eeg_code *eeg_code_at(const eeg_code_map *map, uint64_t address);

/* NULL if its tables do not cover that offset. It lasts as long as the
 * binaries. */
Dwarf_Frame *eeg_rule_at(struct eeg_mapped_binary *binary, uint64_t offset);

/* Of its dynamic symbols; NULL if it defines none such. */
const struct eeg_export *eeg_export_named(struct eeg_mapped_binary *binary,
					  const char *name);

/* Whether a function that holds this offset has this in one of its names. */
bool eeg_export_has(struct eeg_mapped_binary *binary, uint64_t offset,
		    const char *part);

/* As they are in the file, or NULL. */
const uint8_t *eeg_bytes_at(const struct eeg_mapped_binary *binary,
			    uint64_t offset, size_t size);

/* By the start of its file's name. */
bool eeg_binary_is(const struct eeg_mapped_binary *binary, const char *name);

/* It may be NULL. */
bool eeg_is_libc(const struct eeg_code *code);

void eeg_binaries_free(struct eeg_binaries *binaries);

#endif
