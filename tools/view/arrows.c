/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/arrows.h"

#define ARROWS_MAX 250
#define WINDOW_CHUNKS 8
#define EVENT_CHUNKS 128
#define EVENT_LINKS_MAX 20
#define DELAYS 8
/* A stay that is a smaller part of the window gets no arrow. */
#define DELAY_DIVISOR 100

enum end {
	DEPARTURE,
	ARRIVAL
};

/* The chunk that was read last. */
static eeg_links links;

static int64_t ts_of(const struct eeg_link *link, enum end end)
{
	return end == ARRIVAL ? eeg_arrival_of(link) : link->from.ts;
}

static bool reaches(const struct eeg_chunk *chunk, enum end end,
		    int64_t from_ts, int64_t to_ts)
{
	return end == ARRIVAL ? chunk->to >= from_ts && chunk->from <= to_ts :
				chunk->last_departure >= from_ts &&
					chunk->first_departure <= to_ts;
}

void eeg_put_arrow(struct eeg_json *json, const struct eeg_link *link)
{
	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "type",
		      link->was_queued ? "queued" : eeg_link_name(link->type));
	eeg_json_uint(json, "from", link->from.id);
	eeg_json_uint(json, "to", link->to);
	eeg_json_uint(json, "from_thread", link->from.thread);
	eeg_json_uint(json, "to_thread", link->to_thread);
	eeg_json_int(json, "ts", link->from.ts);
	eeg_json_int(json, "dur", link->delay_ns);
	eeg_json_close_object(json);
}

static bool lies_in(const struct eeg_link *link, enum end end, int64_t from,
		    int64_t to)
{
	return ts_of(link, end) >= from && ts_of(link, end) <= to;
}

/* False if there are too many. */
static bool gather(eeg_links *arrows, struct eeg_trace *trace,
		   const bool *threads, int64_t from, int64_t to)
{
	size_t arriving = 0, leaving = 0;

	eeg_for_each_link_chunk(chunk, eeg_graph_of(trace)) {
		if (reaches(chunk, ARRIVAL, from, to))
			arriving++;
		else if (!reaches(chunk, DEPARTURE, from, to) ||
			 ++leaving > WINDOW_CHUNKS)
			continue;
		if (arriving > WINDOW_CHUNKS || arrows->count > ARROWS_MAX)
			return false;
		eeg_read_links(eeg_graph_of(trace), chunk, &links);
		eeg_for_each(link, &links)
			if ((threads[link->from.thread] ||
			     threads[link->to_thread]) &&
			    (lies_in(link, ARRIVAL, from, to) ||
			     lies_in(link, DEPARTURE, from, to)))
				eeg_list_add(arrows, *link);
	}
	return arrows->count <= ARROWS_MAX;
}

void eeg_put_arrows(struct eeg_json *json, struct eeg_trace *trace,
		    const struct eeg_scene *scene,
		    const struct eeg_tile_query *query)
{
	bool *threads = eeg_alloc(scene->trace->threads.count, sizeof(bool));
	eeg_links arrows = { 0 };

	eeg_for_each(row, &query->rows)
		if (row->type == EEG_ROW_THREAD)
			threads[row->id] = true;
	if (gather(&arrows, trace, threads, query->from_ts,
		   eeg_tile_end(query))) {
		eeg_json_open_array(json, "arrows");
		eeg_for_each(link, &arrows)
			eeg_put_arrow(json, link);
		eeg_json_close_array(json);
	} else {
		eeg_json_null(json, "arrows");
	}
	eeg_list_free(&arrows);
	free(threads);
}

/* The path stays on one thread from ->since, leaves it at ->ts, and is under
 * way for ->dur. */
struct delay {
	int64_t since;
	int64_t ts;
	int64_t dur;
	uint32_t from_thread;
	uint32_t to_thread;
	int64_t weight; /* how much of that is in the window */
};

static void rank_delay(struct delay *longest, struct delay delay)
{
	for (size_t i = 0; i < DELAYS; i++) {
		struct delay other = longest[i];

		if (delay.weight > other.weight) {
			longest[i] = delay;
			delay = other;
		}
	}
}

static bool is_transit(const struct eeg_path_step *step)
{
	return (uint8_t)step->cause == EEG_ACTIVITY_MESSAGES ||
	       (uint8_t)step->cause == EEG_ACTIVITY_READY;
}

void eeg_put_delays(struct eeg_json *json, const struct eeg_tile_query *query)
{
	const struct eeg_path_step *steps = query->path->chain.items;
	size_t first = eeg_step_after(query->path, query->from_ts),
	       count = query->path->chain.count;
	int64_t end = eeg_tile_end(query), since;
	int64_t least_ns = EEG_MAX((end - query->from_ts) / DELAY_DIVISOR,
				   4 * query->path->grain_ns);
	struct delay longest[DELAYS] = { 0 };

	while (first && first < count &&
	       steps[first - 1].thread == steps[first].thread)
		first--;
	since = first < count ? steps[first].ts : 0;
	for (size_t i = first + 1; i < count && steps[i].ts < end; i++) {
		bool is_joined =
			steps[i - 1].ts + steps[i - 1].dur == steps[i].ts;
		struct delay delay = { since,
				       steps[i].ts,
				       is_transit(&steps[i]) ? steps[i].dur : 0,
				       steps[i - 1].thread,
				       steps[i].thread,
				       0 };

		delay.weight = EEG_MIN(delay.ts + delay.dur, end) -
			       EEG_MAX(since, query->from_ts);
		if (is_joined && delay.from_thread == delay.to_thread)
			continue;
		if (is_joined && delay.weight > least_ns)
			rank_delay(longest, delay);
		since = delay.ts + delay.dur;
	}
	eeg_json_open_array(json, "delays");
	for (size_t i = 0; i < DELAYS && longest[i].weight; i++) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "type", "delay");
		eeg_json_int(json, "since", longest[i].since);
		eeg_json_int(json, "ts", longest[i].ts);
		eeg_json_int(json, "dur", longest[i].dur);
		eeg_json_uint(json, "from_thread", longest[i].from_thread);
		eeg_json_uint(json, "to_thread", longest[i].to_thread);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

/* A link joins events at their starts or their ends. */
static bool may_touch(const struct eeg_chunk *chunk, enum end end,
		      const struct eeg_event *event)
{
	return reaches(chunk, end, event->ts, event->ts) ||
	       reaches(chunk, end, event->ts + event->dur,
		       event->ts + event->dur);
}

void eeg_put_links_of(struct eeg_json *json, struct eeg_trace *trace,
		      const struct eeg_event *event)
{
	eeg_json_open_array(json, "links");
	for (int end = ARRIVAL; end >= 0; end--) {
		size_t chunks = 0, listed = 0;

		eeg_for_each_link_chunk(chunk, eeg_graph_of(trace)) {
			if (!may_touch(chunk, end, event) ||
			    chunks++ >= EVENT_CHUNKS)
				continue;
			eeg_read_links(eeg_graph_of(trace), chunk, &links);
			eeg_for_each(link, &links)
				if ((end == ARRIVAL ?
					     link->to :
					     link->from.id) == event->id &&
				    listed++ < EVENT_LINKS_MAX)
					eeg_put_arrow(json, link);
		}
	}
	eeg_json_close_array(json);
}

static bool is_better(const struct eeg_link *link, const struct eeg_link *best,
		      const struct eeg_event *event)
{
	if (link->to != event->id &&
	    (link->to_thread != event->thread || link->to > event->id ||
	     ts_of(link, ARRIVAL) > event->ts))
		return false;
	return link->to != best->to ? link->to > best->to :
				      link->from.ts > best->from.ts;
}

bool eeg_find_last_link(struct eeg_trace *trace, const struct eeg_event *event,
			struct eeg_link *found)
{
	const struct eeg_chunk *first =
		eeg_link_chunks(eeg_graph_of(trace), false);

	*found = (struct eeg_link){ 0 };
	for (const struct eeg_chunk *chunk =
		     eeg_link_chunks(eeg_graph_of(trace), true);
	     chunk-- > first;) {

		if (!may_touch(chunk, ARRIVAL, event) &&
		    !reaches(chunk, ARRIVAL,
			     found->to ? ts_of(found, ARRIVAL) : INT64_MIN,
			     event->ts))
			continue;
		eeg_read_links(eeg_graph_of(trace), chunk, &links);
		eeg_for_each(link, &links)
			if (is_better(link, found, event))
				*found = *link;
	}
	return found->to;
}
