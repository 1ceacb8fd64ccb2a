/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the libraries that a program loads, and wrapping their functions. */
#ifndef EEG_HOOKS_LIBRARIES_H
#define EEG_HOOKS_LIBRARIES_H

#include "preload/binding.h"
#include "preload/elf_image.h"

/*
 * Examines those that are new. `all_relocated` holds while the loader runs
 * initialisers; only then can calls that it has bound already be wrapped too.
 */
void eeg_survey_libraries(bool all_relocated);

/* A function whose arguments are all integers or pointers. */
struct eeg_wrap {
	const char *symbol; /* a final * stands for any ending */
	eeg_handler *handle;
	uint8_t words; /* of arguments */
	uint8_t call;
	const char *name;
};

/* How many of the rows wrapped a function; or -1, with a notice under `what`.
 */
int eeg_wrap_library(const struct eeg_elf_image *library, const char *what,
		     const struct eeg_wrap *rows, size_t count);

/* The same for later users only, which is safe at any time. */
int eeg_wrap_exports(const struct eeg_elf_image *library, const char *what,
		     const struct eeg_wrap *rows, size_t count);

/* Whether it exports this function, and that is yet to be wrapped. */
bool eeg_is_unwrapped(const struct eeg_elf_image *library, const char *symbol);

/* For a handler. */
static inline const struct eeg_wrap *
eeg_wrap_of(const struct eeg_binding *binding)
{
	return binding->signature;
}

#endif
