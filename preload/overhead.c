/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/overhead.h"

/* A stack is unwound in many short pauses, with this little between them. */
#define SAME_STRETCH_TICKS (1 << 13)

/* About a millisecond. */
#define SUM_TICKS (1 << 21)

static uint32_t header_spans;

void eeg_overhead_disinherit(void)
{
	header_spans = 0;
	eeg_thread.overhead_count = eeg_thread.short_ticks = 0;
}

uint64_t eeg_overhead_begin(void)
{
	return eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING &&
			       !eeg_clock_forbidden ?
		       eeg_ticks() :
		       0;
}

/* A process that records no call should need no block for its start-up. */
static bool put_in_header(uint64_t from, uint64_t ticks)
{
	uint32_t index = eeg_load(&header_spans) < EEG_HEADER_OVERHEADS ?
				 eeg_add(&header_spans, 1) :
				 EEG_HEADER_OVERHEADS;
	struct eeg_overhead_span *span;

	if (index >= EEG_HEADER_OVERHEADS)
		return false;
	span = &eeg_header.overheads[index];
	span->from_ticks = from;
	span->tid = (uint32_t)eeg_sys(SYS_gettid);
	span->cause = EEG_OVERHEAD_STARTING;
	eeg_store(&span->ticks, ticks);
	return true;
}

/* It is written at the thread's next admission, which this brings about. */
static void hold(uint64_t from, uint64_t to, enum eeg_overhead_cause cause)
{
	uint32_t count = eeg_thread.overhead_count;
	struct eeg_overhead_span *span = &eeg_thread.overheads[count - !!count];

	if (count && (int64_t)(from - span->from_ticks - span->ticks) <
			     SAME_STRETCH_TICKS) {
		cause = to - from > span->ticks ? cause : span->cause;
		from = eeg_smaller(from, span->from_ticks);
	} else if (count && span->ticks >= EEG_STALL_TICKS &&
		   count < EEG_COUNT_OF(eeg_thread.overheads)) {
		span++;
	} else if (count &&
		   span->ticks > eeg_larger(to - from, EEG_STALL_TICKS)) {
		return;
	} else if (count && span->ticks < EEG_STALL_TICKS) {
		/* It is counted again, as part of a sum. */
		eeg_add(&eeg_header.own_pause_ticks, -span->ticks);
		eeg_thread.short_ticks += (uint32_t)span->ticks;
	}
	*span = (struct eeg_overhead_span){ from, to - from, 0, cause };
	eeg_thread.overhead_count = (uint32_t)(span - eeg_thread.overheads) + 1;
	if (span->ticks >= EEG_STALL_TICKS && eeg_thread.writer)
		eeg_thread.writer->epoch = UINT64_MAX;
}

uint64_t eeg_overhead_end(uint64_t from, enum eeg_overhead_cause cause)
{
	uint64_t before = from ? eeg_overhead_begin() : 0, to;

	if (!before)
		return from;
	/* A pause may lie within the time that a stall is measured over. */
	from = eeg_larger(from, eeg_thread.overhead_until);
	/* First, since this store can stall as well. */
	eeg_add(&eeg_header.own_pauses, 1);
	to = eeg_thread.overhead_until = eeg_larger(eeg_ticks(), from);
	if (to - before > eeg_larger(before - from, EEG_STALL_TICKS) &&
	    before >= from)
		cause = EEG_OVERHEAD_WRITING;
	eeg_add(&eeg_header.own_pause_ticks, to - from);
	eeg_raise_to(&eeg_header.own_pause_max_ticks, to - from);
	if (cause != EEG_OVERHEAD_STARTING || to - from < EEG_STALL_TICKS ||
	    !put_in_header(from, to - from))
		hold(from, to, cause);
	return to;
}

void eeg_overhead_add_up(uint64_t from)
{
	uint64_t to = from ? eeg_overhead_begin() : 0, sum;

	from = eeg_larger(from, eeg_thread.overhead_until);
	if (to <= from)
		return;
	sum = eeg_thread.short_ticks + to - from;
	eeg_thread.short_ticks = sum < SUM_TICKS ? (uint32_t)sum : 0;
	if (sum < SUM_TICKS)
		return;
	eeg_thread.overhead_until = to;
	eeg_add(&eeg_header.own_pause_ticks, sum);
	hold(to - sum, to, EEG_OVERHEAD_LEARNING);
}
