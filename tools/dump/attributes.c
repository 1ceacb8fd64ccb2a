/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/dump/attributes.h"

#include <inttypes.h>
#include <string.h>

#include "tools/analysis/words.h"
#include "tools/common/text.h"
#include "tools/trace/attributes.h"

enum shape {
	NUMBER,
	DIRECTION,
	LIST,
	ADDRESS,
	FLAG,
	STRING
};

static const struct description {
	const char *name;
	enum shape shape;
} descriptions[] = {
#define DESCRIBE(type, name, shape) [type] = { #name, shape },
	EEG_ATTRIBUTES(DESCRIBE)
};

static void put_name(const char *name, bool json)
{
	printf(json ? ",\"%s\":" : " %s=", name);
}

static void put_string(const char *name, const char *text, bool json)
{
	put_name(name, json);
	(json ? eeg_put_json : eeg_put_text)(stdout, text);
}

static void put_number(const char *name, int64_t number, bool json)
{
	put_name(name, json);
	printf("%" PRId64, number);
}

static void put_address(const char *name, uint64_t address, bool json)
{
	put_name(name, json);
	printf(json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, address);
}

static void put_flag(const char *name, bool set, bool json)
{
	if (set)
		printf(json ? ",\"%s\":true" : " %s", name);
}

static void put_attribute(const struct eeg_trace *trace,
			  const struct eeg_attribute *attribute, bool json)
{
	const struct description *description = &descriptions[attribute->type];
	uint64_t number = attribute->numbers[0];

	if (description->shape == STRING) {
		put_string(description->name,
			   eeg_string(trace, eeg_checked_string(trace, number)),
			   json);
	} else if (description->shape == DIRECTION) {
		put_string(description->name, eeg_direction_name(number), json);
	} else if (description->shape == FLAG) {
		put_flag(description->name, number, json);
	} else if (description->shape == ADDRESS) {
		put_address(description->name, number, json);
	} else if (description->shape == NUMBER) {
		put_number(description->name, (int64_t)number, json);
	} else {
		put_name(description->name, json);
		printf(json ? "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]" :
			      "%" PRIu64 "x%" PRIu64 "x%" PRIu64,
		       number, attribute->numbers[1], attribute->numbers[2]);
	}
}

/* Only the first of each type, so that JSON has no name twice. */
static void put_attributes(const struct eeg_trace *trace,
			   const struct eeg_event *event, bool json)
{
	bool done[EEG_COUNT_OF(descriptions)] = { [EEG_ATTRIBUTE_queue] =
							  true };
	struct eeg_cursor attributes = eeg_attributes_of(event);
	struct eeg_attribute attribute;

	while (eeg_next_attribute(&attributes, &attribute)) {
		if (attribute.type >= EEG_COUNT_OF(descriptions) ||
		    !descriptions[attribute.type].name || done[attribute.type])
			continue;
		done[attribute.type] = true;
		put_attribute(trace, &attribute, json);
	}
}

static bool has_address(enum eeg_kind kind)
{
	return kind == EEG_KIND_LOCK || kind == EEG_KIND_UNLOCK ||
	       kind == EEG_KIND_WAIT || kind == EEG_KIND_WAKE ||
	       kind == EEG_KIND_INIT;
}

static void put_channel(const struct eeg_trace *trace,
			const struct eeg_event *event, bool json)
{
	eeg_ref channel =
		eeg_subject_is_channel(event->kind) ? event->subject : 0;
	char *words;

	if (eeg_extra_is_channel(event->kind) &&
	    event->kind != EEG_KIND_RELAY && event->extra)
		channel = event->extra;
	if (!channel)
		return;
	words = eeg_channel_words(trace, channel);
	fputs(json ? ",\"channel\":" : " ", stdout);
	(json ? eeg_put_json : eeg_put_text)(stdout, words);
	free(words);
}

static void put_libc_call(const struct eeg_trace *trace,
			  const struct eeg_event *event, bool json)
{
	if (has_address(event->kind))
		printf(json ? ",\"object\":\"0x%" PRIx64 "\"" : " 0x%" PRIx64,
		       event->subject);
	if (event->kind == EEG_KIND_SIGNAL) {
		put_number("target", (int64_t)event->subject, json);
		put_number("signal", (int64_t)event->extra, json);
	}
	put_channel(trace, event, json);
	if (eeg_event_bytes(event) >= 0 && (json || event->result >= 0))
		printf(json ? ",\"bytes\":%" PRId64 : " %" PRId64 " B",
		       eeg_event_bytes(event));
	if (event->result < 0 && !json)
		printf(" (%s)", strerror((int)-event->result));
	else if (event->result < 0)
		put_number("errno", -event->result, json);
	else if (event->result && json && !eeg_kind_transfers(event->kind))
		put_number("result", event->result, json);
}

static void put_kernels_view(const struct eeg_event *event, bool json)
{
	if (event->kind == EEG_KIND_OFF_CPU)
		put_number("cpu", (int64_t)event->subject, json);
	if (event->kind == EEG_KIND_OFF_CPU && event->extra)
		put_number("ready_ns", (int64_t)event->extra - 1, json);
	if (event->kind == EEG_KIND_KERNEL_WAKE)
		put_number("target", (int64_t)event->subject, json);
	if (event->kind == EEG_KIND_SCHEDULE) {
		put_number("running_ns", (int64_t)event->subject, json);
		put_number("ready_ns", (int64_t)event->extra, json);
	}
}

void eeg_put_particulars(const struct eeg_trace *trace,
			 const struct eeg_event *event, bool json)
{
	const struct eeg_thread *track = &trace->threads.rows[event->thread];

	if (event->kind == EEG_KIND_DEVICE_WORK) {
		put_string("device", eeg_string(trace, track->device), json);
		put_number("queue", (int64_t)track->queue, json);
	} else if (event->kind == EEG_KIND_SPAN) {
		put_flag("unwound", event->result == EEG_SPAN_UNWOUND, json);
	} else if (eeg_kind_is_kernels(event->kind)) {
		put_kernels_view(event, json);
	} else if (!eeg_kind_calls_device(event->kind)) {
		put_libc_call(trace, event, json);
	} else {
		if (eeg_call_has_queue(trace->sites.rows[event->site].call))
			put_address("stream", eeg_event_queue(event), json);
		if (event->result)
			put_number("status", event->result, json);
	}
	put_attributes(trace, event, json);
	put_flag("contended", event->contended, json);
	put_flag("unfinished", event->unfinished, json);
}
