/* SPDX-License-Identifier: Apache-2.0 */
/*
 * stdio reaches the kernel through tables of functions in libc's data: for
 * plain files, wide ones and popen()'s. Hooks take the place of three functions
 * in them all. iostreams use stdio, or else read() and write().
 */
#ifndef EEG_HOOKS_STREAMS_H
#define EEG_HOOKS_STREAMS_H

#include <stdio.h>

#include "preload/sys.h"

/* glibc's own. */
extern struct eeg_stdio {
	ssize_t (*read)(FILE *stream, void *data, ssize_t size);
	ssize_t (*write)(FILE *stream, const void *data, ssize_t size);
	int (*close)(FILE *stream);
} eeg_stdio EEG_HIDDEN;

ssize_t eeg_stream_read(FILE *stream, void *data, ssize_t size);
ssize_t eeg_stream_write(FILE *stream, const void *data, ssize_t size);

void eeg_hook_streams(void);

#endif
