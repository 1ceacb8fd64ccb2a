/* SPDX-License-Identifier: Apache-2.0 */
/* The files that watched processes have mapped, and their unwind tables. */
#ifndef EEG_TOOLS_RECORD_BINARIES_H
#define EEG_TOOLS_RECORD_BINARIES_H

#include <elfutils/libdw.h>

#include "format/cursor.h"
#include "tools/base/list.h"
#include "tools/base/map.h"
#include "tools/trace/symbols/go_table.h"

struct eeg_mapped_binary {
	char *path;
	Elf *elf; /* NULL if it cannot be read */
	Dwarf_CFI *tables;
	struct eeg_go_table go;
	struct eeg_cursor build_id;
	struct eeg_map rules; /* by offset; see eeg_rule_at() */
	void *copy;	      /* of the vdso */
};

/* Zeroed is empty. */
struct eeg_binaries {
	EEG_LIST(struct eeg_mapped_binary *) all;
	struct eeg_map indexes;
};

/* Part of a process's code. */
struct eeg_code {
	uint64_t start;
	uint64_t end;
	uint64_t base; /* added to the addresses in its file */
	struct eeg_mapped_binary *binary; /* NULL for generated code */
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
};

void eeg_add_code(struct eeg_binaries *binaries, eeg_code_map *map,
		  const struct eeg_mapping_facts *facts);

/* NULL if no code is there. */
struct eeg_code *eeg_code_at(const eeg_code_map *map, uint64_t address);

/* NULL if its tables do not cover that offset. It lasts as long as the
 * binaries. */
Dwarf_Frame *eeg_rule_at(struct eeg_mapped_binary *binary, uint64_t offset);

void eeg_binaries_free(struct eeg_binaries *binaries);

#endif
