/* SPDX-License-Identifier: Apache-2.0 */
/* A file that appears whole or not at all, and never in place of an input. */
#ifndef EEG_TOOLS_COMMON_OUTPUT_H
#define EEG_TOOLS_COMMON_OUTPUT_H

#include "tools/import/inputs.h"

struct eeg_output {
	const char *name;
	char *path;	 /* with links followed; NULL for a stream */
	char *temporary; /* NULL while the file has no name */
	int fd;
};

/* These print their errors. "-" is standard output. */
bool eeg_output_open(struct eeg_output *output, const char *name,
		     const eeg_inputs *inputs);
/* Puts the file in place, if it was written; or else reports errno. */
bool eeg_output_commit(struct eeg_output *output, bool written);

/* Also after a failure of either, when it removes what was begun. */
void eeg_output_close(struct eeg_output *output);

#endif
