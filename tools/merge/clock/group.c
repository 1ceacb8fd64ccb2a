/* SPDX-License-Identifier: Apache-2.0 */
/* From a group's solved moments to its members' knots, drifts and bounds. */
#include "tools/merge/clock/group.h"

#include <math.h>

#include "tools/merge/clock/moments.h"

#define MAX_DRAFTS 3
/* A draft that is further off than this is improved, and solved again. */
#define DRAFT_TOLERANCE_NS 100000
/* For rounding, and for the anchors that turn ticks into time. */
#define READING_ERROR_NS 100
/* Ceilings were read at the estimated moment, which is not quite the true one.
 */
#define BOUND_ALLOWANCE 1.01

/* A member's error, over aligned time. */
struct line {
	double at_start;
	double rate;
};

struct solver {
	struct eeg_group *group;
	struct eeg_moments moments;
	struct line *lines; /* by member */
	bool straight;	    /* the lines are the answer, not the estimates */
};

static double radius_of(const struct eeg_draft_error *error)
{
	return (error->most - error->least) / 2;
}

static double aligned_by(const struct line *line, double draft_time)
{
	return (draft_time + line->at_start) / (1 - line->rate);
}

/* Least squares through the estimates, trusting the narrow intervals most. */
static struct line fit_member(const struct eeg_moments *moments, size_t member)
{
	double weights = 0, time = 0, error = 0, spread = 0, rate = 0;

	eeg_for_each(moment, &moments->all) {
		double weight = pow(radius_of(&moment->errors[member]) +
					    READING_ERROR_NS,
				    -2);
		double later = moment->time - time;

		weights += weight;
		time += later * weight / weights;
		error += (moment->errors[member].estimate - error) * weight /
			 weights;
		spread += weight * later * (moment->time - time);
		rate += weight * later *
			(moment->errors[member].estimate - error);
	}
	rate = spread > 0 ? rate / spread : 0;
	return (struct line){ error - rate * time, rate };
}

static void solve_despite_conflicts(struct solver *solver)
{
	struct eeg_group *group = solver->group;
	double slack_ns = 1000;

	eeg_group_build_ceilings(group);
	while (!eeg_moments_solve(&solver->moments)) {
		if (eeg_group_allow_more_wander(group))
			continue;
		eeg_for_each(edge, &group->edges)
			edge->slack_ns = fmax(edge->slack_ns, slack_ns);
		slack_ns *= 2;
	}
	for (size_t i = 1; i < group->members.count; i++)
		solver->lines[i] = fit_member(&solver->moments, i);
}

/* The tree may have followed a poor link, where the graph knows better. */
static bool improve_draft(struct solver *solver)
{
	struct eeg_group *group = solver->group;
	double worst = 0;

	for (size_t i = 1; i < group->members.count; i++)
		worst = fmax(worst, fabs(solver->lines[i].at_start) +
					    fabs(solver->lines[i].rate) *
						    group->span_ns);
	if (worst < DRAFT_TOLERANCE_NS)
		return false;
	for (size_t i = 1; i < group->members.count; i++) {
		struct eeg_member *member = &group->members.items[i];
		const struct line *line = &solver->lines[i];
		double pivot =
			(double)(member->at.aligned_ns - group->start_ns);
		double excess = (1 + member->excess) / (1 - line->rate) - 1;

		member->at.aligned_ns =
			group->start_ns + eeg_round_ns(aligned_by(line, pivot));
		member->excess = fmax(-2 * EEG_DRIFT_MAX,
				      fmin(excess, 2 * EEG_DRIFT_MAX));
	}
	return true;
}

/* One line for each host averages out more noise, where it is enough. */
static bool lines_suffice(const struct solver *solver)
{
	const struct eeg_group *group = solver->group;
	double sag =
		solver->moments.wander * group->span_ns * group->span_ns / 8;

	for (size_t i = 1; i < group->members.count; i++)
		eeg_for_each(moment, &solver->moments.all)
			if (radius_of(&moment->errors[i]) < sag)
				return false;
	eeg_for_each(edge, &group->edges)
		eeg_for_each(limit, &edge->limits)
			if (aligned_by(&solver->lines[edge->from],
				       limit->time) +
				    EEG_CLEARANCE_NS >
			    aligned_by(&solver->lines[edge->to],
				       limit->time + limit->value))
				return false;
	return true;
}

static void add_knot(const struct eeg_group *group, struct eeg_member *member,
		     double time, double error)
{
	double elapsed = time - error -
			 (double)(member->at.aligned_ns - group->start_ns);

	eeg_list_add(
		&member->knots,
		(struct eeg_knot){
			member->host,
			member->at.local_ns +
				eeg_round_ns(elapsed / (1 + member->excess)),
			group->start_ns + eeg_round_ns(time) });
}

static void conclude_member(const struct solver *solver, size_t index)
{
	const struct eeg_moments *moments = &solver->moments;
	struct eeg_member *member = &solver->group->members.items[index];
	const struct eeg_moment *first =
		eeg_moment_before(moments, index, member->first_time);
	const struct eeg_moment *last =
		eeg_moment_before(moments, index, member->last_time) + 1;
	const struct line *line = &solver->lines[index];
	double bound = 0, longest = 0;

	/* The lifetime's own moments lie a hair to either side of its ends. */
	if (first + 2 < last &&
	    first[1].time - first[1].errors[index].estimate <
		    member->first_time + 1000)
		first++;
	if (first + 1 < last &&
	    last[-1].time - last[-1].errors[index].estimate >
		    member->last_time - 1000)
		last--;
	for (const struct eeg_moment *moment = first; moment <= last;
	     moment++) {
		const struct eeg_draft_error *error = &moment->errors[index];
		double chosen =
			solver->straight ?
				line->at_start + line->rate * moment->time :
				error->estimate;

		bound = fmax(bound,
			     fmax(error->most - chosen, chosen - error->least));
		if (moment > first)
			longest = fmax(longest, moment->time - moment[-1].time);
		if (!solver->straight || moment == first || moment == last)
			add_knot(solver->group, member, moment->time, chosen);
	}
	member->bound_ns = bound * BOUND_ALLOWANCE +
			   moments->wander * longest * longest / 8 +
			   READING_ERROR_NS;
	member->wander = moments->wander;
	member->drift = (1 - line->rate) / (1 + member->excess) - 1;
}

void eeg_group_align(struct eeg_group *group)
{
	struct solver solver = { .group = group,
				 .lines = eeg_alloc(group->members.count,
						    sizeof(struct line)) };
	int drafts = 0;

	eeg_group_draft(group);
	eeg_moments_init(&solver.moments, group);
	do
		solve_despite_conflicts(&solver);
	while (++drafts < MAX_DRAFTS && improve_draft(&solver));
	solver.straight = lines_suffice(&solver);
	for (size_t i = 1; i < group->members.count; i++)
		conclude_member(&solver, i);
	eeg_for_each(edge, &group->edges) {
		struct eeg_member *from = &group->members.items[edge->from];

		from->conflict_ns = fmax(from->conflict_ns, edge->slack_ns);
	}
	eeg_moments_free(&solver.moments);
	free(solver.lines);
}
