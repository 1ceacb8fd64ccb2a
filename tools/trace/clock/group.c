/* SPDX-License-Identifier: Apache-2.0 */
/* Solving a group at a set of moments, which become its members' knots. */
#include "tools/trace/clock/group.h"

#include <math.h>

#include "tools/trace/clock/paths.h"

#define MIN_MOMENTS 16
/* Limits on time and memory. Fewer moments only loosen the bound. */
#define MAX_CELLS 1000000
#define MAX_EDGE_VISITS 50000000
#define MAX_REFINEMENTS 24
/* How far wander may carry a clock from the line between two moments. */
#define SAG_NS 250
/* For rounding, and for the anchors that turn ticks into time. */
#define READING_ERROR_NS 100

/* Of one member's draft at one moment. */
struct interval {
	double middle;
	double radius;
};

struct moment {
	double time;
	struct interval *errors; /* by member */
};

struct line {
	double at_start;
	double rate;
};

struct solver {
	struct eeg_group *group;
	struct eeg_paths paths;
	EEG_LIST(struct moment) moments;
	size_t max_moments;
	double wander;
	struct line *lines; /* by member */
	bool straight;	    /* the lines are the answer, not the middles */
};

static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return EEG_ORDER(a->time, b->time);
}

static bool add_moment(struct solver *solver, double time)
{
	size_t count = solver->group->members.count;
	const struct eeg_paths *paths = &solver->paths;
	struct moment moment = { .time = time };

	if (!eeg_paths_solve(&solver->paths, time))
		return false;
	moment.errors = eeg_alloc(count, sizeof(*moment.errors));
	for (size_t i = 0; i < count; i++)
		moment.errors[i] = (struct interval){
			(paths->most[i] + paths->least[i]) / 2,
			(paths->most[i] - paths->least[i]) / 2
		};
	eeg_list_add(&solver->moments, moment);
	return true;
}

static void drop_moments(struct solver *solver)
{
	eeg_for_each(moment, &solver->moments)
		free(moment->errors);
	eeg_list_free(&solver->moments);
}

/* Also drops any within a microsecond of the one before. */
static void sort_moments(struct solver *solver)
{
	size_t kept = 0;

	eeg_list_sort(&solver->moments, compare_moments);
	eeg_for_each(moment, &solver->moments) {
		if (kept &&
		    moment->time - solver->moments.items[kept - 1].time < 1000)
			free(moment->errors);
		else
			solver->moments.items[kept++] = *moment;
	}
	solver->moments.count = kept;
}

struct lifetime {
	double start;
	double end;
};

static struct lifetime lifetime_of(const struct eeg_group *group,
				   const struct eeg_member *member)
{
	const struct eeg_host *host = &group->trace->hosts.rows[member->host];

	return (struct lifetime){ eeg_draft_time(group, member, host->first_ns),
				  eeg_draft_time(group, member,
						 host->last_ns) };
}

static bool add_first_moments(struct solver *solver)
{
	const struct eeg_group *group = solver->group;
	double wanted;
	size_t steps;

	solver->wander = 0;
	eeg_for_each(edge, &group->edges)
		solver->wander = fmax(solver->wander, edge->ceiling.wander);
	wanted = group->span_ns / sqrt(8 * SAG_NS / solver->wander);
	steps = (size_t)fmax(MIN_MOMENTS,
			     fmin(wanted, (double)solver->max_moments / 2));
	for (size_t i = 0; i <= steps; i++)
		if (!add_moment(solver,
				group->span_ns * (double)i / (double)steps))
			return false;
	/* A short-lived host is judged on its own lifetime. */
	for (size_t i = 0; i < group->members.count &&
			   8 * group->members.count < solver->max_moments;
	     i++) {
		struct lifetime life =
			lifetime_of(group, &group->members.items[i]);

		if (!add_moment(solver, life.start) ||
		    !add_moment(solver, life.end))
			return false;
	}
	sort_moments(solver);
	return true;
}

/* The index of the moment at or before `time`, leaving one after it. */
static size_t moment_before(const struct solver *solver, double time)
{
	size_t low = 0, high = solver->moments.count - 1;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (solver->moments.items[middle].time <= time)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static double error_at(const struct solver *solver, size_t member, double time)
{
	const struct moment *left, *right;

	if (solver->straight)
		return solver->lines[member].at_start +
		       solver->lines[member].rate * time;
	left = &solver->moments.items[moment_before(solver, time)];
	right = left + 1;
	return left->errors[member].middle +
	       (right->errors[member].middle - left->errors[member].middle) *
		       (time - left->time) / (right->time - left->time);
}

/* By how much the message would arrive before it was sent. */
static double excess_of(const struct solver *solver,
			const struct eeg_edge *edge,
			const struct eeg_limit *limit)
{
	return error_at(solver, edge->from, limit->time) -
	       error_at(solver, edge->to, limit->time + limit->value) -
	       limit->value - edge->slack_ns;
}

/*
 * A message is satisfied exactly at a moment of its own. Adds one for the
 * worst offender between each two; returns how many, or -1 on a conflict.
 */
static long refine(struct solver *solver)
{
	size_t count = solver->moments.count;
	struct eeg_limit *worst = eeg_alloc(count, sizeof(*worst));
	bool solved = true;

	eeg_for_each(edge, &solver->group->edges)
		eeg_for_each(limit, &edge->limits) {
			struct eeg_limit *slot =
				&worst[moment_before(solver, limit->time)];
			double excess = excess_of(solver, edge, limit);

			if (excess > slot->value)
				*slot = (struct eeg_limit){ limit->time,
							    excess };
		}
	for (size_t i = 0;
	     solved && i < count && solver->moments.count < solver->max_moments;
	     i++)
		if (worst[i].value > 0)
			solved = add_moment(solver, worst[i].time);
	free(worst);
	sort_moments(solver);
	return solved ? (long)(solver->moments.count - count) : -1;
}

static bool solve(struct solver *solver)
{
	long added = 1;

	drop_moments(solver);
	if (!add_first_moments(solver))
		return false;
	for (int i = 0; added > 0 && i < MAX_REFINEMENTS; i++)
		added = refine(solver);
	return added >= 0;
}

/* Least squares through the middles, trusting the narrow intervals most. */
static struct line fit_member(const struct solver *solver, size_t member)
{
	double weights = 0, times = 0, errors = 0, spread = 0, slope = 0;

	for (int pass = 0; pass < 2; pass++) {
		eeg_for_each(moment, &solver->moments) {
			const struct interval *error = &moment->errors[member];
			double weight =
				1 / pow(error->radius + READING_ERROR_NS, 2);
			double distance =
				pass ? moment->time - times / weights : 0;

			weights += pass ? 0 : weight;
			times += pass ? 0 : weight * moment->time;
			errors += pass ? 0 : weight * error->middle;
			spread += weight * distance * distance;
			slope += weight * distance * error->middle;
		}
	}
	slope = spread > 0 ? slope / spread : 0;
	return (struct line){ (errors - slope * times) / weights, slope };
}

/* One line for each host averages out more noise, where it is enough. */
static bool lines_suffice(struct solver *solver)
{
	const struct eeg_group *group = solver->group;
	double sag = solver->wander * group->span_ns * group->span_ns / 8;

	for (size_t i = 1; i < group->members.count; i++)
		eeg_for_each(moment, &solver->moments)
			if (moment->errors[i].radius < sag)
				return false;
	solver->straight = true;
	eeg_for_each(edge, &group->edges)
		eeg_for_each(limit, &edge->limits)
			if (excess_of(solver, edge, limit) > 0)
				return false;
	return true;
}

static void add_knot(const struct solver *solver, size_t index, double time)
{
	const struct eeg_group *group = solver->group;
	struct eeg_member *member = &group->members.items[index];
	double from_draft =
		time - (double)(member->at.aligned_ns - group->start_ns);
	int64_t local = member->at.local_ns +
			eeg_round_ns(from_draft / (1 + member->excess));

	time = eeg_draft_time(group, member, local);
	eeg_list_add(&member->knots,
		     (struct eeg_knot){
			     member->host, local,
			     group->start_ns +
				     eeg_round_ns(time + error_at(solver, index,
								  time)) });
}

static void conclude_member(const struct solver *solver, size_t index)
{
	struct eeg_member *member = &solver->group->members.items[index];
	struct lifetime life = lifetime_of(solver->group, member);
	const struct moment *first =
		&solver->moments
			 .items[moment_before(solver, life.start + 1000)];
	const struct moment *last =
		&solver->moments
			 .items[moment_before(solver, life.end - 1000) + 1];
	double longest = 0, largest = 0;

	last = EEG_MAX(last, first + 1);
	for (const struct moment *moment = first; moment <= last; moment++) {
		const struct interval *error = &moment->errors[index];
		double off_middle = fabs(error_at(solver, index, moment->time) -
					 error->middle);

		member->bound_ns =
			fmax(member->bound_ns, error->radius + off_middle);
		largest = fmax(largest, fabs(error->middle));
		if (moment > first)
			longest = fmax(longest, moment->time - moment[-1].time);
		if (!solver->straight || moment == first || moment == last)
			add_knot(solver, index, moment->time);
	}
	/* The draft's own error blurs which moments were compared. */
	member->bound_ns += solver->wander * longest * (longest / 8 + largest) +
			    READING_ERROR_NS;
	member->wander = solver->wander;
	member->drift =
		1 / ((1 + member->excess) * (1 + solver->lines[index].rate)) -
		1;
}

static void grant_slack(struct eeg_group *group, double slack_ns)
{
	eeg_for_each(edge, &group->edges)
		edge->slack_ns = fmax(edge->slack_ns, slack_ns);
}

void eeg_group_align(struct eeg_group *group)
{
	struct solver solver = { .group = group };
	size_t count = group->members.count;
	double slack_ns = 1000;

	solver.max_moments =
		EEG_MAX(4 * (size_t)MIN_MOMENTS,
			EEG_MIN(MAX_CELLS / count,
				MAX_EDGE_VISITS / group->edges.count));
	eeg_group_draft(group);
	eeg_group_build_ceilings(group);
	eeg_paths_init(&solver.paths, group);
	while (!solve(&solver)) {
		if (eeg_group_allow_more_wander(group))
			continue;
		grant_slack(group, slack_ns);
		slack_ns *= 2;
	}
	solver.lines = eeg_alloc(count, sizeof(*solver.lines));
	for (size_t i = 1; i < count; i++)
		solver.lines[i] = fit_member(&solver, i);
	solver.straight = lines_suffice(&solver);
	for (size_t i = 1; i < count; i++)
		conclude_member(&solver, i);
	eeg_for_each(edge, &group->edges) {
		struct eeg_member *from = &group->members.items[edge->from];

		from->conflict_ns = fmax(from->conflict_ns, edge->slack_ns);
	}
	drop_moments(&solver);
	eeg_paths_free(&solver.paths);
	free(solver.lines);
}
