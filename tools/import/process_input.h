/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading a process file, which may still be written.
 *
 * A first pass finds the sound blocks, and takes in everything but the calls.
 * Each stream of calls then becomes a source, which reads its blocks again and
 * uses only those that are still the same.
 */
#ifndef EEG_TOOLS_IMPORT_PROCESS_INPUT_H
#define EEG_TOOLS_IMPORT_PROCESS_INPUT_H

#include "tools/import/source.h"
#include "tools/import/ticks.h"
#include "tools/trace/attributes.h"

/* Finds the processes and threads that kernel views belong to. Zeroed is new.
 */
struct eeg_kernel_joiner {
	struct eeg_map processes; /* by pid: the last row */
	EEG_LIST(eeg_ref)
	earlier;		/* by row: the one before it, of the same pid */
	struct eeg_map threads; /* by process and tid */
	size_t threads_known;
};

void eeg_kernel_joiner_free(struct eeg_kernel_joiner *joiner);

/*
 * Adds the process's rows and sources. Takes over the file, even on failure.
 * Kernel views come after all other inputs, and only they have a `joiner`.
 */
bool eeg_add_process_file(struct eeg_trace *trace, struct eeg_input_file file,
			  int64_t tail_ns, struct eeg_kernel_joiner *joiner,
			  eeg_sources *sources);

/* The rest is shared by the files that do that. */

struct eeg_scanned_block {
	uint64_t offset;
	uint64_t base_ticks;
	uint64_t checksum; /* of `size` bytes */
	uint32_t stream;
	uint32_t sequence;
	uint32_t
		size; /* up to the call in flight, which may yet be withdrawn */
	uint32_t calls;
	uint32_t in_flight; /* an index into ->in_flight, plus one */
	/* Of its device records, by each kind of clock; 0 if there are none. */
	uint64_t first_launch_ticks;
	uint64_t first_device_ns;
};

struct eeg_scanned_queue {
	uint64_t device; /* the file's string */
	uint64_t number;
	eeg_ref row;
};

struct eeg_process_input {
	struct eeg_trace *trace;
	struct eeg_input_file file;
	unsigned users;
	eeg_ref process;
	uint64_t net_namespace;
	uint64_t last_ticks;
	int64_t tail_ns;	/* as in struct eeg_input */
	int64_t view_end_ns;	/* of a kernel view; else 0 */
	uint64_t running_ticks; /* not 0: it was alive then */
	struct eeg_kernel_joiner
		*joiner;     /* while a kernel view is being added */
	bool is_overwriting; /* it has begun to reuse its oldest blocks */
	bool drops_samples;  /* of a kernel view: the library has better ones */
	bool was_running; /* it, or an ancestor, when eeg-record began to watch
			   */
	uint64_t detached_ticks; /* not 0: what came later is left out */
	bool is_joined;		 /* another input made ->process */
	struct eeg_tick_scale scale;

	/* From the file's numbers to the trace's rows. */
	struct eeg_map modules;
	struct eeg_map sites; /* as eeg_known_site() gives them */
	struct eeg_map channels;
	struct eeg_map threads;
	struct eeg_map strings;

	struct eeg_map bundles; /* to an offset in the bytes, shifted by 16, and
				   a size */
	eeg_bytes bundle_bytes;

	struct eeg_map script_frames; /* to places */
	struct eeg_map script_stacks; /* to an index into the next, plus one */
	/* For each stack: how it ends, its depth, and its places from the
	 * innermost. */
	EEG_LIST(eeg_ref) script_places;

	struct eeg_map
		node_indexes; /* by number: an index into the next, plus one */
	EEG_LIST(struct eeg_stack_node {
		uint64_t caller;
		eeg_ref place;
	})
	nodes;

	EEG_LIST(struct eeg_scanned_queue) queues;
	struct eeg_map queues_by_key; /* to an index, plus one */

	EEG_LIST(struct eeg_scanned_block) blocks;
	EEG_LIST(struct eeg_overhead_span) overheads;
	EEG_LIST(struct eeg_former_name) former_names; /* in ticks */
	EEG_LIST(struct eeg_record) in_flight;
	EEG_LIST(struct eeg_outcome) returns; /* these own their details */
	struct eeg_map returns_by_call;	      /* to an index, plus one */
};

static inline uint64_t eeg_call_key(uint64_t site, uint64_t start_ticks)
{
	return start_ticks ^ site << 40 ^ site >> 24;
}

static inline bool eeg_decode_anchor(struct eeg_cursor *fields,
				     struct eeg_anchor *anchor)
{
	anchor->ticks = eeg_cursor_varint(fields);
	anchor->monotonic_ns = eeg_cursor_varint(fields);
	anchor->wall_ns = eeg_cursor_varint(fields);
	return !fields->failed;
}

/* In this order; the last may be repeated, once there is a scale. */
bool eeg_read_process_header(struct eeg_process_input *input,
			     struct eeg_process_header *header);
bool eeg_add_process(struct eeg_process_input *input,
		     const struct eeg_process_header *header);
void eeg_account_for_process(struct eeg_process_input *input,
			     const struct eeg_process_header *header);

/* False if there is no sound one at that offset. */
bool eeg_read_block_header(struct eeg_input_file *file, uint64_t offset,
			   struct eeg_block_header *header);

/* A definition may use those of earlier passes, from any thread's blocks. */
#define EEG_DEFINITION_PASSES 5

/* False if some are malformed. */
bool eeg_take_definitions(struct eeg_process_input *input,
			  struct eeg_cursor records, int pass);

/* Takes in what the blocks hold. */
void eeg_scan_blocks(struct eeg_process_input *input,
		     const struct eeg_process_header *header);

/* Definitions. Each ignores a record that is malformed. */
void eeg_define_process(struct eeg_process_input *input,
			struct eeg_cursor *fields);
void eeg_define_module(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_unload(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
/* Reads a module's number and an offset. */
eeg_ref eeg_take_place(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_site(struct eeg_process_input *input,
		     struct eeg_cursor *fields);
void eeg_define_string(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_named_site(struct eeg_process_input *input,
			   struct eeg_cursor *fields);
void eeg_define_bundle(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_script_frame(struct eeg_process_input *input,
			     struct eeg_cursor *fields);
void eeg_define_script_stack(struct eeg_process_input *input,
			     struct eeg_cursor *fields);
void eeg_define_script_site(struct eeg_process_input *input,
			    struct eeg_cursor *fields);
void eeg_define_stack_node(struct eeg_process_input *input,
			   struct eeg_cursor *fields);
void eeg_define_node_site(struct eeg_process_input *input,
			  struct eeg_cursor *fields);
void eeg_define_symbol(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_notice(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
void eeg_define_channel(struct eeg_process_input *input,
			struct eeg_cursor *fields);
eeg_ref eeg_define_thread(struct eeg_process_input *input,
			  struct eeg_cursor *fields);

/* Points an event that starts with a bundle at a copy that has its attributes.
 */
void eeg_unbundle(const struct eeg_process_input *input,
		  struct eeg_event *event, eeg_bytes *buffer);

#define EEG_KIND_BITS 8

/* Its row, above the bits of its kind. 0 if the site was never defined. */
uint64_t eeg_known_site(struct eeg_process_input *input, uint64_t site);
uint64_t eeg_add_site(struct eeg_process_input *input, uint64_t number,
		      const struct eeg_site *site);

void eeg_scan_device_record(struct eeg_process_input *input,
			    struct eeg_scanned_block *block,
			    struct eeg_cursor fields);

/* Resizes *bytes. False if the block is no longer as the scan found it. */
bool eeg_read_scanned_block(struct eeg_process_input *input,
			    const struct eeg_scanned_block *block,
			    uint8_t **bytes);

/* Sets ->process if an earlier input has it. False if it has this view too. */
bool eeg_join_kernel_view(struct eeg_process_input *input,
			  const struct eeg_process_header *header);
/* 0 if no earlier input has that thread. */
eeg_ref eeg_joined_thread(struct eeg_process_input *input, uint64_t tid);
void eeg_account_for_kernel_view(struct eeg_process_input *input,
				 const struct eeg_process_header *header);

/* The mark at a process's end. Its threads' rows start at `first_thread`. */
void eeg_add_ending_source(struct eeg_process_input *input, size_t first_thread,
			   eeg_sources *sources);

/* In this order. */
void eeg_add_process_sources(struct eeg_process_input *input,
			     eeg_sources *sources);
void eeg_add_device_sources(struct eeg_process_input *input,
			    eeg_sources *sources);

/* Of device records that have been scanned. Takes over the bytes. */
struct eeg_source *eeg_device_source_over(struct eeg_process_input *input,
					  eeg_bytes *records);

void eeg_process_input_release(struct eeg_process_input *input);

#endif
