/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The events that might end a step. Which of them do is for the analysis to
 * say, from all of them, so that a step has one number in any window.
 *
 * No event shows a call of a model. It is a run of ops, on one thread, whose
 * stacks all come through the same call of the outermost module:
 *
 *   ops     |embedding|linear|gelu|linear|  argmax  |embedding|linear|...
 *   marks   |------- forward pass -------|          |-------------------
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/graph/build/builder.h"
#include "tools/trace/frames.h"
#include "tools/trace/stages.h"

/* What is known of a site. Any other value is the stack that called a model,
 * plus CALLED. */
enum {
	UNJUDGED,
	PLAIN,
	COMPILERS,
	CALLED,
};

static uint64_t verdict_on(struct eeg_builder *builder, eeg_ref site)
{
	uint64_t verdict = eeg_map_get(&builder->mark_sites, site);
	struct eeg_staged staged;

	if (verdict)
		return verdict;
	staged = eeg_stage_of(builder->trace,
			      builder->trace->sites.rows[site].stack);
	verdict = staged.stage == EEG_STAGE_FORWARD ? CALLED + staged.caller :
		  staged.stage == EEG_STAGE_COMPILE ? COMPILERS :
						      PLAIN;
	eeg_map_put(&builder->mark_sites, site, verdict);
	return verdict;
}

static int64_t class_of(const struct eeg_trace *trace, eeg_ref site)
{
	struct eeg_frame_walk forward = {
		.trace = trace,
		.stack = eeg_stage_of(trace, trace->sites.rows[site].stack)
				 .callee
	};

	if (!eeg_frame_next(&forward))
		return 1;
	return (uint32_t)eeg_checksum_more(
		       eeg_checksum(forward.file, strlen(forward.file)),
		       forward.function, strlen(forward.function)) |
	       1;
}

static void store(struct eeg_builder *builder, eeg_ref thread,
		  struct eeg_segment mark)
{
	mark.edges = &(struct eeg_edge){ mark.to, (uint32_t)thread,
					 .kind = EEG_EDGE_OWNER };
	mark.edge_count = 1;
	eeg_store_segment(builder->store, EEG_LAYER_MARKS,
			  eeg_owner(builder, thread), &mark);
}

static void take_op(struct eeg_builder *builder, const struct eeg_event *op)
{
	struct eeg_forward_pass *pass = &builder->threads[op->thread].forward;
	uint64_t verdict = verdict_on(builder, op->site);

	if (pass->caller && verdict != pass->caller && op->ts >= pass->to) {
		uint64_t key = (uint64_t)pass->site << 32;

		if (!eeg_map_get(&builder->mark_sites, key))
			eeg_map_put(
				&builder->mark_sites, key,
				(uint64_t)class_of(builder->trace, pass->site));
		store(builder, op->thread,
		      (struct eeg_segment){
			      pass->from, pass->to,
			      (int64_t)eeg_map_get(&builder->mark_sites, key),
			      .site = pass->site });
		pass->caller = 0;
	}
	if (verdict < CALLED)
		return;
	if (!pass->caller)
		*pass = (struct eeg_forward_pass){ verdict, op->ts, op->ts,
						   (uint32_t)op->site };
	pass->to = EEG_MAX(pass->to, op->ts + op->dur);
}

void eeg_marks_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	uint64_t call = eeg_call_at(builder, event->site);

	if (event->unfinished)
		return;
	if (call == EEG_CALL_op)
		take_op(builder, event);
	/* NCCL has a range of its own round each call. */
	else if (eeg_call_is(call, EEG_IS_COLLECTIVE) ||
		 (eeg_call_is(call, EEG_IS_RANGE | EEG_IS_GRAPH_RUN) &&
		  verdict_on(builder, event->site) != COMPILERS &&
		  strncmp(eeg_site_name(builder->trace, event->site), "nccl",
			  strlen("nccl")) != 0))
		store(builder, event->thread,
		      (struct eeg_segment){ event->ts, event->ts + event->dur,
					    .site = (uint32_t)event->site });
}
