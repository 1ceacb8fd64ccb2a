/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The replay goes forwards along each track, and keeps its gain: how much
 * sooner it would have come to that point. A segment that is cut adds to the
 * gain. An edge holds the gain down to that of its source, plus the time that
 * it had to spare.
 *
 *   main     |--sleep 850--|-wait 150-|        cut the worker's sleep, and it
 *   worker   |--sleep 800--|-run 200--|        gains 800; main gains only 150
 *
 * A track is advanced only when an edge asks for it, so threads that the end
 * does not depend on are never read. Locks go to threads in the order that they
 * did.
 */
#include "tools/analysis/whatif.h"

#include <string.h>

#include "tools/analysis/path/ends.h"
#include "tools/trace/frames.h"

/* Past this many, a track's older points are thinned. */
#define POINTS_MAX 4096

struct point {
	int64_t ts;
	int64_t gain;
};

struct replayed {
	struct eeg_track calls;
	struct eeg_track samples;
	int64_t until;
	int64_t gain;		       /* by then */
	EEG_LIST(struct point) points; /* the gain is linear between them */
	int64_t wanted_ts;
	struct eeg_map ticks; /* the sites whose latest wait was one */
	int64_t first_tick_ts;

	bool is_advancing;
	bool has_ended;
};

struct replay {
	struct eeg_whatif *whatif;
	const struct eeg_trace *trace;
	struct eeg_graph *graph;
	int64_t from;
	uint64_t segments;
	struct replayed **tracks;
	float *sampled_cuts; /* by site, plus one: of the latest samples that
				led up to it */
	EEG_LIST(eeg_ref) stack;
};

/* Its namespace or class may be left out, and its parameters too. */
static bool is_named(const char *whole, const char *name)
{
	size_t length = strlen(name), head = strcspn(whole, "(");

	for (const char *at = whole;
	     (at = strstr(at, name)) && at <= whole + head; at++)
		if ((at == whole || strchr(":. ", at[-1])) &&
		    strchr("(<[", at[length]))
			return true;
	return false;
}

bool eeg_cut_function(float *cuts, const struct eeg_trace *trace,
		      const char *function, float share)
{
	bool is_found = false;

	/* A whole name means that function, and no other that ends in it. */
	for (int is_whole = 1; !is_found && is_whole >= 0; is_whole--) {
		for (eeg_ref site = 1; site < trace->sites.count; site++) {
			struct eeg_frame_walk walk = {
				.trace = trace,
				.stack = trace->sites.rows[site].stack
			};
			bool is_under =
				!strcmp(eeg_site_name(trace, site), function);

			while (!is_under && eeg_frame_next(&walk))
				is_under = is_whole ? !strcmp(walk.function,
							      function) :
						      is_named(walk.function,
							       function);
			cuts[site] = is_under ? EEG_MAX(cuts[site], share) :
						cuts[site];
			is_found |= is_under;
		}
	}
	return is_found;
}

const char *eeg_function_like(const struct eeg_trace *trace,
			      const char *function)
{
	const char *best = NULL;

	eeg_for_each_row(frame, &trace->frames) {
		const char *name = eeg_string(trace, frame->function);

		if (strcasestr(name, function) &&
		    (!best || strlen(name) < strlen(best)))
			best = name;
	}
	return best;
}

static struct replayed *track_of(struct replay *replay, eeg_ref row)
{
	struct replayed **track = &replay->tracks[row];

	if (!*track) {
		*track = eeg_alloc(1, sizeof(**track));
		(*track)->calls =
			eeg_track_of(replay->graph, EEG_LAYER_CALLS, row);
		(*track)->samples =
			eeg_track_of(replay->graph, EEG_LAYER_SAMPLES, row);
		(*track)->until = replay->from;
		if (eeg_track_before(&(*track)->calls, replay->from))
			(*track)->calls.index--;
	}
	return *track;
}

static void add_point(struct replayed *track, int64_t ts)
{
	struct point *points = track->points.items;

	if (track->points.count == POINTS_MAX) {
		for (size_t i = 1; i < POINTS_MAX / 4; i++)
			points[i] = points[2 * i];
		memmove(points + POINTS_MAX / 4, points + POINTS_MAX / 2,
			POINTS_MAX / 2 * sizeof(*points));
		track->points.count -= POINTS_MAX / 4;
	}
	eeg_list_add(&track->points, (struct point){ ts, track->gain });
}

static void set_gain(struct replayed *track, int64_t from, int64_t to,
		     int64_t gain)
{
	if (gain == track->gain)
		return;
	if (!track->points.count || eeg_list_last(&track->points)->ts < from)
		add_point(track, from);
	track->gain = gain;
	add_point(track, to);
}

static int64_t gain_at(const struct replayed *track, int64_t ts)
{
	const struct point *points = track->points.items;
	size_t low = 0, high = track->points.count;

	if (!high || ts >= points[high - 1].ts)
		return track->gain;
	while (low < high)
		if (points[(low + high) / 2].ts <= ts)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	if (!low)
		return points->gain;
	return points[low - 1].gain +
	       (int64_t)((double)(points[low].gain - points[low - 1].gain) *
			 (double)(ts - points[low - 1].ts) /
			 (double)(points[low].ts - points[low - 1].ts));
}

/* Samples say where a thread was running: its own, or those of the last run up
 * to the same call. Else that call does. */
static double cut_of(struct replay *replay, struct replayed *track,
		     const struct eeg_segment *segment, bool *is_unseen)
{
	const struct eeg_whatif *whatif = replay->whatif;
	double sum = 0, count = 0;

	if (whatif->states && !(whatif->states >> segment->state & 1))
		return 0;
	if (segment->state == EEG_STATE_RUNNING &&
	    !(segment->basis == EEG_BASIS_INSIDE &&
	      eeg_site_is(replay->trace, segment->site, EEG_IS_FRAMEWORK)) &&
	    track->samples.first_chunk < track->samples.end_chunk) {
		const struct eeg_segment *sample;

		eeg_track_before(&track->samples, segment->from);
		for (; (sample = eeg_track_next(&track->samples)) &&
		       sample->from <= segment->to;
		     count++)
			sum += whatif->cuts[sample->site];
	}
	if (count)
		replay->sampled_cuts[segment->site] = (float)(sum / count) + 1;
	if (segment->state == EEG_STATE_RUNNING &&
	    replay->sampled_cuts[segment->site] > 0 &&
	    (count || segment->to - segment->from < EEG_SAMPLE_REACH_NS))
		return replay->sampled_cuts[segment->site] - 1;
	*is_unseen = segment->basis != EEG_BASIS_INSIDE;
	return whatif->cuts[segment->site];
}

static eeg_ref source_of(struct replay *replay, const struct eeg_edge *edge)
{
	return eeg_site_is(replay->trace, edge->site, EEG_IS_EXIT) ?
		       eeg_last_thread_of(
			       replay->graph,
			       replay->trace->threads.rows[edge->track]
				       .process) :
		       edge->track;
}

/* A poller would have answered at any tick. */
static bool binds(const struct eeg_edge *edge,
		  const struct eeg_segment *segment)
{
	return edge->kind != EEG_EDGE_NOTICE &&
	       !(segment->flags & EEG_SEGMENT_INHERITED && segment->resource);
}

/* A thread that wakes now and then by itself could have been woken at any of
 * those ticks. Two such may take turns, as a scheduled pool's do. */
static int64_t earlier_ticks_ns(struct replay *replay, struct replayed *track,
				const struct eeg_segment *wait,
				const struct eeg_edge *edges)
{
	bool has_ticked = eeg_map_get(&track->ticks, wait->site),
	     is_passed_on = wait->edge_count && !wait->channel &&
			    edges->kind <= EEG_EDGE_NOTICE &&
			    track->ticks.count &&
			    track_of(replay, edges->track)->ticks.count;

	if (wait->resource)
		return wait->amount;
	if (!track->ticks.count)
		track->first_tick_ts = wait->from;
	if (is_passed_on || (wait->flags & EEG_SEGMENT_TIMED_OUT))
		eeg_map_put(&track->ticks, wait->site, true);
	else
		eeg_map_remove(&track->ticks, wait->site);
	return EEG_MAX(wait->amount,
		       has_ticked ? wait->from - track->first_tick_ts : 0);
}

static void apply(struct replay *replay, struct replayed *track,
		  const struct eeg_segment *segment,
		  const struct eeg_edge *edges)
{
	int64_t from = EEG_MAX(segment->from, track->until),
		ns = EEG_MAX(segment->to - from, 0), gain = track->gain,
		most = INT64_MAX;
	bool is_unseen = false,
	     is_work =
		     replay->trace->threads.rows[*eeg_list_last(&replay->stack)]
			     .device;
	double cut = cut_of(replay, track, segment, &is_unseen);
	int64_t ticks_ns =
		segment->flags & EEG_SEGMENT_WAITS ?
			earlier_ticks_ns(replay, track, segment, edges) :
			segment->amount;

	if (is_work)
		gain = track->until > replay->from ?
			       gain + from - track->until :
			       INT64_MAX / 2;
	for (const struct eeg_edge *edge = edges;
	     edge < edges + segment->edge_count; edge++) {
		int64_t source_gain =
			edge->ts <= replay->from ?
				0 :
				gain_at(track_of(replay, edge->track),
					edge->ts);

		if (!binds(edge, segment))
			continue;
		if (edge->kind == EEG_EDGE_READY) {
			most = EEG_MIN(most,
				       source_gain + segment->to - edge->ts);
		} else if (is_work) {
			gain = EEG_MIN(gain,
				       source_gain + (track->until > edge->ts ?
							      from - edge->ts :
							      0));
		} else if (edge->kind == EEG_EDGE_START) {
			gain = track->gain = source_gain;
		} else if (edge == edges) {
			/* The wait shrinks, or grows, until it ends as long
			 * after its source as it did. */
			ns = EEG_MAX(ns + gain - source_gain, -ticks_ns);
			gain += segment->to - from - ns;
			ns = EEG_MAX(ns, 0);
			cut = replay->whatif->states ?
				      EEG_MIN(cut *
						      (double)(segment->to -
							       edge->ts) /
						      (double)(ns + 1),
					      1) :
				      cut;
		}
	}
	gain = gain >= INT64_MAX / 2 ? 0 : gain;
	ns = (int64_t)(cut * (double)ns);
	replay->whatif->cut_ns += ns;
	replay->whatif->unseen_ns += is_unseen ? ns : 0;
	gain += ns;
	/* A wait for what was ready would come at the very end. */
	if (gain > most) {
		set_gain(track, from, EEG_MAX(from, segment->to - 1), gain);
		from = EEG_MAX(from, segment->to - 1);
	}
	set_gain(track, from, segment->to, EEG_MIN(gain, most));
	track->until = EEG_MAX(track->until, segment->to);
}

static bool lags(const struct replayed *track, int64_t ts)
{
	return track->until < ts && !track->has_ended;
}

static void push(struct replay *replay, eeg_ref row, int64_t ts)
{
	track_of(replay, row)->wanted_ts = ts;
	track_of(replay, row)->is_advancing = true;
	eeg_list_add(&replay->stack, row);
}

/* Replays the track's next segment, or else asks for a source of it. */
static void advance(struct replay *replay, struct replayed *track,
		    int64_t end_ts)
{
	struct eeg_track ahead = track->calls;
	const struct eeg_segment *next = eeg_track_next(&ahead);
	struct eeg_edge edges[8];
	struct eeg_segment segment;

	if (!next) {
		track->has_ended = true;
		return;
	}
	segment = *next;
	segment.to = EEG_MAX(EEG_MIN(segment.to, end_ts), segment.from);
	segment.edge_count =
		(uint32_t)EEG_MIN(segment.edge_count, EEG_COUNT_OF(edges));
	for (uint32_t i = 0; i < segment.edge_count; i++)
		edges[i] = next->edges[i];
	for (struct eeg_edge *edge = edges; edge < edges + segment.edge_count;
	     edge++) {
		edge->track = (uint32_t)source_of(replay, edge);
		edge->ts = EEG_MIN(edge->ts, segment.to);
		if (binds(edge, &segment) &&
		    !track_of(replay, edge->track)->is_advancing &&
		    lags(track_of(replay, edge->track), edge->ts)) {
			push(replay, edge->track, edge->ts);
			return;
		}
	}
	apply(replay, track, &segment, edges);
	track->calls = ahead;
	replay->segments++;
}

static int64_t gain_of(struct replay *replay, eeg_ref thread, int64_t ts)
{
	uint64_t limit = replay->whatif->segments_max;

	push(replay, thread, ts);
	while (replay->stack.count && (!limit || replay->segments < limit)) {
		struct replayed *track =
			replay->tracks[*eeg_list_last(&replay->stack)];

		if (lags(track, track->wanted_ts)) {
			advance(replay, track, ts);
		} else {
			track->is_advancing = false;
			replay->stack.count--;
		}
	}
	return gain_at(replay->tracks[thread], ts);
}

/* Queueing behind the time that is cut goes with it. Nothing says how clients
 * would then behave. */
static void cut_request(struct eeg_whatif *whatif, const struct eeg_path *path)
{
	whatif->cut_ns = whatif->unseen_ns = 0;
	eeg_for_each(cause, &path->causes) {
		float outer = EEG_MAX(whatif->cuts[cause->asker],
				      whatif->cuts[cause->gate.site]);
		int64_t ns =
			(int64_t)((double)EEG_MAX(whatif->cuts[cause->site],
						  outer) *
				  (double)cause->ns);

		whatif->cut_ns += ns;
		whatif->unseen_ns +=
			eeg_is_unseen(cause) && !cause->asker ? ns : 0;
	}
	whatif->before_ns = path->path_ns;
	whatif->after_ns = path->path_ns - whatif->cut_ns;
}

static void replay_job(struct eeg_whatif *whatif, struct eeg_trace *trace,
		       const struct eeg_path *path)
{
	struct replay replay = {
		whatif,
		trace,
		eeg_graph_of(trace),
		path->start_ts,
		.tracks = eeg_alloc(trace->threads.count, sizeof(void *)),
		.sampled_cuts = eeg_alloc(trace->sites.count, sizeof(float))
	};
	int64_t gain = 0;

	whatif->cut_ns = whatif->unseen_ns = 0;
	/* Jobs that an untraced launcher ran one after another each gain apart.
	 */
	for (size_t i = path->jobs.count; i-- && !replay.stack.count;)
		gain += EEG_MIN(gain_of(&replay, path->jobs.items[i].thread,
					path->jobs.items[i].ts +
						path->jobs.items[i].dur),
				path->jobs.items[i].dur);
	whatif->before_ns = path->path_ns;
	whatif->after_ns =
		replay.stack.count ? -1 : EEG_MAX(path->path_ns - gain, 0);
	for (eeg_ref row = 0; row < trace->threads.count; row++) {
		if (!replay.tracks[row])
			continue;
		eeg_list_free(&replay.tracks[row]->points);
		eeg_map_free(&replay.tracks[row]->ticks);
		free(replay.tracks[row]);
	}
	eeg_list_free(&replay.stack);
	free(replay.tracks);
	free(replay.sampled_cuts);
}

void eeg_replay(struct eeg_whatif *whatif, struct eeg_trace *trace,
		const struct eeg_path *path)
{
	if (path->is_request || path->has_awaits)
		cut_request(whatif, path);
	else
		replay_job(whatif, trace, path);
}
