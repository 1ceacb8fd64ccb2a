/* SPDX-License-Identifier: Apache-2.0 */
/* A connection that carries many requests at once, each under its stream's
 * number. */
#include "tools/analysis/requests/cutter.h"

static uint64_t key_of(eeg_ref channel, uint64_t stream)
{
	return channel << 32 | (uint32_t)stream;
}

static uint32_t find(const struct eeg_cutter *cutter, eeg_ref channel,
		     uint64_t stream)
{
	return channel ? eeg_index_of(cutter->work,
				      (uint32_t)eeg_map_get(
					      &cutter->streams,
					      key_of(channel, stream))) :
			 0;
}

static uint32_t open_stream(struct eeg_cutter *cutter, struct eeg_line *line,
			    const struct eeg_event *event, uint64_t stream)
{
	eeg_ref channel = eeg_channel_under(event);
	uint32_t index = line->role == EEG_ROLE_SERVER ?
				 find(cutter, cutter->peers[channel], stream) :
				 0;

	if (!index || eeg_served(cutter->work, index)->server.thread)
		index = eeg_add_request(cutter);
	eeg_begin_request(cutter, line, event, index);
	eeg_map_put(&cutter->streams, key_of(channel, stream),
		    eeg_served(cutter->work, index)->id);
	return index;
}

static void end_stream(struct eeg_cutter *cutter, struct eeg_line *line,
		       const struct eeg_event *event,
		       const struct eeg_attribute *attribute)
{
	uint32_t index =
		find(cutter, eeg_channel_under(event), *attribute->numbers);

	if (index && attribute->type == EEG_ATTRIBUTE_stream_end)
		eeg_add_to_answer(cutter, line, index, event);
	else if (index)
		eeg_end_on(line, eeg_served(cutter->work, index))->end =
			event->ts + event->dur;
	eeg_map_remove(&cutter->streams,
		       key_of(eeg_channel_under(event), *attribute->numbers));
}

void eeg_take_streams(struct eeg_cutter *cutter, struct eeg_line *line,
		      const struct eeg_event *event)
{
	struct eeg_cursor attributes = eeg_attributes_of(event);
	bool asks = eeg_is_inward(event) == (line->role == EEG_ROLE_SERVER);
	struct eeg_attribute attribute;
	uint32_t index = 0;

	line->batched = 0;
	while (eeg_next_attribute(&attributes, &attribute)) {
		if (attribute.type == EEG_ATTRIBUTE_stream)
			index = asks ? open_stream(cutter, line, event,
						   *attribute.numbers) :
				       find(cutter, eeg_channel_under(event),
					    *attribute.numbers);
		else if (attribute.type == EEG_ATTRIBUTE_stream_end ||
			 attribute.type == EEG_ATTRIBUTE_stream_reset)
			end_stream(cutter, line, event, &attribute);
		else if (index)
			eeg_describe_request(cutter, line, index, &attribute);
	}
}
