/* SPDX-License-Identifier: Apache-2.0 */
/* EEG_ENABLE=protocols: what the bytes of a transfer say about its requests. */
#ifndef EEG_HOOKS_PROTOCOLS_LISTEN_H
#define EEG_HOOKS_PROTOCOLS_LISTEN_H

#include <sys/uio.h>

#include "preload/call.h"

/*
 * After a call that moved outcome->result bytes; adds to its details. `parts`
 * is NULL if they never were in the program's memory. The writer is busy.
 */
void eeg_listen(struct eeg_writer *writer, struct eeg_outcome *outcome, int fd,
		uint32_t channel, bool receiving, const struct iovec *parts,
		size_t count);

#endif
