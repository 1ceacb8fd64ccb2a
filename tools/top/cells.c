/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/cells.h"

#include <langinfo.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/common/environment.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/top/joining.h"

#define BAR_WIDTH 8
#define HISTORY_WIDTH 12
#define NUMBER_MAX 9e18
#define SHORTEST_WAIT_NS 100000

bool eeg_has_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

char *eeg_showable(char *text)
{
	char *escaped = eeg_escape(text), *out = escaped;

	free(text);
	if (eeg_has_utf8())
		return escaped;
	for (const unsigned char *in = (unsigned char *)escaped; *in; in++)
		if (*in < 0x80 || *in >= 0xc0)
			*out++ = (char)(*in < 0x80 ? *in : '?');
	*out = '\0';
	return escaped;
}

static double share_of(const json_t *row, int activity)
{
	return eeg_number_in(json_object_get(row, "shares"),
			     eeg_activity_name(activity));
}

static char *bar_text(const json_t *row)
{
	char bar[BAR_WIDTH + 1] = "";
	size_t length = 0;
	double sum = 0;

	for (int activity = 0; activity < EEG_ACTIVITY_COUNT; activity++)
		for (sum += share_of(row, activity);
		     length < BAR_WIDTH &&
		     (double)length + 0.5 < sum * BAR_WIDTH;)
			bar[length++] = EEG_ACTIVITY_LETTERS[activity];
	return eeg_format("%s", bar);
}

char *eeg_shares_text(const json_t *row)
{
	bool is_told[EEG_ACTIVITY_COUNT] = { 0 };
	char *text;
	size_t size;
	FILE *out = eeg_open_text(&text, &size);

	for (int told = 0; told < EEG_ACTIVITY_COUNT; told++) {
		int largest = -1;

		for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
			if (!is_told[i] && share_of(row, i) >= 0.005 &&
			    (largest < 0 ||
			     share_of(row, i) > share_of(row, largest)))
				largest = i;
		if (largest < 0)
			break;
		is_told[largest] = true;
		fprintf(out, "%s%.0f%% %s", told ? ", " : "",
			100 * share_of(row, largest),
			eeg_activity_words(largest));
	}
	fclose(out);
	return text;
}

static char *awaited_text(const json_t *row)
{
	const json_t *other = json_object_get(row, "waits_for");
	const char *host = eeg_text_in(other, "host");

	/* A call that has only just begun is not waiting yet. */
	if (eeg_number_in(row, "ns") < SHORTEST_WAIT_NS)
		return eeg_format("%s", "");
	if (!json_is_object(other))
		return eeg_format("%s", eeg_text_in(row, "object"));
	return eeg_format(
		"%.0f%s%s%s%s", eeg_number_in(other, "tid"),
		json_is_true(json_object_get(other, "is_guess")) ? "?" : "",
		strcmp(host, eeg_text_in(row, "host")) ? "@" : "",
		strcmp(host, eeg_text_in(row, "host")) ? host : "",
		json_is_true(json_object_get(row, "deadlocked")) ? " DEADLOCK" :
								   "");
}

static char *tags_text(json_t *tags)
{
	const char *name, *before = "";
	json_t *value;
	char *text;
	size_t size;
	FILE *out = eeg_open_text(&text, &size);

	json_object_foreach(tags, name, value) {
		fprintf(out, "%s%s=%s", before, name, eeg_text_in(tags, name));
		before = " ";
	}
	fclose(out);
	return text;
}

static char *rate_text(double rate)
{
	if (rate >= 999500)
		return eeg_format("%.2fM", rate / 1e6);
	if (rate >= 9999.5)
		return eeg_format("%.1fk", rate / 1e3);
	return eeg_format(rate > 0 && rate < 9.95 ? "%.1f" : "%.0f", rate);
}

static char *number_text(enum eeg_format format, double number)
{
	number = EEG_MAX(0, EEG_MIN(number, NUMBER_MAX));
	if (format == EEG_FORMAT_RATE)
		return rate_text(number);
	if (format == EEG_FORMAT_BYTES)
		return eeg_format("%s", eeg_size_words((uint64_t)number).text);
	if (format == EEG_FORMAT_DURATION)
		return eeg_format("%s",
				  eeg_duration_words((int64_t)number).text);
	if (format == EEG_FORMAT_PERCENT)
		return eeg_format(number < 0.9995 ? "%.1f" : "%.0f",
				  100 * number);
	return eeg_format("%.0f", number);
}

static char *raw_text(const struct eeg_view *view,
		      const struct eeg_column *column, const json_t *row,
		      const struct eeg_pasts *pasts)
{
	json_t *value = json_object_get(row, column->field);

	if (eeg_is_numeric(column))
		return json_is_number(value) ?
			       number_text(column->format,
					   json_number_value(value)) :
			       eeg_format("-");
	switch (column->format) {
	case EEG_FORMAT_AWAITED:
		return awaited_text(row);
	case EEG_FORMAT_TAGS:
		return tags_text(value);
	case EEG_FORMAT_SHARES:
		return bar_text(row);
	case EEG_FORMAT_HISTORY:
		return pasts ? eeg_sparkline(pasts, view, row, HISTORY_WIDTH) :
			       eeg_format("%s", "");
	default:
		break;
	}
	if (column->format == EEG_FORMAT_CALL && !json_string_length(value) &&
	    *eeg_text_in(row, "last"))
		return eeg_format("(after %s)", eeg_text_in(row, "last"));
	return eeg_format("%s", eeg_text_in(row, column->field));
}

char *eeg_cell_text(const struct eeg_view *view,
		    const struct eeg_column *column, const json_t *row,
		    const struct eeg_pasts *pasts)
{
	return eeg_showable(raw_text(view, column, row, pasts));
}

char *eeg_headline(const json_t *snapshot)
{
	const json_t *processes = json_object_get(snapshot, "processes");
	double calls = 0, cpu = 0;
	char *rate, *period, *line;
	json_t *process;
	size_t index;

	json_array_foreach(processes, index, process) {
		calls += eeg_number_in(process, "calls_per_s");
		cpu += eeg_number_in(process, "cpu");
	}
	rate = rate_text(calls);
	period = number_text(EEG_FORMAT_DURATION,
			     eeg_number_in(snapshot, "interval_ns"));
	line = eeg_format("%s, %s, %s calls/s, %.0f%% CPU over %s %s",
			  eeg_plural_words(json_array_size(processes),
					   "process", "processes")
				  .text,
			  eeg_plural_words(json_array_size(json_object_get(
						   snapshot, "threads")),
					   "thread", "threads")
				  .text,
			  rate, 100 * cpu,
			  json_is_false(json_object_get(snapshot, "live")) ?
				  "the whole trace of" :
				  "the last",
			  period);
	free(rate);
	free(period);
	return line;
}

/* In the build folder the library lies beside this program, and once installed
 * the loader finds it. */
static char *library_path(void)
{
	char *path = eeg_beside_program("libeegpre.so");

	if (!access(path, R_OK))
		return path;
	free(path);
	return eeg_format("libeegpre.so");
}

char *eeg_advice(const json_t *snapshot, const char *folder)
{
	char *place = eeg_showable(eeg_format("%s", folder)),
	     *library = eeg_showable(library_path());
	bool is_named = strcmp(folder, eeg_default_folder()) != 0 &&
			!strchr(folder, ':');
	char *setting = eeg_format_if(is_named, "EEG_DIR=%s ", place);
	char *ended = eeg_format_if(eeg_number_in(snapshot, "ended") > 0,
				    "\neeg-report and eeg-view show those that "
				    "have ended (%.0f).\n",
				    eeg_number_in(snapshot, "ended"));
	char *advice =
		eeg_format("No traced program is running in %s. To start "
			   "one:\n\n    %sLD_PRELOAD=%s ./program\n%s",
			   place, setting, library, ended);

	free(place);
	free(library);
	free(setting);
	free(ended);
	return advice;
}
