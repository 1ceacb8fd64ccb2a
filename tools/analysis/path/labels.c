/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/labels.h"

static uint64_t owner_of(const struct eeg_trace *trace, eeg_ref track)
{
	const struct eeg_thread *row = &trace->threads.rows[track];

	return row->device ? track << 1 | 1 : row->process << 1;
}

static struct eeg_label label_of(const struct eeg_trace *trace,
				 const struct eeg_member *member,
				 const struct eeg_member *final)
{
	const struct eeg_member *last = member;

	if (final->arrival.ts <= member->waited_until)
		last = final;
	while (last < final && last->arrival.ts < member->waited_until)
		last++;
	return (struct eeg_label){ owner_of(trace, member->arrival.thread),
				   member->arrival.site,
				   { member->arrival.thread,
				     member->waited_until,
				     member->end - member->waited_until },
				   last->arrival.thread };
}

static int compare_labels(const void *left, const void *right)
{
	const struct eeg_label *a = left, *b = right;

	return a->owner != b->owner ? EEG_ORDER(a->owner, b->owner) :
				      EEG_ORDER(a->when.ts + a->when.dur,
						b->when.ts + b->when.dur);
}

/* Of two that run at once, the one that ends later is the one awaited. */
static void drop_overlaps(eeg_labels *labels)
{
	size_t kept = 0;

	eeg_for_each(label, labels) {
		struct eeg_label *earlier = labels->items + kept;

		for (; kept && earlier[-1].owner == label->owner &&
		       earlier[-1].when.ts >= label->when.ts;
		     kept--)
			earlier--;
		if (kept && earlier[-1].owner == label->owner)
			earlier[-1].when.dur =
				EEG_MIN(earlier[-1].when.dur,
					label->when.ts - earlier[-1].when.ts);
		labels->items[kept++] = *label;
	}
	labels->count = kept;
}

eeg_labels eeg_find_labels(struct eeg_trace *trace, int64_t from, int64_t to)
{
	struct eeg_track meetings =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_MEETINGS, 0);
	eeg_members members = { 0 };
	eeg_labels labels = { 0 };

	/* An MPI call is itself a wait, and an enqueue is over too soon. */
	while (eeg_next_meeting(&meetings, from, to, &members))
		eeg_for_each(member, &members)
			if (member->end != INT64_MAX &&
			    member->end > member->waited_until &&
			    eeg_site_is(trace, member->arrival.site,
					EEG_IS_OP | EEG_IS_KERNEL))
				eeg_list_add(&labels,
					     label_of(trace, member,
						      eeg_list_last(&members)));
	eeg_list_free(&members);
	eeg_list_sort(&labels, compare_labels);
	drop_overlaps(&labels);
	return labels;
}

const struct eeg_label *eeg_label_before(const eeg_labels *labels,
					 const struct eeg_trace *trace,
					 eeg_ref track, int64_t ts)
{
	uint64_t owner = owner_of(trace, track);
	size_t low = 0, high = labels->count;

	while (low < high) {
		const struct eeg_label *middle =
			&labels->items[(low + high) / 2];

		if (middle->owner < owner ||
		    (middle->owner == owner && middle->when.ts < ts))
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low && labels->items[low - 1].owner == owner ?
		       &labels->items[low - 1] :
		       NULL;
}
