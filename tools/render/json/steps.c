/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/render/json.h"

void eeg_begin_with_rank(FILE *out, size_t index, const struct eeg_trace *trace,
			 eeg_ref process)
{
	int64_t number = eeg_rank_number(trace, process);

	eeg_begin_with_process(out, index, trace, process);
	fprintf(out, number < 0 ? ",\"rank\":null" : ",\"rank\":%" PRId64,
		number);
}

static void put_ranks(FILE *out, const struct eeg_steps *steps)
{
	fputs(",\"ranks\":[", out);
	for (size_t i = 0; i < steps->ranks.count; i++) {
		const struct eeg_rank *rank = &steps->ranks.items[i];

		eeg_begin_with_rank(out, i, steps->trace, rank->process);
		eeg_put_field(out, ",", "marker",
			      eeg_site_name(steps->trace, rank->marker));
		fprintf(out,
			",\"steps\":%zu,\"total_ns\":%" PRId64
			",\"total_late_ns\":%" PRId64,
			rank->marks.count - 1, eeg_stepping_ns(rank),
			rank->late_ns);
		for (int phase = 0; phase < EEG_PHASES; phase++)
			fprintf(out, ",\"%s_ns\":%" PRId64,
				eeg_phase_name(phase), rank->phase_ns[phase]);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_stragglers(FILE *out, const struct eeg_steps *steps)
{
	const struct eeg_trace *trace = steps->trace;

	fputs(",\"stragglers\":[", out);
	for (size_t i = 0; i < steps->stragglers.count; i++) {
		const struct eeg_straggler *straggler =
			&steps->stragglers.items[i];

		eeg_begin_with_rank(out, i, steps->trace,
				    straggler->rank->process);
		fprintf(out,
			",\"late_ns\":%" PRId64 ",\"total_late_ns\":%" PRId64
			",\"late_steps\":%" PRIu64,
			straggler->late_ns, straggler->total_ns,
			straggler->late_steps);
		if (straggler->cause)
			eeg_put_cause_fields(out, trace, straggler->cause);
		fputs(",\"path\":", out);
		eeg_put_path_json(out, trace, &straggler->path);
		fputs("}}", out);
	}
	fputc(']', out);
}

void eeg_put_steps_json(FILE *out, const struct eeg_steps *steps)
{
	const struct eeg_trace *trace = steps->trace;

	fputs("\"steps\":[", out);
	eeg_for_each(step, &steps->steps)
		fprintf(out,
			"%s{\"ts\":%" PRId64 ",\"dur\":%" PRId64
			",\"number\":%" PRIu64 "}",
			step > steps->steps.items ? "," : "", step->when.ts,
			step->when.dur, step->number);
	fprintf(out,
		steps->steps.count ?
			"],\"startup_ns\":%" PRId64 ",\"p50_ns\":%" PRId64
			",\"p99_ns\":%" PRId64 :
			"],\"startup_ns\":null,\"p50_ns\":null,\"p99_ns\":null",
		steps->startup_ns, steps->p50_ns, steps->p99_ns);
	eeg_put_percentiles(out, "queueing_", &steps->queueing);
	put_ranks(out, steps);
	put_stragglers(out, steps);
	fputs(",\"ops\":[", out);
	eeg_for_each(op, &steps->ops) {
		eeg_put_field(out, op > steps->ops.items ? ",{" : "{", "name",
			      eeg_string(trace, op->name));
		eeg_put_field(out, ",", "op_type", eeg_string(trace, op->type));
		fprintf(out,
			",\"count\":%" PRIu64 ",\"self_ns\":%" PRId64
			",\"total_ns\":%" PRId64 "}",
			op->count, op->self_ns, op->total_ns);
	}
	fputc(']', out);
}
