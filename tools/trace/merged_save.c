/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <string.h>

#include "format/varint.h"
#include "tools/base/files.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/schema.h"
#include "tools/trace/section.h"
#include "tools/trace/timeline.h"

/* With one more row or string, a piece still fits a section uncompressed. */
#define PIECE (EEG_SECTION_MAX / 2)
#define ROW_MAX (64 * EEG_VARINT_MAX)

struct saver {
	struct eeg_trace *trace;
	struct eeg_packer packer;
	uint8_t *raw;
	int fd;
};

static uint8_t *put_row(uint8_t *out, struct eeg_trace *trace,
			enum eeg_table_id id, size_t row)
{
	const struct eeg_table *table;
	uint8_t fields[ROW_MAX], *end = fields;

	if (id == EEG_TABLE_strings)
		return eeg_put_bytes(out, eeg_string(trace, row),
				     strlen(eeg_string(trace, row)));
	table = eeg_trace_table(trace, id);
	for (unsigned i = 0; i < table->width; i++)
		end = eeg_put_varint(
			end,
			eeg_zigzag(
				(int64_t)table->words[row * table->width + i]));
	return eeg_put_bytes(out, fields, (size_t)(end - fields));
}

static bool save_table(struct saver *saver, enum eeg_table_id id)
{
	size_t total = eeg_table_size(saver->trace, id);

	for (size_t row = 1; row < total;) {
		struct eeg_section section = {
			.type = id == EEG_TABLE_strings ?
					EEG_SECTION_STRINGS :
					EEG_SECTION_FIRST_TABLE + id,
			.total = total,
			.first = row,
		};
		uint8_t *out = saver->raw;

		for (; row < total && out < saver->raw + PIECE; section.count++)
			out = put_row(out, saver->trace, id, row++);
		section.raw_size = (uint32_t)(out - saver->raw);
		if (!eeg_section_write(&saver->packer, saver->fd, &section,
				       saver->raw))
			return false;
	}
	return true;
}

static int compare_blocks(const void *left, const void *right, void *timelines)
{
	const struct eeg_block *a = left, *b = right;
	struct eeg_timeline *all = timelines;
	int64_t a_ns =
		eeg_aligned_ns(&all[a->section.host], a->section.first_ns);
	int64_t b_ns =
		eeg_aligned_ns(&all[b->section.host], b->section.first_ns);

	if (a_ns != b_ns)
		return EEG_ORDER(a_ns, b_ns);
	return a->section.host != b->section.host ?
		       EEG_ORDER(a->section.host, b->section.host) :
		       EEG_ORDER(a->offset, b->offset);
}

static bool copy_sections(struct saver *saver, int fd, const eeg_blocks *blocks)
{
	eeg_for_each(block, blocks) {
		size_t size =
			sizeof(block->section) + block->section.stored_size;

		errno = EIO;
		if (eeg_read_at(fd, saver->raw, size, block->offset) != size ||
		    !eeg_write_all(saver->fd, saver->raw, size))
			return false;
	}
	return true;
}

static bool save_events(struct saver *saver)
{
	struct eeg_trace *trace = saver->trace;
	struct eeg_timeline *timelines = eeg_timelines_of(trace);

	eeg_list_sort_with(&trace->blocks, compare_blocks, timelines);
	free(timelines);
	return copy_sections(saver, trace->fd, &trace->blocks) &&
	       copy_sections(saver, trace->fd, &trace->summaries) &&
	       copy_sections(saver, eeg_graph_fd(trace), &trace->graph_blocks);
}

bool eeg_merged_save(struct eeg_trace *trace, int fd)
{
	struct eeg_merged_header header = { .version = EEG_MERGED_VERSION,
					    .header_size = sizeof(header) };
	struct eeg_section end = { .type = EEG_SECTION_END };
	struct saver saver = {
		.trace = trace,
		.raw = eeg_alloc(sizeof(end) + EEG_SECTION_MAX, 1),
		.fd = fd,
	};
	bool saved;
	int error;

	memcpy(header.magic, EEG_MERGED_MAGIC, sizeof(header.magic));
	saved = eeg_write_all(fd, &header, sizeof(header));
	for (int id = 0; saved && id <= EEG_TABLE_strings; id++)
		saved = save_table(&saver, id);
	saved = saved && save_events(&saver) &&
		eeg_section_write(&saver.packer, fd, &end, saver.raw);
	error = errno;
	eeg_packer_free(&saver.packer);
	free(saver.raw);
	errno = error;
	return saved;
}
