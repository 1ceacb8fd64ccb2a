/* SPDX-License-Identifier: Apache-2.0 */
/* The times of kernels and transfers on NVIDIA devices (EEG_ENABLE=cupti). */
#ifndef EEG_HOOKS_DEVICE_CUPTI_H
#define EEG_HOOKS_DEVICE_CUPTI_H

#include <stdint.h>

/* After cuInit() has succeeded. It tries once, and gives a notice if it fails.
 */
void eeg_cupti_start(int driver_version);

/* Before a context goes, and its records with it. */
void eeg_cupti_flush(void);

/* Around a call that enqueues. The number is 0 if CUPTI gave it none. */
void eeg_cupti_expect_launch(void);
uint64_t eeg_cupti_take_launch(void);

#endif
