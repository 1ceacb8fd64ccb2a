/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A symbol's name as a user would type it: "ns::Class::method", with no
 * parameters, template arguments, Rust hash or suffix of the optimiser's.
 * The C++ library has a whole demangler, but most programs do not load it.
 */
#ifndef EEG_PRELOAD_PROBE_PLAIN_NAME_H
#define EEG_PRELOAD_PROBE_PLAIN_NAME_H

#include <stddef.h>

/* Leaves "" where that is the symbol itself, or cannot be told. */
void eeg_plain_name(char *plain, size_t size, const char *symbol);

#endif
