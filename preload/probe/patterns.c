/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/probe/patterns.h"

#include <fnmatch.h>
#include <string.h>

#include "preload/admission.h"
#include "preload/probe/plain_name.h"
#include "preload/settings.h"
#include "preload/text.h"

static struct pattern {
	const char *whole;
	const char *name;
	const char *file; /* NULL for any */
	bool is_glob;
	bool applies;
	bool matched;
} patterns[sizeof(eeg_settings.probes) / 2];

static size_t pattern_count;
static char parts[sizeof(eeg_settings.probes)];

bool eeg_patterns_read(void)
{
	char *rest = NULL;

	for (char *whole = strtok_r(eeg_settings.probes, ", \t\r\n", &rest);
	     whole; whole = strtok_r(NULL, ", \t\r\n", &rest)) {
		char *name = parts + (whole - eeg_settings.probes), *file;

		eeg_text_copy(name, strlen(whole) + 1, whole);
		file = strchr(name, '@');
		if (file)
			*file++ = '\0';
		patterns[pattern_count++] = (struct pattern){
			.whole = whole,
			.name = name,
			.file = file,
			.is_glob = strpbrk(name, "*?[\\"),
		};
		eeg_notice(EEG_NOTICE_PROBE_WANTED, whole, "");
	}
	return pattern_count;
}

/* "libz" names libz.so.1, but not libzstd.so.1. */
static bool names_file(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);

	return !fnmatch(pattern, name, 0) ||
	       (!strncmp(pattern, name, length) && name[length] == '.');
}

void eeg_patterns_enter_file(const char *name)
{
	for (size_t i = 0; i < pattern_count; i++)
		patterns[i].applies =
			!patterns[i].file || names_file(patterns[i].file, name);
}

static bool matches(const struct pattern *pattern, const char *name)
{
	return *name && !(pattern->is_glob ? fnmatch(pattern->name, name, 0) :
					     strcmp(pattern->name, name));
}

bool eeg_patterns_want(const char *symbol)
{
	bool wanted = false;
	char plain[512];

	eeg_plain_name(plain, sizeof(plain), symbol);
	for (struct pattern *pattern = patterns;
	     pattern < patterns + pattern_count; pattern++) {
		if (!pattern->applies ||
		    (!matches(pattern, symbol) && !matches(pattern, plain)))
			continue;
		if (!pattern->matched)
			eeg_notice(EEG_NOTICE_PROBE_MATCHED, pattern->whole,
				   "");
		wanted = pattern->matched = true;
	}
	return wanted;
}
