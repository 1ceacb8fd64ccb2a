/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Marks that say which descriptors are ends of pipes. A process that only holds
 * a pipe makes no call on it, and yet keeps its reader waiting.
 */
#ifndef EEG_HOOKS_PIPES_H
#define EEG_HOOKS_PIPES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether any of these is known to be a pipe. */
bool eeg_has_pipes(unsigned first, unsigned last);

/* All come after the call, and its record. `ticks` are from before it. */
void eeg_pipe_was_made(const int fds[2]);
/* Its other end has gone to a new program. */
void eeg_pipe_end_was_made(int fd, unsigned end);
void eeg_descriptor_was_copied(int from, int to, uint64_t ticks);
void eeg_descriptors_were_closed(unsigned first, unsigned last, uint64_t ticks);

void eeg_find_inherited_pipes(void);

#endif
