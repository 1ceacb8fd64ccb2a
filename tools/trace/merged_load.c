/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "format/cursor.h"
#include "format/varint.h"
#include "tools/base/files.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/schema.h"
#include "tools/trace/section.h"

/* Tables may take this much memory, and so much for each byte of the file. */
#define MEMORY_BASE (32 << 20)
#define MEMORY_PER_BYTE 256
#define MAX_ROWS (1U << 31)

struct loader {
	struct eeg_trace *trace;
	struct eeg_unpacker unpacker;
	uint8_t *raw;
	uint64_t size;
	uint64_t memory_left;
};

static bool spend(struct loader *loader, uint64_t bytes, uint64_t offset)
{
	if (bytes > loader->memory_left)
		return eeg_fail(loader->trace,
				"%s: byte %" PRIu64
				": its tables claim more than %d times the "
				"size of the file",
				loader->trace->path, offset, MEMORY_PER_BYTE);
	loader->memory_left -= bytes;
	return true;
}

/* Even for a damaged piece, so that references to its rows stay valid. */
static bool make_rows(struct loader *loader, enum eeg_table_id id,
		      const struct eeg_block *block)
{
	struct eeg_trace *trace = loader->trace;
	uint64_t total = EEG_MIN(block->section.total, MAX_ROWS);
	size_t have = eeg_table_size(trace, id);
	size_t width =
		id == EEG_TABLE_strings ? 4 : eeg_trace_table(trace, id)->width;

	if (total <= have)
		return true;
	if (!spend(loader, (total - have) * width * 8, block->offset))
		return false;
	if (id != EEG_TABLE_strings)
		eeg_table_resize(eeg_trace_table(trace, id), total);
	while (id == EEG_TABLE_strings && trace->strings.count < total)
		eeg_list_add(&trace->strings, NULL);
	return true;
}

static void set_row(struct eeg_trace *trace, enum eeg_table_id id, size_t row,
		    struct eeg_cursor fields)
{
	struct eeg_table *table;

	if (id == EEG_TABLE_strings) {
		free(trace->strings.items[row]);
		trace->strings.items[row] = eeg_format(
			"%.*s", (int)EEG_MIN(fields.left, EEG_STRING_MAX),
			(const char *)fields.next);
		return;
	}
	/* Fields that this version lacks are skipped; missing ones are 0. */
	table = eeg_trace_table(trace, id);
	for (unsigned i = 0; i < table->width; i++)
		table->words[row * table->width + i] =
			(uint64_t)eeg_unzigzag(eeg_cursor_varint(&fields));
}

static bool load_piece(struct loader *loader, enum eeg_table_id id,
		       const struct eeg_block *block)
{
	const struct eeg_section *section = &block->section;
	struct eeg_cursor cur = eeg_cursor_over(loader->raw, section->raw_size);
	struct eeg_trace *trace = loader->trace;

	if (!make_rows(loader, id, block) ||
	    !spend(loader, section->raw_size, block->offset))
		return false;
	if (!section->first || section->first > eeg_table_size(trace, id) ||
	    section->count > eeg_table_size(trace, id) - section->first ||
	    !eeg_section_read(&loader->unpacker, trace->fd, block, loader->raw))
		eeg_cursor_fail(&cur);
	for (uint32_t i = 0; !cur.failed && i < section->count; i++) {
		struct eeg_cursor fields = eeg_cursor_bytes(&cur);

		if (!cur.failed)
			set_row(trace, id, section->first + i, fields);
	}
	return !cur.failed;
}

/* The offset of the next sound header from `offset` on, or the file's size. */
static uint64_t find_section(struct loader *loader, uint64_t offset)
{
	struct eeg_section section;

	for (;;) {
		size_t got = eeg_read_at(loader->trace->fd, loader->raw,
					 EEG_SECTION_MAX, offset);

		if (got < sizeof(section))
			return loader->size;
		for (size_t at = 0; at + sizeof(section) <= got;
		     at++, offset++) {
			memcpy(&section, loader->raw + at, sizeof(section));
			if (eeg_section_is_sound(&section))
				return offset;
		}
	}
}

struct damage {
	uint64_t offset;
	const char *what;
};

typedef EEG_LIST(struct damage) damages;

static bool load_section(struct loader *loader, const struct eeg_block *block,
			 damages *found)
{
	uint32_t type = block->section.type;
	uint32_t id = type == EEG_SECTION_STRINGS ?
			      EEG_TABLE_strings :
			      type - EEG_SECTION_FIRST_TABLE;

	if (type == EEG_SECTION_EVENTS)
		eeg_list_add(&loader->trace->blocks, *block);
	else if (type == EEG_SECTION_GRAPH)
		eeg_list_add(&loader->trace->graph_blocks, *block);
	else if (type - EEG_SECTION_FIRST_ZOOM < EEG_ZOOM_LEVELS)
		eeg_list_add(&loader->trace->summaries, *block);
	else if ((type == EEG_SECTION_STRINGS || id < EEG_TABLE_COUNT) &&
		 !load_piece(loader, id, block))
		eeg_list_add(found,
			     (struct damage){ block->offset,
					      "damaged table; some names or "
					      "links are missing" });
	return !loader->trace->error;
}

static bool load_sections(struct loader *loader, uint64_t offset,
			  damages *found)
{
	struct eeg_block block;

	while (eeg_read_at(loader->trace->fd, &block.section,
			   sizeof(block.section),
			   offset) == sizeof(block.section)) {
		block.offset = offset;
		if (!eeg_section_is_sound(&block.section)) {
			eeg_list_add(
				found,
				(struct damage){ offset,
						 "damaged section skipped" });
			offset = find_section(loader, offset + 1);
			continue;
		}
		if (block.section.type == EEG_SECTION_END)
			return true;
		offset += sizeof(block.section) + block.section.stored_size;
		if (offset > loader->size)
			break;
		if (!load_section(loader, &block, found))
			return false;
	}
	eeg_list_add(
		found,
		(struct damage){
			loader->size,
			"the file is cut short; later events are missing" });
	return true;
}

static void drop_stray_blocks(struct eeg_trace *trace, eeg_blocks *blocks,
			      damages *found)
{
	size_t kept = 0;

	eeg_for_each(block, blocks) {
		if (block->section.host &&
		    block->section.host < trace->hosts.count)
			blocks->items[kept++] = *block;
		else
			eeg_list_add(
				found,
				(struct damage){
					block->offset,
					"events of an unknown host skipped" });
	}
	blocks->count = kept;
}

static bool check_header(struct eeg_trace *trace,
			 struct eeg_merged_header *header)
{
	if (eeg_read_at(trace->fd, header, sizeof(*header), 0) !=
	    sizeof(*header))
		return eeg_fail(trace, "%s: cut short inside its header",
				trace->path);
	if (header->version != EEG_MERGED_VERSION)
		return eeg_fail(trace,
				"%s: merged format version %" PRIu32
				"; this release reads up to %d",
				trace->path, header->version,
				EEG_MERGED_VERSION);
	return true;
}

bool eeg_merged_load(struct eeg_trace *trace, int fd, const char *path)
{
	struct loader loader = { .trace = trace };
	struct eeg_merged_header header;
	struct stat info = { 0 };
	damages found = { 0 };
	bool loaded;

	trace->fd = fd;
	trace->path = eeg_format("%s", path);
	if (!check_header(trace, &header))
		return false;
	fstat(fd, &info);
	loader.size = (uint64_t)info.st_size;
	loader.memory_left = MEMORY_BASE + loader.size * MEMORY_PER_BYTE;
	loader.raw = eeg_resize(NULL, EEG_SECTION_MAX, 1);
	loaded = load_sections(&loader,
			       header.header_size < loader.size ?
				       header.header_size :
				       sizeof(header),
			       &found);
	if (eeg_repair_references(trace) && !found.count)
		eeg_list_add(
			&found,
			(struct damage){
				sizeof(header),
				"its tables refer to rows that are missing" });
	drop_stray_blocks(trace, &trace->blocks, &found);
	drop_stray_blocks(trace, &trace->summaries, &found);
	/* It may speak of what has gone. */
	if (found.count)
		eeg_drop_graph(trace);
	/* Only now, since notes take rows and strings of their own. */
	eeg_for_each(damage, &found)
		eeg_add_note(trace, "%s: byte %" PRIu64 ": %s", path,
			     damage->offset, damage->what);
	if (loaded && (trace->processes.count == 1 || trace->hosts.count == 1))
		loaded = eeg_fail(trace,
				  "%s: byte %" PRIu64
				  ": cut or damaged before its first event",
				  path,
				  found.count ? found.items[0].offset :
						loader.size);
	eeg_list_free(&found);
	eeg_unpacker_free(&loader.unpacker);
	free(loader.raw);
	return loaded;
}
