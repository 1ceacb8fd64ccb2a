/* SPDX-License-Identifier: Apache-2.0 */
/* Whole reads and writes, and scratch files. Failures leave errno set. */
#ifndef EEG_TOOLS_BASE_FILES_H
#define EEG_TOOLS_BASE_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns how many bytes it got; fewer at the end of the file or an error. */
size_t eeg_read_at(int fd, void *buffer, size_t size, uint64_t offset);

bool eeg_write_all(int fd, const void *bytes, size_t size);
bool eeg_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Opens for reading, without blocking on a FIFO. EINVAL if not a plain file. */
int eeg_open_regular(const char *path);

/* The path of a file in this program's own folder. The caller frees it. */
char *eeg_beside_program(const char *name);

/* $TMPDIR, or /tmp. */
const char *eeg_scratch_folder(void);

/* An empty file with no name, or -1. */
int eeg_open_scratch(void);

#endif
