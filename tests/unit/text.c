/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/text.h"

#include "tests/unit/suites.h"
#include "tools/analysis/histogram.h"
#include "tools/render/words.h"
#include "tools/trace/symbols/symbols.h"

static const char *const escapes[][3] = {
	{ "plain \"quoted\\", "plain \"quoted\\", "\"plain \\\"quoted\\\\\"" },
	{ "\033[2J\n\177", "\\x1b[2J\\x0a\\x7f",
	  "\"\\u001b[2J\\u000a\\u007f\"" },
	{ "caf\xc3\xa9", "caf\xc3\xa9", "\"caf\xc3\xa9\"" },
	{ "\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"" },
	{ "\x9b\xff\xc3", "\\x9b\\xff\\xc3", "\"\\ufffd\\ufffd\\ufffd\"" },
	{ "\xc0\x9b", "\\xc0\\x9b", "\"\\ufffd\\ufffd\"" },
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\ufffd\\ufffd\\ufffd\"" },
	{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8", "\"\\u2028\"" },
};

START_TEST(any_bytes_stay_text)
{
	char *shown = eeg_escape(escapes[_i][0]), *json = NULL;
	size_t size;
	FILE *memory = open_memstream(&json, &size);

	eeg_put_json(memory, escapes[_i][0]);
	fclose(memory);
	ck_assert_str_eq(shown, escapes[_i][1]);
	ck_assert_str_eq(json, escapes[_i][2]);
	free(shown);
	free(json);
}
END_TEST

static void assert_words(struct eeg_words words, const char *wanted)
{
	ck_assert_str_eq(words.text, wanted);
}

START_TEST(numbers_read_well_at_their_boundaries)
{
	assert_words(eeg_duration_words(999), "999 ns");
	assert_words(eeg_duration_words(-1500), "-1.50 us");
	assert_words(eeg_duration_words(999999), "1.00 ms");
	assert_words(eeg_duration_words(86400000000000), "24.0 h");
	assert_words(eeg_size_words(1023), "1023 B");
	assert_words(eeg_size_words(UINT64_MAX), "16.0 EiB");
	assert_words(eeg_count_words(1234567), "1,234,567");
	assert_words(eeg_share_words(99999, 100000), "99.9%");
}
END_TEST

START_TEST(percentiles_are_within_one_percent)
{
	struct eeg_histogram histogram = { 0 };

	for (int64_t value = 1; value <= 100000; value++)
		eeg_histogram_add(&histogram, value * 7);
	ck_assert_int_le(llabs(eeg_percentile(&histogram, 50) - 350000), 3500);
	ck_assert_int_le(llabs(eeg_percentile(&histogram, 99) - 693000), 6930);
	ck_assert_int_eq(eeg_percentile(&histogram, 100), 700000);
	eeg_histogram_free(&histogram);
}
END_TEST

static const char *const symbols[][2] = {
	{ "flush.constprop.0", "flush" },
	{ "read@@GLIBC_2.2.5", "read" },
	{ "_ZN3app4waitEi.cold", "app::wait(int)" },
	{ "_ZN3app15Pool$LT$Job$GT$3run17h0123456789abcdefE",
	  "app::Pool<Job>::run" },
	{ "_Znonsense", "_Znonsense" },
};

START_TEST(symbols_read_as_they_were_written)
{
	char *name = eeg_readable_name(symbols[_i][0]);

	ck_assert_str_eq(name, symbols[_i][1]);
	free(name);
}
END_TEST

void add_text_tests(TCase *tests)
{
	tcase_add_loop_test(tests, any_bytes_stay_text, 0,
			    EEG_COUNT_OF(escapes));
	tcase_add_test(tests, numbers_read_well_at_their_boundaries);
	tcase_add_test(tests, percentiles_are_within_one_percent);
	tcase_add_loop_test(tests, symbols_read_as_they_were_written, 0,
			    EEG_COUNT_OF(symbols));
}
