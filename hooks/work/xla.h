/* SPDX-License-Identifier: Apache-2.0 */
/* The ops inside a computation that XLA compiled for the CPU. */
#ifndef EEG_HOOKS_WORK_XLA_H
#define EEG_HOOKS_WORK_XLA_H

#include "preload/elf_image.h"
#include "preload/names.h"

/* For each of TensorFlow's two libraries, once. */
void eeg_xla_wrap_recorder(const struct eeg_elf_image *framework);
void eeg_xla_wrap_thunks(const struct eeg_elf_image *library);

/* Before a TensorFlow op of this type runs. */
void eeg_xla_notice_op(const struct eeg_name *type);

#endif
