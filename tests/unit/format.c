/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "format/quantity.h"
#include "format/records.h"
#include "tests/generate/random.h"
#include "tests/unit/suites.h"
#include "tools/import/ticks.h"

#define RECORDS 200

START_TEST(varints_come_back_at_every_width)
{
	for (uint64_t value = (1ULL << _i) - 1; value != (1ULL << _i) + 2;
	     value++) {
		uint8_t bytes[EEG_VARINT_MAX];
		size_t size = (size_t)(eeg_put_varint(bytes, value) - bytes);
		struct eeg_cursor cur = eeg_cursor_over(bytes, size);

		ck_assert_uint_eq(eeg_cursor_varint(&cur), value);
		ck_assert(!cur.failed && !cur.left);
		cur = eeg_cursor_over(bytes, size - 1);
		ck_assert_uint_eq(eeg_cursor_varint(&cur), 0);
		ck_assert(cur.failed);
		ck_assert_uint_eq(eeg_zigzag(eeg_unzigzag(value)), value);
	}
}
END_TEST

START_TEST(oversized_values_and_lengths_fail_the_cursor)
{
	static const uint8_t wide[] = { 255, 255, 255, 255, 255,
					255, 255, 255, 255, 2 };
	static const uint8_t long_text[] = { 3, 'a', 'b' };
	struct eeg_cursor cur = eeg_cursor_over(wide, sizeof(wide));

	ck_assert_uint_eq(eeg_cursor_varint(&cur), 0);
	ck_assert(cur.failed);
	cur = eeg_cursor_over(long_text, sizeof(long_text));
	ck_assert_uint_eq(eeg_cursor_bytes(&cur).left, 0);
	ck_assert(cur.failed);
}
END_TEST

static uint8_t *put_random_call(uint8_t *out, uint64_t *state,
				struct eeg_record_decoder *shadow,
				struct eeg_record *call)
{
	uint64_t elapsed = random_word(state) >> 16;

	*call = (struct eeg_record){ .start_ticks = shadow->ticks += elapsed };
	call->site = 1 + random_word(state) % 100000;
	call->subject = random_word(state) >> 4;
	call->outcome.ticks = random_word(state) >> EEG_OUTCOME_BITS;
	call->outcome.result = (int64_t)random_word(state);
	call->outcome.extra = random_word(state);
	call->outcome.details = (const uint8_t *)"details";
	call->outcome.details_size = (uint32_t)(next_random(state) % 8);
	call->outcome.contended = next_random(state) % 2;
	out = eeg_put_varint(out, call->site);
	out = eeg_put_varint(out, elapsed);
	out = eeg_put_subject(out, call->subject, &shadow->last_address);
	return eeg_put_outcome(out, &call->outcome);
}

/* Cut anywhere, the bytes still give every call before the cut, unchanged. */
START_TEST(calls_come_back_from_any_prefix)
{
	static uint8_t bytes[RECORDS * 100];
	static struct eeg_record calls[RECORDS];
	struct eeg_record_decoder shadow = { 0 }, decoder = { 0 };
	uint8_t *ends[RECORDS], *out = bytes;
	uint64_t state = (uint64_t)_i;
	struct eeg_record got = { 0 };

	for (int i = 0; i < RECORDS; i++)
		ends[i] = out =
			put_random_call(out, &state, &shadow, &calls[i]);
	out -= _i ? next_random(&state) % (uint64_t)(out - bytes) : 0;
	decoder.cur = eeg_cursor_over(bytes, (size_t)(out - bytes));
	for (int i = 0; i < RECORDS && ends[i] <= out; i++) {
		const struct eeg_outcome *wanted = &calls[i].outcome;

		ck_assert(eeg_decode_record(&decoder, &got) &&
			  got.outcome.returned);
		ck_assert(got.site == calls[i].site &&
			  got.subject == calls[i].subject);
		ck_assert(got.start_ticks == calls[i].start_ticks &&
			  got.outcome.ticks == wanted->ticks);
		ck_assert(got.outcome.result == wanted->result &&
			  got.outcome.extra == wanted->extra);
		ck_assert(got.outcome.contended == wanted->contended);
		ck_assert_uint_eq(got.outcome.details_size,
				  wanted->details_size);
		ck_assert(!wanted->details_size ||
			  !memcmp(got.outcome.details, "details",
				  wanted->details_size));
	}
	ck_assert(!eeg_decode_record(&decoder, &got) || !got.outcome.returned);
}
END_TEST

START_TEST(unknown_records_and_details_are_stepped_over)
{
	static const uint8_t bytes[] = { 0, 99, 2, 'h', 'i', 2, 5,  0, 9,
					 8, 77, 1, 0,	1,   3, 40, 7, 0 };
	struct eeg_record_decoder decoder = { .cur = eeg_cursor_over(
						      bytes, sizeof(bytes)) };
	struct eeg_datagram datagram;
	struct eeg_cursor details;
	struct eeg_record got = { 0 };

	ck_assert(eeg_decode_record(&decoder, &got) && got.type == 99);
	ck_assert(eeg_decode_record(&decoder, &got) && got.start_ticks == 5);
	details =
		eeg_cursor_over(got.outcome.details, got.outcome.details_size);
	ck_assert(eeg_next_datagram(&details, &datagram));
	ck_assert(datagram.size == 40 && datagram.digest == 7);
}
END_TEST

START_TEST(sizes_and_durations_parse_as_users_type_them)
{
	static const char *const nonsense[] = { "",
						" ",
						"-1",
						"1e3",
						"0x10",
						"1,5",
						".",
						"s",
						"1..2",
						"5 parsecs",
						"1s2",
						"99999999999999999999999",
						"9999999999999t" };
	uint64_t value;

	ck_assert(eeg_parse_size("512M", &value) && value == 512 << 20);
	ck_assert(eeg_parse_size(" 1.5 gib ", &value) && value == 3 << 29);
	ck_assert(eeg_parse_size("4096", &value) && value == 4096);
	ck_assert(eeg_parse_duration("30", &value) && value == 30000000000);
	ck_assert(eeg_parse_duration(".25ms", &value) && value == 250000);
	ck_assert(eeg_parse_duration("2M", &value) && value == 120000000000);
	for (size_t i = 0; i < EEG_COUNT_OF(nonsense); i++)
		ck_assert_msg(!eeg_parse_size(nonsense[i], &value) &&
				      !eeg_parse_duration(nonsense[i], &value),
			      "%s", nonsense[i]);
}
END_TEST

START_TEST(ticks_follow_their_anchors)
{
	static const struct eeg_anchor anchors[] = {
		{ 5000, 3000, 0 }, { 1000, 1000, 0 }, { 3000, 2000, 0 },
		{ 4000, 1500, 0 }, { 9000, 4000, 0 },
	};
	struct eeg_tick_scale scale = { 0 };

	for (size_t i = 0; i < EEG_COUNT_OF(anchors); i++)
		eeg_ticks_add(&scale, &anchors[i]);
	ck_assert(eeg_ticks_finish(&scale));
	ck_assert_int_eq(eeg_ticks_moment(&scale, 2000), 1500);
	ck_assert_int_eq(eeg_ticks_moment(&scale, 4000), 2500);
	ck_assert_int_eq(eeg_ticks_moment(&scale, 7000), 3500);
	ck_assert_int_eq(eeg_ticks_moment(&scale, 17000), 7000);
	eeg_list_free(&scale.anchors);
}
END_TEST

void add_format_tests(TCase *tests)
{
	tcase_add_loop_test(tests, varints_come_back_at_every_width, 0, 64);
	tcase_add_test(tests, oversized_values_and_lengths_fail_the_cursor);
	tcase_add_loop_test(tests, calls_come_back_from_any_prefix, 0, 50);
	tcase_add_test(tests, unknown_records_and_details_are_stepped_over);
	tcase_add_test(tests, sizes_and_durations_parse_as_users_type_them);
	tcase_add_test(tests, ticks_follow_their_anchors);
}
