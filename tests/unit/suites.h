/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TESTS_UNIT_SUITES_H
#define EEG_TESTS_UNIT_SUITES_H

#include <check.h>

/* Each file adds its tests. A loop test's _i is its seed or its case. */
void add_format_tests(TCase *tests);
void add_event_block_tests(TCase *tests);
void add_clock_tests(TCase *tests);
void add_text_tests(TCase *tests);
void add_json_writer_tests(TCase *tests);
void add_seccomp_tests(TCase *tests);
void add_plain_name_tests(TCase *tests);
void add_zoom_tests(TCase *tests);
void add_map_tests(TCase *tests);
void add_protocol_tests(TCase *tests);
void add_secret_tests(TCase *tests);
void add_quantity_tests(TCase *tests);

#endif
