/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A full chunk gets a section to itself, so that a reader unpacks only what it
 * needs. The last chunks of all tracks, which may be tiny, share sections.
 * Sections are packed and written in batches, on another thread.
 */
#include "tools/graph/build/store.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "tools/base/files.h"
#include "tools/base/parallel.h"
#include "tools/trace/section.h"

#define CHUNK_BYTES (8 << 10)
#define LINK_CHUNK_BYTES (32 << 10)
/* A chunk grows this far to keep a meeting whole. */
#define LONGEST_CHUNK (EEG_SECTION_MAX / 4)
#define SHARED_BYTES (16 << 10)
#define BATCH_BYTES (512 << 10)

struct open_chunk {
	struct eeg_encoder encoder;
	struct eeg_chunk row;
};

struct piece {
	size_t size;
	size_t split;
};

struct batch {
	eeg_bytes raw;
	EEG_LIST(struct piece) sections;
};

struct eeg_store {
	struct eeg_trace *trace;
	EEG_LIST(struct open_chunk *) layers[EEG_LAYERS]; /* by owner */
	uint64_t recent_ids[EEG_RECENT_IDS];
	struct batch filling;
	size_t section_start; /* in that */
	size_t sections;

	/* The writer's, as are the trace's ->graph_blocks. */
	struct eeg_background writer;
	struct batch full;
	struct eeg_packer packer;
	uint64_t size;
	int error;
};

struct eeg_store *eeg_store_new(struct eeg_trace *trace, bool in_memory)
{
	struct eeg_store *store = eeg_alloc(1, sizeof(*store));

	eeg_drop_graph(trace);
	store->trace = trace;
	trace->graph_fd = in_memory ? memfd_create("graph", MFD_CLOEXEC) :
				      eeg_open_scratch();
	store->error = trace->graph_fd < 0 ? errno : 0;
	return store;
}

static void *write_batch(void *context)
{
	struct eeg_store *store = context;
	const uint8_t *raw = store->full.raw.items;

	eeg_for_each(piece, &store->full.sections) {
		struct eeg_block block = { { .type = EEG_SECTION_GRAPH,
					     .raw_size =
						     (uint32_t)piece->size },
					   store->size };

		if (!store->error &&
		    (!eeg_section_pack(&store->packer, &block.section, raw,
				       piece->split) ||
		     !eeg_write_all(store->trace->graph_fd,
				    store->packer.buffer,
				    sizeof(block.section) +
					    block.section.stored_size)))
			store->error = errno;
		store->size +=
			sizeof(block.section) + block.section.stored_size;
		eeg_list_add(&store->trace->graph_blocks, block);
		raw += piece->size;
	}
	return NULL;
}

static void swap_batches(struct eeg_store *store)
{
	struct batch full = store->filling;

	eeg_background_wait(&store->writer);
	store->filling = store->full;
	store->filling.raw.count = store->filling.sections.count = 0;
	store->section_start = 0;
	store->full = full;
}

static size_t section_size(const struct eeg_store *store)
{
	return store->filling.raw.count - store->section_start;
}

static void close_section(struct eeg_store *store, size_t split)
{
	eeg_list_add(&store->filling.sections,
		     (struct piece){ section_size(store), split });
	store->section_start = store->filling.raw.count;
	store->sections++;
	if (store->section_start < BATCH_BYTES)
		return;
	swap_batches(store);
	eeg_background_start(&store->writer, write_batch, store);
}

static size_t size_of(const struct open_chunk *chunk)
{
	return chunk->encoder.fields.count + chunk->encoder.times.count;
}

/* Adds it to the section that is being filled. */
static void close_chunk(struct eeg_store *store, struct open_chunk *chunk)
{
	struct eeg_encoder *encoder = &chunk->encoder;

	chunk->row.section = store->sections;
	chunk->row.offset = section_size(store);
	chunk->row.fields_size = encoder->fields.count;
	chunk->row.times_size = encoder->times.count;
	eeg_table_append(&store->trace->chunks.any, &chunk->row);
	eeg_append_bytes(&store->filling.raw, encoder->fields.items,
			 encoder->fields.count);
	eeg_append_bytes(&store->filling.raw, encoder->times.items,
			 encoder->times.count);
	encoder->fields.count = encoder->times.count = 0;
	encoder->last_ts = 0;
}

static struct open_chunk *chunk_for(struct eeg_store *store,
				    enum eeg_layer layer, eeg_ref owner,
				    size_t limit)
{
	struct open_chunk *chunk;

	while (store->layers[layer].count <= owner)
		eeg_list_add(&store->layers[layer], NULL);
	chunk = store->layers[layer].items[owner];
	if (!chunk)
		chunk = store->layers[layer].items[owner] =
			eeg_alloc(1, sizeof(*chunk));
	if (size_of(chunk) >= limit) {
		close_chunk(store, chunk);
		close_section(store, chunk->row.fields_size);
	}
	if (!size_of(chunk))
		chunk->row =
			(struct eeg_chunk){ layer, owner, .from = INT64_MAX,
					    .to = INT64_MIN };
	return chunk;
}

void eeg_store_segment(struct eeg_store *store, enum eeg_layer layer,
		       eeg_ref owner, const struct eeg_segment *segment)
{
	struct open_chunk *chunk = chunk_for(
		store, layer, owner,
		segment->flags & EEG_SEGMENT_CONTINUES ? LONGEST_CHUNK :
							 CHUNK_BYTES);

	chunk->row.from = EEG_MIN(chunk->row.from, segment->from);
	chunk->row.to = EEG_MAX(chunk->row.to, segment->to);
	eeg_encode_segment(&chunk->encoder, segment);
}

void eeg_store_link(struct eeg_store *store, const struct eeg_link *link)
{
	struct open_chunk *chunk =
		chunk_for(store, EEG_LAYER_LINKS, 0, LINK_CHUNK_BYTES);
	struct eeg_chunk *row = &chunk->row;

	if (!size_of(chunk)) {
		memset(store->recent_ids, 0, sizeof(store->recent_ids));
		row->first_departure = row->last_departure = link->from.ts;
	}
	row->from = EEG_MIN(row->from, eeg_arrival_of(link));
	row->to = EEG_MAX(row->to, eeg_arrival_of(link));
	row->first_departure = EEG_MIN(row->first_departure, link->from.ts);
	row->last_departure = EEG_MAX(row->last_departure, link->from.ts);
	eeg_encode_link(&chunk->encoder, store->recent_ids, link);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct eeg_chunk *a = left, *b = right;

	return a->layer != b->layer ? EEG_ORDER(a->layer, b->layer) :
	       a->owner != b->owner ? EEG_ORDER(a->owner, b->owner) :
				      EEG_ORDER(a->section, b->section);
}

bool eeg_store_finish(struct eeg_store *store)
{
	struct eeg_trace *trace = store->trace;
	int error;

	for (int layer = 0; layer < EEG_LAYERS; layer++) {
		eeg_for_each(chunk, &store->layers[layer]) {
			if (!*chunk)
				continue;
			close_chunk(store, *chunk);
			if (section_size(store) >= SHARED_BYTES)
				close_section(store, 0);
			eeg_list_free(&(*chunk)->encoder.fields);
			eeg_list_free(&(*chunk)->encoder.times);
			free(*chunk);
		}
		eeg_list_free(&store->layers[layer]);
	}
	if (section_size(store))
		close_section(store, 0);
	swap_batches(store);
	write_batch(store);
	qsort(trace->chunks.rows + 1, trace->chunks.count - 1,
	      sizeof(struct eeg_chunk), compare_chunks);
	error = store->error;
	if (error) {
		eeg_table_resize(&trace->chunks.any, 1);
		trace->graph_blocks.count = 0;
		eeg_add_note(
			trace,
			"%s: cannot use a temporary file: %s (set TMPDIR), so "
			"there are no links, waits or critical path",
			eeg_scratch_folder(), strerror(error));
	}
	eeg_overview(trace)->graph_version = EEG_GRAPH_VERSION;
	eeg_overview(trace)->graph_sections = trace->graph_blocks.count;
	eeg_packer_free(&store->packer);
	eeg_list_free(&store->filling.raw);
	eeg_list_free(&store->filling.sections);
	eeg_list_free(&store->full.raw);
	eeg_list_free(&store->full.sections);
	free(store);
	return !error;
}
