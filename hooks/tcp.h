/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Why TCP held something up, from TCP_INFO. Reading that costs a microsecond
 * and changes nothing, so it is read after a long call, and else at most once a
 * millisecond. What it shows becomes attributes of the call.
 */
#ifndef EEG_HOOKS_TCP_H
#define EEG_HOOKS_TCP_H

#include "preload/clock.h"
#include "preload/silences.h"

/* About 10 ms, which is less than any of TCP's timers. */
#define EEG_TCP_STALL_TICKS (1 << 25)

/* Room for the attributes of one call. */
#define EEG_TCP_DETAILS 48

/* These append to `out`, and return its new end. Any descriptor will do. */
uint8_t *eeg_explain_stall(uint8_t *out, int fd, bool is_sending);
uint8_t *eeg_explain_listener(uint8_t *out, int fd);

/* The writer is busy, and may have other details of the outcome's. */
void eeg_look_at_transfer(struct eeg_writer *writer,
			  struct eeg_outcome *outcome, int fd,
			  uint64_t start_ticks, bool is_sending,
			  bool sends_again);

/* Likewise, after a server's receive: how long the bytes had lain unread, and
 * when an answer that was held back had left. */
void eeg_explain_arrival(struct eeg_writer *writer, struct eeg_outcome *outcome,
			 int fd, uint64_t start_ticks);

EEG_INLINE void eeg_explain_transfer(struct eeg_writer *writer,
				     struct eeg_outcome *outcome, int fd,
				     uint64_t start_ticks, bool is_sending,
				     bool sends_again)
{
	if (unlikely(sends_again || outcome->ticks >= EEG_TCP_STALL_TICKS))
		eeg_look_at_transfer(writer, outcome, fd, start_ticks,
				     is_sending, sends_again);
}

#endif
