/* SPDX-License-Identifier: Apache-2.0 */
#include "format/quantity.h"

#include "tests/unit/suites.h"
#include "tools/base/memory.h"

#define SECOND 1000000000ULL

struct spelling {
	const char *text;
	uint64_t value;
};

static const struct spelling sizes[] = {
	{ "64Mi", 64 << 20 },
	{ "1Gi", 1 << 30 },
	{ "1GB", 1 << 30 },
	{ "1 gb", 1 << 30 },
	{ "\t2\tKi\r\n", 2048 },
	{ "512 bytes", 512 },
	{ "1.5 Gigabytes", 3ULL << 29 },
	{ "4096\r", 4096 },
	{ "0", 0 },
};

static const struct spelling durations[] = {
	{ "30sec", 30 * SECOND },
	{ "30 seconds", 30 * SECOND },
	{ "5mins", 300 * SECOND },
	{ "2hr", 7200 * SECOND },
	{ "1h30m", 5400 * SECOND },
	{ "1h 30m", 5400 * SECOND },
	{ "1m30s", 90 * SECOND },
	{ " 1 Hour 1 min 1.5 s\r\n", 36615 * SECOND / 10 },
	{ "1s500ms", 3 * SECOND / 2 },
	{ "2\xce\xbcs", 2000 },
	{ "1w1d", 691200 * SECOND },
	{ "30\n", 30 * SECOND },
};

static const char *const unclear[] = {
	"1h30",	 "30s1m", "1m1m",  "1 2",   "1 2s",	      "1 000",
	"1,000", "1:30",  "1h-5m", "1h.5m", "1G512M",	      "1mo",
	"1 m s", "1 G B", "\r\n",  "1h m",  "99999999999h1m", "1gibs",
};

START_TEST(sizes_read_as_people_type_them)
{
	uint64_t bytes = 1;

	ck_assert(eeg_parse_size(sizes[_i].text, &bytes));
	ck_assert_uint_eq(bytes, sizes[_i].value);
}
END_TEST

START_TEST(durations_read_as_people_type_them)
{
	uint64_t ns = 1;

	ck_assert(eeg_parse_duration(durations[_i].text, &ns));
	ck_assert_uint_eq(ns, durations[_i].value);
}
END_TEST

START_TEST(an_unclear_quantity_is_refused)
{
	uint64_t value = 1;

	ck_assert(!eeg_parse_size(unclear[_i], &value));
	ck_assert(!eeg_parse_duration(unclear[_i], &value));
	ck_assert_uint_eq(value, 1);
}
END_TEST

void add_quantity_tests(TCase *tests)
{
	tcase_add_loop_test(tests, sizes_read_as_people_type_them, 0,
			    EEG_COUNT_OF(sizes));
	tcase_add_loop_test(tests, durations_read_as_people_type_them, 0,
			    EEG_COUNT_OF(durations));
	tcase_add_loop_test(tests, an_unclear_quantity_is_refused, 0,
			    EEG_COUNT_OF(unclear));
}
