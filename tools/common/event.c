/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/event.h"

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

static void put_name(FILE *out, const char *name, bool json)
{
	fprintf(out, json ? ",\"%s\":" : " %s=", name);
}

static void put_string(FILE *out, const char *name, const char *text, bool json)
{
	put_name(out, name, json);
	(json ? eeg_put_json : eeg_put_text)(out, text);
}

static void put_number(FILE *out, const char *name, int64_t number, bool json)
{
	put_name(out, name, json);
	fprintf(out, "%" PRId64, number);
}

static void put_address(FILE *out, const char *name, uint64_t address,
			bool json)
{
	put_name(out, name, json);
	fprintf(out, json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, address);
}

static void put_flag(FILE *out, const char *name, bool set, bool json)
{
	if (set)
		fprintf(out, json ? ",\"%s\":true" : " %s", name);
}

static void put_attribute(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_attribute *attribute, bool json)
{
	const struct description *description = &descriptions[attribute->type];
	uint64_t number = attribute->numbers[0];

	if (description->shape == STRING) {
		put_string(out, description->name,
			   eeg_string(trace, eeg_checked_string(trace, number)),
			   json);
	} else if (description->shape == DIRECTION) {
		put_string(out, description->name, eeg_direction_name(number),
			   json);
	} else if (description->shape == FLAG) {
		put_flag(out, description->name, number, json);
	} else if (description->shape == ADDRESS) {
		put_address(out, description->name, number, json);
	} else if (description->shape == NUMBER) {
		put_number(out, description->name, (int64_t)number, json);
	} else {
		put_name(out, description->name, json);
		fprintf(out,
			json ? "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]" :
			       "%" PRIu64 "x%" PRIu64 "x%" PRIu64,
			number, attribute->numbers[1], attribute->numbers[2]);
	}
}

/* Only the first of each type, so that JSON has no name twice. */
static void put_attributes(FILE *out, const struct eeg_trace *trace,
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
		put_attribute(out, trace, &attribute, json);
	}
}

static bool has_address(enum eeg_kind kind)
{
	return kind == EEG_KIND_LOCK || kind == EEG_KIND_UNLOCK ||
	       kind == EEG_KIND_WAIT || kind == EEG_KIND_WAKE ||
	       kind == EEG_KIND_INIT;
}

static void put_channel(FILE *out, const struct eeg_trace *trace,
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
	fputs(json ? ",\"channel\":" : " ", out);
	(json ? eeg_put_json : eeg_put_text)(out, words);
	free(words);
}

static void put_libc_call(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_event *event, bool json)
{
	if (has_address(event->kind))
		fprintf(out,
			json ? ",\"object\":\"0x%" PRIx64 "\"" : " 0x%" PRIx64,
			event->subject);
	if (event->kind == EEG_KIND_SIGNAL) {
		put_number(out, "target", (int64_t)event->subject, json);
		put_number(out, "signal", (int64_t)event->extra, json);
	}
	put_channel(out, trace, event, json);
	if (eeg_event_bytes(event) >= 0 && (json || event->result >= 0))
		fprintf(out, json ? ",\"bytes\":%" PRId64 : " %" PRId64 " B",
			eeg_event_bytes(event));
	if (event->result < 0 && !json)
		fprintf(out, " (%s)", strerror((int)-event->result));
	else if (event->result < 0)
		put_number(out, "errno", -event->result, json);
	else if (event->result && json && !eeg_kind_transfers(event->kind))
		put_number(out, "result", event->result, json);
}

static void put_kernels_view(FILE *out, const struct eeg_event *event,
			     bool json)
{
	if (event->kind == EEG_KIND_OFF_CPU)
		put_number(out, "cpu", (int64_t)event->subject, json);
	if (event->kind == EEG_KIND_OFF_CPU && event->extra)
		put_number(out, "ready_ns", (int64_t)event->extra - 1, json);
	if (event->kind == EEG_KIND_KERNEL_WAKE)
		put_number(out, "target", (int64_t)event->subject, json);
	if (event->kind == EEG_KIND_SCHEDULE) {
		put_number(out, "running_ns", (int64_t)event->subject, json);
		put_number(out, "ready_ns", (int64_t)event->extra, json);
	}
}

static void put_span(FILE *out, const struct eeg_trace *trace,
		     const struct eeg_event *event, bool json)
{
	uint64_t call = trace->sites.rows[event->site].call;

	put_flag(out, "unwound", event->result == EEG_SPAN_UNWOUND, json);
	put_flag(out, "async", event->kind == EEG_KIND_ASYNC, json);
	if (!eeg_call_is_op(call))
		return;
	/* PyTorch has one word for both. */
	if (json && !eeg_attribute_of(event, EEG_ATTRIBUTE_op_type))
		put_string(out, "op_type",
			   event->unfinished ?
				   "" :
				   eeg_site_name(trace, event->site),
			   json);
	/* As text, since it needs all 64 bits. */
	if (eeg_attribute_of(event, EEG_ATTRIBUTE_device))
		fprintf(out,
			json ? ",\"step\":\"%" PRId64 "\"" : " step=%" PRId64,
			(int64_t)event->extra);
	if (call == EEG_CALL_collective_op && event->subject) {
		put_number(out, "group_key",
			   (int64_t)(event->subject >> 32 & EEG_GROUP_KEY_MASK),
			   json);
		put_number(out, "instance_key", (int32_t)event->subject, json);
	}
}

void eeg_put_particulars(FILE *out, const struct eeg_trace *trace,
			 const struct eeg_event *event, bool json)
{
	const struct eeg_thread *track = &trace->threads.rows[event->thread];

	if (event->kind == EEG_KIND_DEVICE_WORK) {
		put_string(out, "device", eeg_string(trace, track->device),
			   json);
		put_number(out, "queue", (int64_t)track->queue, json);
	} else if (eeg_kind_is_span(event->kind)) {
		put_span(out, trace, event, json);
	} else if (eeg_kind_is_kernels(event->kind)) {
		put_kernels_view(out, event, json);
	} else if (!eeg_kind_calls_device(event->kind)) {
		put_libc_call(out, trace, event, json);
	} else {
		if (eeg_call_has_queue(trace->sites.rows[event->site].call))
			put_address(out, "stream", eeg_event_queue(event),
				    json);
		if (event->result)
			put_number(out, "status", event->result, json);
	}
	put_attributes(out, trace, event, json);
	put_flag(out, "contended", event->contended, json);
	put_flag(out, "unfinished", event->unfinished, json);
}

const char *eeg_kind_name(enum eeg_kind kind)
{
	static const char *const names[] = {
		[EEG_KIND_DEVICE_WORK] = "device",
		[EEG_KIND_SPAN] = "span",
		[EEG_KIND_ASYNC] = "span",
		[EEG_KIND_LIFE] = "mark",
		[EEG_KIND_OFF_CPU] = "offcpu",
		[EEG_KIND_SAMPLE] = "sample",
		[EEG_KIND_INTERRUPT] = "interrupt",
		[EEG_KIND_KERNEL_WAKE] = "mark",
		[EEG_KIND_SCHEDULE] = "mark",
	};

	return kind < EEG_COUNT_OF(names) && names[kind] ? names[kind] : "call";
}

void eeg_begin_event_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_event *event)
{
	const struct eeg_thread *thread = &trace->threads.rows[event->thread];
	const struct eeg_process *process =
		eeg_process_of(trace, event->thread);

	fprintf(out, "{\"id\":%" PRIu64 ",\"kind\":\"%s\",\"name\":", event->id,
		eeg_kind_name(event->kind));
	eeg_put_json(out, eeg_site_name(trace, event->site));
	fputs(",\"host\":", out);
	eeg_put_json(out, eeg_host_name(trace, process->host));
	fprintf(out, ",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"thread\":",
		process->pid, thread->tid);
	eeg_put_json(out, eeg_string(trace, thread->name));
	fprintf(out, ",\"ts\":%" PRId64 ",\"dur\":%" PRId64, event->ts,
		event->dur);
	eeg_put_particulars(out, trace, event, true);
	if (trace->sites.rows[event->site].stack_end != EEG_STACK_WHOLE &&
	    !thread->device && event->kind != EEG_KIND_LIFE &&
	    (event->kind == EEG_KIND_SAMPLE ||
	     !eeg_kind_is_kernels(event->kind)))
		fputs(",\"stack_cut\":true", out);
}
