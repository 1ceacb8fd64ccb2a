/* SPDX-License-Identifier: Apache-2.0 */
/* Writing and reading the sections of a merged file. */
#ifndef EEG_TOOLS_TRACE_SECTION_H
#define EEG_TOOLS_TRACE_SECTION_H

#include <zstd.h>

#include "tools/trace/trace.h"

/* Zeroed is ready for use. */
struct eeg_packer {
	ZSTD_CCtx *context;
	uint8_t *buffer;
};

/*
 * Compresses `raw`, completes the header, and leaves both in ->buffer. A fresh
 * block of the frame starts at `split`, which suits bytes of two kinds.
 */
bool eeg_section_pack(struct eeg_packer *packer, struct eeg_section *section,
		      const void *raw, size_t split);
/* Packs it, and writes it. */
bool eeg_section_write(struct eeg_packer *packer, int fd,
		       struct eeg_section *section, const void *raw);
void eeg_packer_free(struct eeg_packer *packer);

bool eeg_section_is_sound(const struct eeg_section *section);

/* Zeroed is ready for use. */
struct eeg_unpacker {
	ZSTD_DCtx *context;
	uint8_t *buffer;
};

/* Fills raw_size bytes. False if they are damaged. */
bool eeg_section_read(struct eeg_unpacker *unpacker, int fd,
		      const struct eeg_block *block, void *raw);
void eeg_unpacker_free(struct eeg_unpacker *unpacker);

#endif
