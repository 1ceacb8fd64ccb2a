/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A stream runs its work in order. cuStreamWaitEvent makes what follows on it
 * wait for the work that an event stands for, too:
 *
 *   compute   |backward|record           wait|. . . .|optimizer|
 *   NCCL                 wait|. .|all-reduce|record
 *
 * So a stream, and an event that is recorded on it, has a frontier: the
 * stream's latest launch, and those of other streams that it has been told to
 * wait for since.
 *
 * Other calls than the synchronising ones block too: a copy to or from pageable
 * memory, a free, a launch into a full queue. Nothing marks those but their
 * length, and that the device finished some work as they ended.
 */
#include "tools/graph/build/devices.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/trace/attributes.h"

/* At least this many of the latest launches, and of the events, are known. */
#define GENERATION (1 << 18)
/* More pieces of work, or waits, at once than this are not all linked. */
#define CONCURRENT_MAX 4096
/* A device's clock is placed to within this, and drifts from there. */
#define CLOCK_ERROR_NS 5000
#define DRIFT_DIVISOR 2000

/* A copy that is quicker than this did not block. Other calls have more work
 * of their own, so without device times they need longer. */
#define LONG_CALL_NS 100000
#define UNPROVEN_NS 1000000
/* Of further streams that one waits for at once, the earliest are forgotten. */
#define FRONTIER_MAX 4

#define LEGACY_STREAM 1
#define PER_THREAD_STREAM 2

/* A place in a queue: a launch, or what a CUDA or OpenCL event stands for. */
struct place {
	uint64_t id;
	int64_t ts;
	uint64_t queue;
	eeg_ref site;
	eeg_ref thread;
	bool was_linked;
	bool is_launch;
	uint64_t
		key; /* of the stream's latest launch; 0 if none has a number */
	uint64_t
		after[FRONTIER_MAX]; /* likewise of others', the latest first */
	/* Of a launch: its last work, once that has begun. */
	struct eeg_moment work;
	int64_t work_end;
};

struct recent {
	struct eeg_map indexes[2];
	EEG_LIST(struct place) places[2];
};

struct work {
	struct eeg_moment start;
	eeg_ref process;
	int64_t end;
	struct place launch; /* its id is 0 if it is not known */
};

struct wait {
	uint64_t id;
	eeg_ref thread;
	eeg_ref process;
	int64_t ts;
	int64_t end;
	bool for_all;
	bool is_inferred;
	EEG_LIST(struct place) places;
	struct work last;
};

struct eeg_device_linker {
	const struct eeg_trace *trace;
	struct recent launches;
	struct recent events;
	struct recent streams;
	EEG_LIST(struct work) running;
	EEG_LIST(struct wait) waits;
	struct caller {
		int64_t covered_until; /* by a call that enqueues or waits */
		int64_t waits_until;
	} * callers; /* by thread */
	struct user {
		bool has_times;
		bool is_ahead; /* it has launched work since it last waited */
	} * users;	       /* by process */
};

struct eeg_device_linker *eeg_device_linker_new(const struct eeg_trace *trace)
{
	struct eeg_device_linker *linker = eeg_alloc(1, sizeof(*linker));

	linker->trace = trace;
	linker->callers =
		eeg_alloc(trace->threads.count, sizeof(*linker->callers));
	linker->users =
		eeg_alloc(trace->processes.count, sizeof(*linker->users));
	eeg_for_each_row(thread, &trace->threads)
		linker->users[thread->process].has_times |= thread->device != 0;
	return linker;
}

static uint64_t key_of(eeg_ref process, uint64_t number)
{
	return eeg_checksum_more(process, &number, sizeof(number));
}

static struct place *recall(struct recent *recent, uint64_t key)
{
	for (int age = 0; age < 2; age++) {
		uint64_t index = eeg_map_get(&recent->indexes[age], key);

		if (index)
			return &recent->places[age].items[index - 1];
	}
	return NULL;
}

static void forget(struct recent *recent, int age)
{
	eeg_map_free(&recent->indexes[age]);
	eeg_list_free(&recent->places[age]);
}

static void remember(struct recent *recent, uint64_t key, struct place place)
{
	if (recent->places[0].count == GENERATION) {
		forget(recent, 1);
		recent->indexes[1] = recent->indexes[0];
		recent->places[1] = recent->places[0];
		recent->indexes[0] = (struct eeg_map){ 0 };
		recent->places[0] = (__typeof__(recent->places[0])){ 0 };
	}
	eeg_list_add(&recent->places[0], place);
	eeg_map_put(&recent->indexes[0], key, recent->places[0].count);
}

static bool awaits(const struct wait *wait, const struct work *work)
{
	if (wait->for_all)
		return !work->launch.id || work->launch.ts <= wait->ts;
	eeg_for_each(place, &wait->places) {
		for (size_t i = 0; i < FRONTIER_MAX && place->after[i]; i++)
			if (place->after[i] == work->launch.key)
				return true;
		if (place->is_launch ?
			    work->launch.id == place->id :
			    work->launch.id &&
				    work->launch.queue == place->queue &&
				    work->launch.ts <= place->ts)
			return true;
	}
	return false;
}

static void consider(struct wait *wait, const struct work *work)
{
	int64_t since = work->launch.id ? work->launch.ts : work->start.ts;

	if (wait->process == work->process && work->end > wait->last.end &&
	    work->end <= wait->end + CLOCK_ERROR_NS +
				 (work->end - since) / DRIFT_DIVISOR &&
	    awaits(wait, work))
		wait->last = *work;
}

static void drop_finished_work(struct eeg_device_linker *linker, int64_t ts)
{
	size_t kept = 0;

	eeg_for_each(work, &linker->running)
		if (work->end > ts)
			linker->running.items[kept++] = *work;
	linker->running.count = kept;
}

/* Of the launches that this one had to follow, the last to end. */
static struct eeg_edge follow_frontier(struct eeg_device_linker *linker,
				       const struct place *launch,
				       const struct eeg_event *event,
				       eeg_links *links)
{
	struct place last = { .work_end = INT64_MIN };

	for (size_t i = 0; i < FRONTIER_MAX && launch->after[i]; i++) {
		const struct place *other =
			recall(&linker->launches, launch->after[i]);

		if (other && other->work.thread &&
		    other->work.thread != event->thread &&
		    other->work_end > last.work_end)
			last = *other;
	}
	if (!last.work.thread)
		return (struct eeg_edge){ 0 };
	if (last.work.id && event->id)
		eeg_list_add(links,
			     (struct eeg_link){
				     .type = EEG_LINK_WAKEUP,
				     .from = last.work,
				     .to = event->id,
				     .to_thread = (uint32_t)event->thread,
				     .delay_ns = event->ts - last.work.ts });
	return (struct eeg_edge){ EEG_MIN(last.work_end, event->ts),
				  last.work.thread, last.work.site,
				  EEG_EDGE_WAKE, EEG_BY_OBSERVED };
}

static struct eeg_edge take_work(struct eeg_device_linker *linker,
				 const struct eeg_event *event,
				 eeg_links *links)
{
	eeg_ref process = linker->trace->threads.rows[event->thread].process;
	struct place *launch =
		recall(&linker->launches, key_of(process, event->extra));
	struct work work = {
		eeg_moment_of(event), process, event->ts + event->dur, { 0 }
	};
	struct eeg_edge after = { 0 };

	if (launch)
		work.launch = *launch;
	if (launch && launch->id && event->id) {
		eeg_list_add(links,
			     (struct eeg_link){
				     .type = EEG_LINK_LAUNCH,
				     .from = { launch->id, launch->ts,
					       (uint32_t)launch->thread,
					       (uint32_t)launch->site },
				     .to = event->id,
				     .to_thread = (uint32_t)event->thread,
				     .is_first = !launch->was_linked,
				     .delay_ns = event->ts - launch->ts });
		launch->was_linked = true;
	}
	if (launch && !launch->work.thread)
		after = follow_frontier(linker, launch, event, links);
	if (launch && work.end >= launch->work_end) {
		launch->work = work.start;
		launch->work_end = work.end;
	}
	eeg_for_each(wait, &linker->waits)
		consider(wait, &work);
	drop_finished_work(linker, event->ts);
	if (linker->running.count < CONCURRENT_MAX)
		eeg_list_add(&linker->running, work);
	return after;
}

static void take_wait(struct eeg_device_linker *linker,
		      const struct eeg_event *event, struct place here)
{
	uint64_t call = linker->trace->sites.rows[event->site].call;
	struct eeg_cursor attributes = eeg_attributes_of(event);
	struct eeg_attribute attribute;
	struct wait wait = {
		.id = event->id,
		.thread = event->thread,
		.process = linker->trace->threads.rows[event->thread].process,
		.ts = event->ts,
		.end = event->ts + event->dur,
		.is_inferred = !eeg_call_is(call, EEG_IS_DEVICE_WAIT),
		.last.end = event->ts,
	};

	/* Work that ended early in a long call did not make it long. */
	wait.last.end += wait.is_inferred ? event->dur / 2 : 0;
	wait.for_all = call == EEG_CALL_device_wait ||
		       (wait.is_inferred && call != EEG_CALL_device_copy);
	/* A copy from pageable memory returns once the work before it is done.
	 */
	here.is_launch &= !wait.is_inferred;
	if (call == EEG_CALL_device_queue_wait ||
	    call == EEG_CALL_device_copy ||
	    call == EEG_CALL_device_blocking_copy)
		eeg_list_add(&wait.places, here);
	while (call == EEG_CALL_device_event_wait &&
	       eeg_next_attribute(&attributes, &attribute)) {
		const struct place *place =
			recall(&linker->events,
			       key_of(wait.process, attribute.numbers[0]));

		if (place && attribute.type == EEG_ATTRIBUTE_event)
			eeg_list_add(&wait.places, *place);
	}
	eeg_for_each(work, &linker->running)
		consider(&wait, work);
	eeg_list_add(&linker->waits, wait);
}

static uint64_t queue_of(const struct eeg_event *event)
{
	uint64_t queue = eeg_event_queue(event);

	return queue == PER_THREAD_STREAM ? ~event->thread :
	       queue == LEGACY_STREAM	  ? 0 :
					    queue;
}

static void add_to_frontier(struct place *stream, uint64_t key)
{
	size_t last = 0;

	if (!key || key == stream->key)
		return;
	while (last < FRONTIER_MAX - 1 && stream->after[last] != key)
		last++;
	memmove(stream->after + 1, stream->after, last * sizeof(key));
	*stream->after = key;
}

static struct place *stream_of(struct eeg_device_linker *linker,
			       eeg_ref process, uint64_t queue)
{
	uint64_t key = key_of(process, queue);

	if (!recall(&linker->streams, key))
		remember(&linker->streams, key, (struct place){ 0 });
	return recall(&linker->streams, key);
}

/* Returns where in its stream the call is. */
static struct place take_order(struct eeg_device_linker *linker,
			       const struct eeg_event *event, eeg_ref process)
{
	uint64_t handle = eeg_attribute_of(event, EEG_ATTRIBUTE_event),
		 launch = key_of(process, event->extra);
	struct place *stream = stream_of(linker, process, queue_of(event)),
		     here = *stream;
	const struct place *awaited;

	here.id = event->id;
	here.ts = event->ts;
	here.queue = queue_of(event);
	here.site = event->site;
	here.thread = event->thread;
	here.is_launch = event->kind == EEG_KIND_ENQUEUE;
	if (here.is_launch && event->extra &&
	    !(event->nested && recall(&linker->launches, launch))) {
		here.key = launch;
		remember(&linker->launches, launch, here);
		*stream = (struct place){ .key = launch };
	}
	if (!handle || event->nested || event->kind == EEG_KIND_DEVICE_WAIT)
		return here;
	if (event->kind != EEG_KIND_DEVICE_CALL) {
		remember(&linker->events, key_of(process, handle), here);
	} else if ((awaited =
			    recall(&linker->events, key_of(process, handle)))) {
		/* No other call has both a stream and an event. */
		for (size_t i = FRONTIER_MAX; i--;)
			add_to_frontier(stream, awaited->after[i]);
		add_to_frontier(stream, awaited->key);
	}
	return here;
}

/* NCCL and OpenCL do their own waiting in calls that are recorded. */
static struct eeg_device_verdict judge(const struct eeg_device_linker *linker,
				       const struct eeg_event *event,
				       const struct user *user)
{
	uint64_t call = linker->trace->sites.rows[event->site].call;
	const char *name = eeg_site_name(linker->trace, event->site);
	bool is_copy = call == EEG_CALL_device_copy;

	if (event->nested ||
	    event->ts < linker->callers[event->thread].waits_until)
		return (struct eeg_device_verdict){ 0 };
	if (eeg_call_is(call, EEG_IS_DEVICE_WAIT))
		return (struct eeg_device_verdict){ .may_wait = true };
	return (struct eeg_device_verdict){
		.may_wait = (event->dur >= LONG_CALL_NS || event->unfinished) &&
			    (is_copy || user->is_ahead || user->has_times) &&
			    !strncmp(name + strspn(name, "_"), "cu", 2),
		.is_doubtful = !event->unfinished &&
			       (user->has_times ||
				(!is_copy && event->dur < UNPROVEN_NS))
	};
}

static struct eeg_device_verdict take_call(struct eeg_device_linker *linker,
					   struct eeg_event *event)
{
	eeg_ref process = linker->trace->threads.rows[event->thread].process;
	struct caller *caller = &linker->callers[event->thread];
	struct user *user = &linker->users[process];
	struct eeg_device_verdict verdict;
	struct place here = { 0 };

	eeg_note_nesting(event, &caller->covered_until);
	verdict = judge(linker, event, user);
	if (event->result || event->unfinished)
		return verdict;
	if (event->kind != EEG_KIND_DEVICE_CALL ||
	    eeg_site_is(linker->trace, event->site, EEG_IS_HAS_QUEUE))
		here = take_order(linker, event, process);
	if (event->kind == EEG_KIND_ENQUEUE ||
	    event->kind == EEG_KIND_DEVICE_WAIT)
		user->is_ahead = event->kind == EEG_KIND_ENQUEUE;
	if (verdict.may_wait)
		caller->waits_until = event->ts + event->dur;
	if (verdict.may_wait && event->id &&
	    linker->waits.count < CONCURRENT_MAX)
		take_wait(linker, event, here);
	return verdict;
}

struct eeg_device_verdict
eeg_device_linker_feed(struct eeg_device_linker *linker,
		       struct eeg_event *event, eeg_links *links)
{
	if (event->kind != EEG_KIND_DEVICE_WORK)
		return take_call(linker, event);
	return (struct eeg_device_verdict){ .after = take_work(linker, event,
							       links) };
}

bool eeg_device_linker_settle(struct eeg_device_linker *linker, int64_t ts,
			      eeg_links *links)
{
	size_t kept = 0;

	eeg_for_each(wait, &linker->waits) {
		if (wait->end >= ts) {
			linker->waits.items[kept++] = *wait;
			continue;
		}
		if (wait->last.start.id)
			eeg_list_add(
				links,
				(struct eeg_link){
					.type = EEG_LINK_WAKEUP,
					.from = wait->last.start,
					.to_thread = (uint32_t)wait->thread,
					.to = wait->id,
					.evidence = wait->is_inferred ?
							    EEG_BY_LONG_CALL :
							    EEG_BY_OBSERVED,
					.delay_ns = wait->end -
						    wait->last.start.ts });
		eeg_list_free(&wait->places);
	}
	linker->waits.count = kept;
	return kept;
}

void eeg_device_linker_free(struct eeg_device_linker *linker)
{
	for (int age = 0; age < 2; age++) {
		forget(&linker->launches, age);
		forget(&linker->events, age);
		forget(&linker->streams, age);
	}
	eeg_for_each(wait, &linker->waits)
		eeg_list_free(&wait->places);
	eeg_list_free(&linker->waits);
	eeg_list_free(&linker->running);
	free(linker->callers);
	free(linker->users);
	free(linker);
}
