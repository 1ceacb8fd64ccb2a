/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/build/devices.h"

#include "format/checksum.h"
#include "tools/trace/attributes.h"

/* At least this many of the latest launches, and of the events, are known. */
#define GENERATION (1 << 18)
/* More pieces of work, or waits, at once than this are not all linked. */
#define CONCURRENT_MAX 4096
/* A device's clock is placed to within this, and drifts from there. */
#define CLOCK_ERROR_NS 5000
#define DRIFT_DIVISOR 2000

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
	EEG_LIST(struct place) places;
	struct work last;
};

struct eeg_device_linker {
	const struct eeg_trace *trace;
	struct recent launches;
	struct recent events;
	EEG_LIST(struct work) running;
	EEG_LIST(struct wait) waits;
	int64_t *
		covered_until; /* by thread, by a call that enqueues or waits */
};

struct eeg_device_linker *eeg_device_linker_new(const struct eeg_trace *trace)
{
	struct eeg_device_linker *linker = eeg_alloc(1, sizeof(*linker));

	linker->trace = trace;
	linker->covered_until =
		eeg_alloc(trace->threads.count, sizeof(int64_t));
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
	eeg_for_each(place, &wait->places)
		if (place->is_launch ?
			    work->launch.id == place->id :
			    work->launch.id &&
				    work->launch.queue == place->queue &&
				    work->launch.ts <= place->ts)
			return true;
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

static void take_work(struct eeg_device_linker *linker,
		      const struct eeg_event *event, eeg_links *links)
{
	eeg_ref process = linker->trace->threads.rows[event->thread].process;
	struct place *launch =
		recall(&linker->launches, key_of(process, event->extra));
	struct work work = {
		eeg_moment_of(event), process, event->ts + event->dur, { 0 }
	};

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
	eeg_for_each(wait, &linker->waits)
		consider(wait, &work);
	drop_finished_work(linker, event->ts);
	if (linker->running.count < CONCURRENT_MAX)
		eeg_list_add(&linker->running, work);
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
		.for_all = call == EEG_CALL_device_wait,
		.last.end = event->ts,
	};

	if (call == EEG_CALL_device_queue_wait ||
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

static void take_call(struct eeg_device_linker *linker, struct eeg_event *event)
{
	eeg_ref process = linker->trace->threads.rows[event->thread].process;
	uint64_t handle = eeg_attribute_of(event, EEG_ATTRIBUTE_event);
	struct place here = { .id = event->id,
			      .ts = event->ts,
			      .queue = queue_of(event),
			      .site = event->site,
			      .thread = event->thread,
			      .is_launch = event->kind == EEG_KIND_ENQUEUE };

	eeg_note_nesting(event, &linker->covered_until[event->thread]);
	if (event->result || event->unfinished)
		return;
	if (here.is_launch && event->extra &&
	    !(event->nested &&
	      recall(&linker->launches, key_of(process, event->extra))))
		remember(&linker->launches, key_of(process, event->extra),
			 here);
	if (handle && !event->nested && event->kind != EEG_KIND_DEVICE_WAIT)
		remember(&linker->events, key_of(process, handle), here);
	if (event->id && !event->nested &&
	    linker->waits.count < CONCURRENT_MAX &&
	    eeg_call_is(linker->trace->sites.rows[event->site].call,
			EEG_IS_DEVICE_WAIT))
		take_wait(linker, event, here);
}

void eeg_device_linker_feed(struct eeg_device_linker *linker,
			    struct eeg_event *event, eeg_links *links)
{
	if (event->kind == EEG_KIND_DEVICE_WORK)
		take_work(linker, event, links);
	else if (event->kind != EEG_KIND_DEVICE_CALL)
		take_call(linker, event);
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
	}
	eeg_for_each(wait, &linker->waits)
		eeg_list_free(&wait->places);
	eeg_list_free(&linker->waits);
	eeg_list_free(&linker->running);
	free(linker->covered_until);
	free(linker);
}
