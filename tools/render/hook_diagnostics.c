/* SPDX-License-Identifier: Apache-2.0 */
/* What the trace lacks of devices and probes. */
#include <string.h>

#include "format/process_file.h"
#include "tools/render/diagnostics.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"
#include "tools/trace/symbols/symbols.h"

/* Further subjects with the same reason are only counted. */
#define SUBJECTS_MAX 8

struct group {
	const struct eeg_notice *first;
	char *subjects;
	uint64_t count;
};

static uint64_t topic_key(uint64_t topic, eeg_ref text)
{
	return text << 8 ^ topic;
}

static void add_subject(struct group *group, const char *subject)
{
	char *before = group->subjects, *name;

	if (group->count++ >= SUBJECTS_MAX)
		return;
	name = group->first->topic == EEG_NOTICE_PROBE_REFUSED ?
		       eeg_readable_name(subject) :
		       eeg_format("%s", subject);
	group->subjects = eeg_format("%s%s%s", before ? before : "",
				     before ? ", " : "", name);
	free(before);
	free(name);
}

static struct eeg_diagnostic describe(const struct eeg_trace *trace,
				      const struct group *group)
{
	const char *reason = eeg_string(trace, group->first->reason);
	char *subjects = eeg_format(
		group->count > SUBJECTS_MAX ? "%s and %s more" : "%s",
		group->subjects,
		eeg_count_words(group->count - SUBJECTS_MAX).text);
	struct eeg_diagnostic lack = { .serious = true };

	if (group->first->topic == EEG_NOTICE_PROBE_WANTED) {
		lack.kind = "probe_unmatched";
		lack.text = eeg_format("EEG_PROBE found no function for %s: it "
				       "may be inlined, stripped, or in a "
				       "library that was never loaded.",
				       subjects);
	} else if (group->first->topic == EEG_NOTICE_PROBE_REFUSED) {
		lack.kind = "probe_refused";
		lack.text = eeg_format("EEG_PROBE refused %s: %s.", subjects,
				       reason);
	} else if (group->first->topic == EEG_NOTICE_NO_DEVICE_TIMES) {
		lack.kind = "device_times";
		lack.text = eeg_format("Times of kernels and transfers are "
				       "missing from %s: %s.",
				       subjects, reason);
	} else if (group->first->topic == EEG_NOTICE_NO_SAMPLES) {
		lack = (struct eeg_diagnostic){
			"samples",
			eeg_format("Some running time has no CPU samples: %s.",
				   reason),
			false
		};
	} else {
		lack.kind = "unhooked";
		lack.text = eeg_format("The trace leaves out %s: %s.", subjects,
				       reason);
	}
	free(subjects);
	return lack;
}

/* Without the totals, whether any process did. */
static bool has_launched(const struct eeg_trace *trace,
			 const struct eeg_devices *devices, eeg_ref process)
{
	if (devices)
		return devices->uses[process].launches;
	for (eeg_ref site = 1; site < trace->sites.count; site++)
		if (eeg_site_call(trace, site)->kind == EEG_KIND_ENQUEUE)
			return true;
	return false;
}

/* A pattern is content with a match in any process, since children inherit it.
 */
static void add_notices(eeg_diagnostics *diagnostics,
			const struct eeg_trace *trace,
			const struct eeg_selection *selection,
			const struct eeg_devices *devices)
{
	struct eeg_map said = { 0 }, indexes = { 0 };
	EEG_LIST(struct group) groups = { 0 };

	eeg_for_each_row(notice, &trace->notices)
		if (notice->topic == EEG_NOTICE_PROBE_MATCHED)
			eeg_map_put(&said,
				    topic_key(EEG_NOTICE_PROBE_WANTED,
					      notice->subject),
				    1);
	eeg_for_each_row(notice, &trace->notices) {
		uint64_t key = topic_key(
			notice->topic, notice->reason << 28 ^ notice->subject);

		if (notice->topic == EEG_NOTICE_PROBE_MATCHED ||
		    notice->topic == EEG_NOTICE_HOOKED ||
		    (notice->topic == EEG_NOTICE_NO_DEVICE_TIMES &&
		     !has_launched(trace, devices, notice->process)) ||
		    eeg_map_get(&said, key) ||
		    !eeg_selects_process(
			    selection, trace,
			    &trace->processes.rows[notice->process]))
			continue;
		eeg_map_put(&said, key, 1);
		add_subject(
			eeg_list_entry(&groups, &indexes,
				       topic_key(notice->topic, notice->reason),
				       (struct group){ .first = notice }),
			eeg_string(trace, notice->subject));
	}
	eeg_for_each(group, &groups) {
		eeg_list_add(diagnostics, describe(trace, group));
		free(group->subjects);
	}
	eeg_list_free(&groups);
	eeg_map_free(&indexes);
	eeg_map_free(&said);
}

static bool has_word_of(const struct eeg_trace *trace, const char *subject)
{
	eeg_for_each_row(notice, &trace->notices)
		if (!strcmp(eeg_string(trace, notice->subject), subject))
			return true;
	return false;
}

/* A framework was loaded, but its hook neither attached nor said why not. */
static void add_silent_frameworks(eeg_diagnostics *diagnostics,
				  const struct eeg_trace *trace,
				  const struct eeg_selection *selection)
{
	static const struct {
		const char *file, *subject;
		uint32_t family;
	} frameworks[] = {
		{ "libtorch_cpu", EEG_SUBJECT_TORCH, EEG_FAMILY_TORCH },
		{ "libtensorflow_framework", EEG_SUBJECT_TENSORFLOW,
		  EEG_FAMILY_TENSORFLOW },
	};

	for (size_t i = 0; i < EEG_COUNT_OF(frameworks); i++) {
		bool is_loaded = false;

		eeg_for_each_row(mapping, &trace->mappings) {
			const struct eeg_process *process =
				&trace->processes.rows[mapping->process];

			is_loaded |=
				!strncmp(eeg_leaf_name(eeg_string(
						 trace,
						 trace->modules
							 .rows[mapping->module]
							 .path)),
					 frameworks[i].file,
					 strlen(frameworks[i].file)) &&
				!(process->disabled & frameworks[i].family) &&
				eeg_selects_process(selection, trace, process);
		}
		if (is_loaded && !has_word_of(trace, frameworks[i].subject))
			eeg_list_add(
				diagnostics,
				(struct eeg_diagnostic){
					"unhooked",
					eeg_format(
						"The trace leaves out %s: the "
						"library was loaded, but its "
						"hook never attached.",
						frameworks[i].subject),
					true });
	}
}

enum untimed {
	CUPTI_OFF,
	NEVER_STARTED,
	UNDELIVERED,
	NEVER_RAN,
	EXPLAINED, /* by a notice */
};

static enum untimed why_untimed(const struct eeg_trace *trace, eeg_ref row,
				const struct eeg_device_use *use)
{
	const struct eeg_process *process = &trace->processes.rows[row];
	bool has_cuda = false;

	eeg_for_each_row(notice, &trace->notices)
		if (notice->process == row &&
		    notice->topic == EEG_NOTICE_NO_DEVICE_TIMES)
			return EXPLAINED;
	eeg_for_each_row(mapping, &trace->mappings)
		has_cuda |=
			mapping->process == row &&
			!strncmp(eeg_leaf_name(eeg_string(
					 trace,
					 trace->modules.rows[mapping->module]
						 .path)),
				 "libcuda", strlen("libcuda"));
	if (has_cuda && !(process->remarks & EEG_REMARK_CUPTI))
		return CUPTI_OFF;
	if (has_cuda && !use->numbered_launches)
		return NEVER_STARTED;
	return process->ending == EEG_ENDING_EXIT ? NEVER_RAN : UNDELIVERED;
}

static void add_untimed(eeg_diagnostics *diagnostics,
			const struct eeg_trace *trace,
			const struct eeg_devices *devices)
{
	static const char *const formats[EXPLAINED] = {
		[CUPTI_OFF] = "%s no device time, because CUPTI was off (set "
			      "EEG_ENABLE=cupti).",
		[NEVER_STARTED] =
			"%s no device time, because CUPTI was never started: "
			"EEG did not see cuInit succeed in that process.",
		[UNDELIVERED] = "%s no device time. The process had not "
				"exited, so that work may not have ended, or "
				"its records were still in a buffer.",
		[NEVER_RAN] =
			"%s no device time: captured into a graph, or not yet "
			"run when the window or the process ended.",
	};
	uint64_t counts[EXPLAINED + 1] = { 0 };

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		const struct eeg_device_use *use = &devices->uses[row];

		if (use->launches > use->timed_launches)
			counts[why_untimed(trace, row, use)] +=
				use->launches - use->timed_launches;
	}
	for (int why = 0; why < EXPLAINED; why++)
		if (counts[why])
			eeg_list_add(
				diagnostics,
				(struct eeg_diagnostic){
					"device_times",
					eeg_format(formats[why],
						   eeg_plural_words(
							   counts[why],
							   "launch or copy has",
							   "launches or copies "
							   "have")
							   .text),
					false });
}

void eeg_find_hook_diagnostics(eeg_diagnostics *diagnostics,
			       const struct eeg_trace *trace,
			       const struct eeg_selection *selection,
			       const struct eeg_devices *devices)
{
	add_notices(diagnostics, trace, selection, devices);
	add_silent_frameworks(diagnostics, trace, selection);
	if (devices && devices->any)
		add_untimed(diagnostics, trace, devices);
}
