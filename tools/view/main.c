/* SPDX-License-Identifier: Apache-2.0 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/common/output.h"
#include "tools/render/words.h"
#include "tools/view/page.h"
#include "tools/view/server.h"

enum {
	PORT = EEG_OWN_OPTION,
	NO_OPEN,
	HTML
};

static const struct option options[] = {
	{ "port", required_argument, NULL, PORT },
	{ "no-open", no_argument, NULL, NO_OPEN },
	{ "html", required_argument, NULL, HTML },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-view",
	.help = "Usage: eeg-view [OPTION...] [TRACE...]\n"
		"Show a trace as a timeline in the browser. The URL is the "
		"first line printed.\n"
		"\n"
		"      --port N        listen on this port of 127.0.0.1; by "
		"default, any free one\n"
		"      --no-open       do not start a browser\n"
		"      --html FILE     write one page that needs no server, "
		"and exit\n",
	.options = options,
	.reads_traces = true,
};

struct wishes {
	unsigned port;
	bool opens_browser;
	const char *html;
	char **arguments;
	int count;
};

static bool check_window(struct eeg_trace *trace)
{
	int64_t end =
		eeg_overview(trace)->end_ns - eeg_overview(trace)->origin_ns;

	return !command.selection.from_ns || command.selection.from_ns < end ||
	       eeg_fail(trace, "--from: the trace ends at %s",
			eeg_duration_words(end).text);
}

/* Takes over the inputs. A merged file without its summaries is merged again.
 */
static bool open_scene(struct eeg_scene *scene, eeg_inputs *inputs,
		       const struct wishes *wishes)
{
	struct eeg_trace *trace = scene->trace;
	bool opened = eeg_trace_open(trace, inputs, &command.merge);

	for (int tries = 0;; tries++) {
		if (!opened ||
		    !eeg_selection_check(&command.selection, trace) ||
		    !check_window(trace))
			return eeg_warn_of_error(trace);
		if (eeg_scene_open(scene))
			return true;
		if (tries) {
			eeg_warn("the trace is too large to summarise");
			return false;
		}
		eeg_trace_free(trace);
		eeg_trace_init(trace);
		trace->wants_summaries = true;
		if (!eeg_gather_inputs(&command, trace, wishes->arguments,
				       wishes->count, inputs))
			return false;
		opened = eeg_trace_merge(trace, inputs, &command.merge);
	}
}

static bool write_page(struct eeg_viewer *viewer, struct eeg_output *output)
{
	FILE *out;

	eeg_study_update(&viewer->whole, true);
	if (viewer->whole.failure) {
		eeg_warn("%s", viewer->whole.failure);
		return false;
	}
	out = fdopen(dup(output->fd), "w");
	if (out)
		eeg_put_page(out, viewer->scene, &viewer->whole);
	return eeg_output_commit(output, out && !(ferror(out) | fclose(out)));
}

static bool view(struct eeg_trace *trace, const struct wishes *wishes)
{
	struct eeg_scene scene = { .trace = trace,
				   .selection = &command.selection,
				   .title = wishes->count ?
						    *wishes->arguments :
						    eeg_default_folder() };
	struct eeg_viewer viewer = { .scene = &scene };
	struct eeg_output output = { .fd = -1 };
	eeg_inputs inputs = { 0 };
	bool done = eeg_gather_inputs(&command, trace, wishes->arguments,
				      wishes->count, &inputs) &&
		    (!wishes->html ||
		     eeg_output_open(&output, wishes->html, &inputs)) &&
		    open_scene(&scene, &inputs, wishes);

	if (done) {
		eeg_study_start(&viewer.whole, &scene, 0, 0);
		done = wishes->html ? write_page(&viewer, &output) :
				      eeg_serve(&viewer, wishes->port,
						wishes->opens_browser);
		if (wishes->html)
			eeg_warn_of_diagnostics(&command, trace);
		eeg_viewer_free(&viewer);
		eeg_scene_close(&scene);
	}
	eeg_output_close(&output);
	eeg_inputs_free(&inputs);
	return done;
}

int main(int argc, char **argv)
{
	struct wishes wishes = { .opens_browser = true };
	struct eeg_trace trace;
	bool done;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		if (option == PORT)
			wishes.port = (unsigned)eeg_take_number(
				"--port", optarg, 0, UINT16_MAX);
		wishes.opens_browser &= option != NO_OPEN;
		wishes.html = option == HTML ? optarg : wishes.html;
	}
	if (wishes.html && !*wishes.html)
		eeg_usage_error("--html needs the name of a file");
	wishes.arguments = argv + optind;
	wishes.count = argc - optind;
	/* A file size limit then gives an error that we can report. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	eeg_trace_init(&trace);
	trace.wants_summaries = true;
	done = view(&trace, &wishes);
	eeg_trace_free(&trace);
	return eeg_finish(&command, done);
}
