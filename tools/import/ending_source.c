/* SPDX-License-Identifier: Apache-2.0 */
/* The mark at a process's end, which a process that is killed cannot write. */
#include "tools/import/process_input.h"

/* For a main thread that recorded nothing. */
#define SILENT_SERIAL (1ULL << 61)

struct ending_source {
	struct eeg_source source;
	const struct eeg_trace *trace;
};

/* A kernel view may have moved the end since the source was made. */
static bool next_mark(struct eeg_source *source)
{
	const struct eeg_trace *trace = ((struct ending_source *)source)->trace;

	source->event.start_ns =
		eeg_process_of(trace, source->event.thread)->end_ns;
	return !source->started;
}

static void free_source(struct eeg_source *source)
{
	free(source);
}

static eeg_ref main_thread(struct eeg_process_input *input, size_t first)
{
	struct eeg_trace *trace = input->trace;
	const struct eeg_process *process =
		&trace->processes.rows[input->process];

	for (eeg_ref row = first; row < trace->threads.count; row++)
		if (trace->threads.rows[row].tid == process->pid &&
		    trace->threads.rows[row].process == input->process)
			return row;
	return eeg_table_intern(&trace->threads.any,
				&(struct eeg_thread){ .process = input->process,
						      .serial = SILENT_SERIAL,
						      .tid = process->pid,
						      .name = process->name });
}

void eeg_add_ending_source(struct eeg_process_input *input, size_t first_thread,
			   eeg_sources *sources)
{
	const struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	eeg_ref thread = main_thread(input, first_thread);
	struct ending_source *ending;

	if (process->ending != EEG_ENDING_EXIT &&
	    process->ending != EEG_ENDING_NONE)
		return;
	ending = eeg_alloc(1, sizeof(*ending));
	ending->trace = input->trace;
	ending->source = (struct eeg_source){
		.host = process->host,
		.first_ns = process->end_ns,
		.next = next_mark,
		.free = free_source,
		.event = {
			
			.thread = thread,
			.site = eeg_known_site(input, eeg_bare_site(EEG_CALL_process_end)) >> EEG_KIND_BITS,
			.kind = EEG_KIND_LIFE,
		},
	};
	eeg_list_add(sources, &ending->source);
}
