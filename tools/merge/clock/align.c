/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Splits the hosts into groups, each aligned within itself by its traffic.
 * Groups other than the reference's are placed by their wall clocks, and then
 * moved as far as one-way traffic between groups demands.
 */
#include "tools/merge/clock/align.h"

#include <math.h>
#include <string.h>

#include "tools/merge/clock/evidence.h"
#include "tools/merge/clock/group.h"
#include "tools/trace/timeline.h"

struct placement {
	eeg_ref root; /* of its group; 0 until it has one */
	size_t rank;  /* by name */
	size_t member;
	unsigned reached; /* 1 from the root, 2 towards it */
	bool fixed;	  /* a root that must not move */
	bool moved;
	int64_t given_ns;
	int64_t shift_ns; /* a root's: from its own clock to the reference's */
	int64_t latest_ns;
	EEG_LIST(struct eeg_hull *) links[2]; /* out and in */
};

struct aligner {
	struct eeg_trace *trace;
	struct eeg_hulls *hulls;
	struct placement *hosts;
	eeg_ref *by_name;
	size_t count;
	EEG_LIST(eeg_ref) found;
};

static eeg_ref host_named(struct eeg_trace *trace, const char *option,
			  const char *name)
{
	for (eeg_ref host = 1; host < trace->hosts.count; host++)
		if (!strcmp(eeg_host_name(trace, host), name))
			return host;
	eeg_fail(trace, "%s %s: the trace has no such host", option, name);
	return 0;
}

static int compare_ranks(const void *left, const void *right, void *hosts)
{
	const struct placement *all = hosts;

	return EEG_ORDER(all[*(const eeg_ref *)left].rank,
			 all[*(const eeg_ref *)right].rank);
}

/* Leaves in ->found the free hosts that reach `root` and that it reaches. */
static void find_group(struct aligner *aligner, eeg_ref root)
{
	size_t kept = 0;

	for (size_t i = 0; i <= aligner->count; i++)
		aligner->hosts[i].reached = 0;
	for (unsigned way = 0; way < 2; way++) {
		aligner->found.count = 0;
		eeg_list_add(&aligner->found, root);
		aligner->hosts[root].reached |= 1U << way;
		for (size_t i = 0; i < aligner->found.count; i++)
			eeg_for_each(link,
				     &aligner->hosts[aligner->found.items[i]]
					      .links[way]) {
				eeg_ref other = way ? (*link)->sender :
						      (*link)->receiver;
				struct placement *place =
					&aligner->hosts[other];

				if (place->root || place->fixed ||
				    (place->reached & 1U << way))
					continue;
				place->reached |= 1U << way;
				eeg_list_add(&aligner->found, other);
			}
	}
	eeg_for_each(host, &aligner->found)
		if (aligner->hosts[*host].reached == 3)
			aligner->found.items[kept++] = *host;
	aligner->found.count = kept;
	qsort_r(aligner->found.items + 1, kept - 1, sizeof(eeg_ref),
		compare_ranks, aligner->hosts);
}

static eeg_ref choose_reference(struct aligner *aligner)
{
	eeg_ref best = aligner->by_name[0];
	size_t most = 0;

	for (size_t i = 0; i < aligner->count; i++) {
		eeg_ref host = aligner->by_name[i];

		if (aligner->hosts[host].root || aligner->hosts[host].fixed)
			continue;
		find_group(aligner, host);
		eeg_for_each(member, &aligner->found)
			aligner->hosts[*member].root = host;
		if (aligner->found.count > most) {
			most = aligner->found.count;
			best = host;
		}
	}
	for (size_t i = 0; i <= aligner->count; i++)
		aligner->hosts[i].root = 0;
	return best;
}

static int compare_edges(const void *left, const void *right)
{
	const struct eeg_edge *a = left, *b = right;

	return a->from != b->from ? EEG_ORDER(a->from, b->from) :
				    EEG_ORDER(a->to, b->to);
}

static void gather_group(struct aligner *aligner, eeg_ref root,
			 struct eeg_group *group)
{
	find_group(aligner, root);
	eeg_for_each(host, &aligner->found) {
		aligner->hosts[*host].root = root;
		aligner->hosts[*host].member = group->members.count;
		eeg_list_add(&group->members,
			     (struct eeg_member){ .host = *host });
	}
	eeg_for_each(host, &aligner->found)
		eeg_for_each(link, &aligner->hosts[*host].links[0])
			if (aligner->hosts[(*link)->receiver].root == root)
				eeg_list_add(
					&group->edges,
					(struct eeg_edge){
						.hull = *link,
						.from = aligner->hosts[*host]
								.member,
						.to = aligner->hosts
							      [(*link)->receiver]
								      .member });
	eeg_list_sort(&group->edges, compare_edges);
	eeg_for_each(edge, &group->edges)
		edge->opposite = bsearch(&(struct eeg_edge){ .from = edge->to,
							     .to = edge->from },
					 group->edges.items, group->edges.count,
					 sizeof(*edge), compare_edges);
}

static void store_member(struct aligner *aligner, struct eeg_member *member,
			 bool bounded)
{
	struct eeg_trace *trace = aligner->trace;
	struct eeg_host *host = &trace->hosts.rows[member->host];

	if (!member->knots.count)
		eeg_list_add(&member->knots,
			     (struct eeg_knot){ member->host, host->first_ns,
						host->first_ns });
	eeg_for_each(knot, &member->knots)
		eeg_table_append(&trace->knots.any, knot);
	eeg_list_free(&member->knots);
	host->alignment =
		bounded ? EEG_ALIGNED_BY_TRAFFIC : EEG_ALIGNED_BY_WALL_CLOCK;
	host->error_bound_ns =
		bounded ? eeg_round_ns(ceil(member->bound_ns)) : -1;
	host->drift_ppb = eeg_round_ns(member->drift * 1e9);
	host->wander_ppb_per_s =
		(uint64_t)eeg_round_ns(member->wander / EEG_PPM_PER_S * 1000);
	host->conflict_ns = eeg_round_ns(member->conflict_ns);
}

static void align_group(struct aligner *aligner, eeg_ref root,
			eeg_ref reference)
{
	const struct eeg_host *hosts = aligner->trace->hosts.rows;
	struct eeg_group group = { .trace = aligner->trace };

	if (aligner->hosts[root].root)
		return;
	gather_group(aligner, root, &group);
	if (group.members.count > 1)
		eeg_group_align(&group);
	eeg_for_each(member, &group.members)
		store_member(aligner, member, root == reference);
	aligner->hosts[root].shift_ns =
		hosts[root].wall_minus_monotonic_ns -
		hosts[reference].wall_minus_monotonic_ns -
		aligner->hosts[root].given_ns;
	eeg_for_each(edge, &group.edges) {
		eeg_list_free(&edge->limits);
		eeg_list_free(&edge->ceiling.corners);
	}
	eeg_list_free(&group.members);
	eeg_list_free(&group.edges);
}

/* A sending group's shift may exceed the receiving one's by at most `lead`. */
struct crossing {
	struct placement *from;
	struct placement *to;
	int64_t lead_ns;
	const struct eeg_hull *hull;
};

typedef EEG_LIST(struct crossing) crossings;

static crossings find_crossings(const struct aligner *aligner)
{
	struct eeg_timeline *timelines = eeg_timelines_of(aligner->trace);
	crossings all = { 0 };

	eeg_for_each(hull, &aligner->hulls->all) {
		struct crossing crossing = {
			&aligner->hosts[aligner->hosts[hull->sender].root],
			&aligner->hosts[aligner->hosts[hull->receiver].root],
			INT64_MAX, hull
		};

		if (crossing.from == crossing.to)
			continue;
		eeg_for_each(point, &hull->points) {
			int64_t lead =
				eeg_aligned_ns(&timelines[hull->receiver],
					       point->received_ns) -
				eeg_aligned_ns(&timelines[hull->sender],
					       point->sent_ns);

			crossing.lead_ns = EEG_MIN(crossing.lead_ns, lead);
		}
		eeg_list_add(&all, crossing);
	}
	free(timelines);
	return all;
}

/* Senders move earlier where a fixed receiver demands it; else receivers later.
 */
static bool push_once(crossings *all, bool senders)
{
	bool changed = false;

	eeg_for_each(crossing, all) {
		struct placement *from = crossing->from, *to = crossing->to;

		if (senders && !from->fixed && to->latest_ns != INT64_MAX &&
		    to->latest_ns + crossing->lead_ns < from->latest_ns) {
			from->latest_ns = to->latest_ns + crossing->lead_ns;
			from->moved |= from->latest_ns < from->shift_ns;
			from->shift_ns =
				EEG_MIN(from->shift_ns, from->latest_ns);
			changed = true;
		}
		if (!senders && !to->fixed &&
		    from->shift_ns - crossing->lead_ns > to->shift_ns) {
			to->shift_ns = from->shift_ns - crossing->lead_ns;
			to->moved = changed = true;
		}
	}
	return changed;
}

static void hold_to_one_way_traffic(struct aligner *aligner)
{
	crossings all = find_crossings(aligner);

	for (size_t i = 1; i <= aligner->count; i++)
		aligner->hosts[i].latest_ns =
			aligner->hosts[i].fixed ? aligner->hosts[i].shift_ns :
						  INT64_MAX;
	for (int senders = 1; senders >= 0; senders--)
		for (size_t i = 0;
		     i < aligner->count && push_once(&all, senders); i++)
			continue;
	eeg_for_each(crossing, &all) {
		struct eeg_host *host =
			&aligner->trace->hosts.rows[crossing->hull->receiver];
		int64_t excess = crossing->from->shift_ns -
				 crossing->to->shift_ns - crossing->lead_ns;

		host->conflict_ns = EEG_MAX(host->conflict_ns, excess);
	}
	eeg_list_free(&all);
}

static void conclude(struct aligner *aligner, eeg_ref reference)
{
	struct eeg_trace *trace = aligner->trace;
	struct eeg_overview *overview = eeg_overview(trace);
	struct eeg_timeline *timelines;

	eeg_for_each_row(knot, &trace->knots)
		knot->aligned_ns +=
			aligner->hosts[aligner->hosts[knot->host].root]
				.shift_ns;
	timelines = eeg_timelines_of(trace);
	overview->reference_host = reference;
	overview->origin_ns = INT64_MAX;
	overview->end_ns = INT64_MIN;
	for (eeg_ref row = 1; row <= aligner->count; row++) {
		const struct placement *root =
			&aligner->hosts[aligner->hosts[row].root];
		struct eeg_host *host = &trace->hosts.rows[row];
		int64_t first = eeg_aligned_ns(&timelines[row], host->first_ns);
		int64_t last = eeg_aligned_ns(&timelines[row], host->last_ns);

		overview->origin_ns = EEG_MIN(overview->origin_ns, first);
		overview->end_ns = EEG_MAX(overview->end_ns, last);
		host->offset_ns =
			host->first_ns + host->wall_minus_monotonic_ns - first -
			trace->hosts.rows[reference].wall_minus_monotonic_ns;
		if (row == reference)
			host->alignment = EEG_ALIGNED_REFERENCE;
		else if (root->fixed && aligner->hosts[row].root != reference)
			host->alignment = EEG_ALIGNED_BY_USER;
		else if (root->moved)
			host->alignment = EEG_ALIGNED_BY_ONE_WAY;
	}
	free(timelines);
}

static void link_hosts(struct aligner *aligner)
{
	eeg_for_each(hull, &aligner->hulls->all) {
		eeg_hull_tidy(hull);
		eeg_list_add(&aligner->hosts[hull->sender].links[0], hull);
		eeg_list_add(&aligner->hosts[hull->receiver].links[1], hull);
	}
}

static eeg_ref apply_options(struct aligner *aligner,
			     const struct eeg_align_options *options)
{
	eeg_ref reference;

	eeg_for_each(given, &options->offsets) {
		eeg_ref host =
			host_named(aligner->trace, "--offset", given->host);

		if (!host)
			return 0;
		aligner->hosts[host].fixed = true;
		aligner->hosts[host].given_ns = given->offset_ns;
	}
	reference = options->reference ?
			    host_named(aligner->trace, "--reference",
				       options->reference) :
			    choose_reference(aligner);
	if (reference && aligner->hosts[reference].fixed) {
		eeg_fail(aligner->trace,
			 "--offset %s: offsets count from the reference host, "
			 "so it has none",
			 eeg_host_name(aligner->trace, reference));
		return 0;
	}
	return reference;
}

bool eeg_align_hosts(struct eeg_trace *trace, struct eeg_hulls *hulls,
		     const struct eeg_align_options *options)
{
	struct aligner aligner = {
		.trace = trace,
		.hulls = hulls,
		.hosts =
			eeg_alloc(trace->hosts.count, sizeof(struct placement)),
		.by_name = eeg_hosts_by_name(trace),
		.count = trace->hosts.count - 1,
	};
	eeg_ref reference;

	for (size_t i = 0; i < aligner.count; i++)
		aligner.hosts[aligner.by_name[i]].rank = i;
	eeg_load_evidence(trace, hulls);
	link_hosts(&aligner);
	reference = apply_options(&aligner, options);
	if (reference) {
		aligner.hosts[reference].fixed = true;
		align_group(&aligner, reference, reference);
		for (int fixed = 1; fixed >= 0; fixed--)
			for (size_t i = 0; i < aligner.count; i++)
				if (aligner.hosts[aligner.by_name[i]].fixed ==
				    fixed)
					align_group(&aligner,
						    aligner.by_name[i],
						    reference);
		hold_to_one_way_traffic(&aligner);
		conclude(&aligner, reference);
		eeg_store_evidence(trace, hulls);
	}
	for (size_t i = 0; i <= aligner.count; i++) {
		eeg_list_free(&aligner.hosts[i].links[0]);
		eeg_list_free(&aligner.hosts[i].links[1]);
	}
	eeg_list_free(&aligner.found);
	free(aligner.hosts);
	free(aligner.by_name);
	return reference;
}
