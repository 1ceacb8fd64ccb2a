/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/zoom/shape.h"

#include <string.h>

#define ACTIVITY_BITS 6

struct lanes {
	EEG_LIST(int64_t) ends; /* of the events that may still be open */
	int64_t on_cpu_since;
	uint64_t switch_block; /* that has its latest switch, plus one */
	uint64_t epoch;
};

struct eeg_placer {
	const struct eeg_trace *trace;
	struct lanes *threads;
	size_t thread_count;
	/* A copy, since a merge may add sites on other threads. */
	uint8_t *calls;
	size_t site_count;
	uint64_t epoch;
};

struct eeg_placer *eeg_placer_new(const struct eeg_trace *trace)
{
	struct eeg_placer *placer = eeg_alloc(1, sizeof(*placer));

	*placer = (struct eeg_placer){
		.trace = trace,
		.threads = eeg_alloc(trace->threads.count,
				     sizeof(*placer->threads)),
		.thread_count = trace->threads.count,
		.calls = eeg_alloc(trace->sites.count, 1),
		.site_count = trace->sites.count,
		.epoch = 1,
	};
	for (size_t site = 0; site < placer->site_count; site++)
		placer->calls[site] = (uint8_t)trace->sites.rows[site].call;
	return placer;
}

static struct lanes *lanes_of(struct eeg_placer *placer,
			      const struct eeg_shape *shape)
{
	struct lanes *lanes = &placer->threads[shape->thread];

	if (lanes->epoch != placer->epoch) {
		lanes->epoch = placer->epoch;
		lanes->ends.count = 0;
		lanes->on_cpu_since = shape->start_ns;
		lanes->switch_block = 0;
	}
	return lanes;
}

/* A switch names the CPU that its thread leaves, and so was running on. */
static void place_switch(struct lanes *lanes, const struct eeg_event *event,
			 struct eeg_shape off, uint64_t block,
			 eeg_shapes *shapes)
{
	struct eeg_shape on = off, ready = off;

	on.start_ns = lanes->on_cpu_since;
	on.end_ns = off.start_ns;
	on.lane = (uint16_t)(EEG_CPU_LANES + event->subject);
	on.activity = EEG_ACTIVITY_ON_CPU;
	on.needs_earlier = lanes->switch_block != block + 1;
	if (on.start_ns < on.end_ns &&
	    event->subject < EEG_LANE_LIMIT - EEG_CPU_LANES)
		eeg_list_add(shapes, on);
	lanes->on_cpu_since = off.end_ns;
	lanes->switch_block = block + 1;
	if (off.activity == EEG_ACTIVITY_BLOCKED && event->extra > 1 &&
	    event->extra <= (uint64_t)event->duration_ns) {
		off.end_ns = ready.start_ns =
			off.end_ns - (int64_t)(event->extra - 1);
		ready.activity = EEG_ACTIVITY_READY;
		eeg_list_add(shapes, ready);
	}
	eeg_list_add(shapes, off);
}

void eeg_place_event(struct eeg_placer *placer, const struct eeg_event *event,
		     uint64_t index, uint64_t block, eeg_shapes *shapes)
{
	struct eeg_shape *shape;
	struct lanes *lanes;

	if (!eeg_kind_is_shown(event->kind) || event->kind == EEG_KIND_SCHEDULE)
		return;
	eeg_list_reserve(shapes, 1);
	shape = &shapes->items[shapes->count];
	*shape = (struct eeg_shape){
		.start_ns = event->start_ns,
		.end_ns = event->start_ns + event->duration_ns,
		.index = index,
		.site = event->site,
		.thread = (uint32_t)event->thread,
		.lane = EEG_KERNEL_LANE,
		.activity = (uint8_t)eeg_activity_of(
			placer->trace, event,
			event->site < placer->site_count ?
				placer->calls[event->site] :
				0),
	};
	lanes = lanes_of(placer, shape);
	if (event->kind == EEG_KIND_OFF_CPU) {
		place_switch(lanes, event, *shape, block, shapes);
		return;
	}
	shapes->count++;
	if (eeg_kind_is_kernels(event->kind))
		return;
	while (lanes->ends.count &&
	       *eeg_list_last(&lanes->ends) <= shape->start_ns)
		lanes->ends.count--;
	shape->lane = (uint16_t)lanes->ends.count;
	if (event->duration_ns && lanes->ends.count < EEG_CALL_LANES - 1)
		eeg_list_add(&lanes->ends, shape->end_ns);
}

void eeg_placer_learn(struct eeg_placer *placer, const struct eeg_shape *shape)
{
	struct lanes *lanes;

	if (shape->is_crowd || shape->lane >= EEG_CALL_LANES - 1)
		return;
	lanes = lanes_of(placer, shape);
	while (lanes->ends.count <= shape->lane)
		eeg_list_add(&lanes->ends, INT64_MIN);
	lanes->ends.items[shape->lane] =
		EEG_MAX(lanes->ends.items[shape->lane], shape->end_ns);
}

void eeg_placer_forget(struct eeg_placer *placer)
{
	placer->epoch++;
}

void eeg_placer_free(struct eeg_placer *placer)
{
	for (size_t row = 0; row < placer->thread_count; row++)
		eeg_list_free(&placer->threads[row].ends);
	free(placer->threads);
	free(placer->calls);
	free(placer);
}

uint8_t *eeg_put_shape(uint8_t *out, const struct eeg_shape *shape,
		       int64_t *previous_ns)
{
	uint64_t place =
		(uint64_t)shape->lane << ACTIVITY_BITS | shape->activity;

	out = eeg_put_varint(out, shape->thread);
	out = eeg_put_varint(out, place << 2 | shape->needs_earlier << 1 |
					  shape->is_crowd);
	out = eeg_put_varint(out, eeg_zigzag(shape->start_ns - *previous_ns));
	out = eeg_put_varint(out, (uint64_t)(shape->end_ns - shape->start_ns));
	out = eeg_put_varint(out, shape->index);
	*previous_ns = shape->start_ns;
	return eeg_put_varint(out, shape->site);
}

bool eeg_get_shape(struct eeg_cursor *cur, struct eeg_shape *shape,
		   int64_t *previous_ns)
{
	uint64_t thread = eeg_cursor_varint(cur), bits = eeg_cursor_varint(cur);
	uint64_t lane = bits >> (2 + ACTIVITY_BITS),
		 activity = bits >> 2 & ((1 << ACTIVITY_BITS) - 1);

	shape->thread = (uint32_t)thread;
	shape->lane = (uint16_t)lane;
	shape->activity =
		(uint8_t)(activity < EEG_ACTIVITY_LIMIT ? activity :
							  EEG_ACTIVITY_UNKNOWN);
	shape->needs_earlier = bits & 2;
	shape->is_crowd = bits & 1;
	shape->start_ns = *previous_ns += eeg_unzigzag(eeg_cursor_varint(cur));
	shape->end_ns = shape->start_ns + (int64_t)eeg_cursor_varint(cur);
	shape->index = eeg_cursor_varint(cur);
	shape->site = eeg_cursor_varint(cur);
	return !cur->failed && lane < EEG_LANE_LIMIT &&
	       shape->start_ns >= -EEG_TIME_LIMIT &&
	       shape->start_ns <= shape->end_ns &&
	       shape->end_ns <= EEG_TIME_LIMIT;
}
