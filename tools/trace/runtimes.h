/* SPDX-License-Identifier: Apache-2.0 */
/* What a trace shows of languages' runtimes. */
#ifndef EEG_TOOLS_TRACE_RUNTIMES_H
#define EEG_TOOLS_TRACE_RUNTIMES_H

#include "tools/trace/trace.h"

enum eeg_runtime {
	EEG_RUNTIME_NONE,
	EEG_RUNTIME_JAVA,
	EEG_RUNTIME_NODE,
	EEG_RUNTIME_RUBY,
	EEG_RUNTIME_PHP,
	EEG_RUNTIME_DOTNET,
	EEG_RUNTIME_ERLANG,
	EEG_RUNTIMES,
};

enum eeg_runtime eeg_runtime_in(const char *module);
/* The process's, unless the trace has frames of that language. */
enum eeg_runtime eeg_unread_runtime_of(const struct eeg_trace *trace,
				       eeg_ref process);

/* Whether the stack is a garbage collector's, or waits for one of its threads.
 */
bool eeg_is_collecting(const struct eeg_trace *trace, eeg_ref stack);

/* Go makes its own system calls, and takes no samples. Without the kernel's
 * view, nothing is known of its time. */
bool eeg_is_opaque(const struct eeg_process *process);

#endif
