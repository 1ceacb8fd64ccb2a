/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/probe/plain_name.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit/suites.h"

static const char *const names[][2] = {
	{ "deflate", "" },
	{ "flush.isra.0", "flush" },
	{ "flush.part.0", "" },
	{ "flush.cold", "" },
	{ "_Z3fooi", "foo" },
	{ "_ZL6helperv.constprop.0", "helper" },
	{ "_Z3addIfEvPT_i", "add" },
	{ "_ZN4shop5relayEi", "shop::relay" },
	{ "_ZNK4shop4Till5totalB5cxx11Ev", "shop::Till::total" },
	{ "_ZN4shop4TillIiLi5EE4openEi", "shop::Till::open" },
	{ "_ZNSt6vectorIN1a1BESaIS1_EE9push_backERKS1_",
	  "std::vector::push_back" },
	{ "_ZN4shop4TillC2Ev", "shop::Till::Till" },
	{ "_ZN4shop4TillD0Ev", "shop::Till::~Till" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
	{ "_ZN4shop4TillplERKS0_", "" },
	{ "_ZN4shop99cut", "" },
};

START_TEST(symbols_get_the_names_that_users_type)
{
	char plain[64];

	eeg_plain_name(plain, sizeof(plain), names[_i][0]);
	ck_assert_str_eq(plain, names[_i][1]);
}
END_TEST

/* The sanitizers see any read or write that strays. */
START_TEST(any_part_of_a_symbol_fits_any_room)
{
	for (size_t length = 0; length <= strlen(names[_i][0]); length++) {
		char *symbol = strndup(names[_i][0], length), plain[12];

		eeg_plain_name(plain, sizeof(plain), symbol);
		ck_assert_uint_lt(strlen(plain), sizeof(plain));
		free(symbol);
	}
}
END_TEST

void add_plain_name_tests(TCase *tests)
{
	int count = sizeof(names) / sizeof(*names);

	tcase_add_loop_test(tests, symbols_get_the_names_that_users_type, 0,
			    count);
	tcase_add_loop_test(tests, any_part_of_a_symbol_fits_any_room, 0,
			    count);
}
