/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/silences.h"

#include <sys/resource.h>
#include <time.h>

#include "preload/halves.h"
#include "preload/overhead.h"
#include "preload/quota.h"
#include "preload/sampler.h"

/* Less time off the CPU than this is not worth a record. */
#define NOTABLE_NS 250000
#define UNSAMPLED_NS (8 * (uint64_t)EEG_SAMPLE_PERIOD_NS)

static bool take_reading(struct eeg_thread_usage *now)
{
	struct timespec cpu = { 0 };
	struct rusage counts = { 0 };

	if (eeg_sys_optional(SYS_getrusage, RUSAGE_THREAD, &counts) ||
	    eeg_sys(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &cpu))
		return false;
	now->monotonic_ns = eeg_monotonic_ns();
	now->ticks = eeg_ticks();
	now->cpu_ns = (uint64_t)cpu.tv_sec * 1000000000 + (uint64_t)cpu.tv_nsec;
	now->blocks = (uint32_t)counts.ru_nvcsw;
	now->preemptions = (uint32_t)counts.ru_nivcsw;
	now->major_faults = (uint32_t)counts.ru_majflt;
	now->generation = eeg_gate.generation;
	now->switches = (uint32_t)eeg_load(&eeg_header.switches);
	return true;
}

static int64_t count_cpus(void)
{
	uint64_t allowed[16] = { 0 };
	int64_t count = 0;

	eeg_sys_optional(SYS_sched_getaffinity, 0, sizeof(allowed), allowed);
	for (size_t i = 0; i < EEG_COUNT_OF(allowed); i++)
		for (; allowed[i]; allowed[i] &= allowed[i] - 1)
			count++;
	return count;
}

/* With no switch at all, a hypervisor had the CPU. */
static unsigned cause_of(struct eeg_writer *writer,
			 const struct eeg_thread_usage *before,
			 struct eeg_thread_usage *now,
			 struct eeg_outcome *outcome)
{
	uint32_t blocks = now->blocks - before->blocks;
	struct eeg_quota quota;

	if (blocks &&
	    now->major_faults - before->major_faults >= (blocks + 1) / 2)
		return EEG_CALL_major_faults;
	if (blocks && blocks >= now->preemptions - before->preemptions)
		return EEG_CALL_unseen_wait;
	quota = eeg_read_quota(writer);
	now->throttled_ns = quota.throttled_ns;
	outcome->result = quota.millicpus;
	if (quota.millicpus &&
	    quota.throttled_ns - before->throttled_ns >= outcome->extra / 2)
		return EEG_CALL_throttled;
	outcome->result = count_cpus();
	return EEG_CALL_ready;
}

static void record(struct eeg_writer *writer, uint64_t from,
		   const struct eeg_thread_usage *before,
		   struct eeg_thread_usage *now, uint64_t to)
{
	uint64_t ns = (uint64_t)((double)(to - from) *
				 (double)(now->monotonic_ns -
					  before->monotonic_ns) /
				 (double)(now->ticks - before->ticks)),
		 cpu_ns = now->cpu_ns - before->cpu_ns;
	struct eeg_outcome outcome = { .ticks = to - from,
				       .extra = ns - cpu_ns };
	unsigned call;

	/* A vfork child reads a clock of its own. */
	if (ns < cpu_ns + NOTABLE_NS || eeg_process_is_borrowed())
		return;
	call = cause_of(writer, before, now, &outcome);
	if (!eeg_writer_reserve(writer, EEG_CALL_MAX))
		return;
	eeg_touch_pages(&writer->events);
	eeg_append_commit(
		&writer->events,
		eeg_put_outcome(eeg_put_opening(writer, eeg_bare_site(call),
						cpu_ns, from),
				&outcome));
}

static uint64_t last_record(void)
{
	uint64_t ticks = 0;

	for (int i = 0; i < EEG_LANES && eeg_thread.lanes[i]; i++)
		ticks = eeg_larger(ticks, eeg_thread.lanes[i]->last_ticks);
	return ticks;
}

uint64_t eeg_account_for_silence(struct eeg_writer *writer, uint64_t ticks)
{
	struct eeg_thread_usage *usage = &eeg_thread.usage, before, now;
	uint64_t from;

	/* A sample can come at any point of this. */
	if (usage->is_being_read)
		return 0;
	usage->is_being_read = true;
	eeg_signal_fence();
	now = before = *usage;
	now.due_ticks = ticks + EEG_READING_TICKS;
	from = eeg_larger(eeg_larger(before.quiet_since, before.ticks),
			  eeg_larger(last_record(), writer->last_ticks));
	if ((eeg_settings.disabled & EEG_FAMILY_SAMPLES) || !take_reading(&now))
		now.generation = 0;
	else if (before.generation == now.generation &&
		 before.switches == now.switches && from < ticks &&
		 now.cpu_ns >= before.cpu_ns)
		record(writer, from, &before, &now, ticks);
	/* Else this thread's signals go to glibc's handler. */
	if (now.cpu_ns - before.cpu_ns > UNSAMPLED_NS)
		eeg_sampler_retake_signal();
	*usage = now;
	eeg_signal_fence();
	usage->is_being_read = false;
	return now.generation ? now.cpu_ns : 0;
}
