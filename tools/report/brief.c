/* SPDX-License-Identifier: Apache-2.0 */
/* What follows the findings, where all must fit one screen. */
#include "tools/report/brief.h"

#include "tools/analysis/stacks.h"
#include "tools/render/show.h"
#include "tools/render/text.h"

enum {
	FUNCTIONS = 3,
	FRAMES = 3,
	LACKS = 3,
	LEAST_SHARE_DIVISOR = 20,
};

/* The one that the first finding is about; NULL if that is about no path. */
static const struct eeg_path *path_of(const struct eeg_findings *findings,
				      const char **whose)
{
	const struct eeg_finding *first = findings->all.items;

	*whose = first->blame ? "A request's" :
		 first->part  ? "The steady steps'" :
				"The run's";
	if (first->blame)
		return &first->blame->path;
	if (first->part)
		return findings->pace.count ? &findings->pace.steady.path :
					      NULL;
	return first->cause ? &findings->path : NULL;
}

/* Takes over the text. */
static void put_share(const struct eeg_path *path, int64_t ns, char *text)
{
	eeg_put_line(eeg_short_format("  %5s  ",
				      eeg_share_words((uint64_t)ns,
						      (uint64_t)path->path_ns)
					      .text)
			     .text,
		     text);
}

static void put_path(const struct eeg_report *report,
		     const struct eeg_path *path, const char *whose)
{
	struct eeg_functions functions =
		eeg_find_functions(report->trace, path);

	printf("%s critical path of %s, by function\n", whose,
	       eeg_duration_words(path->path_ns).text);
	for (size_t i = 0; i < EEG_MIN(functions.all.count, FUNCTIONS); i++) {
		const struct eeg_function *function = &functions.all.items[i];

		if (function->own_ns >= path->path_ns / LEAST_SHARE_DIVISOR)
			put_share(path, function->own_ns,
				  eeg_function_words(function));
	}
	if (functions.unseen_ns + functions.stackless_ns >=
	    path->path_ns / LEAST_SHARE_DIVISOR)
		put_share(path, functions.unseen_ns + functions.stackless_ns,
			  eeg_format("where no stack was seen"));
	eeg_list_free(&functions.all);
}

void eeg_put_evidence(const struct eeg_report *report,
		      const struct eeg_findings *findings)
{
	const struct eeg_path *path;
	const char *whose;

	if (!findings->all.count) {
		puts("There is no finding: too little was recorded.\n");
		return;
	}
	path = path_of(findings, &whose);
	if (path && path->path_ns)
		put_path(report, path, whose);
	if (findings->all.items->stack) {
		eeg_ref own =
			eeg_own_part(report->trace, findings->all.items->stack);

		puts("The first finding's stack");
		eeg_put_stack(stdout, report->trace,
			      own ? own : findings->all.items->stack, 2, FRAMES,
			      eeg_screen_width());
	}
	if (findings->all.items->stack || (path && path->path_ns))
		putchar('\n');
}

void eeg_put_chief_lacks(const eeg_diagnostics *diagnostics)
{
	size_t shown = 0;

	puts(diagnostics->count ?
		     "What the trace lacks" :
		     "The trace lacks nothing that could be detected.");
	for (int serious = 1; serious >= 0; serious--)
		eeg_for_each(lack, diagnostics)
			if (lack->serious == serious &&
			    (serious || shown < LACKS)) {
				eeg_put_paragraph(stdout, "  - ", lack->text);
				shown++;
			}
	if (shown < diagnostics->count)
		printf("  ... and %zu more (--tables)\n",
		       diagnostics->count - shown);
}
