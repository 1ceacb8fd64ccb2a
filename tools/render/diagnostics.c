/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/diagnostics.h"

#include <inttypes.h>
#include <string.h>

#include "format/process_file.h"
#include "tools/render/notes.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"
#include "tools/trace/timeline.h"

/* Further processes, hosts or modules with the same lack are only counted. */
#define NAMED_MAX 3

struct finder {
	const struct eeg_trace *trace;
	const struct eeg_selection *selection;
	eeg_diagnostics diagnostics;
	struct eeg_map images; /* that a process has, by pid, start and count */
	bool has_absences;     /* a window or a limit explains missing files */
	struct eeg_map unhooked; /* by process: a library that bypasses libc */
};

static void add(struct finder *finder, const char *kind, bool serious,
		char *text)
{
	eeg_list_add(&finder->diagnostics,
		     (struct eeg_diagnostic){ kind, text, serious });
}

/* Past NAMED_MAX of one kind, the first stands for them all. */
static void count_the_like(struct finder *finder, uint64_t found,
			   const char *one, const char *many)
{
	struct eeg_diagnostic *first;
	char *example;

	if (found <= NAMED_MAX)
		return;
	for (int i = 1; i < NAMED_MAX; i++)
		free(finder->diagnostics.items[--finder->diagnostics.count]
			     .text);
	first = eeg_list_last(&finder->diagnostics);
	example = first->text;
	first->text = eeg_format("%s The like holds for %s.", example,
				 eeg_plural_words(found - 1, one, many).text);
	free(example);
}

static const char *reason_text(uint64_t reason)
{
	static const char *const texts[] = {
		[EEG_STOP_DURATION] = "EEG_DURATION ran out",
		[EEG_STOP_MAX_SIZE] = "the file reached EEG_MAX_SIZE",
		[EEG_STOP_DISK_FULL] = "the disk was full",
		[EEG_STOP_FILE_SIZE_LIMIT] = "the file reached ulimit -f",
		[EEG_STOP_NO_MEMORY] = "address space ran short (ulimit -v)",
		[EEG_STOP_CANNOT_GROW] = "the file could not grow",
		[EEG_STOP_SECCOMP] = "of a seccomp filter",
		[EEG_STOP_NO_CLOCK] = "the program forbade reading the clock",
		[EEG_STOP_CANNOT_CREATE] = "no file could be created",
		[EEG_STOP_MAX_TOTAL] = "the folder had no more room for it "
				       "within EEG_MAX_TOTAL",
		[EEG_STOP_RESERVE] = "the disk was nearly full, and the rest "
				     "is left to the program",
		[EEG_STOP_OUT_OF_REACH] =
			"a change of user, root directory or permissions put "
			"the file out of its reach",
		[EEG_STOP_NOT_PRELOADED] =
			"LD_PRELOAD was gone from its environment",
		[EEG_STOP_TRUNCATED] = "its file was truncated",
		[EEG_STOP_OVERWRITTEN] = "its file was written over",
		[EEG_STOP_REMOVED] = "its file was removed or replaced",
		[EEG_STOP_IO_ERROR] = "its file could not be written: an I/O "
				      "error, a quota or a read-only disk",
	};

	return reason < EEG_COUNT_OF(texts) && texts[reason] ?
		       texts[reason] :
		       "of an unknown cause";
}

static char *with_error(char *text, uint64_t error)
{
	char *whole = eeg_format(error ? "%s (%s)" : "%s", text,
				 strerror((int)error));

	free(text);
	return whole;
}

static struct eeg_words moment(const struct finder *finder,
			       const struct eeg_process *process, int64_t ns)
{
	return eeg_duration_words(
		eeg_trace_time(finder->trace, process->host, ns));
}

/* Each returns what follows the process's name, or NULL. */

static char *stopped(const struct finder *finder,
		     const struct eeg_process *process)
{
	if (!process->stop_reason)
		return NULL;
	if (process->stop_reason == EEG_STOP_MOVED)
		return eeg_format("has its events in a file that was moved or "
				  "renamed while it ran; give that file too");
	return with_error(
		eeg_format("stopped recording at %s because %s",
			   moment(finder, process, process->stop_ns).text,
			   reason_text(process->stop_reason)),
		process->stop_errno);
}

static char *lost(const struct finder *finder,
		  const struct eeg_process *process)
{
	struct eeg_words count = eeg_count_words(process->lost_calls);

	(void)finder;
	if (!process->lost_calls)
		return NULL;
	if (process->stop_reason)
		return eeg_format("lost %s calls from then on", count.text);
	if (process->remarks & EEG_REMARK_SECCOMP)
		return eeg_format("lost %s calls, under its seccomp filter",
				  count.text);
	if (!process->full_reason)
		return eeg_format(
			"lost %s calls, for want of memory or in nested "
			"or forking signal handlers",
			count.text);
	return with_error(eeg_format("lost %s calls, as its threads held every "
				     "block and %s",
				     count.text,
				     reason_text(process->full_reason)),
			  process->full_errno);
}

static char *overwritten(const struct finder *finder,
			 const struct eeg_process *process)
{
	if (!process->overwritten_calls)
		return NULL;
	return with_error(
		eeg_format(
			"is complete only from %s: %s older calls were "
			"overwritten because %s",
			moment(finder, process, process->complete_from_ns).text,
			eeg_count_words(process->overwritten_calls).text,
			reason_text(process->full_reason ?
					    process->full_reason :
					    EEG_STOP_MAX_SIZE)),
		process->full_errno);
}

static char *no_end(const struct finder *finder,
		    const struct eeg_process *process)
{
	if (process->ending != EEG_ENDING_NONE || process->stop_reason ||
	    (process->remarks & EEG_REMARK_KERNEL_ONLY))
		return NULL;
	return eeg_format("recorded nothing after %s, not even its exit: it "
			  "was killed, or its file was copied or moved to "
			  "another volume while it ran",
			  moment(finder, process, process->end_ns).text);
}

static char *untraced_children(const struct finder *finder,
			       const struct eeg_process *process)
{
	(void)finder;
	if (!process->untraced_children)
		return NULL;
	return with_error(
		eeg_format("had %s, untraced because %s",
			   eeg_plural_words(process->untraced_children, "child",
					    "children")
				   .text,
			   reason_text(process->untraced_reason)),
		process->untraced_errno);
}

static char *paused(const struct finder *finder,
		    const struct eeg_process *process)
{
	(void)finder;
	return process->pauses ?
		       eeg_format("was paused by eeg-ctl %s, for %s%s",
				  eeg_plural_words(process->pauses, "time",
						   "times")
					  .text,
				  process->pauses > EEG_SWITCH_LOG / 2 - 1 ?
					  "at least " :
					  "",
				  eeg_duration_words(process->paused_ns).text) :
		       NULL;
}

static char *disabled(const struct finder *finder,
		      const struct eeg_process *process)
{
	static const char *const names[] = { EEG_FAMILY_NAMES };
	char *text = NULL;

	(void)finder;
	for (size_t i = 0; i < EEG_COUNT_OF(names); i++) {
		char *before = text;

		if (!(process->disabled & 1U << i))
			continue;
		text = eeg_format("%s%s%s",
				  before ? before : "ran with EEG_DISABLE=",
				  before ? "," : "", names[i]);
		free(before);
	}
	return text;
}

static uint64_t image_key(const struct eeg_process *process,
			  uint64_t exec_count)
{
	return process->start_jiffies << 32 ^ process->pid << 10 ^ exec_count;
}

static bool is_tool(const char *program)
{
	return !strncmp(eeg_leaf_name(program), "eeg-", strlen("eeg-"));
}

static char *untraced_image(const struct finder *finder,
			    const struct eeg_process *process)
{
	if (process->ending != EEG_ENDING_EXEC ||
	    (process->remarks &
	     (EEG_REMARK_KERNEL_ONLY | EEG_REMARK_EXEC_UNRECORDED)) ||
	    is_tool(eeg_string(finder->trace, process->exec_target)) ||
	    eeg_map_get(&finder->images,
			image_key(process, process->exec_count + 1)))
		return NULL;
	return eeg_format(
		"went on as %s, which left no trace: a static, Go or setuid "
		"program, one without LD_PRELOAD, or one that could not write "
		"to "
		"the folder",
		process->exec_target ?
			eeg_string(finder->trace, process->exec_target) :
			"another program");
}

static char *unhooked(const struct finder *finder,
		      const struct eeg_process *process)
{
	eeg_ref module =
		eeg_map_get(&finder->unhooked,
			    eeg_row_number(&finder->trace->processes, process));

	if (process->remarks & EEG_REMARK_IO_URING)
		return eeg_format("set up io_uring, whose I/O no hook can see, "
				  "but for the waits");
	if (process->remarks & EEG_REMARK_GO)
		return eeg_format(
			"holds Go code, whose locks and I/O no hook can see");
	return module ? eeg_format("loaded %s, whose I/O (io_uring or RDMA) no "
				   "hook can see",
				   eeg_leaf_name(eeg_string(
					   finder->trace,
					   finder->trace->modules.rows[module]
						   .path))) :
			NULL;
}

static char *still_running(const struct finder *finder,
			   const struct eeg_process *process)
{
	(void)finder;
	if (process->remarks & EEG_REMARK_DETACHED)
		return eeg_format("went on after eeg-record had let go of it");
	return process->ending == EEG_ENDING_STILL_RUNNING ?
		       eeg_format("was still running when its file was read") :
		       NULL;
}

static const struct process_check {
	const char *kind;
	bool serious;
	enum eeg_remark remark; /* this, with the text; or else the function */
	const char *text;
	char *(*describe)(const struct finder *, const struct eeg_process *);
} process_checks[] = {
	{ "stopped", true, .describe = stopped },
	{ "lost", true, .describe = lost },
	{ "overwritten", false, .describe = overwritten },
	{ "untraced_children", true, .describe = untraced_children },
	{ "untraced_program", false, .describe = untraced_image },
	{ "paused", false, .describe = paused },
	{ "disabled", false, .describe = disabled },
	{ "unhooked_io", false, .describe = unhooked },
	{ "running", false, .describe = still_running },
	{ "no_end", false, .describe = no_end },
	{ "delayed", false, .remark = EEG_REMARK_DELAYED,
	  .text = "recorded nothing until EEG_DELAY had passed" },
	{ "no_unwinder", true, .remark = EEG_REMARK_NO_UNWINDER,
	  .text = "could not load libunwind, so its stacks hold only the "
		  "calling function" },
	{ "seccomp", false, .remark = EEG_REMARK_SECCOMP,
	  .text = "installed a seccomp filter; after that, new stacks, threads "
		  "and sockets could not be learned" },
	{ "kernel_only", false, .remark = EEG_REMARK_KERNEL_ONLY,
	  .text = "ran without the library, so only the kernel's view of it is "
		  "here" },
	{ "attached", false, .remark = EEG_REMARK_ATTACHED,
	  .text = "was running before it was recorded, so a wait may be older "
		  "than it seems" },
	{ "hidden", true, .remark = EEG_REMARK_HIDDEN,
	  .text = "could not be looked into without ptrace, so the calls that "
		  "its threads waited in are missing" },
	{ "kernel_lost", true, .remark = EEG_REMARK_KERNEL_LOST,
	  .text = "lacks some switches or samples, which came faster than "
		  "eeg-record could read them, or did not fit" },
	{ "schedstat", false, .remark = EEG_REMARK_SCHEDSTAT,
	  .text = "has no switches or samples, since perf events were "
		  "forbidden; its waiting for a CPU comes from schedstat" },
	{ "stacks_full", false, .remark = EEG_REMARK_STACKS_FULL,
	  .text = "ran out of room for stacks, so some calls have none" },
};

static void check_processes(struct finder *finder,
			    const struct process_check *check)
{
	const struct eeg_trace *trace = finder->trace;
	uint64_t found = 0;

	eeg_for_each_row(process, &trace->processes) {
		char *text = NULL, *name;

		if (!eeg_selects_process(finder->selection, trace, process))
			continue;
		if (check->describe)
			text = check->describe(finder, process);
		else if (process->remarks & check->remark)
			text = eeg_format("%s", check->text);
		if (text && found++ < NAMED_MAX) {
			name = eeg_process_words(trace, process);
			add(finder, check->kind, check->serious,
			    eeg_format("%s %s.", name, text));
			free(name);
		}
		free(text);
	}
	count_the_like(finder, found, "more process", "more processes");
}

static void index_processes(struct finder *finder)
{
	const struct eeg_trace *trace = finder->trace;

	eeg_for_each_row(process, &trace->processes)
		eeg_map_put(&finder->images,
			    image_key(process, process->exec_count), 1);
	eeg_for_each_row(mapping, &trace->mappings) {
		const char *name = eeg_leaf_name(eeg_string(
			trace, trace->modules.rows[mapping->module].path));

		if (!strncmp(name, "liburing.", strlen("liburing.")) ||
		    !strncmp(name, "libibverbs.", strlen("libibverbs.")))
			eeg_map_put(&finder->unhooked, mapping->process,
				    mapping->module);
	}
}

/* Each process knows its folder's count, so the largest is a lower bound. */
static void check_folder(struct finder *finder)
{
	const struct eeg_process *best = finder->trace->processes.rows;

	eeg_for_each_row(process, &finder->trace->processes) {
		if (process->evicted_files > best->evicted_files)
			best = process;
		finder->has_absences |=
			process->evicted_files || process->pauses ||
			process->stop_reason == EEG_STOP_DURATION ||
			(process->remarks & EEG_REMARK_DELAYED);
	}
	if (best->evicted_files)
		add(finder, "evicted", true,
		    eeg_format(
			    "The files of %s that had ended by %s were "
			    "removed, "
			    "to keep the folder within EEG_MAX_TOTAL or the "
			    "disk from filling.",
			    eeg_plural_words(best->evicted_files, "process",
					     "processes")
				    .text,
			    eeg_trace_time(finder->trace, best->host,
					   best->evicted_until_ns) > 0 ?
				    moment(finder, best, best->evicted_until_ns)
					    .text :
				    "the start of this trace"));
}

static void check_clocks(struct finder *finder)
{
	const struct eeg_trace *trace = finder->trace;
	uint64_t unbounded = 0, conflicting = 0;

	eeg_for_each_row(host, &trace->hosts) {
		if (host->conflict_ns > 0 && conflicting++ < NAMED_MAX)
			add(finder, "clock_conflict", true,
			    eeg_format("The messages of host %s conflict by up "
				       "to %s: its clock jumped or wandered, "
				       "or a given offset is wrong. Its error "
				       "bound is not proven.",
				       eeg_string(trace, host->name),
				       eeg_duration_words(host->conflict_ns)
					       .text));
		unbounded += host->error_bound_ns < 0;
	}
	if (unbounded)
		add(finder, "clock_unbounded", false,
		    eeg_format(
			    "%s had no two-way traffic with the reference "
			    "host, even through others, so nothing bounds the "
			    "clock error there.",
			    eeg_plural_words(unbounded, "host", "hosts").text));
}

static void check_modules(struct finder *finder)
{
	uint64_t found = 0;

	eeg_for_each_row(module, &finder->trace->modules) {
		const char *path = eeg_string(finder->trace, module->path);
		bool missing = module->symbols == EEG_SYMBOLS_NO_FILE;

		if (module->symbols == EEG_SYMBOLS_RECORDED &&
		    found++ < NAMED_MAX)
			add(finder, "no_lines", false,
			    eeg_format("%s is gone or has changed, so its "
				       "functions have names but no lines (try "
				       "--sysroot).",
				       path));
		if ((missing || module->symbols == EEG_SYMBOLS_OTHER_BUILD) &&
		    *path == '/' && found++ < NAMED_MAX)
			add(finder, "no_symbols", true,
			    eeg_format(
				    "%s %s, so its functions have no names "
				    "(try --sysroot).",
				    path,
				    missing ?
					    "was not found" :
					    "is not the build that was traced "
					    "(by build id, or else date)"));
	}
	count_the_like(finder, found, "more module", "more modules");
}

static void check_traffic(struct finder *finder)
{
	static const struct {
		unsigned mismatch;
		const char *why;
	} causes[] = {
		{ EEG_MISMATCH_ACAUSAL,
		  "their two ends contradict each other" },
		{ EEG_MISMATCH_BYPASSED, "other bytes of the stream went past "
					 "the hooks" },
		{ EEG_MISMATCH_AMBIGUOUS,
		  "concurrent calls or look-alikes make the match ambiguous" },
		{ EEG_MISMATCH_NO_PEER, "the other end was not traced" },
		{ 0, "the other end did not record them: lost or unread" },
	};
	const struct eeg_trace *trace = finder->trace;
	uint64_t bytes[EEG_COUNT_OF(causes)] = { 0 };

	eeg_for_each_row(flow, &trace->flows) {
		size_t i = 0;

		while (causes[i].mismatch &&
		       !(flow->mismatches & causes[i].mismatch))
			i++;
		if (flow->bytes > flow->matched_bytes &&
		    eeg_selects_process(finder->selection, trace,
					&trace->processes.rows[flow->process]))
			bytes[i] += flow->bytes - flow->matched_bytes;
	}
	for (size_t i = 0; i < EEG_COUNT_OF(causes); i++)
		if (bytes[i])
			add(finder, "unmatched", false,
			    eeg_format("%s sent or received are unmatched: %s.",
				       eeg_size_words(bytes[i]).text,
				       causes[i].why));
}

static void check_events(struct finder *finder,
			 const struct eeg_summary *summary)
{
	if (summary->early_messages)
		add(finder, "early_messages", true,
		    eeg_format("%s to arrive before being sent.",
			       eeg_plural_words(summary->early_messages,
						"message appears",
						"messages appear")
				       .text));
	if (summary->unseen_children)
		add(finder, "unseen_children", false,
		    eeg_format(
			    "%s left no trace here: static, Go or setuid "
			    "programs, or ones without LD_PRELOAD or room in "
			    "the folder%s.",
			    eeg_plural_words(summary->unseen_children,
					     "child process", "child processes")
				    .text,
			    finder->has_absences ? "; or they ran outside the "
						   "recording window, or their "
						   "files were removed" :
						   ""));
	if (summary->folded)
		add(finder, "folded", false,
		    eeg_format("%s hot, uneventful calls were counted but not "
			       "timed (EEG_DETAIL=all records them).",
			       eeg_count_words(summary->folded).text));
	if (summary->cut_stacks)
		add(finder, "cut_stacks", false,
		    eeg_format("%s only part of a stack: made before start-up, "
			       "too deep, or under code with no unwind table.",
			       eeg_plural_words(summary->cut_stacks, "call has",
						"calls have")
				       .text));
}

static void check_whole(struct finder *finder)
{
	const struct eeg_overview *overview = eeg_overview(finder->trace);
	eeg_note_lines notes = eeg_sum_up_notes(finder->trace, 1);

	eeg_for_each(line, &notes)
		add(finder, "input", true, *line);
	eeg_list_free(&notes);
	if (overview->runs > 1 && !finder->selection->run && !overview->is_cut)
		add(finder, "runs", true,
		    eeg_format("This trace holds %" PRIu64
			       " separate runs, shown together; pick one with "
			       "--run N.",
			       overview->runs));
	if (overview->is_cut)
		add(finder, "cut", false,
		    eeg_format("This file was cut out of a larger trace."));
	if (overview->is_cut_in_time ||
	    (eeg_selection_has_window(finder->selection) &&
	     finder->trace->folds.count > 1))
		add(finder, "folded", false,
		    eeg_format("Folded calls have no times, so a window leaves "
			       "them out."));
}

static eeg_diagnostics find_all(const struct eeg_trace *trace,
				const struct eeg_selection *selection,
				const struct eeg_summary *summary)
{
	struct finder finder = { .trace = trace, .selection = selection };

	index_processes(&finder);
	check_whole(&finder);
	check_folder(&finder);
	for (size_t i = 0; i < EEG_COUNT_OF(process_checks); i++)
		check_processes(&finder, &process_checks[i]);
	eeg_find_hook_diagnostics(&finder.diagnostics, trace, selection,
				  summary ? &summary->devices : NULL);
	check_clocks(&finder);
	check_modules(&finder);
	check_traffic(&finder);
	if (summary)
		check_events(&finder, summary);
	eeg_map_free(&finder.images);
	eeg_map_free(&finder.unhooked);
	return finder.diagnostics;
}

eeg_diagnostics eeg_find_diagnostics(struct eeg_trace *trace,
				     const struct eeg_selection *selection,
				     const struct eeg_summary *summary)
{
	eeg_diagnostics diagnostics;
	struct eeg_summary own;

	if (summary)
		return find_all(trace, selection, summary);
	eeg_summarise(&own, trace, selection, NULL);
	diagnostics = find_all(trace, selection, &own);
	eeg_summary_free(&own);
	return diagnostics;
}

eeg_diagnostics
eeg_find_quick_diagnostics(const struct eeg_trace *trace,
			   const struct eeg_selection *selection)
{
	return find_all(trace, selection, NULL);
}

void eeg_diagnostics_free(eeg_diagnostics *diagnostics)
{
	eeg_for_each(lack, diagnostics)
		free(lack->text);
	eeg_list_free(diagnostics);
}
