/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writing the kernel's view of one program image, in the layout of a process
 * file whose ticks are monotonic nanoseconds. It can be read at any time, and
 * holds all that came before the last flush.
 */
#ifndef EEG_TOOLS_RECORD_VIEW_H
#define EEG_TOOLS_RECORD_VIEW_H

#include "format/process_file.h"
#include "format/records.h"
#include "tools/base/list.h"
#include "tools/base/map.h"
#include "tools/record/view_file.h"

/* A page that is being filled. Zeroed is none. */
struct eeg_page {
	struct eeg_block_header *block;
	uint64_t offset; /* 0 if it has no place in the file yet */
	uint32_t flushed;
};

/* One thread's events, in order of their start. */
struct eeg_view_stream {
	struct eeg_page page;
	uint32_t number;
	uint32_t sequence;
	uint32_t tid;
	uint64_t handle;
	char name[16];
	uint64_t last_ns;
	uint64_t last_address;
	bool is_open; /* its last event has begun, but not ended */
};

struct eeg_view {
	struct eeg_process_header header;
	struct eeg_view_file file;
	/* The last is being filled; the others wait for the recording window.
	 */
	EEG_LIST(struct eeg_page) definitions;
	struct eeg_map numbers; /* of sites and strings, by a hash of them */
	uint32_t streams;
	uint32_t modules;
};

struct eeg_view_frame {
	uint64_t module;
	uint64_t offset;
};

/* An address and then a port, in network order; or nothing. */
struct eeg_view_address {
	uint8_t size;
	uint8_t bytes[18];
};

struct eeg_view_channel {
	enum eeg_channel_type type;
	uint64_t device;
	uint64_t inode;
	uint64_t peer_inode;
	struct eeg_view_address local;
	struct eeg_view_address peer;
	char path[256];
};

struct eeg_view *eeg_view_open(struct eeg_views *views,
			       const struct eeg_identity *identity,
			       uint64_t start_ns, uint32_t remarks);

/* Definitions. Those with a result return their number. */
void eeg_view_program(struct eeg_view *view, const char *path);
void eeg_view_notice(struct eeg_view *view, enum eeg_notice_topic topic,
		     const char *subject, const char *reason);
uint32_t eeg_view_module(struct eeg_view *view, const char *path,
			 struct eeg_cursor build_id, uint64_t base,
			 uint64_t start, uint64_t end);
uint32_t eeg_view_site(struct eeg_view *view, unsigned call,
		       enum eeg_stack_end end,
		       const struct eeg_view_frame *frames, size_t depth);
uint32_t eeg_view_named_site(struct eeg_view *view, unsigned call,
			     const char *name);
uint32_t eeg_view_string(struct eeg_view *view, const char *text);

/* Python's, under a key by which it is then known. */
uint32_t eeg_view_script_frame(struct eeg_view *view, uint64_t key,
			       const char *function, const char *file,
			       uint32_t line);
uint32_t eeg_view_known(const struct eeg_view *view, uint64_t key);

/* It goes among the events of a stream that is not open. */
uint32_t eeg_view_channel(struct eeg_view *view, struct eeg_view_stream *stream,
			  const struct eeg_view_channel *channel);

/* Set the stream's ->tid and ->name, and zero the rest. Nothing begins while it
 * is open. */
bool eeg_view_begin(struct eeg_view *view, struct eeg_view_stream *stream,
		    uint32_t site, uint64_t ns, uint64_t subject);
/* Sets the outcome's duration. Its details are a few attributes at most. */
void eeg_view_end(struct eeg_view_stream *stream, uint64_t ns,
		  struct eeg_outcome outcome);
void eeg_view_rename(struct eeg_view *view, struct eeg_view_stream *stream,
		     uint64_t ns, const char *name);

/* The view first, since its streams use its definitions. */
void eeg_view_flush(struct eeg_view *view, uint64_t ns);
void eeg_view_flush_stream(struct eeg_view *view,
			   struct eeg_view_stream *stream);

/* Its streams first. */
void eeg_view_close_stream(struct eeg_view *view,
			   struct eeg_view_stream *stream);
void eeg_view_close(struct eeg_view *view, uint64_t ns, enum eeg_ending ending);

#endif
