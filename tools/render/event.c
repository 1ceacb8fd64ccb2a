/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/event.h"

#include <inttypes.h>
#include <string.h>

#include "tools/render/text.h"

/* Too large to be zeroed for each event. */
static __thread struct eeg_args scratch;

void eeg_put_arg_fields(struct eeg_json *json, const struct eeg_args *all)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct eeg_arg *arg = &all->items[i];

		if (arg->type == EEG_VALUE_TEXT)
			eeg_json_text(json, arg->name, arg->text);
		else if (arg->type == EEG_VALUE_TRIPLE)
			fprintf(eeg_json_member(json, arg->name), "[%s]",
				arg->text);
		else if (arg->type == EEG_VALUE_FLAG)
			eeg_json_bool(json, arg->name, true);
		else
			eeg_json_int(json, arg->name, arg->number);
	}
}

void eeg_put_args_json(struct eeg_json *json, const struct eeg_trace *trace,
		       const struct eeg_event *event)
{
	eeg_find_args(&scratch, trace, event);
	eeg_put_arg_fields(json, &scratch);
	eeg_args_free(&scratch);
}

static void put_as_words(FILE *out, const struct eeg_arg *arg)
{
	if (arg->wording == EEG_WORDING_NONE)
		return;
	fputc(' ', out);
	if (arg->wording == EEG_WORDING_NAMED)
		fprintf(out,
			arg->type == EEG_VALUE_FLAG ? "%s" : "%s=", arg->name);
	if (arg->wording == EEG_WORDING_ERRNO)
		fprintf(out, "(%s)", strerror((int)arg->number));
	else if (arg->type == EEG_VALUE_NUMBER)
		fprintf(out, "%" PRId64 "%s", arg->number,
			arg->wording == EEG_WORDING_BYTES ? " B" : "");
	else if (arg->type == EEG_VALUE_TEXT)
		eeg_put_text(out, arg->text);
	else if (arg->type == EEG_VALUE_TRIPLE)
		for (const char *next = arg->text; *next; next++)
			fputc(*next == ',' ? 'x' : *next, out);
}

void eeg_put_args(FILE *out, const struct eeg_trace *trace,
		  const struct eeg_event *event)
{
	eeg_find_args(&scratch, trace, event);
	for (size_t i = 0; i < scratch.count; i++)
		put_as_words(out, &scratch.items[i]);
	eeg_args_free(&scratch);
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

void eeg_put_event_fields(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_event *event)
{
	const struct eeg_thread *thread = &trace->threads.rows[event->thread];
	const struct eeg_process *process =
		eeg_process_of(trace, event->thread);

	eeg_json_uint(json, "id", event->id);
	eeg_json_text(json, "kind", eeg_kind_name(event->kind));
	eeg_json_text(json, "name", eeg_site_name(trace, event->site));
	eeg_json_text(json, "host", eeg_host_name(trace, process->host));
	eeg_json_uint(json, "pid", process->pid);
	eeg_json_uint(json, "tid", thread->tid);
	eeg_json_text(json, "thread", eeg_string(trace, thread->name));
	eeg_json_int(json, "ts", event->ts);
	eeg_json_int(json, "dur", event->dur);
	eeg_put_args_json(json, trace, event);
	if (trace->sites.rows[event->site].stack_end != EEG_STACK_WHOLE &&
	    !thread->device && event->kind != EEG_KIND_LIFE &&
	    (event->kind == EEG_KIND_SAMPLE ||
	     !eeg_kind_is_kernels(event->kind)))
		eeg_json_bool(json, "stack_cut", true);
}
