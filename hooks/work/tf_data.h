/* SPDX-License-Identifier: Apache-2.0 */
/* The functions that the stages of a tf.data pipeline were given. */
#ifndef EEG_HOOKS_WORK_TF_DATA_H
#define EEG_HOOKS_WORK_TF_DATA_H

#include "preload/elf_image.h"

void eeg_tf_data_wrap(const struct eeg_elf_image *library);

#endif
