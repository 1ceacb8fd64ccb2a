/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/schema.h"

#define REF(table, type, field, target)                              \
	{                                                            \
		EEG_TABLE_##table, offsetof(struct type, field) / 8, \
			EEG_TABLE_##target                           \
	}

const struct eeg_reference eeg_references[] = {
	REF(overview, eeg_overview, reference_host, hosts),
	REF(hosts, eeg_host, given_name, strings),
	REF(hosts, eeg_host, boot_id, strings),
	REF(hosts, eeg_host, name, strings),
	REF(knots, eeg_knot, host, hosts),
	REF(processes, eeg_process, host, hosts),
	REF(processes, eeg_process, name, strings),
	REF(processes, eeg_process, program, strings),
	REF(processes, eeg_process, tags, strings),
	REF(processes, eeg_process, exec_target, strings),
	REF(processes, eeg_process, title, strings),
	REF(threads, eeg_thread, process, processes),
	REF(threads, eeg_thread, name, strings),
	REF(threads, eeg_thread, device, strings),
	REF(modules, eeg_module, path, strings),
	REF(modules, eeg_module, build_id, strings),
	REF(modules, eeg_module, alias, strings),
	REF(mappings, eeg_mapping, process, processes),
	REF(mappings, eeg_mapping, module, modules),
	REF(frames, eeg_frame, function, strings),
	REF(frames, eeg_frame, file, strings),
	REF(frames, eeg_frame, inlined_into, frames),
	REF(places, eeg_place, module, modules),
	REF(places, eeg_place, frame, frames),
	REF(stacks, eeg_stack, place, places),
	REF(stacks, eeg_stack, caller, stacks),
	REF(sites, eeg_site, stack, stacks),
	REF(sites, eeg_site, name, strings),
	REF(folds, eeg_fold, process, processes),
	REF(folds, eeg_fold, site, sites),
	REF(channels, eeg_channel, boot_id, strings),
	REF(channels, eeg_channel, local, strings),
	REF(channels, eeg_channel, peer, strings),
	REF(channels, eeg_channel, path, strings),
	REF(channels, eeg_channel, process, processes),
	REF(notes, eeg_note, text, strings),
	REF(flows, eeg_flow, channel, channels),
	REF(flows, eeg_flow, process, processes),
	REF(flows, eeg_flow, peer_process, processes),
	REF(matches, eeg_match, sender, channels),
	REF(matches, eeg_match, receiver, channels),
	REF(evidence, eeg_evidence, sender, hosts),
	REF(evidence, eeg_evidence, receiver, hosts),
	REF(notices, eeg_notice, process, processes),
	REF(notices, eeg_notice, subject, strings),
	REF(notices, eeg_notice, reason, strings),
	REF(periods, eeg_period, process, processes),
	REF(variables, eeg_variable, process, processes),
	REF(variables, eeg_variable, name, strings),
	REF(overheads, eeg_overhead, process, processes),
	REF(former_names, eeg_former_name, thread, threads),
	REF(former_names, eeg_former_name, name, strings),
	REF(resources, eeg_resource, process, processes),
	REF(resources, eeg_resource, made_at, sites),
	REF(resources, eeg_resource, channel, channels),
};

const size_t eeg_reference_count = EEG_COUNT_OF(eeg_references);

size_t eeg_table_size(struct eeg_trace *trace, enum eeg_table_id id)
{
	return id == EEG_TABLE_strings ? trace->strings.count :
					 eeg_trace_table(trace, id)->count;
}

size_t eeg_repair_references(struct eeg_trace *trace)
{
	size_t repaired = 0;

	for (size_t i = 0; i < eeg_reference_count; i++) {
		const struct eeg_reference *ref = &eeg_references[i];
		struct eeg_table *table = eeg_trace_table(trace, ref->table);
		size_t size = eeg_table_size(trace, ref->target);

		for (size_t row = 1; row < table->count; row++) {
			uint64_t *word =
				&table->words[row * table->width + ref->field];

			if (*word < (ref->target == ref->table ? row : size))
				continue;
			*word = 0;
			repaired++;
		}
	}
	return repaired;
}
