/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/routes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "tools/render/event.h"
#include "tools/render/show.h"
#include "tools/view/arrows.h"
#include "tools/view/search.h"

#define ROWS_MAX 512
#define LANE_EVENTS 600
#define SAMPLES_MAX 24000
/* Events and shapes that one zoom may read, for each unit of effort. */
#define BUDGET 600000
#define EFFORT_MAX 8

static void complain(struct eeg_request *request, char *complaint)
{
	free(request->complaint);
	request->complaint = complaint;
}

/* One that is missing or wrong is `least`; only the second is a complaint. */
static int64_t number(struct eeg_request *request, const char *name,
		      int64_t least, int64_t most)
{
	const char *text = request->parameter(request->connection, name);
	int64_t value;
	char *end;

	if (!text)
		return least;
	errno = 0;
	value = strtoll(text, &end, 10);
	if (*text && !*end && !errno && value >= least && value <= most)
		return value;
	complain(request, eeg_format("%s must be a whole number from %" PRId64
				     " to %" PRId64,
				     name, least, most));
	return least;
}

static size_t rows_of_type(const struct eeg_trace *trace, int type)
{
	switch (type) {
	case EEG_ROW_PATH:
		return 1;
	case EEG_ROW_HOST:
	case EEG_ROW_CPU:
		return trace->hosts.count;
	case EEG_ROW_PROCESS:
		return trace->processes.count;
	case EEG_ROW_THREAD:
		return trace->threads.count;
	default:
		return 0;
	}
}

static eeg_rows take_rows(struct eeg_request *request,
			  const struct eeg_trace *trace)
{
	const char *text = request->parameter(request->connection, "rows");
	eeg_rows rows = { 0 };

	while (text && *text) {
		char *end;
		struct eeg_row row = { (enum eeg_row_type)text[0],
				       strtoull(text + 1, &end, 10), 0 };

		if (row.type == EEG_ROW_CPU && *end == '.')
			row.cpu = (uint16_t)strtoul(end + 1, &end, 10);
		if (row.id >= rows_of_type(trace, text[0]) ||
		    (*end && *end != ',') || rows.count == ROWS_MAX) {
			complain(request, eeg_format("rows must name at most "
						     "%d rows of this trace",
						     ROWS_MAX));
			break;
		}
		eeg_list_add(&rows, row);
		text = end + (*end == ',');
	}
	return rows;
}

static struct eeg_study *study_asked_for(struct eeg_viewer *viewer,
					 struct eeg_request *request,
					 bool may_start)
{
	int64_t from = number(request, "range_from", 0, EEG_TIME_LIMIT),
		to = number(request, "range_to", 0, EEG_TIME_LIMIT);
	struct eeg_study *study;

	if (to && to <= from)
		complain(request,
			 eeg_format("range_to must be later than range_from"));
	if (!to || request->complaint)
		return &viewer->whole;
	for (study = viewer->ranges; study < viewer->ranges + EEG_RANGE_STUDIES;
	     study++) {
		if (study->from_ts == from && study->to_ts == to) {
			eeg_study_update(study, false);
			return study;
		}
	}
	if (!may_start)
		return &viewer->whole;
	study = &viewer->ranges[viewer->ranges_started++ % EEG_RANGE_STUDIES];
	eeg_study_free(study);
	eeg_study_start(study, viewer->scene, from, to);
	return study;
}

static void answer_outline(struct eeg_json *json, struct eeg_viewer *viewer,
			   struct eeg_request *request)
{
	(void)request;
	eeg_put_outline(json, NULL, viewer->scene);
}

static void answer_study(struct eeg_json *json, struct eeg_viewer *viewer,
			 struct eeg_request *request)
{
	eeg_put_study(json, NULL, study_asked_for(viewer, request, true));
}

static void answer_tile(struct eeg_json *json, struct eeg_viewer *viewer,
			struct eeg_request *request)
{
	struct eeg_tile_query query = {
		.from_ts = number(request, "from", -EEG_TIME_LIMIT,
				  EEG_TIME_LIMIT),
		.column_ns = number(request, "column_ns", 1,
				    EEG_TIME_LIMIT / EEG_TILE_COLUMNS_MAX),
		.columns = (size_t)number(request, "columns", 1,
					  EEG_TILE_COLUMNS_MAX),
		.rows = take_rows(request, viewer->scene->trace),
		.budget = BUDGET *
			  (uint64_t)number(request, "effort", 1, EFFORT_MAX),
		.lane_limit = LANE_EVENTS,
		.sample_limit = SAMPLES_MAX,
		.path = study_asked_for(viewer, request, false),
	};

	if (!request->complaint) {
		eeg_json_open_object(json, NULL);
		eeg_put_tile(json, viewer->scene, &query);
		eeg_put_arrows(json, viewer->scene->trace, viewer->scene,
			       &query);
		eeg_put_delays(json, &query);
		eeg_json_close_object(json);
	}
	eeg_list_free(&query.rows);
}

static const struct eeg_event *event_asked_for(struct eeg_viewer *viewer,
					       struct eeg_request *request)
{
	const struct eeg_event *event =
		eeg_seeker_find(&viewer->scene->seeker,
				(uint64_t)number(request, "id", 0, INT64_MAX));

	return event && viewer->scene->threads[event->thread].is_shown ? event :
									 NULL;
}

void eeg_put_viewed_event(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_event *event)
{
	eeg_put_event_fields(json, trace, event);
	eeg_json_uint(json, "row", event->thread);
	eeg_json_uint(json, "site", event->site);
}

static void answer_event(struct eeg_json *json, struct eeg_viewer *viewer,
			 struct eeg_request *request)
{
	const struct eeg_event *event = event_asked_for(viewer, request);
	const struct eeg_trace *trace = viewer->scene->trace;

	if (!event) {
		eeg_json_null(json, NULL);
		return;
	}
	eeg_json_open_object(json, NULL);
	eeg_put_viewed_event(json, trace, event);
	eeg_put_site_stack(json, trace, event->site);
	eeg_put_links_of(json, viewer->scene->trace, event);
	eeg_json_close_object(json);
}

static void answer_cause(struct eeg_json *json, struct eeg_viewer *viewer,
			 struct eeg_request *request)
{
	const struct eeg_event *event = event_asked_for(viewer, request);
	struct eeg_link link;

	if (event && eeg_find_last_link(viewer->scene->trace, event, &link))
		eeg_put_arrow(json, &link);
	else
		eeg_json_null(json, NULL);
}

static void answer_search(struct eeg_json *json, struct eeg_viewer *viewer,
			  struct eeg_request *request)
{
	struct eeg_search search = {
		.text = request->parameter(request->connection, "text"),
		.backwards = number(request, "backwards", 0, 1),
		.ts = number(request, "ts", -EEG_TIME_LIMIT, EEG_TIME_LIMIT),
		.id = (uint64_t)number(request, "id", 0, INT64_MAX),
		.skip = (size_t)number(request, "skip", 0, INT32_MAX),
	};

	if (!search.text || !*search.text)
		complain(request, eeg_format("text is missing"));
	else if (!request->complaint)
		eeg_put_search(json, viewer->scene, &search);
}

static const struct {
	const char *name;
	void (*answer)(struct eeg_json *json, struct eeg_viewer *viewer,
		       struct eeg_request *request);
} routes[] = {
	{ "api/outline", answer_outline }, { "api/study", answer_study },
	{ "api/tile", answer_tile },	   { "api/event", answer_event },
	{ "api/cause", answer_cause },	   { "api/search", answer_search },
};

bool eeg_answer(FILE *out, struct eeg_viewer *viewer,
		struct eeg_request *request)
{
	eeg_study_update(&viewer->whole, false);
	for (size_t i = 0; i < EEG_COUNT_OF(routes); i++) {
		if (!strcmp(routes[i].name, request->route)) {
			routes[i].answer(&(struct eeg_json){ .out = out },
					 viewer, request);
			return true;
		}
	}
	return false;
}

void eeg_viewer_free(struct eeg_viewer *viewer)
{
	eeg_study_free(&viewer->whole);
	for (size_t i = 0; i < EEG_RANGE_STUDIES; i++)
		eeg_study_free(&viewer->ranges[i]);
}
