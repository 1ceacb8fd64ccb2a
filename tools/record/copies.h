/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Copies of the binaries that the tools would not find by their paths: those of
 * a container, and those that have been replaced since they were loaded.
 */
#ifndef EEG_TOOLS_RECORD_COPIES_H
#define EEG_TOOLS_RECORD_COPIES_H

#include "tools/record/binaries.h"
#include "tools/record/view_file.h"

void eeg_keep_copies(const struct eeg_views *views,
		     const struct eeg_binaries *binaries);

#endif
