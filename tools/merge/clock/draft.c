/* SPDX-License-Identifier: Apache-2.0 */
/* A group's draft alignment, and the ceilings on its errors. */
#include <math.h>

#include "tools/base/heap.h"
#include "tools/merge/clock/group.h"

/* Less room than this share of the local room means that the rates wander. */
#define STRAIGHT_SHARE 0.75
#define CLOSE_SHARE 0.95
#define WANDER_STEP 4
#define SHORTEST_SPAN_NS 2e6
#define ONE_WAY_MARGIN_NS 1000

static int64_t draft_ns(const struct eeg_member *member, int64_t local_ns)
{
	int64_t elapsed = local_ns - member->at.local_ns;

	return member->at.aligned_ns + elapsed +
	       eeg_round_ns((double)elapsed * member->excess);
}

/* From the group's start. */
static double draft_time(const struct eeg_group *group,
			 const struct eeg_member *member, int64_t local_ns)
{
	int64_t elapsed = local_ns - member->at.local_ns;

	return (double)(member->at.aligned_ns - group->start_ns + elapsed) +
	       (double)elapsed * member->excess;
}

static void draft_across(struct eeg_group *group, const struct eeg_edge *edge)
{
	struct eeg_member *from = &group->members.items[edge->from];
	struct eeg_member *to = &group->members.items[edge->to];
	struct eeg_offset_line line = eeg_fit_line(
		edge->hull, edge->opposite ? edge->opposite->hull : NULL);

	to->at.local_ns = line.at_ns + line.offset_ns;
	to->at.aligned_ns = draft_ns(from, line.at_ns);
	to->excess = (from->excess - line.rate) / (1 + line.rate);
	to->drafted = true;
}

/* Long two-way conversations give the best lines. Lower is better. */
static int64_t rank_of(const struct eeg_edge *edge)
{
	const struct eeg_hull *hull = edge->hull;
	int64_t span = eeg_list_last(&hull->points)->sent_ns -
		       hull->points.items->sent_ns;

	return edge->opposite ? -span : INT64_MAX - span;
}

void eeg_group_draft(struct eeg_group *group)
{
	size_t *first_edge = eeg_alloc(group->members.count, sizeof(size_t));
	eeg_heap frontier = { 0 };
	size_t reached = 0;

	for (size_t i = group->edges.count; i--;)
		first_edge[group->edges.items[i].from] = i;
	group->members.items->drafted = true;
	for (bool more = true; more;) {
		for (size_t i = first_edge[reached];
		     i < group->edges.count &&
		     group->edges.items[i].from == reached;
		     i++)
			eeg_heap_push(&frontier,
				      (struct eeg_heap_item){
					      rank_of(&group->edges.items[i]),
					      i, &group->edges.items[i] });
		for (more = false; !more && frontier.count;
		     eeg_heap_pop(&frontier)) {
			const struct eeg_edge *edge = frontier.items->owner;

			reached = edge->to;
			more = !group->members.items[reached].drafted;
			if (more)
				draft_across(group, edge);
		}
	}
	eeg_list_free(&frontier);
	free(first_edge);
}

struct eeg_limit eeg_limit_of(const struct eeg_group *group,
			      const struct eeg_edge *edge,
			      const struct eeg_message *message)
{
	const struct eeg_member *members = group->members.items;
	double sent = draft_time(group, &members[edge->from], message->sent_ns);

	return (struct eeg_limit){ sent, draft_time(group, &members[edge->to],
						    message->received_ns) -
						 sent };
}

static void set_limits(const struct eeg_group *group, struct eeg_edge *edge)
{
	edge->limits.count = 0;
	edge->slack_ns = 0;
	edge->margin_ns = ONE_WAY_MARGIN_NS;
	edge->typical.known = false;
	eeg_for_each(point, &edge->hull->points)
		eeg_list_add(&edge->limits, eeg_limit_of(group, edge, point));
}

static void measure_draft(struct eeg_group *group)
{
	int64_t start = INT64_MAX, end = INT64_MIN;

	eeg_for_each(member, &group->members) {
		const struct eeg_host *host =
			&group->trace->hosts.rows[member->host];

		member->wander = 0;

		start = EEG_MIN(start, draft_ns(member, host->first_ns));
		end = EEG_MAX(end, draft_ns(member, host->last_ns));
	}
	group->start_ns = start;
	group->span_ns = fmax((double)(end - start), SHORTEST_SPAN_NS);
	eeg_for_each(member, &group->members) {
		const struct eeg_host *host =
			&group->trace->hosts.rows[member->host];

		member->first_time = draft_time(group, member, host->first_ns);
		member->last_time = draft_time(group, member, host->last_ns);
	}
	eeg_for_each(edge, &group->edges)
		set_limits(group, edge);
}

static void build(const struct eeg_group *group, struct eeg_edge *edge,
		  double wander)
{
	double drafted_rate = group->members.items[edge->from].excess -
			      group->members.items[edge->to].excess;

	eeg_ceiling_build(
		&edge->ceiling, &edge->limits,
		edge->opposite && !edge->slack_ns ? &edge->opposite->limits :
						    NULL,
		wander, EEG_DRIFT_MAX + fabs(drafted_rate), group->span_ns);
}

static double room_with(const struct eeg_group *group, struct eeg_edge *edge,
			double wander)
{
	build(group, edge, wander);
	build(group, edge->opposite, wander);
	return eeg_ceiling_room(&edge->ceiling, &edge->opposite->ceiling);
}

/* Allows for several times the wander that the pair's own messages show. */
static void build_pair(const struct eeg_group *group, struct eeg_edge *edge)
{
	double most = room_with(group, edge, EEG_WANDER_MAX),
	       wander = EEG_WANDER_USUAL, room;

	if (most < 0) {
		edge->slack_ns = edge->opposite->slack_ns = 1;
		most = room_with(group, edge, EEG_WANDER_MAX);
		edge->slack_ns = edge->opposite->slack_ns = fmax(1, -most);
		return;
	}
	eeg_find_typical_delays(group, edge);
	/* Only where answers follow questions closely is `most` a round trip.
	 */
	if (room_with(group, edge, EEG_WANDER_MAX / WANDER_STEP) <
	    CLOSE_SHARE * most)
		most = 0;
	while ((room = room_with(group, edge, wander)) <
		       STRAIGHT_SHARE * most &&
	       wander < EEG_WANDER_MAX)
		wander *= WANDER_STEP;
	edge->margin_ns = edge->opposite->margin_ns = fmax(room, 0) / 4;
	if (edge->typical.known)
		edge->margin_ns = edge->opposite->margin_ns =
			fmin(edge->margin_ns, ONE_WAY_MARGIN_NS);
	if (wander > EEG_WANDER_USUAL)
		room_with(group, edge,
			  fmin(wander * WANDER_STEP, EEG_WANDER_MAX));
}

void eeg_group_build_ceilings(struct eeg_group *group)
{
	measure_draft(group);
	eeg_for_each(edge, &group->edges) {
		if (!edge->opposite)
			build(group, edge, EEG_WANDER_USUAL);
		else if (edge->from < edge->to)
			build_pair(group, edge);
	}
	eeg_for_each(edge, &group->edges) {
		struct eeg_member *from = &group->members.items[edge->from];

		from->wander = fmax(from->wander, edge->ceiling.wander);
	}
	/* A clock that wanders does so against its quiet peers too. */
	eeg_for_each(edge, &group->edges) {
		double wander = fmax(group->members.items[edge->from].wander,
				     group->members.items[edge->to].wander);

		if (wander > edge->ceiling.wander)
			build(group, edge, wander);
	}
}

bool eeg_group_allow_more_wander(struct eeg_group *group)
{
	bool allowed = false;

	eeg_for_each(edge, &group->edges) {
		if (edge->ceiling.wander >= EEG_WANDER_MAX)
			continue;
		build(group, edge,
		      fmin(edge->ceiling.wander * WANDER_STEP * WANDER_STEP,
			   EEG_WANDER_MAX));
		allowed = true;
	}
	return allowed;
}
