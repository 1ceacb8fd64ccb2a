/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Scratch files that need no open descriptor. They have names, in a private
 * folder, which a child process removes once the last is released or this
 * process has ended, even by SIGKILL.
 */
#ifndef EEG_TOOLS_BASE_SPOOL_H
#define EEG_TOOLS_BASE_SPOOL_H

/* Opens a new one for writing, or gives -1 and errno. Only while there is one
 * thread. */
int eeg_spool_create(char **path);

/* Frees the path. Any thread may call it. */
void eeg_spool_release(char *path);

#endif
