/* SPDX-License-Identifier: Apache-2.0 */
/* The EEG_ variables, read once when the recorder starts. */
#ifndef EEG_PRELOAD_SETTINGS_H
#define EEG_PRELOAD_SETTINGS_H

#include <linux/limits.h>

#include "preload/sys.h"

struct eeg_settings {
	uint32_t disabled; /* enum eeg_family */
	bool fold;
	bool every_op;
	bool keep_last;
	bool avoid_tsc;
	bool cupti;
	bool protocols;
	bool has_folder; /* it was given, and is not merely the default */
	bool has_max_size;
	uint64_t max_size;
	uint64_t max_total;
	uint64_t delay_ns;
	uint64_t duration_ns;  /* 0: no end */
	char folder[PATH_MAX]; /* "" if what was given cannot be used */
	char host[256];	       /* "" if unset */
	char tags[2048];
	char probes[4096];
};

extern struct eeg_settings eeg_settings EEG_HIDDEN;

void eeg_settings_read(void);

/* These work before libc has started. An empty variable counts as unset. */
char **eeg_first_arguments(void);
char **eeg_environment(void);
const char *eeg_variable(const char *name);

#define EEG_TOLD_MAX 8

/*
 * Prints a line for each value that eeg_settings_read() had to replace, and
 * each misspelt name. `told` keeps hashes of those, so that none comes twice.
 */
void eeg_settings_complain(uint64_t told[EEG_TOLD_MAX]);

/* Prints one line on stderr. Signals must be blocked. `value` may be NULL. */
void eeg_complain(const char *about, const char *value, const char *problem);

#endif
