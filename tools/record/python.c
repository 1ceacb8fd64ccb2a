/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/python.h"

#include <string.h>

#include "format/checksum.h"
#include "hooks/runtimes/python/line_table.h"
#include "preload/text.h"
#include "tools/record/inspect.h"

#define WORD sizeof(uint64_t)
#define CHARACTERS_MAX 384
#define LINE_TABLE_MAX (1 << 20)
/* Of static thread-local storage, which lies below the descriptor. */
#define LOCAL_BYTES 1024

struct reader {
	struct eeg_interpreter *python;
	const struct eeg_python_layout *layout;
	uint32_t tid;
};

static unsigned minor_version(uint32_t pid, const struct eeg_code *code)
{
	const struct eeg_export *version =
		eeg_export_named(code->binary, "Py_Version");

	if (version)
		return eeg_peek_at(pid, code->base + version->start, WORD) >>
			       16 &
		       0xff;
	return eeg_export_named(code->binary, "PyAIter_Check") ? 10 : 9;
}

void eeg_find_interpreter(struct eeg_interpreter *python, uint32_t pid,
			  const eeg_code_map *map)
{
	if (python->layout || python->codes_examined == map->count)
		return;
	python->codes_examined = map->count;
	eeg_for_each(code, map) {
		const struct eeg_export *state =
			strstr(eeg_leaf_of(code->binary->path), "python") ?
				eeg_export_named(code->binary, "_PyRuntime") :
				NULL;

		for (size_t i = 0;
		     state && i < EEG_COUNT_OF(eeg_python_layouts); i++)
			if (eeg_python_layouts[i].minor ==
				    minor_version(pid, code) &&
			    !eeg_python_layouts[i].shift ==
				    !eeg_export_named(code->binary,
						      "_Py_DecRefShared"))
				*python = (struct eeg_interpreter){
					&eeg_python_layouts[i],
					code->binary,
					code->base + state->start,
					state->size,
					0,
					map->count
				};
	}
}

static uint64_t word_at(const struct reader *reader, uint64_t address)
{
	return eeg_peek_at(reader->tid, address, WORD);
}

static uint64_t field(const uint8_t *object, unsigned offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, object + offset, size);
	return value;
}

static bool is_state_of(const struct reader *reader, uint64_t state,
			uint64_t handle)
{
	return state > UINT16_MAX && state % WORD == 0 &&
	       state - (handle - LOCAL_BYTES) >
		       LOCAL_BYTES + EEG_HANDLE_BYTES &&
	       word_at(reader, state + reader->layout->thread_id) == handle;
}

/* Python keeps it as thread-specific data, wherever its version lists it. */
static uint64_t find_state(const struct reader *reader, uint64_t handle)
{
	uint64_t words[(LOCAL_BYTES + EEG_HANDLE_BYTES) / WORD];
	size_t count = eeg_read_memory(reader->tid, handle - LOCAL_BYTES, words,
				       sizeof(words)) /
		       WORD;

	while (count--)
		if (is_state_of(reader, words[count], handle))
			return words[count];
	return 0;
}

static void read_string(const struct reader *reader, uint64_t string, char *out,
			size_t size)
{
	const struct eeg_python_layout *layout = reader->layout;
	struct eeg_text text = eeg_text_in(out, size);
	uint64_t state = eeg_peek_at(reader->tid,
				     string + EEG_PYTHON_STRING_STATE +
					     layout->shift,
				     sizeof(uint32_t)) >>
			 layout->width_bit,
		 length = word_at(reader,
				  string + EEG_PYTHON_SIZE + layout->shift),
		 width = EEG_MIN(state & EEG_PYTHON_STRING_WIDTH,
				 sizeof(uint32_t)),
		 kept = EEG_MIN(length, CHARACTERS_MAX);
	uint8_t characters[CHARACTERS_MAX * sizeof(uint32_t)];

	/* The end of a long path says more than its start. */
	string += (state & EEG_PYTHON_STRING_IS_ASCII ? layout->ascii :
							layout->wide) +
		  (length - kept) * width;
	if (!(state & EEG_PYTHON_STRING_IS_COMPACT) || !width ||
	    eeg_read_memory(reader->tid, string, characters, kept * width) <
		    kept * width)
		return;
	for (unsigned i = 0; i < kept; i++)
		eeg_text_add_character(
			&text, (uint32_t)field(characters, i * (unsigned)width,
					       width));
}

static uint32_t line_of(const struct reader *reader, const uint8_t *code,
			int32_t position)
{
	const struct eeg_python_layout *layout = reader->layout;
	uint64_t table = field(code, layout->line_table, WORD) + layout->shift;
	size_t size = EEG_MIN(word_at(reader, table + EEG_PYTHON_SIZE),
			      LINE_TABLE_MAX);
	uint8_t *bytes = eeg_alloc(size, 1);
	uint32_t line;

	size = eeg_read_memory(reader->tid, table + EEG_PYTHON_BYTES, bytes,
			       size);
	line = eeg_python_line_in(
		layout->minor, bytes, size,
		(uint32_t)field(code, layout->first_line, sizeof(line)),
		position);
	free(bytes);
	return line;
}

static bool is_code(const struct reader *reader, const uint8_t *object)
{
	uint64_t type =
		field(object, EEG_PYTHON_TYPE + reader->layout->shift, WORD);
	char name[sizeof("code")] = "";

	if (!reader->python->code_type) {
		eeg_read_memory(reader->tid,
				word_at(reader, type + EEG_PYTHON_TYPE_NAME +
							reader->layout->shift),
				name, sizeof(name));
		reader->python->code_type =
			memcmp(name, "code", sizeof(name)) ? 0 : type;
	}
	return type && type == reader->python->code_type;
}

static int32_t position_of(const struct reader *reader, const uint8_t *frame,
			   uint64_t address, const uint8_t *code)
{
	const struct eeg_python_layout *layout = reader->layout;
	uint64_t start = address + layout->instructions,
		 copy = layout->copy == EEG_PYTHON_NONE ?
				0 :
				field(frame, layout->copy, sizeof(int32_t));

	if (layout->instructions == EEG_PYTHON_NONE)
		return (int32_t)(field(frame, layout->position,
				       sizeof(int32_t)) *
				 EEG_PYTHON_INSTRUCTION_BYTES);
	/* The copies follow their count. */
	if (copy)
		start = word_at(reader, field(code, layout->copies, WORD) +
						(1 + copy) * WORD);
	return (int32_t)(field(frame, layout->position, WORD) - start);
}

/* 0 if it is no frame. */
static uint32_t define_frame(const struct reader *reader, struct eeg_view *view,
			     const uint8_t *frame)
{
	const struct eeg_python_layout *layout = reader->layout;
	uint64_t address = field(frame, layout->code, WORD) &
			   ~(uint64_t)EEG_PYTHON_REFERENCE_FLAGS,
		 key;
	char function[4 * CHARACTERS_MAX + 1], file[sizeof(function)];
	uint8_t code[UINT8_MAX + WORD] = { 0 };
	int32_t position;

	if (eeg_read_memory(reader->tid, address, code, sizeof(code)) <
		    layout->line_table + WORD ||
	    !is_code(reader, code))
		return 0;
	position = position_of(reader, frame, address, code);
	/* Its file, name and table of lines lie together. */
	key = eeg_checksum_more(address << 20 ^ (uint32_t)position,
				code + layout->file,
				layout->line_table + WORD - layout->file);
	if (eeg_view_known(view, key))
		return eeg_view_known(view, key);
	read_string(reader, field(code, layout->name, WORD), function,
		    sizeof(function));
	read_string(reader, field(code, layout->file, WORD), file,
		    sizeof(file));
	return *function ?
		       eeg_view_script_frame(view, key, function, file,
					     line_of(reader, code, position)) :
		       0;
}

size_t eeg_read_python_stack(struct eeg_interpreter *python,
			     struct eeg_python_thread *thread,
			     struct eeg_view *view,
			     struct eeg_view_frame *frames, size_t room)
{
	const struct eeg_python_layout *layout = python->layout;
	const struct reader reader = { python, layout, thread->tid };
	uint8_t frame[UINT8_MAX / 2] = { 0 };
	uint64_t address;
	size_t depth = 0;

	if (!layout || !thread->handle)
		return 0;
	if (!is_state_of(&reader, thread->state, thread->handle))
		thread->state = find_state(&reader, thread->handle);
	address = thread->state;
	if (address && layout->c_frame != EEG_PYTHON_NONE)
		address = word_at(&reader, address + layout->c_frame);
	address = address ? word_at(&reader, address + layout->frame) : 0;
	for (size_t steps = 0; address && depth < room && steps < 2 * room;
	     steps++, address = field(frame, layout->previous, WORD)) {
		if (eeg_read_memory(thread->tid, address, frame,
				    sizeof(frame)) <
		    layout->position + sizeof(int32_t))
			return 0;
		if (layout->owner != EEG_PYTHON_NONE &&
		    frame[layout->owner] >= EEG_PYTHON_OWNED_BY_C)
			continue;
		frames[depth] =
			(struct eeg_view_frame){ EEG_SCRIPT_MODULE_NUMBER,
						 define_frame(&reader, view,
							      frame) };
		if (!frames[depth++].offset)
			return 0;
	}
	return depth;
}
