/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which channel each descriptor is.
 *
 * The table is only a cache: forgetting an entry is always safe, because the
 * descriptor is identified again on its next use, and the merge joins channels
 * by inode. Functions return a channel number, or 0 for none.
 */
#ifndef EEG_HOOKS_CHANNELS_H
#define EEG_HOOKS_CHANNELS_H

#include "hooks/identify.h"

/* The room for a definition and checkpoints, so that they share a block. */
#define EEG_CHANNEL_ROOM (EEG_CHANNEL_RECORD_MAX + 256)

struct eeg_channel {
	uint32_t number;
	uint8_t type;
	bool sends_again; /* with no receive since the last send */
	bool is_served; /* it is TCP's, and this process is not known to be its
			   client */
};

/* Before a transfer, with a busy writer. Takes a checkpoint if one is due. */
struct eeg_channel eeg_channel_for_transfer(struct eeg_writer *writer, int fd,
					    bool receiving);

struct eeg_tcp_notes {
	uint64_t read_ticks;	  /* of its last receive, as a server */
	uint32_t retransmissions; /* as last seen */
	uint32_t held_ms; /* not 0: when Nagle's algorithm last held a send */
	bool was_held;	  /* ever */
	bool is_held;	  /* since its last receive */
};

/* NULL unless it is known to be a TCP socket. */
struct eeg_tcp_notes *eeg_tcp_notes_of(int fd);

bool eeg_channel_is_disabled(uint8_t type);

/* Identifies the descriptor if need be; `known` never does. */
uint32_t eeg_channel_of(int fd);
uint32_t eeg_channel_known(int fd);

/* After the calls that make channels. */
uint32_t eeg_channel_paired(const int fds[2]);
uint32_t eeg_channel_connected(int fd, int64_t result);
uint32_t eeg_channel_accepted(int fd);

/* Before a shutdown or close: the last checkpoints. */
uint32_t eeg_channel_ending(int fd);

/* Any descriptor number will do. Returns 0. */
uint32_t eeg_channel_forget(int fd);
void eeg_channel_forget_range(unsigned first, unsigned last);

#endif
