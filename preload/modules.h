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

/* Where an earlier walk over the loader's list ended. Zeroed is none. */
struct eeg_news_mark {
	unsigned long long removals;
	uint32_t count;
};

/* One walk. Zero it, or ask for all. */
struct eeg_news {
	bool wants_all;
	uint32_t visited;
	uint32_t known;
};

/*
 * For each object that dl_iterate_phdr() gives. New ones come last, so the work
 * for a load need not grow with the libraries that were there before.
 */
bool eeg_may_be_news(struct eeg_news *news, struct eeg_news_mark *mark,
		     const struct dl_phdr_info *info);

/* First, in a library that was loaded from memory. */
void eeg_modules_name_self(const char *path);

/* From the constructor, or for each attachment; inside. */
void eeg_modules_start(void);

/*
 * While the loader initialises a new library, and after dlclose(). False if it
 * is no time to look.
 */
bool eeg_modules_notice_load(void);
bool eeg_modules_notice_unload(void);

/* Of the function at that offset, if its file may not last. */
void eeg_module_record_name(struct eeg_writer *writer, uint32_t id,
			    uint64_t offset);

/* Writes what has changed, through this busy writer. */
void eeg_modules_record_with(struct eeg_writer *writer);
bool eeg_modules_are_pending(void);

/*
 * A forked child would take as long to write all of its parent's modules as
 * there are. So it writes one when a stack needs it, and the rest, which name
 * its locks, once it has lived for a while.
 */
void eeg_modules_disinherit(void);
void eeg_module_record(struct eeg_writer *writer, uint64_t id);
void eeg_modules_record_backlog(struct eeg_writer *writer);

#endif
