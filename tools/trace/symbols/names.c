/* SPDX-License-Identifier: Apache-2.0 */
#include <libiberty/demangle.h>
#include <string.h>

#include "tools/trace/symbols/symbols.h"

/* The demangler recurses, and its output can be far larger than its input. */
#define MANGLED_MAX 4096

bool eeg_is_mangled(const char *symbol)
{
	return !strncmp(symbol, "_Z", 2) || !strncmp(symbol, "_R", 2);
}

char *eeg_readable_name(const char *symbol)
{
	static const char *const suffixes[] = { "@",	  ".constprop.",
						".isra.", ".part.",
						".cold",  ".lto_priv.",
						".llvm." };
	char *name = eeg_format("%s", symbol), *demangled = NULL;

	for (size_t i = 0; i < EEG_COUNT_OF(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix != name)
			*suffix = '\0';
	}
	if (eeg_is_mangled(name) && strlen(name) <= MANGLED_MAX)
		demangled = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS |
							 DMGL_TYPES);
	if (!demangled)
		return name;
	free(name);

	/* libstdc++ marks what returns a string or a list, as in
	 * "name[abi:cxx11]()". */
	for (char *tag, *end;
	     (tag = strstr(demangled, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	return demangled;
}

/* A generic function's shapes are left out, as in Go's own tracebacks. */
char *eeg_readable_go_name(const char *symbol)
{
	const char *open = strchr(symbol, '['), *close = strrchr(symbol, ']');

	if (!open || !close || close < open)
		return eeg_format("%s", symbol);
	return eeg_format("%.*s[...%s", (int)(open - symbol), symbol, close);
}
