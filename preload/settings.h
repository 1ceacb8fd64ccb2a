/* SPDX-License-Identifier: Apache-2.0 */
/* The EEG_ variables, read once when the recorder starts. */
#ifndef EEG_PRELOAD_SETTINGS_H
#define EEG_PRELOAD_SETTINGS_H

#include "preload/sys.h"

struct eeg_settings {
	uint32_t disabled; /* enum eeg_family */
	bool fold;
	bool keep_last;
	bool avoid_tsc;
	bool cupti;
	bool protocols;
	uint64_t max_size;
	uint64_t delay_ns;
	uint64_t duration_ns; /* 0: no end */
	uint64_t folder_hash;
	uint64_t hash;
	const char *folder; /* valid only while the recorder starts */
	char host[256];	    /* "" if unset */
	char tags[2048];
	char probes[4096];
};

extern struct eeg_settings eeg_settings EEG_HIDDEN;

void eeg_settings_read(void);

/* Works before libc has started. An empty variable counts as unset. */
const char *eeg_variable(const char *name);

/* Prints a line for each value that eeg_settings_read() had to replace. */
void eeg_settings_complain(void);

/* Prints one line on stderr. Signals must be blocked. */
void eeg_complain(const char *about, const char *value, const char *problem);

#endif
