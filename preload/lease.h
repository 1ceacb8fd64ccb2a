/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A library that eeg-record has attached records only while eeg-record keeps
 * renewing its lease. So it lets go by itself, however eeg-record ends.
 */
#ifndef EEG_PRELOAD_LEASE_H
#define EEG_PRELOAD_LEASE_H

#include "preload/sys.h"

/* It came by eeg-record, whether or not it is recording now. */
extern bool eeg_is_attached EEG_HIDDEN;

/* The page at that offset begins with the lease's end, on the wall clock. */
bool eeg_lease_take(long fd, uint64_t offset);
void eeg_lease_give_up(void);

/* UINT64_MAX in a library that was preloaded. */
uint64_t eeg_lease_left_ns(void);

#endif
