/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/render/json.h"

void eeg_put_stuck_fields(FILE *out, struct eeg_trace *trace,
			  const struct eeg_stuck_thread *thread)
{
	eeg_put_field(
		out, ",", "thread",
		eeg_string(trace, eeg_thread_name_at(trace, thread->thread,
						     thread->end_ts)));
	eeg_put_field(out, ",", "name",
		      thread->is_in_call ? eeg_site_name(trace, thread->site) :
					   "");
	eeg_put_words_field(out, "object",
			    eeg_object_words(trace, &thread->wait));
	fprintf(out,
		",\"ns\":%" PRId64 ",\"waiters\":%" PRIu64
		",\"ended\":%s,\"waits_for\":%s",
		thread->ns, thread->sure_waiters,
		thread->has_ended ? "true" : "false",
		thread->awaited ? "" : "null");
	if (thread->awaited) {
		eeg_begin_with_thread(out, 0, trace, thread->awaited->thread);
		eeg_put_field(out, ",", "evidence",
			      eeg_evidence_name(thread->edge.evidence));
		fprintf(out, ",\"is_guess\":%s}",
			thread->is_guess ? "true" : "false");
	}
	fprintf(out, ",\"hung\":%s", thread->is_doomed ? "true" : "false");
	eeg_put_stack_field(out, trace, "stack",
			    trace->sites.rows[thread->site].stack);
}

static void put_threads(FILE *out, struct eeg_trace *trace,
			const eeg_stuck_threads *threads)
{
	fputc('[', out);
	for (size_t i = 0; i < threads->count; i++) {
		eeg_begin_with_thread(out, i, trace, threads->items[i]->thread);
		eeg_put_stuck_fields(out, trace, threads->items[i]);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_collective(FILE *out, struct eeg_trace *trace,
			   const struct eeg_stuck *stuck,
			   const struct eeg_absence *absence)
{
	eeg_put_field(out, "{", "name", eeg_site_name(trace, absence->site));
	fprintf(out, ",\"ts\":%" PRId64 ",\"waiting\":[",
		absence->waiting.items->arrival.ts);
	for (size_t i = 0; i < absence->waiting.count; i++) {
		eeg_begin_with_rank(out, i, stuck->trace,
				    absence->waiting.items[i].process);
		fputc('}', out);
	}
	fputs("],\"missing\":[", out);
	for (size_t i = 0; i < absence->missing.count; i++) {
		eeg_begin_with_rank(out, i, stuck->trace,
				    absence->missing.items[i]);
		eeg_put_stuck_fields(
			out, trace,
			eeg_main_thread_of(stuck, absence->missing.items[i]));
		fputc('}', out);
	}
	fputs("]}", out);
}

void eeg_put_stuck_json(FILE *out, struct eeg_trace *trace,
			const struct eeg_stuck *stuck)
{
	fputs("\"threads\":", out);
	put_threads(out, trace, &stuck->threads);
	fputs(",\"cycles\":[", out);
	for (size_t i = 0; i < stuck->cycles.count; i++) {
		fputs(i ? "," : "", out);
		put_threads(out, trace, &stuck->cycles.items[i]);
	}
	fputs("],\"culprits\":", out);
	put_threads(out, trace, &stuck->culprits);
	fputs(",\"collectives\":[", out);
	eeg_for_each(absence, &stuck->absences) {
		fputs(absence > stuck->absences.items ? "," : "", out);
		put_collective(out, trace, stuck, absence);
	}
	fputc(']', out);
}
