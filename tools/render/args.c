/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/args.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "tools/render/words.h"
#include "tools/trace/attributes.h"

enum shape {
	NUMBER,
	DIRECTION,
	LIST,
	ADDRESS,
	FLAG,
	STRING,
	TEXT,
	PROTOCOL,
	TRACEPARENT,
};

static const struct description {
	const char *name;
	enum shape shape;
} descriptions[] = {
#define DESCRIBE(type, name, shape) [type] = { #name, shape },
	EEG_ATTRIBUTES(DESCRIBE)
};

const struct eeg_arg *eeg_arg_named(const struct eeg_args *all,
				    const char *name)
{
	for (size_t i = 0; i < all->count; i++)
		if (!strcmp(all->items[i].name, name))
			return &all->items[i];
	return NULL;
}

static void add(struct eeg_args *all, struct eeg_arg arg)
{
	if (all->count < EEG_ARGS_MAX && !eeg_arg_named(all, arg.name))
		all->items[all->count++] = arg;
}

static __attribute__((format(printf, 2, 3))) const char *
keep(struct eeg_args *all, const char *format, ...)
{
	char *text = all->texts + all->used;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(all->texts) - all->used, format, arguments);
	va_end(arguments);
	all->used =
		EEG_MIN(all->used + strlen(text) + 1, sizeof(all->texts) - 1);
	return text;
}

static void add_text(struct eeg_args *all, const char *name, const char *text,
		     enum eeg_wording wording)
{
	add(all,
	    (struct eeg_arg){ name, EEG_VALUE_TEXT, wording, .text = text });
}

static void add_worded(struct eeg_args *all, const char *name, int64_t number,
		       enum eeg_wording wording)
{
	add(all, (struct eeg_arg){ name, EEG_VALUE_NUMBER, wording,
				   .number = number });
}

static void add_number(struct eeg_args *all, const char *name, int64_t number)
{
	add_worded(all, name, number, EEG_WORDING_NAMED);
}

static void add_address(struct eeg_args *all, const char *name,
			uint64_t address, enum eeg_wording wording)
{
	add_text(all, name, keep(all, "0x%" PRIx64, address), wording);
}

static void add_flag(struct eeg_args *all, const char *name, bool set)
{
	if (set)
		add(all, (struct eeg_arg){ name, EEG_VALUE_FLAG, .number = 1 });
}

static const char *text_of(struct eeg_args *all, const struct eeg_trace *trace,
			   const struct eeg_attribute *attribute)
{
	const uint64_t *numbers = attribute->numbers;

	switch (descriptions[attribute->type].shape) {
	case STRING:
		return eeg_string(trace, eeg_checked_string(trace, *numbers));
	case DIRECTION:
		return eeg_direction_name(*numbers);
	case PROTOCOL:
		return eeg_protocol_name(*numbers);
	case ADDRESS:
		return keep(all, "0x%" PRIx64, *numbers);
	case TRACEPARENT:
		return keep(all, "%016" PRIx64 "%016" PRIx64 "-%016" PRIx64,
			    numbers[0], numbers[1], numbers[2]);
	case TEXT:
		return keep(all, "%.*s", (int)attribute->bytes.left,
			    attribute->bytes.left ?
				    (const char *)attribute->bytes.next :
				    "");
	default:
		return keep(all, "%" PRIu64 ",%" PRIu64 ",%" PRIu64, numbers[0],
			    numbers[1], numbers[2]);
	}
}

static void add_attributes(struct eeg_args *all, const struct eeg_trace *trace,
			   const struct eeg_event *event)
{
	struct eeg_cursor attributes = eeg_attributes_of(event);
	struct eeg_attribute attribute;

	while (eeg_next_attribute(&attributes, &attribute)) {
		const struct description *description =
			&descriptions[attribute.type < EEG_COUNT_OF(
							       descriptions) ?
					      attribute.type :
					      0];

		if (!description->name ||
		    attribute.type == EEG_ATTRIBUTE_queue ||
		    eeg_arg_named(all, description->name))
			continue;
		if (description->shape == FLAG)
			add_flag(all, description->name, attribute.numbers[0]);
		else if (description->shape == NUMBER)
			add_number(all, description->name,
				   (int64_t)attribute.numbers[0]);
		else
			add(all,
			    (struct eeg_arg){
				    description->name,
				    description->shape == LIST ?
					    EEG_VALUE_TRIPLE :
					    EEG_VALUE_TEXT,
				    .text = text_of(all, trace, &attribute) });
	}
}

static bool has_address(enum eeg_kind kind)
{
	return kind == EEG_KIND_LOCK || kind == EEG_KIND_UNLOCK ||
	       kind == EEG_KIND_WAIT || kind == EEG_KIND_WAKE ||
	       kind == EEG_KIND_INIT;
}

static void add_channel(struct eeg_args *all, const struct eeg_trace *trace,
			const struct eeg_event *event)
{
	eeg_ref channel =
		eeg_subject_is_channel(event->kind) ? event->subject : 0;

	if (eeg_extra_is_channel(event->kind) &&
	    event->kind != EEG_KIND_RELAY && event->extra)
		channel = event->extra;
	if (!channel)
		return;
	if (channel != all->channel) {
		free(all->channel_words);
		all->channel_words = eeg_channel_name(trace, channel);
		all->channel = channel;
	}
	add_text(all, "channel", all->channel_words, EEG_WORDING_BARE);
}

static void add_libc_call(struct eeg_args *all, const struct eeg_trace *trace,
			  const struct eeg_event *event)
{
	if (has_address(event->kind))
		add_address(all, "object", event->subject, EEG_WORDING_BARE);
	if (event->kind == EEG_KIND_SIGNAL) {
		add_number(all, "target", (int64_t)event->subject);
		add_number(all, "signal", (int64_t)event->extra);
	}
	add_channel(all, trace, event);
	if (eeg_event_bytes(event) >= 0)
		add_worded(all, "bytes", eeg_event_bytes(event),
			   event->result >= 0 ? EEG_WORDING_BYTES :
						EEG_WORDING_NONE);
	if (event->result < 0)
		add_worded(all, "errno", -event->result, EEG_WORDING_ERRNO);
	else if (event->result && !eeg_kind_transfers(event->kind))
		add_worded(all, "result", event->result, EEG_WORDING_NONE);
}

static void add_kernels_view(struct eeg_args *all,
			     const struct eeg_trace *trace,
			     const struct eeg_event *event)
{
	if (event->kind == EEG_KIND_OFF_CPU)
		add_number(all, "cpu", (int64_t)event->subject);
	if (event->kind == EEG_KIND_OFF_CPU && event->extra)
		add_number(all, "ready_ns", (int64_t)event->extra - 1);
	if (event->kind == EEG_KIND_KERNEL_WAKE)
		add_number(all, "target", (int64_t)event->subject);
	if (event->kind == EEG_KIND_SCHEDULE) {
		add_number(all, "running_ns", (int64_t)event->subject);
		add_number(all,
			   eeg_site_is(trace, event->site, EEG_IS_BLOCKED) ?
				   "blocked_ns" :
				   "ready_ns",
			   (int64_t)event->extra);
	}
}

static void add_span(struct eeg_args *all, const struct eeg_trace *trace,
		     const struct eeg_event *event)
{
	uint64_t call = trace->sites.rows[event->site].call;

	add_flag(all, "unwound", event->result == EEG_SPAN_UNWOUND);
	add_flag(all, "async", event->kind == EEG_KIND_ASYNC);
	if (!eeg_call_is(call, EEG_IS_OP))
		return;
	/* PyTorch has one word for both. */
	if (!eeg_attribute_of(event, EEG_ATTRIBUTE_op_type))
		add_text(all, "op_type",
			 event->unfinished ? "" :
					     eeg_site_name(trace, event->site),
			 EEG_WORDING_NONE);
	/* As text, since it needs all 64 bits. */
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_device))
		add_text(all, "step",
			 keep(all, "%" PRId64, (int64_t)event->extra),
			 EEG_WORDING_NAMED);
	if (eeg_call_is(call, EEG_IS_COLLECTIVE) &&
	    event->kind == EEG_KIND_ASYNC && event->subject) {
		add_number(
			all, "group_key",
			(int64_t)(event->subject >> 32 & EEG_GROUP_KEY_MASK));
		add_number(all, "instance_key", (int32_t)event->subject);
	}
}

void eeg_find_args(struct eeg_args *all, const struct eeg_trace *trace,
		   const struct eeg_event *event)
{
	const struct eeg_thread *track = &trace->threads.rows[event->thread];

	all->count = all->used = 0;
	if (event->kind == EEG_KIND_DEVICE_WORK) {
		add_text(all, "device", eeg_string(trace, track->device),
			 EEG_WORDING_NAMED);
		add_number(all, "queue", (int64_t)track->queue);
	} else if (eeg_kind_is_span(event->kind)) {
		add_span(all, trace, event);
	} else if (event->kind == EEG_KIND_TASK) {
		add_address(all, "object", event->subject, EEG_WORDING_BARE);
		add_flag(all, "thrown", event->extra == 1);
		if (event->extra > 1)
			add_address(all, "future", event->extra,
				    EEG_WORDING_NAMED);
		if (event->result)
			add_number(all, "sleep_ns", event->result - 1);
	} else if (eeg_kind_is_kernels(event->kind)) {
		add_kernels_view(all, trace, event);
	} else if (!eeg_kind_calls_device(event->kind)) {
		add_libc_call(all, trace, event);
	} else {
		if (eeg_site_is(trace, event->site, EEG_IS_HAS_QUEUE))
			add_address(all, "stream", eeg_event_queue(event),
				    EEG_WORDING_NAMED);
		if (event->result)
			add_number(all, "status", event->result);
	}
	add_attributes(all, trace, event);
	add_flag(all, "contended", event->contended);
	add_flag(all, "unfinished", event->unfinished);
}

void eeg_args_free(struct eeg_args *all)
{
	free(all->channel_words);
	all->channel_words = NULL;
	all->channel = 0;
}
