/* SPDX-License-Identifier: Apache-2.0 */
/* What the two kinds of input have in common. */
#ifndef EEG_TOOLS_IMPORT_SOURCE_H
#define EEG_TOOLS_IMPORT_SOURCE_H

#include "tools/trace/event.h"
#include "tools/trace/section.h"

/* A stream of one host's events, in order, with references into the trace. */
struct eeg_source {
	eeg_ref host;
	int64_t first_ns; /* no event starts earlier */
	/* Fills ->event. A source holds little memory before and after. */
	bool (*next)(struct eeg_source *source);
	void (*free)(struct eeg_source *source);
	/*
	 * NULL if its events carry no positions. Otherwise, by side, the one
	 * that the file's next event would carry had none been cut out.
	 */
	struct eeg_map *positions;
	struct eeg_event event;
	bool started;
};

typedef EEG_LIST(struct eeg_source *) eeg_sources;

/* For rows that several inputs may describe. */
eeg_ref eeg_add_host(struct eeg_trace *trace, const struct eeg_host *host);
eeg_ref eeg_add_channel(struct eeg_trace *trace,
			const struct eeg_channel *channel);

/*
 * Inputs can outnumber descriptors, so only a few are open at a time. A file
 * that has no path keeps its descriptor.
 */
struct eeg_input_file {
	char *name;    /* for messages */
	char *spooled; /* where it really is, if it came out of an archive */
	bool reopenable;
	int fd;		 /* unless it is reopenable */
	uint64_t serial; /* given on first use */
};

static inline const char *eeg_input_path(const struct eeg_input_file *file)
{
	return file->spooled ? file->spooled : file->name;
}

/* A descriptor that is valid until the next call; -1 if the file is gone. */
int eeg_input_fd(struct eeg_input_file *file);
void eeg_input_close(struct eeg_input_file *file);

/* The calling thread's. */
struct eeg_unpacker *eeg_input_unpacker(void);
/* Lets go of the calling thread's descriptors and unpacker. */
void eeg_inputs_leave_thread(void);

#endif
