/* SPDX-License-Identifier: Apache-2.0 */
/*
 * XLA announces its ops only to TensorFlow's own recorder, so we switch that on
 * and keep its events from it. The user's tf.profiler must find it off, and
 * gets every event for as long as it runs.
 */
#include "hooks/work/xla.h"

#include <string.h>

#include "format/attributes.h"
#include "hooks/libraries.h"
#include "hooks/work/tf_kernel.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/redirect.h"
#include "preload/spans.h"
#include "preload/text.h"

#define SUBJECT "the ops inside XLA"
#define RECORDER "_ZN3tsl8profiler15TraceMeRecorder"
#define OFF (-1)
/* Only the few events that TensorFlow calls critical. */
#define OUR_LEVEL 1

static struct {
	int *level; /* NULL unless the recorder is wrapped */
	bool has_thunks;
	bool has_failed;
	bool is_wanted;
	enum {
		OURS,
		CHANGING,
		USERS
	} owner;
} xla;

static void switch_on(void)
{
	if (!eeg_load(&xla.is_wanted) ||
	    !eeg_replace(&xla.owner, OURS, CHANGING))
		return;
	eeg_replace(xla.level, OFF, OUR_LEVEL);
	eeg_store(&xla.owner, OURS);
}

void eeg_xla_notice_op(const struct eeg_name *type)
{
	/* A compiled function is an op of its own name. */
	if (likely(eeg_load(&xla.is_wanted) ||
		   (*type->text != '_' && *type->text != 'X') ||
		   !(eeg_starts_with(type->text, "__") ||
		     eeg_starts_with(type->text, "XlaLaunch") ||
		     eeg_starts_with(type->text, "_XlaRun"))))
		return;
	if (!xla.level || !xla.has_thunks || xla.has_failed) {
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT,
			   "this TensorFlow does not announce them");
		return;
	}
	eeg_store(&xla.is_wanted, true);
	switch_on();
}

static uint64_t start_profiler(const struct eeg_binding *binding,
			       struct eeg_arguments *arguments,
			       const uintptr_t *frame)
{
	unsigned steps = 0;
	uint64_t started;
	bool is_first;

	(void)frame;
	while (!(is_first = eeg_replace(&xla.owner, OURS, USERS)) &&
	       eeg_load(&xla.owner) != USERS && eeg_back_off(&steps))
		continue;
	if (is_first)
		eeg_store(xla.level, OFF);
	started = eeg_call_real(binding, arguments);
	if (is_first && !(uint8_t)started) {
		eeg_store(&xla.owner, OURS);
		switch_on();
	}
	return started;
}

static uint64_t stop_profiler(const struct eeg_binding *binding,
			      struct eeg_arguments *arguments,
			      const uintptr_t *frame)
{
	uint64_t events = eeg_call_real(binding, arguments);

	(void)frame;
	eeg_replace(&xla.owner, USERS, OURS);
	switch_on();
	return events;
}

/* An event reads "name#key=value,...#". */
static struct eeg_name name_in(const struct eeg_std_string *event)
{
	const char *end = memchr(event->text, '#', event->length);

	return eeg_name_within(
		event->text, end ? (size_t)(end - event->text) : event->length,
		false);
}

/* XLA words an op's event just before it runs the op. */
static uint64_t begin_op(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	uint64_t event = eeg_call_real(binding, arguments);
	struct eeg_spans *spans = xla.level && eeg_load(xla.level) != OFF ?
					  eeg_spans_of_thread(EEG_SPANS_OPS) :
					  NULL;
	struct eeg_writer *writer =
		spans ? eeg_work_writer(EEG_FAMILY_TENSORFLOW) : NULL;
	struct eeg_work work = { 0 };
	struct eeg_name name;

	(void)frame;
	if (!writer)
		return event;
	name = name_in((const void *)event);
	eeg_work_begin(&work, writer, EEG_CALL_op, &name, 0);
	if (spans->count < EEG_SPANS_MAX)
		spans->items[spans->count++] =
			(struct eeg_span){ name.hash, work.call };
	return event;
}

static void end_op(struct eeg_spans *spans, uint64_t key)
{
	static const struct eeg_name type = { 0x584c41, "XLA",
					      sizeof("XLA") - 1, false };
	uint32_t index = spans->count;

	while (index && spans->items[index - 1].key != key)
		index--;
	/* Those above it ended while the recorder was changing hands. */
	while (index && spans->count >= index) {
		struct eeg_work work = {
			.call = spans->items[--spans->count].call
		};
		struct eeg_writer *writer = eeg_writer_take_regardless();

		if (writer) {
			work.type = eeg_name_number(writer, &type);
			eeg_writer_put(writer);
		}
		eeg_work_end(&work);
	}
}

static uint64_t record(const struct eeg_binding *binding,
		       struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_OPS];

	(void)frame;
	if (spans && spans->count)
		end_op(spans, name_in((const void *)arguments->words[0]).hash);
	return eeg_load(&xla.owner) == USERS || !eeg_load(&xla.is_wanted) ?
		       eeg_call_real(binding, arguments) :
		       0;
}

void eeg_xla_wrap_recorder(const struct eeg_elf_image *framework)
{
	static const struct eeg_wrap rows[] = {
		{ RECORDER "5Start*", start_profiler, 6, 0, NULL },
		{ RECORDER "4StopEv", stop_profiler, 1, 0, NULL },
		{ RECORDER "6RecordEONS1_5EventE", record, 1, 0, NULL },
	};
	int *level = eeg_find_export(
		framework, "_ZN3tsl8profiler8internal13g_trace_levelE");

	if (!level || *level != OFF ||
	    !eeg_find_export(framework, rows[1].symbol) ||
	    !eeg_find_export(framework, rows[2].symbol))
		return;
	xla.level = level;
	if (eeg_wrap_library(framework, SUBJECT, rows, EEG_COUNT_OF(rows)) <
	    (int)EEG_COUNT_OF(rows))
		xla.has_failed = true;
}

void eeg_xla_wrap_thunks(const struct eeg_elf_image *library)
{
	static const struct eeg_wrap row = {
		"_ZNK3xla3cpu5Thunk13TraceMeEncodeB5cxx11E*", begin_op, 6, 0,
		NULL
	};

	xla.has_thunks |= eeg_wrap_library(library, SUBJECT, &row, 1) > 0;
}
