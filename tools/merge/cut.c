/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/cut.h"

#include "tools/trace/block_stream.h"
#include "tools/trace/block_writer.h"
#include "tools/trace/timeline.h"

struct cutter {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_block_file file;
	struct eeg_timeline *timelines;
	bool *used_sides;
	struct eeg_block_writer *writer; /* NULL on the first pass */
};

static bool is_in_window(const struct cutter *cutter, eeg_ref host,
			 const struct eeg_event *event)
{
	int64_t start =
		eeg_aligned_ns(&cutter->timelines[host], event->start_ns);
	int64_t end = eeg_aligned_ns(&cutter->timelines[host],
				     event->start_ns + event->duration_ns);

	return eeg_selects_time(cutter->selection,
				start - eeg_overview(cutter->trace)->origin_ns,
				end - start);
}

static void take_event(struct cutter *cutter, eeg_ref host,
		       const struct eeg_event *event)
{
	bool *used = cutter->used_sides;

	if (eeg_process_of(cutter->trace, event->thread)->left_out)
		return;
	/* A later merge needs the checkpoints of all channels that remain. */
	if (event->kind == EEG_KIND_CHECKPOINT ?
		    !used[eeg_side(event->subject, false)] &&
			    !used[eeg_side(event->subject, true)] :
		    !is_in_window(cutter, host, event))
		return;
	if (cutter->writer)
		eeg_block_writer_add(cutter->writer, host, event);
	if (eeg_event_moved(event))
		used[eeg_event_side(event)] = true;
	if (event->kind == EEG_KIND_RELAY)
		used[eeg_side(event->extra, true)] = true;
}

static void take_events(struct cutter *cutter)
{
	const eeg_blocks *blocks = &cutter->trace->blocks;
	struct eeg_event event;

	/* The blocks of a trace that was just merged lie host by host. */
	eeg_for_each(block, blocks) {
		struct eeg_block_stream stream = { .file = &cutter->file };

		eeg_list_add(&stream.blocks, *block);
		while (eeg_block_stream_next(&stream, &event))
			take_event(cutter, block->section.host, &event);
		eeg_block_stream_free(&stream);
	}
}

static void trim_tables(struct cutter *cutter)
{
	struct eeg_trace *trace = cutter->trace;
	bool windowed = eeg_selection_has_window(cutter->selection);
	size_t kept = 1;

	eeg_for_each_row(match, &trace->matches)
		if (cutter->used_sides[eeg_side(match->sender, false)] &&
		    cutter->used_sides[eeg_side(match->receiver, true)])
			trace->matches.rows[kept++] = *match;
	eeg_table_resize(&trace->matches.any, kept);
	kept = 1;
	/* Folded calls have no times, so no window can be said to hold them. */
	eeg_for_each_row(fold, &trace->folds)
		if (!windowed && !trace->processes.rows[fold->process].left_out)
			trace->folds.rows[kept++] = *fold;
	eeg_table_resize(&trace->folds.any, kept);
	kept = 1;
	eeg_for_each_row(overhead, &trace->overheads) {
		const struct eeg_process *process =
			&trace->processes.rows[overhead->process];
		struct eeg_event stretch = { .start_ns = overhead->from_ns,
					     .duration_ns = overhead->to_ns -
							    overhead->from_ns };

		if (!process->left_out &&
		    is_in_window(cutter, process->host, &stretch))
			trace->overheads.rows[kept++] = *overhead;
	}
	eeg_table_resize(&trace->overheads.any, kept);
	eeg_overview(trace)->is_cut = true;
	eeg_overview(trace)->is_cut_in_time |= windowed;
}

bool eeg_trace_cut(struct eeg_trace *trace,
		   const struct eeg_selection *selection)
{
	struct eeg_unpacker unpacker = { 0 };
	struct cutter cutter = {
		.trace = trace,
		.selection = selection,
		.file = eeg_block_file_of(trace, &unpacker),
		.timelines = eeg_timelines_of(trace),
		.used_sides =
			eeg_alloc(2 * trace->channels.count, sizeof(bool)),
	};
	bool cut = false;

	eeg_for_each_row(process, &trace->processes)
		process->left_out =
			!eeg_selects_process(selection, trace, process);
	take_events(&cutter);
	cutter.writer = eeg_block_writer_new(trace);
	if (cutter.writer) {
		take_events(&cutter);
		trim_tables(&cutter);
		cut = eeg_block_writer_finish(cutter.writer);
	}
	eeg_unpacker_free(&unpacker);
	free(cutter.file.context.kinds);
	free(cutter.timelines);
	free(cutter.used_sides);
	return cut;
}
