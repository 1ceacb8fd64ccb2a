/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/json.h"
#include "tools/render/show.h"

void eeg_put_stuck_fields(struct eeg_json *json, struct eeg_trace *trace,
			  const struct eeg_stuck_thread *thread)
{
	eeg_json_text(
		json, "thread",
		eeg_string(trace, eeg_thread_name_at(trace, thread->thread,
						     thread->end_ts)));
	eeg_json_text(json, "name",
		      thread->is_in_call ? eeg_site_name(trace, thread->site) :
					   "");
	eeg_json_words(json, "object", eeg_object_words(trace, &thread->wait));
	eeg_json_int(json, "ns", thread->ns);
	eeg_json_uint(json, "waiters", thread->sure_waiters);
	eeg_json_bool(json, "ended", thread->has_ended);
	if (thread->awaited) {
		eeg_json_open_object(json, "waits_for");
		eeg_put_thread_fields(json, trace, thread->awaited->thread);
		eeg_json_text(json, "evidence",
			      eeg_evidence_name(thread->edge.evidence));
		eeg_json_bool(json, "is_guess", thread->is_guess);
		eeg_json_close_object(json);
	} else {
		eeg_json_null(json, "waits_for");
	}
	eeg_json_bool(json, "hung", thread->is_doomed);
	eeg_put_site_stack(json, trace, thread->site);
}

static void put_threads(struct eeg_json *json, const char *key,
			struct eeg_trace *trace,
			const eeg_stuck_threads *threads)
{
	eeg_json_open_array(json, key);
	eeg_for_each(thread, threads) {
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, (*thread)->thread);
		eeg_put_stuck_fields(json, trace, *thread);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_collective(struct eeg_json *json, struct eeg_trace *trace,
			   const struct eeg_stuck *stuck,
			   const struct eeg_absence *absence)
{
	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "name", eeg_site_name(trace, absence->site));
	eeg_json_int(json, "ts", absence->waiting.items->arrival.ts);
	eeg_json_open_array(json, "waiting");
	eeg_for_each(waiter, &absence->waiting) {
		eeg_json_open_object(json, NULL);
		eeg_put_rank_fields(json, trace, waiter->process);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "missing");
	eeg_for_each(process, &absence->missing) {
		eeg_json_open_object(json, NULL);
		eeg_put_rank_fields(json, trace, *process);
		eeg_put_stuck_fields(json, trace,
				     eeg_main_thread_of(stuck, *process));
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_close_object(json);
}

void eeg_put_stuck_json(struct eeg_json *json, struct eeg_trace *trace,
			const struct eeg_stuck *stuck)
{
	put_threads(json, "threads", trace, &stuck->threads);
	eeg_json_open_array(json, "cycles");
	eeg_for_each(cycle, &stuck->cycles)
		put_threads(json, NULL, trace, cycle);
	eeg_json_close_array(json);
	put_threads(json, "culprits", trace, &stuck->culprits);
	eeg_json_open_array(json, "collectives");
	eeg_for_each(absence, &stuck->absences)
		put_collective(json, trace, stuck, absence);
	eeg_json_close_array(json);
}
