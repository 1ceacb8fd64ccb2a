/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writes compact JSON to a stream, and owns its commas and quotes.
 *
 * Each value takes a key, which is NULL in an array or at the top. Keys and
 * texts may hold any bytes. The caller closes what it opens, and finds write
 * errors on the stream. The stream is not locked, so one thread must own it.
 */
#ifndef EEG_TOOLS_RENDER_JSON_WRITER_H
#define EEG_TOOLS_RENDER_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set ->out, and zero the rest. */
struct eeg_json {
	FILE *out;
	bool needs_comma;
	bool needs_newline;
};

void eeg_json_open_object(struct eeg_json *json, const char *key);
void eeg_json_close_object(struct eeg_json *json);
void eeg_json_open_array(struct eeg_json *json, const char *key);
void eeg_json_close_array(struct eeg_json *json);

void eeg_json_null(struct eeg_json *json, const char *key);
void eeg_json_bool(struct eeg_json *json, const char *key, bool value);
/* Writes true, or nothing at all. */
void eeg_json_flag(struct eeg_json *json, const char *key, bool is_set);

void eeg_json_text(struct eeg_json *json, const char *key, const char *text);
/* Frees the text, which may be NULL for an empty one. */
void eeg_json_words(struct eeg_json *json, const char *key, char *text);

void eeg_json_int(struct eeg_json *json, const char *key, int64_t value);
void eeg_json_uint(struct eeg_json *json, const char *key, uint64_t value);
/* 1500 is written as 1.500, and is exact where a double would not be. */
void eeg_json_thousandths(struct eeg_json *json, const char *key,
			  uint64_t value);
/* `format` is printf()'s, for this one value. */
void eeg_json_double(struct eeg_json *json, const char *key, const char *format,
		     double value);

/* These write null for a value that is not known. */
void eeg_json_int_if(struct eeg_json *json, const char *key, bool is_known,
		     int64_t value);
void eeg_json_double_if(struct eeg_json *json, const char *key, bool is_known,
			const char *format, double value);

/* For a value that is JSON already: the caller writes it to the result. */
FILE *eeg_json_member(struct eeg_json *json, const char *key);

/* The next value or closing bracket starts a line, after any comma. */
void eeg_json_break_line(struct eeg_json *json);
/* After a whole value at the top. Another may follow. */
void eeg_json_end_line(struct eeg_json *json);

#endif
