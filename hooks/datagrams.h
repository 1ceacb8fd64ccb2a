/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Datagrams get lost and reordered, so counting cannot match them. Each is
 * recorded with a 48-bit digest of its size and first bytes instead.
 */
#ifndef EEG_HOOKS_DATAGRAMS_H
#define EEG_HOOKS_DATAGRAMS_H

#include <sys/socket.h>

#include "preload/writer.h"

/*
 * Adds one to the outcome's details, in the busy writer. `size` is what the
 * real call returned, which proves that the message can be read.
 */
void eeg_add_datagram(struct eeg_writer *writer, struct eeg_outcome *outcome,
		      const struct msghdr *message, size_t size, bool sent);

#endif
