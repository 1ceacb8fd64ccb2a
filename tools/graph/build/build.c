/* SPDX-License-Identifier: Apache-2.0 */
/* The one pass over the events, which deals each to its family. */
#include "tools/graph/build.h"

#include "tools/graph/build/builder.h"
#include "tools/trace/event_stream.h"

struct pass {
	struct eeg_builder builder;
	struct eeg_device_linker *devices;
	bool waits_for_devices;
};

static void begin(struct pass *pass, struct eeg_trace *trace, bool in_memory)
{
	struct eeg_builder *builder = &pass->builder;

	*pass = (struct pass){ .builder.trace = trace,
			       .devices = eeg_device_linker_new(trace) };
	builder->store = eeg_store_new(trace, in_memory);
	eeg_table_resize(&trace->lives.any, trace->processes.count);
	eeg_kinship_init(&builder->kinship, trace);
	builder->gaps = eeg_find_gaps(trace);
	builder->threads =
		eeg_alloc(trace->threads.count, sizeof(*builder->threads));
	builder->messages = eeg_messages_new(trace);
	builder->locks = eeg_locks_new(trace);
	builder->channels = eeg_channels_new(trace);
	builder->pipes = eeg_pipes_new(trace);
	builder->lives = eeg_lives_new(builder);
	builder->meetings = eeg_meetings_new();
	builder->communicators = eeg_communicators_new();
	builder->hand_offs = eeg_hand_offs_new();
	builder->tcp = eeg_tcp_new(trace);
	builder->queues = eeg_queues_new();
	builder->tasks = eeg_tasks_new(trace, eeg_turns_observe, builder);
	eeg_list_add(&builder->pending, (struct eeg_wait){ 0 });
}

static void learn_from(struct eeg_builder *builder, size_t first)
{
	for (size_t i = first; i < builder->links.count; i++) {
		eeg_waits_learn(builder, &builder->links.items[i]);
		eeg_tasks_take_link(builder->tasks, &builder->links.items[i]);
	}
}

static void settle(struct pass *pass, int64_t ts)
{
	struct eeg_builder *builder = &pass->builder;

	builder->links.count = 0;
	if (pass->waits_for_devices) {
		pass->waits_for_devices = eeg_device_linker_settle(
			pass->devices, ts, &builder->links);
		learn_from(builder, 0);
	}
	eeg_lives_advance(builder, ts);
	if (builder->by_end.count && builder->by_end.items->key < ts)
		eeg_waits_settle(builder, ts);
	eeg_meetings_settle(builder, ts);
}

static void take_own_event(struct eeg_builder *builder,
			   const struct eeg_event *event)
{
	uint32_t meeting = 0;
	bool is_wait;

	eeg_lives_feed(builder, event);
	if (eeg_site_is(builder->trace, event->site, EEG_IS_FRAMEWORK))
		meeting = eeg_meetings_feed(builder, event);
	if (eeg_kind_is_span(event->kind) || event->kind == EEG_KIND_MEETING)
		eeg_marks_feed(builder, event);
	if (!meeting && event->subject &&
	    (eeg_kind_is_span(event->kind) ||
	     event->kind == EEG_KIND_LIBRARY)) {
		struct eeg_moment now = eeg_moment_of(event);

		eeg_hand_offs_feed(builder, event, &now);
	}
	eeg_timers_feed(builder, event);
	is_wait = eeg_waits_feed(builder, event, meeting);
	if (eeg_kind_is_kernels(event->kind))
		eeg_switches_feed(builder, event);
	else if (event->kind != EEG_KIND_MARK)
		eeg_track_event(builder, event, is_wait);
	if (event->kind == EEG_KIND_MARK)
		eeg_pipes_feed(builder, event);
	if (eeg_subject_is_channel(event->kind) ||
	    event->kind == EEG_KIND_CONNECT) {
		eeg_channels_feed(builder, event);
		eeg_tcp_feed(builder, event);
	}
	if (event->kind == EEG_KIND_IPC || event->kind == EEG_KIND_OPEN)
		eeg_queues_feed(builder, event);
	eeg_locks_feed(builder, event);
	eeg_tasks_feed(builder->tasks, event);
}

static void store_links(struct eeg_builder *builder)
{
	eeg_for_each(link, &builder->links)
		eeg_store_link(builder->store, link);
}

static void take_event(struct pass *pass, struct eeg_event *event)
{
	struct eeg_builder *builder = &pass->builder;

	settle(pass, event->ts);
	/* A thread's next call may start in the very nanosecond in which its
	 * wait ends. */
	if (builder->threads[event->thread].waits_until == event->ts &&
	    !eeg_kind_is_kernels(event->kind))
		eeg_waits_settle_own(builder, event->thread);
	if (eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_WORK) {
		builder->device = eeg_device_linker_feed(pass->devices, event,
							 &builder->links);
		eeg_communicators_feed(builder, event);
		pass->waits_for_devices = true;
	}
	if (event->kind == EEG_KIND_DEVICE_WORK)
		eeg_track_event(builder, event, false);
	else if (event->kind != EEG_KIND_CHECKPOINT)
		take_own_event(builder, event);
	if (eeg_event_moved(event)) {
		size_t known = builder->links.count;

		eeg_messages_feed(builder->messages, event, &builder->links);
		learn_from(builder, known);
	}
	store_links(builder);
}

static bool finish(struct pass *pass, eeg_observer *observe, void *context)
{
	struct eeg_builder *builder = &pass->builder;
	struct eeg_trace *trace = builder->trace;

	settle(pass, INT64_MAX);
	eeg_waits_finish(builder);
	eeg_meetings_finish(builder);
	eeg_communicators_finish(builder);
	eeg_switches_finish(builder);
	store_links(builder);
	if (observe)
		observe(context, NULL, &builder->links);
	for (eeg_ref row = 0; row < trace->threads.count; row++) {
		const struct eeg_task *task = eeg_task_on(builder->tasks, row);

		if (task && task->loop == row)
			eeg_turns_store(
				builder, task,
				builder->kinship.of[eeg_owner(builder, row)]
					.end_ts,
				EEG_SEGMENT_OPEN);
		eeg_timers_finish(builder, row);
		eeg_track_end(builder, row);
		eeg_list_free(&builder->threads[row].held);
	}
	for (eeg_ref row = 1; row < trace->processes.count; row++)
		trace->lives.rows[row].end_ts = builder->kinship.of[row].end_ts;
	eeg_device_linker_free(pass->devices);
	eeg_messages_free(builder->messages);
	eeg_locks_state_free(builder->locks);
	eeg_channels_free(builder->channels);
	eeg_pipes_free(builder->pipes);
	eeg_lives_free(builder->lives);
	eeg_meetings_free(builder->meetings);
	eeg_hand_offs_free(builder->hand_offs);
	eeg_tcp_free(builder->tcp);
	eeg_queues_free(builder->queues);
	eeg_tasks_free(builder->tasks);
	eeg_map_free(&builder->timer_sites);
	eeg_map_free(&builder->mark_sites);
	eeg_gaps_free(builder->gaps, trace);
	eeg_kinship_free(&builder->kinship);
	eeg_list_free(&builder->pending);
	eeg_list_free(&builder->spare);
	eeg_list_free(&builder->by_end);
	eeg_list_free(&builder->links);
	eeg_list_free(&builder->awaited);
	free(builder->threads);
	return eeg_store_finish(builder->store);
}

bool eeg_build_graph(struct eeg_trace *trace, eeg_observer *observe,
		     void *context)
{
	static const struct eeg_selection everything;
	struct eeg_event_stream *events =
		eeg_event_stream_new(trace, &everything);
	struct eeg_event *event;
	struct pass pass;

	begin(&pass, trace, false);
	while ((event = eeg_event_stream_next(events))) {
		take_event(&pass, event);
		if (observe)
			observe(context, event, &pass.builder.links);
	}
	eeg_event_stream_free(events);
	return finish(&pass, observe, context);
}

void eeg_build_graph_over(struct eeg_trace *trace, eeg_events *events)
{
	struct pass pass;

	begin(&pass, trace, true);
	eeg_for_each(event, events)
		take_event(&pass, event);
	finish(&pass, NULL, NULL);
}
