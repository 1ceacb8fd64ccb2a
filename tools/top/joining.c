/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/joining.h"

#include <stdbool.h>
#include <string.h>

#include "tools/base/list.h"
#include "tools/render/text.h"

static const char *const lists[] = { "threads",	  "processes", "rates",
				     "locks",	  "peers",     "devices",
				     "spans",	  "lacks",     "loose_ends",
				     "functions", "requests" };

const char *eeg_text_in(const json_t *row, const char *name)
{
	const char *text = json_string_value(json_object_get(row, name));

	return text ? text : "";
}

double eeg_number_in(const json_t *row, const char *name)
{
	return json_number_value(json_object_get(row, name));
}

static json_t *list_in(json_t *whole, const char *name)
{
	if (!json_object_get(whole, name))
		json_object_set_new(whole, name, json_array());
	return json_object_get(whole, name);
}

static void add_number(json_t *sum, const json_t *part, const char *name)
{
	json_object_set_new(
		sum, name,
		json_integer(json_integer_value(json_object_get(sum, name)) +
			     json_integer_value(json_object_get(part, name))));
}

static void add_call(json_t *calls, json_t *call)
{
	size_t index = 0;
	json_t *sum;

	while (index < json_array_size(calls) &&
	       strcmp(eeg_text_in(json_array_get(calls, index), "name"),
		      eeg_text_in(call, "name")) != 0)
		index++;
	sum = index < json_array_size(calls) ?
		      json_incref(json_array_get(calls, index)) :
		      json_pack("{ss}", "name", eeg_text_in(call, "name"));
	json_array_remove(calls, index);
	add_number(sum, call, "count");
	add_number(sum, call, "folded");
	add_number(sum, call, "total_ns");
	while (index &&
	       eeg_number_in(json_array_get(calls, index - 1), "total_ns") <
		       eeg_number_in(sum, "total_ns"))
		index--;
	json_array_insert_new(calls, index, sum);
}

void eeg_add_snapshot(json_t *whole, json_t *part)
{
	json_t *calls = list_in(whole, "calls"), *call;
	size_t index;

	json_array_foreach(json_object_get(part, "calls"), index, call)
		add_call(calls, call);
	for (size_t i = 0; i < EEG_COUNT_OF(lists); i++)
		json_array_extend(list_in(whole, lists[i]),
				  json_object_get(part, lists[i]));
	add_number(whole, part, "ended");
	if (!json_is_true(json_object_get(whole, "live"))) {
		json_object_set(whole, "live", json_object_get(part, "live"));
		json_object_set(whole, "interval_ns",
				json_object_get(part, "interval_ns"));
	}
}

void eeg_add_snapshot_diagnostic(json_t *whole, char *text)
{
	char *safe = eeg_escape(text);

	json_array_append_new(
		list_in(whole, "lacks"),
		json_pack("{ssss}", "kind", "source", "text", safe));
	free(safe);
	free(text);
}

/* Of the far process, the thread that its own row tells of. */
static void name_awaited(json_t *row, const json_t *owner,
			 const json_t *processes)
{
	json_t *process;
	size_t index;

	json_array_foreach(processes, index, process)
		if (json_equal(json_object_get(process, "pid"),
			       json_object_get(owner, "pid")) &&
		    json_equal(json_object_get(process, "host"),
			       json_object_get(owner, "host")))
			json_object_set_new(
				row, "waits_for",
				json_pack("{sO?sO?sO?sb}", "host",
					  json_object_get(owner, "host"), "pid",
					  json_object_get(owner, "pid"), "tid",
					  json_object_get(process, "tid"),
					  "is_guess", true));
}

static void name_peer(json_t *row, const json_t *owner)
{
	char *words = eeg_format("%s %.0f on %s", eeg_text_in(owner, "program"),
				 eeg_number_in(owner, "pid"),
				 eeg_text_in(owner, "host"));

	json_object_set_new(row, "peer", json_string(words));
	free(words);
}

static void join_list(json_t *whole, const char *name, const json_t *owners)
{
	json_t *rows = list_in(whole, name), *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		const json_t *owner =
			json_object_get(owners, eeg_text_in(row, "ends"));

		if (!json_object_get(row, "ends"))
			continue;
		row = json_copy(row);
		json_object_del(row, "ends");
		if (owner && json_object_get(row, "peer"))
			name_peer(row, owner);
		else if (owner)
			name_awaited(row, owner,
				     json_object_get(whole, "processes"));
		json_array_set_new(rows, index, row);
	}
}

void eeg_join_ends(json_t *whole)
{
	json_t *owners = json_object(), *end;
	size_t index;

	list_in(whole, "calls");
	json_array_foreach(list_in(whole, "loose_ends"), index, end)
		if (*eeg_text_in(end, "ends"))
			json_object_set(owners, eeg_text_in(end, "ends"), end);
	for (size_t i = 0; i < EEG_COUNT_OF(lists); i++)
		join_list(whole, lists[i], owners);
	json_object_del(whole, "loose_ends");
	json_decref(owners);
}
