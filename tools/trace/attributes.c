/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/attributes.h"

#include <string.h>

void eeg_renumber_strings(struct eeg_event *event, const struct eeg_map *rows,
			  eeg_bytes *buffer)
{
	struct eeg_cursor details = eeg_attributes_of(event);
	const uint8_t *start = details.next;
	struct eeg_attribute attribute;

	if (!details.left)
		return;
	buffer->count = 0;
	for (; eeg_next_attribute(&details, &attribute); start = details.next) {
		size_t size = (size_t)(details.next - start);
		uint8_t *out;

		eeg_list_reserve(buffer, size + EEG_ATTRIBUTE_MAX);
		out = buffer->items + buffer->count;
		if (attribute.type >= EEG_FIRST_STRING_ATTRIBUTE &&
		    attribute.type < 0x80)
			out = eeg_put_attribute(
				out, attribute.type,
				eeg_map_get(rows, attribute.numbers[0]));
		else
			out = mempcpy(out, start, size);
		if (out - buffer->items > EEG_DETAILS_MAX)
			break;
		buffer->count = (size_t)(out - buffer->items);
	}
	event->details = buffer->items;
	event->details_size = (uint32_t)buffer->count;
}

void eeg_append_bytes(eeg_bytes *to, const uint8_t *bytes, size_t size)
{
	eeg_list_reserve(to, size + 1);
	if (size)
		memcpy(to->items + to->count, bytes, size);
	to->count += size;
}
