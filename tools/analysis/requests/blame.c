/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The sum of a service's requests' critical paths.
 *
 * Each stratum's sample is walked, and scaled to that stratum's exact total. So
 * the one slow request in a million weighs what it should, and the tail is
 * simply the top strata.
 *
 * Causes are grouped by the line that the user can change. That is the
 * request's own wait for a lock or a thread; or else the cause's own place, if
 * that is in the user's source; or else the call that asked for it.
 */
#include "format/checksum.h"
#include "tools/analysis/places.h"
#include "tools/analysis/requests/patterns.h"
#include "tools/analysis/stacks.h"

#define SENTENCES_MAX 3
/* The tail is at most this part of the requests, and so many times as slow as
 * the median. */
#define TAIL_DIVISOR 100
#define TAIL_FACTOR 3
/* A cause is a few requests' if all but this part of it is in this part of
 * them. */
#define FEW_DIVISOR 5

struct part {
	struct eeg_cause cause; /* scaled */
	size_t stratum;
	uint64_t place;
	uint64_t group;
	bool is_scattered;
};

struct inquiry {
	struct eeg_blame *blame;
	const struct eeg_requests *requests;
	const struct eeg_trace *trace;
	EEG_LIST(struct part) parts;
};

struct total {
	uint64_t key;
	int64_t ns;
};

/* Zeroed is empty. */
struct totals {
	EEG_LIST(struct total) all;
	struct eeg_map indexes;
};

static void add_to(struct totals *totals, uint64_t key, int64_t ns)
{
	eeg_list_entry(&totals->all, &totals->indexes, key,
		       (struct total){ key, 0 })
		->ns += ns;
}

static int64_t total_of(const struct totals *totals, uint64_t key)
{
	uint64_t number = eeg_map_get(&totals->indexes, key);

	return number ? totals->all.items[number - 1].ns : 0;
}

static void free_totals(struct totals *totals)
{
	eeg_list_free(&totals->all);
	eeg_map_free(&totals->indexes);
}

static int compare_totals(const void *left, const void *right)
{
	return EEG_ORDER(((const struct total *)right)->ns,
			 ((const struct total *)left)->ns);
}

/* Frees them. */
static struct total largest_of(struct totals *totals)
{
	struct total largest = { 0 };

	eeg_for_each(total, &totals->all)
		largest = total->ns > largest.ns ? *total : largest;
	free_totals(totals);
	return largest;
}

static eeg_ref stack_at(const struct eeg_trace *trace, eeg_ref site)
{
	return trace->sites.rows[site].stack;
}

static uint64_t line_key(const struct eeg_trace *trace, eeg_ref site,
			 uint64_t salt)
{
	return eeg_checksum_more(
		eeg_own_frame_key(trace, stack_at(trace, site), true), &salt,
		sizeof(salt));
}

static void walk_strata(struct inquiry *inquiry, uint64_t steps_max)
{
	struct eeg_blame *blame = inquiry->blame;
	const struct eeg_service *service = blame->service;
	const struct eeg_trace *trace = inquiry->trace;
	struct eeg_map indexes = { 0 };

	for (size_t i = 0; i < EEG_STRATA; i++) {
		const struct eeg_stratum *stratum = &service->strata[i];
		double share = (double)stratum->total_ns /
			       (double)service->total_ns,
		       scale;
		struct eeg_path path;

		if (!stratum->total_ns)
			continue;
		eeg_find_request_path(
			&path, inquiry->requests, stratum->roots.items,
			stratum->roots.count,
			(struct eeg_path_query){
				.steps_max = (uint64_t)((double)steps_max *
							(share +
							 1.0 / EEG_STRATA)) });
		scale = (double)stratum->total_ns /
			(double)EEG_MAX(path.path_ns, 1);
		eeg_path_add(&blame->path, &indexes, trace, &path,
			     scale / (double)service->count);
		eeg_for_each(cause, &path.causes) {
			struct part part = {
				*cause, i, .place = eeg_place_key(trace, cause)
			};

			part.cause.ns = (int64_t)((double)cause->ns * scale);
			part.cause.queued_ns =
				(int64_t)((double)cause->queued_ns * scale);

			eeg_list_add(&inquiry->parts, part);
		}
		eeg_path_free(&path);
	}
	eeg_path_sort(&blame->path);
	eeg_map_free(&indexes);
}

static bool is_users(const struct eeg_trace *trace,
		     const struct eeg_cause *cause)
{
	return !eeg_is_unseen(cause) && eeg_has_own_source(trace, cause->stack);
}

static bool is_nobodys(const struct eeg_trace *trace,
		       const struct eeg_cause *cause)
{
	return !cause->gate.site && !cause->asker && !is_users(trace, cause) &&
	       !eeg_is_chore(cause->reason);
}

static void group_parts(struct inquiry *inquiry)
{
	const struct eeg_trace *trace = inquiry->trace;
	struct totals places = { 0 }, programs = { 0 };

	eeg_for_each(part, &inquiry->parts) {
		if (!is_nobodys(trace, &part->cause))
			continue;
		add_to(&places, part->place, part->cause.ns);
		add_to(&programs, eeg_program_key(trace, &part->cause),
		       part->cause.ns);
	}
	eeg_for_each(part, &inquiry->parts) {
		const struct eeg_cause *cause = &part->cause;
		uint64_t program = eeg_program_key(trace, cause);
		bool is_askers = cause->asker && !is_users(trace, cause);

		part->is_scattered = is_nobodys(trace, cause) &&
				     total_of(&places, part->place) <
					     total_of(&programs, program) /
						     EEG_SCATTER_DIVISOR;
		part->group =
			cause->state == EEG_STATE_RECORDER &&
					!cause->gate.site ?
				UINT64_MAX :
			eeg_is_chore(cause->reason) ?
				part->place :
			cause->gate.resource ?
				eeg_checksum(&cause->gate.resource,
					     sizeof(cause->gate.resource)) :
			cause->gate.site ?
				line_key(trace, cause->gate.site, 0) :
			is_askers ?
				line_key(trace, cause->asker,
					 eeg_process_of(trace, cause->thread)
						 ->name) :
			part->is_scattered ? program :
					     part->place;
		/* Behind a gate, the call that asked stands for all that it led
		 * to. */
		if (cause->gate.site && is_askers &&
		    cause->asker != cause->gate.site)
			part->place = line_key(
				trace, cause->asker,
				eeg_process_of(trace, cause->thread)->name);
	}
	free_totals(&places);
	free_totals(&programs);
}

static eeg_ref nearest_stack(const struct eeg_trace *trace,
			     const struct eeg_cause *cause)
{
	if (is_users(trace, cause))
		return cause->stack;
	if (cause->asker || cause->gate.site)
		return stack_at(trace,
				cause->asker ? cause->asker : cause->gate.site);
	return eeg_is_unseen(cause) || cause->reason == EEG_REASON_SUSPENDED ?
		       0 :
		       cause->stack;
}

/* Of one group, in the strata from `first` up. */
static struct eeg_blamed sum_up(const struct inquiry *inquiry, uint64_t group,
				size_t first)
{
	struct totals places = { 0 }, states = { 0 }, processes = { 0 };
	struct eeg_spokesman choice = { 0 };
	struct eeg_blamed blamed = { 0 };
	int64_t most_queued_ns = 0;
	eeg_ref queue = 0;
	struct total place;
	uint64_t state;

	eeg_for_each(part, &inquiry->parts) {
		blamed.whole_ns += part->stratum >= first ? part->cause.ns : 0;
		if (part->group != group || part->stratum < first)
			continue;
		blamed.ns += part->cause.ns;
		blamed.queued_ns += part->cause.queued_ns;
		if (part->cause.queued_ns > most_queued_ns) {
			most_queued_ns = part->cause.queued_ns;
			queue = part->cause.queue;
		}
		add_to(&states, part->cause.state, part->cause.ns);
	}
	state = largest_of(&states).key;
	eeg_for_each(part, &inquiry->parts)
		if (part->group == group && part->stratum >= first &&
		    part->cause.state == state)
			add_to(&places, part->place, part->cause.ns);
	place = largest_of(&places);
	eeg_for_each(part, &inquiry->parts) {
		const struct eeg_cause *cause = &part->cause;
		eeg_ref process =
			inquiry->trace->threads.rows[cause->thread].process;

		if (part->group != group || part->stratum < first ||
		    part->place != place.key || cause->state != state)
			continue;
		add_to(&processes, process,
		       EEG_MAX((int64_t)cause->threads -
				       total_of(&processes, process),
			       0));
		if (eeg_speaks_for(&choice, inquiry->trace, cause) ||
		    (!choice.best_ns && cause->ns > blamed.cause.ns)) {
			blamed.cause = *cause;
			blamed.is_scattered = part->is_scattered;
		}
	}
	eeg_for_each(process, &processes.all)
		blamed.threads += (uint64_t)process->ns;
	free_totals(&processes);
	eeg_map_free(&choice.ns_by_line);
	eeg_for_each(part, &inquiry->parts)
		blamed.freed_ns +=
			part->group == group || part->place == place.key ?
				part->cause.ns :
				0;
	blamed.cause.queue = queue;
	blamed.cause_ns = place.ns;
	blamed.stack = nearest_stack(inquiry->trace, &blamed.cause);
	blamed.calling_stack =
		blamed.cause.asker ?
			stack_at(inquiry->trace, blamed.cause.asker) :
			blamed.stack;
	return blamed;
}

static int64_t ns_in(const struct inquiry *inquiry, uint64_t group,
		     size_t stratum)
{
	int64_t ns = 0;

	eeg_for_each(part, &inquiry->parts)
		ns += part->group == group && part->stratum == stratum ?
			      part->cause.ns :
			      0;
	return ns;
}

static void find_slowest(const struct inquiry *inquiry,
			 struct eeg_blamed *blamed, uint64_t group)
{
	const struct eeg_service *service = inquiry->blame->service;
	size_t i = EEG_STRATA;

	for (int64_t left = blamed->ns; i && left > blamed->ns / FEW_DIVISOR;) {
		left -= service->strata[--i].count ? ns_in(inquiry, group, i) :
						     0;
		blamed->slowest += service->strata[i].count;
	}
	blamed->slowest_ns =
		service->strata[EEG_MIN(i, EEG_STRATA - 1)].least_ns;
	if (blamed->slowest > service->count / FEW_DIVISOR)
		blamed->slowest = 0;
}

static void tell(struct inquiry *inquiry, struct eeg_blamed blamed)
{
	eeg_find_calls(&blamed, inquiry->requests, inquiry->blame->service);
	eeg_find_workers(&blamed, inquiry->requests, inquiry->blame->service);
	/* An N+1 is told of once. */
	eeg_for_each(earlier, &inquiry->blame->worst)
		if (earlier->callee == blamed.callee &&
		    eeg_own_frame_key(inquiry->trace, earlier->calling_stack,
				      true) ==
			    eeg_own_frame_key(inquiry->trace,
					      blamed.calling_stack, true))
			blamed.calls_were_told = true;
	eeg_list_add(&inquiry->blame->worst, blamed);
}

/* Returns its group, or `told` if it has nothing to add. */
static uint64_t tell_of_tail(struct inquiry *inquiry, uint64_t told)
{
	const struct eeg_service *service = inquiry->blame->service;
	int64_t least_ns = TAIL_FACTOR * eeg_percentile(&service->latency, 50);
	struct totals groups = { 0 };
	struct eeg_blamed blamed;
	size_t first = EEG_STRATA;
	uint64_t count = 0, group;

	for (size_t i = EEG_STRATA; i--;) {
		const struct eeg_stratum *stratum = &service->strata[i];

		if (!stratum->count)
			continue;
		if (stratum->least_ns < least_ns ||
		    (count &&
		     count + stratum->count > service->count / TAIL_DIVISOR))
			break;
		count += stratum->count;
		first = i;
	}
	eeg_for_each(part, &inquiry->parts)
		if (part->stratum >= first)
			add_to(&groups, part->group, part->cause.ns);
	group = largest_of(&groups).key;
	if (!count || group == told)
		return told;
	while (first < EEG_STRATA &&
	       ns_in(inquiry, group, first) <=
		       service->strata[first].total_ns / EEG_SCATTER_DIVISOR)
		count -= service->strata[first++].count;
	if (!count)
		return told;
	blamed = sum_up(inquiry, group, first);
	blamed.is_tail = true;
	blamed.slowest = count;
	blamed.slowest_ns = service->strata[first].least_ns;
	tell(inquiry, blamed);
	return group;
}

void eeg_blame_service(struct eeg_blame *blame,
		       const struct eeg_requests *requests,
		       const struct eeg_service *service, uint64_t steps_max)
{
	struct inquiry inquiry = { blame, requests, requests->trace, { 0 } };
	struct totals groups = { 0 };
	uint64_t tail = 0;

	*blame = (struct eeg_blame){ service,
				     { .is_request = true,
				       .start_ts = service->first_ts,
				       .end_ts = service->last_ts },
				     .threads = 0 };
	walk_strata(&inquiry, steps_max);
	group_parts(&inquiry);
	blame->threads = eeg_count_answerers(requests, service);
	eeg_for_each(part, &inquiry.parts)
		add_to(&groups, part->group, part->cause.ns);
	eeg_list_sort(&groups.all, compare_totals);
	eeg_for_each(group, &groups.all) {
		struct eeg_blamed blamed;

		if (!group->ns ||
		    (blame->worst.count &&
		     (group->ns < service->total_ns / EEG_SHARE_DIVISOR ||
		      blame->worst.count >= SENTENCES_MAX)))
			break;
		if (blame->worst.count && group->key == tail)
			continue;
		blamed = sum_up(&inquiry, group->key, 0);
		find_slowest(&inquiry, &blamed, group->key);
		tell(&inquiry, blamed);
		if (group == groups.all.items)
			tail = tell_of_tail(&inquiry, group->key);
	}
	free_totals(&groups);
	eeg_list_free(&inquiry.parts);
}

struct eeg_blamed eeg_blame_request(const struct eeg_requests *requests,
				    uint32_t index)
{
	struct inquiry inquiry = { NULL, requests, requests->trace, { 0 } };
	struct totals groups = { 0 };
	struct eeg_blamed blamed;
	struct eeg_path path;

	eeg_find_request_path(&path, requests, &index, 1,
			      (struct eeg_path_query){ 0 });
	eeg_for_each(cause, &path.causes)
		eeg_list_add(
			&inquiry.parts,
			(struct part){ *cause, .place = eeg_place_key(
						       inquiry.trace, cause) });
	group_parts(&inquiry);
	eeg_for_each(part, &inquiry.parts)
		add_to(&groups, part->group, part->cause.ns);
	blamed = sum_up(&inquiry, largest_of(&groups).key, 0);
	eeg_list_free(&inquiry.parts);
	eeg_path_free(&path);
	return blamed;
}

void eeg_blame_free(struct eeg_blame *blame)
{
	eeg_path_free(&blame->path);
	eeg_list_free(&blame->worst);
}
