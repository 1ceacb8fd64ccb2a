/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The file of a kernel view. It keeps to the library's rules for the disk
 * (preload/budget.h), and at a limit likewise reuses its oldest page of events.
 */
#ifndef EEG_TOOLS_RECORD_VIEW_FILE_H
#define EEG_TOOLS_RECORD_VIEW_FILE_H

#include <stdbool.h>

#include "format/process_file.h"
#include "tools/base/list.h"

/* What all views share. Zero it first. */
struct eeg_views {
	char *folder;
	struct eeg_identity self;
	uint64_t from_ns; /* the recording window */
	uint64_t to_ns;
	/* The first failure; what came after may be missing. */
	enum eeg_stop_reason refusal;
	int error;
};

/* Makes the folder, by the library's settings. False, with errno, if not. */
bool eeg_views_open(struct eeg_views *views, const char *folder,
		    const struct eeg_identity *machine);

/* Whether EEG_DELAY, EEG_DURATION and eeg-ctl let this moment be recorded. */
bool eeg_views_take(const struct eeg_views *views, uint64_t ns);

struct eeg_sealed_page {
	uint64_t offset;
	uint64_t last_ns;
	uint32_t calls;
};

/* Set ->views and ->header, and zero the rest. */
struct eeg_view_file {
	struct eeg_views *views;
	struct eeg_process_header *header;
	bool was_tried;
	bool is_open;
	int fd;
	uint64_t size;
	uint64_t retry_ns;
	EEG_LIST(struct eeg_sealed_page)
	sealed; /* oldest first, from ->reused */
	size_t reused;
};

/* Makes the file on the first call. */
bool eeg_view_file_create(struct eeg_view_file *file);

/* Returns the offset of a page to write, or 0. */
uint64_t eeg_view_file_take_page(struct eeg_view_file *file);
void eeg_view_file_give_page(struct eeg_view_file *file,
			     struct eeg_sealed_page page);

void eeg_view_file_write(struct eeg_view_file *file, const void *bytes,
			 size_t size, uint64_t offset);
void eeg_view_file_close(struct eeg_view_file *file);

#endif
