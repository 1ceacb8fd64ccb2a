/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stacks.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/trace/frames.h"

#define LONG_NAME 60

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool is_system_module(const char *path)
{
	static const char *const prefixes[] = {
		"libc.so",  "libc-2.",	"libm.so",    "libpthread", "libstdc++",
		"libgcc_s", "ld-linux", "linux-vdso", "libeegpre"
	};

	for (size_t i = 0; i < EEG_COUNT_OF(prefixes); i++)
		if (starts_with(eeg_leaf_name(path), prefixes[i]))
			return true;
	return false;
}

uint64_t eeg_stack_signature(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	uint64_t signature = 0;

	while (eeg_frame_next(&walk)) {
		/* Samples fall anywhere in a function that has no name. */
		const char *name = walk.named || walk.count > 1 ?
					   walk.function :
					   eeg_leaf_name(walk.module);

		signature = eeg_checksum_more(signature, name, strlen(name));
	}
	return signature;
}

static bool is_in_system(const struct eeg_trace *trace, eeg_ref stack)
{
	eeg_ref module =
		trace->places.rows[trace->stacks.rows[stack].place].module;

	return is_system_module(
		eeg_string(trace, trace->modules.rows[module].path));
}

eeg_ref eeg_trim_stack(const struct eeg_trace *trace, eeg_ref stack)
{
	while (is_in_system(trace, stack) &&
	       is_in_system(trace, trace->stacks.rows[stack].caller))
		stack = trace->stacks.rows[stack].caller;
	return stack;
}

/* A long C++ name without its parameters, which the stack still has. */
static int length_in_words(const char *function)
{
	const char *end = strrchr(function, ')');
	size_t length = strlen(function);

	for (int depth = 0; length > LONG_NAME && end && end > function;
	     end--) {
		depth += (*end == ')') - (*end == '(');
		if (!depth)
			return (int)(end - function);
	}
	return (int)length;
}

/* It may move the walk on, to a caller that has a name. */
static char *frame_words(struct eeg_frame_walk *walk)
{
	char *unnamed, *words;

	if (*walk->file)
		return eeg_format("%.*s (%s:%" PRIu64 ")",
				  length_in_words(walk->function),
				  walk->function, eeg_leaf_name(walk->file),
				  walk->line);
	unnamed = eeg_format("%.*s", length_in_words(walk->function),
			     walk->function);
	if (walk->named)
		return unnamed;
	while (!walk->named && eeg_frame_next(walk))
		continue;
	words = eeg_format(walk->named && !is_system_module(walk->module) ?
				   "%s under %s" :
				   "%s",
			   unnamed, walk->named ? walk->function : "");
	free(unnamed);
	return words;
}

static bool is_installed_script(const char *file)
{
	return strstr(file, "/site-packages/") ||
	       strstr(file, "/dist-packages/") ||
	       strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
	       *file == '<';
}

/* The script's own line, rather than a package's that it called; NULL if it has
 * no frames. */
static char *script_words(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack },
			      innermost = { 0 };

	while (eeg_frame_next(&walk)) {
		if (strcmp(walk.module, EEG_SCRIPT_MODULE) != 0 || !walk.named)
			continue;
		if (!is_installed_script(walk.file))
			return frame_words(&walk);
		innermost = innermost.trace ? innermost : walk;
	}
	return innermost.trace ? frame_words(&innermost) : NULL;
}

char *eeg_stack_words(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	char *words = script_words(trace, stack);

	if (words)
		return words;
	while (eeg_frame_next(&walk))
		if (!is_system_module(walk.module) &&
		    !starts_with(walk.file, "/usr/include/") &&
		    !starts_with(walk.function, "std::"))
			return frame_words(&walk);
	walk = (struct eeg_frame_walk){ .trace = trace, .stack = stack };
	return eeg_frame_next(&walk) ? frame_words(&walk) : NULL;
}
