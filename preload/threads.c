/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/threads.h"

#include <signal.h>
#include <string.h>

#include "preload/memory.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/sampler.h"

#define MAX_WRITERS 65536
/* The kernel's signal frame is larger than this. */
#define SAME_FRAME_BYTES 512

static struct slot {
	uint64_t owner; /* the thread's serial and tid; 0 until it is set up */
	struct eeg_writer *writer;
	bool exiting;
} slots[MAX_WRITERS];

static uint32_t slots_used;
static uint32_t next_suspect;
static uint32_t serials;

uint32_t eeg_thread_new_serial(void)
{
	return eeg_add(&serials, 1) + 1;
}

static void forget_lanes(void)
{
	eeg_thread.writer = eeg_thread.sample_writer = NULL;
	memset(eeg_thread.lanes, 0, sizeof(eeg_thread.lanes));
}

void eeg_thread_adopt_serial(uint32_t serial)
{
	/* Unless a signal handler has already recorded under another. */
	if (eeg_thread.generation == eeg_gate.generation)
		return;
	eeg_thread.serial = serial;
	eeg_thread.generation = eeg_gate.generation;
}

void eeg_thread_is_exiting(void)
{
	if (eeg_thread.generation != eeg_gate.generation)
		return;
	for (int i = 0; i < EEG_LANES && eeg_thread.lanes[i]; i++)
		slots[eeg_thread.lanes[i]->slot].exiting = true;
	eeg_sampler_leave_thread();
	if (eeg_thread.sample_writer)
		slots[eeg_thread.sample_writer->slot].exiting = true;
}

static void detach_from_file(const struct eeg_appender *appender)
{
	uint8_t *start =
		(uint8_t *)appender->block - appender->offset % EEG_PAGE;

	if (appender->block)
		eeg_blank_pages(start, (size_t)(appender->end - start));
}

void eeg_threads_disinherit(void)
{
	/* A record that a forking signal handler interrupted is the parent's.
	 */
	for (int i = 0; i < EEG_LANES && eeg_thread.lanes[i]; i++) {
		if (!eeg_thread.lanes[i]->busy)
			continue;
		detach_from_file(&eeg_thread.lanes[i]->events);
		detach_from_file(&eeg_thread.lanes[i]->definitions);
		detach_from_file(&eeg_thread.lanes[i]->counters);
	}
	if (slots_used > MAX_WRITERS)
		slots_used = MAX_WRITERS;
	memset(slots, 0, slots_used * sizeof(*slots));
	slots_used = 0;
	serials = 0;
	eeg_sampler_disinherit();
}

static bool claim_if_dead(struct slot *slot, uint64_t claimant)
{
	uint64_t owner = eeg_load(&slot->owner);

	if (!owner ||
	    eeg_sys(SYS_tgkill, eeg_gate.pid, (uint32_t)owner, 0) != -ESRCH ||
	    !eeg_replace(&slot->owner, owner, claimant))
		return false;
	slot->exiting = false;
	return true;
}

static struct eeg_writer *reuse_writer(uint64_t claimant)
{
	uint32_t used = eeg_load(&slots_used);

	if (used > MAX_WRITERS)
		used = MAX_WRITERS;
	for (uint32_t i = 0, tries = 0; i < used && tries < 8; i++) {
		if (!slots[i].exiting)
			continue;
		if (claim_if_dead(&slots[i], claimant))
			return slots[i].writer;
		tries++;
	}
	/* Threads that were cancelled, or that libc started, gave no hint. */
	for (int i = 0; used && i < 3; i++) {
		struct slot *slot = &slots[eeg_add(&next_suspect, 1) % used];

		if (claim_if_dead(slot, claimant))
			return slot->writer;
	}
	return NULL;
}

bool eeg_writers_are_idle(void)
{
	for (uint32_t i = 0; i < eeg_smaller(slots_used, MAX_WRITERS); i++) {
		if (!slots[i].owner)
			continue;
		if (eeg_sys(SYS_tgkill, eeg_gate.pid, (uint32_t)slots[i].owner,
			    0) == -ESRCH)
			slots[i].exiting = true;
		else if (eeg_load(&slots[i].writer->busy))
			return false;
	}
	return true;
}

static void enter_generation(struct eeg_writer *writer)
{
	writer->stream = writer->slot + 1;
	writer->epoch = UINT64_MAX;
	writer->generation = eeg_gate.generation;
	writer->module_era = eeg_load(&eeg_module_era);
	writer->folding = eeg_settings.fold;
	writer->last_ticks = eeg_self.anchors[0].ticks;
}

/* One from an earlier attachment forgets all that it knew of that file. */
static void renew(struct eeg_writer *writer)
{
	memset(writer, 0, offsetof(struct eeg_writer, tid));
	memset(writer->readable_pages, 0,
	       offsetof(struct eeg_writer, details) -
		       offsetof(struct eeg_writer, readable_pages));
	memset(writer->memo, 0, sizeof(writer->memo));
	memset(writer->folds, 0, sizeof(writer->folds));
	enter_generation(writer);
}

static struct eeg_writer *new_writer(uint64_t owner)
{
	struct eeg_writer *writer;
	uint32_t index;

	if (eeg_load(&slots_used) >= MAX_WRITERS)
		return NULL;
	writer = eeg_take_memory(sizeof(*writer));
	index = writer ? eeg_add(&slots_used, 1) : MAX_WRITERS;
	if (index >= MAX_WRITERS)
		return NULL;
	writer->slot = index;
	enter_generation(writer);
	slots[index].writer = writer;
	eeg_store(&slots[index].owner, owner);
	return writer;
}

static struct eeg_writer *claim_writer(void)
{
	long tid = eeg_sys(SYS_gettid);
	uint64_t owner = (uint64_t)eeg_thread.serial << 32 | (uint32_t)tid;
	struct eeg_writer *writer;

	/* A vfork child's tid would die while the parent still wrote. */
	if (tid < 0 || eeg_process_is_borrowed())
		return NULL;
	writer = reuse_writer(owner);
	if (!writer)
		writer = new_writer(owner);
	if (!writer)
		return NULL;
	if (writer->generation != eeg_gate.generation)
		renew(writer);
	if (writer->busy)
		eeg_writer_recover(writer);
	writer->busy = 0;
	writer->tid = (uint32_t)tid;
	writer->held.count = 0;
	memset(writer->readable_pages, 0, sizeof(writer->readable_pages));
	eeg_writer_introduce_thread(writer);
	return writer;
}

static void add_lane(void *result)
{
	struct eeg_writer *writer;
	int lane = 0;

	while (lane < EEG_LANES && eeg_thread.lanes[lane])
		lane++;
	writer = lane < EEG_LANES ? claim_writer() : NULL;
	if (!writer)
		return;
	*(struct eeg_writer **)result = eeg_thread.lanes[lane] = writer;
	if (!lane)
		eeg_sampler_join_thread(writer, writer->tid == eeg_gate.pid);
}

static void add_sample_writer(void *unused)
{
	(void)unused;
	eeg_thread.sample_writer = claim_writer();
}

struct eeg_writer *eeg_writer_for_samples(void)
{
	if (!eeg_thread.sample_writer)
		eeg_run_inside(add_sample_writer, NULL, NULL);
	if (eeg_thread.sample_writer)
		eeg_writer_refresh(eeg_thread.sample_writer);
	return eeg_thread.sample_writer;
}

/* In a forked child, they are the parent's. */
static bool can_keep_lanes(void)
{
	const struct eeg_writer *first = eeg_thread.lanes[0];

	for (int i = 0; i < EEG_LANES && eeg_thread.lanes[i]; i++)
		if (eeg_thread.lanes[i]->busy)
			return false;
	return first && slots[first->slot].writer == first &&
	       !eeg_process_is_borrowed();
}

static void renew_lanes(void *unused)
{
	(void)unused;
	/* A signal handler may have got here first. */
	if (eeg_thread.generation == eeg_gate.generation)
		return;
	for (int i = 0; i < EEG_LANES && eeg_thread.lanes[i]; i++)
		renew(eeg_thread.lanes[i]);
	if (eeg_thread.sample_writer)
		renew(eeg_thread.sample_writer);
	eeg_thread.overhead_count = eeg_thread.short_ticks = 0;
	eeg_thread.generation = eeg_gate.generation;
	eeg_sampler_join_thread(eeg_thread.lanes[0], true);
}

struct eeg_writer *eeg_writer_attach(void)
{
	struct eeg_writer *writer = NULL;
	uint64_t began_ticks;

	if (eeg_thread.generation != eeg_gate.generation && can_keep_lanes()) {
		eeg_run_inside(renew_lanes, NULL, NULL);
		eeg_thread.writer = eeg_thread.lanes[0];
	} else if (eeg_thread.generation != eeg_gate.generation) {
		forget_lanes();
		eeg_thread_adopt_serial(eeg_thread_new_serial());
	}
	if (eeg_thread.writer)
		return eeg_thread.writer;
	began_ticks = eeg_overhead_begin();
	eeg_run_inside(add_lane, &writer, NULL);
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_LEARNING);
	eeg_thread.writer = writer;
	return writer;
}

/* Whether the hook that took this writer can no longer return. */
static bool is_abandoned(const struct eeg_writer *writer, uintptr_t here)
{
	stack_t alternate = { .ss_flags = SS_ONSTACK };

	/* A handler that interrupted it would be deeper in the same stack... */
	if (here + SAME_FRAME_BYTES < writer->busy)
		return false;
	if (here < writer->busy + SAME_FRAME_BYTES)
		return true;
	/* ...or anywhere on the alternate one. */
	eeg_sys(SYS_sigaltstack, NULL, &alternate);
	return !(alternate.ss_flags & SS_ONSTACK) &&
	       here - writer->busy < 8 << 20;
}

void eeg_writer_refresh(struct eeg_writer *writer)
{
	uint32_t era = eeg_load(&eeg_module_era);

	if (writer->module_era == era)
		return;
	if (writer->checks_used)
		memset(writer->memo, 0, sizeof(writer->memo));
	writer->checks_used = 0;
	for (size_t i = 0; writer->folding && i < EEG_COUNT_OF(writer->folds);
	     i++)
		if (writer->folds[i].key)
			writer->folds[i].key = 0;
	writer->module_era = era;
}

struct eeg_writer *eeg_writer_other_lane(uintptr_t here)
{
	struct eeg_writer *writer = NULL;

	if (eeg_thread.generation != eeg_gate.generation)
		return NULL;
	for (int i = 0; !writer && i < EEG_LANES && eeg_thread.lanes[i]; i++) {
		struct eeg_writer *lane = eeg_thread.lanes[i];

		if (!lane->busy) {
			writer = lane;
		} else if (is_abandoned(lane, here)) {
			lane->busy = here;
			eeg_writer_recover(lane);
			writer = lane;
		}
	}
	if (!writer)
		eeg_run_inside(add_lane, &writer, NULL);
	if (!writer)
		return NULL;
	writer->busy = here;
	eeg_signal_fence();
	eeg_thread.writer = writer;
	eeg_writer_refresh(writer);
	return writer;
}
