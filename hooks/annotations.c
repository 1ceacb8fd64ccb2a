/* SPDX-License-Identifier: Apache-2.0 */
/* What eeg.h calls. */
#include "hooks/hook.h"

#include <string.h>

#include "format/attributes.h"
#include "hooks/eeg.h"
#include "preload/admission.h"
#include "preload/spans.h"

#define VALUE_MAX 120

static bool begin_named(struct eeg_call *call, unsigned id, const char *text,
			const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(0);
	struct eeg_name name;

	if (!writer)
		return false;
	name = eeg_name_of(text ? text : "", false);
	return eeg_call_begin_renamed(call, writer, id, &name, 0, frame);
}

static void begin(const char *name)
{
	struct eeg_spans *spans = eeg_spans_of_thread(EEG_SPANS_ANNOTATIONS);
	struct eeg_call *call;

	if (!spans || !eeg_spans_take(spans, EEG_FRAME()))
		return;
	if (spans->count < EEG_SPANS_MAX) {
		call = &spans->items[spans->count++].call;
		if (!begin_named(call, EEG_CALL_annotation, name, EEG_FRAME()))
			call->writer = NULL;
	} else {
		spans->overflow++;
		eeg_process_lose_call();
		eeg_notice(EEG_NOTICE_UNHOOKED, "some spans of eeg.h",
			   "too many were open at once");
	}
	eeg_spans_put(spans);
}

static void end(void)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_ANNOTATIONS];

	if (!spans || !eeg_spans_take(spans, EEG_FRAME()))
		return;
	if (spans->overflow)
		spans->overflow--;
	else if (spans->count)
		eeg_spans_end(spans, spans->count - 1,
			      (struct eeg_outcome){ 0 });
	eeg_spans_put(spans);
}

static void tag(const char *key, const char *value)
{
	struct eeg_outcome outcome = { 0 };
	struct eeg_writer *writer;
	struct eeg_call call;

	if (!begin_named(&call, EEG_CALL_tag, key, EEG_FRAME()) ||
	    !(writer = eeg_call_resume(&call)))
		return;
	value = value ? value : "";
	outcome.details = writer->details;
	outcome.details_size =
		(uint32_t)(eeg_put_text_attribute(writer->details,
						  EEG_ATTRIBUTE_value, value,
						  strnlen(value, VALUE_MAX)) -
			   writer->details);
	eeg_call_end_taken(&call, writer, &outcome);
}

/* Programs are built against this name and layout: append only. */
EEG_EXPORT const struct eeg_annotations eeg_annotations_1 = { begin, end, tag };
