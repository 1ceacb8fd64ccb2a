/* SPDX-License-Identifier: Apache-2.0 */
/* What a timeline shows beside the events: the critical path, and what the
 * trace lacks. */
#ifndef EEG_TOOLS_EXPORT_NOTES_H
#define EEG_TOOLS_EXPORT_NOTES_H

#include "tools/export/exporters.h"
#include "tools/render/args.h"

enum eeg_note_track {
	EEG_NOTES_PATH,
	EEG_NOTES_LACKS,
	EEG_NOTE_TRACKS,
};

#define EEG_NOTES_PROCESS "EEG"

extern const char *const eeg_note_track_names[EEG_NOTE_TRACKS];

struct eeg_timeline_note {
	enum eeg_note_track track;
	const char *name;
	const char *category;
	int64_t ts;
	int64_t dur;
	eeg_ref stack;
	struct eeg_arg args[4]; /* ended by a blank one */
};

/* Those of a track come in order of time. */
void eeg_give_notes(const struct eeg_export *job,
		    void (*take)(void *context,
				 const struct eeg_timeline_note *note),
		    void *context);

#endif
