/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which waits on a semaphore, futex or condition are really for a lock that a
 * runtime has built from one. A semaphore shows it when the thread that took it
 * posts it to a waiter; but that may be folded, so one that Python code waits
 * on directly is a lock too. For the others, the function that waits has to say
 * so.
 */
#include <string.h>

#include "tools/graph/build/objects.h"
#include "tools/trace/frames.h"

#define FRAMES_MAX 8

enum verdict {
	UNDECIDED = 1,
	IS_LOCK,
	IS_LOCK_IF_WOKEN, /* one that only times out is some queue's */
	IS_NO_LOCK,
};

static bool has_any(const char *text, const char *const *parts)
{
	while (*parts && !strstr(text, *parts))
		parts++;
	return *parts;
}

static enum verdict judge(const struct eeg_trace *trace, eeg_ref site)
{
	static const char *const lockers[] = {
		"lock_contended",	"read_contended",
		"write_contended",	"RawMutex::lock_slow",
		"Mutex::LockSlow",	"ObjectMonitor::Enter",
		"ObjectMonitor::enter", "_PyMutex_LockTimed",
		"do_mutex_lock",	NULL
	};
	static const char *const java_lockers[] = {
		"ReentrantLock$Sync.lock", "ReentrantLock.lock",
		"ReentrantLock.tryLock",   "ReentrantReadWriteLock$",
		"StampedLock.acquire",	   NULL
	};
	/* Python's conditions, queues and futures are built from its locks. */
	static const char *const builders[] = { "/threading.py", "/queue.py",
						"/concurrent/futures/",
						"/multiprocessing/", NULL };
	struct eeg_frame_walk walk = { .trace = trace,
				       .stack = trace->sites.rows[site].stack };
	enum verdict verdict = UNDECIDED;

	for (int depth = 0; eeg_frame_next(&walk); depth++) {
		if (!depth && !strcmp(walk.function, "acquire") &&
		    strstr(walk.file, "/asyncio/locks.py"))
			return IS_LOCK;
		if (!strcmp(walk.module, EEG_PYTHON_MODULE))
			return has_any(walk.file, builders) ? IS_NO_LOCK :
			       eeg_site_is(trace, site, EEG_IS_SEMAPHORE) ?
							      IS_LOCK_IF_WOKEN :
							      verdict;
		if (depth < FRAMES_MAX && has_any(walk.function, lockers))
			verdict = IS_LOCK;
		if (depth < 2 * FRAMES_MAX &&
		    !strcmp(walk.module, EEG_JAVA_MODULE) &&
		    has_any(walk.function, java_lockers))
			verdict = IS_LOCK;
	}
	return verdict;
}

static uint64_t verdict_on(struct eeg_builder *builder, eeg_ref site)
{
	struct eeg_map *verdicts = &builder->locks->verdicts;

	if (!eeg_map_get(verdicts, site))
		eeg_map_put(verdicts, site, judge(builder->trace, site));
	return eeg_map_get(verdicts, site);
}

bool eeg_awaits_lock(struct eeg_builder *builder, eeg_ref site)
{
	return verdict_on(builder, site) == IS_LOCK;
}

bool eeg_is_like_lock(struct eeg_builder *builder, const struct eeg_wait *wait)
{
	uint64_t verdict = verdict_on(builder, wait->site);

	return verdict == IS_LOCK ||
	       (verdict == IS_LOCK_IF_WOKEN && wait->waker.thread) ||
	       (verdict != IS_NO_LOCK &&
		eeg_object(builder, wait->object)->was_handed_on);
}
