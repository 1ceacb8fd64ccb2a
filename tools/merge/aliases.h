/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_MERGE_ALIASES_H
#define EEG_TOOLS_MERGE_ALIASES_H

#include "tools/trace/trace.h"

/* Gives a program's file the name that it was run as, if that is a link beside
 * it, as redis-server is to redis-check-rdb. */
void eeg_find_aliases(struct eeg_trace *trace);

#endif
