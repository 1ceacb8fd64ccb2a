/* SPDX-License-Identifier: Apache-2.0 */
/* A followed process's rows in the trace. */
#include "tools/import/live/followed.h"

#include <time.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/import/liveness.h"

#define DEFINITION_ROUNDS 4

/* A wall clock may be set, so it is used only where nothing else will do. */
static int64_t offset_of(const struct eeg_identity *self)
{
	const struct eeg_anchor *birth = self->anchors;
	struct timespec wall;

	if (eeg_shares_our_clock(self))
		return 0;
	clock_gettime(CLOCK_REALTIME, &wall);
	return (int64_t)(birth->wall_ns - birth->monotonic_ns + eeg_now_ns()) -
	       wall.tv_sec * 1000000000 - wall.tv_nsec;
}

static void add_knot(struct eeg_followed *process)
{
	struct eeg_trace *trace = process->input->trace;
	eeg_ref host = trace->processes.rows[process->input->process].host;

	if (!trace->hosts.rows[host].name) {
		trace->hosts.rows[host].name =
			trace->hosts.rows[host].given_name;
		eeg_table_append(
			&trace->knots.any,
			&(struct eeg_knot){
				host, 0,
				offset_of(&process->header.identity) });
	}
	eeg_for_each_row(knot, &trace->knots)
		if (knot->host == host)
			process->offset_ns = knot->aligned_ns;
}

static bool add_input(struct eeg_followed *process, struct eeg_trace *trace)
{
	struct eeg_process_input *input = eeg_alloc(1, sizeof(*input));

	input->trace = trace;
	input->file = (struct eeg_input_file){ .name = eeg_format(
						       "%s", process->path),
					       .reopenable = true,
					       .fd = -1 };
	input->users = 1;
	input->sites.is_sparse = input->channels.is_sparse = true;
	process->input = process->maker.input = input;
	if (!eeg_read_process_header(input, &process->header) ||
	    !eeg_add_process(input, &process->header))
		return false;
	add_knot(process);
	return true;
}

struct eeg_followed *eeg_followed_open(struct eeg_trace *trace,
				       const char *path)
{
	struct eeg_followed *process = eeg_alloc(1, sizeof(*process));

	process->path = eeg_format("%s", path);
	process->is_new = true;
	if (add_input(process, trace)) {
		process->tail.sealed_only =
			!eeg_is_of_this_boot(&process->header.identity);
		return process;
	}
	eeg_followed_free(process);
	return NULL;
}

static void move_string(struct eeg_trace *trace, const struct eeg_trace *old,
			eeg_ref *string)
{
	*string = eeg_intern(trace, eeg_string(old, *string));
}

static void move_rows(struct eeg_followed *process,
		      const struct eeg_process_input *from,
		      const struct eeg_trace *old)
{
	struct eeg_process_input *input = process->input;
	struct eeg_trace *trace = input->trace;

	eeg_for_each(known, &process->recall.threads) {
		struct eeg_thread thread = old->threads.rows[eeg_map_get(
			&from->threads, known->serial)];

		thread.process = input->process;
		move_string(trace, old, &thread.name);
		eeg_map_put(&input->threads, known->serial,
			    eeg_table_intern(&trace->threads.any, &thread));
	}
	eeg_for_each(known, &process->recall.channels) {
		eeg_ref row = eeg_map_get(&from->channels, known->number);
		struct eeg_channel channel = old->channels.rows[row];

		if (!row)
			continue;
		channel.process = input->process;
		move_string(trace, old, &channel.boot_id);
		move_string(trace, old, &channel.local);
		move_string(trace, old, &channel.peer);
		move_string(trace, old, &channel.path);
		eeg_map_put(&input->channels, known->number,
			    eeg_add_channel(trace, &channel));
	}
}

bool eeg_followed_move(struct eeg_followed *process, struct eeg_trace *trace,
		       const struct eeg_trace *old)
{
	struct eeg_process_input *from = process->input;
	bool moved = add_input(process, trace);

	eeg_recall_prune(&process->recall);
	if (moved)
		move_rows(process, from, old);
	eeg_for_each(block, &process->tail.definitions)
		block->taken = block->is_done = 0;
	eeg_process_input_release(from);
	return moved;
}

/* Once a round finds nothing, all that the others need has been read too. */
void eeg_followed_define(struct eeg_followed *process)
{
	struct eeg_input_file *file = &process->input->file;
	eeg_bytes bytes = { 0 };
	size_t before = 1;

	for (int round = 0; round < DEFINITION_ROUNDS && bytes.count != before;
	     round++) {
		before = bytes.count;
		eeg_tail_scan_ahead(&process->tail, file);
		eeg_for_each(block, &process->tail.definitions)
			if (!block->is_done)
				block->taken += (uint32_t)eeg_tail_read(
					&process->tail, file, block, &bytes);
	}
	for (int pass = 0; bytes.count && pass < EEG_DEFINITION_PASSES; pass++)
		eeg_take_definitions(process->input,
				     eeg_cursor_over(bytes.items, bytes.count),
				     pass);
	eeg_list_free(&bytes);
}

static void judge_life(struct eeg_followed *process, bool has_file)
{
	const struct eeg_process_header *header = &process->header;
	bool is_alive = has_file && eeg_is_running(&header->identity);
	bool is_ending = header->ending == EEG_ENDING_EXEC ||
			 (header->ending && !is_alive);

	process->has_ended = !has_file ||
			     (is_ending && (process->was_ending ||
					    process->is_new || !is_alive)) ||
			     (!is_alive && eeg_is_visible(&header->identity));
	process->was_ending = is_ending;
	process->is_running = is_alive && !process->has_ended;
}

void eeg_followed_refresh(struct eeg_followed *process,
			  const struct eeg_follower *follower)
{
	struct eeg_process_input *input = process->input;
	struct eeg_process_header header;
	bool has_file;

	/* Liveness comes first, so that a dead process's file is read whole. */
	has_file = !access(process->path, F_OK);
	if (eeg_read_at(eeg_input_fd(&input->file), &header.ending,
			sizeof(header.ending),
			offsetof(struct eeg_process_header, ending)))
		process->header.ending = header.ending;
	judge_life(process, has_file);
	if (eeg_read_at(eeg_input_fd(&input->file), &header, sizeof(header),
			0) == sizeof(header))
		process->header = header;
	if (follower->is_last_look && !process->is_running &&
	    !process->has_ended)
		process->has_ended = process->is_presumed_ended = true;
	process->tail.keeps_anchors = follower->is_exact;
	process->tail.sealed_only &=
		!(follower->is_exact && process->has_ended);
	process->tail.missed_blocks +=
		follower->is_exact && !has_file && !process->header.ending;
	eeg_tail_scan(&process->tail, &input->file, &process->header);
	eeg_followed_define(process);
	input->running_ticks =
		process->is_running ? eeg_ticks_now(&process->header) : 0;
	input->scale.anchors.count = 0;
	eeg_ticks_add(&input->scale, &process->header.identity.anchors[0]);
	eeg_ticks_add(&input->scale, &process->header.identity.anchors[1]);
	eeg_ticks_add(&input->scale, &process->header.last_anchor);
	eeg_ticks_add(&input->scale, &process->tail.newest);
	if (follower->is_exact)
		eeg_tail_gather_anchors(&process->tail, &input->file);
	eeg_for_each(anchor, &process->tail.all.anchors)
		eeg_ticks_add(&input->scale, anchor);
	process->maker.piece = (struct eeg_tick_piece){ 0 };
	process->has_clock = eeg_ticks_finish(&input->scale);
	if (process->has_clock)
		eeg_account_for_process(input, &process->header);
	else
		eeg_add_note(input->trace, "%s: damaged clock anchors; skipped",
			     process->path);
}

void eeg_followed_free(struct eeg_followed *process)
{
	eeg_process_input_release(process->input);
	eeg_tail_free(&process->tail);
	eeg_recall_free(&process->recall);
	eeg_event_maker_free(&process->maker);
	eeg_list_free(&process->open_calls);
	eeg_list_free(&process->in_flight);
	eeg_list_free(&process->early_returns);
	eeg_map_free(&process->fold_counts);
	free(process->path);
	free(process);
}
