/* SPDX-License-Identifier: Apache-2.0 */
#include <stdlib.h>

#include "tests/unit/suites.h"

int main(void)
{
	Suite *suite = suite_create("eeg");
	TCase *tests = tcase_create("unit");
	SRunner *runner;
	int failed;

	tcase_set_timeout(tests, 120);
	add_format_tests(tests);
	add_event_block_tests(tests);
	add_clock_tests(tests);
	add_text_tests(tests);
	add_json_writer_tests(tests);
	add_seccomp_tests(tests);
	add_plain_name_tests(tests);
	add_zoom_tests(tests);
	add_map_tests(tests);
	add_protocol_tests(tests);
	add_secret_tests(tests);
	add_quantity_tests(tests);
	suite_add_tcase(suite, tests);
	runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
