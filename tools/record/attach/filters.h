/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a thread's seccomp filters would punish the library's system calls.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_FILTERS_H
#define EEG_TOOLS_RECORD_ATTACH_FILTERS_H

#include <stdint.h>

enum eeg_filter_verdict {
	EEG_FILTERS_ALLOW,
	EEG_FILTERS_FORBID_OPTIONS, /* only what the library can do without */
	EEG_FILTERS_FORBID,
	EEG_FILTERS_UNREAD,
};

/* Of one that we have stopped. */
enum eeg_filter_verdict eeg_judge_filters(uint32_t tid);

#endif
