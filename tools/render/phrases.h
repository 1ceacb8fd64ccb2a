/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of a sentence, which are freed together. */
#ifndef EEG_TOOLS_RENDER_PHRASES_H
#define EEG_TOOLS_RENDER_PHRASES_H

#include "tools/render/sentences.h"

struct eeg_phrases {
	struct eeg_trace *trace;
	EEG_LIST(char *) all;
};

/* Takes over the text, which may be NULL for "". */
static inline const char *eeg_keep(struct eeg_phrases *phrases, char *text)
{
	eeg_list_add(&phrases->all, text);
	return text ? text : "";
}

static inline const char *eeg_place_words(struct eeg_phrases *phrases,
					  eeg_ref site)
{
	char *place = eeg_stack_words(phrases->trace,
				      phrases->trace->sites.rows[site].stack);

	return place ? eeg_keep(phrases, place) :
		       eeg_site_name(phrases->trace, site);
}

/* Returns the sentence that was made of them. */
static inline char *eeg_end_phrases(struct eeg_phrases *phrases, char *sentence)
{
	eeg_for_each(phrase, &phrases->all)
		free(*phrase);
	eeg_list_free(&phrases->all);
	return sentence;
}

#endif
