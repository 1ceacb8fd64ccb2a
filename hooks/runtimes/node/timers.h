/* SPDX-License-Identifier: Apache-2.0 */
/* Where JavaScript sets its timers, and for how long. */
#ifndef EEG_HOOKS_RUNTIMES_NODE_TIMERS_H
#define EEG_HOOKS_RUNTIMES_NODE_TIMERS_H

/* Once Node's frames can be read. */
void eeg_node_watch_timers(void);

#endif
