/* SPDX-License-Identifier: Apache-2.0 */
/* The times of kernels and transfers on NVIDIA devices (EEG_ENABLE=cupti). */
#ifndef EEG_HOOKS_DEVICE_CUPTI_H
#define EEG_HOOKS_DEVICE_CUPTI_H

#include "preload/elf_image.h"

/* After cuInit() has succeeded. It tries once, and gives a notice if it fails.
 */
void eeg_cupti_start(int driver_version);

/* Before a context goes, and its records with it. */
void eeg_cupti_flush(void);

/* After each call: takes the finished records now and then, and after a long
 * wait. `waited_ticks` is 0 for a call that is none. */
void eeg_cupti_tend(uint64_t waited_ticks);

/* Watches for the program's own use of CUPTI. */
void eeg_cupti_examine(const struct eeg_elf_image *image, bool all_relocated);

/* Around a call that enqueues. The number is 0 if CUPTI gave it none. */
void eeg_cupti_expect_launch(void);
uint64_t eeg_cupti_take_launch(void);

#endif
