/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/functions.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"

#define START_UP_FRAMES_MAX 8

struct tally {
	struct eeg_functions functions;
	struct eeg_map indexes;
	struct eeg_map last_causes; /* that each was counted for, plus one */
};

uint64_t eeg_function_key(const struct eeg_frame_walk *frame)
{
	const char *name = frame->named ? frame->function : "",
		   *home = frame->named && *frame->file ? frame->file :
							  frame->module;

	return eeg_checksum_more(eeg_checksum(home, strlen(home)), name,
				 strlen(name));
}

bool eeg_is_start_up(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	while (eeg_frame_next(&walk)) {
		if (walk.count > START_UP_FRAMES_MAX)
			return false;
		/* The entry point is the program's, and may be stripped. */
		if (!eeg_is_system_module(walk.module))
			return !walk.stack &&
			       (walk.named ? !strcmp(walk.function, "_start") :
					     walk.count > 1);
	}
	return true;
}

static struct eeg_function *function_of(struct tally *tally,
					const struct eeg_frame_walk *frame)
{
	uint64_t key = eeg_function_key(frame);

	return eeg_list_entry(
		&tally->functions.all, &tally->indexes, key,
		(struct eeg_function){
			.name = frame->named ? frame->function : "",
			.module = frame->module,
			.module_name = frame->module_name,
			.file = frame->named ? frame->file : "",
			.line = frame->named ? frame->line : 0 });
}

static void add_frames(struct tally *tally, const struct eeg_trace *trace,
		       const struct eeg_cause *cause, uint64_t number)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = cause->stack };
	struct eeg_frame_walk own;
	struct eeg_function *function;

	while (eeg_frame_next(&walk)) {
		uint64_t key = eeg_function_key(&walk);

		function = function_of(tally, &walk);
		function->exclusive_ns += walk.count == 1 ? cause->ns : 0;
		if (eeg_map_get(&tally->last_causes, key) != number) {
			eeg_map_put(&tally->last_causes, key, number);
			function->inclusive_ns += cause->ns;
			if (cause->state == EEG_STATE_RUNNING)
				function->running_ns += cause->ns;
		}
		if (!walk.frame && eeg_is_start_up(trace, walk.stack))
			break;
	}
	/* Where the stack is all libc's, its entry point would pass for the
	 * program's own code. */
	if (!eeg_find_own_frame(&own, trace, cause->stack) ||
	    own.count > walk.count) {
		own = (struct eeg_frame_walk){ .trace = trace,
					       .stack = cause->stack };
		eeg_frame_next(&own);
	}
	function = function_of(tally, &own);
	if (!function->own_ns && own.named)
		function->line = own.line;
	function->own_ns += cause->ns;
}

static int compare_functions(const void *left, const void *right)
{
	const struct eeg_function *a = left, *b = right;

	if (a->own_ns != b->own_ns)
		return EEG_ORDER(b->own_ns, a->own_ns);
	return a->inclusive_ns != b->inclusive_ns ?
		       EEG_ORDER(b->inclusive_ns, a->inclusive_ns) :
		       strcmp(a->name, b->name);
}

struct eeg_functions eeg_find_functions(const struct eeg_trace *trace,
					const struct eeg_path *path)
{
	struct tally tally = { 0 };
	uint64_t number = 0;

	eeg_for_each(cause, &path->causes) {
		if (eeg_is_unseen(cause))
			tally.functions.unseen_ns += cause->ns;
		else if (!cause->stack || cause->basis == EEG_BASIS_NONE)
			tally.functions.stackless_ns += cause->ns;
		else
			add_frames(&tally, trace, cause, ++number);
	}
	eeg_list_sort(&tally.functions.all, compare_functions);
	eeg_map_free(&tally.indexes);
	eeg_map_free(&tally.last_causes);
	return tally.functions;
}
