/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/python/python.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "hooks/python/layouts.h"
#include "preload/admission.h"
#include "preload/call.h"
#include "preload/redirect.h"
#include "preload/script.h"
#include "preload/table.h"
#include "preload/text.h"

#define SUBJECT "Python frames"
/* About a millisecond. */
#define QUIET_TICKS (1 << 21)
#define PAGE_BITS 12
#define INSTRUCTION_BYTES 2
/* A string's state has two bits of interning, three of width, and these. */
#define STRING_IS_COMPACT 0x20
#define STRING_IS_ASCII 0x40

struct eeg_python_runtime eeg_python_runtime;

static struct {
	struct eeg_interpreter interpreter;
	struct eeg_python_layout layout;
	uintptr_t (*own_state)(void);
	int (*is_finalizing)(void);
	int (*line_at)(const void *code, int offset);
	/* Not 0 once the layout is confirmed. */
	uintptr_t code_type, string_type, bytes_type;
	uintptr_t pages[1 << PAGE_BITS];
} python;

static uintptr_t word_at(uintptr_t address)
{
	return *(const uintptr_t *)address;
}

EEG_INLINE bool is_mapped(uintptr_t address)
{
	uintptr_t page = address / EEG_PAGE,
		  *known =
			  &python.pages[eeg_scramble(page) >> (64 - PAGE_BITS)];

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

EEG_INLINE bool has_type(uintptr_t object, size_t size, uintptr_t type)
{
	return is_sound(object, size) &&
	       word_at(object + EEG_PYTHON_TYPE) == type;
}

/* Its type, if that has this name. */
static uintptr_t type_named(uintptr_t object, const char *name)
{
	uintptr_t type = is_sound(object, EEG_PYTHON_SIZE) ?
				 word_at(object + EEG_PYTHON_TYPE) :
				 0;
	uintptr_t text = is_sound(type, EEG_PYTHON_TYPE_SIZE + sizeof(type)) ?
				 word_at(type + EEG_PYTHON_TYPE_NAME) :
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
EEG_INLINE uintptr_t follow(uintptr_t object, unsigned offset)
{
	uintptr_t value = is_sound(object + offset, sizeof(value)) ?
				  word_at(object + offset) :
				  0;

	return python.is_finalizing() ? 0 : value;
}

EEG_INLINE uintptr_t innermost_frame(void)
{
	const struct eeg_python_layout *layout = &python.layout;
	uintptr_t state = python.own_state();

	if (!state || python.is_finalizing())
		return 0;
	if (unlikely(!eeg_load(&python.code_type)) &&
	    follow(state, layout->thread_id) != (uintptr_t)pthread_self()) {
		if (!python.is_finalizing())
			give_up();
		return 0;
	}
	if (layout->c_frame != EEG_PYTHON_NONE)
		state = follow(state, layout->c_frame);
	return state ? follow(state, layout->frame) : 0;
}

static bool confirm(uintptr_t code)
{
	const struct eeg_python_layout *layout = &python.layout;
	uintptr_t type = type_named(code, "code");

	if (type && is_sound(code, layout->line_table + sizeof(code)) &&
	    type_named(word_at(code + layout->file), "str") &&
	    (python.bytes_type =
		     type_named(word_at(code + layout->line_table), "bytes")) &&
	    (layout->instructions == EEG_PYTHON_NONE ||
	     word_at(type + EEG_PYTHON_TYPE_SIZE) == layout->instructions))
		python.string_type =
			type_named(word_at(code + layout->name), "str");
	if (python.string_type)
		eeg_store(&python.code_type, type);
	else
		give_up();
	return python.string_type;
}

/* A string's length and its last characters, without reading all of it. Its
 * code vouches for it. */
EEG_INLINE uint64_t trait_of(uintptr_t string)
{
	uint64_t length = word_at(string + EEG_PYTHON_SIZE), tail = 0;

	if (*(const uint8_t *)(string + EEG_PYTHON_STRING_STATE) &
	    STRING_IS_COMPACT)
		__builtin_memcpy(&tail,
				 (const void *)(string + python.layout.ascii +
						length - sizeof(tail)),
				 sizeof(tail));
	return (length < sizeof(tail) ?
			tail >> 8 * (sizeof(tail) - 1 - length) >> 8 :
			tail) +
	       length;
}

/* Likewise a table of lines, by its size and its first bytes. */
EEG_INLINE uint64_t lines_of(uintptr_t table)
{
	uint64_t size = word_at(table + EEG_PYTHON_SIZE),
		 head = word_at(table + EEG_PYTHON_BYTES);

	return table + size +
	       eeg_scramble(size < sizeof(head) ?
				    head << 8 * (sizeof(head) - 1 - size) << 8 :
				    head);
}

/* Code is freed, as a module's is once it has run, and its address is reused.
 */
EEG_INLINE uint64_t identity_of(uintptr_t code)
{
	const struct eeg_python_layout *layout = &python.layout;
	uintptr_t file = word_at(code + layout->file),
		  name = word_at(code + layout->name);

	return eeg_scramble(code +
			    ((uint64_t) * (const uint32_t *)(code +
							     layout->first_line)
			     << 44)) +
	       (file + trait_of(file)) * 0xd43a07be91c86f35ULL +
	       (name + trait_of(name)) * 0xa24baed4963ee407ULL +
	       lines_of(word_at(code + layout->line_table)) *
		       0x9fb21c651e98df25ULL;
}

/* In bytes from the start of the code; negative before its first instruction.
 */
EEG_INLINE int32_t position_in(uintptr_t frame, uintptr_t code)
{
	const struct eeg_python_layout *layout = &python.layout;

	if (layout->instructions == EEG_PYTHON_NONE)
		return *(const int32_t *)(frame + layout->position) *
		       INSTRUCTION_BYTES;
	return (int32_t)(word_at(frame + layout->position) - code -
			 layout->instructions);
}

EEG_INLINE bool frame_is_sound(uintptr_t frame)
{
	return frame &&
	       is_sound(frame, python.layout.position + 2 * sizeof(frame));
}

static unsigned walk(struct eeg_script_frame *frames, unsigned room)
{
	const struct eeg_python_layout *layout = &python.layout;
	uintptr_t frame = innermost_frame();
	unsigned depth = 0;

	for (unsigned steps = 0;
	     depth < room && steps < 2 * room + 2 && frame_is_sound(frame);
	     steps++, frame = word_at(frame + layout->previous)) {
		uintptr_t code = word_at(frame + layout->code);

		if (layout->owner != EEG_PYTHON_NONE &&
		    *(const uint8_t *)(frame + layout->owner) ==
			    EEG_PYTHON_OWNED_BY_C)
			continue;
		if (unlikely(!eeg_load(&python.code_type)) && !confirm(code))
			return 0;
		/* In 3.11 a frame is still listed while its code is being
		 * freed. */
		if (!has_type(code, layout->line_table + sizeof(code),
			      python.code_type) ||
		    !word_at(code))
			continue;
		frames[depth++] = (struct eeg_script_frame){
			identity_of(code), (const void *)code,
			(uint32_t)position_in(frame, code)
		};
	}
	return depth;
}

/*
 * A sample can stop a thread while it pushes or pops a frame, whose memory may
 * be stale or unmapped. So no page is trusted for having been there before.
 */
struct fresh_pages {
	uintptr_t known[16];
};

static bool is_there(struct fresh_pages *pages, uintptr_t address, size_t size)
{
	if (address < EEG_PAGE || address % sizeof(address) || size > 1 << 24)
		return false;
	for (uintptr_t page = address / EEG_PAGE;
	     page <= (address + size - 1) / EEG_PAGE; page++) {
		uintptr_t *known =
			&pages->known[page % EEG_COUNT_OF(pages->known)];

		if (*known != page && !eeg_is_readable(page * EEG_PAGE))
			return false;
		*known = page;
	}
	return true;
}

static uintptr_t fresh_word(struct fresh_pages *pages, uintptr_t address)
{
	return is_there(pages, address, sizeof(address)) ? word_at(address) : 0;
}

/* With all the characters or bytes that its size claims. */
static bool is_whole(struct fresh_pages *pages, uintptr_t object,
		     uintptr_t type)
{
	size_t length = fresh_word(pages, object + EEG_PYTHON_SIZE);

	if (fresh_word(pages, object + EEG_PYTHON_TYPE) != type ||
	    !is_there(pages, object, EEG_PYTHON_BYTES + 1))
		return false;
	if (type != python.string_type)
		return is_there(pages, object,
				EEG_PYTHON_BYTES +
					eeg_larger(length, sizeof(length)));
	return *(const uint8_t *)(object + EEG_PYTHON_STRING_STATE) &
			       STRING_IS_ASCII ?
		       is_there(pages, object, python.layout.ascii + length) :
		       is_there(
			       pages, object,
			       python.layout.wide +
				       length *
					       (*(const uint8_t
							  *)(object +
							     EEG_PYTHON_STRING_STATE) >>
							2 &
						7));
}

/* Only the innermost frames can be stale; the code of older ones vouches for
 * its parts. */
static bool runs_code(struct fresh_pages *pages, uintptr_t frame,
		      uintptr_t code, bool is_innermost)
{
	const struct eeg_python_layout *layout = &python.layout;

	if (!is_there(pages, code, layout->line_table + sizeof(code)) ||
	    word_at(code + EEG_PYTHON_TYPE) != python.code_type ||
	    !word_at(code))
		return false;
	if (layout->instructions != EEG_PYTHON_NONE &&
	    (uint32_t)(position_in(frame, code) + INSTRUCTION_BYTES) >
		    word_at(code + EEG_PYTHON_SIZE) * INSTRUCTION_BYTES)
		return false;
	return !is_innermost ||
	       (is_whole(pages, word_at(code + layout->file),
			 python.string_type) &&
		is_whole(pages, word_at(code + layout->name),
			 python.string_type) &&
		is_whole(pages, word_at(code + layout->line_table),
			 python.bytes_type));
}

/* Each run of the interpreter's loop keeps a marker on the native stack: a C
 * frame in 3.11, and later a frame of its own. */
static unsigned walk_interrupted(struct eeg_script_frame *frames,
				 uintptr_t *hosts, unsigned room)
{
	const struct eeg_python_layout *layout = &python.layout;
	uintptr_t state = eeg_load(&python.code_type) &&
					  !python.is_finalizing() ?
				  python.own_state() :
				  0,
		  frame, outer, marker = 0;
	struct fresh_pages pages = { { 0 } };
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

static struct eeg_name name_of(uintptr_t string, char *buffer, size_t size)
{
	struct eeg_text text = eeg_text_in(buffer, size);
	const uint8_t *characters;
	unsigned state, width;
	size_t length;

	if (!has_type(string, python.layout.ascii, python.string_type))
		return eeg_name_of("?", false);
	state = *(const uint8_t *)(string + EEG_PYTHON_STRING_STATE);
	width = state >> 2 & 7;
	characters = (const uint8_t *)string + (state & STRING_IS_ASCII ?
							python.layout.ascii :
							python.layout.wide);
	length = state & STRING_IS_COMPACT ? word_at(string + EEG_PYTHON_SIZE) :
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
	uintptr_t code = (uintptr_t)frame->code;
	int number = python.line_at(frame->code, (int32_t)frame->position);

	line->function = name_of(word_at(code + python.layout.name), text,
				 EEG_SCRIPT_TEXT / 4);
	line->file =
		name_of(word_at(code + python.layout.file),
			text + EEG_SCRIPT_TEXT / 4, EEG_SCRIPT_TEXT / 4 * 3);
	line->line = number > 0 ? (uint32_t)number : 0;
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
	uintptr_t holder = python.is_finalizing() ?
				   0 :
				   word_at(condition - EEG_PYTHON_GIL_HOLDER);
	uintptr_t handle = holder ? follow(holder, python.layout.thread_id) : 0;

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
			       const char *file)
{
	unsigned minor = minor_version(image);

	if (!*file && !program_is_python())
		return "the interpreter is linked into another program";
	if (eeg_find_export(image, "_Py_DecRefShared"))
		return "this is a free-threaded build";
	python.is_finalizing = eeg_find_export(
		image, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
	python.line_at = eeg_find_export(image, "PyCode_Addr2Line");
	for (size_t i = 0; i < EEG_COUNT_OF(eeg_python_layouts); i++) {
		if (eeg_python_layouts[i].minor == minor &&
		    python.is_finalizing && python.line_at) {
			python.layout = eeg_python_layouts[i];
			return NULL;
		}
	}
	return "only those of CPython 3.10 to 3.13 can be read";
}

void eeg_python_examine(const struct eeg_elf_image *image, const char *file)
{
	void *own_state =
		python.own_state ?
			NULL :
			eeg_find_export(image, "PyGILState_GetThisThreadState");
	const ElfW(Sym) * runtime;
	const char *refusal;

	if (!own_state)
		return;
	python.own_state = own_state;
	refusal = take_layout(image, file);
	if (refusal) {
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT, refusal);
		return;
	}
	runtime = eeg_find_symbol(image, "_PyRuntime");
	if (runtime)
		eeg_python_runtime = (struct eeg_python_runtime){
			image->base + runtime->st_value, runtime->st_size, 0
		};
	python.code_type = python.string_type = 0;
	python.interpreter =
		(struct eeg_interpreter){ image->start, image->end, walk,
					  walk_interrupted, describe };
	eeg_store(&eeg_interpreter, &python.interpreter);
}

void eeg_python_notice_unload(void)
{
	if (!python.own_state || eeg_is_readable((uintptr_t)python.own_state))
		return;
	eeg_store(&eeg_interpreter, NULL);
	eeg_python_runtime = (struct eeg_python_runtime){ 0 };
	python.own_state = NULL;
}
