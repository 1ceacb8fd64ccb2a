/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/checksum.h"
#include "tools/base/parallel.h"

static const struct layout {
	size_t member;
	unsigned width;
	unsigned key_width;
} layouts[] = {
#define KEYED(member, type, past_key)                                  \
	{ offsetof(struct eeg_trace, member), sizeof(struct type) / 8, \
	  offsetof(struct type, past_key) / 8 },
#define WHOLE(member, type)                                            \
	{ offsetof(struct eeg_trace, member), sizeof(struct type) / 8, \
	  sizeof(struct type) / 8 },
	EEG_TABLES(KEYED, WHOLE)
};

struct eeg_table *eeg_trace_table(struct eeg_trace *trace, enum eeg_table_id id)
{
	return (struct eeg_table *)((char *)trace + layouts[id].member);
}

void eeg_trace_init(struct eeg_trace *trace)
{
	*trace = (struct eeg_trace){ .fd = -1, .graph_fd = -1 };
	for (int id = 0; id < EEG_TABLE_COUNT; id++) {
		struct eeg_table *table = eeg_trace_table(trace, id);

		table->width = layouts[id].width;
		table->key_width = layouts[id].key_width;
		eeg_table_resize(table, 1);
	}
	eeg_list_add(&trace->strings, NULL);
}

void eeg_drop_graph(struct eeg_trace *trace)
{
	if (trace->graph)
		trace->free_graph(trace->graph);
	if (trace->graph_fd >= 0)
		close(trace->graph_fd);
	free(trace->memo.own_frames);
	free(trace->memo.site_traits);
	free(trace->memo.overheads);
	trace->memo = (struct eeg_memo){ 0 };
	trace->graph = NULL;
	trace->graph_fd = -1;
	eeg_list_free(&trace->graph_blocks);
	eeg_table_resize(&trace->resources.any, 1);
	eeg_table_resize(&trace->lives.any, 1);
	eeg_table_resize(&trace->chunks.any, 1);
	eeg_overview(trace)->graph_version = 0;
}

void eeg_trace_free(struct eeg_trace *trace)
{
	eeg_drop_graph(trace);
	for (int id = 0; id < EEG_TABLE_COUNT; id++) {
		free(eeg_trace_table(trace, id)->words);
		free(eeg_trace_table(trace, id)->index);
	}
	eeg_for_each(string, &trace->strings)
		free(*string);
	eeg_list_free(&trace->strings);
	eeg_map_free(&trace->strings_by_hash);
	eeg_list_free(&trace->recorded_symbols);
	eeg_map_free(&trace->copies);
	eeg_list_free(&trace->blocks);
	eeg_list_free(&trace->summaries);
	if (trace->fd >= 0)
		close(trace->fd);
	free(trace->path);
	free(trace->error);
}

void eeg_table_resize(struct eeg_table *table, size_t count)
{
	size_t row_size = table->width * sizeof(uint64_t);

	if (count > table->room)
		table->words = eeg_list_grow(table->words, &table->room, count,
					     row_size);
	if (count > table->count)
		memset(table->words + table->count * table->width, 0,
		       (count - table->count) * row_size);
	else
		table->index_mask = 0;
	table->count = count;
}

eeg_ref eeg_table_append(struct eeg_table *table, const void *row)
{
	eeg_ref ref = table->count;

	eeg_table_resize(table, ref + 1);
	memcpy(table->words + ref * table->width, row,
	       table->width * sizeof(uint64_t));
	return ref;
}

static uint32_t *index_slot(const struct eeg_table *table, const void *row)
{
	size_t size = table->key_width * sizeof(uint64_t);
	size_t at = eeg_checksum(row, size) & table->index_mask;

	while (table->index[at] &&
	       memcmp(table->words + (size_t)table->index[at] * table->width,
		      row, size) != 0)
		at = (at + 1) & table->index_mask;
	return &table->index[at];
}

eeg_ref eeg_table_find(struct eeg_table *table, const void *row)
{
	if (table->count * 2 > table->index_mask) {
		for (table->index_mask = 15;
		     table->index_mask < table->count * 3;)
			table->index_mask = table->index_mask * 2 + 1;
		free(table->index);
		table->index =
			eeg_alloc(table->index_mask + 1, sizeof(uint32_t));
		table->indexed = 1;
	}
	for (; table->indexed < table->count; table->indexed++)
		*index_slot(table,
			    table->words + table->indexed * table->width) =
			(uint32_t)table->indexed;
	return *index_slot(table, row);
}

eeg_ref eeg_table_intern(struct eeg_table *table, const void *row)
{
	eeg_ref ref = eeg_table_find(table, row);

	return ref ? ref : eeg_table_append(table, row);
}

eeg_ref eeg_intern_bytes(struct eeg_trace *trace, const void *text, size_t size)
{
	uint64_t hash;
	eeg_ref ref;

	size = size ? strnlen(text, EEG_MIN(size, EEG_STRING_MAX)) : 0;
	if (!size)
		return 0;
	for (hash = eeg_checksum(text, size);
	     (ref = eeg_map_get(&trace->strings_by_hash, hash)); hash++) {
		const char *known = trace->strings.items[ref];

		if (!strncmp(known, text, size) && !known[size])
			return ref;
	}
	eeg_map_put(&trace->strings_by_hash, hash, trace->strings.count);
	eeg_list_add(&trace->strings,
		     memcpy(eeg_alloc(size + 1, 1), text, size));
	return trace->strings.count - 1;
}

eeg_ref eeg_intern(struct eeg_trace *trace, const char *text)
{
	return text ? eeg_intern_bytes(trace, text, strlen(text)) : 0;
}

static int compare_hosts(const void *left, const void *right, void *context)
{
	const struct eeg_trace *trace = context;
	const struct eeg_host *a = &trace->hosts.rows[*(const eeg_ref *)left];
	const struct eeg_host *b = &trace->hosts.rows[*(const eeg_ref *)right];
	int order = strverscmp(eeg_string(trace, a->given_name),
			       eeg_string(trace, b->given_name));

	if (!order)
		order = strcmp(eeg_string(trace, a->boot_id),
			       eeg_string(trace, b->boot_id));
	return order ? order : EEG_ORDER(a->time_namespace, b->time_namespace);
}

eeg_ref *eeg_hosts_by_name(const struct eeg_trace *trace)
{
	size_t count = trace->hosts.count - 1;
	eeg_ref *hosts = eeg_alloc(count, sizeof(*hosts));

	for (size_t i = 0; i < count; i++)
		hosts[i] = i + 1;
	qsort_r(hosts, count, sizeof(*hosts), compare_hosts, (void *)trace);
	return hosts;
}

bool eeg_fail(struct eeg_trace *trace, const char *format, ...)
{
	char message[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	free(trace->error);
	trace->error = eeg_format("%s", message);
	return false;
}

void eeg_add_note(struct eeg_trace *trace, const char *format, ...)
{
	char text[8192];
	va_list arguments;

	eeg_exclusive_begin();
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	eeg_table_intern(&trace->notes.any,
			 &(struct eeg_note){ eeg_intern(trace, text) });
	eeg_exclusive_end();
}
