/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/common/command.h"
#include "tools/graph/reader.h"
#include "tools/render/event.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"

/* Rendered stacks are kept for reuse up to this size in all. */
#define STACK_CACHE_BYTES (64 << 20)

enum {
	JSON = EEG_OWN_OPTION,
	STACKS
};

static const struct option options[] = {
	{ "json", no_argument, NULL, JSON },
	{ "stacks", no_argument, NULL, STACKS },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-dump",
	.help = "Usage: eeg-dump [OPTION...] [TRACE...]\n"
		"Print every event and link, in order of time.\n"
		"\n"
		"      --json          one JSON object a line, with whole "
		"stacks\n"
		"      --stacks        whole stacks in the text form too\n",
	.options = options,
	.reads_traces = true,
};

struct dumper {
	struct eeg_trace *trace;
	struct eeg_json *json; /* NULL for the text form */
	bool stacks;
	char **stack_texts; /* by site */
	size_t cached_bytes;
};

static void put_stack_json(struct dumper *dumper, eeg_ref site)
{
	eeg_ref stack = dumper->trace->sites.rows[site].stack;
	char **text = &dumper->stack_texts[site];
	size_t size = 0;
	FILE *memory;

	if (!*text && dumper->cached_bytes < STACK_CACHE_BYTES &&
	    (memory = open_memstream(text, &size))) {
		eeg_put_stack_json(&(struct eeg_json){ .out = memory }, NULL,
				   dumper->trace, stack);
		fclose(memory);
		dumper->cached_bytes += size;
	}
	if (*text)
		fputs(*text, eeg_json_member(dumper->json, "stack"));
	else
		eeg_put_stack_json(dumper->json, "stack", dumper->trace, stack);
}

static void put_event_json(struct dumper *dumper, const struct eeg_event *event)
{
	eeg_json_open_object(dumper->json, NULL);
	eeg_put_event_fields(dumper->json, dumper->trace, event);
	put_stack_json(dumper, event->site);
	eeg_json_close_object(dumper->json);
	eeg_json_end_line(dumper->json);
}

static void put_link_json(struct eeg_json *json, const struct eeg_link *link)
{
	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "kind", "link");
	eeg_json_text(json, "type", eeg_link_name(link->type));
	eeg_json_uint(json, "from", link->from.id);
	eeg_json_uint(json, "to", link->to);
	eeg_json_text(json, "evidence", eeg_evidence_name(link->evidence));
	eeg_json_close_object(json);
	eeg_json_end_line(json);
}

static void put_link(const struct eeg_link *link)
{
	printf("                         %s #%" PRIu64 " -> #%" PRIu64
	       " (%s)\n",
	       eeg_link_name(link->type), link->from.id, link->to,
	       eeg_evidence_name(link->evidence));
}

static void put_event(struct dumper *dumper, const struct eeg_event *event)
{
	const struct eeg_trace *trace = dumper->trace;
	const struct eeg_process *process =
		eeg_process_of(trace, event->thread);
	struct eeg_frame_walk walk = {
		.trace = trace, .stack = trace->sites.rows[event->site].stack
	};

	printf("%13.9f %9s  ", (double)event->ts / 1e9,
	       eeg_duration_words(event->dur).text);
	eeg_put_text(stdout, eeg_host_name(trace, process->host));
	printf(" %" PRIu64 "/%" PRIu64 "  #%" PRIu64 " ", process->pid,
	       trace->threads.rows[event->thread].tid, event->id);
	if (!eeg_kind_is_call(event->kind) &&
	    strcmp(eeg_kind_name(event->kind),
		   eeg_site_name(trace, event->site)) != 0)
		printf("%s ", eeg_kind_name(event->kind));
	eeg_put_text(stdout, eeg_site_name(trace, event->site));
	eeg_put_args(stdout, trace, event);
	if (!dumper->stacks && eeg_frame_next(&walk)) {
		fputs(" in ", stdout);
		eeg_put_text(stdout, walk.function);
	}
	putchar('\n');
	if (dumper->stacks)
		eeg_put_stack(stdout, trace, walk.stack, 8, EEG_FRAMES_MAX, 0);
}

static void dump(struct dumper *dumper)
{
	struct eeg_reader *reader =
		eeg_reader_new(dumper->trace, &command.selection);
	size_t sites = dumper->trace->sites.count;
	const struct eeg_event *event;

	dumper->stack_texts = eeg_alloc(sites, sizeof(char *));
	do {
		event = eeg_reader_next(reader);
		if (event && eeg_kind_is_shown(event->kind))
			(dumper->json ? put_event_json : put_event)(dumper,
								    event);
		eeg_for_each(link, eeg_reader_links(reader)) {
			if (dumper->json)
				put_link_json(dumper->json, link);
			else
				put_link(link);
		}
	} while (event && !ferror(stdout));
	for (size_t site = 0; site < sites; site++)
		free(dumper->stack_texts[site]);
	free(dumper->stack_texts);
	eeg_reader_free(reader);
}

int main(int argc, char **argv)
{
	struct eeg_trace trace;
	struct dumper dumper = { .trace = &trace };
	struct eeg_json json = { .out = stdout };
	bool opened;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		if (option == JSON)
			dumper.json = &json;
		dumper.stacks |= option == STACKS;
	}
	eeg_trace_init(&trace);
	opened = eeg_open_arguments(&command, &trace, argv + optind,
				    argc - optind);
	if (opened) {
		dump(&dumper);
		eeg_warn_of_diagnostics(&command, &trace);
	}
	eeg_trace_free(&trace);
	return eeg_finish(&command, opened);
}
