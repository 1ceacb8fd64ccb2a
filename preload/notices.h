/* SPDX-License-Identifier: Apache-2.0 */
/* What the recorder has to say about its hooks, for the report to pass on. */
#ifndef EEG_PRELOAD_NOTICES_H
#define EEG_PRELOAD_NOTICES_H

#include "preload/writer.h"

/* Copies both texts, and may be called from inside. Repeats are dropped. */
void eeg_notice(enum eeg_notice_topic topic, const char *subject,
		const char *reason);

/* Writes those that were given from inside. */
void eeg_notices_record(void);
void eeg_notices_record_with(struct eeg_writer *writer);
void eeg_notices_disinherit(void);

#endif
