/* SPDX-License-Identifier: Apache-2.0 */
/* What an event has beside its name, thread and times, as a list of fields. */
#ifndef EEG_TOOLS_RENDER_ARGS_H
#define EEG_TOOLS_RENDER_ARGS_H

#include "tools/trace/event.h"

#define EEG_ARGS_MAX 32

enum eeg_value_type {
	EEG_VALUE_NUMBER,
	EEG_VALUE_TEXT,
	EEG_VALUE_FLAG,	 /* only those that are set are listed */
	EEG_VALUE_TRIPLE /* its text is the three numbers, with commas */
};

/* How it is put for people. */
enum eeg_wording {
	EEG_WORDING_NAMED,
	EEG_WORDING_BARE,
	EEG_WORDING_BYTES,
	EEG_WORDING_ERRNO,
	EEG_WORDING_NONE,
};

struct eeg_arg {
	const char *name;
	enum eeg_value_type type;
	enum eeg_wording wording;
	int64_t number;
	const char *text;
};

/* No name comes twice. Texts last until it is used again. Zeroed is new. */
struct eeg_args {
	struct eeg_arg items[EEG_ARGS_MAX];
	size_t count;
	char texts[8192];
	size_t used;
	eeg_ref channel; /* what the next is about */
	char *channel_words;
};

void eeg_find_args(struct eeg_args *all, const struct eeg_trace *trace,
		   const struct eeg_event *event);

/* NULL if it has none of that name. */
const struct eeg_arg *eeg_arg_named(const struct eeg_args *all,
				    const char *name);

/* Also needed before it is used on another trace. */
void eeg_args_free(struct eeg_args *all);

#endif
