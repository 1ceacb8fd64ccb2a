/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "tools/trace/symbols/symbols.h"

/* The demangler recurses, and its output can be far larger than its input. */
#define MANGLED_MAX 4096

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

/* Rust's older mangling is C++'s, with a hash and escapes of its own. */
static void tidy_rust(char *name)
{
	static const char *const escapes[][2] = {
		{ "$LT$", "<" },  { "$GT$", ">" },  { "$RF$", "&" },
		{ "$BP$", "*" },  { "$LP$", "(" },  { "$RP$", ")" },
		{ "$C$", "," },	  { "$u20$", " " }, { "$u5b$", "[" },
		{ "$u5d$", "]" }, { "$u7b$", "{" }, { "$u7d$", "}" },
		{ "..", "::" },
	};
	size_t length = strlen(name), hash = strlen("::h") + 16;
	char *out = name;

	if (length <= hash || strncmp(name + length - hash, "::h", 3) != 0 ||
	    strspn(name + length - 16, "0123456789abcdef") != 16)
		return;
	name[length - hash] = '\0';
	for (const char *in = name; *in;) {
		size_t i = 0;

		in += !strncmp(in, "_$LT$", 5);
		while (i < EEG_COUNT_OF(escapes) &&
		       strncmp(in, escapes[i][0], strlen(escapes[i][0])) != 0)
			i++;
		if (i == EEG_COUNT_OF(escapes)) {
			*out++ = *in++;
			continue;
		}
		in += strlen(escapes[i][0]);
		out = mempcpy(out, escapes[i][1], strlen(escapes[i][1]));
	}
	*out = '\0';
}

char *eeg_readable_name(const char *symbol)
{
	static const char *const suffixes[] = { "@",	  ".constprop.",
						".isra.", ".part.",
						".cold",  ".lto_priv.",
						".llvm." };
	char *name = eeg_format("%s", symbol), *demangled = NULL;
	int status;

	for (size_t i = 0; i < EEG_COUNT_OF(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix != name)
			*suffix = '\0';
	}
	if (!strncmp(name, "_Z", 2) && strlen(name) <= MANGLED_MAX)
		demangled = __cxa_demangle(name, NULL, NULL, &status);
	if (!demangled)
		return name;
	free(name);
	tidy_rust(demangled);
	return demangled;
}
