/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/uses.h"

#include <string.h>

#include "tools/analysis/stacks.h"
#include "tools/trace/event_stream.h"
#include "tools/trace/runtimes.h"

#define KINDS (EEG_USE_VAIN_WAIT + 1)

struct window {
	eeg_ref thread;
	int64_t from;
	int64_t to;
};

static struct eeg_episode clip(const struct window *window, int64_t from,
			       int64_t to)
{
	from = EEG_MAX(from, window->from);
	return (struct eeg_episode){
		window->thread, from, EEG_MAX(EEG_MIN(to, window->to) - from, 0)
	};
}

static void add(struct eeg_use_tally *tally, enum eeg_use_kind kind,
		eeg_ref site, struct eeg_episode episode)
{
	struct eeg_use *use;

	if (episode.dur <= 0)
		return;
	use = eeg_list_entry(&tally->all, &tally->indexes, site * KINDS + kind,
			     (struct eeg_use){ .kind = kind, .site = site });
	use->ns += episode.dur;
	if (episode.dur > use->longest.dur)
		use->longest = episode;
}

static enum eeg_use_kind judge_sample(const struct eeg_trace *trace,
				      eeg_ref site)
{
	eeg_ref stack = trace->sites.rows[site].stack;
	struct eeg_frame_walk own;

	if (eeg_is_collecting(trace, stack))
		return EEG_USE_COLLECTOR;
	if (!eeg_find_own_frame(&own, trace, stack))
		return EEG_USE_UNSAMPLED;
	return eeg_is_go_frame(&own) && !eeg_is_own_frame(&own) ?
		       EEG_USE_GO_LIBRARY :
		       EEG_USE_FUNCTION;
}

/* Python builds its locks from semaphores, and its queues, events and futures
 * from those locks. An idle worker waits in the latter. */
static enum eeg_use_kind judge_semaphore(const struct eeg_trace *trace,
					 eeg_ref site)
{
	static const char *const builders[] = { "/threading.py", "/queue.py",
						"/concurrent/futures/",
						"/multiprocessing/" };
	struct eeg_frame_walk walk = { .trace = trace,
				       .stack = trace->sites.rows[site].stack };
	enum eeg_use_kind kind = EEG_USE_SEMAPHORE;

	while (eeg_frame_next(&walk)) {
		const char *dot = strrchr(walk.function, '.');
		bool is_builder = false;

		if (strcmp(walk.module, EEG_PYTHON_MODULE) != 0)
			continue;
		for (size_t i = 0; i < EEG_COUNT_OF(builders); i++)
			is_builder |= !!strstr(walk.file, builders[i]);
		if (!is_builder)
			return kind == EEG_USE_SEMAPHORE ? EEG_USE_LOCK : kind;
		if (!strcmp(dot ? dot + 1 : walk.function, "acquire"))
			return EEG_USE_SEMAPHORE;
		kind = EEG_USE_ENDED_WAIT;
	}
	return kind;
}

static enum eeg_use_kind judge(const struct eeg_trace *trace, eeg_ref site)
{
	enum eeg_kind kind = eeg_site_call(trace, site)->kind;

	if (kind == EEG_KIND_SAMPLE)
		return judge_sample(trace, site);
	if (eeg_site_is(trace, site, EEG_IS_SEMAPHORE))
		return judge_semaphore(trace, site);
	if (eeg_site_is(trace, site, EEG_IS_FILE_LOCK))
		return EEG_USE_FILE_LOCK;
	return kind == EEG_KIND_LOCK ? EEG_USE_LOCK : EEG_USE_ENDED_WAIT;
}

static enum eeg_use_kind kind_at(struct eeg_use_tally *tally, eeg_ref site)
{
	if (!eeg_map_get(&tally->kinds, site))
		eeg_map_put(&tally->kinds, site, judge(tally->trace, site) + 1);
	return eeg_map_get(&tally->kinds, site) - 1;
}

static void add_samples(struct eeg_use_tally *tally,
			const struct window *window)
{
	struct eeg_track track = eeg_track_of(
		eeg_graph_of(tally->trace), EEG_LAYER_SAMPLES, window->thread);
	const struct eeg_segment *sample;

	while ((sample = eeg_track_next_in(&track, window->from,
					   window->to + 1))) {
		add(tally, kind_at(tally, sample->site), sample->site,
		    (struct eeg_episode){ window->thread, sample->from,
					  sample->amount });
		tally->sampled_ns += sample->amount;
	}
}

/* Older views have no mark for a thread's end. The main one is then
 * taken to last as long as its process, and another until its last sample. */
static int64_t end_of(struct eeg_trace *trace, eeg_ref thread)
{
	struct eeg_graph *graph = eeg_graph_of(trace);
	const struct eeg_process *process = eeg_process_of(trace, thread);
	struct eeg_segment last = eeg_last_segment(graph, thread);
	struct eeg_track samples =
		eeg_track_of(graph, EEG_LAYER_SAMPLES, thread);
	const struct eeg_segment *sample;

	if (last.flags & EEG_SEGMENT_OPEN)
		return last.from;
	if ((last.flags & EEG_SEGMENT_LAST) ||
	    trace->threads.rows[thread].tid == process->pid)
		return last.to;
	sample = eeg_track_before(&samples, INT64_MAX);
	return sample ? sample->from : last.from;
}

static void add_switches(struct eeg_use_tally *tally,
			 const struct window *window)
{
	struct eeg_graph *graph = eeg_graph_of(tally->trace);
	struct eeg_track track =
		eeg_track_of(graph, EEG_LAYER_SWITCHES, window->thread);
	int64_t since = eeg_first_segment(graph, window->thread).from;
	const struct eeg_segment *off;

	while (since < window->to &&
	       (off = eeg_track_next_in(&track, window->from, INT64_MAX))) {
		int64_t ready_ts = off->state == EEG_STATE_CPU ?
					   off->from :
					   off->to - off->amount;

		if (off->flags & (EEG_SEGMENT_INTERRUPT | EEG_SEGMENT_POLLED))
			continue;
		tally->cpu_ns += clip(window, since, off->from).dur;
		add(tally, EEG_USE_CPU_WAIT, 0,
		    clip(window, ready_ts, off->to));
		if (off->state == EEG_STATE_DISK)
			add(tally, EEG_USE_DISK, off->site,
			    clip(window, off->from, ready_ts));
		since = off->flags & EEG_SEGMENT_OPEN ? INT64_MAX : off->to;
	}
	if (since < window->to)
		tally->cpu_ns += clip(window, since,
				      end_of(tally->trace, window->thread))
					 .dur;
}

static enum eeg_use_kind kind_of_wait(struct eeg_use_tally *tally,
				      const struct eeg_segment *wait)
{
	enum eeg_use_kind kind = kind_at(tally, wait->site);

	if (kind == EEG_USE_ENDED_WAIT && wait->state == EEG_STATE_LOCK)
		return EEG_USE_LOCK;
	if (kind == EEG_USE_ENDED_WAIT && wait->state == EEG_STATE_DISK)
		return EEG_USE_DISK;
	/* A semaphore that only times out is some queue's. */
	if (eeg_site_is(tally->trace, wait->site, EEG_IS_SEMAPHORE) &&
	    (wait->flags & EEG_SEGMENT_TIMED_OUT))
		return EEG_USE_VAIN_WAIT;
	return kind == EEG_USE_ENDED_WAIT &&
			       (wait->flags &
				(EEG_SEGMENT_TIMED_OUT | EEG_SEGMENT_OPEN)) ?
		       EEG_USE_VAIN_WAIT :
		       kind;
}

static void add_waits(struct eeg_use_tally *tally, const struct window *window)
{
	struct eeg_track track = eeg_track_of(eeg_graph_of(tally->trace),
					      EEG_LAYER_CALLS, window->thread);
	const struct eeg_segment *wait;

	while ((wait = eeg_track_next_in(&track, window->from, window->to)))
		if ((wait->flags & EEG_SEGMENT_WAITS) &&
		    wait->state != EEG_STATE_RUNNING)
			add(tally, kind_of_wait(tally, wait), wait->site,
			    clip(window, wait->from, wait->to));
}

void eeg_tally_thread(struct eeg_use_tally *tally, eeg_ref thread, int64_t from,
		      int64_t to)
{
	struct window window = { thread, from, to };

	add_samples(tally, &window);
	add_switches(tally, &window);
	add_waits(tally, &window);
}

/* An ordinary user gets no samples of the kernel. That time must not pass for
 * the function that happened to be sampled next. */
eeg_uses eeg_end_tally(struct eeg_use_tally *tally, eeg_ref thread)
{
	add(tally, EEG_USE_UNSAMPLED, 0,
	    (struct eeg_episode){ thread, 0,
				  tally->cpu_ns - tally->sampled_ns });
	eeg_map_free(&tally->indexes);
	eeg_map_free(&tally->kinds);
	return tally->all;
}

static int compare_uses(const void *left, const void *right)
{
	const struct eeg_use *a = left, *b = right;

	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->site, b->site);
}

/* The first of each group stands for it. Frees the list. */
static eeg_uses merge(const struct eeg_trace *trace, eeg_uses uses,
		      bool by_line)
{
	struct eeg_map indexes = { 0 };
	eeg_uses groups = { 0 };

	eeg_list_sort(&uses, compare_uses);
	eeg_for_each(use, &uses) {
		bool has_line = by_line || use->kind >= EEG_USE_CPU_WAIT;
		uint64_t place =
			has_line || use->kind == EEG_USE_FUNCTION ?
				eeg_own_frame_key(
					trace,
					trace->sites.rows[use->site].stack,
					has_line) :
				0;

		eeg_list_entry(&groups, &indexes, place * KINDS + use->kind,
			       (struct eeg_use){ use->kind, use->site, 0,
						 use->longest })
			->ns += use->ns;
	}
	eeg_list_sort(&groups, compare_uses);
	eeg_map_free(&indexes);
	eeg_list_free(&uses);
	return groups;
}

eeg_uses eeg_group_uses(const struct eeg_trace *trace, const eeg_uses *by_site,
			enum eeg_use_kind first, enum eeg_use_kind last)
{
	eeg_uses chosen = { 0 };

	eeg_for_each(use, by_site)
		if (use->kind >= first && use->kind <= last)
			eeg_list_add(&chosen, *use);
	return merge(trace, merge(trace, chosen, true), false);
}

enum eeg_state eeg_state_of_use(const struct eeg_trace *trace,
				const struct eeg_use *use)
{
	if (use->kind <= EEG_USE_UNSAMPLED)
		return EEG_STATE_RUNNING;
	if (use->kind >= EEG_USE_ENDED_WAIT)
		return eeg_site_call(trace, use->site)->kind == EEG_KIND_SLEEP ?
			       EEG_STATE_SLEEP :
			       EEG_STATE_UNKNOWN;
	return use->kind == EEG_USE_CPU_WAIT ? EEG_STATE_CPU :
	       use->kind == EEG_USE_DISK     ? EEG_STATE_DISK :
					       EEG_STATE_LOCK;
}
