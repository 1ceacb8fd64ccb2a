/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/tile.h"

#include <inttypes.h>
#include <math.h>

#include "tools/analysis/stacks.h"
#include "tools/render/words.h"
#include "tools/view/lane.h"
#include "tools/view/samples.h"

#define PATH_LANE (EEG_KERNEL_LANE + 1)
#define LANES (PATH_LANE + 1)

struct row {
	struct eeg_lane *lanes[LANES];
	struct eeg_lane
		lives; /* of a group's threads, which its shares are of */
};

struct painter {
	struct eeg_scene *scene;
	const struct eeg_tile_query *query;
	struct eeg_columns columns;
	struct row *rows;
	/* By thread; each is NULL if no such row is wanted. */
	struct route {
		struct row *own;
		struct row *groups[2];
	} * routes;
	struct eeg_map by_name; /* to an index, plus one */
	bool *hosts;
};

static uint64_t key_of(struct eeg_row row)
{
	return row.id << 24 | row.cpu << 8 | row.type;
}

static struct row *row_named(const struct painter *painter, struct eeg_row name)
{
	uint64_t index = eeg_map_get(&painter->by_name, key_of(name));

	return index ? &painter->rows[index - 1] : NULL;
}

static void find_routes(struct painter *painter)
{
	const struct eeg_trace *trace = painter->scene->trace;

	for (size_t i = 0; i < painter->query->rows.count; i++) {
		struct eeg_row row = painter->query->rows.items[i];

		eeg_map_put(&painter->by_name, key_of(row), i + 1);
		if (row.type == EEG_ROW_CPU)
			painter->hosts[row.id] = true;
	}
	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_extent_of_thread *extent =
			&painter->scene->threads[row];
		eeg_ref host = eeg_process_of(trace, row)->host;
		struct route *route = &painter->routes[row];

		if (!extent->is_shown)
			continue;
		route->own = row_named(
			painter, (struct eeg_row){ EEG_ROW_THREAD, row, 0 });
		if (!trace->threads.rows[row].device) {
			route->groups[0] = row_named(
				painter,
				(struct eeg_row){
					EEG_ROW_PROCESS,
					trace->threads.rows[row].process, 0 });
			route->groups[1] = row_named(
				painter,
				(struct eeg_row){ EEG_ROW_HOST, host, 0 });
		}
		painter->hosts[host] |=
			route->own || route->groups[0] || route->groups[1];
		for (size_t i = 0; i < EEG_COUNT_OF(route->groups); i++)
			if (route->groups[i] &&
			    extent->last_ts >= painter->query->from_ts &&
			    extent->first_ts < eeg_tile_end(painter->query))
				eeg_lane_merge(
					&route->groups[i]->lives,
					&painter->columns,
					&(struct eeg_shape){
						.start_ns = extent->first_ts,
						.end_ns = extent->last_ts });
	}
}

static struct eeg_lane *lane_of(struct row *row, size_t number)
{
	if (!row->lanes[number])
		row->lanes[number] = eeg_alloc(1, sizeof(struct eeg_lane));
	return row->lanes[number];
}

static void add_by_kind(struct painter *painter, struct eeg_lane *lane,
			struct eeg_shape shape)
{
	if (!shape.is_crowd && shape.lane < EEG_CALL_LANES)
		shape.activity = eeg_shown_activity(painter->scene, shape.site,
						    shape.activity);
	eeg_lane_add(lane, &painter->columns, &shape);
}

static void take_shape(void *context, const struct eeg_shape *shape)
{
	struct painter *painter = context;
	const struct route *route = &painter->routes[shape->thread];

	if (shape->lane >= EEG_CPU_LANES) {
		struct row *cpu = row_named(
			painter,
			(struct eeg_row){ EEG_ROW_CPU,
					  eeg_process_of(painter->scene->trace,
							 shape->thread)
						  ->host,
					  shape->lane - EEG_CPU_LANES });

		if (cpu && painter->scene->threads[shape->thread].is_shown)
			eeg_lane_add(lane_of(cpu, 0), &painter->columns, shape);
		return;
	}
	if (route->own && shape->lane <= EEG_KERNEL_LANE)
		add_by_kind(painter, lane_of(route->own, shape->lane), *shape);
	if (shape->lane >= EEG_CALL_LANES ||
	    shape->activity == EEG_ACTIVITY_SPAN ||
	    shape->activity == EEG_ACTIVITY_OUTSIDE)
		return;
	for (size_t i = 0; i < EEG_COUNT_OF(route->groups); i++)
		if (route->groups[i])
			eeg_lane_merge(lane_of(route->groups[i], 0),
				       &painter->columns, shape);
}

size_t eeg_step_after(const struct eeg_study *study, int64_t ts)
{
	size_t low = 0, high = study->chain.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct eeg_path_step *step = &study->chain.items[middle];

		if (step->ts + step->dur <= ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A thread's own row shows only when it is on the path, and not why. */
static void underline(struct eeg_lane *lane, const struct eeg_columns *columns,
		      const struct eeg_shape *step)
{
	if (lane->singles.count &&
	    eeg_list_last(&lane->singles)->end_ns == step->start_ns)
		eeg_list_last(&lane->singles)->end_ns = step->end_ns;
	else
		eeg_lane_add(lane, columns, step);
}

static void take_path(struct painter *painter, const struct eeg_study *study)
{
	struct row *whole =
		row_named(painter, (struct eeg_row){ EEG_ROW_PATH, 0, 0 });

	for (size_t i = eeg_step_after(study, painter->query->from_ts);
	     i < study->chain.count &&
	     study->chain.items[i].ts < eeg_tile_end(painter->query);
	     i++) {
		const struct eeg_path_step *step = &study->chain.items[i];
		const struct route *route = &painter->routes[step->thread];
		struct row *rows[] = { route->own, route->groups[0],
				       route->groups[1] };
		struct eeg_shape shape = { .start_ns = step->ts,
					   .end_ns = step->ts + step->dur,
					   .site = step->cause >>
						   EEG_STEP_ACTIVITY_BITS,
					   .thread = step->thread,
					   .activity = (uint8_t)step->cause };

		if (whole)
			eeg_lane_add(lane_of(whole, PATH_LANE),
				     &painter->columns, &shape);
		for (size_t row = 0; row < EEG_COUNT_OF(rows); row++)
			if (rows[row])
				underline(lane_of(rows[row], PATH_LANE),
					  &painter->columns, &shape);
	}
}

static void put_row(struct eeg_json *json, struct painter *painter,
		    size_t index, bool *used_sites)
{
	struct eeg_row name = painter->query->rows.items[index];
	struct row *row = &painter->rows[index];

	eeg_json_open_array(json, eeg_short_format(name.type == EEG_ROW_CPU ?
							   "%c%" PRIu64 ".%u" :
							   "%c%" PRIu64,
						   name.type, name.id, name.cpu)
					  .text);
	eeg_lane_settle(&row->lives);
	for (size_t number = 0; number < LANES; number++) {
		struct eeg_lane *lane = row->lanes[number];

		if (!lane)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_uint(json, "lane", number);
		eeg_lane_settle(lane);
		eeg_put_lane(json, lane, &painter->columns,
			     number == PATH_LANE ? NULL : &row->lives);
		eeg_json_close_object(json);
		eeg_for_each(shape, &lane->singles) {
			if (number == PATH_LANE)
				break;
			used_sites[shape->site] = true;
			if (painter->query->ids)
				eeg_list_add(painter->query->ids, shape->index);
		}
		eeg_lane_free(lane);
		free(lane);
	}
	eeg_lane_free(&row->lives);
	eeg_json_close_array(json);
}

static void put_sites(struct eeg_json *json, const struct eeg_trace *trace,
		      const bool *used)
{
	eeg_json_open_object(json, "sites");
	for (eeg_ref site = 0; site < trace->sites.count; site++) {
		if (!used[site])
			continue;
		eeg_json_open_object(json,
				     eeg_short_format("%" PRIu64, site).text);
		eeg_json_text(json, "name", eeg_site_name(trace, site));
		eeg_json_words(
			json, "caller",
			eeg_stack_words(trace, trace->sites.rows[site].stack));
		eeg_json_close_object(json);
	}
	eeg_json_close_object(json);
}

void eeg_put_tile(struct eeg_json *json, struct eeg_scene *scene,
		  const struct eeg_tile_query *query)
{
	const struct eeg_trace *trace = scene->trace;
	struct painter painter = {
		.scene = scene,
		.query = query,
		.columns = { query->from_ts, query->column_ns,
			     1 / (double)query->column_ns, query->columns,
			     query->lane_limit, query->as_steps },
		.rows = eeg_alloc(query->rows.count, sizeof(*painter.rows)),
		.routes = eeg_alloc(trace->threads.count,
				    sizeof(*painter.routes)),
		.hosts = eeg_alloc(trace->hosts.count, sizeof(bool)),
	};
	bool *used_sites = eeg_alloc(trace->sites.count, sizeof(bool));
	int64_t blur_ns, sample_blur_ns;

	find_routes(&painter);
	blur_ns = eeg_zoom_into(
		scene->zoom,
		&(struct eeg_zoom_query){ query->from_ts, eeg_tile_end(query),
					  painter.hosts, query->budget,
					  take_shape, &painter });
	take_path(&painter, query->path);
	eeg_json_int(json, "from", query->from_ts);
	eeg_json_int(json, "to", eeg_tile_end(query));
	eeg_json_int(json, "column_ns", query->column_ns);
	sample_blur_ns = eeg_put_samples(json, scene, query);
	eeg_json_int(json, "blur_ns", EEG_MAX(blur_ns, sample_blur_ns));
	eeg_json_open_object(json, "rows");
	for (size_t i = 0; i < query->rows.count; i++)
		put_row(json, &painter, i, used_sites);
	eeg_json_close_object(json);
	put_sites(json, trace, used_sites);
	eeg_map_free(&painter.by_name);
	free(used_sites);
	free(painter.hosts);
	free(painter.routes);
	free(painter.rows);
}
