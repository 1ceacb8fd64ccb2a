/* SPDX-License-Identifier: Apache-2.0 */
/* Takes a file through all that the tools do with one. */
#ifndef EEG_TESTS_FUZZ_TRACE_FILE_H
#define EEG_TESTS_FUZZ_TRACE_FILE_H

#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/requests.h"
#include "tools/base/files.h"
#include "tools/merge/merge.h"
#include "tools/render/sentences.h"
#include "tools/render/show.h"
#include "tools/trace/zoom/zoom.h"

static inline void report_on(struct eeg_trace *trace)
{
	static const struct eeg_selection all;
	static FILE *nowhere;
	struct eeg_findings findings;
	struct eeg_summary summary;
	eeg_diagnostics diagnostics;

	if (!nowhere)
		nowhere = fopen("/dev/null", "w");
	eeg_summarise(&summary, trace, &all, NULL);
	eeg_find_findings(&findings, trace, &all, (struct eeg_path_query){ 0 });
	eeg_for_each(finding, &findings.all)
		free(eeg_finding_words(&findings, finding));
	diagnostics = eeg_find_diagnostics(trace, &all, &summary);
	eeg_put_hosts(nowhere, trace, 0, 20);
	for (size_t i = 0; i < summary.stacks.count && i < 4; i++)
		eeg_put_stack(
			nowhere, trace,
			trace->sites.rows[summary.stacks.items[i].site].stack,
			0, 20, 80);
	eeg_diagnostics_free(&diagnostics);
	eeg_findings_free(&findings);
	eeg_summary_free(&summary);
}

static inline void list_requests(struct eeg_trace *trace)
{
	static const struct eeg_selection all;
	struct eeg_requests requests;
	eeg_legs legs = { 0 };

	eeg_find_requests(&requests, trace, &all,
			  (struct eeg_request_query){ .batch_size = 8 });
	eeg_for_each(root, &requests.roots)
		eeg_find_legs(&legs, &requests, *root);
	eeg_list_free(&legs);
	eeg_requests_free(&requests);
}

static inline void take_shape(void *context, const struct eeg_shape *shape)
{
	const struct eeg_trace *trace = context;

	if (shape->thread >= trace->threads.count ||
	    (!shape->is_crowd && shape->site >= trace->sites.count))
		abort();
}

static inline void zoom_into(struct eeg_trace *trace)
{
	struct eeg_zoom_query query = { .to_ts = EEG_TIME_LIMIT,
					.take = take_shape,
					.context = trace };
	struct eeg_seeker seeker;
	struct eeg_zoom *zoom;

	eeg_seeker_init(&seeker, trace);
	zoom = eeg_zoom_new(&seeker);
	for (; zoom && query.budget < 200000; query.budget += 100000)
		eeg_zoom_into(zoom, &query);
	eeg_seeker_find(&seeker, 5);
	if (zoom)
		eeg_zoom_free(zoom);
	eeg_seeker_free(&seeker);
}

static inline int file_of(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("input", 0);

	if (!eeg_write_all(fd, bytes, size))
		abort();
	return fd;
}

static inline void add_input(eeg_inputs *inputs, int fd)
{
	eeg_list_add(inputs,
		     (struct eeg_input){ .file = { .name = eeg_format("input"),
						   .fd = fd } });
}

static inline void read_inputs(eeg_inputs *inputs, bool merge_again)
{
	static const struct eeg_merge_options options = { .without_symbols =
								  true };
	struct eeg_trace trace;

	eeg_trace_init(&trace);
	trace.wants_summaries = true;
	if ((merge_again ? eeg_trace_merge : eeg_trace_open)(&trace, inputs,
							     &options)) {
		report_on(&trace);
		list_requests(&trace);
		zoom_into(&trace);
	}
	eeg_trace_free(&trace);
}

#endif
