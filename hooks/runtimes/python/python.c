/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/python/python.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "hooks/runtimes/python/line_table.h"
#include "hooks/runtimes/python/methods.h"
#include "hooks/runtimes/python/tasks.h"
#include "preload/admission.h"
#include "preload/call.h"
#include "preload/redirect.h"
#include "preload/table.h"
#include "preload/text.h"

#define SUBJECT "Python frames"
/* About a millisecond. */
#define QUIET_TICKS (1 << 21)
struct eeg_python_runtime eeg_python_runtime;
struct eeg_python eeg_python;

EEG_INLINE bool is_mapped(uintptr_t address)
{
	uintptr_t page = address / EEG_PAGE,
		  *known = &eeg_python.pages[eeg_scramble(page) >>
					     (64 - PAGE_BITS)];

	if (likely(page && __atomic_load_n(known, __ATOMIC_RELAXED) == page))
		return true;
	if (!eeg_is_readable(page * EEG_PAGE))
		return false;
	__atomic_store_n(known, page, __ATOMIC_RELAXED);
	return true;
}

/* An allocator's lock can be waited for in the middle of a greenlet's switch.
 */
EEG_INLINE bool is_sound(uintptr_t address, size_t size)
{
	return address % sizeof(uintptr_t) == 0 && is_mapped(address) &&
	       (likely(address % EEG_PAGE + size <= EEG_PAGE) ||
		is_mapped(address + size - 1));
}

EEG_INLINE bool has_type(uintptr_t item, size_t size, uintptr_t type)
{
	return is_sound(item, size) && word_at(item + SHIFTED(TYPE)) == type;
}

/* Its type, if that has this name. */
static uintptr_t type_named(uintptr_t item, const char *name)
{
	uintptr_t type = is_sound(item, SHIFTED(SIZE)) ?
				 word_at(item + SHIFTED(TYPE)) :
				 0;
	uintptr_t text = is_sound(type, SHIFTED(TYPE_SIZE) + sizeof(type)) ?
				 word_at(type + SHIFTED(TYPE_NAME)) :
				 0;

	return text && is_mapped(text) && is_mapped(text + strlen(name)) &&
			       !strcmp((const char *)text, name) ?
		       type :
		       0;
}

static void give_up(void)
{
	eeg_store(&eeg_interpreter, NULL);
	eeg_python_runtime.size = 0;
	eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT,
		   "this build of Python lays its objects out in another way");
}

/* As the interpreter ends, it frees the states of threads that are still
 * running. */
EEG_INLINE uintptr_t follow(uintptr_t item, unsigned offset)
{
	uintptr_t value = is_sound(item + offset, sizeof(value)) ?
				  word_at(item + offset) :
				  0;

	return eeg_python.is_finalizing() ? 0 : value;
}

EEG_INLINE uintptr_t innermost_frame(void)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t state = eeg_python.own_state();

	if (!state || eeg_python.is_finalizing())
		return 0;
	if (unlikely(!eeg_load(&eeg_python.code_type)) &&
	    follow(state, layout->thread_id) != (uintptr_t)pthread_self()) {
		if (!eeg_python.is_finalizing())
			give_up();
		return 0;
	}
	if (layout->c_frame != EEG_PYTHON_NONE)
		state = follow(state, layout->c_frame);
	return state ? follow(state, layout->frame) : 0;
}

uintptr_t eeg_python_innermost_frame(void)
{
	return innermost_frame();
}

static bool recognise(uintptr_t code)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t type = type_named(code, "code");

	if (type && is_sound(code, layout->line_table + sizeof(code)) &&
	    type_named(word_at(code + layout->file), "str") &&
	    (eeg_python.bytes_type =
		     type_named(word_at(code + layout->line_table), "bytes")) &&
	    (layout->instructions == EEG_PYTHON_NONE ||
	     word_at(type + SHIFTED(TYPE_SIZE)) == layout->instructions))
		eeg_python.string_type =
			type_named(word_at(code + layout->name), "str");
	if (eeg_python.string_type)
		eeg_store(&eeg_python.code_type, type);
	return eeg_python.string_type;
}

static bool confirm(uintptr_t code)
{
	if (recognise(code))
		return true;
	give_up();
	return false;
}

bool eeg_python_confirm(uintptr_t code)
{
	return eeg_load(&eeg_interpreter) &&
	       (eeg_load(&eeg_python.code_type) || confirm(code));
}

EEG_INLINE bool frame_is_sound(uintptr_t frame)
{
	return frame &&
	       is_sound(frame, eeg_python.layout.position + 3 * sizeof(frame));
}

bool eeg_python_confirm_interrupted(void)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t at = eeg_python.own_state();

	if (!at || follow(at, layout->thread_id) != (uintptr_t)pthread_self())
		return false;
	if (layout->c_frame != EEG_PYTHON_NONE)
		at = follow(at, layout->c_frame);
	at = follow(at, layout->frame);
	return frame_is_sound(at) && recognise(code_of(at));
}

static unsigned walk(struct eeg_script_frame *frames, unsigned room)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t frame = innermost_frame();
	unsigned depth = 0;

	for (unsigned steps = 0;
	     depth < room && steps < 2 * room + 2 && frame_is_sound(frame);
	     steps++, frame = word_at(frame + layout->previous)) {
		uintptr_t code = code_of(frame);

		if (layout->owner != EEG_PYTHON_NONE &&
		    *(const uint8_t *)(frame + layout->owner) >=
			    EEG_PYTHON_OWNED_BY_C)
			continue;
		if (unlikely(!eeg_load(&eeg_python.code_type)) &&
		    !confirm(code))
			return 0;
		/* In 3.11 a frame is still listed while its code is being
		 * freed. */
		if (!has_type(code, layout->line_table + sizeof(code),
			      eeg_python.code_type) ||
		    is_being_freed(code))
			continue;
		frames[depth++] = (struct eeg_script_frame){
			identity_of(code), (const void *)code,
			(uint32_t)position_in(frame, code)
		};
	}
	return depth;
}

static struct eeg_name name_of(uintptr_t string, char *buffer, size_t size)
{
	struct eeg_text text = eeg_text_in(buffer, size);
	const uint8_t *characters;
	unsigned state, width;
	size_t length;

	if (!has_type(string, eeg_python.layout.ascii, eeg_python.string_type))
		return eeg_name_of("?", false);
	state = state_of(string);
	width = state & EEG_PYTHON_STRING_WIDTH;
	characters =
		(const uint8_t *)string + (state & EEG_PYTHON_STRING_IS_ASCII ?
						   eeg_python.layout.ascii :
						   eeg_python.layout.wide);
	length = state & EEG_PYTHON_STRING_IS_COMPACT ?
			 word_at(string + SHIFTED(SIZE)) :
			 0;
	/* The end of a long path says more than its start. */
	for (size_t i = length > size / 2 ? length - size / 2 : 0;
	     i < length && !text.cut; i++) {
		uint32_t character = 0;

		for (unsigned byte = 0;
		     byte < width && byte < sizeof(character); byte++)
			character |= (uint32_t)characters[i * width + byte]
				     << 8 * byte;
		eeg_text_add_character(&text, character);
	}
	return eeg_name_of(buffer, false);
}

static void describe(const struct eeg_script_frame *frame, char *text,
		     struct eeg_script_line *line)
{
	uintptr_t code = (uintptr_t)frame->code, table;

	if (!code) {
		*line = (struct eeg_script_line){
			eeg_name_of(EEG_COLLECTOR_FUNCTION, false),
			eeg_name_of("", false), 0
		};
		return;
	}
	line->function = name_of(word_at(code + eeg_python.layout.name), text,
				 EEG_SCRIPT_TEXT / 4);
	line->file =
		name_of(word_at(code + eeg_python.layout.file),
			text + EEG_SCRIPT_TEXT / 4, EEG_SCRIPT_TEXT / 4 * 3);
	table = word_at(code + eeg_python.layout.line_table);
	line->line = eeg_python_line_in(
		eeg_python.layout.minor,
		(const uint8_t *)(table + SHIFTED(BYTES)),
		word_at(table + SHIFTED(SIZE)),
		*(const uint32_t *)(code + eeg_python.layout.first_line),
		(int32_t)frame->position);
}

uint64_t eeg_python_position(void)
{
	uintptr_t frame = eeg_load(&eeg_interpreter) ? innermost_frame() : 0;

	if (!frame_is_sound(frame))
		return 0;
	return eeg_scramble(frame) + (uint32_t)position_in(frame, 0);
}

void eeg_note_gil_holder(struct eeg_writer *writer, uintptr_t condition)
{
	/* The caller has the mutex under which the holder changes. */
	uintptr_t holder = eeg_python.is_finalizing() ?
				   0 :
				   word_at(condition - EEG_PYTHON_GIL_HOLDER);
	uintptr_t handle =
		holder ? follow(holder, eeg_python.layout.thread_id) : 0;

	eeg_store(&eeg_python_runtime.gil, condition);
	if (!handle || !(writer = eeg_writer_take(writer)))
		return;
	eeg_mark(writer, eeg_bare_site(EEG_CALL_owner), condition, eeg_ticks(),
		 &(struct eeg_outcome){ .extra = handle });
	eeg_writer_put(writer);
}

bool eeg_python_has_been_quiet(const struct eeg_writer *writer)
{
	return eeg_ticks() - writer->last_ticks > QUIET_TICKS;
}

/* 9 stands for any older one. */
static unsigned minor_version(const struct eeg_elf_image *image)
{
	const unsigned long *version = eeg_find_export(image, "Py_Version");

	if (version)
		return *version >> 24 == 3 ? *version >> 16 & 0xff : 0;
	return eeg_find_export(image, "PyAIter_Check") ? 10 : 9;
}

/* Readers tell the interpreter's native frames from the rest by the name of its
 * file. */
static bool program_is_python(void)
{
	static char path[PATH_MAX];

	return eeg_read_link("/proc/self/exe", path, sizeof(path)) &&
	       strrchr(path, '/') &&
	       eeg_starts_with(strrchr(path, '/'), "/python");
}

static const char *take_layout(const struct eeg_elf_image *image,
			       const char *path)
{
	unsigned minor = minor_version(image);
	bool is_free_threaded = eeg_find_export(image, "_Py_DecRefShared");

	if (!*path && !program_is_python())
		return "the interpreter is linked into another program";
	eeg_python.is_finalizing = eeg_find_export(
		image, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
	for (size_t i = 0; i < EEG_COUNT_OF(eeg_python_layouts); i++) {
		if (eeg_python_layouts[i].minor == minor &&
		    !!eeg_python_layouts[i].shift == is_free_threaded &&
		    eeg_python.is_finalizing) {
			eeg_python.layout = eeg_python_layouts[i];
			return NULL;
		}
	}
	return "only those of CPython 3.10 to 3.15 can be read, and of "
	       "free-threaded 3.13 and 3.14";
}

void eeg_python_examine(const struct eeg_elf_image *image, const char *path)
{
	void *own_state =
		eeg_python.own_state ?
			NULL :
			eeg_find_export(image, "PyGILState_GetThisThreadState");
	const ElfW(Sym) * runtime;
	const char *refusal;

	if (!own_state)
		return;
	eeg_python.own_state = own_state;
	refusal = take_layout(image, path);
	if (refusal) {
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT, refusal);
		return;
	}
	runtime = eeg_find_symbol(image, "_PyRuntime");
	if (runtime)
		eeg_python_runtime = (struct eeg_python_runtime){
			image->base + runtime->st_value, runtime->st_size, 0
		};
	eeg_python.code_type = eeg_python.string_type = 0;
	eeg_python.interpreter =
		(struct eeg_runtime){ EEG_LANGUAGE_PYTHON,
				      describe,
				      NULL,
				      image->start,
				      image->end,
				      walk,
				      eeg_python_walk_interrupted };
	eeg_store(&eeg_interpreter, &eeg_python.interpreter);
	eeg_python.has_api = eeg_python_find_api(image);
	if (eeg_python.has_api)
		eeg_python_watch_tasks();
}

void eeg_python_notice_unload(void)
{
	if (!eeg_python.own_state ||
	    eeg_is_readable((uintptr_t)eeg_python.own_state))
		return;
	eeg_store(&eeg_interpreter, NULL);
	eeg_python_runtime = (struct eeg_python_runtime){ 0 };
	eeg_python.own_state = NULL;
}
