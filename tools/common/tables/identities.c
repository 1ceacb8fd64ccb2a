/* SPDX-License-Identifier: Apache-2.0 */
/* Numbers and texts that stand for a trace's rows in any trace. */
#include <string.h>

#include "format/checksum.h"
#include "tools/common/tables/rows.h"
#include "tools/render/text.h"
#include "tools/trace/frames.h"
#include "tools/trace/services.h"

#define fill_up_to(list, index, ...)     \
	while ((list)->count <= (index)) \
	eeg_list_add(list, __VA_ARGS__)

static uint64_t hash_text(uint64_t hash, const struct eeg_trace *trace,
			  eeg_ref string)
{
	return eeg_checksum_more(hash, eeg_string(trace, string),
				 strlen(eeg_string(trace, string)));
}

/* SQLite has no unsigned numbers, and 0 means none. */
static int64_t as_id(uint64_t hash)
{
	return (int64_t)(hash >> 1 | 1);
}

const char *eeg_table_text(struct eeg_tabulator *table, eeg_ref string)
{
	fill_up_to(&table->texts, string, NULL);
	if (!table->texts.items[string])
		table->texts.items[string] =
			eeg_mend(eeg_string(table->trace, string));
	return table->texts.items[string];
}

const struct eeg_process_cells *eeg_process_cells(struct eeg_tabulator *table,
						  eeg_ref row)
{
	struct eeg_trace *trace = table->trace;
	const struct eeg_process *process = &trace->processes.rows[row];
	const struct eeg_host *host = &trace->hosts.rows[process->host];
	uint64_t words[] = { process->pid, process->pid_namespace,
			     process->start_jiffies, process->exec_count };

	fill_up_to(&table->processes, row, (struct eeg_process_cells){ 0 });
	if (!table->processes.items[row].id)
		table->processes.items[row] = (struct eeg_process_cells){
			as_id(hash_text(
				hash_text(eeg_checksum(words, sizeof(words)),
					  trace, host->boot_id),
				trace, host->given_name)),
			eeg_table_text(table, host->given_name),
			eeg_table_text(table, eeg_service_of(trace, row, 0)),
			host->wall_minus_monotonic_ns
		};
	return &table->processes.items[row];
}

static uint64_t hash_place(uint64_t hash, const struct eeg_trace *trace,
			   const struct eeg_place *place)
{
	const struct eeg_module *module = &trace->modules.rows[place->module];

	return hash_text(hash + place->offset, trace,
			 module->build_id ? module->build_id : module->path);
}

int64_t eeg_stack_id(struct eeg_tabulator *table, eeg_ref stack)
{
	const struct eeg_trace *trace = table->trace;
	uint64_t hash = 0;
	unsigned depth = 0;

	fill_up_to(&table->stack_ids, stack, 0);
	if (!stack || table->stack_ids.items[stack])
		return table->stack_ids.items[stack];
	for (eeg_ref row = stack; row && depth++ < EEG_FRAMES_MAX;
	     row = trace->stacks.rows[row].caller)
		hash = hash_place(
			hash, trace,
			&trace->places.rows[trace->stacks.rows[row].place]);
	if (!eeg_map_get(&table->given_stacks, hash))
		eeg_list_add(&table->new_stacks, stack);
	eeg_map_put(&table->given_stacks, hash, 1);
	return table->stack_ids.items[stack] = as_id(hash);
}

static void forget_rows(struct eeg_tabulator *table)
{
	eeg_for_each(text, &table->texts)
		free(*text);
	eeg_list_free(&table->texts);
	eeg_list_free(&table->processes);
	eeg_list_free(&table->stack_ids);
	eeg_list_free(&table->new_stacks);
	eeg_map_free(&table->given_stacks);
	eeg_map_free(&table->total_indexes);
	eeg_map_free(&table->total_of_channel);
	eeg_args_free(&table->args);
}

void eeg_tabulator_renew(struct eeg_tabulator *table,
			 const struct eeg_map *live)
{
	size_t kept = 0;

	forget_rows(table);
	eeg_for_each(total, &table->totals) {
		if (total->is_closed ||
		    !eeg_map_get(live, (uint64_t)total->process_id))
			continue;
		table->totals.items[kept++] = *total;
		eeg_map_put(&table->total_indexes, total->key, kept);
	}
	table->totals.count = kept;
}

void eeg_tabulator_free(struct eeg_tabulator *table)
{
	forget_rows(table);
	eeg_list_free(&table->totals);
	if (table->args_out)
		fclose(table->args_out);
	free(table->args_text);
}
