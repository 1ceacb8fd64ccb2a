/* SPDX-License-Identifier: Apache-2.0 */
/*
 * MACHINE:PATH arguments. eeg-merge runs on that machine, where the binaries
 * are, and sends back a merged file. The remote command is constant: paths
 * travel on its standard input, so that no shell ever parses one.
 */
#ifndef EEG_TOOLS_COMMON_REMOTE_H
#define EEG_TOOLS_COMMON_REMOTE_H

#include "tools/trace/input/inputs.h"

/* A colon before any slash, unless a local file has that very name. */
bool eeg_is_remote(const char *argument);

/* Fetches the remote ones among the arguments, several at a time. */
bool eeg_fetch_remotes(struct eeg_trace *trace, const char *ssh,
		       char **arguments, int count, eeg_inputs *inputs);

/* The other end: reads the path that it is asked for. The caller frees it. */
char *eeg_read_request(void);

#endif
