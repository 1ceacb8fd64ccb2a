/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/event.h"

#include <inttypes.h>
#include <string.h>

#include "tools/common/text.h"

static void put_as_json(FILE *out, const struct eeg_particular *particular)
{
	fprintf(out, ",\"%s\":", particular->name);
	if (particular->type == EEG_VALUE_TEXT)
		eeg_put_json(out, particular->text);
	else if (particular->type == EEG_VALUE_TRIPLE)
		fprintf(out, "[%s]", particular->text);
	else if (particular->type == EEG_VALUE_FLAG)
		fputs("true", out);
	else
		fprintf(out, "%" PRId64, particular->number);
}

static void put_as_words(FILE *out, const struct eeg_particular *particular)
{
	if (particular->wording == EEG_WORDING_NONE)
		return;
	fputc(' ', out);
	if (particular->wording == EEG_WORDING_NAMED)
		fprintf(out, particular->type == EEG_VALUE_FLAG ? "%s" : "%s=",
			particular->name);
	if (particular->wording == EEG_WORDING_ERRNO)
		fprintf(out, "(%s)", strerror((int)particular->number));
	else if (particular->type == EEG_VALUE_NUMBER)
		fprintf(out, "%" PRId64 "%s", particular->number,
			particular->wording == EEG_WORDING_BYTES ? " B" : "");
	else if (particular->type == EEG_VALUE_TEXT)
		eeg_put_text(out, particular->text);
	else if (particular->type == EEG_VALUE_TRIPLE)
		for (const char *next = particular->text; *next; next++)
			fputc(*next == ',' ? 'x' : *next, out);
}

void eeg_put_particular_list(FILE *out, const struct eeg_particulars *all,
			     bool json)
{
	for (size_t i = 0; i < all->count; i++)
		(json ? put_as_json : put_as_words)(out, &all->items[i]);
}

void eeg_put_particulars(FILE *out, const struct eeg_trace *trace,
			 const struct eeg_event *event, bool json)
{
	static __thread struct eeg_particulars all;

	eeg_find_particulars(&all, trace, event);
	eeg_put_particular_list(out, &all, json);
	eeg_particulars_free(&all);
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
