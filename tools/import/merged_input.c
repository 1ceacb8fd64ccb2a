/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/merged_input.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/attributes.h"
#include "tools/trace/block_stream.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/schema.h"

#define WIDTH_MAX 64

struct merged_input {
	struct eeg_input_file file;
	struct eeg_block_file blocks;
	unsigned users;
	/* From the file's rows to the trace's; 0 for a row that is dropped. */
	eeg_ref *rows[EEG_TABLE_strings + 1];
	/* By machine, under the number of its first host. */
	struct eeg_map *positions;
	size_t hosts;
	struct eeg_map strings; /* as rows[EEG_TABLE_strings] */
};

struct stream {
	struct eeg_source source;
	struct merged_input *input;
	struct eeg_block_file file;
	struct eeg_block_stream blocks;
	eeg_bytes details;
};

static void release(struct merged_input *input)
{
	if (__atomic_sub_fetch(&input->users, 1, __ATOMIC_ACQ_REL))
		return;
	for (size_t i = 0; i < EEG_COUNT_OF(input->rows); i++)
		free(input->rows[i]);
	eeg_input_close(&input->file);
	for (size_t i = 0; i < input->hosts; i++)
		eeg_map_free(&input->positions[i]);
	free(input->positions);
	eeg_map_free(&input->strings);
	free(input->blocks.context.kinds);
	free(input);
}

static eeg_ref import_host(struct eeg_trace *trace, const struct eeg_host *from)
{
	struct eeg_host host = {
		.given_name = from->given_name,
		.boot_id = from->boot_id,
		.time_namespace = from->time_namespace,
		.wall_minus_monotonic_ns = from->wall_minus_monotonic_ns,
		.wall_seen_at_ns = from->wall_seen_at_ns,
	};

	return eeg_add_host(trace, &host);
}

static eeg_ref import_process(struct eeg_trace *trace, const char *name,
			      const struct eeg_process *process)
{
	eeg_ref row = eeg_table_find(&trace->processes.any, process);

	if (!row)
		return eeg_table_append(&trace->processes.any, process);
	if (trace->processes.rows[row].left_out) {
		trace->processes.rows[row] = *process;
		return row;
	}
	if (!process->left_out)
		eeg_add_note(trace,
			     "%s: process %" PRIu64
			     " is in an earlier input too; skipped",
			     name, process->pid);
	return 0;
}

static eeg_ref import_row(struct eeg_trace *trace, const char *name,
			  enum eeg_table_id id, const void *row)
{
	const struct eeg_module *module = row;
	const struct eeg_place *place = row;
	eeg_ref ref;

	switch (id) {
	case EEG_TABLE_hosts:
		return import_host(trace, row);
	case EEG_TABLE_processes:
		return import_process(trace, name, row);
	case EEG_TABLE_channels:
		return eeg_add_channel(trace, row);
	case EEG_TABLE_threads:
	case EEG_TABLE_mappings:
	case EEG_TABLE_folds:
	case EEG_TABLE_notices:
	case EEG_TABLE_periods:
	case EEG_TABLE_variables:
	case EEG_TABLE_overheads:
	case EEG_TABLE_former_names:
		/* Each starts with its process or thread, which may have been
		 * dropped. */
		return *(const eeg_ref *)row ?
			       eeg_table_intern(eeg_trace_table(trace, id),
						row) :
			       0;
	default:
		ref = eeg_table_intern(eeg_trace_table(trace, id), row);
	}
	if (id == EEG_TABLE_places && place->frame)
		trace->places.rows[ref].frame = place->frame;
	if (id == EEG_TABLE_modules && module->symbols == EEG_SYMBOLS_FOUND)
		trace->modules.rows[ref].symbols = EEG_SYMBOLS_FOUND;
	return ref;
}

static void import_table(struct eeg_trace *trace, struct merged_input *input,
			 struct eeg_trace *from, enum eeg_table_id id)
{
	const struct eeg_table *table = eeg_trace_table(from, id);
	uint64_t *row = eeg_alloc(WIDTH_MAX, sizeof(*row));

	input->rows[id] = eeg_alloc(table->count, sizeof(eeg_ref));
	for (size_t number = 1; number < table->count; number++) {
		memcpy(row, table->words + number * table->width,
		       table->width * sizeof(*row));
		for (const struct eeg_reference *ref = eeg_references;
		     ref < eeg_references + eeg_reference_count; ref++)
			if (ref->table == id)
				row[ref->field] = input->rows[ref->target]
							     [row[ref->field]];
		input->rows[id][number] =
			import_row(trace, input->file.name, id, row);
	}
	free(row);
}

static void import_tables(struct eeg_trace *trace, struct merged_input *input,
			  struct eeg_trace *from)
{
	static const enum eeg_table_id recorded[] = {
		EEG_TABLE_hosts,	EEG_TABLE_processes,
		EEG_TABLE_threads,	EEG_TABLE_modules,
		EEG_TABLE_mappings,	EEG_TABLE_frames,
		EEG_TABLE_places,	EEG_TABLE_stacks,
		EEG_TABLE_sites,	EEG_TABLE_folds,
		EEG_TABLE_channels,	EEG_TABLE_notes,
		EEG_TABLE_notices,	EEG_TABLE_periods,
		EEG_TABLE_variables,	EEG_TABLE_overheads,
		EEG_TABLE_former_names,
	};
	eeg_ref *strings = eeg_alloc(from->strings.count, sizeof(eeg_ref));

	for (size_t i = 0; i < from->strings.count; i++) {
		strings[i] = eeg_intern(trace, eeg_string(from, i));
		eeg_map_put(&input->strings, i, strings[i]);
	}
	input->rows[EEG_TABLE_strings] = strings;
	for (size_t i = 0; i < EEG_COUNT_OF(recorded); i++)
		import_table(trace, input, from, recorded[i]);
	/* The messages behind its evidence are gone. */
	if (eeg_overview(from)->is_cut)
		import_table(trace, input, from, EEG_TABLE_evidence);
	eeg_overview(trace)->is_cut |= eeg_overview(from)->is_cut;
	eeg_overview(trace)->is_cut_in_time |=
		eeg_overview(from)->is_cut_in_time;
}

static bool next_event(struct eeg_source *source)
{
	struct stream *stream = (struct stream *)source;
	eeg_ref *const *rows = stream->input->rows;
	struct eeg_event *event = &source->event;
	int64_t earliest = event->start_ns;

	do {
		if (!stream->blocks.events_left) {
			stream->file.fd = eeg_input_fd(&stream->input->file);
			stream->file.unpacker = eeg_input_unpacker();
		}
		if (!eeg_block_stream_next(&stream->blocks, event))
			return false;
		event->thread = rows[EEG_TABLE_threads][event->thread];
	} while (!event->thread);
	event->start_ns = EEG_MAX(event->start_ns, earliest);
	event->site = rows[EEG_TABLE_sites][event->site];
	if (eeg_subject_is_channel(event->kind))
		event->subject = rows[EEG_TABLE_channels][event->subject];
	if (eeg_extra_is_channel(event->kind))
		event->extra = rows[EEG_TABLE_channels][event->extra];
	if (event->details_size)
		eeg_renumber_strings(event, &stream->input->strings,
				     &stream->details);
	return true;
}

static void free_stream(struct eeg_source *source)
{
	struct stream *stream = (struct stream *)source;

	eeg_block_stream_free(&stream->blocks);
	eeg_list_free(&stream->details);
	release(stream->input);
	free(stream);
}

static eeg_ref machine_of(const struct eeg_trace *trace, eeg_ref host)
{
	eeg_ref first = 0;

	while (trace->hosts.rows[first].boot_id !=
	       trace->hosts.rows[host].boot_id)
		first++;
	return first;
}

static void add_sources(struct merged_input *input,
			const struct eeg_trace *from, eeg_sources *sources)
{
	struct stream **streams = eeg_alloc(from->hosts.count, sizeof(void *));

	input->hosts = from->hosts.count;
	input->positions = eeg_alloc(input->hosts, sizeof(*input->positions));

	eeg_for_each(block, &from->blocks) {
		struct stream *stream = streams[block->section.host];

		if (!stream) {
			stream = eeg_alloc(1, sizeof(*stream));
			stream->input = input;
			stream->file = input->blocks;
			stream->blocks.file = &stream->file;
			stream->source = (struct eeg_source){
				.host = input->rows[EEG_TABLE_hosts]
						   [block->section.host],
				.first_ns = block->section.first_ns,
				.next = next_event,
				.free = free_stream,
				.positions = &input->positions[machine_of(
					from, block->section.host)],
				.event.start_ns = -EEG_TIME_LIMIT,
			};
			input->users++;
			streams[block->section.host] = stream;
			eeg_list_add(sources, &stream->source);
		}
		eeg_list_add(&stream->blocks.blocks, *block);
	}
	free(streams);
}

bool eeg_add_merged_file(struct eeg_trace *trace, struct eeg_input_file file,
			 eeg_sources *sources)
{
	struct merged_input *input = eeg_alloc(1, sizeof(*input));
	struct eeg_trace from;
	bool loaded;

	input->file = file;
	input->users = 1;
	eeg_trace_init(&from);
	loaded = eeg_merged_load(&from, dup(eeg_input_fd(&input->file)),
				 file.name);
	if (loaded) {
		input->blocks = (struct eeg_block_file){
			.notes_to = trace,
			.path = file.name,
			.context = eeg_block_context_of(&from),
		};
		import_tables(trace, input, &from);
		add_sources(input, &from, sources);
	} else {
		eeg_fail(trace, "%s", from.error);
	}
	eeg_trace_free(&from);
	release(input);
	return loaded;
}
