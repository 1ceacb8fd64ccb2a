/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Checkpoints: the kernel's own count of a stream's bytes. With them the
 * merge can tell where recorded calls lie in the stream, and notice bytes that
 * went past the hooks. Asking changes nothing about the socket.
 */
#ifndef EEG_HOOKS_CHECKPOINT_H
#define EEG_HOOKS_CHECKPOINT_H

#include "hooks/identify.h"

/* `flags` is EEG_CHECKPOINT_RECEIVE, _GAP, both or neither. The writer is busy.
 */
void eeg_checkpoint(struct eeg_writer *writer, uint32_t channel, int fd,
		    const struct eeg_channel_facts *facts, unsigned flags);

void eeg_checkpoint_opened(struct eeg_writer *writer, uint32_t channel);

struct tcp_info;

/* What an old kernel lacks is left 0. */
bool eeg_read_tcp_info(int fd, struct tcp_info *info);

#endif
