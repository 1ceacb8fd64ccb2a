/* SPDX-License-Identifier: Apache-2.0 */
/* The command that is recorded, and the signals that are meant for it. */
#ifndef EEG_TOOLS_RECORD_CHILD_H
#define EEG_TOOLS_RECORD_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct eeg_child {
	pid_t pid; /* 0 if there is none, and signals only end the recording */
	int gate;  /* it waits for this to close before it calls exec */
	int signals;
	int status; /* as wait() gives it */
	bool has_ended;
};

/* Beside this command, or installed with it; or NULL. The caller frees it. */
char *eeg_library_path(void);

/* `words` may be NULL, for no child. Prints the error, if any. */
bool eeg_child_prepare(struct eeg_child *child, char **words,
		       const char *folder);

void eeg_child_release(struct eeg_child *child);

/* Waits this long at most, passing on signals. */
void eeg_child_attend(struct eeg_child *child, int timeout_ms);

/* Returns its exit status, or dies of the signal that it died of. */
int eeg_child_imitate(const struct eeg_child *child);

#endif
