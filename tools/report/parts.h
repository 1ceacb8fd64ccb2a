/* SPDX-License-Identifier: Apache-2.0 */
/* Pieces of text and JSON that several sections print, to standard output. */
#ifndef EEG_TOOLS_REPORT_PARTS_H
#define EEG_TOOLS_REPORT_PARTS_H

#include <stdio.h>

#include "tools/render/json.h"
#include "tools/report/sections.h"

/* How many of `count` the text form shows. */
size_t eeg_shown(const struct eeg_report *report, size_t count, size_t limit);
void eeg_put_rest(int indent, size_t left_out, const char *one,
		  const char *many);

/* Takes over the text. */
void eeg_put_line(const char *lead, char *text);

/* Under a line that eeg_put_line() wrote. */
void eeg_put_frames(const struct eeg_report *report, eeg_ref stack,
		    unsigned limit);

char *eeg_function_words(const struct eeg_function *function);

void eeg_put_doubts(const struct eeg_path *path);
void eeg_put_diagnostics(const eeg_diagnostics *diagnostics);

/* Around the fields of a report. */
void eeg_begin_json(const struct eeg_report *report);
void eeg_end_json(const struct eeg_report *report,
		  const eeg_diagnostics *diagnostics);

/* In either form, with what the tables alone show the trace to lack. */
void eeg_end_section(const struct eeg_report *report);

#endif
