/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Two grids bound the work. Of the samples in one slot, one is chosen at random
 * and stands for all. And only a chunk that crosses into another grain is read;
 * those after it in that grain are filled with samples drawn from it.
 *
 *   grains   |               |               |
 *   chunks  [read][ ][ ][ ][read][ ][ ][ ][read]
 */
#include "tools/view/samples.h"

#include <inttypes.h>

#include "tools/analysis/functions.h"
#include "tools/analysis/stacks.h"
#include "tools/render/words.h"

/* Of a tile's budget, what one chunk costs. */
#define CHUNK_COST 3000
/* The page joins samples that are this many of their lengths apart. */
#define REACH 8

struct slot {
	int64_t from;
	int64_t to;
	eeg_ref site;
	uint64_t count;
};

struct thinner {
	struct eeg_json *json;
	const struct eeg_trace *trace;
	int64_t slot_ns;
	int64_t grain_ns;
	bool has_skipped;
	struct eeg_map is_listed; /* by stack */
	EEG_LIST(eeg_ref) stacks;

	/* Of one thread. */
	int64_t from_ts;
	int64_t to_ts;
	int64_t sample_ns;
	struct slot slot;
	EEG_LIST(uint32_t) sites; /* of the chunk that was last read */
};

/* By time, so that the choice stays the same as the window moves. */
static uint64_t random_below(int64_t ts, uint64_t limit)
{
	uint64_t bits = (uint64_t)ts * 0x9e3779b97f4a7c15ULL;

	return ((bits ^ bits >> 32) * 0xd43a07be91c86f35ULL >> 32) % limit;
}

static void list_stack(struct thinner *thinner, eeg_ref stack)
{
	if (!stack || eeg_map_get(&thinner->is_listed, stack))
		return;
	eeg_map_put(&thinner->is_listed, stack, 1);
	eeg_list_add(&thinner->stacks, stack);
}

static void close_slot(struct thinner *thinner)
{
	struct slot *slot = &thinner->slot;
	eeg_ref stack = thinner->trace->sites.rows[slot->site].stack;

	if (!slot->count)
		return;
	eeg_json_int(thinner->json, NULL, slot->from);
	eeg_json_int(thinner->json, NULL, slot->to - slot->from);
	eeg_json_uint(thinner->json, NULL, stack);
	eeg_json_uint(thinner->json, NULL, slot->count);
	list_stack(thinner, stack);
	slot->count = 0;
}

static void add(struct thinner *thinner, struct slot next)
{
	struct slot *slot = &thinner->slot;

	if (next.to < thinner->from_ts || next.to >= thinner->to_ts)
		return;
	next.to = EEG_MAX(next.to, slot->to);
	if (next.to / thinner->slot_ns != slot->to / thinner->slot_ns)
		close_slot(thinner);
	if (!slot->count)
		slot->from = EEG_MAX(next.from, slot->to);
	slot->to = next.to;
	slot->count += next.count;
	if (random_below(next.to, slot->count) < next.count)
		slot->site = next.site;
}

static void read_chunk(struct thinner *thinner, struct eeg_track chunk)
{
	const struct eeg_segment *sample;

	thinner->sites.count = 0;
	while ((sample = eeg_track_next(&chunk))) {
		eeg_list_add(&thinner->sites, sample->site);
		add(thinner, (struct slot){ sample->to - thinner->sample_ns,
					    sample->to, sample->site, 1 });
	}
}

static void imitate_chunk(struct thinner *thinner, const struct eeg_chunk *row)
{
	uint64_t count = thinner->sites.count,
		 parts = EEG_MIN(
			 (uint64_t)((row->to - row->from) / thinner->slot_ns) +
				 1,
			 count);
	int64_t step = (row->to - row->from) / (int64_t)parts;

	thinner->has_skipped = true;
	for (uint64_t i = 0; i < parts; i++) {
		int64_t from = row->from + step * (int64_t)i;

		add(thinner,
		    (struct slot){
			    from, from + step,
			    thinner->sites.items[random_below(from, count)],
			    count / parts });
	}
}

static void put_thread(struct thinner *thinner, const struct eeg_scene *scene,
		       const struct eeg_tile_query *query, eeg_ref thread)
{
	struct eeg_track track = eeg_track_of(eeg_graph_of(scene->trace),
					      EEG_LAYER_SAMPLES, thread);
	int64_t ns = scene->charts[thread].sample_ns, read_grain = 0;

	thinner->sample_ns = ns;
	thinner->from_ts = EEG_MAX(query->from_ts - REACH * ns, scene->from_ts);
	thinner->to_ts =
		EEG_MIN(eeg_tile_end(query) + REACH * ns, scene->to_ts);
	thinner->slot =
		(struct slot){ .to = EEG_MAX(scene->threads[thread].first_ts,
					     scene->from_ts) };
	thinner->sites.count = 0;
	eeg_json_open_array(thinner->json,
			    eeg_short_format("%" PRIu64, thread).text);
	for (uint32_t chunk = track.first_chunk; chunk < track.end_chunk;
	     chunk++) {
		const struct eeg_chunk *row = &scene->trace->chunks.rows[chunk];

		if (row->to < thinner->from_ts || row->from >= thinner->to_ts)
			continue;
		/* A track's last chunk may be short. */
		if (thinner->sites.count && chunk + 1 < track.end_chunk &&
		    row->from >= 0 && row->from <= row->to &&
		    row->to / thinner->grain_ns == read_grain) {
			imitate_chunk(thinner, row);
		} else {
			read_chunk(thinner, eeg_chunk_of_track(track, chunk));
			read_grain = row->to / thinner->grain_ns;
		}
	}
	close_slot(thinner);
	eeg_json_close_array(thinner->json);
}

static void put_place(struct eeg_json *json, const struct eeg_trace *trace,
		      eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	eeg_json_open_array(
		json,
		eeg_short_format("%" PRIu64, trace->stacks.rows[stack].place)
			.text);
	while (eeg_frame_next(&walk)) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "function",
			      walk.named ? walk.function : "");
		eeg_json_text(json, "module", eeg_leaf_name(walk.module));
		eeg_json_text(json, "file", walk.file);
		eeg_json_uint(json, "line", walk.line);
		eeg_json_flag(json, "system",
			      eeg_is_system_module(walk.module));
		eeg_json_close_object(json);
		if (!walk.frame)
			break;
	}
	eeg_json_close_array(json);
}

static void put_stacks(struct thinner *thinner)
{
	const struct eeg_trace *trace = thinner->trace;
	struct eeg_json *json = thinner->json;
	struct eeg_map places = { 0 };

	eeg_json_open_object(json, "stacks");
	/* The list grows by their callers. */
	for (size_t i = 0; i < thinner->stacks.count; i++) {
		eeg_ref stack = thinner->stacks.items[i],
			caller = trace->stacks.rows[stack].caller;

		if (caller >= stack || eeg_is_start_up(trace, caller))
			caller = 0;
		list_stack(thinner, caller);
		eeg_json_open_array(json,
				    eeg_short_format("%" PRIu64, stack).text);
		eeg_json_uint(json, NULL, caller);
		eeg_json_uint(json, NULL, trace->stacks.rows[stack].place);
		eeg_json_close_array(json);
	}
	eeg_json_close_object(json);
	eeg_json_open_object(json, "places");
	eeg_for_each(stack, &thinner->stacks) {
		if (eeg_map_get(&places, trace->stacks.rows[*stack].place))
			continue;
		eeg_map_put(&places, trace->stacks.rows[*stack].place, 1);
		put_place(json, trace, *stack);
	}
	eeg_json_close_object(json);
	eeg_map_free(&places);
}

static bool has_chart(const struct eeg_scene *scene, const struct eeg_row *row)
{
	return row->type == EEG_ROW_THREAD &&
	       scene->threads[row->id].is_shown &&
	       scene->charts[row->id].samples;
}

/* A power of two, so that the grid does not move with every zoom. */
static int64_t grid_for(int64_t length, uint64_t cells)
{
	int64_t ns = 1;

	while (ns < length / (int64_t)EEG_MAX(cells, 1))
		ns *= 2;
	return ns;
}

int64_t eeg_put_samples(struct eeg_json *json, const struct eeg_scene *scene,
			const struct eeg_tile_query *query)
{
	struct thinner thinner = { .json = json, .trace = scene->trace };
	int64_t length = eeg_tile_end(query) - query->from_ts;
	uint64_t charts = 0;

	eeg_for_each(row, &query->rows)
		charts += has_chart(scene, row);
	charts = EEG_MAX(charts, 1);
	thinner.slot_ns = grid_for(length, query->sample_limit / charts);
	thinner.grain_ns =
		grid_for(length, query->budget / CHUNK_COST / charts);
	eeg_json_open_object(json, "samples");
	eeg_for_each(row, &query->rows)
		if (has_chart(scene, row))
			put_thread(&thinner, scene, query, row->id);
	eeg_json_close_object(json);
	put_stacks(&thinner);
	eeg_map_free(&thinner.is_listed);
	eeg_list_free(&thinner.stacks);
	eeg_list_free(&thinner.sites);
	return thinner.has_skipped ? thinner.grain_ns : 0;
}
