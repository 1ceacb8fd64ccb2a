/* SPDX-License-Identifier: Apache-2.0 */
/* Reading the graph's chunks, through a cache of decoded ones. */
#include "tools/graph/graph.h"

#include <inttypes.h>

#include "tools/graph/build.h"
#include "tools/graph/codec.h"
#include "tools/trace/section.h"

#define CACHE_BYTES (48 << 20)

struct decoded {
	EEG_LIST(struct eeg_segment) segments;
	eeg_edges edges;
	bool is_cached;
};

struct eeg_graph {
	struct eeg_trace *trace;
	struct eeg_kinship kinship;
	struct decoded *decoded;   /* by row of ->chunks */
	EEG_LIST(uint32_t) cached; /* oldest first, from ->evicted */
	size_t evicted;
	size_t cached_bytes;
	struct eeg_unpacker unpacker;
	uint8_t *raw;
	uint64_t raw_section; /* plus one */
	bool is_damaged;
};

static void forget(struct decoded *chunk)
{
	eeg_list_free(&chunk->segments);
	eeg_list_free(&chunk->edges);
	chunk->is_cached = false;
}

static void free_graph(struct eeg_graph *graph)
{
	eeg_for_each(row, &graph->cached)
		forget(&graph->decoded[*row]);
	eeg_list_free(&graph->cached);
	eeg_kinship_free(&graph->kinship);
	eeg_unpacker_free(&graph->unpacker);
	free(graph->decoded);
	free(graph->raw);
	free(graph);
}

bool eeg_has_graph(const struct eeg_trace *trace)
{
	const struct eeg_overview *overview = eeg_overview(trace);

	return overview->graph_version == EEG_GRAPH_VERSION &&
	       overview->graph_sections == trace->graph_blocks.count &&
	       trace->lives.count == trace->processes.count;
}

struct eeg_graph *eeg_graph_of(struct eeg_trace *trace)
{
	struct eeg_graph *graph;

	if (!eeg_has_graph(trace))
		eeg_build_graph(trace, NULL, NULL);
	if (trace->graph)
		return trace->graph;
	graph = trace->graph = eeg_alloc(1, sizeof(*graph));
	trace->free_graph = free_graph;
	trace->memo = (struct eeg_memo){ eeg_alloc(trace->stacks.count,
						   sizeof(uint16_t)),
					 eeg_alloc(trace->sites.count, 1),
					 .stack_count = trace->stacks.count,
					 .site_count = trace->sites.count };
	graph->trace = trace;
	graph->decoded =
		eeg_alloc(trace->chunks.count, sizeof(*graph->decoded));
	graph->raw = eeg_resize(NULL, EEG_SECTION_MAX, 1);
	eeg_kinship_init(&graph->kinship, trace);
	for (eeg_ref row = 1; row < trace->processes.count; row++)
		graph->kinship.of[row].end_ts = EEG_MAX(
			graph->kinship.of[row].end_ts,
			EEG_MIN(trace->lives.rows[row].end_ts, EEG_TIME_LIMIT));
	return graph;
}

const struct eeg_kinship *eeg_graph_kinship(const struct eeg_graph *graph)
{
	return &graph->kinship;
}

static struct eeg_decoder open_chunk(struct eeg_graph *graph,
				     const struct eeg_chunk *chunk)
{
	struct eeg_trace *trace = graph->trace;
	const struct eeg_block *block =
		chunk->section < trace->graph_blocks.count ?
			&trace->graph_blocks.items[chunk->section] :
			NULL;

	if (block && graph->raw_section != chunk->section + 1)
		graph->raw_section =
			eeg_section_read(&graph->unpacker, eeg_graph_fd(trace),
					 block, graph->raw) ?
				chunk->section + 1 :
				0;
	if (block && graph->raw_section &&
	    (chunk->offset | chunk->fields_size | chunk->times_size) <=
		    UINT32_MAX &&
	    chunk->offset + chunk->fields_size + chunk->times_size <=
		    block->section.raw_size)
		return (struct eeg_decoder){
			trace,
			eeg_cursor_over(graph->raw + chunk->offset,
					chunk->fields_size),
			eeg_cursor_over(graph->raw + chunk->offset +
						chunk->fields_size,
					chunk->times_size),
			0
		};
	if (!graph->is_damaged)
		eeg_add_note(trace,
			     "%s: byte %" PRIu64
			     ": damaged graph; some waits and links are "
			     "missing, until it is merged again",
			     trace->path, block ? block->offset : 0);
	graph->is_damaged = true;
	return (struct eeg_decoder){ .trace = trace };
}

static size_t bytes_of(const struct decoded *chunk)
{
	return chunk->segments.room * sizeof(struct eeg_segment) +
	       chunk->edges.room * sizeof(struct eeg_edge);
}

static void decode(struct eeg_graph *graph, uint32_t row)
{
	struct eeg_decoder decoder =
		open_chunk(graph, &graph->trace->chunks.rows[row]);
	struct decoded *chunk = &graph->decoded[row], spare = { 0 };
	struct eeg_segment segment;
	size_t edges = 0;

	while (graph->cached_bytes > CACHE_BYTES) {
		struct decoded *oldest =
			&graph->decoded[graph->cached.items[graph->evicted++]];

		graph->cached_bytes -= bytes_of(oldest);
		forget(&spare);
		spare = *oldest;
		*oldest = (struct decoded){ 0 };
	}
	*chunk = spare;
	chunk->segments.count = chunk->edges.count = 0;
	while (decoder.fields.left &&
	       eeg_decode_segment(&decoder, &segment, &chunk->edges))
		eeg_list_add(&chunk->segments, segment);
	eeg_for_each(each, &chunk->segments) {
		each->edges =
			each->edge_count ? chunk->edges.items + edges : NULL;
		edges += each->edge_count;
	}
	chunk->is_cached = true;
	graph->cached_bytes += bytes_of(chunk);
	eeg_list_add(&graph->cached, row);
}

static const struct decoded *chunk_of(const struct eeg_track *track)
{
	if (!track->graph->decoded[track->chunk].is_cached)
		decode(track->graph, track->chunk);
	return &track->graph->decoded[track->chunk];
}

/* The first chunk that is not before this owner's, in their order by layer and
 * owner. */
static uint32_t find_chunk(const struct eeg_trace *trace, uint64_t layer,
			   eeg_ref owner)
{
	size_t low = 1, high = trace->chunks.count;

	while (low < high) {
		const struct eeg_chunk *middle =
			&trace->chunks.rows[(low + high) / 2];

		if (middle->layer < layer ||
		    (middle->layer == layer && middle->owner < owner))
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return (uint32_t)low;
}

struct eeg_track eeg_track_of(struct eeg_graph *graph, enum eeg_layer layer,
			      eeg_ref owner)
{
	uint32_t first = find_chunk(graph->trace, layer, owner),
		 end = find_chunk(graph->trace, layer, owner + 1);

	return (struct eeg_track){ graph, first, EEG_MAX(first, end), first,
				   0 };
}

const struct eeg_segment *eeg_track_next(struct eeg_track *track)
{
	for (; track->chunk < track->end_chunk;
	     track->chunk++, track->index = 0) {
		const struct decoded *chunk = chunk_of(track);

		if (track->index < chunk->segments.count)
			return &chunk->segments.items[track->index++];
	}
	return NULL;
}

const struct eeg_segment *eeg_track_next_in(struct eeg_track *track,
					    int64_t from, int64_t to)
{
	for (; track->chunk < track->end_chunk;
	     track->chunk++, track->index = 0) {
		const struct eeg_chunk *row =
			&track->graph->trace->chunks.rows[track->chunk];
		const struct decoded *chunk;

		if (row->to < from || row->from >= to)
			continue;
		chunk = chunk_of(track);
		while (track->index < chunk->segments.count) {
			const struct eeg_segment *segment =
				&chunk->segments.items[track->index++];

			if (segment->to >= from && segment->from < to)
				return segment;
		}
	}
	return NULL;
}

/* Moves to the last chunk that begins before `ts`. */
static bool seek_chunk(struct eeg_track *track, int64_t ts)
{
	const struct eeg_chunk *rows = track->graph->trace->chunks.rows;
	uint32_t low = track->first_chunk, high = track->end_chunk;

	if (track->chunk < high && rows[track->chunk].from < ts &&
	    (track->chunk + 1 == high || rows[track->chunk + 1].from >= ts))
		return true;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (rows[middle].from < ts)
			low = middle + 1;
		else
			high = middle;
	}
	track->index = low > track->chunk + 1 || low == track->first_chunk ?
			       0 :
			       UINT32_MAX;
	track->chunk = low - (low > track->first_chunk);
	return low > track->first_chunk;
}

const struct eeg_segment *eeg_track_before(struct eeg_track *track, int64_t ts)
{
	const struct decoded *chunk;
	uint32_t at;

	if (track->first_chunk == track->end_chunk || !seek_chunk(track, ts))
		return NULL;
	chunk = chunk_of(track);
	at = (uint32_t)EEG_MIN(track->index, chunk->segments.count);
	while (at && chunk->segments.items[at - 1].from >= ts)
		at--;
	while (at < chunk->segments.count &&
	       chunk->segments.items[at].from < ts)
		at++;
	track->index = at;
	return at ? &chunk->segments.items[at - 1] : NULL;
}

struct eeg_segment eeg_first_segment(struct eeg_graph *graph, eeg_ref row)
{
	struct eeg_track track = eeg_track_of(graph, EEG_LAYER_CALLS, row);
	const struct eeg_segment *segment = eeg_track_next(&track);

	return segment ? *segment : (struct eeg_segment){ 0 };
}

struct eeg_segment eeg_last_segment(struct eeg_graph *graph, eeg_ref row)
{
	struct eeg_track track = eeg_track_of(graph, EEG_LAYER_CALLS, row);
	const struct eeg_segment *segment = eeg_track_before(&track, INT64_MAX);

	return segment ? *segment : (struct eeg_segment){ 0 };
}

const struct eeg_chunk *eeg_link_chunks(struct eeg_graph *graph, bool end)
{
	struct eeg_track track = eeg_track_of(graph, EEG_LAYER_LINKS, 0);

	return graph->trace->chunks.rows +
	       (end ? track.end_chunk : track.first_chunk);
}

void eeg_read_links(struct eeg_graph *graph, const struct eeg_chunk *chunk,
		    eeg_links *links)
{
	struct eeg_decoder decoder = open_chunk(graph, chunk);
	uint64_t recent[EEG_RECENT_IDS] = { 0 };
	struct eeg_link link;

	links->count = 0;
	while (decoder.fields.left && eeg_decode_link(&decoder, recent, &link))
		eeg_list_add(links, link);
}

static void add_member(eeg_members *members, const struct eeg_trace *trace,
		       const struct eeg_segment *segment)
{
	if (segment->edge_count)
		eeg_list_add(members,
			     (struct eeg_member){
				     { (uint64_t)segment->amount, segment->from,
				       segment->edges->track, segment->site },
				     trace->threads.rows[segment->edges->track]
					     .process,
				     segment->flags & EEG_SEGMENT_OPEN ?
					     INT64_MAX :
					     segment->to,
				     segment->edges->ts });
}

bool eeg_next_meeting(struct eeg_track *meetings, int64_t from, int64_t to,
		      eeg_members *members)
{
	members->count = 0;
	while (!members->count && eeg_track_next_in(meetings, from, to)) {
		const struct decoded *chunk = chunk_of(meetings);
		const struct eeg_segment *all = chunk->segments.items;
		uint32_t at = meetings->index - 1;

		while (at && (all[at].flags & EEG_SEGMENT_CONTINUES))
			at--;
		do
			add_member(members, meetings->graph->trace, &all[at++]);
		while (at < chunk->segments.count &&
		       (all[at].flags & EEG_SEGMENT_CONTINUES));
		meetings->index = at;
	}
	return members->count;
}

/* One that has yet to communicate is known by its ops, unless it is a rank's
 * launcher or worker. */
bool eeg_is_rank_beside(const struct eeg_kinship *kinship, eeg_ref process,
			eeg_ref member)
{
	const struct eeg_process *rows = kinship->trace->processes.rows;
	const struct eeg_life *lives = kinship->trace->lives.rows;
	eeg_ref parent = kinship->of[process].parent;

	if (rows[process].run != rows[member].run || rows[process].left_out)
		return false;
	if (lives[process].traits & EEG_TRAIT_COMMUNICATES)
		return true;
	return (lives[process].traits & EEG_TRAIT_RUNS_OPS) &&
	       rows[process].name == rows[member].name &&
	       process != kinship->of[member].parent &&
	       (parent == kinship->of[member].parent ||
		!(lives[parent].traits & EEG_TRAIT_RUNS_OPS));
}
