/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/history.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/top/cells.h"

#define LEVELS 8
#define PASTS_MAX 20000

uint64_t eeg_row_key(const struct eeg_view *view, const json_t *row)
{
	uint64_t key = (uint64_t)(view - eeg_views) + 1;

	for (const char *const *field = view->identity; *field; field++) {
		const json_t *value = json_object_get(row, *field);
		json_int_t number = json_integer_value(value);

		key = json_is_string(value) ?
			      eeg_checksum_more(key, json_string_value(value),
						json_string_length(value)) :
			      eeg_checksum_more(key, &number, sizeof(number));
	}
	return key;
}

static void record(struct eeg_pasts *pasts, uint64_t key, float value,
		   int64_t since)
{
	struct eeg_past *past;

	if (pasts->all.count == PASTS_MAX && !eeg_map_get(&pasts->indexes, key))
		return;
	past = eeg_list_entry(&pasts->all, &pasts->indexes, key,
			      (struct eeg_past){ .key = key, .second = -1 });
	for (int64_t second = pasts->second;
	     second > pasts->second - EEG_HISTORY_SECONDS &&
	     (second > past->second || second == pasts->second);
	     second--)
		past->values[second % EEG_HISTORY_SECONDS] =
			second > since || second == pasts->second ? value : -1;
	past->second = pasts->second;
}

static void forget_old(struct eeg_pasts *pasts)
{
	size_t kept = 0;

	eeg_map_free(&pasts->indexes);
	eeg_for_each(past, &pasts->all) {
		/* Short-lived processes must not crowd out the others. */
		if (pasts->second - past->second >=
		    (pasts->all.count > PASTS_MAX / 2 ? 2 :
							EEG_HISTORY_SECONDS))
			continue;
		pasts->all.items[kept++] = *past;
		eeg_map_put(&pasts->indexes, past->key, kept);
	}
	pasts->all.count = kept;
}

void eeg_pasts_add(struct eeg_pasts *pasts, const json_t *snapshot,
		   int64_t second)
{
	int64_t since;
	json_t *row;
	size_t index;

	/* So that no index into a row's values is negative. */
	second += EEG_HISTORY_SECONDS;
	since = pasts->second ? pasts->second : second;
	pasts->second = second;
	for (const struct eeg_view *view = eeg_views;
	     view < eeg_views + EEG_VIEWS; view++) {
		json_array_foreach(json_object_get(snapshot, view->list), index,
				   row) {
			const json_t *value =
				json_object_get(row, view->measure);

			record(pasts, eeg_row_key(view, row),
			       json_is_number(value) ?
				       (float)json_number_value(value) :
				       -1,
			       since);
		}
	}
	forget_old(pasts);
}

char *eeg_sparkline(const struct eeg_pasts *pasts, const struct eeg_view *view,
		    const json_t *row, unsigned width)
{
	static const char *const bars[2][LEVELS] = {
		{ "_", ".", ",", "-", "=", "+", "*", "#" },
		{ "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
	};
	uint64_t index = eeg_map_get(&pasts->indexes, eeg_row_key(view, row));
	const struct eeg_past *past =
		index ? &pasts->all.items[index - 1] : NULL;
	float top = view->columns[eeg_measure_column(view)].format ==
				    EEG_FORMAT_PERCENT ?
			    1 :
			    1e-9F;
	char *line = eeg_alloc(width + 1, strlen(bars[1][0])), *out = line;

	for (size_t i = 0; past && i < EEG_HISTORY_SECONDS; i++)
		top = EEG_MAX(top, past->values[i]);
	for (unsigned cell = 0; past && cell < width; cell++) {
		float highest = -1;

		for (unsigned i = cell * EEG_HISTORY_SECONDS / width;
		     i < (cell + 1) * EEG_HISTORY_SECONDS / width; i++)
			highest = EEG_MAX(highest,
					  past->values[(past->second + 1 + i) %
						       EEG_HISTORY_SECONDS]);
		out = stpcpy(out,
			     highest >= 0 && highest <= top && top < 1e30F ?
				     bars[eeg_has_utf8()]
					 [(int)(highest / top * (LEVELS - 1) +
						0.5F)] :
				     " ");
	}
	return line;
}

void eeg_pasts_free(struct eeg_pasts *pasts)
{
	eeg_list_free(&pasts->all);
	eeg_map_free(&pasts->indexes);
}
