/* SPDX-License-Identifier: Apache-2.0 */
/* This machine's identity, processors and tasks. */
#ifndef EEG_TOOLS_RECORD_MACHINE_H
#define EEG_TOOLS_RECORD_MACHINE_H

#include "format/process_file.h"
#include "tools/base/list.h"
#include "tools/base/proc.h"

typedef EEG_LIST(uint32_t) eeg_numbers;

/* The entries of a folder that are numbers. It frees the path. */
eeg_numbers eeg_list_numbers(char *path);

/* With pid 0, the machine's processes; else that one's threads. The caller
 * frees it. */
eeg_numbers eeg_list_tasks(uint32_t pid);

/* The processors that are online. Likewise. */
eeg_numbers eeg_list_cpus(void);

/* The fields that this machine's processes share. */
void eeg_describe_machine(struct eeg_identity *identity);

#endif
