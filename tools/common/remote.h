/* SPDX-License-Identifier: Apache-2.0 */
/*
 * MACHINE:PATH arguments. A tool runs on that machine, where the binaries
 * are, and sends back what it finds. No user writes any of the remote command:
 * paths travel on its standard input, so that no shell ever parses one.
 */
#ifndef EEG_TOOLS_COMMON_REMOTE_H
#define EEG_TOOLS_COMMON_REMOTE_H

#include <sys/types.h>

#include "tools/import/inputs.h"

/* A colon before any slash, unless a local file has that very name. */
bool eeg_is_remote(const char *argument);

/* Set the first three. */
struct eeg_remote {
	const char *tool;
	const char *argument;
	int output;
	int errors;
	pid_t child;
};

/* These return a new message, or NULL. The options follow --serve. A child on
 * this machine can be waited for in the same way. */
char *eeg_start_remote(struct eeg_remote *remote, const char *ssh,
		       const char *options);
char *eeg_finish_remote(struct eeg_remote *remote, bool is_local);

/* Fetches the remote arguments as merged files, several at a time. */
bool eeg_fetch_remotes(struct eeg_trace *trace, const char *ssh,
		       char **arguments, int count, eeg_inputs *inputs);

/* The other end: reads the path that it is asked for. The caller frees it. */
char *eeg_read_request(void);

#endif
