/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Collectives and barriers. No member of one leaves before those that it needs
 * have come, so an arrival belongs to the oldest meeting of its key that
 * someone is still in, and that it has not been to. That takes no count from
 * the start, and so survives lost events and windows.
 */
#include <string.h>

#include "tools/graph/build/builder.h"

struct meeting {
	uint64_t key;
	uint32_t next; /* the next younger of its key */
	uint32_t inside;
	bool is_of_ranks;
	eeg_members members;
};

struct eeg_meetings_state {
	EEG_LIST(struct meeting) all; /* item 0 is blank */
	EEG_LIST(uint32_t) spare;
	struct eeg_map oldest; /* by key */
	eeg_heap by_end; /* the tie is a meeting, above a member's place */
};

struct eeg_meetings_state *eeg_meetings_new(void)
{
	struct eeg_meetings_state *meetings = eeg_alloc(1, sizeof(*meetings));

	eeg_list_add(&meetings->all, (struct meeting){ 0 });
	return meetings;
}

static bool has_been_to(const struct eeg_builder *builder,
			const struct meeting *meeting, eeg_ref thread)
{
	eeg_for_each(member, &meeting->members)
		if (meeting->is_of_ranks ?
			    member->process == eeg_owner(builder, thread) :
			    member->arrival.thread == thread)
			return true;
	return false;
}

static uint32_t find_or_open(struct eeg_builder *builder, uint64_t key,
			     eeg_ref thread, bool is_of_ranks)
{
	struct eeg_meetings_state *meetings = builder->meetings;
	uint32_t index = (uint32_t)eeg_map_get(&meetings->oldest, key),
		 youngest = 0;

	for (; index; index = meetings->all.items[youngest = index].next)
		if (!has_been_to(builder, &meetings->all.items[index], thread))
			return index;
	if (!meetings->spare.count) {
		eeg_list_add(&meetings->spare, (uint32_t)meetings->all.count);
		eeg_list_add(&meetings->all, (struct meeting){ 0 });
	}
	index = meetings->spare.items[--meetings->spare.count];
	meetings->all.items[index].key = key;
	meetings->all.items[index].is_of_ranks = is_of_ranks;
	if (youngest)
		meetings->all.items[youngest].next = index;
	else
		eeg_map_put(&meetings->oldest, key, index);
	return index;
}

static uint32_t enter(struct eeg_builder *builder,
		      const struct eeg_event *event)
{
	const struct eeg_site *site = &builder->trace->sites.rows[event->site];
	bool is_of_ranks = site->call != EEG_CALL_team_barrier,
	     leaves = !event->unfinished;
	uint64_t key = !is_of_ranks ?
			       eeg_pair_key(eeg_owner(builder, event->thread),
					    event->subject) :
		       event->subject ? event->subject :
					site->name;
	uint32_t index = find_or_open(builder, key, event->thread, is_of_ranks);
	struct meeting *meeting = &builder->meetings->all.items[index];

	if (leaves)
		eeg_heap_push(
			&builder->meetings->by_end,
			(struct eeg_heap_item){ event->ts + event->dur,
						(uint64_t)index << 32 |
							meeting->members.count,
						NULL });
	eeg_list_add(&meeting->members,
		     (struct eeg_member){
			     .arrival = eeg_moment_of(event),
			     .process = eeg_owner(builder, event->thread),
			     .end = leaves ? event->ts + event->dur : INT64_MAX,
			     .waited_until = event->ts });
	meeting->inside++;
	return index;
}

/* A device is named "/job:worker/replica:0/task:1/device:CPU:0". */
static void learn_task(const struct eeg_trace *trace, struct eeg_life *life,
		       const struct eeg_event *event)
{
	const char *task = strstr(
		eeg_string(
			trace,
			eeg_checked_string(
				trace,
				eeg_attribute_of(event, EEG_ATTRIBUTE_device))),
		"/task:");

	if (task)
		life->task =
			(uint32_t)strtoul(task + strlen("/task:"), NULL, 10) +
			1ULL;
}

/* PyTorch's range for a device's collective ends before that has begun. */
static bool only_enqueues(const struct eeg_builder *builder, eeg_ref site)
{
	const char *name = eeg_site_name(builder->trace, site);

	return *name && !strncmp(name + 1, "ccl:", strlen("ccl:"));
}

uint32_t eeg_meetings_feed(struct eeg_builder *builder,
			   const struct eeg_event *event)
{
	struct eeg_life *life =
		&builder->trace->lives.rows[eeg_owner(builder, event->thread)];
	uint64_t call = eeg_call_at(builder, event->site);

	life->traits |=
		(eeg_call_is(call, EEG_IS_OP) ? EEG_TRAIT_RUNS_OPS : 0) |
		(eeg_call_is(call, EEG_IS_COLLECTIVE | EEG_IS_MPI) ?
			 EEG_TRAIT_COMMUNICATES :
			 0);
	if (call == EEG_CALL_collective_op && !life->task)
		learn_task(builder->trace, life, event);
	return event->kind == EEG_KIND_MEETING ||
			       (call == EEG_CALL_collective_op &&
				!only_enqueues(builder, event->site)) ?
		       enter(builder, event) :
		       0;
}

void eeg_meetings_explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const eeg_members *members =
		&builder->meetings->all.items[wait->meeting].members;

	if (eeg_is_open(wait) || members->count < 2)
		return;
	/* The last to come has only the work itself to do. */
	wait->was_ready = !eeg_offer_waker(
		wait, &eeg_list_last(members)->arrival, EEG_BY_ARRIVAL_ORDER);
	for (size_t i = 0; wait->was_ready && i + 1 < members->count; i++)
		eeg_track_ready(builder, &members->items[i].arrival,
				eeg_list_last(members)->arrival);
}

/* An asynchronous collective holds up whichever thread needs its result; we
 * take the main one. */
static bool holds_up(const struct eeg_builder *builder,
		     const struct meeting *meeting, const struct eeg_wait *wait)
{
	eeg_ref process = eeg_owner(builder, wait->thread);

	if (wait->meeting)
		return meeting == &builder->meetings->all.items[wait->meeting];
	if (wait->thread != builder->kinship.of[process].main_thread)
		return false;
	eeg_for_each(member, &meeting->members)
		if (member->process == process && member->end == INT64_MAX)
			return true;
	return false;
}

bool eeg_explain_by_absence(struct eeg_builder *builder,
			    const struct eeg_wait *wait)
{
	const struct meeting *oldest = NULL;
	struct eeg_map present = { 0 };
	bool is_first = true;

	eeg_for_each(meeting, &builder->meetings->all)
		if (meeting->is_of_ranks && meeting->members.count &&
		    holds_up(builder, meeting, wait) &&
		    (!oldest || meeting->members.items->arrival.ts <
					oldest->members.items->arrival.ts))
			oldest = meeting;
	if (!oldest)
		return false;
	eeg_for_each(member, &oldest->members)
		eeg_map_put(&present, member->process, 1);
	for (eeg_ref row = 1; row < builder->trace->processes.count; row++) {
		if (eeg_map_get(&present, row) ||
		    !eeg_is_rank_beside(&builder->kinship, row,
					oldest->members.items->process))
			continue;
		builder->awaited.count = is_first ? 0 : builder->awaited.count;
		is_first = false;
		eeg_await(builder, builder->kinship.of[row].main_thread,
			  EEG_EDGE_AWAIT, EEG_BY_ARRIVAL_ORDER);
	}
	eeg_map_free(&present);
	return !is_first;
}

void eeg_store_meeting(struct eeg_builder *builder, const eeg_members *members)
{
	eeg_for_each(member, members) {
		struct eeg_edge rank = { member->waited_until,
					 member->arrival.thread, 0,
					 EEG_EDGE_OWNER, EEG_BY_ARRIVAL_ORDER };
		bool is_open = member->end == INT64_MAX;

		eeg_store_segment(
			builder->store, EEG_LAYER_MEETINGS, 0,
			&(struct eeg_segment){
				member->arrival.ts,
				is_open ? EEG_MAX(member->arrival.ts,
						  EEG_TIME_LIMIT / 2) :
					  member->end,
				(int64_t)member->arrival.id, &rank, 1,
				member->arrival.site,
				.flags = (is_open ? EEG_SEGMENT_OPEN : 0) |
					 (member > members->items ?
						  EEG_SEGMENT_CONTINUES :
						  0) });
	}
}

static void report(struct eeg_builder *builder, struct meeting *meeting)
{
	if (meeting->is_of_ranks)
		eeg_store_meeting(builder, &meeting->members);
	meeting->members.count = 0;
}

static void close_meeting(struct eeg_builder *builder, uint32_t index)
{
	struct eeg_meetings_state *meetings = builder->meetings;
	struct meeting *meeting = &meetings->all.items[index];
	uint32_t older = (uint32_t)eeg_map_get(&meetings->oldest, meeting->key);

	report(builder, meeting);
	if (older == index) {
		eeg_map_remove(&meetings->oldest, meeting->key);
		eeg_map_put(&meetings->oldest, meeting->key, meeting->next);
	} else {
		while (meetings->all.items[older].next != index)
			older = meetings->all.items[older].next;
		meetings->all.items[older].next = meeting->next;
	}
	meeting->next = 0;
	eeg_list_add(&meetings->spare, index);
}

void eeg_meetings_settle(struct eeg_builder *builder, int64_t ts)
{
	eeg_heap *by_end = &builder->meetings->by_end;

	while (by_end->count && by_end->items->key < ts) {
		uint32_t index = (uint32_t)(by_end->items->tie >> 32);
		struct meeting *meeting = &builder->meetings->all.items[index];
		struct eeg_member
			*member = &meeting->members
					   .items[(uint32_t)by_end->items->tie],
			*last = eeg_list_last(&meeting->members);

		eeg_heap_pop(by_end);
		member->waited_until = last->arrival.ts;
		/* One that blocks is a wait, and is linked as such. */
		if (member != last &&
		    eeg_call_at(builder, member->arrival.site) ==
			    EEG_CALL_collective_op)
			eeg_add_wakeup(builder, &last->arrival,
				       (struct eeg_moment){
					       member->arrival.id, member->end,
					       member->arrival.thread, 0 },
				       EEG_BY_ARRIVAL_ORDER);
		if (!--meeting->inside)
			close_meeting(builder, index);
	}
}

void eeg_meetings_finish(struct eeg_builder *builder)
{
	eeg_for_each(meeting, &builder->meetings->all)
		report(builder, meeting);
}

void eeg_meetings_free(struct eeg_meetings_state *meetings)
{
	eeg_for_each(meeting, &meetings->all)
		eeg_list_free(&meeting->members);
	eeg_list_free(&meetings->all);
	eeg_list_free(&meetings->spare);
	eeg_list_free(&meetings->by_end);
	eeg_map_free(&meetings->oldest);
	free(meetings);
}
