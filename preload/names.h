/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Names that are known only at run time: of functions, kernels and ranges.
 * Each is written to the file once, and is then known by its number.
 */
#ifndef EEG_PRELOAD_NAMES_H
#define EEG_PRELOAD_NAMES_H

#include "preload/writer.h"

/* Longer names are cut, so that a definition fits its block. */
#define EEG_NAME_MAX 3072

/* It borrows its text. */
struct eeg_name {
	uint64_t hash; /* never 0 or 1 */
	const char *text;
	uint32_t length;
	bool is_symbol; /* readers demangle it */
};

struct eeg_name eeg_name_within(const char *text, size_t limit, bool is_symbol);

static inline struct eeg_name eeg_name_of(const char *text, bool is_symbol)
{
	return eeg_name_within(text, EEG_NAME_MAX, is_symbol);
}

/* A copy that lasts for good, and is made once. NULL if there is no memory. */
const struct eeg_name *eeg_name_keep(struct eeg_name name);

/* The writer is busy for these two. 0 if the file has no room for it. */
uint32_t eeg_name_number(struct eeg_writer *writer,
			 const struct eeg_name *name);

/* Even, since odd sites are bare. */
uint32_t eeg_new_site_number(void);

/* The same site under a name; or else as it is. */
uint32_t eeg_named_site(struct eeg_writer *writer, uint32_t site,
			const struct eeg_name *name);

/*
 * Attributes that many calls share are also written once. The key is a hash of
 * them, and at least 2. Both give the bundle's number, or 0 if there is none.
 */
uint32_t eeg_find_bundle(uint64_t key);
uint32_t eeg_define_bundle(struct eeg_writer *writer, uint64_t key,
			   const uint8_t *attributes, size_t size);

void eeg_names_disinherit(void);

#endif
