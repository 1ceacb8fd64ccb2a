/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Collectives and barriers. No member of one leaves before those that it needs
 * have come, so an arrival belongs to the oldest meeting of its key that
 * someone is still in, and that it has not been to. That takes no count from
 * the start, and so survives lost events and windows.
 */
#include "tools/trace/wake/state.h"

struct meeting {
	uint64_t key;
	uint32_t next; /* the next younger of its key */
	uint32_t inside;
	bool is_of_ranks;
	eeg_members members;
};

struct eeg_meetings {
	EEG_LIST(struct meeting) all; /* item 0 is blank */
	EEG_LIST(uint32_t) spare;
	struct eeg_map oldest; /* by key */
	eeg_heap by_end; /* the tie is a meeting, above a member's place */
};

struct eeg_meetings *eeg_meetings_new(void)
{
	struct eeg_meetings *meetings = eeg_alloc(1, sizeof(*meetings));

	eeg_list_add(&meetings->all, (struct meeting){ 0 });
	return meetings;
}

static bool has_been_to(const struct eeg_wake_linker *linker,
			const struct meeting *meeting, eeg_ref thread)
{
	eeg_for_each(member, &meeting->members)
		if (meeting->is_of_ranks ?
			    member->process == eeg_owner(linker, thread) :
			    member->arrival.thread == thread)
			return true;
	return false;
}

static uint32_t find_or_open(struct eeg_wake_linker *linker, uint64_t key,
			     eeg_ref thread, bool is_of_ranks)
{
	struct eeg_meetings *meetings = linker->meetings;
	uint32_t index = (uint32_t)eeg_map_get(&meetings->oldest, key),
		 youngest = 0;

	for (; index; index = meetings->all.items[youngest = index].next)
		if (!has_been_to(linker, &meetings->all.items[index], thread))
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

uint32_t eeg_meetings_enter(struct eeg_wake_linker *linker,
			    const struct eeg_event *event,
			    const struct eeg_moment *now)
{
	const struct eeg_site *site = &linker->trace->sites.rows[event->site];
	bool is_of_ranks = site->call != EEG_CALL_team_barrier,
	     leaves = !event->unfinished &&
		      event->ts + event->dur < linker->horizon;
	uint64_t key = !is_of_ranks ?
			       eeg_pair_key(eeg_owner(linker, event->thread),
					    event->subject) :
		       event->subject ? event->subject :
					site->name;
	uint32_t index = find_or_open(linker, key, event->thread, is_of_ranks);
	struct meeting *meeting = &linker->meetings->all.items[index];

	if (leaves)
		eeg_heap_push(
			&linker->meetings->by_end,
			(struct eeg_heap_item){ event->ts + event->dur,
						(uint64_t)index << 32 |
							meeting->members.count,
						NULL });
	eeg_list_add(
		&meeting->members,
		(struct eeg_member){
			.arrival = *now,
			.process = (uint32_t)eeg_owner(linker, event->thread),
			.place = (uint32_t)meeting->members.count,
			.end = leaves ? event->ts + event->dur : INT64_MAX,
			.waited_until = event->ts });
	meeting->inside++;
	return index;
}

void eeg_meetings_explain(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	const eeg_members *members =
		&linker->meetings->all.items[wait->meeting].members;

	if (wait->unfinished || members->count < 2)
		return;
	/* The last to come has only the work itself to do. */
	wait->was_sent =
		!eeg_offer_waker(wait, &eeg_list_last(members)->arrival);
}

static void report(struct eeg_wake_linker *linker, struct meeting *meeting)
{
	eeg_for_each(member, &meeting->members) {
		member->size = (uint32_t)meeting->members.count;
		if (meeting->is_of_ranks)
			eeg_list_add(&linker->results->members, *member);
	}
	meeting->members.count = 0;
}

static void close_meeting(struct eeg_wake_linker *linker, uint32_t index)
{
	struct eeg_meetings *meetings = linker->meetings;
	struct meeting *meeting = &meetings->all.items[index];
	uint32_t older = (uint32_t)eeg_map_get(&meetings->oldest, meeting->key);

	report(linker, meeting);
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

void eeg_meetings_settle(struct eeg_wake_linker *linker, int64_t ts)
{
	eeg_heap *by_end = &linker->meetings->by_end;

	while (by_end->count && by_end->items->key < ts) {
		uint32_t index = (uint32_t)(by_end->items->tie >> 32);
		struct meeting *meeting = &linker->meetings->all.items[index];
		struct eeg_member
			*member = &meeting->members
					   .items[(uint32_t)by_end->items->tie],
			*last = eeg_list_last(&meeting->members);

		eeg_heap_pop(by_end);
		member->waited_until = last->arrival.ts;
		/* One that blocks is a wait, and is linked as such. */
		if (member != last &&
		    eeg_call_at(linker, member->arrival.site) ==
			    EEG_CALL_collective_op)
			eeg_add_wakeup(linker, &last->arrival,
				       member->arrival.id,
				       member->arrival.thread, member->end);
		if (!--meeting->inside)
			close_meeting(linker, index);
	}
}

void eeg_meetings_finish(struct eeg_wake_linker *linker)
{
	eeg_for_each(meeting, &linker->meetings->all)
		report(linker, meeting);
}

void eeg_meetings_free(struct eeg_meetings *meetings)
{
	eeg_for_each(meeting, &meetings->all)
		eeg_list_free(&meeting->members);
	eeg_list_free(&meetings->all);
	eeg_list_free(&meetings->spare);
	eeg_list_free(&meetings->by_end);
	eeg_map_free(&meetings->oldest);
	free(meetings);
}
