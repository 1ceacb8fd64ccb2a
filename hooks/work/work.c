/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/work/work.h"

#include <string.h>

#include "format/attributes.h"
#include "preload/admission.h"
#include "preload/runtime.h"

struct eeg_writer *eeg_work_writer(uint32_t family)
{
	struct eeg_writer *writer = eeg_writer_for(family);

	if (writer && !(writer = eeg_writer_take(writer)))
		eeg_process_lose_call();
	return writer;
}

void eeg_work_begin(struct eeg_work *work, struct eeg_writer *writer,
		    unsigned id, const struct eeg_name *name, uint64_t subject)
{
	if (!work->stack)
		work->stack = eeg_script_stack(writer);
	if (!eeg_call_begin_at(&work->call, writer,
			       eeg_script_site(writer, id, name, work->stack),
			       subject))
		work->call.writer = NULL;
}

void eeg_work_end(struct eeg_work *work)
{
	struct eeg_outcome outcome;
	struct eeg_writer *writer;
	uint8_t *out;

	if (!work->call.writer || eeg_clock_forbidden)
		return;
	outcome = eeg_call_outcome(&work->call);
	writer = eeg_call_resume(&work->call);
	if (writer) {
		out = writer->details;
		if (work->type)
			out = eeg_put_attribute(out, EEG_ATTRIBUTE_op_type,
						work->type);
		if (work->device)
			out = eeg_put_attribute(out, EEG_ATTRIBUTE_device,
						work->device);
		if (work->shapes)
			out = eeg_put_text_attribute(out, EEG_ATTRIBUTE_shapes,
						     work->shapes,
						     strlen(work->shapes));
		outcome.extra = work->step;
		outcome.details = writer->details;
		outcome.details_size = (uint32_t)(out - writer->details);
		eeg_call_end_taken(&work->call, writer, &outcome);
	}
	work->call.writer = NULL;
}

void eeg_work_lose(const char *what)
{
	eeg_process_lose_call();
	eeg_notice(EEG_NOTICE_UNHOOKED, what, "too many were open at once");
}

uint64_t eeg_new_hand_off(void)
{
	static uint64_t count;

	return __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}
