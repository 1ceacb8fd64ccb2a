/* SPDX-License-Identifier: Apache-2.0 */
/* Folded stacks, as flamegraph.pl reads them: "program;outer;inner;call
 * nanoseconds". */
#include <inttypes.h>
#include <string.h>

#include "tools/export/weights.h"
#include "tools/render/text.h"
#include "tools/trace/frames.h"

struct line {
	char *stack;
	int64_t ns;
};

/* Takes over `inner`, which may be NULL. */
static char *with_caller(const char *caller, char *inner)
{
	char *name = eeg_escape(*caller ? caller : "?"), *stack;

	for (char *separator = name; (separator = strchr(separator, ';'));)
		*separator = ':';
	stack = eeg_format(inner ? "%s;%s" : "%s", name, inner);
	free(name);
	free(inner);
	return stack;
}

static char *stack_of(const struct eeg_export *job,
		      const struct eeg_weighed_site *site)
{
	struct eeg_frame_walk walk = {
		.trace = job->trace,
		.stack = job->trace->sites.rows[site->site].stack
	};
	char *stack = eeg_weight_has_call(job->weight) ?
			      with_caller(eeg_site_name(job->trace, site->site),
					  NULL) :
			      NULL;

	while (eeg_frame_next(&walk))
		stack = with_caller(walk.function, stack);
	return with_caller(
		eeg_string(job->trace,
			   job->trace->processes.rows[site->process].name),
		stack);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->stack,
		      ((const struct line *)right)->stack);
}

bool eeg_export_folded(const struct eeg_export *job)
{
	eeg_weighed_sites sites = eeg_weigh_sites(job);
	EEG_LIST(struct line) lines = { 0 };

	eeg_for_each(site, &sites)
		if (site->ns)
			eeg_list_add(&lines, (struct line){ stack_of(job, site),
							    site->ns });
	eeg_list_sort(&lines, compare_lines);
	eeg_for_each(line, &lines) {
		if (line < eeg_list_last(&lines) &&
		    !compare_lines(line, line + 1))
			line[1].ns += line->ns;
		else
			fprintf(job->out, "%s %" PRId64 "\n", line->stack,
				line->ns);
		free(line->stack);
	}
	eeg_list_free(&lines);
	eeg_list_free(&sites);
	return true;
}
