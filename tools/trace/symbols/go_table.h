/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Go's own table of functions (pclntab), as 64-bit Go 1.18 and later write it.
 * The runtime needs it, so stripping leaves it in place.
 *
 * The file may be corrupt: every read is bounded, and an answer may then be
 * missing or wrong. A table borrows from its Elf, and nothing here allocates.
 * Addresses are those of the file.
 */
#ifndef EEG_TOOLS_TRACE_SYMBOLS_GO_TABLE_H
#define EEG_TOOLS_TRACE_SYMBOLS_GO_TABLE_H

#include <libelf.h>

#include "format/cursor.h"

struct eeg_go_layout;

/* Zeroed, it covers no address. */
struct eeg_go_table {
	const struct eeg_go_layout *layout;
	uint8_t quantum; /* the size of the smallest instruction */
	uint64_t text;
	uint64_t function_count;
	struct eeg_cursor names;
	struct eeg_cursor units;
	struct eeg_cursor files;
	struct eeg_cursor values;
	struct eeg_cursor functions;
	struct eeg_cursor function_data; /* holds the trees of inlined calls */
};

/* False, with a zeroed table, if the file has none that is understood. */
bool eeg_go_table_find(struct eeg_go_table *table, Elf *elf);

enum eeg_go_caller {
	EEG_GO_CALLER_ABOVE, /* its return address follows the frame */
	EEG_GO_CALLER_NONE,
	EEG_GO_CALLER_UNKNOWN, /* the function switches stacks */
};

struct eeg_go_frame {
	enum eeg_go_caller caller;
	uint32_t size;
	/* A signal handler faked its call, so the return address is that of
	 * the interrupted instruction. */
	bool is_injected;
};

/* False if the address is in no function of the table. */
bool eeg_go_frame_at(const struct eeg_go_table *table, uint64_t address,
		     struct eeg_go_frame *frame);

/* The strings may be NULL. */
struct eeg_go_source {
	const char *function;
	const char *file;
	uint32_t line;
};

/* Gives the function at an address, then those that it was inlined into, and
 * returns how many. */
size_t eeg_go_sources_at(const struct eeg_go_table *table, uint64_t address,
			 struct eeg_go_source *sources, size_t room);

#endif
