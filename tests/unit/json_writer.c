/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/json_writer.h"

#include <stdlib.h>

#include "tests/unit/suites.h"
#include "tools/base/memory.h"

static char *written;
static size_t written_size;

static struct eeg_json *new_writer(void)
{
	static struct eeg_json json;

	json = (struct eeg_json){ .out = eeg_open_text(&written,
						       &written_size) };
	return &json;
}

static void assert_written(struct eeg_json *json, const char *wanted)
{
	fclose(json->out);
	ck_assert_str_eq(written, wanted);
	free(written);
}

START_TEST(commas_come_only_between_members)
{
	struct eeg_json *json = new_writer();

	eeg_json_open_object(json, NULL);
	eeg_json_flag(json, "unset", false);
	eeg_json_open_array(json, "a");
	eeg_json_open_object(json, NULL);
	eeg_json_close_object(json);
	eeg_json_open_array(json, NULL);
	eeg_json_close_array(json);
	eeg_json_null(json, NULL);
	eeg_json_close_array(json);
	eeg_json_flag(json, "set", true);
	eeg_json_bool(json, "b", false);
	fputs("[1]", eeg_json_member(json, "c"));
	eeg_json_close_object(json);
	assert_written(
		json,
		"{\"a\":[{},[],null],\"set\":true,\"b\":false,\"c\":[1]}");
}
END_TEST

START_TEST(integers_are_exact_at_their_limits)
{
	struct eeg_json *json = new_writer();

	eeg_json_open_array(json, NULL);
	eeg_json_int(json, NULL, 0);
	eeg_json_int(json, NULL, -1);
	eeg_json_int(json, NULL, INT64_MIN);
	eeg_json_uint(json, NULL, UINT64_MAX);
	eeg_json_thousandths(json, NULL, 7);
	eeg_json_thousandths(json, NULL, UINT64_MAX);
	eeg_json_close_array(json);
	assert_written(json, "[0,-1,-9223372036854775808,18446744073709551615,"
			     "0.007,18446744073709551.615]");
}
END_TEST

START_TEST(unknown_numbers_are_null)
{
	struct eeg_json *json = new_writer();

	eeg_json_open_array(json, NULL);
	eeg_json_int_if(json, NULL, true, 3);
	eeg_json_int_if(json, NULL, false, 3);
	eeg_json_double_if(json, NULL, true, "%.2f", 0.5);
	eeg_json_double_if(json, NULL, false, "%.2f", 0.5);
	eeg_json_close_array(json);
	assert_written(json, "[3,null,0.50,null]");
}
END_TEST

START_TEST(keys_are_escaped_like_texts)
{
	struct eeg_json *json = new_writer();

	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "a\"\n", "\\\xff");
	eeg_json_words(json, "", NULL);
	eeg_json_close_object(json);
	assert_written(json, "{\"a\\\"\\u000a\":\"\\\\\\ufffd\",\"\":\"\"}");
}
END_TEST

START_TEST(lines_break_after_commas_and_values_at_the_top_have_none)
{
	struct eeg_json *json = new_writer();

	eeg_json_open_array(json, NULL);
	for (int i = 0; i < 2; i++) {
		eeg_json_break_line(json);
		eeg_json_int(json, NULL, i);
	}
	eeg_json_break_line(json);
	eeg_json_close_array(json);
	eeg_json_end_line(json);
	eeg_json_null(json, NULL);
	assert_written(json, "[\n0,\n1\n]\nnull");
}
END_TEST

void add_json_writer_tests(TCase *tests)
{
	tcase_add_test(tests, commas_come_only_between_members);
	tcase_add_test(tests, integers_are_exact_at_their_limits);
	tcase_add_test(tests, unknown_numbers_are_null);
	tcase_add_test(tests, keys_are_escaped_like_texts);
	tcase_add_test(
		tests,
		lines_break_after_commas_and_values_at_the_top_have_none);
}
