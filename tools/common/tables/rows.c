/* SPDX-License-Identifier: Apache-2.0 */
/* The rows that the fleet has too. */
#include "tools/common/tables/rows.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/render/event.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/trace/activity.h"
#include "tools/trace/attributes.h"
#include "tools/trace/frames.h"
#include "tools/trace/peers.h"
#include "tools/trace/services.h"

#define PROCESS_CELLS(table, row, cells)                             \
	EEG_NUMBER((cells).id), EEG_TEXT((cells).host),              \
		EEG_NUMBER((table)->trace->processes.rows[row].pid), \
		EEG_TEXT((cells).service)

static const char *name_of(struct eeg_tabulator *table, eeg_ref site)
{
	eeg_ref name = table->trace->sites.rows[site].name;

	return name ? eeg_table_text(table, name) :
		      eeg_site_name(table->trace, site);
}

static const char *args_of(struct eeg_tabulator *table,
			   const struct eeg_event *event)
{
	struct eeg_json json = { 0 };

	if (!(table->wanted & EEG_WANTS_ARGS))
		return "";
	if (!table->args_out)
		table->args_out =
			eeg_open_text(&table->args_text, &table->args_size);
	eeg_find_args(&table->args, table->trace, event);
	if (!table->args.count)
		return "{}";
	json.out = table->args_out;
	rewind(json.out);
	eeg_json_open_object(&json, NULL);
	eeg_put_arg_fields(&json, &table->args);
	eeg_json_close_object(&json);
	/* A longer text may have been there before. */
	fputc('\0', json.out);
	fflush(json.out);
	return table->args_text;
}

static const char *text_attribute(struct eeg_tabulator *table,
				  const struct eeg_event *event,
				  enum eeg_attribute_type type)
{
	return event->details_size ?
		       eeg_table_text(table,
				      eeg_checked_string(
					      table->trace,
					      eeg_attribute_of(event, type))) :
		       "";
}

void eeg_tabulate_event(struct eeg_tabulator *table,
			const struct eeg_event *event,
			struct eeg_record_place place, int version)
{
	const struct eeg_trace *trace = table->trace;
	const struct eeg_thread *thread = &trace->threads.rows[event->thread];
	const struct eeg_site *site = &trace->sites.rows[event->site];
	struct eeg_process_cells process =
		*eeg_process_cells(table, thread->process);
	const char *op_type =
		text_attribute(table, event, EEG_ATTRIBUTE_op_type);
	bool is_libcs = eeg_kind_is_call(event->kind) &&
			!eeg_kind_calls_device(event->kind);
	int64_t bytes = eeg_event_bytes(event);

	if (bytes < 0 && event->details_size &&
	    eeg_attribute_of(event, EEG_ATTRIBUTE_bytes))
		bytes = (int64_t)eeg_attribute_of(event, EEG_ATTRIBUTE_bytes);
	if (!*op_type && eeg_call_is(site->call, EEG_IS_OP) &&
	    !event->unfinished)
		op_type = name_of(table, event->site);
	eeg_give_row(
		table, events, EEG_NUMBER(event->id),
		EEG_TEXT(eeg_kind_name(event->kind)),
		EEG_TEXT(name_of(table, event->site)), EEG_TEXT(process.host),
		EEG_NUMBER(trace->processes.rows[thread->process].pid),
		EEG_NUMBER(thread->tid),
		EEG_TEXT(eeg_table_text(table, thread->name)),
		EEG_NUMBER(event->ts), EEG_NUMBER(event->dur),
		EEG_NUMBER_IF(bytes >= 0, bytes), EEG_TEXT(process.service),
		EEG_TEXT(eeg_activity_name(
			eeg_activity_of(trace, event, site->call))),
		EEG_NUMBER(event->contended), EEG_NUMBER(event->unfinished),
		EEG_NUMBER(is_libcs && event->result < 0 ? -event->result : 0),
		EEG_TEXT(op_type),
		EEG_TEXT(text_attribute(table, event, EEG_ATTRIBUTE_kernel)),
		EEG_NUMBER(event->start_ns + process.to_wall_ns),
		EEG_NUMBER(event->duration_ns), EEG_NUMBER(process.id),
		EEG_NUMBER(eeg_stack_id(table, site->stack)),
		EEG_TEXT(args_of(table, event)),
		EEG_NUMBER_IF(eeg_call_is(site->call, EEG_IS_CPU_SAMPLE),
			      eeg_sample_ns(event)),
		EEG_NUMBER(place.stream), EEG_NUMBER(place.position),
		EEG_NUMBER(version));
}

char *eeg_functions_of(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	char *raw, *text;
	size_t size;
	FILE *out = eeg_open_text(&raw, &size);

	while (eeg_frame_next(&walk))
		fprintf(out, "%s%s", walk.count > 1 ? " < " : "",
			walk.function);
	fclose(out);
	text = eeg_mend(raw);
	free(raw);
	return text;
}

static void give_stack(struct eeg_tabulator *table, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = table->trace, .stack = stack };
	char *functions = eeg_functions_of(table->trace, stack),
	     *function = eeg_mend(eeg_frame_next(&walk) ? walk.function : ""),
	     *json;
	unsigned named = walk.named;
	size_t size;
	FILE *out = eeg_open_text(&json, &size);

	while (eeg_frame_next(&walk))
		named += walk.named;
	eeg_put_stack_json(&(struct eeg_json){ .out = out }, NULL, table->trace,
			   stack);
	fclose(out);
	eeg_give_row(table, stacks, EEG_NUMBER(eeg_stack_id(table, stack)),
		     EEG_TEXT(function), EEG_TEXT(functions), EEG_TEXT(json),
		     EEG_NUMBER(named));
	free(function);
	free(functions);
	free(json);
}

void eeg_tabulate_stacks(struct eeg_tabulator *table)
{
	while (table->new_stacks.count)
		give_stack(table,
			   table->new_stacks.items[--table->new_stacks.count]);
}

void eeg_tabulate_fold(struct eeg_tabulator *table, const struct eeg_fold *fold)
{
	struct eeg_process_cells process =
		*eeg_process_cells(table, fold->process);

	eeg_give_row(
		table, folded, PROCESS_CELLS(table, fold->process, process),
		EEG_TEXT(name_of(table, fold->site)),
		EEG_NUMBER(eeg_stack_id(
			table, table->trace->sites.rows[fold->site].stack)),
		EEG_NUMBER(fold->count));
}

void eeg_tabulate_tags(struct eeg_tabulator *table, eeg_ref row)
{
	struct eeg_process_cells process = *eeg_process_cells(table, row);
	const char *tags =
		eeg_table_text(table, table->trace->processes.rows[row].tags);
	struct eeg_tag tag, later;

	while (eeg_next_tag(&tags, &tag)) {
		char *key = eeg_format("%.*s", tag.key_length, tag.key),
		     *value = eeg_format("%.*s", tag.value_length, tag.value);
		bool is_repeated = false;

		for (const char *rest = tags; eeg_next_tag(&rest, &later);)
			is_repeated |= !strncmp(tag.key, later.key,
						(size_t)tag.key_length + 1);
		if (!is_repeated)
			eeg_give_row(table, tags,
				     PROCESS_CELLS(table, row, process),
				     EEG_TEXT(key), EEG_TEXT(value));
		free(key);
		free(value);
	}
}

void eeg_tabulate_process(struct eeg_tabulator *table, eeg_ref row,
			  struct eeg_shipment shipment)
{
	struct eeg_process_cells cells = *eeg_process_cells(table, row);
	const struct eeg_process *process = &table->trace->processes.rows[row];

	eeg_give_row(table, processes, PROCESS_CELLS(table, row, cells),
		     EEG_TEXT(eeg_table_text(table, process->name)),
		     EEG_TEXT(eeg_table_text(table, process->program)),
		     EEG_NUMBER(process->start_ns + cells.to_wall_ns),
		     EEG_NUMBER(shipment.lost_events),
		     EEG_NUMBER(shipment.missed_blocks),
		     EEG_NUMBER(shipment.is_merged),
		     EEG_NUMBER(shipment.is_complete),
		     EEG_NUMBER(shipment.lost_events + shipment.missed_blocks +
				shipment.is_complete));
}

/* The same at both ends, unless an address is translated on the way. */
static int64_t connection_id(const struct eeg_trace *trace,
			     const struct eeg_channel *channel)
{
	const char *boot = eeg_string(trace, channel->boot_id);
	uint64_t other = channel->peer_inode ? channel->peer_inode :
					       channel->inode,
		 inodes[] = { EEG_MIN(channel->inode, other),
			      EEG_MAX(channel->inode, other) };

	if (channel->type != EEG_CHANNEL_TCP)
		return (int64_t)(eeg_checksum_more(
					 eeg_checksum(boot, strlen(boot)),
					 inodes, sizeof(inodes)) >>
				 1);
	return (int64_t)((eeg_connection_key(trace, channel, false) ^
			  eeg_connection_key(trace, channel, true)) >>
			 1);
}

void eeg_total_event(struct eeg_tabulator *table, const struct eeg_event *event)
{
	const struct eeg_trace *trace = table->trace;
	eeg_ref process = trace->threads.rows[event->thread].process;
	uint64_t pair = process << 32 ^ event->subject, index;
	struct eeg_conversation_total *total;

	if (!eeg_event_moved(event) &&
	    !eeg_site_is(trace, event->site, EEG_IS_CLOSE))
		return;
	index = eeg_map_get(&table->total_of_channel, pair);
	if (!index && eeg_event_moved(event) &&
	    eeg_role_of(trace, event->subject, 0)) {
		const struct eeg_process_cells *cells =
			eeg_process_cells(table, process);
		uint64_t key = (uint64_t)cells->id +
			       trace->channels.rows[event->subject].inode;

		total = eeg_list_entry(
			&table->totals, &table->total_indexes, key,
			(struct eeg_conversation_total){
				.key = key, .process_id = cells->id });
		index = (uint64_t)(total - table->totals.items) + 1;
		eeg_map_put(&table->total_of_channel, pair, index);
	}
	if (!index)
		return;
	total = &table->totals.items[index - 1];
	total->is_closed = !eeg_event_moved(event);
	if (total->is_closed)
		return;
	*(event->kind == EEG_KIND_RECEIVE ? &total->received : &total->sent) +=
		eeg_event_moved(event);
	total->calls++;
	total->wall_ns = EEG_MAX(
		total->wall_ns,
		event->start_ns + table->processes.items[process].to_wall_ns);
	total->process = process;
	total->channel = event->subject;
}

static void give_connection(struct eeg_tabulator *table,
			    const struct eeg_conversation_total *total)
{
	const struct eeg_channel *channel =
		&table->trace->channels.rows[total->channel];
	struct eeg_process_cells process =
		*eeg_process_cells(table, total->process);
	bool serves =
		eeg_role_of(table->trace, total->channel, 0) == EEG_ROLE_SERVER;
	const char *local = eeg_table_text(table, channel->local),
		   *peer = eeg_table_text(table, channel->peer);
	char *address =
		channel->type != EEG_CHANNEL_TCP ?
			eeg_format("%s", eeg_table_text(table, channel->path)) :
			eeg_format(strchr(local, ':') ? "[%s]:%" PRIu64 :
							"%s:%" PRIu64,
				   serves ? local : peer,
				   serves ? channel->local_port :
					    channel->peer_port);

	eeg_give_row(table, connections,
		     PROCESS_CELLS(table, total->process, process),
		     EEG_NUMBER(connection_id(table->trace, channel)),
		     EEG_NUMBER(channel->inode),
		     EEG_TEXT(serves ? "server" : "client"), EEG_TEXT(address),
		     EEG_TEXT(local), EEG_NUMBER(channel->local_port),
		     EEG_TEXT(peer), EEG_NUMBER(channel->peer_port),
		     EEG_NUMBER(total->sent), EEG_NUMBER(total->received),
		     EEG_NUMBER(total->calls), EEG_NUMBER(total->wall_ns));
	free(address);
}

void eeg_tabulate_connections(struct eeg_tabulator *table)
{
	eeg_for_each(total, &table->totals) {
		if (total->channel)
			give_connection(table, total);
		total->channel = 0;
	}
}
