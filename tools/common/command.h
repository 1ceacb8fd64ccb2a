/* SPDX-License-Identifier: Apache-2.0 */
/* What every command does alike: options, messages and exit status. */
#ifndef EEG_TOOLS_COMMON_COMMAND_H
#define EEG_TOOLS_COMMON_COMMAND_H

#include <getopt.h>

#include "tools/analysis/requests.h"
#include "tools/common/environment.h"
#include "tools/merge/merge.h"
#include "tools/trace/selection.h"

#define EEG_EXIT_USAGE 2
/* A command's own long options take values from here up. */
#define EEG_OWN_OPTION 1000

struct eeg_command {
	/* Set by the command. */
	const char *name;
	const char *help;
	const char *short_options;
	const struct option *options; /* ends with a zeroed one; may be NULL */
	bool reads_traces;	      /* it takes --from, --host and the like */
	bool samples_requests;	      /* --sample and --keep-slow */
	bool takes_command; /* its options end at its first argument */

	/* Set from the command line. */
	struct eeg_selection selection;
	struct eeg_merge_options merge;
	const char *ssh;
	struct eeg_tree_sampling sampling;
	bool is_sampling;
};

/*
 * Like getopt_long(), but returns only the command's own options. Values and
 * arguments lose a trailing CR, and get $HOME for a leading ~.
 */
int eeg_next_option(struct eeg_command *command, int argc, char **argv);

/* These escape the message, and put the command's name before it. */
void eeg_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void eeg_usage_error(const char *format, ...)
	__attribute__((format(printf, 1, 2), noreturn));

/* An option's value, or else a usage error. */
uint64_t eeg_take_number(const char *option, const char *text, uint64_t least,
			 uint64_t most);
int64_t eeg_take_time(const char *option, const char *text);

/* No arguments stand for the default folder. Prints the error, if any. */
bool eeg_gather_inputs(struct eeg_command *command, struct eeg_trace *trace,
		       char **arguments, int count, eeg_inputs *inputs);

/* Gathers and opens them, into an initialised trace, and checks the selection.
 */
bool eeg_open_arguments(struct eeg_command *command, struct eeg_trace *trace,
			char **arguments, int count);

/* Prints the trace's error. Returns false. */
bool eeg_warn_of_error(const struct eeg_trace *trace);

/* Prints the notes from row `first` on, in one line for each kind. */
void eeg_warn_of_notes(const struct eeg_trace *trace, eeg_ref first,
		       const char *prefix);

/* Prints damage, losses and the like. */
void eeg_warn_of_diagnostics(const struct eeg_command *command,
			     const struct eeg_trace *trace);

/* Frees what the options hold, flushes stdout, and returns the exit status. */
int eeg_finish(struct eeg_command *command, bool succeeded);

#endif
