/* SPDX-License-Identifier: Apache-2.0 */
/* OpenSSL and its forks, whose reads and writes have the bytes in the clear. */
#ifndef EEG_HOOKS_PROTOCOLS_TLS_H
#define EEG_HOOKS_PROTOCOLS_TLS_H

#include "preload/elf_image.h"

void eeg_tls_examine(const struct eeg_elf_image *image, const char *path);

#endif
