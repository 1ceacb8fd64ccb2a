/* SPDX-License-Identifier: Apache-2.0 */
/* The records of a process file that become rows of the trace. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/parallel.h"
#include "tools/import/address.h"
#include "tools/import/process_input.h"
#include "tools/trace/frames.h"
#include "tools/trace/symbols/symbols.h"

#define BUILD_ID_MAX 64

static eeg_ref take_string(struct eeg_trace *trace, struct eeg_cursor *fields)
{
	struct eeg_cursor text = eeg_cursor_bytes(fields);

	return eeg_intern_bytes(trace, text.next, text.left);
}

void eeg_define_process(struct eeg_process_input *input,
			struct eeg_cursor *fields)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];

	if (input->is_joined)
		return;
	process->program = take_string(input->trace, fields);
	process->tags = take_string(input->trace, fields);
}

static eeg_ref name_build_id(struct eeg_trace *trace, struct eeg_cursor id)
{
	char text[2 * BUILD_ID_MAX + 1] = "";

	for (size_t i = 0; i < id.left && i < BUILD_ID_MAX; i++) {
		text[2 * i] = "0123456789abcdef"[id.next[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[id.next[i] & 15];
	}
	return eeg_intern(trace, text);
}

/* A user's files are in a folder below the trace's. */
static void find_copy(struct eeg_process_input *input, eeg_ref module,
		      struct eeg_cursor id)
{
	struct eeg_trace *trace = input->trace;
	uint64_t key = eeg_copy_key(
		id.next, id.left,
		eeg_string(trace, trace->modules.rows[module].path),
		trace->processes.rows[input->process].tree_id);
	const char *name = input->file.name;
	int length = (int)(eeg_leaf_name(name) - name);

	for (int up = 0; up < 2 && !eeg_map_get(&trace->copies, module); up++) {
		char *path =
			eeg_format("%.*s%s" EEG_COPIES_FOLDER "/%016" PRIx64,
				   length, name, up ? "../" : "", key);

		if (!access(path, R_OK))
			eeg_map_put(&trace->copies, module,
				    eeg_intern(trace, path));
		free(path);
	}
}

void eeg_define_module(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	struct eeg_mapping mapping = { .process = input->process };
	uint64_t number = eeg_cursor_varint(fields);
	struct eeg_module module = { 0 };
	struct eeg_cursor id;

	mapping.loaded_ns = (int64_t)eeg_cursor_varint(fields);
	mapping.base = eeg_cursor_varint(fields);
	mapping.start = eeg_cursor_varint(fields);
	mapping.end = eeg_cursor_varint(fields);
	id = eeg_cursor_bytes(fields);
	module.build_id = name_build_id(trace, id);
	module.path = take_string(trace, fields);
	if (fields->failed)
		return;
	if (input->scale.anchors.count)
		module.loaded_wall_ns =
			(int64_t)input->scale.anchors.items[0].wall_ns;
	mapping.module = eeg_table_intern(&trace->modules.any, &module);
	if (input->was_running)
		find_copy(input, mapping.module, id);
	eeg_map_put(&input->modules, number,
		    eeg_table_append(&trace->mappings.any, &mapping));
}

void eeg_define_unload(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	eeg_ref mapping =
		eeg_map_get(&input->modules, eeg_cursor_varint(fields));

	if (mapping)
		input->trace->mappings.rows[mapping].unloaded_ns =
			(int64_t)eeg_cursor_varint(fields);
}

uint64_t eeg_add_site(struct eeg_process_input *input, uint64_t number,
		      const struct eeg_site *site)
{
	uint64_t known = eeg_table_intern(&input->trace->sites.any, site)
				 << EEG_KIND_BITS |
			 eeg_call_info(site->call)->kind;

	eeg_map_put(&input->sites, number, known);
	return known;
}

eeg_ref eeg_take_place(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	uint64_t module = eeg_cursor_varint(fields);
	struct eeg_place place = {
		.module = trace->mappings
				  .rows[eeg_map_get(&input->modules, module)]
				  .module,
		.offset = eeg_cursor_varint(fields)
	};

	if (fields->failed)
		return 0;
	return module == EEG_SCRIPT_MODULE_NUMBER ?
		       eeg_map_get(&input->script_frames, place.offset) :
		       eeg_table_intern(&trace->places.any, &place);
}

void eeg_define_site(struct eeg_process_input *input, struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	uint64_t number = eeg_cursor_varint(fields), depth;
	eeg_ref places[EEG_STACK_MAX];
	struct eeg_site site = { 0 };

	site.call = eeg_cursor_varint(fields);
	site.stack_end = eeg_cursor_varint(fields);
	depth = eeg_cursor_varint(fields);
	if (depth > EEG_STACK_MAX)
		return;
	for (uint64_t i = 0; i < depth; i++)
		places[i] = eeg_take_place(input, fields);
	if (fields->failed)
		return;
	while (depth--) {
		struct eeg_stack stack = {
			.place = places[depth],
			.caller = site.stack,
		};

		site.stack = eeg_table_intern(&trace->stacks.any, &stack);
	}
	eeg_add_site(input, number, &site);
}

void eeg_define_symbol(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	struct eeg_recorded_symbol symbol = { 0 };

	symbol.module = trace->mappings
				.rows[eeg_map_get(&input->modules,
						  eeg_cursor_varint(fields))]
				.module;
	symbol.start = eeg_cursor_varint(fields);
	symbol.size = eeg_cursor_varint(fields);
	symbol.name = take_string(trace, fields);
	if (symbol.module && !fields->failed)
		eeg_list_add(&trace->recorded_symbols, symbol);
}

void eeg_define_string(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields);
	bool is_symbol = eeg_cursor_varint(fields);
	struct eeg_cursor bytes = eeg_cursor_bytes(fields);
	char *text, *readable;

	if (fields->failed)
		return;
	text = eeg_format("%.*s", (int)bytes.left, (const char *)bytes.next);
	readable = is_symbol ? eeg_readable_name(text) : NULL;
	eeg_map_put(&input->strings, number,
		    eeg_intern(input->trace, readable ? readable : text));
	free(readable);
	free(text);
}

void eeg_define_named_site(struct eeg_process_input *input,
			   struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields);
	eeg_ref plain = eeg_known_site(input, eeg_cursor_varint(fields)) >>
			EEG_KIND_BITS;
	struct eeg_site site = input->trace->sites.rows[plain];

	site.name = eeg_map_get(&input->strings, eeg_cursor_varint(fields));
	if (plain && !fields->failed)
		eeg_add_site(input, number, &site);
}

void eeg_define_bundle(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	uint64_t number = eeg_cursor_varint(fields);
	struct eeg_cursor bytes = eeg_cursor_bytes(fields);

	if (fields->failed || bytes.left > EEG_DETAILS_MAX)
		return;
	eeg_map_put(&input->bundles, number,
		    input->bundle_bytes.count << 16 | bytes.left);
	eeg_append_bytes(&input->bundle_bytes, bytes.next, bytes.left);
}

void eeg_unbundle(const struct eeg_process_input *input,
		  struct eeg_event *event, eeg_bytes *buffer)
{
	struct eeg_cursor rest = eeg_attributes_of(event);
	struct eeg_attribute first;
	uint64_t bundle;

	if (!eeg_next_attribute(&rest, &first) ||
	    first.type != EEG_ATTRIBUTE_bundle)
		return;
	bundle = eeg_map_get(&input->bundles, first.numbers[0]);
	buffer->count = 0;
	if (bundle)
		eeg_append_bytes(buffer,
				 input->bundle_bytes.items + (bundle >> 16),
				 (uint16_t)bundle);
	eeg_append_bytes(buffer, rest.next, rest.left);
	event->details = buffer->items;
	event->details_size = (uint32_t)buffer->count;
}

/* Words that are added to a title say what the process is doing, and not what
 * it is. */
static void take_title(struct eeg_process_input *input, eeg_ref title)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	const char *known = eeg_string(input->trace, process->title);

	if (!*known ||
	    strncmp(known, eeg_string(input->trace, title), strlen(known)) != 0)
		process->title = title;
}

void eeg_define_notice(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	struct eeg_notice notice = { .process = input->process };

	notice.topic = eeg_cursor_varint(fields);
	notice.subject = take_string(input->trace, fields);
	notice.reason = take_string(input->trace, fields);
	if (!fields->failed && notice.topic == EEG_NOTICE_TITLE)
		take_title(input, notice.subject);
	else if (!fields->failed)
		eeg_table_intern(&input->trace->notices.any, &notice);
}

uint64_t eeg_known_site(struct eeg_process_input *input, uint64_t site)
{
	uint64_t known = eeg_map_get(&input->sites, site);
	struct eeg_site bare = { .call = site >> 1,
				 .stack_end = EEG_STACK_CUT };

	if (known || !(site & 1) || bare.call > UINT16_MAX)
		return known;
	eeg_exclusive_begin();
	known = eeg_add_site(input, site, &bare);
	eeg_exclusive_end();
	return known;
}

static eeg_ref take_address(struct eeg_trace *trace, struct eeg_cursor *fields,
			    uint64_t *port)
{
	struct eeg_address_text address =
		eeg_address_text(eeg_cursor_bytes(fields));

	*port = address.port;
	return eeg_intern(trace, address.host);
}

void eeg_define_channel(struct eeg_process_input *input,
			struct eeg_cursor *fields)
{
	struct eeg_trace *trace = input->trace;
	eeg_ref host = trace->processes.rows[input->process].host;
	struct eeg_channel channel = { .boot_id =
					       trace->hosts.rows[host].boot_id,
				       .process = input->process };
	uint64_t number = eeg_cursor_varint(fields);

	/* A flight recorder repeats it in every block. */
	if (eeg_map_get(&input->channels, number))
		return;
	channel.type = eeg_cursor_varint(fields);
	channel.origin = eeg_cursor_varint(fields);
	channel.device = eeg_cursor_varint(fields);
	channel.inode = eeg_cursor_varint(fields);
	channel.peer_inode = eeg_cursor_varint(fields);
	channel.peer_pid = eeg_cursor_varint(fields);
	channel.local = take_address(trace, fields, &channel.local_port);
	channel.peer = take_address(trace, fields, &channel.peer_port);
	channel.path = take_string(trace, fields);
	channel.net_namespace = eeg_cursor_varint(fields);
	if (fields->failed)
		return;
	if (!channel.net_namespace)
		channel.net_namespace = input->net_namespace;
	/* File systems reuse inodes at once, so the path is part of the key. */
	if (channel.type == EEG_CHANNEL_FILE ||
	    channel.type == EEG_CHANNEL_OTHER)
		channel.local = channel.path;
	eeg_map_put(&input->channels, number, eeg_add_channel(trace, &channel));
}

eeg_ref eeg_define_thread(struct eeg_process_input *input,
			  struct eeg_cursor *fields)
{
	struct eeg_thread thread = { .process = input->process };
	eeg_ref row;

	thread.serial = eeg_cursor_varint(fields);
	thread.tid = eeg_cursor_varint(fields);
	thread.handle = eeg_cursor_varint(fields);
	thread.name = take_string(input->trace, fields);
	row = input->is_joined ? eeg_joined_thread(input, thread.tid) : 0;
	if (row) {
		eeg_map_put(&input->threads, thread.serial, row);
		return row;
	}
	row = eeg_table_intern(&input->trace->threads.any, &thread);
	if (thread.name)
		input->trace->threads.rows[row].name = thread.name;
	eeg_map_put(&input->threads, thread.serial, row);
	return row;
}
