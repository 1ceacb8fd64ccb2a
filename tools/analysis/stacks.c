/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stacks.h"

#include <string.h>

#include "format/checksum.h"
#include "format/records.h"
#include "tools/analysis/go_frames.h"
#include "tools/trace/frames.h"
#include "tools/trace/runtimes.h"

bool eeg_is_system_module(const char *path)
{
	static const char *const prefixes[] = {
		"libc.so",  "libc-2.",	"libm.so",    "libpthread", "libstdc++",
		"libgcc_s", "ld-linux", "linux-vdso", "libeegpre"
	};

	for (size_t i = 0; i < EEG_COUNT_OF(prefixes); i++)
		if (eeg_has_prefix(eeg_leaf_name(path), prefixes[i]))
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

	return eeg_is_system_module(
		eeg_string(trace, trace->modules.rows[module].path));
}

eeg_ref eeg_trim_stack(const struct eeg_trace *trace, eeg_ref stack)
{
	while (is_in_system(trace, stack) &&
	       is_in_system(trace, trace->stacks.rows[stack].caller))
		stack = trace->stacks.rows[stack].caller;
	return stack;
}

static bool is_installed_script(const char *file)
{
	return strstr(file, "/site-packages/") ||
	       strstr(file, "/dist-packages/") ||
	       strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
	       *file == '<';
}

/* By its file if that is known, and else by its namespace. */
static bool is_standard_library(const struct eeg_frame_walk *walk)
{
	static const char *const spaces[] = { "std::", "__gnu_cxx::", "core::",
					      "alloc::" };
	static const char *const folders[] = {
		"/library/std/src/", "/library/core/src/",
		"/library/alloc/src/", "/.cargo/registry/", "/include/c++/"
	};

	if (eeg_has_prefix(walk->file, "/usr/include/") ||
	    eeg_has_prefix(walk->file, "/rustc/"))
		return true;
	for (size_t i = 0; i < EEG_COUNT_OF(folders); i++)
		if (strstr(walk->file, folders[i]) ||
		    eeg_has_prefix(walk->file, folders[i] + 1))
			return true;
	/* A program may have a namespace of that name, in files of its own. */
	for (size_t i = 0; i < (*walk->file ? 1 : EEG_COUNT_OF(spaces)); i++)
		if (eeg_has_prefix(walk->function + (*walk->function == '<'),
				   spaces[i]))
			return true;
	return false;
}

static bool is_installed_library(const char *path)
{
	return ((eeg_has_prefix(path, "/usr/") ||
		 eeg_has_prefix(path, "/lib")) &&
		strstr(path, ".so")) ||
	       eeg_has_prefix(eeg_leaf_name(path), "libuv.so") ||
	       is_installed_script(path);
}

enum ownership {
	NONE,
	SYSTEM,
	LIBRARY,
	NATIVE,
	STANDARD_SCRIPT,
	PACKAGE_SCRIPT,
	COMPREHENSION, /* a part of the function that calls it */
	OWN_SCRIPT,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !eeg_has_prefix(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* Nothing tells a library's class from the program's, but its package. */
static enum ownership ownership_of_class(const char *file)
{
	static const char *const standard[] = {
		"java/",    "javax/",  "jdk/",	   "sun/",
		"com/sun/", "kotlin/", "kotlinx/", "scala/",
		"clojure/", "groovy/", NULL
	};
	static const char *const libraries[] = { "akka/",
						 "ch/qos/",
						 "com/fasterxml/",
						 "com/github/benmanes/",
						 "com/google/common/",
						 "com/google/gson/",
						 "com/google/protobuf/",
						 "com/mongodb/",
						 "com/mysql/",
						 "com/zaxxer/",
						 "io/grpc/",
						 "io/lettuce/",
						 "io/micrometer/",
						 "io/micronaut/",
						 "io/netty/",
						 "io/opentelemetry/",
						 "io/quarkus/",
						 "io/reactivex/",
						 "io/undertow/",
						 "io/vertx/",
						 "jakarta/",
						 "okhttp3/",
						 "okio/",
						 "org/apache/",
						 "org/codehaus/",
						 "org/eclipse/",
						 "org/glassfish/",
						 "org/h2/",
						 "org/hibernate/",
						 "org/jboss/",
						 "org/jooq/",
						 "org/junit/",
						 "org/mariadb/",
						 "org/postgresql/",
						 "org/slf4j/",
						 "org/springframework/",
						 "org/sqlite/",
						 "reactor/",
						 "redis/clients/",
						 "software/amazon/",
						 NULL };

	return starts_with_any(file, standard)	? STANDARD_SCRIPT :
	       starts_with_any(file, libraries) ? PACKAGE_SCRIPT :
						  OWN_SCRIPT;
}

static enum ownership ownership_of_script(const struct eeg_frame_walk *walk)
{
	if (!strcmp(walk->module, EEG_JAVA_MODULE))
		return ownership_of_class(walk->file);
	if (!strcmp(walk->module, EEG_JAVASCRIPT_MODULE))
		return eeg_has_prefix(walk->file, "node:") ? STANDARD_SCRIPT :
		       strstr(walk->file, "/node_modules/") ||
				       eeg_has_prefix(walk->file,
						      "/usr/share/nodejs/") ||
				       *walk->file == '<' ?
							     PACKAGE_SCRIPT :
							     OWN_SCRIPT;
	if (!strcmp(walk->function, EEG_COLLECTOR_FUNCTION))
		return SYSTEM;
	if (is_installed_script(walk->file))
		return PACKAGE_SCRIPT;
	return *walk->function == '<' &&
			       (strstr(walk->function, "comp>") ||
				!strcmp(walk->function, "<genexpr>")) ?
		       COMPREHENSION :
		       OWN_SCRIPT;
}

static enum ownership ownership_of(const struct eeg_frame_walk *walk)
{
	if (walk->named && eeg_is_script_module(walk->module))
		return ownership_of_script(walk);
	if (eeg_is_system_module(walk->module) || is_standard_library(walk) ||
	    eeg_is_go_itself(walk))
		return SYSTEM;
	return is_installed_library(walk->module) ||
			       eeg_runtime_in(walk->module) ||
			       eeg_is_go_dependency(walk) ?
		       LIBRARY :
		       NATIVE;
}

bool eeg_is_own_frame(const struct eeg_frame_walk *frame)
{
	return frame->named && (ownership_of(frame) == NATIVE ||
				ownership_of(frame) == OWN_SCRIPT);
}

static bool is_libc_entry(const char *function)
{
	return !strcmp(function, "__libc_start_main") ||
	       !strcmp(function, "libc_start_main_stage2") ||
	       !strcmp(function, "start_thread") ||
	       !strcmp(function, "__clone");
}

/* C reserves names that start with an underscore, but Fortran's modules have
 * them too. The rest are those of libc's in which samples often fall. */
static bool is_libc_name(const char *function)
{
	static const char *const names[] = {
		"calloc",	  "clock_gettime",
		"fprintf",	  "fread",
		"free",		  "fwrite",
		"malloc",	  "malloc_consolidate",
		"msort_with_tmp", "printf",
		"qsort",	  "qsort_r",
		"rand",		  "random",
		"read",		  "realloc",
		"snprintf",	  "sprintf",
		"sysmalloc",	  "unlink_chunk",
		"write"
	};

	for (size_t i = 0; i < EEG_COUNT_OF(names); i++)
		if (!strcmp(function, names[i]))
			return true;
	return *function == '_' && !strstr(function, "_MOD_");
}

static void take_frame(struct eeg_frame_walk *own,
		       const struct eeg_frame_walk *walk)
{
	*own = *walk;
	own->function = walk->named ? walk->function : own->unnamed;
}

/*
 * A program that holds libc's entry point is static, and holds the rest of libc
 * as well, which comes without lines. So its own frame is the first that has a
 * line; or, if it was built without any, that has none of libc's names.
 */
static void leave_static_libc(struct eeg_frame_walk *own)
{
	struct eeg_frame_walk walk = *own, best = *own;

	while (eeg_frame_next(&walk) && walk.module == own->module) {
		if (is_libc_entry(walk.function)) {
			take_frame(own, &best);
			return;
		}
		if (!*best.file && eeg_is_own_frame(&walk) &&
		    (*walk.file || is_libc_name(best.function)))
			best = walk;
	}
}

/* A forked worker still has its parent's frames, but never returns to them. */
static bool is_workers_first(const struct eeg_frame_walk *walk)
{
	return !strcmp(walk->function, "_bootstrap") &&
	       strstr(walk->file, "/multiprocessing/process.py");
}

static bool search_for_own_frame(struct eeg_frame_walk *own,
				 const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	enum ownership best = NONE;

	while (eeg_frame_next(&walk) && !(best && is_workers_first(&walk))) {
		enum ownership ownership = ownership_of(&walk);

		/* A library's name says more than a bare address in its caller.
		 */
		if (best == LIBRARY && ownership >= LIBRARY &&
				    own->named != walk.named ?
			    own->named :
			    ownership <= best)
			continue;
		best = ownership;
		take_frame(own, &walk);
		/* Native code with its source is as much the user's as a script
		 * is. */
		if (best == NATIVE && *walk.file &&
		    !strstr(eeg_leaf_name(walk.module), "python"))
			break;
	}
	if (best == NATIVE && own->named && !*own->file)
		leave_static_libc(own);
	return best;
}

/* Above these bits of a verdict is the own frame's place in the stack, from 1.
 */
enum {
	IS_JUDGED = 1,
	HAS_SOURCE = 2,
	VERDICT_BITS = 2,
};

static unsigned verdict_on(const struct eeg_trace *trace, eeg_ref stack)
{
	uint16_t unkept = 0, *verdict = stack < trace->memo.stack_count ?
						&trace->memo.own_frames[stack] :
						&unkept;
	struct eeg_frame_walk own;

	if (*verdict)
		return *verdict;
	if (!search_for_own_frame(&own, trace, stack))
		return *verdict = IS_JUDGED;
	return *verdict = (uint16_t)(IS_JUDGED |
				     (*own.file && eeg_is_own_frame(&own)) *
					     HAS_SOURCE |
				     own.count << VERDICT_BITS);
}

bool eeg_find_own_frame(struct eeg_frame_walk *own,
			const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	unsigned count = verdict_on(trace, stack) >> VERDICT_BITS;

	if (!count)
		return false;
	while (walk.count < count && eeg_frame_next(&walk))
		continue;
	take_frame(own, &walk);
	return true;
}

bool eeg_has_own_source(const struct eeg_trace *trace, eeg_ref stack)
{
	return verdict_on(trace, stack) & HAS_SOURCE;
}

bool eeg_find_package_frame(struct eeg_frame_walk *walk,
			    const struct eeg_trace *trace, eeg_ref stack)
{
	*walk = (struct eeg_frame_walk){ .trace = trace, .stack = stack };
	while (eeg_frame_next(walk))
		if (ownership_of(walk) >= PACKAGE_SCRIPT)
			return ownership_of(walk) == PACKAGE_SCRIPT;
	return false;
}

uint64_t eeg_own_frame_key(const struct eeg_trace *trace, eeg_ref stack,
			   bool with_line)
{
	struct eeg_frame_walk own;

	if (!eeg_find_own_frame(&own, trace, stack))
		return 0;
	/* Without names, nothing tells one function of a file from the next. */
	if (!own.named && !with_line)
		return (uintptr_t)own.module;
	return eeg_checksum_more((uintptr_t)own.file + with_line * own.line,
				 own.function, strlen(own.function));
}

eeg_ref eeg_own_part(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	for (; eeg_frame_next(&walk) && !is_workers_first(&walk);
	     stack = walk.stack)
		if (*walk.file && eeg_is_own_frame(&walk) &&
		    !strstr(walk.module, "libpython") &&
		    !eeg_has_prefix(eeg_leaf_name(walk.module), "python"))
			return stack;
	return 0;
}

eeg_ref eeg_own_callee(const struct eeg_trace *trace, eeg_ref stack,
		       uint64_t line)
{
	eeg_ref inner = 0;

	for (int i = 0;
	     i < EEG_FRAMES_MAX && (stack = eeg_own_part(trace, stack)); i++) {
		if (eeg_own_frame_key(trace, stack, true) == line)
			return inner;
		inner = stack;
		stack = trace->stacks.rows[stack].caller;
	}
	return 0;
}
