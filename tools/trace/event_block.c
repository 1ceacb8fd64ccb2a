/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/event_block.h"

#include <string.h>

static uint8_t *put_difference(uint8_t *out, uint64_t value, uint64_t guess)
{
	return eeg_put_varint(out, eeg_zigzag((int64_t)(value - guess)));
}

static uint64_t get_difference(struct eeg_cursor *cur)
{
	return (uint64_t)eeg_unzigzag(eeg_cursor_varint(cur));
}

static uint64_t *position_guess(struct eeg_guesses *guesses,
				const struct eeg_event *event)
{
	return &guesses->positions[eeg_event_side(event) % EEG_GUESS_SLOTS];
}

static unsigned fields_of(const struct eeg_event *event, uint64_t subject_guess,
			  eeg_ref last_thread)
{
	return (event->subject != subject_guess ? EEG_FIELD_SUBJECT : 0) |
	       (event->result ? EEG_FIELD_RESULT : 0) |
	       (event->thread != last_thread ? EEG_FIELD_THREAD : 0) |
	       (event->duration_ns ? EEG_FIELD_DURATION : 0) |
	       (event->extra ? EEG_FIELD_EXTRA : 0) |
	       (event->contended ? EEG_FIELD_CONTENDED : 0) |
	       (event->details_size ? EEG_FIELD_DETAILS : 0) |
	       (event->source_position ? EEG_FIELD_SOURCE_POSITION : 0) |
	       (event->unfinished ? EEG_FIELD_UNFINISHED : 0);
}

static void put_times(struct eeg_block_encoder *encoder,
		      const struct eeg_event *event)
{
	struct eeg_section *section = &encoder->section;
	uint8_t *out = encoder->times + encoder->times_size;
	int64_t end = event->start_ns + event->duration_ns;

	if (!section->count++)
		section->first_ns = section->last_ns =
			encoder->guesses.start_ns = event->start_ns;
	section->last_ns = EEG_MAX(section->last_ns, end);
	out = eeg_put_varint(
		out, (uint64_t)(event->start_ns - encoder->guesses.start_ns));
	if (event->duration_ns)
		out = eeg_put_varint(out, (uint64_t)event->duration_ns);
	encoder->guesses.start_ns = event->start_ns;
	encoder->times_size = (size_t)(out - encoder->times);
}

bool eeg_block_add(struct eeg_block_encoder *encoder,
		   const struct eeg_event *event)
{
	struct eeg_guesses *guesses = &encoder->guesses;
	uint64_t *subject = &guesses->subjects[event->site % EEG_GUESS_SLOTS];
	uint8_t *start = encoder->raw + sizeof(uint32_t);
	uint8_t *out = start + encoder->fields_size;
	unsigned fields = fields_of(event, *subject, guesses->thread);
	uint64_t expected = 0;

	if (eeg_event_has_position(event)) {
		uint64_t *position = position_guess(guesses, event);

		expected = *position;
		*position = event->position + eeg_event_advance(event);
		fields |= event->position != expected ? EEG_FIELD_POSITION : 0;
	}
	out = eeg_put_varint(out, event->site);
	out = eeg_put_varint(out, fields);
	if (fields & EEG_FIELD_THREAD)
		out = eeg_put_varint(out, event->thread);
	if (fields & EEG_FIELD_SUBJECT)
		out = put_difference(out, event->subject, *subject);
	if (fields & EEG_FIELD_RESULT)
		out = eeg_put_varint(out, eeg_zigzag(event->result));
	if (fields & EEG_FIELD_EXTRA)
		out = eeg_put_varint(out, event->extra);
	if (fields & EEG_FIELD_DETAILS)
		out = eeg_put_bytes(out, event->details, event->details_size);
	if (fields & EEG_FIELD_POSITION)
		out = put_difference(out, event->position, expected);
	if (fields & EEG_FIELD_SOURCE_POSITION)
		out = eeg_put_varint(out, event->source_position);
	*subject = event->subject;
	guesses->thread = event->thread;
	encoder->fields_size = (size_t)(out - start);
	put_times(encoder, event);
	return encoder->fields_size >= EEG_BLOCK_PART ||
	       encoder->times_size >= EEG_BLOCK_PART;
}

size_t eeg_block_finish(struct eeg_block_encoder *encoder)
{
	uint32_t fields_size = (uint32_t)encoder->fields_size;
	size_t split = sizeof(fields_size) + fields_size;

	memcpy(encoder->raw, &fields_size, sizeof(fields_size));
	memcpy(encoder->raw + split, encoder->times, encoder->times_size);
	encoder->section.type = EEG_SECTION_EVENTS;
	encoder->section.raw_size = (uint32_t)(split + encoder->times_size);
	return split;
}

void eeg_block_restart(struct eeg_block_encoder *encoder)
{
	memset(encoder, 0, offsetof(struct eeg_block_encoder, times));
}

struct eeg_block_context eeg_block_context_of(const struct eeg_trace *trace)
{
	struct eeg_block_context context = {
		.threads = trace->threads.count,
		.sites = trace->sites.count,
		.channels = trace->channels.count,
		.kinds = eeg_alloc(trace->sites.count, 1),
	};

	for (eeg_ref site = 0; site < context.sites; site++)
		context.kinds[site] = (uint8_t)eeg_site_call(trace, site)->kind;
	return context;
}

void eeg_block_open(struct eeg_block_decoder *decoder,
		    const struct eeg_section *section, const uint8_t *raw)
{
	size_t size = section->raw_size;
	uint32_t fields_size;

	*decoder = (struct eeg_block_decoder){ .guesses.start_ns =
						       section->first_ns };
	if (size < sizeof(fields_size))
		return;
	memcpy(&fields_size, raw, sizeof(fields_size));
	raw += sizeof(fields_size);
	size -= sizeof(fields_size);
	if (fields_size > size)
		return;
	decoder->fields = eeg_cursor_over(raw, fields_size);
	decoder->times = eeg_cursor_over(raw + fields_size, size - fields_size);
}

static bool get_times(struct eeg_block_decoder *decoder, unsigned fields,
		      struct eeg_event *event)
{
	uint64_t elapsed = eeg_cursor_varint(&decoder->times);
	uint64_t duration = fields & EEG_FIELD_DURATION ?
				    eeg_cursor_varint(&decoder->times) :
				    0;

	event->start_ns = decoder->guesses.start_ns += (int64_t)elapsed;
	event->duration_ns = (int64_t)duration;
	return !decoder->times.failed && elapsed <= 2 * EEG_TIME_LIMIT &&
	       duration <= 2 * EEG_TIME_LIMIT &&
	       event->start_ns >= -EEG_TIME_LIMIT &&
	       event->start_ns <= EEG_TIME_LIMIT;
}

bool eeg_block_decode(struct eeg_block_decoder *decoder,
		      const struct eeg_block_context *context,
		      struct eeg_event *event)
{
	struct eeg_guesses *guesses = &decoder->guesses;
	struct eeg_cursor *cur = &decoder->fields, details = { 0 };
	eeg_ref site = eeg_cursor_varint(cur);
	unsigned fields = (unsigned)eeg_cursor_varint(cur);
	uint64_t *subject = &guesses->subjects[site % EEG_GUESS_SLOTS];

	if (fields & EEG_FIELD_THREAD)
		guesses->thread = eeg_cursor_varint(cur);
	if (site >= context->sites || guesses->thread >= context->threads)
		return false;
	if (fields & EEG_FIELD_SUBJECT)
		*subject += get_difference(cur);
	event->site = site;
	event->kind = context->kinds[site];
	event->thread = guesses->thread;
	event->subject = *subject;
	event->result =
		fields & EEG_FIELD_RESULT ? (int64_t)get_difference(cur) : 0;
	event->extra = fields & EEG_FIELD_EXTRA ? eeg_cursor_varint(cur) : 0;
	if (fields & EEG_FIELD_DETAILS)
		details = eeg_cursor_bytes(cur);
	event->details = details.next;
	event->details_size = (uint32_t)details.left;
	event->position = fields & EEG_FIELD_POSITION ? get_difference(cur) : 0;
	if (eeg_event_has_position(event)) {
		uint64_t *position = position_guess(guesses, event);

		event->position += *position;
		*position = event->position + eeg_event_advance(event);
	}
	event->source_position =
		fields & EEG_FIELD_SOURCE_POSITION ? eeg_cursor_varint(cur) : 0;
	event->contended = fields & EEG_FIELD_CONTENDED;
	event->unfinished = fields & EEG_FIELD_UNFINISHED;
	return get_times(decoder, fields, event) && !cur->failed &&
	       details.left <= EEG_DETAILS_MAX &&
	       (event->subject < context->channels ||
		!eeg_subject_is_channel(event->kind)) &&
	       (event->extra < context->channels ||
		!eeg_extra_is_channel(event->kind));
}
