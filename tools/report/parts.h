/* SPDX-License-Identifier: Apache-2.0 */
/* Pieces of text and JSON that several sections print, to standard output. */
#ifndef EEG_TOOLS_REPORT_PARTS_H
#define EEG_TOOLS_REPORT_PARTS_H

#include <stdio.h>

#include "tools/analysis/histogram.h"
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

void eeg_put_lacks(const eeg_lacks *lacks);

/* `before` is a comma, a brace or nothing. */
void eeg_put_field(const char *before, const char *name, const char *text);

/* Opens the object at this place in a list, with its host and pid. */
void eeg_begin_with_process(size_t index, const struct eeg_trace *trace,
			    eeg_ref process);

void eeg_begin_with_thread(size_t index, const struct eeg_trace *trace,
			   eeg_ref thread);

/* Further fields. */
void eeg_put_stack_field(const struct eeg_trace *trace, const char *name,
			 eeg_ref stack);
void eeg_put_lacks_field(const char *name, const eeg_lacks *lacks);

/* Three more fields, such as "delay_p50_ns"; null if there are no values. */
void eeg_put_percentiles(const char *prefix,
			 const struct eeg_histogram *histogram);

/* The last field, and the end of the report. */
void eeg_end_json(const eeg_lacks *lacks);

/* In either form, with what the tables alone show the trace to lack. */
void eeg_end_section(const struct eeg_report *report);

#endif
