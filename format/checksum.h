/* SPDX-License-Identifier: Apache-2.0 */
/* The checksum that both kinds of file use: XXH64 with seed 0. */
#ifndef EEG_FORMAT_CHECKSUM_H
#define EEG_FORMAT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t eeg_checksum(const void *bytes, size_t size);

/* The same, continuing from an earlier result, which becomes the seed. */
uint64_t eeg_checksum_more(uint64_t earlier, const void *bytes, size_t size);

#endif
