/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/json.h"

void eeg_put_rank_fields(struct eeg_json *json, const struct eeg_trace *trace,
			 eeg_ref process)
{
	int64_t number = eeg_rank_number(trace, process);

	eeg_put_process_fields(json, trace, process);
	eeg_json_int_if(json, "rank", number >= 0, number);
}

void eeg_put_phase_fields(struct eeg_json *json, const int64_t *phase_ns)
{
	for (int phase = 0; phase < EEG_PHASES; phase++)
		eeg_json_int(
			json,
			eeg_short_format("%s_ns", eeg_phase_name(phase)).text,
			phase_ns[phase]);
}

static void put_ranks(struct eeg_json *json, const struct eeg_steps *steps)
{
	eeg_json_open_array(json, "ranks");
	eeg_for_each(rank, &steps->ranks) {
		eeg_json_open_object(json, NULL);
		eeg_put_rank_fields(json, steps->trace, rank->process);
		eeg_json_text(json, "marker",
			      eeg_marker_words(steps->trace, rank));
		eeg_json_text(json, "arrivals",
			      !rank->has_met	      ? "unknown" :
			      rank->is_seen_enqueuing ? "enqueued" :
							"observed");
		eeg_json_uint(json, "steps", rank->marks.count - 1);
		eeg_json_int(json, "total_ns", eeg_stepping_ns(rank));
		eeg_json_int(json, "total_late_ns", rank->late_ns);
		eeg_put_phase_fields(json, rank->phase_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_stragglers(struct eeg_json *json, const struct eeg_steps *steps)
{
	const struct eeg_trace *trace = steps->trace;

	eeg_json_open_array(json, "stragglers");
	eeg_for_each(straggler, &steps->stragglers) {
		eeg_json_open_object(json, NULL);
		eeg_put_rank_fields(json, trace, straggler->rank->process);
		eeg_json_int(json, "late_ns", straggler->rhythm.each_ns);
		eeg_json_int(json, "total_late_ns", straggler->total_ns);
		eeg_json_uint(json, "late_steps", straggler->rhythm.steps);
		eeg_json_int_if(json, "period", straggler->rhythm.period,
				(int64_t)straggler->rhythm.period);
		if (eeg_main_part(straggler))
			eeg_put_cause_fields(json, trace,
					     eeg_main_part(straggler)->cause);
		eeg_json_open_object(json, "path");
		eeg_put_path_json(json, trace, &straggler->why.path);
		eeg_json_close_object(json);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_steps_json(struct eeg_json *json, const struct eeg_steps *steps)
{
	const struct eeg_trace *trace = steps->trace;

	eeg_json_open_array(json, "steps");
	eeg_for_each(step, &steps->steps) {
		eeg_json_open_object(json, NULL);
		eeg_json_int(json, "ts", step->when.ts);
		eeg_json_int(json, "dur", step->when.dur);
		eeg_json_uint(json, "number", step->number);
		eeg_put_phase_fields(json, step->phase_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_int_if(json, "startup_ns", steps->steps.count,
			steps->startup_ns);
	eeg_json_int_if(json, "p50_ns", steps->steps.count, steps->p50_ns);
	eeg_json_int_if(json, "p99_ns", steps->steps.count, steps->p99_ns);
	eeg_put_percentiles(json, "queueing_", &steps->queueing);
	put_ranks(json, steps);
	put_stragglers(json, steps);
	eeg_json_open_array(json, "ops");
	eeg_for_each(op, &steps->ops) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name", eeg_string(trace, op->name));
		eeg_json_text(json, "op_type", eeg_string(trace, op->type));
		eeg_json_uint(json, "count", op->count);
		eeg_json_int(json, "self_ns", op->self_ns);
		eeg_json_int(json, "total_ns", op->total_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}
