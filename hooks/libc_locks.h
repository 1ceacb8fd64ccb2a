/* SPDX-License-Identifier: Apache-2.0 */
/* The locks inside glibc, such as stdio's and malloc's. */
#ifndef EEG_HOOKS_LIBC_LOCKS_H
#define EEG_HOOKS_LIBC_LOCKS_H

/* Before a thread is started. Only the first such call does anything. */
void eeg_hook_libc_locks(void);

#endif
