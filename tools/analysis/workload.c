/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/workload.h"

#include "format/process_file.h"
#include "tools/analysis/places.h"
#include "tools/trace/frames.h"

/* What is known of a program until all of its processes have been read. */
struct draft {
	struct eeg_workload workload;
	struct eeg_use_tally tally;
	int64_t path_ns;
	int64_t unexplained_ns;
};

struct census {
	struct eeg_trace *trace;
	const struct eeg_kinship *kinship;
	EEG_LIST(struct draft) drafts;
	struct eeg_map indexes;
	bool has_calls; /* the library was attached to one that is selected */
};

static bool has_only_switches(const struct eeg_process *process)
{
	return (process->remarks & EEG_REMARK_SWITCHES) &&
	       (process->remarks & (EEG_REMARK_GO | EEG_REMARK_KERNEL_ONLY));
}

static uint64_t program_of(const struct eeg_process *process)
{
	return process->host << 32 ^ process->name;
}

bool eeg_is_unexplained(const struct eeg_trace *trace,
			const struct eeg_cause *cause)
{
	if (!has_only_switches(eeg_process_of(trace, cause->thread)) ||
	    cause->state == EEG_STATE_RECORDER ||
	    cause->basis == EEG_BASIS_SAMPLE)
		return false;
	return cause->state == EEG_STATE_UNKNOWN ||
	       cause->basis != EEG_BASIS_INSIDE ||
	       eeg_site_call(trace, cause->site)->kind == EEG_KIND_LIFE;
}

static bool is_watched(const struct census *census, eeg_ref process)
{
	const struct eeg_kin *of = census->kinship->of;

	for (; process && !census->has_calls;
	     process = of[process].previous_image ? of[process].previous_image :
						    of[process].parent)
		if (census->trace->processes.rows[process].remarks &
		    EEG_REMARK_ATTACHED)
			return true;
	return false;
}

/* They come in order of their starts. */
static void add_process(struct census *census, eeg_ref row, int64_t from,
			int64_t to)
{
	const struct eeg_process *process = &census->trace->processes.rows[row];
	const struct eeg_kin *kin = &census->kinship->of[row];
	struct draft *draft = eeg_list_entry(
		&census->drafts, &census->indexes, program_of(process),
		(struct draft){
			.workload = { program_of(process), kin->main_thread,
				      .start_ts = from, .end_ts = from },
			.tally = { .trace = census->trace } });
	struct eeg_workload *workload = &draft->workload;

	workload->processes++;
	workload->threads += kin->thread_count;
	workload->life_ns += EEG_MAX(to - EEG_MAX(from, workload->end_ts), 0);
	workload->end_ts = EEG_MAX(workload->end_ts, to);
	workload->is_go |= !!(process->remarks & EEG_REMARK_GO);
	workload->is_watched |= is_watched(census, row);
	workload->is_notable |=
		(process->remarks & EEG_REMARK_ATTACHED) && !census->has_calls;
	for (size_t i = 0; i < kin->thread_count; i++)
		eeg_tally_thread(
			&draft->tally,
			census->kinship->threads[kin->first_thread + i], from,
			to);
}

/* Returns how long the selection lasts. */
static int64_t add_processes(struct census *census,
			     const struct eeg_selection *selection)
{
	int64_t whole_ns = 0, until = INT64_MIN;

	eeg_for_each_row(process, &census->trace->processes)
		census->has_calls |=
			(process->remarks &
			 (EEG_REMARK_ATTACHED | EEG_REMARK_KERNEL_ONLY)) ==
				EEG_REMARK_ATTACHED &&
			eeg_selects_process(selection, census->trace, process);
	eeg_for_each(row, &census->kinship->by_start) {
		const struct eeg_process *process =
			&census->trace->processes.rows[*row];
		const struct eeg_kin *kin = &census->kinship->of[*row];
		int64_t from = EEG_MAX(kin->start_ts, selection->from_ns),
			to = selection->to_ns ?
				     EEG_MIN(kin->end_ts, selection->to_ns) :
				     kin->end_ts;

		if (from >= to || !kin->main_thread ||
		    !eeg_selects_process(selection, census->trace, process))
			continue;
		whole_ns += EEG_MAX(to - EEG_MAX(from, until), 0);
		until = EEG_MAX(until, to);
		if (has_only_switches(process) &&
		    !(process->remarks & EEG_REMARK_PEER))
			add_process(census, *row, from, to);
	}
	return whole_ns;
}

static void add_path(const struct census *census, struct draft *draft,
		     const struct eeg_path *path)
{
	eeg_for_each(cause, &path->causes) {
		const struct eeg_process *process =
			eeg_process_of(census->trace, cause->thread);

		if (!has_only_switches(process) ||
		    program_of(process) != draft->workload.program)
			continue;
		draft->path_ns += cause->ns;
		if (eeg_is_unexplained(census->trace, cause))
			draft->unexplained_ns += cause->ns;
	}
}

/* Appends those of these kinds that have at least that much time. */
static void add_large(eeg_uses *large, const struct eeg_trace *trace,
		      const eeg_uses *by_site, enum eeg_use_kind first,
		      enum eeg_use_kind last, int64_t least_ns)
{
	eeg_uses all = eeg_group_uses(trace, by_site, first, last);

	eeg_for_each(use, &all)
		if (use->ns >= least_ns)
			eeg_list_add(large, *use);
	eeg_list_free(&all);
}

static bool has_go_frame(const struct eeg_trace *trace, eeg_ref site)
{
	struct eeg_frame_walk walk = { .trace = trace,
				       .stack = trace->sites.rows[site].stack };

	return eeg_frame_next(&walk) && eeg_is_go_frame(&walk);
}

static void sum_up(struct draft *draft, const struct eeg_trace *trace)
{
	struct eeg_workload *workload = &draft->workload;
	eeg_uses by_site = eeg_end_tally(&draft->tally, workload->thread);
	int64_t least_ns;

	eeg_for_each(use, &by_site) {
		if (use->kind > EEG_USE_UNSAMPLED)
			continue;
		eeg_list_add(&workload->samples, *use);
		workload->cpu_ns += use->ns;
		workload->is_go =
			workload->is_go || has_go_frame(trace, use->site);
	}
	least_ns = EEG_MAX(workload->life_ns, workload->cpu_ns) /
		   EEG_SHARE_DIVISOR;
	workload->computing = eeg_group_uses(trace, &by_site, EEG_USE_FUNCTION,
					     EEG_USE_UNSAMPLED);
	add_large(&workload->hindrances, trace, &by_site, EEG_USE_CPU_WAIT,
		  EEG_USE_DISK, least_ns);
	add_large(&workload->waits, trace, &by_site, EEG_USE_ENDED_WAIT,
		  EEG_USE_ENDED_WAIT, least_ns);
	add_large(&workload->waits, trace, &by_site, EEG_USE_VAIN_WAIT,
		  EEG_USE_VAIN_WAIT, least_ns);
	eeg_list_free(&by_site);
}

/* The time that was surely not idle. */
static int64_t weight_of(const struct eeg_workload *workload)
{
	int64_t ns = workload->cpu_ns;

	eeg_for_each(use, &workload->hindrances)
		ns += use->ns;
	return ns;
}

static int compare_workloads(const void *left, const void *right)
{
	const struct eeg_workload *a = left, *b = right;

	if (a->leads != b->leads)
		return EEG_ORDER(b->leads, a->leads);
	return weight_of(a) != weight_of(b) ?
		       EEG_ORDER(weight_of(b), weight_of(a)) :
		       EEG_ORDER(a->thread, b->thread);
}

eeg_workloads eeg_find_workloads(struct eeg_trace *trace,
				 const struct eeg_selection *selection,
				 const struct eeg_path *path)
{
	struct census census = { .trace = trace,
				 .kinship = eeg_graph_kinship(
					 eeg_graph_of(trace)) };
	int64_t whole_ns = add_processes(&census, selection);
	eeg_workloads workloads = { 0 };

	eeg_for_each(draft, &census.drafts) {
		struct eeg_workload *workload = &draft->workload;

		sum_up(draft, trace);
		if (path)
			add_path(&census, draft, path);
		workload->is_notable |=
			weight_of(workload) >= whole_ns / EEG_SHARE_DIVISOR;
		/* The end of a watch is not the end of a job, so no path to it
		 * means much. */
		workload->leads =
			workload->is_watched ?
				workload->is_notable :
				path && !path->is_request &&
					draft->path_ns > path->path_ns / 2 &&
					draft->unexplained_ns >
						draft->path_ns / 2;
		eeg_list_add(&workloads, *workload);
	}
	eeg_list_sort(&workloads, compare_workloads);
	eeg_list_free(&census.drafts);
	eeg_map_free(&census.indexes);
	return workloads;
}

void eeg_workloads_free(eeg_workloads *workloads)
{
	eeg_for_each(workload, workloads) {
		eeg_list_free(&workload->samples);
		eeg_list_free(&workload->computing);
		eeg_list_free(&workload->hindrances);
		eeg_list_free(&workload->waits);
	}
	eeg_list_free(workloads);
}

bool eeg_workload_is_busy(const struct eeg_workload *workload)
{
	return workload->cpu_ns > workload->life_ns / EEG_SHARE_DIVISOR;
}

const struct eeg_use *eeg_chief_use(const struct eeg_workload *workload)
{
	const eeg_uses *uses =
		eeg_workload_is_busy(workload) ? &workload->computing :
		workload->hindrances.count     ? &workload->hindrances :
						 &workload->waits;

	return uses->count ? uses->items : NULL;
}

const struct eeg_workload *eeg_workload_of(const eeg_workloads *workloads,
					   const struct eeg_trace *trace,
					   eeg_ref thread)
{
	const struct eeg_process *process = eeg_process_of(trace, thread);

	if (has_only_switches(process))
		eeg_for_each(workload, workloads)
			if (workload->program == program_of(process))
				return workload;
	return NULL;
}

bool eeg_swap_path_for_samples(struct eeg_path *path, struct eeg_trace *trace,
			       const struct eeg_selection *selection)
{
	eeg_workloads workloads = eeg_find_workloads(trace, selection, path);
	bool leads = workloads.count && workloads.items->leads;

	if (leads) {
		eeg_path_free(path);
		*path = (struct eeg_path){ 0 };
	}
	eeg_for_each(workload, &workloads) {
		if (!workload->leads)
			break;
		path->path_ns += workload->cpu_ns;
		eeg_for_each(use, &workload->samples)
			eeg_list_add(
				&path->causes,
				(struct eeg_cause){
					.thread = use->longest.thread,
					.basis = use->site ? EEG_BASIS_SAMPLE :
							     EEG_BASIS_BEFORE,
					.site = use->site,
					.stack = trace->sites.rows[use->site]
							 .stack,
					.ns = use->ns });
	}
	if (leads)
		eeg_path_sort(path);
	eeg_workloads_free(&workloads);
	return leads;
}
