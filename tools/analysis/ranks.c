/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/ranks.h"

#include <inttypes.h>
#include <string.h>

#include "tools/analysis/words.h"
#include "tools/trace/attributes.h"

enum {
	RUNS_OPS = 1,
	COMMUNICATES = 2,
};

/* A device is named "/job:worker/replica:0/task:1/device:CPU:0". */
static void learn_task(struct eeg_roll *roll, eeg_ref process,
		       const struct eeg_event *event)
{
	const char *device = eeg_string(
			   roll->trace,
			   eeg_checked_string(
				   roll->trace,
				   eeg_attribute_of(event,
						    EEG_ATTRIBUTE_device))),
		   *task = strstr(device, "/task:");

	if (task)
		eeg_map_put(
			&roll->tasks, process,
			(uint32_t)strtoul(task + strlen("/task:"), NULL, 10) +
				1ULL);
}

void eeg_roll_add(struct eeg_roll *roll, const struct eeg_reader *reader,
		  const struct eeg_event *event)
{
	const eeg_members *members = eeg_reader_members(reader);
	uint64_t call = event ? roll->trace->sites.rows[event->site].call : 0;
	bool communicates = call == EEG_CALL_collective_op ||
			    call == EEG_CALL_mpi_collective ||
			    call == EEG_CALL_mpi_call;
	eeg_ref process;

	for (size_t i = 0; !event && i < members->count; i++)
		eeg_list_add(&roll->unfinished, members->items[i]);
	if (!communicates && !eeg_call_is_op(call))
		return;
	process = roll->trace->threads.rows[event->thread].process;
	eeg_map_put(&roll->traits, process,
		    eeg_map_get(&roll->traits, process) |
			    (communicates ? COMMUNICATES : 0) |
			    (eeg_call_is_op(call) ? RUNS_OPS : 0));
	if (call == EEG_CALL_collective_op &&
	    !eeg_map_get(&roll->tasks, process))
		learn_task(roll, process, event);
}

bool eeg_runs_ops(const struct eeg_roll *roll, eeg_ref process)
{
	return eeg_map_get(&roll->traits, process) & RUNS_OPS;
}

static bool communicates(const struct eeg_roll *roll, eeg_ref process)
{
	return eeg_map_get(&roll->traits, process) & COMMUNICATES;
}

/* One that has yet to communicate is known by its ops, unless it is a rank's
 * launcher or worker. */
static bool is_rank_beside(const struct eeg_roll *roll,
			   const struct eeg_kinship *kinship, eeg_ref process,
			   eeg_ref member)
{
	const struct eeg_process *rows = roll->trace->processes.rows;
	eeg_ref parent = kinship->of[process].parent;

	if (rows[process].run != rows[member].run || rows[process].left_out)
		return false;
	if (communicates(roll, process))
		return true;
	return eeg_runs_ops(roll, process) &&
	       rows[process].name == rows[member].name &&
	       process != kinship->of[member].parent &&
	       (parent == kinship->of[member].parent ||
		!eeg_runs_ops(roll, parent));
}

static void call_roll(struct eeg_roll *roll, const struct eeg_kinship *kinship,
		      const struct eeg_member *members)
{
	struct eeg_absence absence = { .site = members->arrival.site };
	struct eeg_map present = { 0 };

	for (size_t i = 0; i < members->size; i++) {
		eeg_map_put(&present, members[i].process, 1);
		if (members[i].end == INT64_MAX)
			eeg_list_add(&absence.waiting, members[i]);
	}
	for (eeg_ref row = 1;
	     absence.waiting.count && row < roll->trace->processes.count; row++)
		if (!eeg_map_get(&present, row) &&
		    is_rank_beside(roll, kinship, row, members->process))
			eeg_list_add(&absence.missing, row);
	if (absence.waiting.count)
		eeg_list_add(&roll->absences, absence);
	eeg_map_free(&present);
}

static int compare_absences(const void *left, const void *right)
{
	const struct eeg_absence *a = left, *b = right;

	return EEG_ORDER(a->waiting.items->arrival.ts,
			 b->waiting.items->arrival.ts);
}

void eeg_roll_finish(struct eeg_roll *roll, const struct eeg_kinship *kinship)
{
	eeg_for_each(member, &roll->unfinished)
		if (!member->place)
			call_roll(roll, kinship, member);
	eeg_list_sort(&roll->absences, compare_absences);
}

int64_t eeg_rank_number(const struct eeg_roll *roll, eeg_ref process)
{
	const char *tag = eeg_string(roll->trace,
				     roll->trace->processes.rows[process].tags);

	for (; tag; tag = strchr(tag, ',') ? strchr(tag, ',') + 1 : NULL)
		if (!strncmp(tag, "rank=", strlen("rank=")) &&
		    strspn(tag + strlen("rank="), "0123456789"))
			return strtoll(tag + strlen("rank="), NULL, 10);
	return (int64_t)eeg_map_get(&roll->tasks, process) - 1;
}

char *eeg_rank_words(const struct eeg_roll *roll, eeg_ref process)
{
	char *who = eeg_process_words(roll->trace,
				      &roll->trace->processes.rows[process]),
	     *words;
	int64_t number = eeg_rank_number(roll, process);

	if (number < 0)
		return who;
	words = eeg_format("rank %" PRId64 ", %s", number, who);
	free(who);
	return words;
}

char *eeg_short_rank_words(const struct eeg_roll *roll, eeg_ref process)
{
	const struct eeg_process *row = &roll->trace->processes.rows[process];
	int64_t number = eeg_rank_number(roll, process);

	if (number >= 0)
		return eeg_format("rank %" PRId64, number);
	return eeg_format(roll->trace->hosts.count > 2 ? "pid %" PRIu64
							 " on %s" :
							 "pid %" PRIu64,
			  row->pid, eeg_host_name(roll->trace, row->host));
}

void eeg_roll_free(struct eeg_roll *roll)
{
	eeg_for_each(absence, &roll->absences) {
		eeg_list_free(&absence->waiting);
		eeg_list_free(&absence->missing);
	}
	eeg_list_free(&roll->absences);
	eeg_list_free(&roll->unfinished);
	eeg_map_free(&roll->traits);
	eeg_map_free(&roll->tasks);
}
