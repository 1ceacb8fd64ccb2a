/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A sample can stop a thread while it pushes or pops a frame, whose memory may
 * be stale or unmapped. So no page is trusted for having been there before.
 */
#include "hooks/runtimes/python/objects.h"

#include "preload/pages.h"

static bool is_there(struct eeg_pages *pages, uintptr_t address, size_t size)
{
	return address % sizeof(address) == 0 &&
	       eeg_is_there(pages, address, size);
}

static uintptr_t fresh_word(struct eeg_pages *pages, uintptr_t address)
{
	return is_there(pages, address, sizeof(address)) ? word_at(address) : 0;
}

/* With all the characters or bytes that its size claims. */
static bool is_whole(struct eeg_pages *pages, uintptr_t object, uintptr_t type)
{
	size_t length = fresh_word(pages, object + EEG_PYTHON_SIZE);

	if (fresh_word(pages, object + EEG_PYTHON_TYPE) != type ||
	    !is_there(pages, object, EEG_PYTHON_BYTES + 1))
		return false;
	if (type != eeg_python.string_type)
		return is_there(pages, object,
				EEG_PYTHON_BYTES +
					eeg_larger(length, sizeof(length)));
	return *(const uint8_t *)(object + EEG_PYTHON_STRING_STATE) &
			       STRING_IS_ASCII ?
		       is_there(pages, object,
				eeg_python.layout.ascii + length) :
		       is_there(
			       pages, object,
			       eeg_python.layout.wide +
				       length *
					       (*(const uint8_t
							  *)(object +
							     EEG_PYTHON_STRING_STATE) >>
							2 &
						7));
}

/* Only the innermost frames can be stale; the code of older ones vouches for
 * its parts. */
static bool runs_code(struct eeg_pages *pages, uintptr_t frame, uintptr_t code,
		      bool is_innermost)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;

	if (!is_there(pages, code, layout->line_table + sizeof(code)) ||
	    word_at(code + EEG_PYTHON_TYPE) != eeg_python.code_type ||
	    !word_at(code))
		return false;
	if (layout->instructions != EEG_PYTHON_NONE &&
	    (uint32_t)(position_in(frame, code) + INSTRUCTION_BYTES) >
		    word_at(code + EEG_PYTHON_SIZE) * INSTRUCTION_BYTES)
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
	uintptr_t state = eeg_load(&eeg_python.code_type) &&
					  !eeg_python.is_finalizing() ?
				  eeg_python.own_state() :
				  0,
		  frame, outer, marker = 0;
	struct eeg_pages pages = { { 0 } };
	unsigned depth = 0, hosted = 0;

	if (state && layout->c_frame != EEG_PYTHON_NONE)
		state = fresh_word(&pages, state + layout->c_frame);
	frame = state ? fresh_word(&pages, state + layout->frame) : 0;
	if (layout->c_frame != EEG_PYTHON_NONE &&
	    layout->owner == EEG_PYTHON_NONE)
		marker = state;
	for (unsigned steps = 0;
	     depth < room && steps < 2 * room + 2 &&
	     is_there(&pages, frame, layout->position + 2 * sizeof(frame));
	     steps++, frame = word_at(frame + layout->previous)) {
		uintptr_t code = word_at(frame + layout->code);

		outer = marker ? fresh_word(&pages,
					    marker + EEG_PYTHON_OUTER_C_FRAME) :
				 0;
		if (outer && fresh_word(&pages, outer + layout->frame) == frame)
			marker = outer;
		if (layout->owner != EEG_PYTHON_NONE &&
		    *(const uint8_t *)(frame + layout->owner) ==
			    EEG_PYTHON_OWNED_BY_C) {
			while (hosted < depth)
				hosts[hosted++] = frame;
		} else if (runs_code(&pages, frame, code, depth < 2)) {
			hosts[depth] = marker;
			frames[depth++] = (struct eeg_script_frame){
				identity_of(code), (const void *)code,
				(uint32_t)position_in(frame, code)
			};
		}
	}
	return depth;
}
