/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/notes.h"

#include "tools/render/sentences.h"

const char *const eeg_note_track_names[EEG_NOTE_TRACKS] = {
	[EEG_NOTES_PATH] = "Critical path of the run",
	[EEG_NOTES_LACKS] = "What the trace lacks",
};

typedef void taker(void *context, const struct eeg_timeline_note *note);

static void give_path(const struct eeg_export *job, taker *take, void *context)
{
	struct eeg_trace *trace = job->trace;
	struct eeg_path path;
	char **names;

	eeg_find_path(&path, trace, job->selection,
		      (struct eeg_path_query){ .with_chain = true });
	names = eeg_alloc(path.causes.count + 1, sizeof(*names));
	eeg_for_each(step, &path.chain) {
		const struct eeg_cause *cause = &path.causes.items[step->cause];
		const struct eeg_process *process =
			eeg_process_of(trace, step->thread);

		if (!names[step->cause])
			names[step->cause] = eeg_cause_words(trace, cause);
		take(context,
		     &(struct eeg_timeline_note){
			     EEG_NOTES_PATH,
			     names[step->cause],
			     eeg_state_name(cause->state),
			     step->ts,
			     step->dur,
			     eeg_is_unseen(cause) ? 0 : cause->stack,
			     { { "host", EEG_VALUE_TEXT,
				 .text = eeg_host_name(trace, process->host) },
			       { "pid", .number = (int64_t)process->pid },
			       { "tid", .number = (int64_t)trace->threads
							  .rows[step->thread]
							  .tid } } });
	}
	for (size_t i = 0; i < path.causes.count; i++)
		free(names[i]);
	free(names);
	eeg_path_free(&path);
}

void eeg_give_notes(const struct eeg_export *job, taker *take, void *context)
{
	eeg_diagnostics lacks =
		eeg_find_diagnostics(job->trace, job->selection, NULL);

	eeg_for_each(lack, &lacks)
		take(context, &(struct eeg_timeline_note){
				      .track = EEG_NOTES_LACKS,
				      .name = lack->text,
				      .category = lack->kind,
				      .ts = job->selection->from_ns });
	eeg_diagnostics_free(&lacks);
	give_path(job, take, context);
}
