/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A writer: one stream of records, and the caches that make it cheap.
 *
 * It belongs to one thread at a time. The thread marks it busy while it
 * writes, but never across the real call. A signal handler that finds it busy
 * moves the thread to another writer, so nothing is locked or lost, and a
 * writer that longjmp() left busy is taken back later.
 */
#ifndef EEG_PRELOAD_WRITER_H
#define EEG_PRELOAD_WRITER_H

#include "format/records.h"
#include "preload/inside.h"
#include "preload/settings.h"
#include "preload/state.h"

/* A block that is being filled. */
struct eeg_appender {
	uint8_t *next;
	uint8_t *end;
	struct eeg_block_header *block;
	uint64_t offset; /* in the file */
	uint32_t control_end;
};

/* A word of the stack that must still hold this value. */
struct eeg_stack_check {
	const uintptr_t *slot;
	uintptr_t value;
};

struct eeg_memo_way {
	uint64_t key;
	uint32_t site;
	uint16_t first_check;
	uint16_t checks;
};

#define EEG_MEMO_SET_BITS 8
#define EEG_MEMO_WAYS 4
#define EEG_MEMO_CHECKS 6144

struct eeg_fold_entry {
	uint64_t key;
	uint64_t *counter; /* in the file; NULL until the site is hot */
	uint64_t warm_since_ticks;
	uint32_t warmth; /* once it is hot, its count when that was last seen to
			    change */
	uint32_t calls;	 /* that were recorded */
};

#define EEG_FOLD_BITS 10
#define EEG_FOLD_PROBES 8

struct eeg_frame {
	uint64_t module;
	uint64_t offset;
};

/* See preload/runtime.h. */
struct eeg_script_frame {
	uint64_t identity; /* of its code, whose address may be reused */
	const void *code;
	uint32_t position;
};

#define EEG_SCRIPT_DEPTH 128
#define EEG_SCRIPT_TEXT 1024

#define EEG_DEFINED_CHANNELS 128
#define EEG_CHANNEL_PATH_MAX 256

#define EEG_HELD_MAX 16

/* See preload/held.h. */
struct eeg_held {
	uint32_t count;
	uint32_t watches_left;
	uintptr_t watched;
	struct {
		uintptr_t lock;
		uintptr_t taker;
	} items[EEG_HELD_MAX];
};

struct eeg_writer {
	uint64_t epoch;	   /* of the gate, when last admitted */
	uint64_t switches; /* of the header, likewise */
	uintptr_t busy;	   /* where on the stack it was taken, or 0 */
	struct eeg_appender events;
	uint64_t last_ticks;
	uint64_t last_address;
	uint64_t calls;
	uint64_t open_call; /* `calls` if the last record lacks its outcome */
	uint32_t generation;
	bool folding;
	uint16_t frames_unwound; /* to find the latest site */
	struct eeg_held held;

	uint32_t stream;
	uint32_t sequence;
	uint64_t calls_before_block;
	uint32_t module_era;
	uint32_t checks_used;
	uint32_t refused_at; /* its sequence, plus one, when it got no
				definitions block */
	struct eeg_appender definitions;
	struct eeg_appender counters;
	/* These five outlast a file. */
	uint32_t tid;
	uint32_t slot;
	struct eeg_spans *spans[EEG_SPAN_LISTS];
	void *spare_observations; /* a list that a hook keeps for the thread */
	struct eeg_sampler *sampler; /* it passes to the next thread too */
	uintptr_t readable_pages[64];
	/* Channels, each above the sequence of the block that last defined it.
	 */
	uint64_t defined_channels[EEG_DEFINED_CHANNELS];
	uint8_t details[EEG_DETAILS_MAX];

	/* The rest is touched only as far as the thread needs it. */
	union {
		struct eeg_frame frames[EEG_STACK_MAX];
		struct eeg_script_frame script_frames[EEG_SCRIPT_DEPTH];
	};
	char script_text[EEG_SCRIPT_TEXT];
	/* Of channels that have been defined more than once. */
	struct eeg_known_path {
		uint64_t key;
		char text[EEG_CHANNEL_PATH_MAX];
	} known_paths[EEG_DEFINED_CHANNELS / 4];
	struct eeg_memo_way memo[1 << EEG_MEMO_SET_BITS][EEG_MEMO_WAYS]
		__attribute__((aligned(64)));
	struct eeg_fold_entry folds[(1 << EEG_FOLD_BITS) + EEG_FOLD_PROBES];
	struct eeg_stack_check checks[EEG_MEMO_CHECKS];
	char stack[48 << 10] __attribute__((aligned(16)));
};

/* Slow work on the writer's own stack, timed as a pause. It is busy. */
void eeg_writer_run_inside(struct eeg_writer *writer, void (*work)(void *),
			   void *argument);

EEG_INLINE void eeg_append_commit(struct eeg_appender *to, uint8_t *end)
{
	/*
	 * Readers follow the file while we write, and SIGKILL can stop us
	 * anywhere. Publishing the length last leaves neither half a record.
	 */
	to->next = end;
	eeg_store(&to->block->used,
		  (uint32_t)(end - (uint8_t *)(to->block + 1)));
}

/* Returns where the fields go. */
EEG_INLINE uint8_t *eeg_control_begin(struct eeg_appender *to,
				      enum eeg_record_type type)
{
	return eeg_put_control_type(to->next, type);
}

/* For a record that a reader's first pass has no need of. */
EEG_INLINE void eeg_control_finish(struct eeg_appender *to, uint8_t *end)
{
	eeg_put_control_length(to->next, end);
	eeg_append_commit(to, end);
}

EEG_INLINE void eeg_control_end(struct eeg_appender *to, uint8_t *end)
{
	to->control_end = (uint32_t)(end - (uint8_t *)(to->block + 1));
	eeg_control_finish(to, end);
}

/* Lets other records follow a call in flight. It has kept a byte for this. */
EEG_INLINE void eeg_writer_leave_call_open(struct eeg_writer *writer)
{
	if (!writer->open_call)
		return;
	writer->open_call = 0;
	*writer->events.next = 0;
	eeg_append_commit(&writer->events, writer->events.next + 1);
}

bool eeg_writer_make_room(struct eeg_writer *writer, size_t size);

/*
 * Makes room for `size` bytes of events; a call that is still open stays in
 * the trace without an outcome. False if the recording has stopped.
 */
EEG_INLINE bool eeg_writer_reserve(struct eeg_writer *writer, size_t size)
{
	if (likely(!writer->open_call &&
		   (size_t)(writer->events.end - writer->events.next) >= size))
		return true;
	return eeg_writer_make_room(writer, size);
}

/* The same for the blocks that are never overwritten. */
bool eeg_writer_reserve_kept(struct eeg_writer *writer,
			     enum eeg_block_type type, size_t size);

/* Room for eight numbers and this much text. Returns where they go, or NULL. */
uint8_t *eeg_definition_begin(struct eeg_writer *writer,
			      enum eeg_record_type type, size_t text_size);

/* Says that the records from here on are the calling thread's. */
void eeg_writer_introduce_thread(struct eeg_writer *writer);

/* For a writer whose last user vanished in the middle of a record. */
void eeg_writer_recover(struct eeg_writer *writer);

#endif
