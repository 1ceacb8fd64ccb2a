/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/page.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "tools/render/show.h"
#include "tools/render/words.h"
#include "tools/view/arrows.h"
#include "tools/view/assets.h"
#include "tools/view/routes.h"

/* A window with more events keeps only those that can be seen singly. */
#define EVENTS_MAX 100000
#define CELLS_MAX 200000
#define SAMPLES_MAX 200000
#define COLUMNS_MIN 100
#define BUDGET 20000000
/* Less JSON than this stays as text, which can be searched. */
#define PLAIN_MAX (1 << 20)

static const char policy[] =
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
	"'none'; script-src data: 'unsafe-inline'; style-src data:; img-src "
	"data:\">\n";

static eeg_rows all_rows(const struct eeg_scene *scene)
{
	const struct eeg_trace *trace = scene->trace;
	struct eeg_map listed = { 0 };
	eeg_rows rows = { 0 };

	eeg_list_add(&rows, (struct eeg_row){ EEG_ROW_PATH, 0, 0 });
	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		eeg_ref process = trace->threads.rows[row].process;

		if (!scene->threads[row].is_shown)
			continue;
		eeg_list_add(&rows, (struct eeg_row){ EEG_ROW_THREAD, row, 0 });
		eeg_list_entry(&rows, &listed, process,
			       (struct eeg_row){ EEG_ROW_PROCESS, process, 0 })
			->cpu = 0;
	}
	for (eeg_ref host = 1; host < trace->hosts.count; host++) {
		eeg_list_add(&rows, (struct eeg_row){ EEG_ROW_HOST, host, 0 });
		for (unsigned cpu = 0; cpu < scene->cpus[host]; cpu++)
			eeg_list_add(&rows, (struct eeg_row){ EEG_ROW_CPU, host,
							      cpu });
	}
	eeg_map_free(&listed);
	return rows;
}

struct census {
	const struct eeg_scene *scene;
	uint64_t events;
};

static void count_shape(void *context, const struct eeg_shape *shape)
{
	struct census *census = context;

	if (census->scene->threads[shape->thread].is_shown &&
	    shape->lane < EEG_CPU_LANES)
		census->events += eeg_shape_count(shape);
}

static bool holds_every_event(struct eeg_scene *scene)
{
	struct census census = { scene, 0 };

	return !eeg_zoom_into(scene->zoom,
			      &(struct eeg_zoom_query){
				      scene->from_ts, scene->to_ts, NULL,
				      BUDGET, count_shape, &census }) &&
	       census.events <= EVENTS_MAX;
}

static int compare_ids(const void *left, const void *right)
{
	return EEG_ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void put_events(struct eeg_json *json, struct eeg_scene *scene,
		       eeg_ids *ids, struct eeg_map *kept)
{
	const struct eeg_trace *trace = scene->trace;
	bool *sites = eeg_alloc(trace->sites.count, sizeof(bool));
	struct eeg_event before = { 0 }, step;
	size_t listed = 0;

	eeg_list_sort(ids, compare_ids);
	eeg_json_open_array(json, "events");
	eeg_for_each(id, ids) {
		const struct eeg_event *event =
			eeg_seeker_find(&scene->seeker, *id);

		if (!event || eeg_map_get(kept, *id))
			continue;
		if (kept->count)
			eeg_json_break_line(json);
		eeg_json_open_object(json, NULL);
		/* Differences are short, and alike, and so pack well. */
		step = *event;
		step.id -= before.id;
		before.id = event->id;
		step.ts -= before.ts;
		/* The tile has the times of a span. */
		if (eeg_kind_is_span(event->kind) && !event->unfinished)
			step.ts = step.dur = 0;
		before.ts += step.ts;
		eeg_put_viewed_event(json, trace, &step);
		eeg_json_close_object(json);
		sites[event->site] = true;
		eeg_map_put(kept, *id, 1);
	}
	eeg_json_close_array(json);
	eeg_json_open_object(json, "stacks");
	for (eeg_ref site = 0; site < trace->sites.count; site++) {
		if (!sites[site])
			continue;
		if (listed++)
			eeg_json_break_line(json);
		eeg_put_stack_json(json,
				   eeg_short_format("%" PRIu64, site).text,
				   trace, trace->sites.rows[site].stack);
	}
	eeg_json_close_object(json);
	free(sites);
}

static void put_links(struct eeg_json *json, struct eeg_trace *trace,
		      const struct eeg_map *kept)
{
	eeg_links links = { 0 };

	eeg_json_open_array(json, "links");
	eeg_for_each_link_chunk(chunk, eeg_graph_of(trace)) {
		eeg_read_links(eeg_graph_of(trace), chunk, &links);
		eeg_for_each(link, &links)
			if (eeg_map_get(kept, link->to) &&
			    eeg_map_get(kept, link->from.id))
				eeg_put_arrow(json, link);
	}
	eeg_list_free(&links);
	eeg_json_close_array(json);
}

static void put_data(struct eeg_json *json, struct eeg_scene *scene,
		     struct eeg_study *study)
{
	eeg_ids ids = { 0 };
	struct eeg_tile_query query = { .from_ts = scene->from_ts,
					.rows = all_rows(scene),
					.budget = BUDGET,
					.sample_limit = SAMPLES_MAX,
					.as_steps = true,
					.path = study,
					.ids = &ids };
	bool is_whole = holds_every_event(scene);
	struct eeg_map kept = { 0 };

	query.columns =
		EEG_MAX(COLUMNS_MIN, EEG_MIN(CELLS_MAX / query.rows.count,
					     EEG_TILE_COLUMNS_MAX));
	query.column_ns =
		(scene->to_ts - scene->from_ts) / (int64_t)query.columns + 1;
	query.columns =
		(size_t)((scene->to_ts - scene->from_ts) / query.column_ns) + 1;
	query.lane_limit = is_whole ? SIZE_MAX : EVENTS_MAX / query.rows.count;
	eeg_json_open_object(json, NULL);
	eeg_json_bool(json, "is_whole", is_whole);
	eeg_put_outline(json, "outline", scene);
	eeg_put_study(json, "study", study);
	eeg_json_open_object(json, "tile");
	eeg_put_tile(json, scene, &query);
	eeg_put_delays(json, &query);
	eeg_json_close_object(json);
	put_events(json, scene, &ids, &kept);
	put_links(json, scene->trace, &kept);
	eeg_json_close_object(json);
	eeg_list_free(&query.rows);
	eeg_list_free(&ids);
	eeg_map_free(&kept);
}

/* A '<' can only be in a string, where its escape means the same to JSON. */
static void put_escaped(FILE *out, const char *json, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (json[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(json[i], out);
	}
}

/* Deflated, and then in base 64. */
static void put_packed(FILE *out, const char *json, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmno"
				     "pqrstuvwxyz0123456789+/";
	uLongf length = compressBound(size);
	uint8_t *bytes = eeg_alloc(length + 1, 1);

	compress2(bytes, &length, (const Bytef *)json, size,
		  Z_BEST_COMPRESSION);
	for (size_t bit = 0; bit < 8 * length; bit += 6)
		putc_unlocked(
			digits[(bytes[bit / 8] << 8 | bytes[bit / 8 + 1]) >>
				       (10 - bit % 8) &
			       63],
			out);
	free(bytes);
}

static void put_data_element(FILE *out, struct eeg_scene *scene,
			     struct eeg_study *study)
{
	char *json = NULL;
	size_t size;
	FILE *text = eeg_open_text(&json, &size);

	put_data(&(struct eeg_json){ .out = text }, scene, study);
	fclose(text);
	fprintf(out, "<script id=\"data\" type=\"application/%s\">",
		size < PLAIN_MAX ? "json" : "zlib");
	(size < PLAIN_MAX ? put_escaped : put_packed)(out, json, size);
	fputs("</script>\n", out);
	free(json);
}

/* A data: URL has no folder, so imports lose their "./" and go by the map. */
static void put_url(FILE *out, const struct eeg_asset *asset)
{
	fprintf(out, "\"data:%s;charset=utf-8,", eeg_asset_type(asset));
	for (const char *at = asset->text; *at; at++) {
		if (at > asset->text && !strncmp(at - 1, "\"./", 3))
			at += 2;
		fprintf(out,
			*at < ' ' || *at > '~' || strchr("\"#%&<>?\\", *at) ?
				"%%%02x" :
				"%c",
			(unsigned char)*at);
	}
	fputc('"', out);
}

static void put_import_map(struct eeg_json *json)
{
	size_t listed = 0;

	eeg_json_open_object(json, NULL);
	eeg_json_open_object(json, "imports");
	for (const struct eeg_asset *asset = eeg_assets; asset->name; asset++) {
		if (!strstr(asset->name, ".js"))
			continue;
		if (listed++)
			eeg_json_break_line(json);
		put_url(eeg_json_member(json, asset->name), asset);
	}
	eeg_json_close_object(json);
	eeg_json_close_object(json);
}

void eeg_put_page(FILE *out, struct eeg_scene *scene, struct eeg_study *study)
{
	const char *html = eeg_find_asset("index.html")->text;
	const char *style = strstr(html, "<link rel=\"stylesheet\""),
		   *body = strstr(html, "</head>");

	fprintf(out,
		"%.*s%s<link rel=\"stylesheet\" href=", (int)(style - html),
		html, policy);
	put_url(out, eeg_find_asset("style.css"));
	fputs(">\n<script type=\"importmap\">", out);
	put_import_map(&(struct eeg_json){ .out = out });
	fputs("</script>\n<script type=\"module\">import "
	      "\"main.js\";</script>\n",
	      out);
	put_data_element(out, scene, study);
	fputs(body, out);
}
