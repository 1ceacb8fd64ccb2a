/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A language's runtime, whose frames become a part of sites and samples. Only
 * the calling thread's own are read, and those cannot change meanwhile.
 *
 * An interpreter, such as CPython, keeps its frames in a list of its own. A
 * compiler, such as HotSpot or V8, keeps them on the native stack, where the
 * unwinder meets them. A process may have one of each.
 */
#ifndef EEG_PRELOAD_RUNTIME_H
#define EEG_PRELOAD_RUNTIME_H

#include "preload/names.h"

struct eeg_script_line {
	struct eeg_name function;
	struct eeg_name file;
	uint32_t line;
};

struct eeg_unwinding;
struct eeg_rule;

enum eeg_step {
	EEG_STEP_DECLINED, /* the frame is not the runtime's */
	EEG_STEP_TAKEN,
	EEG_STEP_LOST,
};

struct eeg_runtime {
	enum eeg_language language;
	/* `text` has EEG_SCRIPT_TEXT bytes, which the names may borrow. */
	void (*describe)(const struct eeg_script_frame *frame, char *text,
			 struct eeg_script_line *line);

	/*
	 * A compiler's. It adds the script's frames that the walk's present one
	 * stands for, and moves to its caller. It is asked first with no rule,
	 * and again with the blank one if the address has no other.
	 */
	enum eeg_step (*step)(struct eeg_unwinding *walk,
			      const struct eeg_rule *rule);

	/* An interpreter's. */
	uintptr_t start, end; /* of its code */
	/* Innermost first. Returns how many. */
	unsigned (*walk)(struct eeg_script_frame *frames, unsigned room);
	/*
	 * The same for a thread that was stopped at any instruction. For each
	 * frame it also gives an address in the native frame that runs it, or
	 * 0.
	 */
	unsigned (*walk_interrupted)(struct eeg_script_frame *frames,
				     uintptr_t *hosts, unsigned room);
};

/* NULL if the process has none that can be read. */
extern const struct eeg_runtime *eeg_interpreter EEG_HIDDEN;
extern const struct eeg_runtime *eeg_compiler EEG_HIDDEN;

/* The writer is busy for the rest. This gives a number, or 0 for no frames. */
uint32_t eeg_script_stack(struct eeg_writer *writer);

/* The same of frames that the caller has put in the writer. */
uint32_t eeg_script_stack_of(struct eeg_writer *writer,
			     const struct eeg_runtime *runtime, unsigned depth);

/* Likewise, of one frame. */
uint64_t eeg_script_frame_number(struct eeg_writer *writer,
				 const struct eeg_runtime *runtime,
				 const struct eeg_script_frame *frame);

/* The same site with the thread's script frames, if it was admitted. */
uint32_t eeg_site_with_script(struct eeg_writer *writer, uint32_t site);

/* A site that has script frames and maybe a name, but no native frames. */
uint32_t eeg_script_site(struct eeg_writer *writer, unsigned call,
			 const struct eeg_name *name, uint32_t stack);

void eeg_script_disinherit(void);

#endif
