/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/evidence.h"

#define MAX_SLICE_BITS 56

void eeg_load_evidence(const struct eeg_trace *trace, struct eeg_hulls *hulls)
{
	/* What a cut has left is no fair sample. */
	eeg_for_each(hull, &hulls->all) {
		if (!eeg_overview(trace)->is_cut)
			break;
		free(hull->samples);
		hull->samples = NULL;
	}
	eeg_for_each_row(row, &trace->evidence) {
		struct eeg_hull *hull;

		if (!row->sender || !row->receiver ||
		    row->sender == row->receiver)
			continue;
		hull = eeg_hull_between(hulls, row->sender, row->receiver);
		eeg_hull_add_point(hull, row->sent_ns, row->received_ns);
		if (row->slice_bits && row->slice_bits <= MAX_SLICE_BITS)
			eeg_samples_add(
				&hull->samples,
				(struct eeg_message){ row->sent_ns,
						      row->received_ns },
				(unsigned)row->slice_bits);
	}
}

static void store(struct eeg_trace *trace, const struct eeg_hull *hull,
		  const struct eeg_message *message, unsigned slice_bits)
{
	eeg_table_append(&trace->evidence.any,
			 &(struct eeg_evidence){
				 hull->sender, hull->receiver, message->sent_ns,
				 message->received_ns, slice_bits });
}

void eeg_store_evidence(struct eeg_trace *trace, const struct eeg_hulls *hulls)
{
	eeg_table_resize(&trace->evidence.any, 1);
	eeg_for_each(hull, &hulls->all) {
		const struct eeg_samples *samples = hull->samples;

		eeg_for_each(point, &hull->points)
			store(trace, hull, point, 0);
		for (int i = 0; samples && samples->used && i < EEG_SAMPLES;
		     i++)
			if (samples->fastest[i].sent_ns)
				store(trace, hull, &samples->fastest[i],
				      samples->slice_bits);
	}
}
