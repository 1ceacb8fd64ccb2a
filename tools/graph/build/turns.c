/* SPDX-License-Identifier: Apache-2.0 */
/* Each turn of a task becomes a segment, with what it had awaited. */
#include "tools/graph/build/builder.h"

void eeg_turns_store(struct eeg_builder *builder, const struct eeg_task *task,
		     int64_t to, uint16_t flags)
{
	static const uint8_t states[] = {
		[EEG_WAKER_TASK] = EEG_STATE_UNKNOWN,
		[EEG_WAKER_JOB] = EEG_STATE_UNKNOWN,
		[EEG_WAKER_TIMER] = EEG_STATE_SLEEP,
		[EEG_WAKER_INPUT] = EEG_STATE_UNTRACED,
	};
	struct eeg_edge edges[] = {
		{ task->ready_ts ? EEG_MIN(task->ready_ts, task->resumed_ts) :
				   task->resumed_ts,
		  task->loop, 0, EEG_EDGE_READY, EEG_BY_OBSERVED },
		{ task->cause.ts, task->cause.thread, task->cause.site,
		  EEG_EDGE_WAKE,
		  task->waker == EEG_WAKER_TASK ? EEG_BY_OBSERVED :
						  EEG_BY_LATEST_EVENT },
	};
	uint8_t state = states[task->waker];

	/* A child's work is the task's own, as when a middleware awaits the
	 * rest of a request. */
	if (task->waker == EEG_WAKER_TASK &&
	    eeg_awaits_lock(builder, task->awaited.site))
		flags |= EEG_SEGMENT_LIKE_LOCK;
	else if (task->waker == EEG_WAKER_TASK && task->waker_is_child)
		state = EEG_STATE_RUNNING;
	eeg_store_segment(builder->store, EEG_LAYER_TURNS, task->loop,
			  &(struct eeg_segment){
				  task->resumed_ts,
				  EEG_MAX(to, task->resumed_ts),
				  task->awaited.thread ?
					  task->resumed_ts - task->awaited.ts :
					  0,
				  edges, 1 + (task->cause.thread && state),
				  task->awaited.site, .channel = task->channel,
				  .flags = flags, .state = state });
}

void eeg_turns_observe(void *context, enum eeg_task_news news,
		       struct eeg_task *task, struct eeg_task *other,
		       const struct eeg_event *event)
{
	struct eeg_builder *builder = context;

	(void)other;
	if (news == EEG_TASK_SUSPENDED || news == EEG_TASK_ENDED)
		eeg_turns_store(builder, task, event->ts,
				news == EEG_TASK_ENDED && !task->parent_key &&
						!event->extra ?
					EEG_SEGMENT_LAST :
					0);
	if (news != EEG_TASK_RESUMED)
		return;
	eeg_track_cut(builder, event);
	if (task->cause.thread && task->waker != EEG_WAKER_INPUT)
		eeg_add_wakeup(builder, &task->cause, eeg_moment_of(event),
			       task->waker == EEG_WAKER_TASK ?
				       EEG_BY_OBSERVED :
				       EEG_BY_LATEST_EVENT);
}
