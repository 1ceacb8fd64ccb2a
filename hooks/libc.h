/* SPDX-License-Identifier: Apache-2.0 */
/* glibc itself, for the hooks that must get inside it. */
#ifndef EEG_HOOKS_LIBC_H
#define EEG_HOOKS_LIBC_H

#include "preload/elf_image.h"

/* False if it was not found. */
bool eeg_describe_libc(struct eeg_elf_image *image);

#endif
