/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which processes hold each end of a pipe. A reader sees the end of the file
 * only when every copy of the write end has been closed, and a writer gets room
 * from any holder of the read end.
 *
 * The recorder marks each descriptor that is made, found after an exec, copied
 * or closed. A fork copies them all.
 */
#include "format/process_file.h"
#include "tools/graph/build/builder.h"

struct descriptor {
	uint32_t channel;
	uint32_t process;
	uint16_t number;
	uint8_t ends; /* of enum eeg_pipe_end */
};

typedef EEG_LIST(struct descriptor) descriptors;

struct pipe {
	bool is_surveyed;
	eeg_ref maker; /* 0 if it was made outside the trace */
	eeg_ref maker_thread;
	struct eeg_moment closed; /* the latest of its write ends */
	eeg_ref closers[2];	  /* the first processes to close one */
};

struct eeg_pipes_state {
	struct eeg_map channels; /* by machine and inode */
	struct pipe *pipes;	 /* by channel */
	descriptors *held;	 /* by process */
	size_t process_count;
	descriptors listed; /* of all processes, by channel */
	int64_t listed_ts;
};

struct eeg_pipes_state *eeg_pipes_new(const struct eeg_trace *trace)
{
	struct eeg_pipes_state *all = eeg_alloc(1, sizeof(*all));

	all->pipes = eeg_alloc(trace->channels.count, sizeof(*all->pipes));
	all->process_count = trace->processes.count;
	all->held = eeg_alloc(all->process_count, sizeof(*all->held));
	eeg_for_each_row(channel, &trace->channels)
		if (channel->type == EEG_CHANNEL_PIPE)
			eeg_map_put(
				&all->channels,
				eeg_pair_key(channel->boot_id, channel->inode),
				eeg_row_number(&trace->channels, channel));
	return all;
}

static void close_write_end(struct pipe *pipe, eeg_ref process,
			    const struct eeg_moment *now)
{
	pipe->closed = *now;
	if (!pipe->closers[1] && pipe->closers[0] != process)
		pipe->closers[!!pipe->closers[0]] = process;
}

static void close_range_of(struct eeg_builder *builder,
			   const struct eeg_moment *now, uint64_t first,
			   uint64_t last, bool keeps)
{
	descriptors *held =
		&builder->pipes->held[eeg_owner(builder, now->thread)];

	for (size_t i = held->count; i--;) {
		if (held->items[i].number < first ||
		    held->items[i].number > last)
			continue;
		if (held->items[i].ends & EEG_PIPE_WRITES)
			close_write_end(
				&builder->pipes->pipes[held->items[i].channel],
				eeg_owner(builder, now->thread), now);
		if (!keeps)
			held->items[i] = held->items[--held->count];
	}
}

void eeg_pipes_feed(struct eeg_builder *builder, const struct eeg_event *mark)
{
	uint64_t call = eeg_call_at(builder, mark->site);
	eeg_ref process = eeg_owner(builder, mark->thread);
	descriptors *held = &builder->pipes->held[process];
	struct eeg_moment now = eeg_moment_of(mark);
	struct descriptor made = { 0 };

	if (call == EEG_CALL_pipe_held) {
		made.channel = (uint32_t)eeg_map_get(
			&builder->pipes->channels,
			eeg_pair_key(
				builder->trace->hosts
					.rows[eeg_process_of(builder->trace,
							     mark->thread)
						      ->host]
					.boot_id,
				mark->extra));
		made.ends = (uint8_t)mark->result;
		builder->pipes->pipes[made.channel].is_surveyed |=
			mark->result & EEG_PIPE_IS_SURVEYED;
		if (mark->result & EEG_PIPE_IS_NEW) {
			builder->pipes->pipes[made.channel].maker = process;
			builder->pipes->pipes[made.channel].maker_thread =
				mark->thread;
		}
	} else if (call == EEG_CALL_pipe_copied) {
		eeg_for_each(source, held)
			made = source->number == mark->extra ? *source : made;
	} else if (call != EEG_CALL_pipe_closed) {
		return;
	}
	/* The mark is not shown, so a link leads from the call before it. */
	now.id = builder->threads[mark->thread].last.id;
	now.site = builder->threads[mark->thread].last.site;
	close_range_of(builder, &now, mark->subject,
		       call == EEG_CALL_pipe_closed ? mark->extra :
						      mark->subject,
		       false);
	if (made.channel)
		eeg_list_add(held, (struct descriptor){ made.channel, 0,
							(uint16_t)mark->subject,
							made.ends });
}

void eeg_pipes_fork(struct eeg_builder *builder, eeg_ref parent, eeg_ref child)
{
	eeg_for_each(descriptor, &builder->pipes->held[parent])
		eeg_list_add(&builder->pipes->held[child], *descriptor);
}

/* A process that was killed held them after its last record too. */
void eeg_pipes_exit(struct eeg_builder *builder,
		    const struct eeg_moment *ending)
{
	close_range_of(builder, ending, 0, UINT64_MAX,
		       eeg_process_of(builder->trace, ending->thread)->ending ==
			       EEG_ENDING_NONE);
}

static int compare_channels(const void *left, const void *right)
{
	const struct descriptor *a = left, *b = right;

	return a->channel != b->channel ? EEG_ORDER(a->channel, b->channel) :
					  EEG_ORDER(a->process, b->process);
}

/* The holders as a job's end began are those that its hung waits needed. */
void eeg_pipes_list_holders(struct eeg_pipes_state *all,
			    const struct eeg_wait *wait)
{
	if (all->listed.count &&
	    wait->end - all->listed_ts <= all->listed_ts - wait->since)
		return;
	all->listed.count = 0;
	all->listed_ts = wait->is_cut_short ? wait->end : EEG_TIME_LIMIT / 2;
	for (size_t row = 1; row < all->process_count; row++) {
		eeg_for_each(descriptor, &all->held[row]) {
			descriptor->process = (uint32_t)row;
			eeg_list_add(&all->listed, *descriptor);
		}
	}
	eeg_list_add(&all->listed,
		     (struct descriptor){ .channel = UINT32_MAX });
	eeg_list_sort(&all->listed, compare_channels);
}

static const struct descriptor *first_holder(const struct eeg_pipes_state *all,
					     eeg_ref channel)
{
	size_t low = 0, high;

	for (high = all->listed.count - 1; low < high;)
		if (all->listed.items[(low + high) / 2].channel < channel)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return &all->listed.items[low];
}

/* The holder is not the last to have written, nor the reader or its own child.
 */
static bool only_inherited(const struct eeg_builder *builder,
			   const struct eeg_wait *wait, eeg_ref thread,
			   eeg_ref partner)
{
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref holder = eeg_owner(builder, thread),
		reader = eeg_owner(builder, wait->thread);

	return builder->pipes->pipes[wait->channel].maker == reader &&
	       holder != reader && holder != eeg_owner(builder, partner) &&
	       of[of[holder].first_image].parent != reader;
}

static bool holds(const struct eeg_pipes_state *all, eeg_ref channel,
		  eeg_ref process)
{
	for (const struct descriptor *held = first_holder(all, channel);
	     held->channel == channel; held++)
		if (held->process == process)
			return true;
	return false;
}

/* Which thread of a holder has to do with the waiter. If none is known to have
 * made the pipe, one that waits for a child, or on another pipe of the waiter's
 * or its parent's, is likelier than the main one. */
static eeg_ref thread_in_charge(const struct eeg_builder *builder,
				const struct pipe *pipe, eeg_ref holder,
				eeg_ref waiter)
{
	const struct eeg_kin *of = builder->kinship.of, *kin = &of[holder];
	eeg_ref found = kin->main_thread;

	if (holder == pipe->maker &&
	    !builder->threads[pipe->maker_thread].has_ended)
		return pipe->maker_thread;
	for (size_t i = 0; i < kin->thread_count; i++) {
		eeg_ref row = builder->kinship.threads[kin->first_thread + i];
		const struct eeg_wait *wait =
			&builder->pending
				 .items[builder->threads[row].in_flight];

		for (eeg_ref up = waiter; wait->channel && up && up != holder;
		     up = of[of[up].first_image].parent)
			if (holds(builder->pipes, wait->channel, up))
				return row;
		if (wait->thread && wait->kind == EEG_KIND_CHILD)
			found = row;
	}
	return found;
}

static bool await_holders(struct eeg_builder *builder, struct eeg_wait *wait,
			  eeg_ref partner)
{
	const struct pipe *pipe = &builder->pipes->pipes[wait->channel];
	unsigned end = wait->flags & EEG_SEGMENT_FOR_ROOM ? EEG_PIPE_READS :
							    EEG_PIPE_WRITES;
	eeg_ref own = eeg_owner(builder, wait->thread), last = 0;
	bool holds_own = false;

	for (const struct descriptor *held =
		     first_holder(builder->pipes, wait->channel);
	     held->channel == wait->channel; held++) {
		bool is_partner =
			partner && held->process == eeg_owner(builder, partner);

		if (!(held->ends & end) || held->process == last)
			continue;
		last = held->process;
		holds_own |= last == own;
		if (last == own && !is_partner)
			continue;
		eeg_await(builder,
			  is_partner ?
				  partner :
				  thread_in_charge(builder, pipe, last, own),
			  EEG_EDGE_AWAIT_PROCESS,
			  pipe->maker || pipe->is_surveyed ? EEG_BY_OBSERVED :
							     EEG_BY_LAST_USER);
		if (is_partner && builder->awaited.count) {
			struct eeg_edge first = *builder->awaited.items;

			*builder->awaited.items =
				*eeg_list_last(&builder->awaited);
			*eeg_list_last(&builder->awaited) = first;
		}
	}
	/* If the only other holder that we knew of has gone, it is waiting for
	 * itself. Else there may be an untraced one. */
	if (holds_own && eeg_owner(builder, partner) != own &&
	    (builder->awaited.count ||
	     (pipe->maker && end == EEG_PIPE_WRITES &&
	      pipe->closers[pipe->closers[0] == own])))
		eeg_await(builder, wait->thread, EEG_EDGE_AWAIT_PROCESS,
			  EEG_BY_OBSERVED);
	wait->flags |= builder->awaited.count ? EEG_SEGMENT_ANY : 0;
	if (builder->awaited.count && end == EEG_PIPE_WRITES &&
	    only_inherited(builder, wait, builder->awaited.items->track,
			   partner))
		wait->flags |= EEG_SEGMENT_INHERITED;
	return builder->awaited.count;
}

bool eeg_pipes_explain(struct eeg_builder *builder, struct eeg_wait *wait,
		       eeg_ref partner)
{
	const struct pipe *pipe = &builder->pipes->pipes[wait->channel];

	if (builder->trace->channels.rows[wait->channel].type !=
	    EEG_CHANNEL_PIPE)
		return false;
	if (eeg_is_open(wait)) {
		eeg_pipes_list_holders(builder->pipes, wait);
		return await_holders(builder, wait, partner);
	}
	if (!eeg_explain_by_ending(builder, wait, &pipe->closed,
				   EEG_BY_LATEST_CLOSE))
		return false;
	if (only_inherited(builder, wait, pipe->closed.thread, partner))
		wait->flags |= EEG_SEGMENT_INHERITED;
	return true;
}

void eeg_pipes_free(struct eeg_pipes_state *all)
{
	for (size_t row = 0; row < all->process_count; row++)
		eeg_list_free(&all->held[row]);
	eeg_list_free(&all->listed);
	eeg_map_free(&all->channels);
	free(all->held);
	free(all->pipes);
	free(all);
}
