/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/runtimes.h"

#include <string.h>

#include "format/process_file.h"
#include "format/records.h"
#include "tools/trace/frames.h"

/* A name may go on with its version, but not with more letters. */
enum eeg_runtime eeg_runtime_in(const char *module)
{
	static const struct {
		const char *name;
		enum eeg_runtime runtime;
	} files[] = {
		{ "libjvm", EEG_RUNTIME_JAVA },
		{ "libnode", EEG_RUNTIME_NODE },
		{ "node", EEG_RUNTIME_NODE },
		{ "libruby", EEG_RUNTIME_RUBY },
		{ "ruby", EEG_RUNTIME_RUBY },
		{ "libphp", EEG_RUNTIME_PHP },
		{ "php", EEG_RUNTIME_PHP },
		{ "php-fpm", EEG_RUNTIME_PHP },
		{ "php-cgi", EEG_RUNTIME_PHP },
		{ "libcoreclr", EEG_RUNTIME_DOTNET },
		{ "beam.smp", EEG_RUNTIME_ERLANG },
	};
	const char *file = eeg_leaf_name(module);

	for (size_t i = 0; i < EEG_COUNT_OF(files); i++) {
		const char *rest;

		if (strncmp(file, files[i].name, strlen(files[i].name)) != 0)
			continue;
		rest = file + strlen(files[i].name);
		rest += strspn(rest, "0123456789.-");
		if (!*rest || !strncmp(rest, "so", 2))
			return files[i].runtime;
	}
	return EEG_RUNTIME_NONE;
}

enum eeg_runtime eeg_unread_runtime_of(const struct eeg_trace *trace,
				       eeg_ref process)
{
	enum eeg_runtime runtime = EEG_RUNTIME_NONE;

	eeg_for_each_row(mapping, &trace->mappings)
		if (!runtime && mapping->process == process)
			runtime = eeg_runtime_in(eeg_string(
				trace,
				trace->modules.rows[mapping->module].path));
	eeg_for_each_row(module, &trace->modules)
		if ((runtime == EEG_RUNTIME_JAVA ||
		     runtime == EEG_RUNTIME_NODE) &&
		    !strcmp(eeg_string(trace, module->path),
			    runtime == EEG_RUNTIME_JAVA ?
				    EEG_JAVA_MODULE :
				    EEG_JAVASCRIPT_MODULE))
			return EEG_RUNTIME_NONE;
	return runtime;
}

/* These are the ways in. The functions under them change with each release. */
bool eeg_is_collecting(const struct eeg_trace *trace, eeg_ref stack)
{
	static const char *const collectors[] = {
		EEG_COLLECTOR_FUNCTION,
		/* HotSpot */
		"VM_G1",
		"VM_GenCollect",
		"VM_Serial",
		"VM_Parallel",
		"VM_GC_",
		"VM_CollectFor",
		"VM_Shenandoah",
		"VM_Z",
		"GangWorker::run_task",
		"GangWorker::loop",
		"WorkerThread::run",
		"JVM_GC",
		"G1CollectedHeap::do_collection_pause",
		"ZPageAllocator::alloc_page_stall",
		/* V8 */
		"v8::internal::Heap::CollectGarbage",
		"v8::internal::Heap::PerformGarbageCollection",
		"v8::internal::IncrementalMarking::Step",
		"v8::internal::ScavengerCollector::",
		"v8::internal::ScavengerJobTask::",
		"v8::internal::ConcurrentMarking::",
		"v8::internal::PageEvacuationJob::",
		"v8::internal::PointersUpdatingJob::",
		"v8::internal::Sweeper::",
		/* Ruby */
		"gc_start",
		"rb_gc_start",
		/* Go. A stack is cut where it moves to the thread's own, so the
		 * functions that run there are needed too. */
		"runtime.GC",
		"runtime.gcStart",
		"runtime.gcBgMarkWorker",
		"runtime.gcAssistAlloc",
		"runtime.gcMark",
		"runtime.bgsweep",
		"runtime.bgscavenge",
		"runtime.sweepone",
		"runtime.(*sweepLocked).sweep",
		"runtime.wbBufFlush",
	};
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	while (eeg_frame_next(&walk)) {
		for (size_t i = 0; i < EEG_COUNT_OF(collectors); i++)
			if (*walk.function == *collectors[i] &&
			    !strncmp(walk.function, collectors[i],
				     strlen(collectors[i])) &&
			    (eeg_is_script_module(walk.module) ?
				     !i :
				     eeg_runtime_in(walk.module) ||
					     eeg_is_go_frame(&walk)))
				return true;
	}
	return false;
}

bool eeg_is_opaque(const struct eeg_process *process)
{
	return (process->remarks & (EEG_REMARK_GO | EEG_REMARK_SWITCHES |
				    EEG_REMARK_SAMPLES)) == EEG_REMARK_GO;
}
