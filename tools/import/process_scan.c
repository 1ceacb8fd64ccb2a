/* SPDX-License-Identifier: Apache-2.0 */
/* The first pass over a process file's blocks. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/checksum.h"
#include "tools/base/files.h"
#include "tools/import/process_input.h"

/* Past this many, a file's damaged places are only counted. */
#define MAX_DAMAGE_NOTES 8

struct rename {
	uint64_t tid;
	uint64_t ticks;
	eeg_ref name;
};

/* A block of definitions or counters, set aside until the events are read. */
struct kept_block {
	uint64_t offset;
	uint32_t type;
	uint32_t size;
	uint8_t *bytes;
};

struct scan {
	struct eeg_process_input *input;
	uint64_t size;
	unsigned damages;
	bool may_change;
	EEG_LIST(struct kept_block) kept;
	EEG_LIST(struct rename) renames;
	struct eeg_map first_ticks; /* by thread, of its first block */
	struct eeg_map first_names;
	struct eeg_block_header header;
	uint64_t checksum; /* of the bytes, if they are sealed and whole; else 0
			    */
	uint8_t bytes[EEG_BLOCK_MAX];
};

static void note_damage(struct scan *scan, uint64_t offset, const char *what)
{
	if (scan->damages++ < MAX_DAMAGE_NOTES)
		eeg_add_note(scan->input->trace, "%s: byte %" PRIu64 ": %s",
			     scan->input->file.name, offset, what);
}

static bool header_is_sound(const struct eeg_block_header *header,
			    uint64_t offset)
{
	return header->magic == EEG_BLOCK_MAGIC &&
	       header->check == eeg_check_of(header) && header->size &&
	       (offset < EEG_PAGE ?
			offset + header->size == eeg_place_after(offset) :
			header->size % EEG_PAGE == 0) &&
	       header->size <= EEG_BLOCK_MAX &&
	       header->used <= header->size - sizeof(*header);
}

bool eeg_read_block_header(struct eeg_input_file *file, uint64_t offset,
			   struct eeg_block_header *header)
{
	*header = (struct eeg_block_header){ 0 };
	return eeg_read_at(eeg_input_fd(file), header, sizeof(*header),
			   offset) == sizeof(*header) &&
	       header_is_sound(header, offset);
}

/* Reads the bytes of the block whose header is in scan->header. */
static bool read_bytes(struct scan *scan, uint64_t offset)
{
	struct eeg_block_header *header = &scan->header, again;
	size_t got = eeg_read_at(eeg_input_fd(&scan->input->file), scan->bytes,
				 header->used, offset + sizeof(*header));

	scan->checksum = 0;
	if (got < header->used) {
		header->used = (uint32_t)got;
		return true;
	}
	scan->checksum = header->checksum ? eeg_checksum(scan->bytes, got) : 0;
	if (header->checksum == eeg_seal_of(header, scan->checksum))
		return true;
	/* A flight recorder may have taken the block back meanwhile. */
	if (!eeg_read_block_header(&scan->input->file, offset, &again) ||
	    again.check != header->check)
		return false;
	if (header->checksum)
		note_damage(scan, offset, "damaged block skipped");
	return !header->checksum;
}

static void add_return(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	uint64_t site = eeg_cursor_varint(fields);
	uint64_t start = eeg_cursor_varint(fields);
	struct eeg_outcome outcome;

	eeg_decode_outcome(fields, &outcome);
	if (fields->failed)
		return;
	outcome.details = !outcome.details_size ?
				  NULL :
				  memcpy(eeg_alloc(outcome.details_size, 1),
					 outcome.details, outcome.details_size);
	eeg_list_add(&input->returns, outcome);
	eeg_map_put(&input->returns_by_call, eeg_call_key(site, start),
		    input->returns.count);
	input->last_ticks = EEG_MAX(input->last_ticks, start + outcome.ticks);
}

static void add_anchor(struct eeg_process_input *input,
		       struct eeg_cursor *fields)
{
	struct eeg_anchor anchor;

	if (eeg_decode_anchor(fields, &anchor))
		eeg_ticks_add(&input->scale, &anchor);
}

static void add_rename(struct scan *scan, struct eeg_cursor *fields)
{
	struct rename rename;
	struct eeg_cursor name;

	rename.tid = eeg_cursor_varint(fields);
	rename.ticks = eeg_cursor_varint(fields);
	name = eeg_cursor_bytes(fields);
	rename.name =
		eeg_intern_bytes(scan->input->trace, name.next, name.left);
	eeg_list_add(&scan->renames, rename);
}

static void add_overhead(struct eeg_process_input *input,
			 struct eeg_cursor *fields)
{
	struct eeg_overhead_span span;

	span.from_ticks = eeg_cursor_varint(fields);
	span.ticks = eeg_cursor_varint(fields);
	span.tid = (uint32_t)eeg_cursor_varint(fields);
	span.cause = (uint32_t)eeg_cursor_varint(fields);
	if (!fields->failed)
		eeg_list_add(&input->overheads, span);
}

/* A thread is defined in each of its blocks, so only the first definition has
 * its first name. */
static void take_thread(struct scan *scan, struct eeg_cursor fields)
{
	eeg_ref row = eeg_define_thread(scan->input, &fields);
	uint64_t ticks = eeg_map_get(&scan->first_ticks, row);

	if (ticks && ticks <= scan->header.base_ticks)
		return;
	eeg_map_put(&scan->first_ticks, row, scan->header.base_ticks);
	eeg_map_put(&scan->first_names, row,
		    scan->input->trace->threads.rows[row].name);
}

static void take_control(struct scan *scan, uint64_t type,
			 struct eeg_cursor fields)
{
	if (type == EEG_RECORD_ANCHOR)
		add_anchor(scan->input, &fields);
	else if (type == EEG_RECORD_THREAD)
		take_thread(scan, fields);
	else if (type == EEG_RECORD_THREAD_NAME)
		add_rename(scan, &fields);
	else if (type == EEG_RECORD_CHANNEL)
		eeg_define_channel(scan->input, &fields);
	else if (type == EEG_RECORD_RETURN)
		add_return(scan->input, &fields);
	else if (type == EEG_RECORD_OVERHEAD)
		add_overhead(scan->input, &fields);
}

static void scan_events(struct scan *scan, uint64_t offset)
{
	const struct eeg_block_header *header = &scan->header;
	struct eeg_process_input *input = scan->input;
	struct eeg_record_decoder decoder = {
		.cur = eeg_cursor_over(scan->bytes, header->used),
		.ticks = header->base_ticks,
	};
	struct eeg_scanned_block block = { .offset = offset,
					   .base_ticks = header->base_ticks,
					   .stream = header->stream,
					   .sequence = header->sequence };
	bool cut = offset + sizeof(*header) + header->used >= scan->size;
	uint64_t last_ticks = input->last_ticks;
	struct eeg_record record;

	while (!(scan->checksum && block.size >= header->control_end) &&
	       eeg_decode_record(&decoder, &record)) {
		if (record.type == EEG_RECORD_DEVICE) {
			eeg_scan_device_record(input, &block, record.fields);
		} else if (record.type == EEG_RECORD_NEAR_RETURN) {
			eeg_cursor_varint(&record.fields);
			eeg_decode_outcome(&record.fields, &record.outcome);
			last_ticks =
				EEG_MAX(last_ticks,
					decoder.ticks + record.outcome.ticks);
		} else if (record.type != EEG_RECORD_CALL) {
			take_control(scan, record.type, record.fields);
		} else {
			last_ticks = EEG_MAX(last_ticks,
					     record.start_ticks +
						     record.outcome.ticks);
			if (!record.outcome.returned && !decoder.cur.left) {
				if (cut && header->checksum)
					break;
				record.outcome.details_size = 0;
				eeg_list_add(&input->in_flight, record);
				block.in_flight =
					(uint32_t)input->in_flight.count;
				break;
			}
			block.calls++;
		}
		block.size = (uint32_t)(header->used - decoder.cur.left);
	}
	if (decoder.cur.failed && !cut)
		note_damage(
			scan, offset + sizeof(*header) + block.size,
			"malformed record; the rest of its block is skipped");
	/* A sealed block's header says all that its remaining calls would. */
	if (scan->checksum && !decoder.cur.failed && !block.in_flight) {
		block.size = header->used;
		block.calls = header->calls;
		block.checksum = scan->checksum;
	} else {
		block.checksum = eeg_checksum(scan->bytes, block.size);
	}
	input->last_ticks = EEG_MAX(input->last_ticks, last_ticks);
	eeg_list_add(&input->blocks, block);
}

static bool is_blank(const struct eeg_block_header *header)
{
	static const struct eeg_block_header blank;

	return !memcmp(header, &blank, sizeof(blank));
}

static void scan_range(struct scan *scan, uint64_t offset, uint64_t end,
		       bool with_events)
{
	bool lost_track = false;

	while (offset < end) {
		if (!eeg_read_block_header(&scan->input->file, offset,
					   &scan->header)) {
			/* A kill, or a reuse, can leave a block unannounced. */
			if (!lost_track &&
			    (scan->header.magic ||
			     (!scan->may_change && !is_blank(&scan->header))))
				note_damage(scan, offset,
					    "damaged block skipped");
			lost_track |= !is_blank(&scan->header);
			offset = eeg_place_after(offset);
			continue;
		}
		lost_track = false;
		eeg_ticks_add(&scan->input->scale, &scan->header.anchor);
		if (scan->header.type != EEG_BLOCK_EVENTS)
			eeg_list_add(&scan->kept,
				     (struct kept_block){ .offset = offset });
		else if (with_events && read_bytes(scan, offset))
			scan_events(scan, offset);
		offset += scan->header.size;
	}
}

static void load_kept_blocks(struct scan *scan)
{
	eeg_for_each(block, &scan->kept) {
		if (!eeg_read_block_header(&scan->input->file, block->offset,
					   &scan->header) ||
		    !read_bytes(scan, block->offset))
			continue;
		block->type = scan->header.type;
		block->size = scan->header.used;
		block->bytes = memcpy(eeg_alloc(block->size, 1), scan->bytes,
				      block->size);
	}
}

static const struct definer {
	enum eeg_record_type type;
	int pass;
	void (*define)(struct eeg_process_input *input,
		       struct eeg_cursor *fields);
} definers[] = {
	{ EEG_RECORD_PROCESS, 0, eeg_define_process },
	{ EEG_RECORD_MODULE, 0, eeg_define_module },
	{ EEG_RECORD_UNLOAD, 0, eeg_define_unload },
	{ EEG_RECORD_STRING, 0, eeg_define_string },
	{ EEG_RECORD_NOTICE, 0, eeg_define_notice },
	{ EEG_RECORD_BUNDLE, 0, eeg_define_bundle },
	{ EEG_RECORD_SITE, 2, eeg_define_site },
	{ EEG_RECORD_NAMED_SITE, 3, eeg_define_named_site },
	{ EEG_RECORD_SCRIPT_FRAME, 1, eeg_define_script_frame },
	{ EEG_RECORD_SCRIPT_STACK, 2, eeg_define_script_stack },
	{ EEG_RECORD_SCRIPT_SITE, 4, eeg_define_script_site },
	{ EEG_RECORD_SYMBOL, 1, eeg_define_symbol },
	{ EEG_RECORD_STACK_NODE, 2, eeg_define_stack_node },
	{ EEG_RECORD_NODE_SITE, 3, eeg_define_node_site },
};

bool eeg_take_definitions(struct eeg_process_input *input,
			  struct eeg_cursor records, int pass)
{
	struct eeg_record_decoder decoder = { .cur = records };
	struct eeg_record record;

	while (eeg_decode_record(&decoder, &record))
		for (size_t i = 0; i < EEG_COUNT_OF(definers); i++)
			if (definers[i].type == record.type &&
			    definers[i].pass == pass)
				definers[i].define(input, &record.fields);
	return !decoder.cur.failed;
}

static void take_definitions(struct scan *scan, int pass)
{
	eeg_for_each(block, &scan->kept)
		if (block->type == EEG_BLOCK_DEFINITIONS &&
		    !eeg_take_definitions(
			    scan->input,
			    eeg_cursor_over(block->bytes, block->size), pass) &&
		    !pass)
			note_damage(scan, block->offset,
				    "malformed definition; some stacks are "
				    "missing");
}

static void take_counters(struct eeg_process_input *input,
			  const struct kept_block *block)
{
	struct eeg_fold_counter counter;

	for (size_t at = 0; at + sizeof(counter) <= block->size;
	     at += sizeof(counter)) {
		struct eeg_fold fold = { .process = input->process };
		eeg_ref row;

		memcpy(&counter, block->bytes + at, sizeof(counter));
		if (!counter.count)
			continue;
		fold.site =
			eeg_known_site(input, counter.site) >> EEG_KIND_BITS;
		row = eeg_table_intern(&input->trace->folds.any, &fold);
		input->trace->folds.rows[row].count += counter.count;
	}
}

static int compare_renames(const void *left, const void *right)
{
	const struct rename *a = left, *b = right;

	return EEG_ORDER(a->ticks, b->ticks);
}

static void rename_threads(struct scan *scan, size_t first_thread)
{
	struct eeg_trace *trace = scan->input->trace;
	struct eeg_map rows = { 0 };

	for (size_t row = first_thread; row < trace->threads.count; row++)
		eeg_map_put(&rows, trace->threads.rows[row].tid, row);
	eeg_list_sort(&scan->renames, compare_renames);
	eeg_for_each(rename, &scan->renames) {
		eeg_ref row = eeg_map_get(&rows, rename->tid),
			former = eeg_map_get(&scan->first_names, row);

		if (!row || !rename->name)
			continue;
		if (former && former != rename->name)
			eeg_list_add(
				&scan->input->former_names,
				(struct eeg_former_name){
					row, (int64_t)rename->ticks, former });
		eeg_map_put(&scan->first_names, row,
			    trace->threads.rows[row].name = rename->name);
	}
	eeg_map_free(&rows);
}

/* Where the blocks end. The header's word may be damaged, or out of date. */
static uint64_t end_of_blocks(struct scan *scan, uint64_t claimed)
{
	int fd = eeg_input_fd(&scan->input->file);
	struct eeg_block_header header;
	struct stat info;
	off_t hole;

	if (!fstat(fd, &info))
		scan->size = (uint64_t)info.st_size;
	if (claimed > scan->size)
		note_damage(scan, scan->size,
			    "the file is cut short; later events are missing");
	if (claimed >= EEG_PAGE && claimed <= scan->size &&
	    claimed % EEG_PAGE == 0 &&
	    (scan->may_change ||
	     !eeg_read_block_header(&scan->input->file, claimed, &header)))
		return claimed;
	/* A sparse tail holds nothing, however long it is. */
	hole = lseek(fd, 0, SEEK_HOLE);
	return hole > 0 && lseek(fd, hole, SEEK_DATA) < 0 ? (uint64_t)hole :
							    scan->size;
}

void eeg_scan_blocks(struct eeg_process_input *input,
		     const struct eeg_process_header *header)
{
	struct scan *scan = eeg_resize(NULL, 1, sizeof(*scan));
	size_t first_thread = input->trace->threads.count;
	struct eeg_process_header now;
	uint64_t end;

	memset(scan, 0, offsetof(struct scan, bytes));
	scan->input = input;
	scan->may_change = header->ending != EEG_ENDING_EXIT;
	end = end_of_blocks(scan, header->end);
	scan_range(scan, eeg_blocks_start(header), end, true);
	/* The events just read may use definitions in blocks that are newer. */
	now = *header;
	eeg_read_at(eeg_input_fd(&input->file), &now, sizeof(now), 0);
	input->is_overwriting = now.overwritten_calls;
	/* Those may even have taken the place of old events. */
	if (now.overwritten_calls != header->overwritten_calls) {
		scan->kept.count = 0;
		end = eeg_blocks_start(header);
	}
	if (now.end != header->end || end == eeg_blocks_start(header))
		scan_range(scan, end, end_of_blocks(scan, now.end), false);
	load_kept_blocks(scan);
	for (int pass = 0; pass < EEG_DEFINITION_PASSES; pass++)
		take_definitions(scan, pass);
	eeg_for_each(block, &scan->kept) {
		if (block->type == EEG_BLOCK_COUNTERS)
			take_counters(input, block);
		free(block->bytes);
	}
	rename_threads(scan, first_thread);
	if (scan->damages > MAX_DAMAGE_NOTES)
		eeg_add_note(input->trace, "%s: damaged in %u more places",
			     input->file.name,
			     scan->damages - MAX_DAMAGE_NOTES);
	eeg_list_free(&scan->kept);
	eeg_list_free(&scan->renames);
	eeg_map_free(&scan->first_ticks);
	eeg_map_free(&scan->first_names);
	free(scan);
}
