/* SPDX-License-Identifier: Apache-2.0 */
/* Node 18 to 26. V8's memory is read, and none of its code is called. */
#ifndef EEG_HOOKS_RUNTIMES_NODE_NODE_H
#define EEG_HOOKS_RUNTIMES_NODE_NODE_H

#include "preload/elf_image.h"
#include "preload/runtime.h"

extern const struct eeg_runtime eeg_node EEG_HIDDEN;

/* `path` is "" for the program itself. */
void eeg_node_examine(const struct eeg_elf_image *image, const char *path);

#endif
