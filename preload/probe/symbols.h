/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of a loaded object, from its file and its debug file. */
#ifndef EEG_PRELOAD_PROBE_SYMBOLS_H
#define EEG_PRELOAD_PROBE_SYMBOLS_H

#include "preload/elf_image.h"

struct eeg_mapped_file {
	const uint8_t *bytes; /* NULL if there is none */
	size_t size;
};

struct eeg_symbol_files {
	const struct eeg_elf_image *image;
	struct eeg_mapped_file binary;
	struct eeg_mapped_file debug;
};

struct eeg_function {
	const char *name; /* valid until the files are closed */
	uintptr_t address;
	size_t size;
	bool is_indirect; /* an IFUNC's resolver */
};

/* False if the file is unreadable, or is not the one that was loaded. */
bool eeg_symbols_open(struct eeg_symbol_files *files,
		      const struct eeg_elf_image *image, const char *path);

/* A function comes once for each table that has it. */
void eeg_symbols_visit(const struct eeg_symbol_files *files,
		       void (*visit)(void *context,
				     const struct eeg_function *function),
		       void *context);

/* A variable or a table. Its address is 0 if there is none. */
struct eeg_function eeg_symbols_find_data(const struct eeg_symbol_files *files,
					  const char *name);

/* Whether code in memory is still as the file has it. */
bool eeg_code_is_pristine(const struct eeg_symbol_files *files,
			  uintptr_t address, size_t size);

void eeg_symbols_close(struct eeg_symbol_files *files);

#endif
