/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/sampler.h"

#include <poll.h>
#include <unistd.h>

#include "tools/base/proc.h"
#include "tools/import/archive.h"
#include "tools/import/liveness.h"
#include "tools/top/snapshot_json.h"

#define FIRST_INTERVAL_NS 300000000

struct survey {
	eeg_inputs inputs;
	bool is_whole; /* some input cannot be followed */
	bool has_running;
};

/* A folder that is missing or empty may yet get files. */
static bool survey_paths(struct survey *survey, struct eeg_trace *trace,
			 char **paths, int count, bool once)
{
	for (int i = 0; i < count; i++) {
		bool is_archive = eeg_is_archive(paths[i]);

		if (!once && eeg_refuses_archive(trace, paths[i],
						 "eeg-top without --once"))
			return false;
		if (!eeg_unpack_inputs(trace, paths[i], &survey->inputs) &&
		    (is_archive || (access(paths[i], R_OK) &&
				    (once || !access(paths[i], F_OK)))))
			return false;
		survey->is_whole |= is_archive;
	}
	eeg_for_each(input, &survey->inputs) {
		enum eeg_file_kind kind = eeg_classify(trace, &input->file);

		if (kind == EEG_FILE_UNUSABLE && input->named)
			return false;
		survey->is_whole |= kind == EEG_FILE_MERGED && input->named;
		survey->has_running |= kind == EEG_FILE_PROCESS &&
				       eeg_file_is_live(&input->file);
	}
	free(trace->error);
	trace->error = NULL;
	return true;
}

static bool snapshot_whole(FILE *out, struct eeg_trace *trace,
			   eeg_inputs *inputs)
{
	struct eeg_snapshot snapshot = { 0 };

	if (!eeg_trace_open(trace, inputs, &(struct eeg_merge_options){ 0 }))
		return false;
	eeg_snapshot_of_trace(&snapshot, trace);
	eeg_put_snapshot(out, &snapshot, NULL);
	eeg_snapshot_free(&snapshot);
	return true;
}

/* False if the reader has gone. */
static bool rest_until(FILE *out, int64_t ts)
{
	struct pollfd reader = { .fd = fileno(out) };

	return !fflush(out) &&
	       poll(&reader, 1,
		    (int)(EEG_MAX(ts - (int64_t)eeg_now_ns(), 0) / 1000000)) <=
		       0;
}

/* The first look covers no known time, so its snapshot only starts the meter.
 */
static void catch_up(struct eeg_snapshot *snapshot,
		     struct eeg_follower *follower, struct eeg_meter *meter)
{
	char *text;
	size_t size;
	FILE *nowhere = eeg_open_text(&text, &size);

	eeg_snapshot_of_news(snapshot, follower);
	eeg_meter_turn(meter);
	eeg_put_tasks(&(struct eeg_json){ .out = nowhere }, snapshot, meter);
	fclose(nowhere);
	free(text);
}

static void follow(FILE *out, char **paths, int count,
		   const struct eeg_sampling *sampling)
{
	struct eeg_follower follower = { .paths = paths,
					 .path_count = count,
					 .wants_history =
						 sampling->wants_history };
	int64_t interval_ns = sampling->once ? sampling->interval_ns :
					       EEG_MIN(sampling->interval_ns,
						       FIRST_INTERVAL_NS);
	struct eeg_snapshot snapshot = { 0 };
	struct eeg_meter meter = { 0 };

	catch_up(&snapshot, &follower, &meter);
	while (rest_until(
		out, EEG_MAX(follower.to_ts + interval_ns,
			     (int64_t)meter.turned_ns + interval_ns / 2))) {
		eeg_snapshot_of_news(&snapshot, &follower);
		eeg_meter_turn(&meter);
		eeg_put_snapshot(out, &snapshot, &meter);
		interval_ns = sampling->interval_ns;
		if (sampling->once)
			break;
	}
	eeg_meter_free(&meter);
	eeg_snapshot_free(&snapshot);
	eeg_follower_free(&follower);
}

bool eeg_sample(FILE *out, char **paths, int count,
		const struct eeg_sampling *sampling)
{
	struct survey survey = { 0 };
	struct eeg_trace trace;
	bool done;

	eeg_trace_init(&trace);
	done = survey_paths(&survey, &trace, paths, count, sampling->once);
	if (done) {
		fputs(EEG_GREETING "\n", out);
		fflush(out);
	}
	if (done &&
	    (survey.is_whole ||
	     (sampling->once && survey.inputs.count && !survey.has_running))) {
		done = snapshot_whole(out, &trace, &survey.inputs);
	} else if (done) {
		eeg_inputs_free(&survey.inputs);
		follow(out, paths, count, sampling);
	}
	if (!done)
		eeg_warn_of_error(&trace);
	eeg_inputs_free(&survey.inputs);
	eeg_inputs_leave_thread();
	eeg_trace_free(&trace);
	return done;
}
