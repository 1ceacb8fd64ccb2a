/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/node/functions.h"

#include "hooks/runtimes/node/node.h"
#include "hooks/runtimes/node/objects.h"
#include "preload/text.h"

#define v8 eeg_v8
/* The lines before each so many characters of a script are counted once. */
#define STRETCH 8192
#define DEBUG_FIELDS 4

struct function {
	uintptr_t name;
	uintptr_t script; /* 0 for one that is built in */
	int32_t start, end;
};

static uintptr_t scope_item(struct eeg_pages *pages, uintptr_t scope, int index)
{
	return eeg_v8_field(pages, scope, (intptr_t)(index + 1) * v8.word_size);
}

static bool is_word(struct eeg_pages *pages, uintptr_t string)
{
	return eeg_v8_is_string(pages, string) &&
	       eeg_v8_string(pages, string).length;
}

/*
 * After a scope's locals come the function's name and its slot, the name that
 * was inferred if it can have one, and in older releases its extent.
 */
static void read_scope(struct eeg_pages *pages, uintptr_t scope,
		       struct function *function)
{
	int locals = eeg_v8_integer(scope_item(pages, scope, v8.scope_locals)),
	    at = v8.scope_rest;

	/* Many names are one table. */
	at += locals +
	      (!locals || eeg_v8_is_string(pages,
					   scope_item(pages, scope, at)) ?
		       locals :
		       1);
	function->name = scope_item(pages, scope, at);
	at += 2;
	if (scope_item(pages, scope, at) & 1) {
		if (!is_word(pages, function->name))
			function->name = scope_item(pages, scope, at);
		at++;
	}
	at = v8.scope_rest > v8.scope_locals + 1 ? v8.scope_locals + 1 : at;
	function->start = eeg_v8_integer(scope_item(pages, scope, at));
	function->end = eeg_v8_integer(scope_item(pages, scope, at + 1));
}

/* A debugger's or a coverage tool's notes may stand between the two. */
static uintptr_t script_of(struct eeg_pages *pages, uintptr_t shared)
{
	uintptr_t notes = eeg_v8_field(pages, shared, v8.script),
		  script = notes;

	for (int i = 1; eeg_v8_type(pages, script) != v8.script_type; i++) {
		if (i > DEBUG_FIELDS ||
		    eeg_v8_field(pages, notes, v8.word_size) != shared)
			return 0;
		script = eeg_v8_field(pages, notes, (intptr_t)i * v8.word_size);
	}
	return script;
}

static bool read_function(struct eeg_pages *pages, uintptr_t shared,
			  struct function *function)
{
	*function = (struct function){ .name = eeg_v8_field(pages, shared,
							    v8.name) };
	if (eeg_v8_type(pages, shared) != v8.shared_type)
		return false;
	function->script = script_of(pages, shared);
	if (eeg_v8_type(pages, function->name) == v8.scope_type)
		read_scope(pages, function->name, function);
	else if (function->script)
		return false;
	return true;
}

/* Its id, which follows its line ends, is its own only within one thread. */
static uint64_t identity_of(struct eeg_pages *pages, uintptr_t script)
{
	return eeg_mix(
		eeg_scramble(eeg_v8_field(pages, script,
					  v8.script_line_ends + v8.word_size)),
		eeg_v8_string(pages,
			      eeg_v8_field(pages, script, v8.script_source))
			.length);
}

static uint32_t character_at(struct eeg_v8_string string, uint32_t index)
{
	return string.width == 1 ? ((const uint8_t *)string.start)[index] :
				   ((const uint16_t *)string.start)[index];
}

/* 0 if the source cannot be read. */
static uint32_t line_at(struct eeg_pages *pages, uintptr_t script,
			uint32_t position)
{
	static struct eeg_table counts = { .value_words = 1 };
	struct eeg_v8_string source = eeg_v8_string(
		pages, eeg_v8_field(pages, script, v8.script_source));
	uint64_t identity = identity_of(pages, script), line = 0;
	uint32_t at = position / STRETCH * STRETCH;

	if (position > source.length || !source.length)
		return 0;
	while (at &&
	       !(line = eeg_table_get(&counts, eeg_mix(identity, at) | 2)))
		at -= STRETCH;
	for (line += !at; at < position;) {
		uint32_t end = (uint32_t)eeg_smaller(at + STRETCH, position);

		if (!eeg_is_there(pages,
				  source.start + (size_t)at * source.width,
				  (end - at) * source.width))
			return 0;
		for (; at < end; at++)
			line += character_at(source, at) == '\n';
		if (at % STRETCH == 0)
			eeg_table_add(&counts, eeg_mix(identity, at) | 2,
				      &line);
	}
	/* The offset of its first line follows its name. */
	return (uint32_t)line +
	       (uint32_t)eeg_v8_integer(eeg_v8_field(
		       pages, script, v8.script_name + v8.word_size));
}

bool eeg_node_add_function(struct eeg_unwinding *walk, uintptr_t shared,
			   int32_t position)
{
	struct function function;

	if (!read_function(&walk->pages, shared, &function))
		return false;
	/* Time in one that is built in goes to its caller. */
	if (!function.script)
		return true;
	return eeg_add_script_frame(
		walk, &eeg_node,
		(struct eeg_script_frame){
			eeg_mix(identity_of(&walk->pages, function.script),
				(uint64_t)function.start << 32 |
					(uint32_t)function.end),
			(const void *)shared,
			(uint32_t)(position >= function.start &&
						   position <= function.end ?
					   position :
					   function.start) });
}

/* The end of a long path says more than its start. */
static struct eeg_name name_of(struct eeg_pages *pages, uintptr_t object,
			       const char *otherwise, char *buffer, size_t size)
{
	struct eeg_v8_string string = eeg_v8_string(pages, object);
	struct eeg_text text = eeg_text_in(buffer, size);

	if (!string.length ||
	    !eeg_is_there(pages, string.start,
			  (size_t)string.length * string.width))
		return eeg_name_of(otherwise, false);
	for (uint32_t i = string.length -
			  (uint32_t)eeg_smaller(string.length, size / 2);
	     i < string.length; i++) {
		uint32_t character = character_at(string, i);

		if (character >> 10 == 0xd800 >> 10 && i + 1 < string.length)
			character =
				0x10000 + ((character & 0x3ff) << 10 |
					   (character_at(string, ++i) & 0x3ff));
		eeg_text_add_character(&text, character);
	}
	return eeg_name_of(buffer + (eeg_starts_with(buffer, "file:///") ?
					     sizeof("file://") - 1 :
					     0),
			   false);
}

void eeg_node_describe(const struct eeg_script_frame *frame, char *text,
		       struct eeg_script_line *line)
{
	struct eeg_pages pages = { { 0 } };
	struct function function;

	read_function(&pages, (uintptr_t)frame->code, &function);
	line->function = name_of(&pages, function.name, "<anonymous>", text,
				 EEG_SCRIPT_TEXT / 4);
	line->file = name_of(
		&pages, eeg_v8_field(&pages, function.script, v8.script_name),
		"<eval>", text + EEG_SCRIPT_TEXT / 4, EEG_SCRIPT_TEXT / 4 * 3);
	line->line = line_at(&pages, function.script, frame->position);
}
