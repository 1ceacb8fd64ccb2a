/* SPDX-License-Identifier: Apache-2.0 */
/* Comparing stacks, and naming them in a sentence. */
#ifndef EEG_TOOLS_ANALYSIS_STACKS_H
#define EEG_TOOLS_ANALYSIS_STACKS_H

#include "tools/trace/trace.h"

/* The same for stacks of the same functions, in any trace and at any lines. */
uint64_t eeg_stack_signature(const struct eeg_trace *trace, eeg_ref stack);

/* Without the system libraries' calls to each other at its inner end. */
eeg_ref eeg_trim_stack(const struct eeg_trace *trace, eeg_ref stack);

/* Its innermost frame that is the program's own, as "flush_log (log.c:88)"; or
 * NULL. The caller frees it. */
char *eeg_stack_words(const struct eeg_trace *trace, eeg_ref stack);

#endif
