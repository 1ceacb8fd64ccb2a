/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/event.h"

#include <inttypes.h>
#include <string.h>

#include "tools/render/text.h"

static void put_as_json(FILE *out, const struct eeg_arg *arg)
{
	fprintf(out, ",\"%s\":", arg->name);
	if (arg->type == EEG_VALUE_TEXT)
		eeg_put_json(out, arg->text);
	else if (arg->type == EEG_VALUE_TRIPLE)
		fprintf(out, "[%s]", arg->text);
	else if (arg->type == EEG_VALUE_FLAG)
		fputs("true", out);
	else
		fprintf(out, "%" PRId64, arg->number);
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

void eeg_put_arg_list(FILE *out, const struct eeg_args *all, bool json)
{
	for (size_t i = 0; i < all->count; i++)
		(json ? put_as_json : put_as_words)(out, &all->items[i]);
}

void eeg_put_args(FILE *out, const struct eeg_trace *trace,
		  const struct eeg_event *event, bool json)
{
	static __thread struct eeg_args all;

	eeg_find_args(&all, trace, event);
	eeg_put_arg_list(out, &all, json);
	eeg_args_free(&all);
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
	eeg_put_args(out, trace, event, true);
	if (trace->sites.rows[event->site].stack_end != EEG_STACK_WHOLE &&
	    !thread->device && event->kind != EEG_KIND_LIFE &&
	    (event->kind == EEG_KIND_SAMPLE ||
	     !eeg_kind_is_kernels(event->kind)))
		fputs(",\"stack_cut\":true", out);
}
