/* SPDX-License-Identifier: Apache-2.0 */
/* Numbers and things, as people read them. */
#ifndef EEG_TOOLS_RENDER_WORDS_H
#define EEG_TOOLS_RENDER_WORDS_H

#include "tools/trace/services.h"

/* Returned by value, so that ->text lasts to the end of the statement. */
struct eeg_words {
	char text[64];
};

/* What does not fit is cut off. */
struct eeg_words eeg_short_format(const char *format, ...)
	__attribute__((format(printf, 1, 2)));

struct eeg_words eeg_duration_words(int64_t ns);  /* "1.25 ms" */
struct eeg_words eeg_size_words(uint64_t bytes);  /* "3.5 MiB" */
struct eeg_words eeg_count_words(uint64_t count); /* "12,345" */
struct eeg_words eeg_plural_words(uint64_t count, const char *one,
				  const char *many);
/* Rounded down, so that "100%" means all; "-" of nothing. */
struct eeg_words eeg_share_words(uint64_t part, uint64_t whole);

/* These return new strings. */
char *eeg_process_words(const struct eeg_trace *trace,
			const struct eeg_process *process);
char *eeg_thread_words(const struct eeg_trace *trace, eeg_ref thread,
		       int64_t ts);
/* Its innermost frame that is the program's own, as "flush_log (log.c:88)"; or
 * NULL. */
char *eeg_stack_words(const struct eeg_trace *trace, eeg_ref stack);

/* The caller of a script's function that says little: one with no name, or a
 * helper through which several sleep. Otherwise NULL. */
char *eeg_caller_words(const struct eeg_trace *trace, eeg_ref site,
		       eeg_ref stack, bool sleeps);

/* The call's name; or Java's for it, such as Thread.sleep. */
const char *eeg_call_words(const struct eeg_trace *trace, eeg_ref site);

/* The name of the Python module that the user's code is importing there, or
 * NULL. */
char *eeg_import_words(const struct eeg_trace *trace, eeg_ref stack);

/* "nginx: worker process", "gunicorn worker", or else its program's name. */
char *eeg_role_words(const struct eeg_trace *trace,
		     const struct eeg_process *process);

/* The function of a package in which a call of the user's ends; or NULL. */
char *eeg_package_words(const struct eeg_trace *trace, eeg_ref stack);

#endif
