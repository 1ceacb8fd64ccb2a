/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/go_frames.h"

#include <string.h>

/* A user's module need not have a dot in its name, so that cannot tell. */
static bool is_standard_root(const char *name, size_t length)
{
	static const char *const roots[] = {
		"archive",   "bufio",	 "bytes",   "cmp",	"compress",
		"container", "context",	 "crypto",  "database", "debug",
		"embed",     "encoding", "errors",  "expvar",	"flag",
		"fmt",	     "go",	 "hash",    "html",	"image",
		"index",     "internal", "io",	    "iter",	"log",
		"maps",	     "math",	 "mime",    "net",	"os",
		"path",	     "plugin",	 "reflect", "regexp",	"runtime",
		"slices",    "sort",	 "strconv", "strings",	"sync",
		"syscall",   "testing",	 "text",    "time",	"unicode",
		"unique",    "vendor",	 "weak",
	};

	for (size_t i = 0; i < EEG_COUNT_OF(roots); i++)
		if (strlen(roots[i]) == length &&
		    !strncmp(name, roots[i], length))
			return true;
	return false;
}

static bool is_cgo_glue(const char *function)
{
	static const char *const prefixes[] = { "_cgo_",       "_cgoexp_",
						"x_cgo_",      "crosscall",
						"threadentry", "runtime/cgo(" };

	for (size_t i = 0; i < EEG_COUNT_OF(prefixes); i++)
		if (!strncmp(function, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* A name is "net/http.(*conn).serve" or "sort.Slice"; or has no package, as in
 * the runtime's assembly. */
bool eeg_is_go_itself(const struct eeg_frame_walk *frame)
{
	const char *name = frame->function;
	size_t length = strcspn(name, "/([");

	if (!eeg_is_go_frame(frame))
		return is_cgo_glue(name);
	return *frame->file == '<' || !strchr(name, '.') ||
	       !strcmp(eeg_leaf_name(frame->file), "_cgo_gotypes.go") ||
	       is_standard_root(name, name[length] == '/' ? length :
							    strcspn(name, "."));
}

/* `go install` builds even the main package in the module cache. */
bool eeg_is_go_dependency(const struct eeg_frame_walk *frame)
{
	return eeg_is_go_frame(frame) &&
	       strncmp(frame->function, "main.", strlen("main.")) != 0 &&
	       (strstr(frame->file, "@v") || strstr(frame->file, "/vendor/") ||
		strstr(frame->file, "/share/gocode/"));
}
