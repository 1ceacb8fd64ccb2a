/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/notices.h"

#include "preload/arena.h"
#include "preload/names.h"
#include "preload/table.h"

#define TEXT_MAX 1024

static struct notice {
	struct notice *next;
	struct notice *older; /* among all that still hold */
	enum eeg_notice_topic topic;
	const struct eeg_name *subject;
	const struct eeg_name *reason;
} * unrecorded, *lasting;

static struct eeg_table given = { .value_words = 1 };

void eeg_notices_disinherit(void)
{
	unrecorded = NULL;
}

void eeg_notices_repeat(void)
{
	for (struct notice *notice = lasting; notice; notice = notice->older)
		notice->next = notice->older;
	unrecorded = lasting;
}

bool eeg_notices_add(enum eeg_notice_topic topic, const char *subject,
		     const char *reason)
{
	struct eeg_name about = eeg_name_within(subject, TEXT_MAX, false);
	struct eeg_name why = eeg_name_within(reason, TEXT_MAX, false);
	uint64_t key = (eeg_scramble(about.hash + topic) ^ why.hash) | 2;
	struct notice *notice;

	if (eeg_table_find(&given, key))
		return false;
	eeg_table_add(&given, key, &key);
	notice = eeg_arena_take(sizeof(*notice));
	if (!notice)
		return false;
	*notice = (struct notice){ NULL, NULL, topic, eeg_name_keep(about),
				   eeg_name_keep(why) };
	if (!notice->subject || !notice->reason)
		return false;
	do
		notice->next = eeg_load(&unrecorded);
	while (!eeg_replace(&unrecorded, notice->next, notice));
	do
		notice->older = eeg_load(&lasting);
	while (!eeg_replace(&lasting, notice->older, notice));
	return true;
}

bool eeg_notices_are_pending(void)
{
	return eeg_load(&unrecorded);
}

static void record(struct eeg_writer *writer, const struct notice *notice)
{
	uint8_t *out = eeg_definition_begin(writer, EEG_RECORD_NOTICE,
					    notice->subject->length +
						    notice->reason->length);

	if (!out)
		return;
	out = eeg_put_varint(out, notice->topic);
	out = eeg_put_bytes(out, notice->subject->text,
			    notice->subject->length);
	out = eeg_put_bytes(out, notice->reason->text, notice->reason->length);
	eeg_control_end(&writer->definitions, out);
}

void eeg_notices_record_with(struct eeg_writer *writer)
{
	if (!eeg_load(&unrecorded))
		return;
	for (const struct notice *notice = eeg_swap(&unrecorded, NULL); notice;
	     notice = notice->next)
		record(writer, notice);
}
