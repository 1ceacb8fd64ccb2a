/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/event_block.h"

#include <string.h>
#include <unistd.h>

#include "tests/generate/random.h"
#include "tests/unit/suites.h"
#include "tools/base/files.h"
#include "tools/graph/reader.h"
#include "tools/trace/block_writer.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/section.h"

#define EVENTS 10000
#define CHANNELS 700

static const unsigned calls[] = {
	EEG_CALL_send,	     EEG_CALL_recv,
	EEG_CALL_splice,     EEG_CALL_pthread_mutex_lock,
	EEG_CALL_checkpoint, 60000
};

static struct eeg_event random_event(uint64_t *state, int64_t *now_ns)
{
	struct eeg_event event = { .site = 1 + next_random(state) %
						       EEG_COUNT_OF(calls) };

	event.kind = eeg_call_info(calls[event.site - 1])->kind;
	event.start_ns = *now_ns += (int64_t)(random_word(state) >> 24);
	event.duration_ns = (int64_t)(random_word(state) >> 24);
	event.thread = 1 + next_random(state) % 2;
	event.subject =
		random_word(state) %
		(eeg_subject_is_channel(event.kind) ? CHANNELS : UINT64_MAX);
	event.extra =
		random_word(state) %
		(eeg_extra_is_channel(event.kind) ? CHANNELS : UINT64_MAX);
	event.result = (int64_t)random_word(state);
	event.position =
		eeg_event_has_position(&event) ? random_word(state) : 0;
	event.source_position =
		event.kind == EEG_KIND_RELAY ? random_word(state) : 0;
	event.details = (const uint8_t *)"\1\3\5\6\0";
	event.details_size = next_random(state) % 2 ? 5 : 0;
	event.contended = next_random(state) % 2;
	event.unfinished = next_random(state) % 2;
	return event;
}

/* Returns a merged file of random events. */
static int save_random_trace(uint64_t state)
{
	int fd = eeg_open_scratch();
	struct eeg_block_writer *writer;
	struct eeg_trace trace;
	int64_t now_ns = -1000;

	eeg_trace_init(&trace);
	eeg_table_append(
		&trace.hosts.any,
		&(struct eeg_host){ .name = eeg_intern(&trace, "a\xff"),
				    .offset_ns = -7 });
	eeg_table_append(
		&trace.processes.any,
		&(struct eeg_process){ .host = 1, .tree_id = UINT64_MAX });
	eeg_table_resize(&trace.threads.any, 3);
	eeg_table_resize(&trace.channels.any, CHANNELS);
	for (size_t i = 0; i < EEG_COUNT_OF(calls); i++)
		eeg_table_append(&trace.sites.any,
				 &(struct eeg_site){ .call = calls[i] });
	writer = eeg_block_writer_new(&trace);
	for (int i = 0; i < EVENTS; i++) {
		struct eeg_event event = random_event(&state, &now_ns);

		eeg_block_writer_add(writer, 1, &event);
	}
	ck_assert(eeg_block_writer_finish(writer) && trace.blocks.count > 1);
	ck_assert(eeg_merged_save(&trace, fd));
	eeg_trace_free(&trace);
	return fd;
}

static bool same_event(const struct eeg_event *a, const struct eeg_event *b)
{
	return !memcmp(a, b, offsetof(struct eeg_event, details)) &&
	       a->kind == b->kind && a->details_size == b->details_size &&
	       a->contended == b->contended && a->unfinished == b->unfinished &&
	       (!a->details_size ||
		!memcmp(a->details, b->details, a->details_size));
}

START_TEST(a_merged_file_gives_back_what_was_saved)
{
	const struct eeg_selection all = { 0 };
	uint64_t state = (uint64_t)_i;
	struct eeg_reader *reader;
	struct eeg_trace trace;
	int64_t now_ns = -1000;
	int same = 0;

	eeg_trace_init(&trace);
	ck_assert(eeg_merged_load(&trace, save_random_trace(state), "random"));
	ck_assert_str_eq(eeg_host_name(&trace, 1), "a\xff");
	ck_assert(trace.hosts.rows[1].offset_ns == -7 &&
		  trace.processes.rows[1].tree_id == UINT64_MAX);
	reader = eeg_reader_new(&trace, &all);
	for (const struct eeg_event *got; (got = eeg_reader_next(reader));) {
		struct eeg_event wanted = random_event(&state, &now_ns);

		same += same_event(got, &wanted) &&
			got->id == (uint64_t)same + 1;
	}
	ck_assert_int_eq(same, EVENTS);
	ck_assert_uint_eq(trace.notes.count, 1);
	eeg_reader_free(reader);
	eeg_trace_free(&trace);
}
END_TEST

/* Puts a section in place of the one that ends the file. */
static int with_section(struct eeg_section section)
{
	struct eeg_section end = { .type = EEG_SECTION_END };
	struct eeg_packer packer = { 0 };
	int fd = save_random_trace(0), empty = eeg_open_scratch();

	ck_assert(eeg_section_write(&packer, empty, &end, ""));
	ck_assert(lseek(fd, -lseek(empty, 0, SEEK_CUR), SEEK_END) > 0);
	ck_assert(eeg_section_write(&packer, fd, &section, "from the future"));
	ck_assert(eeg_section_write(&packer, fd, &end, ""));
	eeg_packer_free(&packer);
	close(empty);
	return fd;
}

START_TEST(an_unknown_section_is_skipped_in_silence)
{
	struct eeg_trace trace;

	eeg_trace_init(&trace);
	ck_assert(eeg_merged_load(&trace,
				  with_section((struct eeg_section){
					  .type = 999, .raw_size = 15 }),
				  "new"));
	ck_assert_uint_eq(trace.notes.count, 1);
	eeg_trace_free(&trace);
}
END_TEST

START_TEST(a_table_that_claims_too_much_is_refused)
{
	struct eeg_section greedy = { .type = EEG_SECTION_FIRST_TABLE +
					      EEG_TABLE_channels,
				      .total = 1ULL << 40,
				      .first = 1 };
	struct eeg_trace trace;

	eeg_trace_init(&trace);
	ck_assert(!eeg_merged_load(&trace, with_section(greedy), "greedy"));
	ck_assert_ptr_nonnull(strstr(trace.error, "greedy: byte"));
	ck_assert_uint_eq(trace.channels.count, CHANNELS);
	eeg_trace_free(&trace);
}
END_TEST

void add_event_block_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_merged_file_gives_back_what_was_saved, 0,
			    20);
	tcase_add_test(tests, an_unknown_section_is_skipped_in_silence);
	tcase_add_test(tests, a_table_that_claims_too_much_is_refused);
}
