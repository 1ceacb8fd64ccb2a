/* SPDX-License-Identifier: Apache-2.0 */
/* Getting ready for a program that is about to restrict itself. */
#ifndef EEG_PRELOAD_CONFINE_H
#define EEG_PRELOAD_CONFINE_H

#include <sys/types.h>

#include "preload/sys.h"

/* Before a change of user, as by setresuid(), and of root directory or mounts.
 */
void eeg_before_becoming(uid_t real, uid_t user, uid_t saved);
void eeg_before_losing_paths(void);

/*
 * Before a seccomp filter (a struct sock_fprog, which may be invalid) is
 * installed. If it returns true and the kernel refuses the filter, call
 * eeg_filter_was_refused().
 */
bool eeg_before_filter(const void *program);
bool eeg_before_strict_mode(void);
void eeg_filter_was_refused(void);

/* Before reading the TSC becomes fatal. */
void eeg_before_losing_clock(void);

#endif
