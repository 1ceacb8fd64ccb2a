/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/paths.h"

#include <math.h>

/* A margin is not shrunk below this, but only given up. */
#define SMALL_MARGIN_NS 200
#define NONE SIZE_MAX
/* Keeps rounding from going round a cycle of zero weight for ever. */
#define NEGLIGIBLE_NS 0.01

void eeg_paths_init(struct eeg_paths *paths, const struct eeg_group *group)
{
	size_t members = group->members.count, edges = group->edges.count;

	*paths = (struct eeg_paths){
		.group = group,
		.ceilings = eeg_alloc(edges, sizeof(double)),
		.typical = eeg_alloc(edges, sizeof(double)),
		.weights = eeg_alloc(edges, sizeof(double)),
		.queue = eeg_alloc(members, sizeof(size_t)),
		.hops = eeg_alloc(members, sizeof(size_t)),
		.queued = eeg_alloc(members, sizeof(bool)),
		.most = eeg_alloc(members, sizeof(double)),
		.least = eeg_alloc(members, sizeof(double)),
	};
	for (int backwards = 0; backwards < 2; backwards++) {
		size_t *first = paths->first[backwards] =
			eeg_alloc(members, sizeof(size_t));
		size_t *next = paths->next[backwards] =
			eeg_alloc(edges, sizeof(size_t));

		for (size_t i = 0; i < members; i++)
			first[i] = NONE;
		for (size_t i = 0; i < edges; i++) {
			size_t end = backwards ? group->edges.items[i].to :
						 group->edges.items[i].from;

			next[i] = first[end];
			first[end] = i;
		}
	}
}

/* Bellman-Ford from member 0, since weights can be negative. */
static bool find_distances(struct eeg_paths *paths, bool backwards,
			   double *distances)
{
	size_t count = paths->group->members.count, head = 0, waiting = 1;

	for (size_t i = 0; i < count; i++) {
		distances[i] = i ? INFINITY : 0;
		paths->queued[i] = false;
	}
	paths->queue[0] = paths->hops[0] = 0;
	for (; count && waiting; waiting--, head = (head + 1) % count) {
		size_t at = paths->queue[head];

		paths->queued[at] = false;
		for (size_t i = paths->first[backwards][at]; i != NONE;
		     i = paths->next[backwards][i]) {
			const struct eeg_edge *edge =
				&paths->group->edges.items[i];
			size_t to = backwards ? edge->from : edge->to;
			double distance = distances[at] + paths->weights[i];

			if (!(distance + NEGLIGIBLE_NS < distances[to]))
				continue;
			distances[to] = distance;
			paths->hops[to] = paths->hops[at] + 1;
			if (!to || paths->hops[to] >= count)
				return false;
			if (!paths->queued[to])
				paths->queue[(head + waiting++) % count] = to;
			paths->queued[to] = true;
		}
	}
	return true;
}

void eeg_paths_look(struct eeg_paths *paths, double time, const double *errors)
{
	for (size_t i = 0; i < paths->group->edges.count; i++) {
		const struct eeg_edge *edge = &paths->group->edges.items[i];

		paths->ceilings[i] = eeg_ceiling_at(&edge->ceiling,
						    time - errors[edge->from]) +
				     edge->slack_ns;
		paths->typical[i] =
			edge->typical.at_start +
			edge->typical.rate * (time - errors[edge->from]);
	}
}

static double weight_of(const struct eeg_paths *paths, size_t index,
			double share)
{
	const struct eeg_edge *edge = &paths->group->edges.items[index];
	double weight = paths->ceilings[index];

	if (share <= 0)
		return weight;
	if (edge->typical.known)
		weight = fmin(weight, paths->typical[index] -
					      share * edge->typical.lead_ns);
	return weight - fmax(share * edge->margin_ns,
			     fmin(edge->margin_ns, SMALL_MARGIN_NS));
}

bool eeg_paths_solve(struct eeg_paths *paths, double margin_share,
		     double looseness_ns)
{
	const struct eeg_group *group = paths->group;

	for (size_t i = 0; i < group->edges.count; i++)
		paths->weights[i] =
			weight_of(paths, i, margin_share) + looseness_ns;
	/* An edge says that from's error is at most to's plus its weight. */
	if (!find_distances(paths, true, paths->most) ||
	    !find_distances(paths, false, paths->least))
		return false;
	for (size_t i = 0; i < group->members.count; i++)
		paths->least[i] = -paths->least[i];
	return true;
}

void eeg_paths_free(struct eeg_paths *paths)
{
	for (int backwards = 0; backwards < 2; backwards++) {
		free(paths->first[backwards]);
		free(paths->next[backwards]);
	}
	free(paths->ceilings);
	free(paths->typical);
	free(paths->weights);
	free(paths->queue);
	free(paths->hops);
	free(paths->queued);
	free(paths->most);
	free(paths->least);
}
