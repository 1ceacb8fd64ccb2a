/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_IMPORT_LIVENESS_H
#define EEG_TOOLS_IMPORT_LIVENESS_H

#include <stdbool.h>

#include "format/process_file.h"
#include "tools/import/source.h"

/* Whether that very process is alive on this machine, as far as /proc shows. */
bool eeg_is_running(const struct eeg_identity *process);

/* Whether its process may still be writing it. */
bool eeg_file_is_live(struct eeg_input_file *file);

/* What a running process's clock reads. */
uint64_t eeg_ticks_now(const struct eeg_process_header *header);

bool eeg_is_of_this_boot(const struct eeg_identity *process);

/* Whether its monotonic clock is ours. */
bool eeg_shares_our_clock(const struct eeg_identity *process);

/* False if it belongs to another boot or pid namespace. */
bool eeg_is_visible(const struct eeg_identity *process);

#endif
