/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A pool's worker that waits for work which it gave to its own pool:
 *
 *   worker   idles on the queue | runs a task | posts to the queue | waits...
 *
 * Any of the pool's workers could end that wait, so it is a deadlock if they
 * are all in it. No call names a pool. Its workers are taken to be the threads
 * that were created at one site.
 */
#include <string.h>

#include "tools/graph/build/objects.h"
#include "tools/trace/frames.h"
#include "tools/trace/runtimes.h"

/* The queues of Python and Java make no call unless someone is waiting, but
 * their frames say as much. */
enum {
	IN_WORKER = 1,
	AWAITS_RESULT = 2,
	GIVES_RESULTS = 4, /* though it is no worker */
	IS_IDLE = 8,	   /* a worker in no task */
	/* A virtual machine's threads each wait on a thing of their own, so who
	 * posts to what says nothing of pools. */
	IS_IN_VM = 16,
};

static const struct {
	const char *file;
	const char *function; /* NULL for any */
	unsigned sign;
} frames[] = {
	{ "/concurrent/futures/thread.py", "_worker", IN_WORKER },
	{ "/concurrent/futures/_base.py", "result", AWAITS_RESULT },
	{ "/concurrent/futures/_base.py", "exception", AWAITS_RESULT },
	{ "/concurrent/futures/_base.py", "wait", AWAITS_RESULT },
	{ "/concurrent/futures/_base.py", "as_completed", AWAITS_RESULT },
	{ "/concurrent/futures/process.py", NULL, GIVES_RESULTS },
	{ "/asyncio/base_events.py", NULL, GIVES_RESULTS },
	{ "/multiprocessing/pool.py", "worker", IN_WORKER },
	{ "/multiprocessing/pool.py", "wait", AWAITS_RESULT },
	{ "java/util/concurrent/", "ThreadPoolExecutor.runWorker", IN_WORKER },
	{ "java/util/concurrent/", "ThreadPoolExecutor.getTask", IS_IDLE },
	{ "java/util/concurrent/", "FutureTask.get", AWAITS_RESULT },
};

static unsigned signs_at(const struct eeg_trace *trace, eeg_ref site)
{
	struct eeg_frame_walk walk = { .trace = trace,
				       .stack = trace->sites.rows[site].stack };
	unsigned signs = 0;

	for (int depth = 0; eeg_frame_next(&walk);
	     depth += eeg_is_script_module(walk.module)) {
		signs |= eeg_runtime_in(walk.module) ? IS_IN_VM : 0;
		for (size_t i = 0; i < EEG_COUNT_OF(frames); i++)
			if ((!frames[i].function ||
			     !strcmp(walk.function, frames[i].function)) &&
			    strstr(walk.file, frames[i].file))
				signs |=
					frames[i].sign |
					(frames[i].sign == IN_WORKER && !depth ?
						 IS_IDLE :
						 0);
	}
	return signs;
}

static bool are_siblings(const struct eeg_builder *builder, eeg_ref a,
			 eeg_ref b)
{
	return builder->threads[a].created_by.thread &&
	       builder->threads[b].created_by.thread &&
	       builder->threads[a].created_by.site ==
		       builder->threads[b].created_by.site;
}

static bool posted_to_own_queue(const struct eeg_builder *builder,
				const struct eeg_wait *wait)
{
	const struct eeg_object *queue = eeg_object(
					builder, builder->threads[wait->thread]
							 .posted_to),
				*awaited = eeg_object(builder, wait->object);

	return are_siblings(builder, wait->thread, queue->woken.thread) &&
	       queue->woken.site != wait->site &&
	       (awaited == queue || !awaited->release.thread ||
		are_siblings(builder, wait->thread, awaited->release.thread));
}

static void await_workers(struct eeg_builder *builder,
			  const struct eeg_wait *wait)
{
	eeg_for_each_thread(row, builder, eeg_owner(builder, wait->thread)) {
		const struct eeg_thread_state *other = &builder->threads[*row];
		unsigned signs = other->has_ended ? 0 :
						    signs_at(builder->trace,
							     other->last.site);

		if (signs & GIVES_RESULTS) {
			builder->awaited.count = 0;
			return;
		}
		/* An idle one would have taken the work, were it of this pool.
		 */
		if (!other->has_ended &&
		    ((signs & (IN_WORKER | IS_IDLE)) == IN_WORKER ||
		     are_siblings(builder, wait->thread, *row)))
			eeg_await(builder, *row, EEG_EDGE_AWAIT,
				  EEG_BY_OWN_POOL);
	}
}

bool eeg_await_own_pool(struct eeg_builder *builder, struct eeg_wait *wait)
{
	unsigned signs = signs_at(builder->trace, wait->site);

	if ((signs & ~IS_IN_VM) == (IN_WORKER | AWAITS_RESULT)) {
		await_workers(builder, wait);
	} else if (!(signs & IS_IN_VM) &&
		   !eeg_awaits_lock(builder, wait->site) &&
		   posted_to_own_queue(builder, wait)) {
		eeg_for_each_thread(row, builder,
				    eeg_owner(builder, wait->thread))
			if (!builder->threads[*row].has_ended &&
			    are_siblings(builder, wait->thread, *row))
				eeg_await(builder, *row, EEG_EDGE_AWAIT,
					  EEG_BY_OWN_POOL);
	}
	wait->flags |= builder->awaited.count ? EEG_SEGMENT_ANY : 0;
	return builder->awaited.count;
}
