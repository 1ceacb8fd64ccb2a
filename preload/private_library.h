/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A library of the recorder's, loaded where the program cannot meet it.
 *
 * dlopen() would enter it, and all that it needs, under their sonames, and a
 * plugin that brings its own liblzma.so.5 would then be given the system's.
 * dlmopen() would load a second libc, out of the program's static TLS. So the
 * one file is mapped and relocated here, and the loader never hears of it. Its
 * constructors do not run, it has no TLS, and of its dependencies only libc is
 * there; the recorder must keep to functions that need no more.
 */
#ifndef EEG_PRELOAD_PRIVATE_LIBRARY_H
#define EEG_PRELOAD_PRIVATE_LIBRARY_H

#include "preload/elf_image.h"

/* Takes the place of the libc function of that name. */
struct eeg_import {
	const char *name;
	void *function;
};

/*
 * Looks along LD_LIBRARY_PATH, beside libc, and in the usual folders. The
 * imports end with a zeroed one. From a constructor, inside.
 */
bool eeg_load_private_library(struct eeg_elf_image *image, const char *file,
			      const struct eeg_import *imports);

/* With an offset, it is taken from there instead, since a container lacks it.
 */
void eeg_private_library_is_at(long fd, uint64_t offset);

#endif
