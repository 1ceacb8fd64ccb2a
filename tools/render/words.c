/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/words.h"
#include "tools/graph/graph.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tools/analysis/stacks.h"

#define LONG_NAME 60

struct eeg_words eeg_short_format(const char *format, ...)
{
	struct eeg_words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

static struct eeg_words three_digits(double value, const char *unit)
{
	struct eeg_words words;
	double size = fabs(value);

	snprintf(words.text, sizeof(words.text), "%.*f %s",
		 size < 9.995 ? 2 :
		 size < 99.95 ? 1 :
				0,
		 value, unit);
	return words;
}

struct eeg_words eeg_duration_words(int64_t ns)
{
	static const struct {
		double from_ns;
		double scale;
		const char *unit;
	} units[] = { { 7200e9, 3600e9, "h" },
		      { 600e9, 60e9, "min" },
		      { 999.5e6, 1e9, "s" },
		      { 999.5e3, 1e6, "ms" },
		      { 1000, 1e3, "us" } };
	struct eeg_words words;

	for (size_t i = 0; i < EEG_COUNT_OF(units); i++)
		if (fabs((double)ns) >= units[i].from_ns)
			return three_digits((double)ns / units[i].scale,
					    units[i].unit);
	snprintf(words.text, sizeof(words.text),
		 ns ? "%" PRId64 " ns" : "%" PRId64, ns);
	return words;
}

struct eeg_words eeg_size_words(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB",
					     "TiB", "PiB", "EiB" };
	double value = (double)bytes / 1024;
	struct eeg_words words;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(words.text, sizeof(words.text), "%" PRIu64 " B", bytes);
	return bytes < 1024 ? words : three_digits(value, units[unit]);
}

struct eeg_words eeg_count_words(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct eeg_words words = { "" };
	char *out = words.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return words;
}

struct eeg_words eeg_plural_words(uint64_t count, const char *one,
				  const char *many)
{
	struct eeg_words words;

	snprintf(words.text, sizeof(words.text), "%.26s %s",
		 eeg_count_words(count).text, count == 1 ? one : many);
	return words;
}

struct eeg_words eeg_share_words(uint64_t part, uint64_t whole)
{
	struct eeg_words words = { "-" };

	if (whole && part >= whole)
		strcpy(words.text, "100%");
	else if (whole)
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 fmin(floor(1000 * (double)part / (double)whole), 999) /
				 10);
	return words;
}

char *eeg_role_words(const struct eeg_trace *trace,
		     const struct eeg_process *process)
{
	eeg_ref row = eeg_row_number(&trace->processes, process);
	uint64_t traits =
		row < trace->lives.count ? trace->lives.rows[row].traits : 0;

	return eeg_format(process->title		 ? "%s" :
			  traits & EEG_TRAIT_IS_WORKER	 ? "%s worker" :
			  traits & EEG_TRAIT_HAS_WORKERS ? "%s master" :
							   "%s",
			  eeg_string(trace, process->title ? process->title :
							     process->name));
}

char *eeg_process_words(const struct eeg_trace *trace,
			const struct eeg_process *process)
{
	char *role = eeg_role_words(trace, process),
	     *words = eeg_format(
		     trace->hosts.count > 2 ? "%s (pid %" PRIu64 " on %s)" :
					      "%s (pid %" PRIu64 ")",
		     role, process->pid, eeg_host_name(trace, process->host));

	free(role);
	return words;
}

char *eeg_thread_words(const struct eeg_trace *trace, eeg_ref row, int64_t ts)
{
	const struct eeg_thread *thread = &trace->threads.rows[row];
	eeg_ref name = eeg_thread_name_at(trace, row, ts);
	const struct eeg_process *process =
		&trace->processes.rows[thread->process];
	char *owner = eeg_process_words(trace, process), *words;

	if (thread->tid == process->pid)
		return owner;
	words = name && name != process->name ?
			eeg_format("thread %" PRIu64 " (%s) of %s", thread->tid,
				   eeg_string(trace, name), owner) :
			eeg_format("thread %" PRIu64 " of %s", thread->tid,
				   owner);
	free(owner);
	return words;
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
	words = eeg_format(walk->named && !eeg_is_system_module(walk->module) ?
				   "%s under %s" :
				   "%s",
			   unnamed, walk->named ? walk->function : "");
	free(unnamed);
	return words;
}

char *eeg_stack_words(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk own;

	return eeg_find_own_frame(&own, trace, stack) ? frame_words(&own) :
							NULL;
}

/* The frame just inside the user's own, which is a library's. */
static bool find_callee(struct eeg_frame_walk *callee,
			const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk own;

	*callee = (struct eeg_frame_walk){ .trace = trace, .stack = stack };
	if (!eeg_find_own_frame(&own, trace, stack) || own.count < 2)
		return false;
	while (callee->count + 1 < own.count && eeg_frame_next(callee))
		continue;
	return callee->named;
}

const char *eeg_call_words(const struct eeg_trace *trace, eeg_ref site)
{
	struct eeg_frame_walk callee;

	return find_callee(&callee, trace, trace->sites.rows[site].stack) &&
			       !strcmp(callee.module, EEG_JAVA_MODULE) ?
		       callee.function :
		       eeg_site_name(trace, site);
}

/* A module's own code runs under the frame that imports it, and a program's
 * under none, or under runpy. */
char *eeg_import_words(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	const char *module = NULL, *imported = NULL, *name;

	while (eeg_frame_next(&walk)) {
		if (strcmp(walk.module, EEG_PYTHON_MODULE) != 0)
			continue;
		if (module && eeg_is_own_frame(&walk)) {
			imported = module;
			break;
		}
		module = !strcmp(walk.function, "<module>") &&
					 *walk.file != '<' ?
				 walk.file :
				 NULL;
	}
	if (!imported)
		return NULL;
	name = eeg_leaf_name(imported);
	if (strcmp(name, "__init__.py") != 0 || name == imported)
		return eeg_format("%.*s", (int)strcspn(name, "."), name);
	for (name--; name > imported && name[-1] != '/';)
		name--;
	return eeg_format("%.*s", (int)strcspn(name, "/"), name);
}

char *eeg_package_words(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk;

	return eeg_has_own_source(trace, stack) &&
			       eeg_find_package_frame(&walk, trace, stack) ?
		       frame_words(&walk) :
		       NULL;
}

static bool is_anonymous(const struct eeg_frame_walk *frame)
{
	return eeg_is_script_module(frame->module) &&
	       (!strcmp(frame->function, "<anonymous>") ||
		!strcmp(frame->function, "<lambda>") ||
		strstr(frame->function, ".lambda$"));
}

/* Moves on to the next of the user's frames that has a name. A helper that
 * sleeps is often one line, with a callback in it. */
static bool find_caller(struct eeg_frame_walk *walk, bool sleeps)
{
	const char *file = walk->file;
	uint64_t line = walk->line;

	while (eeg_frame_next(walk))
		if (*walk->file && eeg_is_own_frame(walk) &&
		    !is_anonymous(walk) &&
		    (!sleeps || walk->file != file || walk->line != line))
			return true;
	return false;
}

/* Whether other functions sleep through that line too. */
static bool is_shared(const struct eeg_trace *trace, eeg_ref site,
		      const struct eeg_frame_walk *own,
		      const struct eeg_frame_walk *caller)
{
	eeg_for_each_row(other, &trace->sites) {
		struct eeg_frame_walk walk;

		if (other->call == trace->sites.rows[site].call &&
		    eeg_find_own_frame(&walk, trace, other->stack) &&
		    walk.file == own->file && walk.line == own->line &&
		    find_caller(&walk, true) &&
		    strcmp(walk.function, caller->function) != 0)
			return true;
	}
	return false;
}

char *eeg_caller_words(const struct eeg_trace *trace, eeg_ref site,
		       eeg_ref stack, bool sleeps)
{
	struct eeg_frame_walk own, caller;

	if (!eeg_find_own_frame(&own, trace, stack) ||
	    !eeg_is_script_module(own.module) || !eeg_is_own_frame(&own))
		return NULL;
	caller = own;
	return find_caller(&caller, sleeps) &&
			       (is_anonymous(&own) ||
				(sleeps &&
				 is_shared(trace, site, &own, &caller))) ?
		       frame_words(&caller) :
		       NULL;
}
