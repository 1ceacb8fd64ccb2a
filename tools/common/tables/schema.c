/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/tables/schema.h"

#define TEXT(name, engines)                              \
	{                                                \
#name, EEG_COLUMN_TEXT, EEG_IN_##engines \
	}
#define NUMBER(name, engines)                              \
	{                                                  \
#name, EEG_COLUMN_NUMBER, EEG_IN_##engines \
	}
#define SMALL(name, engines)                              \
	{                                                 \
#name, EEG_COLUMN_SMALL, EEG_IN_##engines \
	}
#define FLAG(name, engines)                              \
	{                                                \
#name, EEG_COLUMN_FLAG, EEG_IN_##engines \
	}
#define PROCESS                                                       \
	NUMBER(process_id, BOTH), TEXT(host, BOTH), SMALL(pid, BOTH), \
		TEXT(service, BOTH)

/* clang-format off */
const struct eeg_sheet eeg_sheets[EEG_SHEETS] = {
	[EEG_SHEET_events] = { "events", EEG_IN_BOTH, "process_id, stream, position", "version", {
		NUMBER(id, SQLITE), TEXT(kind, BOTH), TEXT(name, BOTH), TEXT(host, BOTH),
		SMALL(pid, BOTH), SMALL(tid, BOTH), TEXT(thread, BOTH), NUMBER(ts, SQLITE),
		NUMBER(dur, SQLITE), NUMBER(bytes, BOTH), TEXT(service, BOTH), TEXT(activity, BOTH),
		FLAG(contended, BOTH), FLAG(unfinished, BOTH), SMALL(errno, BOTH),
		TEXT(op_type, BOTH), TEXT(kernel, BOTH), NUMBER(wall_ns, BOTH), NUMBER(host_dur, BOTH),
		NUMBER(process_id, BOTH), NUMBER(stack_id, BOTH), TEXT(args, SQLITE),
		NUMBER(cpu_ns, BOTH), SMALL(stream, FLEET), NUMBER(position, FLEET), FLAG(version, FLEET) } },
	[EEG_SHEET_stacks] = { "stacks", EEG_IN_BOTH, "stack_id", "named", {
		NUMBER(stack_id, BOTH), TEXT(function, BOTH), TEXT(functions, BOTH),
		TEXT(stack, BOTH), SMALL(named, FLEET) } },
	[EEG_SHEET_links] = { "links", EEG_IN_SQLITE, NULL, NULL, {
		TEXT(type, SQLITE), NUMBER(from, SQLITE), NUMBER(to, SQLITE),
		NUMBER(delay_ns, SQLITE), TEXT(evidence, SQLITE) } },
	[EEG_SHEET_requests] = { "requests", EEG_IN_BOTH, "process_id, position", NULL, {
		NUMBER(id, SQLITE), NUMBER(parent, SQLITE), NUMBER(root, SQLITE),
		TEXT(trace_id, BOTH), TEXT(name, BOTH), TEXT(host, BOTH),
		NUMBER(ts, SQLITE), NUMBER(dur, BOTH), TEXT(service, BOTH),
		TEXT(operation, BOTH), TEXT(caller, BOTH), TEXT(link, SQLITE),
		NUMBER(status, BOTH), FLAG(unanswered, BOTH), NUMBER(bytes, BOTH),
		NUMBER(queued_ns, BOTH), NUMBER(behind, SQLITE), TEXT(tags, BOTH),
		NUMBER(process_id, BOTH), SMALL(pid, BOTH), NUMBER(wall_ns, BOTH),
		FLAG(served, BOTH), FLAG(nested, BOTH), TEXT(cause_function, BOTH),
		TEXT(cause_file, BOTH), SMALL(cause_line, BOTH), TEXT(cause_state, BOTH),
		NUMBER(cause_ns, BOTH), NUMBER(cause_stack_id, BOTH), NUMBER(position, FLEET) } },
	[EEG_SHEET_folded] = { "folded", EEG_IN_BOTH, "process_id, name, stack_id", "count", {
		PROCESS, TEXT(name, BOTH), NUMBER(stack_id, BOTH), NUMBER(count, BOTH) } },
	[EEG_SHEET_connections] = { "connections", EEG_IN_BOTH, "process_id, connection_id, inode", "calls", {
		PROCESS, NUMBER(connection_id, BOTH), NUMBER(inode, BOTH), TEXT(role, BOTH),
		TEXT(address, BOTH), TEXT(local, BOTH), SMALL(local_port, BOTH), TEXT(peer, BOTH),
		SMALL(peer_port, BOTH), NUMBER(sent, BOTH), NUMBER(received, BOTH),
		NUMBER(calls, BOTH), NUMBER(wall_ns, BOTH) } },
	[EEG_SHEET_tags] = { "tags", EEG_IN_BOTH, "process_id, key", NULL, {
		PROCESS, TEXT(key, BOTH), TEXT(value, BOTH) } },
	[EEG_SHEET_hosts] = { "hosts", EEG_IN_SQLITE, NULL, NULL, {
		TEXT(name, SQLITE), NUMBER(offset_ns, SQLITE), NUMBER(drift_ppb, SQLITE),
		NUMBER(error_bound_ns, SQLITE) } },
	[EEG_SHEET_lacks] = { "lacks", EEG_IN_SQLITE, NULL, NULL, {
		TEXT(kind, SQLITE), TEXT(text, SQLITE) } },
	[EEG_SHEET_progress] = { "progress", EEG_IN_FLEET, "process_id, stream", "position", {
		NUMBER(process_id, FLEET), SMALL(stream, FLEET), NUMBER(position, FLEET) } },
	[EEG_SHEET_processes] = { "processes", EEG_IN_BOTH, "process_id", "version", {
		PROCESS, TEXT(name, BOTH), TEXT(program, BOTH), NUMBER(wall_ns, BOTH),
		NUMBER(lost_events, BOTH), NUMBER(missed_blocks, FLEET), FLAG(merged, FLEET),
		FLAG(complete, FLEET), NUMBER(version, FLEET) } },
};
/* clang-format on */
