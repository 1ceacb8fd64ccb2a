/* SPDX-License-Identifier: Apache-2.0 */
/* Allocation for the tools. Running out ends the program with status 1. */
#ifndef EEG_TOOLS_BASE_MEMORY_H
#define EEG_TOOLS_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define EEG_COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define EEG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define EEG_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For comparison functions. */
#define EEG_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed, and never NULL. */
void *eeg_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *eeg_resize(void *old, size_t count, size_t size)
	__attribute__((returns_nonnull));

/* Returns a new string. */
char *eeg_format(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));

/* The same, or a new empty one. */
#define eeg_format_if(wanted, ...) \
	((wanted) ? eeg_format(__VA_ARGS__) : eeg_format("%s", ""))

/* As open_memstream(). */
FILE *eeg_open_text(char **text, size_t *size) __attribute__((returns_nonnull));

static inline bool eeg_has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

#endif
