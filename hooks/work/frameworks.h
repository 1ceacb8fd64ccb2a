/* SPDX-License-Identifier: Apache-2.0 */
/* Each is given a library of its kind whenever the loader has added any. */
#ifndef EEG_HOOKS_WORK_FRAMEWORKS_H
#define EEG_HOOKS_WORK_FRAMEWORKS_H

#include "preload/elf_image.h"

void eeg_tensorflow_examine(const struct eeg_elf_image *image,
			    const char *path);
void eeg_torch_examine(const struct eeg_elf_image *image, const char *path);
void eeg_jax_examine(const struct eeg_elf_image *image, const char *path);
void eeg_openmp_examine(const struct eeg_elf_image *image, const char *path);
void eeg_mpi_examine(const struct eeg_elf_image *image, const char *path);

/*
 * PyTorch is asked for its ops only once its constructors have run. `caller` is
 * in the library that the loader is about to initialise, or 0 if all have been.
 */
void eeg_torch_notice_init(uintptr_t caller);

#endif
