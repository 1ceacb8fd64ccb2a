/* SPDX-License-Identifier: Apache-2.0 */
/* What the libFuzzer targets share. */
#ifndef EEG_TESTS_FUZZ_FUZZ_H
#define EEG_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
