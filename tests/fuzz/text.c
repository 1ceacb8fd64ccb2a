/* SPDX-License-Identifier: Apache-2.0 */
/* The parsers of plain text: sizes, durations, symbols and UTF-8. */
#include "tools/render/text.h"

#include <string.h>

#include "format/quantity.h"
#include "tests/fuzz/fuzz.h"
#include "tools/trace/symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text =
		eeg_format("%.*s", (int)size, size ? (const char *)bytes : "");
	char *escaped = eeg_escape_within(text, 20),
	     *again = eeg_escape(escaped);
	/* What is mangled goes to the C++ library, whose parser is not ours. */
	char *name = eeg_readable_name(text + strspn(text, "_"));
	uint64_t value = 0;

	if (strcmp(escaped, again) != 0 || eeg_columns(escaped) > 20 ||
	    strpbrk(escaped, "\033\n\r\a\177"))
		abort();
	if ((eeg_parse_size(text, &value) ||
	     eeg_parse_duration(text, &value)) &&
	    value >> 62)
		abort();
	free(name);
	free(again);
	free(escaped);
	free(text);
	return 0;
}
