/* SPDX-License-Identifier: Apache-2.0 */
/* What the recorder has to say about its hooks, for the report to pass on. */
#ifndef EEG_PRELOAD_NOTICES_H
#define EEG_PRELOAD_NOTICES_H

#include "preload/writer.h"

/* Keeps it until it is written. Returns whether it is new. */
bool eeg_notices_add(enum eeg_notice_topic topic, const char *subject,
		     const char *reason);
bool eeg_notices_are_pending(void);
void eeg_notices_record_with(struct eeg_writer *writer);
void eeg_notices_disinherit(void);

/* For the file of a later attachment. */
void eeg_notices_repeat(void);

#endif
