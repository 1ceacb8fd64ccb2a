/* SPDX-License-Identifier: Apache-2.0 */
/*
 * NCCL's collectives. Every rank makes a communicator's collectives in the same
 * order, so the communicator and a count identify each.
 *
 * The call only enqueues a kernel. A rank arrives when that starts, and it runs
 * until all have come and the data has moved:
 *
 *   rank 0   host  |call|
 *            GPU          |------ waiting ------|-- moving --|
 *   rank 1   host                        |call|
 *            GPU                                |-- moving --|
 *
 * The kernel is the next that is launched on the call's stream. Of a group of
 * calls that share one, the first stands for all. Until it is seen to run, the
 * call is all that is known of the arrival.
 */
#include <string.h>

#include "format/process_file.h"
#include "tools/graph/build/builder.h"
#include "tools/trace/attributes.h"

/* Ranks that are further apart than this many collectives are not joined. */
#define OPEN_MAX 8192

struct collective {
	uint64_t communicator;
	uint64_t key;
	uint64_t ranks;
	uint64_t timed;
	eeg_members members;
};

struct eeg_communicators {
	/* The one numbered N is at N % OPEN_MAX. They count from 1. */
	struct collective *open;
	uint64_t count;
	struct eeg_map numbers; /* by communicator and sequence */
	/* By process and stream, then by process and launch: a collective's
	 * number, above a member's place. */
	struct eeg_map unlaunched, launched;
	struct eeg_map latest_ts; /* by process: its last call, plus one */
};

#define PLACE_BITS 20

struct eeg_communicators *eeg_communicators_new(void)
{
	return eeg_alloc(1, sizeof(struct eeg_communicators));
}

static int compare_members(const void *left, const void *right)
{
	const struct eeg_member *a = left, *b = right;

	return EEG_ORDER(a->arrival.ts, b->arrival.ts);
}

static void close_collective(struct eeg_builder *builder,
			     struct collective *collective)
{
	eeg_members *members = &collective->members;

	if (!members->count)
		return;
	eeg_list_sort(members, compare_members);
	eeg_for_each(member, members)
		member->waited_until =
			builder->trace->threads.rows[member->arrival.thread]
					.device ?
				EEG_MIN(eeg_list_last(members)->arrival.ts,
					member->end) :
				member->arrival.ts;
	eeg_store_meeting(builder, members);
	eeg_map_remove(&builder->communicators->numbers, collective->key);
	members->count = 0;
}

static void take_call(struct eeg_builder *builder,
		      const struct eeg_event *event)
{
	struct eeg_communicators *all = builder->communicators;
	eeg_ref process = eeg_owner(builder, event->thread);
	uint64_t communicator =
			 eeg_attribute_of(event, EEG_ATTRIBUTE_communicator),
		 sequence = eeg_attribute_of(event, EEG_ATTRIBUTE_sequence),
		 ranks = eeg_attribute_of(event, EEG_ATTRIBUTE_comm_size),
		 key = eeg_pair_key(sequence, communicator),
		 stream = eeg_pair_key(process, eeg_event_queue(event)),
		 number = eeg_map_get(&all->numbers, key);
	struct collective *collective;

	if (!sequence || ranks < 2)
		return;
	eeg_marks_feed(builder, event);
	if (!all->open)
		all->open = eeg_alloc(OPEN_MAX, sizeof(*all->open));
	builder->trace->lives.rows[process].traits |= EEG_TRAIT_COMMUNICATES;
	eeg_map_put(&all->latest_ts, process, (uint64_t)event->ts + 1);
	collective = &all->open[(number ? number : ++all->count) % OPEN_MAX];
	if (!number) {
		close_collective(builder, collective);
		*collective =
			(struct collective){ communicator, key, ranks,
					     .members = collective->members };
		eeg_map_put(&all->numbers, key, number = all->count);
	}
	if (collective->members.count >> PLACE_BITS)
		return;
	if (!eeg_map_get(&all->unlaunched, stream))
		eeg_map_put(&all->unlaunched, stream,
			    number << PLACE_BITS | collective->members.count);
	eeg_list_add(&collective->members,
		     (struct eeg_member){ eeg_moment_of(event), process,
					  .end = event->ts + event->dur });
}

static void take_launch(struct eeg_builder *builder,
			const struct eeg_event *event)
{
	struct eeg_communicators *all = builder->communicators;
	eeg_ref process = eeg_owner(builder, event->thread);
	uint64_t stream = eeg_pair_key(process, eeg_event_queue(event));

	/* Launches that are captured into a graph never run as such. */
	if (all->launched.count > (size_t)OPEN_MAX << 6)
		eeg_map_free(&all->launched);
	if (event->extra)
		eeg_map_put(&all->launched, eeg_pair_key(process, event->extra),
			    eeg_map_get(&all->unlaunched, stream));
	eeg_map_remove(&all->unlaunched, stream);
}

static void take_work(struct eeg_builder *builder,
		      const struct eeg_event *event)
{
	struct eeg_communicators *all = builder->communicators;
	uint64_t launch = eeg_pair_key(eeg_owner(builder, event->thread),
				       event->extra),
		 found = eeg_map_get(&all->launched, launch),
		 place = found & ((1U << PLACE_BITS) - 1);
	struct collective *collective =
		&all->open[(found >> PLACE_BITS) % OPEN_MAX];

	eeg_map_remove(&all->launched, launch);
	if (!found || (found >> PLACE_BITS) + OPEN_MAX <= all->count ||
	    place >= collective->members.count ||
	    !strstr(eeg_site_name(builder->trace, event->site), "nccl"))
		return;
	collective->members.items[place].arrival = eeg_moment_of(event);
	collective->members.items[place].end = event->ts + event->dur;
	if (++collective->timed == collective->ranks)
		close_collective(builder, collective);
}

void eeg_communicators_feed(struct eeg_builder *builder,
			    const struct eeg_event *event)
{
	uint64_t call = eeg_call_at(builder, event->site);

	if (call == EEG_CALL_device_collective)
		take_call(builder, event);
	else if (builder->communicators->open && call == EEG_CALL_device_launch)
		take_launch(builder, event);
	else if (builder->communicators->open && call == EEG_CALL_device_kernel)
		take_work(builder, event);
}

/* A collective that some rank never called cannot have ended. But ranks that
 * are stopped in their stride differ by a few, and an untraced one calls none.
 */
static bool has_hung(const struct eeg_builder *builder,
		     const struct collective *collective)
{
	eeg_for_each(member, &collective->members)
		if (builder->trace->processes.rows[member->process].ending ==
			    EEG_ENDING_EXIT ||
		    builder->kinship.of[member->process].end_ts -
				    (int64_t)eeg_map_get(
					    &builder->communicators->latest_ts,
					    member->process) <
			    EEG_HUNG_NS)
			return false;
	return collective->members.count && !collective->timed &&
	       collective->members.count < collective->ranks &&
	       collective->ranks <= builder->communicators->latest_ts.count;
}

void eeg_communicators_finish(struct eeg_builder *builder)
{
	struct eeg_communicators *all = builder->communicators;
	struct eeg_map hung = { 0 };

	for (uint64_t number = all->count - EEG_MIN(all->count, OPEN_MAX) + 1;
	     number <= all->count; number++) {
		struct collective *collective = &all->open[number % OPEN_MAX];

		if (!eeg_map_get(&hung, collective->communicator) &&
		    has_hung(builder, collective)) {
			eeg_map_put(&hung, collective->communicator, true);
			eeg_for_each(member, &collective->members)
				member->end = INT64_MAX;
		}
		close_collective(builder, collective);
		eeg_list_free(&collective->members);
	}
	eeg_map_free(&hung);
	eeg_map_free(&all->numbers);
	eeg_map_free(&all->unlaunched);
	eeg_map_free(&all->launched);
	eeg_map_free(&all->latest_ts);
	free(all->open);
	free(all);
}
