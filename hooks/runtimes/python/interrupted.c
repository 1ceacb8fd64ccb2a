/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A sample can stop a thread while it pushes or pops a frame, whose memory may
 * be stale or unmapped. So no page is trusted for having been there before.
 */
#include "hooks/runtimes/python/objects.h"

#include "hooks/runtimes/python/python.h"
#include "preload/lease.h"
#include "preload/pages.h"

#define UNSURE_FRAMES 2

static bool is_there(struct eeg_pages *pages, uintptr_t address, size_t size)
{
	return address && address % sizeof(address) == 0 &&
	       eeg_is_there(pages, address, size);
}

static uintptr_t fresh_word(struct eeg_pages *pages, uintptr_t address)
{
	return is_there(pages, address, sizeof(address)) ? word_at(address) : 0;
}

/* With all the characters or bytes that its size claims. */
static bool is_whole(struct eeg_pages *pages, uintptr_t object, uintptr_t type)
{
	size_t length = fresh_word(pages, object + SHIFTED(SIZE));

	if (fresh_word(pages, object + SHIFTED(TYPE)) != type ||
	    !is_there(pages, object, SHIFTED(BYTES) + 1))
		return false;
	if (type != eeg_python.string_type)
		return is_there(pages, object,
				SHIFTED(BYTES) +
					eeg_larger(length, sizeof(length)));
	return is_there(pages, object, eeg_python.layout.ascii) &&
	       is_there(pages, object,
			state_of(object) & EEG_PYTHON_STRING_IS_ASCII ?
				eeg_python.layout.ascii + length :
				eeg_python.layout.wide +
					length * (state_of(object) &
						  EEG_PYTHON_STRING_WIDTH));
}

uintptr_t eeg_python_copy_of(uintptr_t frame, uintptr_t code)
{
	struct eeg_pages pages = { { 0 } };

	/* The array starts with its size. */
	return fresh_word(
		&pages,
		fresh_word(&pages, code + eeg_python.layout.copies) +
			(1 +
			 (uintptr_t) *
				 (const uint32_t *)(frame +
						    eeg_python.layout.copy)) *
				sizeof(code));
}

/* Older releases move it within the interpreter's state, so it is looked for.
 */
static uintptr_t offset_of_collecting(struct eeg_pages *pages,
				      uintptr_t interpreter)
{
	static uintptr_t known;
	const struct eeg_python_layout *layout = &eeg_python.layout;

	if (layout->collector)
		return fresh_word(pages, eeg_python_runtime.start +
						 layout->collector) +
		       fresh_word(pages, eeg_python_runtime.start +
						 layout->collecting);
	for (uintptr_t at = interpreter;
	     !eeg_load(&known) && at < interpreter + EEG_PAGE; at += sizeof(at))
		if (fresh_word(pages, at) == at - EEG_PYTHON_GENERATIONS_SIZE)
			eeg_store(&known,
				  at - interpreter + EEG_PYTHON_COLLECTING);
	return eeg_load(&known);
}

/* Other threads may run native code meanwhile, but none runs Python. */
static bool is_collecting(struct eeg_pages *pages, uintptr_t state)
{
	uintptr_t interpreter =
			  fresh_word(pages, state + EEG_PYTHON_INTERPRETER),
		  offset = offset_of_collecting(pages, interpreter),
		  gil = eeg_load(&eeg_python_runtime.gil);

	if (!offset || eeg_peek_int(pages, interpreter + offset) != 1)
		return false;
	if (eeg_python.layout.attached != EEG_PYTHON_NONE)
		return eeg_peek_int(pages,
				    state + eeg_python.layout.attached) == 1;
	return !gil || fresh_word(pages, gil - EEG_PYTHON_GIL_HOLDER) == state;
}

/* Only the innermost frames can be stale; the code of older ones vouches for
 * its parts. */
static bool runs_code(struct eeg_pages *pages, uintptr_t frame, uintptr_t code,
		      bool is_innermost)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;

	if (!is_there(pages, code, layout->line_table + sizeof(code)) ||
	    word_at(code + SHIFTED(TYPE)) != eeg_python.code_type ||
	    is_being_freed(code))
		return false;
	if (layout->instructions != EEG_PYTHON_NONE &&
	    (uint32_t)(position_in(frame, code) +
		       EEG_PYTHON_INSTRUCTION_BYTES) >
		    word_at(code + SHIFTED(SIZE)) *
			    EEG_PYTHON_INSTRUCTION_BYTES)
		return false;
	return !is_innermost ||
	       (is_whole(pages, word_at(code + layout->file),
			 eeg_python.string_type) &&
		is_whole(pages, word_at(code + layout->name),
			 eeg_python.string_type) &&
		is_whole(pages, word_at(code + layout->line_table),
			 eeg_python.bytes_type));
}

/* Each run of the interpreter's loop keeps a marker on the native stack: a C
 * frame in 3.11, and later a frame of its own. */
unsigned eeg_python_walk_interrupted(struct eeg_script_frame *frames,
				     uintptr_t *hosts, unsigned room)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t state = !eeg_python.is_finalizing() &&
					  (eeg_load(&eeg_python.code_type) ||
					   (eeg_is_attached &&
					    eeg_python_confirm_interrupted())) ?
				  eeg_python.own_state() :
				  0,
		  frame, outer, marker = 0;
	struct eeg_pages pages = { { 0 } };
	unsigned depth = 0, hosted = 0, sure = UNSURE_FRAMES;

	if (state && is_collecting(&pages, state)) {
		hosts[hosted++] = 0;
		frames[depth++] = (struct eeg_script_frame){ .identity = 1 };
		sure = depth + UNSURE_FRAMES;
	}
	if (state && layout->c_frame != EEG_PYTHON_NONE)
		state = fresh_word(&pages, state + layout->c_frame);
	frame = state ? fresh_word(&pages, state + layout->frame) : 0;
	if (layout->c_frame != EEG_PYTHON_NONE &&
	    layout->owner == EEG_PYTHON_NONE)
		marker = state;
	for (unsigned steps = 0;
	     depth < room && steps < 2 * room + 2 &&
	     is_there(&pages, frame, layout->position + 3 * sizeof(frame));
	     steps++, frame = word_at(frame + layout->previous)) {
		uintptr_t code = code_of(frame);

		outer = marker ? fresh_word(&pages,
					    marker + EEG_PYTHON_OUTER_C_FRAME) :
				 0;
		if (outer && fresh_word(&pages, outer + layout->frame) == frame)
			marker = outer;
		if (layout->owner != EEG_PYTHON_NONE &&
		    *(const uint8_t *)(frame + layout->owner) >=
			    EEG_PYTHON_OWNED_BY_C) {
			while (hosted < depth)
				hosts[hosted++] = frame;
		} else if (runs_code(&pages, frame, code, depth < sure)) {
			hosts[depth] = marker;
			frames[depth++] = (struct eeg_script_frame){
				identity_of(code), (const void *)code,
				(uint32_t)position_in(frame, code)
			};
		}
	}
	return depth;
}
