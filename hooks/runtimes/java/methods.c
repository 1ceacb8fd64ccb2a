/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/java/methods.h"

#include "format/checksum.h"
#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/java/layout.h"
#include "preload/text.h"

#define vm eeg_hotspot

struct method {
	uintptr_t body;
	struct eeg_java_text name;
	struct eeg_java_text class; /* java/util/Map$Entry */
	struct eeg_java_text file;
};

/* Its class and its constant pool must lead to each other. */
static bool read_method(struct eeg_pages *pages, uintptr_t address,
			struct method *method)
{
	uintptr_t body = eeg_peek_word(pages, address + vm.body),
		  pool = eeg_peek_word(pages, body + vm.body_pool),
		  class = eeg_peek_word(pages, pool + vm.pool_class),
		  file = eeg_hotspot_has(vm.pool_file) ? pool + vm.pool_file :
							 class + vm.class_file;

	if (!class ||
	    eeg_peek_word(pages, eeg_peek_word(pages, class + vm.class_pool) +
					 vm.pool_class) != class)
		return false;
	*method = (struct method){
		body,
		eeg_hotspot_text(
			pages, eeg_hotspot_symbol(
				       pages, pool,
				       (uint32_t)eeg_peek_number(
					       pages, body + vm.body_name, 2))),
		eeg_hotspot_text(pages,
				 eeg_peek_word(pages, class + vm.class_name)),
		eeg_hotspot_text(pages,
				 eeg_hotspot_symbol(pages, pool,
						    (uint32_t)eeg_peek_number(
							    pages, file, 2))),
	};
	return method->name.length && method->class.length;
}

static bool contains(struct eeg_java_text text, const char *part, size_t length)
{
	for (size_t at = 0; at + length <= text.length; at++)
		if (!__builtin_memcmp(text.bytes + at, part, length))
			return true;
	return false;
}

#define CONTAINS(text, part) contains(text, part, sizeof(part) - 1)

/* The glue of lambdas and method handles, which Java's own stack traces leave
 * out too. */
static bool is_hidden(const struct method *method)
{
	return CONTAINS(method->class, "$$Lambda") ||
	       (CONTAINS(method->class, "java/lang/invoke/") &&
		(CONTAINS(method->class, "LambdaForm$") ||
		 CONTAINS(method->class, "$Holder")));
}

static int32_t take_signed(struct eeg_pages *pages, uintptr_t *address)
{
	uint32_t number = eeg_hotspot_take_number(pages, address);

	return (int32_t)(number >> 1 ^ -(number & 1));
}

/* The table follows the bytecode. A byte has the steps of index and line, or
 * says that both follow. The indexes need not rise. */
static uint32_t line_at(struct eeg_pages *pages, uintptr_t body,
			uint32_t wanted)
{
	uintptr_t at = body + vm.body_size +
		       eeg_peek_number(pages, body + vm.body_code_size, 2);
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0, byte;

	if (!(eeg_peek_number(pages, body + vm.body_flags, 2) & vm.has_lines))
		return 0;
	while ((byte = (uint32_t)eeg_peek_number(pages, at++, 1))) {
		index += byte == UINT8_MAX ? (uint32_t)take_signed(pages, &at) :
					     byte >> 3;
		line += byte == UINT8_MAX ? (uint32_t)take_signed(pages, &at) :
					    byte & 7;
		if (index == wanted)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line;
}

/* Classes are unloaded and their addresses reused, so it is known by its names.
 */
bool eeg_java_add_method(struct eeg_unwinding *walk, uintptr_t address,
			 uint32_t index)
{
	struct method method;

	if (!read_method(&walk->pages, address, &method))
		return false;
	return is_hidden(&method) ||
	       eeg_add_script_frame(
		       walk, &eeg_java,
		       (struct eeg_script_frame){
			       eeg_checksum_more(
				       eeg_checksum(method.class.bytes,
						    method.class.length),
				       method.name.bytes, method.name.length),
			       (const void *)address,
			       line_at(&walk->pages, method.body, index) });
}

/* "Map$Entry.getKey", in "java/util/Map.java". */
void eeg_java_describe(const struct eeg_script_frame *frame, char *buffer,
		       struct eeg_script_line *line)
{
	struct eeg_text function = eeg_text_in(buffer, EEG_SCRIPT_TEXT / 2),
			file = eeg_text_in(buffer + EEG_SCRIPT_TEXT / 2,
					   EEG_SCRIPT_TEXT / 2);
	struct eeg_pages pages = { { 0 } };
	struct method method;

	if (read_method(&pages, (uintptr_t)frame->code, &method)) {
		size_t package = method.class.length;

		while (package && method.class.bytes[package - 1] != '/')
			package--;
		eeg_text_add_part(&function, method.class.bytes + package,
				  method.class.length - package);
		eeg_text_add(&function, ".");
		eeg_text_add_part(&function, method.name.bytes,
				  method.name.length);
		eeg_text_add_part(&file, method.class.bytes,
				  method.file.length ? package :
						       method.class.length);
		eeg_text_add_part(&file, method.file.bytes, method.file.length);
	}
	*line = (struct eeg_script_line){ eeg_name_of(function.bytes, false),
					  eeg_name_of(file.bytes, false),
					  frame->position };
}
