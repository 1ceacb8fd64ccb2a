/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_THREADS_H
#define EEG_HOOKS_THREADS_H

#include <pthread.h>

void eeg_note_thread_name(pthread_t thread, const char *name);

#endif
