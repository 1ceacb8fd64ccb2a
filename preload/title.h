/* SPDX-License-Identifier: Apache-2.0 */
/* The role that a process gives itself, by writing over its arguments: "nginx:
 * worker process". */
#ifndef EEG_PRELOAD_TITLE_H
#define EEG_PRELOAD_TITLE_H

#include "preload/writer.h"

/* Records it, if it is new. The writer is busy. */
void eeg_note_title(struct eeg_writer *writer);

#endif
