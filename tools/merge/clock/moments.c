/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/moments.h"

#include <math.h>

#define MIN_MOMENTS 16
/* Limits on time and memory. Fewer moments only loosen the bound. */
#define MAX_CELLS 1000000
#define MAX_EDGE_VISITS 50000000
#define MOMENTS_PER_MESSAGE 16
#define MAX_REFINEMENTS 24
#define MAX_GUESSES 5
/* How far wander may carry a clock from the line between two moments. */
#define SAG_NS 250
/* Between closer moments, rounding would distort a clock's rate. */
#define SPACING_NS 2000
/* Ceilings slope so little that a guess this near is as good as exact. */
#define GUESS_TOLERANCE_NS 5000

void eeg_moments_init(struct eeg_moments *moments, struct eeg_group *group)
{
	size_t limit = EEG_MIN(MAX_CELLS / group->members.count,
			       MAX_EDGE_VISITS / group->edges.count);

	size_t useful = 8 * group->members.count;

	/* Between sparse messages the ceilings sag more than the moments could.
	 */
	eeg_for_each(edge, &group->edges)
		useful += MOMENTS_PER_MESSAGE * edge->hull->points.count;
	limit = EEG_MIN(limit, useful);
	*moments = (struct eeg_moments){
		.group = group,
		.limit = EEG_MAX(limit, 4 * (size_t)MIN_MOMENTS),
		.guesses = eeg_alloc(group->members.count, sizeof(double)),
	};
	eeg_paths_init(&moments->paths, group);
}

/* Makes the middles the new guesses, and returns how far those moved. */
static double guess_middles(struct eeg_moments *moments)
{
	double change = 0;

	for (size_t i = 0; i < moments->group->members.count; i++) {
		double middle =
			(moments->paths.least[i] + moments->paths.most[i]) / 2;

		change = fmax(change, fabs(middle - moments->guesses[i]));
		moments->guesses[i] = middle;
	}
	return change;
}

/*
 * A ceiling runs on its sender's draft time, so where to look depends on the
 * answer. A poor guess can even look like a conflict, which looser ceilings
 * get past. The margins keep messages from arriving in no time at all.
 */
static bool settle(struct eeg_moments *moments, double time)
{
	struct eeg_paths *paths = &moments->paths;
	bool solved = false;

	for (int i = 0; i < MAX_GUESSES; i++) {
		double looseness_ns = 0;

		eeg_paths_look(paths, time, moments->guesses);
		while (!eeg_paths_solve(paths, moments->margin_share,
					looseness_ns))
			looseness_ns = 4 * looseness_ns + 1000;
		solved = looseness_ns <= 0;
		if (guess_middles(moments) <= GUESS_TOLERANCE_NS)
			break;
	}
	return solved;
}

/* `near`, which may be NULL, gives the first guess. */
static bool add_moment(struct eeg_moments *moments, double time,
		       const struct eeg_draft_error *near)
{
	size_t count = moments->group->members.count;
	struct eeg_paths *paths = &moments->paths;
	struct eeg_moment moment = { .time = time };

	for (size_t i = 0; i < count; i++)
		moments->guesses[i] = near ? near[i].estimate : 0;
	if (!settle(moments, time) || !eeg_paths_solve(paths, 0, 0))
		return false;
	moment.errors = eeg_alloc(count, sizeof(*moment.errors));
	for (size_t i = 0; i < count; i++)
		moment.errors[i] = (struct eeg_draft_error){
			paths->least[i], paths->most[i], moments->guesses[i]
		};
	eeg_list_add(&moments->all, moment);
	return true;
}

static int compare_moments(const void *left, const void *right)
{
	const struct eeg_moment *a = left, *b = right;

	return EEG_ORDER(a->time, b->time);
}

static void sort_moments(struct eeg_moments *moments)
{
	size_t kept = 0;

	eeg_list_sort(&moments->all, compare_moments);
	eeg_for_each(moment, &moments->all) {
		if (kept && moment->time - moments->all.items[kept - 1].time <
				    SPACING_NS)
			free(moment->errors);
		else
			moments->all.items[kept++] = *moment;
	}
	moments->all.count = kept;
}

static double draft_time_at(const struct eeg_moment *moment, size_t member)
{
	return moment->time - moment->errors[member].estimate;
}

const struct eeg_moment *eeg_moment_before(const struct eeg_moments *moments,
					   size_t member, double draft_time)
{
	const struct eeg_moment *low = moments->all.items;
	const struct eeg_moment *high = eeg_list_last(&moments->all);

	while (high - low > 1) {
		const struct eeg_moment *middle = low + (high - low) / 2;

		if (draft_time_at(middle, member) <= draft_time)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static double aligned_time(const struct eeg_moments *moments, size_t member,
			   double draft_time)
{
	const struct eeg_moment *left =
		eeg_moment_before(moments, member, draft_time);
	double from = draft_time_at(left, member),
	       to = draft_time_at(left + 1, member);

	return left->time + (left[1].time - left->time) * (draft_time - from) /
				    fmax(to - from, 1);
}

static bool add_even_moments(struct eeg_moments *moments)
{
	double span = moments->group->span_ns;
	double wanted = span / sqrt(8 * SAG_NS / moments->wander);
	size_t steps = (size_t)fmax(MIN_MOMENTS,
				    fmin(wanted, (double)moments->limit / 2));

	for (size_t i = 0; i <= steps; i++)
		if (!add_moment(moments, span * (double)i / (double)steps,
				i ? eeg_list_last(&moments->all)->errors :
				    NULL))
			return false;
	return true;
}

/* Adds a moment at each of these aligned times. */
static bool add_moments(struct eeg_moments *moments, const eeg_limits *wanted)
{
	size_t count = moments->all.count;
	const struct eeg_draft_error **nearest =
		eeg_alloc(wanted->count, sizeof(void *));
	bool solved = true;

	for (size_t i = 0; i < wanted->count; i++)
		nearest[i] =
			eeg_moment_before(moments, 0, wanted->items[i].time)
				->errors;
	for (size_t i = 0;
	     solved && i < wanted->count && count + i < moments->limit; i++)
		solved = add_moment(moments, wanted->items[i].time, nearest[i]);
	free(nearest);
	sort_moments(moments);
	return solved;
}

/* A short-lived host is judged on its own lifetime, if there are not too many.
 */
static bool add_lifetimes(struct eeg_moments *moments)
{
	const struct eeg_group *group = moments->group;
	double earliest = 0, latest = group->span_ns;
	eeg_limits wanted = { 0 };
	bool solved;

	for (size_t i = 0; i < group->members.count; i++) {
		const struct eeg_member *member = &group->members.items[i];
		double start = aligned_time(moments, i, member->first_time);
		double end = aligned_time(moments, i, member->last_time);

		earliest = fmin(earliest, start);
		latest = fmax(latest, end);
		if (8 * group->members.count > moments->limit)
			continue;
		eeg_list_add(&wanted, (struct eeg_limit){ .time = start });
		eeg_list_add(&wanted, (struct eeg_limit){ .time = end });
	}
	/* Beyond them all, with room for what the estimates there may differ.
	 */
	eeg_list_add(&wanted,
		     (struct eeg_limit){ .time = earliest * 1.1 - SPACING_NS });
	eeg_list_add(&wanted,
		     (struct eeg_limit){
			     .time = latest + (latest - group->span_ns) / 10 +
				     SPACING_NS });
	solved = add_moments(moments, &wanted);
	eeg_list_free(&wanted);
	return solved;
}

/* Between each two moments, when the message that is earliest by most was sent.
 */
static eeg_limits find_offenders(const struct eeg_moments *moments)
{
	eeg_limits worst = { eeg_alloc(moments->all.count,
				       sizeof(struct eeg_limit)),
			     0, moments->all.count };

	eeg_for_each(edge, &moments->group->edges)
		eeg_for_each(limit, &edge->limits) {
			double sent =
				aligned_time(moments, edge->from, limit->time);
			double excess =
				sent + EEG_CLEARANCE_NS - edge->slack_ns -
				aligned_time(moments, edge->to,
					     limit->time + limit->value);
			struct eeg_limit *slot;

			if (excess <= 0)
				continue;
			slot = &worst.items[eeg_moment_before(moments, 0,
							      sent) -
					    moments->all.items];
			if (excess > slot->value)
				*slot = (struct eeg_limit){ sent, excess };
		}
	for (size_t i = 0; i < worst.room; i++)
		if (worst.items[i].value > 0)
			worst.items[worst.count++] = worst.items[i];
	return worst;
}

static void drop_moments(struct eeg_moments *moments)
{
	eeg_for_each(moment, &moments->all)
		free(moment->errors);
	eeg_list_free(&moments->all);
}

static bool solve_all(struct eeg_moments *moments)
{
	size_t before = 0;
	bool solved;

	drop_moments(moments);
	moments->wander = 0;
	eeg_for_each(edge, &moments->group->edges)
		moments->wander = fmax(moments->wander, edge->ceiling.wander);
	solved = add_even_moments(moments) && add_lifetimes(moments);
	/* A message is satisfied exactly at a moment of its own. */
	for (int i = 0;
	     solved && moments->all.count > before && i < MAX_REFINEMENTS;
	     i++) {
		eeg_limits offenders = find_offenders(moments);

		before = moments->all.count;
		solved = add_moments(moments, &offenders);
		eeg_list_free(&offenders);
	}
	return solved;
}

static bool solve_with_margins(struct eeg_moments *moments)
{
	/* One share for all moments, so that estimates do not jump. */
	static const double shares[] = { 1, 1.0 / 4, 1.0 / 32, 1.0 / 1024 };

	for (size_t i = 0; i < EEG_COUNT_OF(shares); i++) {
		moments->margin_share = shares[i];
		if (solve_all(moments))
			return true;
	}
	return false;
}

bool eeg_moments_solve(struct eeg_moments *moments)
{
	bool had_typical = false;

	if (solve_with_margins(moments))
		return true;
	/* They are only guesses, and margins keep rounding from reordering. */
	eeg_for_each(edge, &moments->group->edges) {
		had_typical |= edge->typical.known;
		edge->typical.known = false;
	}
	if (had_typical && solve_with_margins(moments))
		return true;
	moments->margin_share = 0;
	return solve_all(moments);
}

void eeg_moments_free(struct eeg_moments *moments)
{
	drop_moments(moments);
	eeg_paths_free(&moments->paths);
	free(moments->guesses);
}
