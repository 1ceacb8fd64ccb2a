/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_POLLS_H
#define EEG_HOOKS_POLLS_H

#include <sys/epoll.h>

/* After epoll_ctl(), so that a later event's data leads to its descriptor.
 * Returns 0. */
unsigned eeg_epoll_changed(int set, int change, int fd,
			   const struct epoll_event *event, int result);

#endif
