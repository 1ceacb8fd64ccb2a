/* SPDX-License-Identifier: Apache-2.0 */
/* A process file's header, which becomes the rows of its host and process. */
#include "tools/import/process_input.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/base/files.h"
#include "tools/import/liveness.h"

#define FIELD(trace, array) eeg_intern_bytes(trace, array, sizeof(array))

bool eeg_read_process_header(struct eeg_process_input *input,
			     struct eeg_process_header *header)
{
	const char *name = input->file.name;
	size_t got = eeg_read_at(eeg_input_fd(&input->file), header,
				 sizeof(*header), 0);

	if (got < sizeof(*header))
		return eeg_fail(input->trace,
				"%s: byte %zu: cut short inside its header",
				name, got);
	if (!header->version || header->version > EEG_PROCESS_VERSION)
		return eeg_fail(input->trace,
				"%s: process format version %" PRIu32
				"; this release reads up to %d",
				name, header->version, EEG_PROCESS_VERSION);
	if (header->identity_checksum !=
	    eeg_checksum(&header->identity, sizeof(header->identity)))
		eeg_add_note(input->trace,
			     "%s: byte %zu: damaged header; its host, pid or "
			     "start may be wrong",
			     name,
			     offsetof(struct eeg_process_header, identity));
	return true;
}

static eeg_ref add_host(struct eeg_trace *trace,
			const struct eeg_identity *self)
{
	struct eeg_host host = {
		.given_name = FIELD(trace, self->host),
		.boot_id = FIELD(trace, self->boot_id),
		.time_namespace = self->time_namespace,
		.wall_minus_monotonic_ns =
			(int64_t)(self->anchors[0].wall_ns -
				  self->anchors[0].monotonic_ns),
		.wall_seen_at_ns = (int64_t)self->anchors[0].monotonic_ns,
	};

	return eeg_add_host(trace, &host);
}

bool eeg_add_process(struct eeg_process_input *input,
		     const struct eeg_process_header *header)
{
	const struct eeg_identity *self = &header->identity;
	struct eeg_trace *trace = input->trace;
	struct eeg_process process = {
		.host = add_host(trace, self),
		.pid = self->pid,
		.pid_namespace = self->pid_namespace,
		.start_jiffies = self->start_jiffies,
		.exec_count = self->exec_count,
		.parent_pid = header->outer.pid ? header->outer.parent_pid :
						  self->parent_pid,
		.outer_namespace = header->outer.pid_namespace,
		.outer_pid = header->outer.pid,
		.tree_id = self->run_id,
		.name = FIELD(trace, self->name),
		.disabled = self->disabled,
	};

	if (eeg_table_find(&trace->processes.any, &process))
		return eeg_fail(trace,
				"%s: process %" PRIu32
				" is in an earlier input too",
				input->file.name, self->pid);
	input->process = eeg_table_append(&trace->processes.any, &process);
	input->net_namespace = self->net_namespace;
	return true;
}

/* Switches are stamped on the wall clock, by another process. */
static void add_pauses(struct eeg_process_input *input,
		       const struct eeg_process_header *header)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	const struct eeg_anchor *birth = header->identity.anchors;
	int64_t to_monotonic = (int64_t)(birth->monotonic_ns - birth->wall_ns);
	uint64_t count = header->switches;
	uint64_t first =
		count < EEG_SWITCH_LOG ? 1 : (count - EEG_SWITCH_LOG + 1) | 1;

	process->pauses = (count + 1) / 2;
	process->paused_ns = 0;
	for (uint64_t i = first; i - first < EEG_SWITCH_LOG && i <= count;
	     i += 2) {
		int64_t from =
			(int64_t)header->switch_wall_ns[i % EEG_SWITCH_LOG] +
			to_monotonic;
		int64_t to =
			i == count ?
				process->end_ns :
				(int64_t)header->switch_wall_ns
						[(i + 1) % EEG_SWITCH_LOG] +
					to_monotonic;

		from = EEG_MAX(from, process->start_ns);
		process->paused_ns += to > from ? to - from : 0;
		/* The log no longer says when the earlier pauses were. */
		if (i == first && first > 1)
			from = process->start_ns;
		eeg_table_intern(&input->trace->periods.any,
				 &(struct eeg_period){ input->process,
						       EEG_PERIOD_PAUSED, from,
						       to });
	}
}

void eeg_account_for_process(struct eeg_process_input *input,
			     const struct eeg_process_header *header)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	const struct eeg_tick_scale *scale = &input->scale;
	uint64_t last = EEG_MAX(input->last_ticks,
				eeg_list_last(&scale->anchors)->ticks);

	if (!header->stop_reason)
		last = EEG_MAX(last, input->running_ticks);

	process->start_ns = (int64_t)scale->anchors.items[0].monotonic_ns;
	process->end_ns = eeg_ticks_moment(scale, last);
	process->forked_ns = header->forked_ns < (uint64_t)process->start_ns ?
				     (int64_t)header->forked_ns :
				     0;

	process->ending = header->ending;
	if (header->ending == EEG_ENDING_EXEC)
		process->exec_target = FIELD(input->trace, header->exec_target);
	if (input->running_ticks)
		process->ending = EEG_ENDING_STILL_RUNNING;
	process->remarks = header->remarks;
	process->stop_reason = header->stop_reason;
	process->stop_errno = header->stop_errno;
	process->full_reason = header->full_reason;
	process->full_errno = header->full_errno;
	process->evicted_files = header->evicted_files;
	if (header->evicted_files)
		process->evicted_until_ns =
			(int64_t)(header->evicted_until_wall_ns -
				  header->identity.anchors[0].wall_ns +
				  header->identity.anchors[0].monotonic_ns);
	if (header->stop_reason)
		process->stop_ns =
			header->stop_ticks ?
				eeg_ticks_moment(scale, header->stop_ticks) :
				process->end_ns;
	process->lost_calls = 0;
	for (int i = 0; i < EEG_LOST_SHARDS; i++)
		process->lost_calls += header->lost[i].calls;
	for (size_t i = 0;
	     header->version == 1 && i < EEG_COUNT_OF(header->version_1.lost);
	     i++)
		process->lost_calls += header->version_1.lost[i].calls;
	process->overwritten_calls = header->overwritten_calls;
	if (header->overwritten_calls)
		process->complete_from_ns = eeg_ticks_moment(
			scale, header->overwritten_until_ticks);
	process->untraced_children = header->untraced_children;
	process->untraced_reason = header->untraced_reason;
	process->untraced_errno = header->untraced_errno;
	process->own_pauses = header->own_pauses;
	process->own_pause_ns =
		eeg_ticks_length(scale, header->own_pause_ticks);
	process->own_pause_max_ns =
		eeg_ticks_length(scale, header->own_pause_max_ticks);
	process->cpu_ns = header->cpu_ns;
	/* Nothing is missing of the time that was asked for. */
	if (header->stop_reason == EEG_STOP_DETACHED) {
		process->end_ns = process->stop_ns;
		process->stop_reason = process->stop_ns = process->cpu_ns = 0;
		process->ending = EEG_ENDING_STILL_RUNNING;
		process->remarks |= EEG_REMARK_DETACHED;
	}
	add_pauses(input, header);
	eeg_for_each(former, &input->former_names) {
		former->until_ns =
			eeg_ticks_moment(scale, (uint64_t)former->until_ns);
		eeg_table_append(&input->trace->former_names.any, former);
	}
	eeg_list_free(&input->former_names);
}

/* Mappings were added with ticks, before there was a scale. */
static void time_mappings(struct eeg_process_input *input, size_t first)
{
	for (size_t row = first; row < input->trace->mappings.count; row++) {
		struct eeg_mapping *mapping = &input->trace->mappings.rows[row];

		mapping->loaded_ns = eeg_ticks_moment(
			&input->scale, (uint64_t)mapping->loaded_ns);
		if (mapping->unloaded_ns)
			mapping->unloaded_ns = eeg_ticks_moment(
				&input->scale, (uint64_t)mapping->unloaded_ns);
	}
}

static void add_overheads(struct eeg_process_input *input,
			  const struct eeg_process_header *header)
{
	for (size_t i = 0; i < EEG_HEADER_OVERHEADS; i++)
		eeg_list_add(&input->overheads, header->overheads[i]);
	eeg_for_each(span, &input->overheads)
		if (span->ticks)
			eeg_table_append(
				&input->trace->overheads.any,
				&(struct eeg_overhead){
					input->process, span->tid,
					eeg_ticks_moment(&input->scale,
							 span->from_ticks),
					eeg_ticks_moment(&input->scale,
							 span->from_ticks +
								 span->ticks),
					span->cause });
	eeg_list_free(&input->overheads);
}

static bool take_in(struct eeg_process_input *input, eeg_sources *sources)
{
	struct eeg_trace *trace = input->trace;
	size_t first_mapping = trace->mappings.count,
	       first_thread = trace->threads.count;
	struct eeg_process_header header;

	if (!eeg_read_process_header(input, &header))
		return false;
	if (input->joiner && !eeg_join_kernel_view(input, &header))
		return false;
	if (!input->process && !eeg_add_process(input, &header))
		return false;
	input->net_namespace = header.identity.net_namespace;
	input->was_running =
		header.remarks & (EEG_REMARK_ATTACHED | EEG_REMARK_FOLLOWED);
	if (header.stop_reason == EEG_STOP_DETACHED)
		input->detached_ticks = header.stop_ticks;
	else if (header.ending == EEG_ENDING_NONE &&
		 eeg_is_running(&header.identity))
		input->running_ticks = eeg_ticks_now(&header);
	eeg_ticks_add(&input->scale, &header.identity.anchors[0]);
	eeg_ticks_add(&input->scale, &header.identity.anchors[1]);
	eeg_ticks_add(&input->scale, &header.last_anchor);
	eeg_scan_blocks(input, &header);
	eeg_map_free(&input->modules);
	if (!eeg_ticks_finish(&input->scale)) {
		trace->processes.rows[input->process].left_out |=
			!input->is_joined;
		return eeg_fail(
			trace, "%s: byte %zu: damaged clock anchors",
			input->file.name,
			offsetof(struct eeg_process_header, identity.anchors));
	}
	if (!input->is_joined)
		eeg_account_for_process(input, &header);
	if (input->joiner)
		eeg_account_for_kernel_view(input, &header);
	time_mappings(input, first_mapping);
	add_overheads(input, &header);
	eeg_add_process_sources(input, sources);
	eeg_add_device_sources(input, sources);
	if (!input->is_joined)
		eeg_add_ending_source(input, first_thread, sources);
	return true;
}

bool eeg_add_process_file(struct eeg_trace *trace, struct eeg_input_file file,
			  int64_t tail_ns, struct eeg_kernel_joiner *joiner,
			  eeg_sources *sources)
{
	struct eeg_process_input *input = eeg_alloc(1, sizeof(*input));
	bool added;

	input->trace = trace;
	input->file = file;
	input->joiner = joiner;
	input->tail_ns = tail_ns;
	input->users = 1;
	added = take_in(input, sources);
	eeg_process_input_release(input);
	return added;
}

void eeg_process_input_release(struct eeg_process_input *input)
{
	if (--input->users)
		return;
	eeg_input_close(&input->file);
	eeg_list_free(&input->scale.anchors);
	eeg_map_free(&input->sites);
	eeg_map_free(&input->modules);
	eeg_map_free(&input->channels);
	eeg_map_free(&input->threads);
	eeg_map_free(&input->strings);
	eeg_map_free(&input->bundles);
	eeg_list_free(&input->bundle_bytes);
	eeg_map_free(&input->node_indexes);
	eeg_list_free(&input->nodes);
	eeg_map_free(&input->script_frames);
	eeg_map_free(&input->script_stacks);
	eeg_list_free(&input->script_places);
	eeg_map_free(&input->queues_by_key);
	eeg_list_free(&input->queues);
	eeg_list_free(&input->blocks);
	eeg_list_free(&input->overheads);
	eeg_list_free(&input->former_names);
	eeg_list_free(&input->in_flight);
	eeg_for_each(outcome, &input->returns)
		free((void *)outcome->details);
	eeg_list_free(&input->returns);
	eeg_map_free(&input->returns_by_call);
	free(input);
}
