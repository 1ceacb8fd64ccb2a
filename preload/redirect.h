/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Standing in front of a library's functions without exporting their names.
 *
 * The library's own table of dynamic symbols is rewritten. The loader then
 * gives the new addresses to everyone who asks, by any route and in any scope,
 * and a program that lacks the library finds nothing.
 */
#ifndef EEG_PRELOAD_REDIRECT_H
#define EEG_PRELOAD_REDIRECT_H

#include "preload/dynamic.h"

/* Returns what should stand for this function: itself, if nothing else. */
typedef void *eeg_chooser(const char *symbol, void *function, void *context);

/* Returns how many exports were replaced, or -1 if it was not allowed. */
int eeg_redirect_exports(const struct eeg_elf_image *library,
			 eeg_chooser *choose, void *context);

/* The same for the addresses in `library` that the loader has given `user`. */
bool eeg_redirect_imports(const struct eeg_elf_image *user,
			  const struct eeg_elf_image *library,
			  eeg_chooser *choose, void *context);

#endif
