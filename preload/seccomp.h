/* SPDX-License-Identifier: Apache-2.0 */
/* Deciding whether the recorder can live under a program's seccomp filter. */
#ifndef EEG_PRELOAD_SECCOMP_H
#define EEG_PRELOAD_SECCOMP_H

#include <linux/filter.h>

#include "preload/sys.h"

/* True only if it allows all our system calls, whatever their arguments. */
bool eeg_filter_spares_us(const struct sock_filter *code, unsigned length);

/* The same for those that signal handling needs, and the optional ones. */
bool eeg_filter_spares_options(const struct sock_filter *code, unsigned length);
bool eeg_filter_spares_signals(const struct sock_filter *code, unsigned length);

/* Those by which it is loaded into a running process. */
bool eeg_filter_spares_loading(const struct sock_filter *code, unsigned length);

#endif
