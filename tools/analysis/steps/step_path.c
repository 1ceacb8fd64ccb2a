/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/steps/passes.h"

static struct eeg_label label_of(const struct eeg_member *member,
				 const struct eeg_member *final)
{
	const struct eeg_member *last = member;

	while (last < final && last->arrival.ts < member->waited_until)
		last++;
	return (struct eeg_label){ member->arrival.site,
				   { member->arrival.thread,
				     member->waited_until,
				     member->end - member->waited_until },
				   last->arrival.thread };
}

/* The step's collectives on its own rank, from when all had come. */
static void find_collectives(eeg_labels *labels, struct eeg_trace *trace,
			     const struct eeg_episode *step)
{
	struct eeg_track meetings =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_MEETINGS, 0);
	eeg_members members = { 0 };

	while (eeg_next_meeting(&meetings, step->ts, eeg_end_of(step),
				&members))
		eeg_for_each(member, &members)
			if (member->process ==
				    trace->threads.rows[step->thread].process &&
			    member->end <= eeg_end_of(step) &&
			    !eeg_site_is(trace, member->arrival.site,
					 EEG_IS_MPI))
				eeg_list_add(labels,
					     label_of(member,
						      eeg_list_last(&members)));
	eeg_list_free(&members);
}

bool eeg_find_step_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_step *step)
{
	static const struct eeg_selection everything;
	eeg_labels labels = { 0 };
	bool found;

	find_collectives(&labels, trace, &step->when);
	found = eeg_find_path(path, trace, &everything,
			      (struct eeg_path_query){ .with_chain = true,
						       .windows = &step->when,
						       .window_count = 1,
						       .labels = labels });
	eeg_list_free(&labels);
	return found;
}
