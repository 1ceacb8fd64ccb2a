/* SPDX-License-Identifier: Apache-2.0 */
/* The records of a process file for stacks that may have a script's frames:
 * those of calls, and the tree of samples'. */
#include <string.h>

#include "format/checksum.h"
#include "tools/import/process_input.h"
#include "tools/trace/frames.h"

void eeg_define_script_frame(struct eeg_process_input *input,
			     struct eeg_cursor *fields)
{
	static const char *const modules[EEG_LANGUAGES] = {
		EEG_PYTHON_MODULE, EEG_JAVA_MODULE, EEG_JAVASCRIPT_MODULE
	};
	struct eeg_trace *trace = input->trace;
	uint64_t number = eeg_cursor_varint(fields), language;
	struct eeg_module module = { 0 };
	struct eeg_frame frame = { 0 };
	struct eeg_place place;
	const char *function, *file;

	frame.function =
		eeg_map_get(&input->strings, eeg_cursor_varint(fields));
	frame.file = eeg_map_get(&input->strings, eeg_cursor_varint(fields));
	frame.line = eeg_cursor_varint(fields);
	language =
		fields->left ? eeg_cursor_varint(fields) : EEG_LANGUAGE_PYTHON;
	if (fields->failed)
		return;
	module.path =
		eeg_intern(trace, language < EEG_LANGUAGES ? modules[language] :
							     "[script]");
	function = eeg_string(trace, frame.function);
	file = eeg_string(trace, frame.file);
	/* The offset only has to tell it from others, in any trace. */
	place = (struct eeg_place){
		eeg_table_intern(&trace->modules.any, &module),
		eeg_checksum_more(
			eeg_checksum_more(frame.line, file, strlen(file)),
			function, strlen(function)),
		eeg_table_intern(&trace->frames.any, &frame),
	};
	eeg_map_put(&input->script_frames, number,
		    eeg_table_intern(&trace->places.any, &place));
}

/* Most of an import's frames are these. Python's own tracebacks leave them out
 * too. */
static bool is_import_machinery(const struct eeg_trace *trace, eeg_ref place)
{
	static const char prefix[] = "<frozen importlib.";

	return !strncmp(
		eeg_string(trace,
			   trace->frames.rows[trace->places.rows[place].frame]
				   .file),
		prefix, strlen(prefix));
}

void eeg_define_script_stack(struct eeg_process_input *input,
			     struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields),
		 end = eeg_cursor_varint(fields),
		 depth = eeg_cursor_varint(fields);
	size_t first = input->script_places.count;

	if (depth > EEG_STACK_MAX)
		return;
	eeg_list_add(&input->script_places, end);
	eeg_list_add(&input->script_places, 0);
	for (uint64_t i = 0; i < depth; i++) {
		eeg_ref place = eeg_map_get(&input->script_frames,
					    eeg_cursor_varint(fields));

		if (i && is_import_machinery(input->trace, place))
			continue;
		eeg_list_add(&input->script_places, place);
		input->script_places.items[first + 1]++;
	}
	if (fields->failed)
		input->script_places.count = first;
	else
		eeg_map_put(&input->script_stacks, number, first + 1);
}

static bool is_interpreters(const struct eeg_trace *trace, eeg_ref place)
{
	const char *file = eeg_leaf_name(eeg_string(
		trace,
		trace->modules.rows[trace->places.rows[place].module].path));

	return !strncmp(file, "python", strlen("python")) ||
	       !strncmp(file, "libpython", strlen("libpython"));
}

static eeg_ref add_callees(struct eeg_trace *trace, eeg_ref stack,
			   const eeg_ref *places, size_t count)
{
	while (count--)
		stack = eeg_table_intern(
			&trace->stacks.any,
			&(struct eeg_stack){ places[count], stack });
	return stack;
}

/* The script's frames take the place of the interpreter's, from its first to
 * its last. */
void eeg_define_script_site(struct eeg_process_input *input,
			    struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	uint64_t number = eeg_cursor_varint(fields);
	eeg_ref base = eeg_known_site(input, eeg_cursor_varint(fields)) >>
		       EEG_KIND_BITS;
	uint64_t index =
		eeg_map_get(&input->script_stacks, eeg_cursor_varint(fields));
	struct eeg_site site = trace->sites.rows[base];
	eeg_ref inner[EEG_STACK_MAX], outer = 0;
	const eeg_ref *script;
	size_t count = 0;
	bool has_entered = false;

	if (!base || !index || fields->failed)
		return;
	for (eeg_ref stack = site.stack; stack;
	     stack = trace->stacks.rows[stack].caller) {
		if (is_interpreters(trace, trace->stacks.rows[stack].place)) {
			has_entered = true;
			outer = trace->stacks.rows[stack].caller;
		} else if (!has_entered && count < EEG_STACK_MAX) {
			inner[count++] = trace->stacks.rows[stack].place;
		}
	}
	script = &input->script_places.items[index - 1];
	if (script[0] != EEG_STACK_WHOLE) {
		site.stack_end = EEG_STACK_CUT;
		outer = 0;
	}
	site.stack = add_callees(
		trace, add_callees(trace, outer, script + 2, script[1]), inner,
		count);
	eeg_add_site(input, number, &site);
}

void eeg_define_stack_node(struct eeg_process_input *input,
			   struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields),
		 caller = eeg_cursor_varint(fields);
	eeg_ref place = eeg_take_place(input, fields);

	if (fields->failed)
		return;
	eeg_list_add(&input->nodes, (struct eeg_stack_node){ caller, place });
	eeg_map_put(&input->node_indexes, number, input->nodes.count);
}

void eeg_define_node_site(struct eeg_process_input *input,
			  struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields), node, index;
	struct eeg_site site = { 0 };
	eeg_ref places[EEG_STACK_MAX];
	size_t count = 0;

	site.call = eeg_cursor_varint(fields);
	site.stack_end = eeg_cursor_varint(fields);
	node = eeg_cursor_varint(fields);
	for (int i = 0; i < EEG_STACK_MAX && node &&
			(index = eeg_map_get(&input->node_indexes, node));
	     i++) {
		eeg_ref place = input->nodes.items[index - 1].place;

		if (place && !(i && is_import_machinery(input->trace, place)))
			places[count++] = place;
		node = input->nodes.items[index - 1].caller;
	}
	site.stack_end = node ? EEG_STACK_CUT : site.stack_end;
	site.stack = add_callees(input->trace, 0, places, count);
	if (!fields->failed)
		eeg_add_site(input, number, &site);
}
