/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Admitting a thread to the recording: the slow path that a hook takes when
 * anything has changed. It starts the recorder, and writes what had to wait.
 */
#ifndef EEG_PRELOAD_ADMISSION_H
#define EEG_PRELOAD_ADMISSION_H

#include "preload/start.h"
#include "preload/threads.h"

struct eeg_writer *eeg_writer_admit(uint32_t family);

/*
 * The calling thread's writer, or NULL if a call of this family is not to be
 * recorded now. A call that should have been is counted as lost, so a hook
 * asks once. Family 0 is for the recorder's own notes, which are not counted.
 */
EEG_INLINE struct eeg_writer *eeg_writer_for(uint32_t family)
{
	struct eeg_writer *writer = eeg_writer_if_admitted();

	if (unlikely(eeg_settings.disabled & family))
		return NULL;
	return likely(writer) ? writer : eeg_writer_admit(family);
}

/* A busy writer even outside the recording window, or NULL. */
struct eeg_writer *eeg_writer_take_regardless(void);

/* Only within it. What had to wait is written at the next admission. */
struct eeg_writer *eeg_writer_take_for_definitions(void);

/* Writes an anchor. Returns false if it is time to stop. */
bool eeg_writer_anchor(struct eeg_writer *writer);

/*
 * Writes new modules and notices. Outside the recording window, or from inside,
 * they wait for the next admission.
 */
void eeg_record_definitions(void);

/* For the report to pass on. It copies both texts, and drops repeats. */
void eeg_notice(enum eeg_notice_topic topic, const char *subject,
		const char *reason);

#endif
