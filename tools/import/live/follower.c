/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/live/follower.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/import/inputs.h"
#include "tools/import/live/followed.h"
#include "tools/import/liveness.h"
#include "tools/trace/peers.h"
#include "tools/trace/symbols/symbols.h"

/* The tables are made afresh once they have doubled, and gained this much. */
#define SLACK_ROWS 20000
/* Listing folders and reading symbols each get one part in so many of the time.
 */
#define UNRESTED_NAMING_NS 1000000000
#define REST_FACTOR 50
#define LONGEST_REST_NS 10000000000
/* A process that cannot be seen is taken to have ended after this silence. */
#define SILENCE_NS 60000000000

static size_t size_of(struct eeg_trace *trace)
{
	size_t rows = trace->strings.count;

	for (int id = 0; id < EEG_TABLE_COUNT; id++)
		rows += eeg_trace_table(trace, id)->count;
	return rows;
}

static void renew(struct eeg_follower *follower)
{
	struct eeg_trace old = follower->trace;
	size_t kept = 0;

	eeg_trace_init(&follower->trace);
	eeg_table_resize(&follower->trace.overview.any, 2);
	eeg_for_each(process, &follower->processes) {
		if (eeg_followed_move(*process, &follower->trace, &old))
			follower->processes.items[kept++] = *process;
		else
			eeg_followed_free(*process);
	}
	follower->processes.count = kept;
	follower->named_places = follower->named_variables = 1;
	follower->next_naming_ts = 0;
	follower->fresh_size = 0;
	follower->renewals++;
	if (follower->to_ts)
		eeg_trace_free(&old);
}

static int64_t after_rest(int64_t began_ts)
{
	int64_t now = (int64_t)eeg_now_ns();

	return now + EEG_MIN((now - began_ts) * REST_FACTOR, LONGEST_REST_NS);
}

static bool had_ended(const struct eeg_process_header *header)
{
	return eeg_is_running(&header->identity) ?
		       header->ending == EEG_ENDING_EXEC :
		       header->ending || eeg_is_visible(&header->identity);
}

/* False if it is worth another try: a file gets its magic last. */
static bool take_file(struct eeg_follower *follower,
		      struct eeg_input_file *file)
{
	struct eeg_trace *trace = &follower->trace;
	struct eeg_process_header header = { 0 };
	struct eeg_followed *process = NULL;
	enum eeg_file_kind kind;

	eeg_read_at(eeg_input_fd(file), &header, sizeof(header), 0);
	if (!*header.magic && eeg_input_fd(file) >= 0 &&
	    !follower->is_last_look)
		return false;
	/* It holds no events, and its process's own file has gone quiet. */
	if (header.remarks & EEG_REMARK_STUB)
		return true;
	kind = eeg_classify(trace, file);
	if (kind == EEG_FILE_PROCESS && !follower->from_ts &&
	    !follower->wants_history && had_ended(&header))
		follower->ended++;
	else if (kind == EEG_FILE_UNUSABLE ||
		 (kind == EEG_FILE_PROCESS &&
		  !(process = eeg_followed_open(trace, file->name))))
		eeg_add_note(trace, "%s; skipped", trace->error);
	if (process)
		eeg_list_add(&follower->processes, process);
	return true;
}

static void list_files(struct eeg_follower *follower)
{
	int64_t began_ts = (int64_t)eeg_now_ns(), listed_ts;
	struct eeg_map known = { 0 };
	eeg_inputs inputs = { 0 };

	for (int i = 0; i < follower->path_count; i++)
		eeg_find_inputs(&follower->trace, follower->paths[i], &inputs);
	listed_ts = after_rest(began_ts);
	eeg_for_each(input, &inputs) {
		uint64_t key = eeg_checksum(input->file.name,
					    strlen(input->file.name));

		eeg_map_put(&known, key,
			    eeg_map_get(&follower->known_files, key) ||
				    eeg_map_get(&known, key) ||
				    take_file(follower, &input->file));
	}
	eeg_inputs_free(&inputs);
	eeg_map_free(&follower->known_files);
	follower->known_files = known;
	follower->next_listing_ts = listed_ts;
}

static void drop_ended(struct eeg_follower *follower)
{
	size_t kept = 0;

	eeg_for_each(each, &follower->processes) {
		struct eeg_followed *process = *each;

		process->is_new = false;
		eeg_recall_turn(&process->recall);
		if (!process->has_ended && process->has_clock) {
			follower->processes.items[kept++] = process;
			continue;
		}
		follower->trace.processes.rows[process->input->process]
			.left_out = true;
		follower->ended++;
		eeg_followed_free(process);
	}
	follower->processes.count = kept;
}

/* A merge learns who is at the other end by matching bytes; here it is whoever
 * last used that end. */
static void find_flows(struct eeg_follower *follower)
{
	struct eeg_trace *trace = &follower->trace;
	eeg_ref *peers = eeg_find_peers(trace),
		*users = eeg_alloc(2 * trace->channels.count, sizeof(*users));

	eeg_for_each(process, &follower->processes) {
		eeg_for_each(channel, &(*process)->recall.channels) {
			eeg_ref row = eeg_map_get(&(*process)->input->channels,
						  channel->number);

			for (size_t side = 0;
			     side < 2 && row && !channel->is_closed; side++)
				if (channel->latest[side].order)
					users[eeg_side(row, side)] =
						(*process)->input->process;
		}
	}
	eeg_table_resize(&trace->flows.any, 1);
	for (uint64_t side = 2; side < 2 * trace->channels.count; side++) {
		eeg_ref peer = peers[side / 2],
			other = users[eeg_side(peer, !(side % 2))];

		if (!other && peer != side / 2)
			other = users[eeg_side(peer, side % 2)];
		if (users[side] || other)
			eeg_table_append(
				&trace->flows.any,
				&(struct eeg_flow){ .channel = side / 2,
						    .receiving = side % 2,
						    .process = users[side],
						    .peer_process = other });
	}
	free(peers);
	free(users);
}

void eeg_follower_begin(struct eeg_follower *follower)
{
	drop_ended(follower);
	if (!follower->to_ts ||
	    size_of(&follower->trace) > 2 * follower->fresh_size + SLACK_ROWS)
		renew(follower);
	follower->from_ts = follower->to_ts;
	if (follower->is_last_look ||
	    (int64_t)eeg_now_ns() >= follower->next_listing_ts)
		list_files(follower);
	follower->to_ts = (int64_t)eeg_now_ns();
	eeg_table_resize(&follower->trace.periods.any, 1);
	eeg_for_each(process, &follower->processes)
		eeg_followed_refresh(*process, follower);
	if (!follower->fresh_size)
		follower->fresh_size = size_of(&follower->trace);
	find_flows(follower);
}

void eeg_follower_read(struct eeg_follower *follower,
		       const struct eeg_live_sink *sink)
{
	follower->has_overflowed = follower->has_strangers = false;
	eeg_map_free(&follower->last_read);
	eeg_for_each(each, &follower->processes) {
		struct eeg_followed *process = *each;
		struct eeg_process *row;

		if (process->has_clock)
			eeg_followed_read(process, follower, sink);
		row = &follower->trace.processes.rows[process->input->process];
		row->left_out = !process->has_clock ||
				(!process->is_running && !process->has_ended &&
				 row->end_ns + process->offset_ns <
					 follower->to_ts - SILENCE_NS);
		follower->has_strangers |= !row->left_out &&
					   !process->is_running &&
					   !process->has_ended;
		follower->has_overflowed |= process->recall.has_overflowed;
		follower->missed_blocks += process->tail.missed_blocks;
		process->missed_blocks += process->tail.missed_blocks;
		process->tail.missed_blocks = 0;
		eeg_map_put(&follower->last_read, process->input->process,
			    process->has_ended);
	}
	eeg_overview(&follower->trace)->end_ns = follower->to_ts;
}

void eeg_follower_name_places(struct eeg_follower *follower)
{
	struct eeg_trace *trace = &follower->trace;

	eeg_symbolise_from(trace, NULL, follower->named_places,
			   follower->named_variables);
	follower->named_places = trace->places.count;
	follower->named_variables = trace->variables.count;
}

static void find_names(struct eeg_follower *follower)
{
	const struct eeg_trace *trace = &follower->trace;
	int64_t began_ts = (int64_t)eeg_now_ns();

	if (began_ts < follower->next_naming_ts ||
	    (follower->named_places == trace->places.count &&
	     follower->named_variables == trace->variables.count))
		return;
	eeg_follower_name_places(follower);
	/* Samples bring new places at every look, most of them in a program's
	 * first seconds. */
	follower->naming_ns += (int64_t)eeg_now_ns() - began_ts;
	follower->next_naming_ts = follower->naming_ns < UNRESTED_NAMING_NS ?
					   0 :
					   after_rest(began_ts);
}

/* Their positions hold the order in which they were recorded. */
static int compare_events(const void *left, const void *right)
{
	const struct eeg_event *a = left, *b = right;

	return a->ts != b->ts ? EEG_ORDER(a->ts, b->ts) :
				EEG_ORDER(a->position, b->position);
}

eeg_events eeg_follower_recall(struct eeg_follower *follower)
{
	struct eeg_trace *trace = &follower->trace;
	eeg_events events = { 0 };

	eeg_for_each(process, &follower->processes)
		if ((*process)->has_clock)
			eeg_followed_recall(*process, &events);
	eeg_list_sort(&events, compare_events);
	eeg_for_each(event, &events) {
		event->id =
			event->id ? (uint64_t)(event - events.items) + 1 : 0;
		if (eeg_shows_contention(event))
			eeg_note_lock(trace, event);
	}
	find_names(follower);
	return events;
}

bool eeg_follower_has_done_with(const struct eeg_follower *follower,
				eeg_ref process)
{
	return eeg_map_get(&follower->last_read, process);
}

void eeg_follower_free(struct eeg_follower *follower)
{
	eeg_for_each(process, &follower->processes)
		eeg_followed_free(*process);
	eeg_list_free(&follower->processes);
	eeg_map_free(&follower->known_files);
	eeg_map_free(&follower->last_read);
	if (follower->to_ts)
		eeg_trace_free(&follower->trace);
}
