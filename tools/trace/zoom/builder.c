/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/zoom/builder.h"

/* A summary aims at one shape for so many of a block's. */
#define FIRST_REDUCTION 32
#define PIECE (EEG_SECTION_MAX / 2)

/* What the next summary of a level will be made from. */
struct level {
	eeg_shapes shapes;
	uint64_t first_event;
	int64_t first_ns;
	size_t parts;
	size_t made; /* summaries, for this host */
};

struct eeg_zoom_builder {
	eeg_section_sink *sink;
	void *context;
	struct eeg_placer *placer;
	eeg_ref host;
	uint64_t events;
	uint64_t block;
	int64_t latest_start_ns;
	struct level levels[EEG_ZOOM_LEVELS + 1];
	/* For each lane and activity, the shape that is being gathered. */
	eeg_shapes gathering;
	EEG_LIST(uint32_t) slots; /* by shape, an index into that */
	uint8_t raw[PIECE + EEG_SHAPE_MAX];
};

struct eeg_zoom_builder *eeg_zoom_builder_new(const struct eeg_trace *trace,
					      eeg_section_sink *sink,
					      void *context)
{
	struct eeg_zoom_builder *builder = eeg_alloc(1, sizeof(*builder));

	builder->sink = sink;
	builder->context = context;
	builder->placer = eeg_placer_new(trace);
	return builder;
}

void eeg_zoom_add_event(struct eeg_zoom_builder *builder,
			const struct eeg_event *event)
{
	builder->latest_start_ns = event->start_ns;
	eeg_place_event(builder->placer, event, builder->events++,
			builder->block, &builder->levels->shapes);
}

static void deal_slots(struct eeg_zoom_builder *builder,
		       const eeg_shapes *shapes)
{
	struct eeg_map slots = { 0 };

	builder->gathering.count = builder->slots.count = 0;
	eeg_list_reserve(&builder->slots, shapes->count);
	eeg_for_each(shape, shapes) {
		uint64_t key = (uint64_t)shape->thread << 24 |
			       (uint64_t)shape->lane << 8 | shape->activity;
		uint64_t slot = eeg_map_get(&slots, key);

		if (!slot) {
			eeg_list_add(&builder->gathering,
				     (struct eeg_shape){ .is_crowd = true });
			eeg_map_put(&slots, key,
				    slot = builder->gathering.count);
		}
		builder->slots.items[builder->slots.count++] =
			(uint32_t)slot - 1;
	}
	eeg_map_free(&slots);
}

static void let_out(struct eeg_shape *gathered, eeg_shapes *out)
{
	if (eeg_shape_count(gathered))
		eeg_list_add(out, *gathered);
	*gathered = (struct eeg_shape){ .is_crowd = true };
}

static void reduce(struct eeg_zoom_builder *builder, const struct level *level,
		   size_t reduction, eeg_shapes *out)
{
	const eeg_shapes *shapes = &level->shapes;
	int64_t width;

	deal_slots(builder, shapes);
	width = (builder->latest_start_ns - level->first_ns) /
			(int64_t)(shapes->count /
					  (reduction *
						   builder->gathering.count +
					   1) +
				  1) +
		1;
	for (size_t i = 0; i < shapes->count; i++) {
		const struct eeg_shape *shape = &shapes->items[i];
		struct eeg_shape *gathered =
			&builder->gathering.items[builder->slots.items[i]];

		if (shape->end_ns - shape->start_ns >= width ||
		    shape->start_ns < level->first_ns ||
		    shape->end_ns > builder->latest_start_ns ||
		    (shape->needs_earlier && level == builder->levels)) {
			let_out(gathered, out);
			eeg_list_add(out, *shape);
		} else if (!eeg_shape_count(gathered) ||
			   shape->end_ns - gathered->start_ns > width) {
			let_out(gathered, out);
			*gathered = *shape;
		} else {
			gathered->busy_ns = eeg_shape_busy_ns(gathered) +
					    eeg_shape_busy_ns(shape);
			gathered->count = eeg_shape_count(gathered) +
					  eeg_shape_count(shape);
			gathered->is_crowd = true;
			gathered->start_ns =
				EEG_MIN(gathered->start_ns, shape->start_ns);
			gathered->end_ns =
				EEG_MAX(gathered->end_ns, shape->end_ns);
		}
	}
	eeg_for_each(gathered, &builder->gathering)
		let_out(gathered, out);
}

static void write_summary(struct eeg_zoom_builder *builder,
			  const struct level *level, size_t next)
{
	const eeg_shapes *shapes = &level[1].shapes;

	do {
		struct eeg_section section = {
			.type = EEG_SECTION_FIRST_ZOOM +
				(uint32_t)(level - builder->levels),
			.host = builder->host,
			.first = level->first_event,
			.first_ns = level->first_ns,
			.last_ns = builder->latest_start_ns,
		};
		uint8_t *out = builder->raw;
		int64_t previous_ns = 0;

		for (; next < shapes->count && out < builder->raw + PIECE;
		     next++) {
			const struct eeg_shape *shape = &shapes->items[next];

			out = eeg_put_shape(out, shape, &previous_ns);
			section.first_ns =
				EEG_MIN(section.first_ns, shape->start_ns);
			section.last_ns =
				EEG_MAX(section.last_ns, shape->end_ns);
			section.count++;
		}
		section.raw_size = (uint32_t)(out - builder->raw);
		builder->sink(builder->context, &section, builder->raw);
	} while (next < shapes->count);
}

static void summarise(struct eeg_zoom_builder *builder, struct level *level)
{
	struct level *above = level + 1;
	size_t first = above->shapes.count;

	reduce(builder, level,
	       level == builder->levels ? FIRST_REDUCTION : EEG_ZOOM_FAN,
	       &above->shapes);
	write_summary(builder, level, first);
	if (!above->parts++) {
		above->first_event = level->first_event;
		above->first_ns = level->first_ns;
	}
	level->shapes.count = level->parts = 0;
	level->made++;
}

void eeg_zoom_end_block(struct eeg_zoom_builder *builder,
			const struct eeg_section *block)
{
	struct level *level = builder->levels;

	builder->host = block->host;
	level->first_event = block->first;
	level->first_ns = block->first_ns;
	do
		summarise(builder, level++);
	while (level < builder->levels + EEG_ZOOM_LEVELS &&
	       level->parts == EEG_ZOOM_FAN);
	builder->block = builder->events;
}

void eeg_zoom_end_host(struct eeg_zoom_builder *builder)
{
	for (size_t i = 1;
	     i < EEG_ZOOM_LEVELS && builder->levels[i - 1].made > 1; i++)
		if (builder->levels[i].parts)
			summarise(builder, &builder->levels[i]);
	for (size_t i = 0; i <= EEG_ZOOM_LEVELS; i++)
		builder->levels[i].shapes.count = builder->levels[i].parts =
			builder->levels[i].made = 0;
	builder->events = builder->block = 0;
}

void eeg_zoom_builder_free(struct eeg_zoom_builder *builder)
{
	for (size_t i = 0; i <= EEG_ZOOM_LEVELS; i++)
		eeg_list_free(&builder->levels[i].shapes);
	eeg_list_free(&builder->gathering);
	eeg_list_free(&builder->slots);
	eeg_placer_free(builder->placer);
	free(builder);
}
