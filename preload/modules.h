/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The program and its libraries. Stacks name code by module number and
 * offset, so they stay right when an address is reused after dlclose().
 */
#ifndef EEG_PRELOAD_MODULES_H
#define EEG_PRELOAD_MODULES_H

#include "preload/elf_image.h"
#include "preload/writer.h"

struct eeg_module {
	uint32_t id; /* from 1 */
	bool is_recorder;
	uintptr_t base; /* added to the addresses in its ELF file */
	uintptr_t start;
	uintptr_t end;
	const uint8_t *eh_frame_hdr;
};

/* Changes when cached knowledge of code addresses becomes unsafe. */
extern uint32_t eeg_module_era EEG_HIDDEN;

void eeg_modules_new_era(void);

/* Takes no lock. False for generated code. The caller is inside. */
bool eeg_module_at(uintptr_t address, struct eeg_module *module);

/* Of a loaded module whose file's name starts so, or NULL. */
const char *eeg_module_path_named(const char *prefix);

/* Gives each load of each module once, and then NULL. */
const struct eeg_elf_image *eeg_next_new_module(const char **path);

/* From the constructor, inside. */
void eeg_modules_start(void);

/* While the loader initialises a new library, and after dlclose(). */
void eeg_modules_notice_load(void);
void eeg_modules_notice_unload(void);

/* Writes what has changed, through this busy writer or the thread's own. */
void eeg_modules_record_with(struct eeg_writer *writer);
void eeg_modules_record(void);

void eeg_modules_disinherit(void);

#endif
