/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/call.h"

#include "preload/halves.h"
#include "preload/overhead.h"
#include "preload/runtime.h"
#include "preload/silences.h"
#include "preload/sites.h"

/*
 * About 25 us. Reports place a silence by the calls around it, so after this
 * long even a call that cannot wait is worth a script's frames.
 */
#define SILENCE_TICKS (1 << 16)
/* About 200 us. */
#define LONG_TICKS (1 << 19)

static __attribute__((noinline)) bool give_up(struct eeg_writer *writer)
{
	if (eeg_load(&eeg_header.stop_reason) != EEG_STOP_DURATION &&
	    eeg_load(&eeg_header.stop_reason) != EEG_STOP_DETACHED)
		eeg_process_lose_call();
	if (writer)
		eeg_writer_put(writer);
	return false;
}

EEG_INLINE bool begin_at(struct eeg_call *call, struct eeg_writer *writer,
			 uint32_t site, uint64_t subject)
{
	uint64_t now;

	if (!eeg_writer_reserve(writer, EEG_CALL_MAX))
		return give_up(writer);
	/* Last, so that the call's duration leaves out our own work. */
	now = eeg_touch_pages(&writer->events);
	if (eeg_end_silence(writer, now) || eeg_anchor_is_due(now)) {
		if ((eeg_anchor_is_due(now) && !eeg_writer_anchor(writer)) ||
		    !eeg_writer_reserve(writer, EEG_CALL_MAX))
			return give_up(writer);
		now = eeg_ticks();
	}
	eeg_silence_is_broken();
	eeg_call_open(call, writer, site, subject, now);
	eeg_writer_put(writer);
	return true;
}

EEG_INLINE bool begin(struct eeg_call *call, struct eeg_writer *writer,
		      uint32_t site, uint64_t subject)
{
	if (unlikely(eeg_interpreter))
		site = eeg_site_with_script(writer, site);
	return begin_at(call, writer, site, subject);
}

bool eeg_call_begin_at(struct eeg_call *call, struct eeg_writer *writer,
		       uint32_t site, uint64_t subject)
{
	return begin_at(call, writer, site, subject);
}

bool eeg_call_begin_taken(struct eeg_call *call, struct eeg_writer *writer,
			  unsigned id, uint64_t subject, const uintptr_t *frame)
{
	return begin(call, writer, eeg_site_of(writer, id, NULL, frame),
		     subject);
}

bool eeg_call_begin(struct eeg_call *call, struct eeg_writer *writer,
		    unsigned id, uint64_t subject, const uintptr_t *frame)
{
	writer = eeg_writer_take(writer);
	if (unlikely(!writer))
		return give_up(NULL);
	return begin(call, writer, eeg_site_of(writer, id, NULL, frame),
		     subject);
}

bool eeg_call_begin_named(struct eeg_call *call, struct eeg_writer *writer,
			  unsigned id, const struct eeg_name *name,
			  uint64_t subject, const uintptr_t *frame)
{
	writer = eeg_writer_take(writer);
	if (unlikely(!writer))
		return give_up(NULL);
	return begin(call, writer, eeg_site_of(writer, id, name, frame),
		     subject);
}

bool eeg_call_begin_renamed(struct eeg_call *call, struct eeg_writer *writer,
			    unsigned id, const struct eeg_name *name,
			    uint64_t subject, const uintptr_t *frame)
{
	uint32_t site;

	writer = eeg_writer_take(writer);
	if (unlikely(!writer))
		return give_up(NULL);
	site = eeg_site_of(writer, id, NULL, frame);
	if (unlikely(eeg_interpreter) && eeg_script_is_admitted(site))
		eeg_script_admit_site(eeg_named_site(writer, site, name), id);
	return begin(call, writer, eeg_named_site(writer, site, name), subject);
}

struct eeg_writer *eeg_call_resume(const struct eeg_call *call)
{
	/* The call began in the parent, whose file it belongs to. */
	if (unlikely(call->generation != eeg_gate.generation))
		return NULL;
	if (likely(call->writer == eeg_thread.writer))
		return eeg_writer_take(call->writer);
	return eeg_writer_take_regardless();
}

/* The first half is in another block. */
static __attribute__((noinline)) void
put_return(const struct eeg_call *call, struct eeg_writer *writer,
	   const struct eeg_outcome *outcome)
{
	uint8_t *out;

	if (!eeg_writer_reserve(writer, EEG_CONTROL_OVERHEAD + EEG_CALL_MAX +
						outcome->details_size))
		return;
	out = eeg_control_begin(&writer->events, EEG_RECORD_RETURN);
	out = eeg_put_varint(out, call->site);
	out = eeg_put_varint(out, call->start_ticks);
	eeg_control_end(&writer->events, eeg_put_outcome(out, outcome));
}

EEG_INLINE void end(const struct eeg_call *call, struct eeg_writer *writer,
		    const struct eeg_outcome *outcome)
{
	if (unlikely(!eeg_call_close_nearby(call, writer, outcome)))
		put_return(call, writer, outcome);
	if (eeg_anchor_is_due(call->start_ticks + outcome->ticks))
		eeg_writer_anchor(writer);
	eeg_begin_silence(writer, call->start_ticks + outcome->ticks);
}

EEG_INLINE void check_end(const struct eeg_call *call,
			  const struct eeg_outcome *outcome)
{
	if (outcome->returned)
		eeg_check_stall(call->start_ticks + outcome->ticks);
}

void eeg_call_end_taken(const struct eeg_call *call, struct eeg_writer *writer,
			const struct eeg_outcome *outcome)
{
	end(call, writer, outcome);
	check_end(call, outcome);
	eeg_writer_put(writer);
}

void eeg_call_end(const struct eeg_call *call,
		  const struct eeg_outcome *outcome)
{
	struct eeg_writer *writer = eeg_call_resume(call);

	if (likely(writer))
		eeg_call_end_taken(call, writer, outcome);
}

EEG_INLINE void withdraw(const struct eeg_call *call, struct eeg_writer *writer,
			 const struct eeg_outcome *outcome)
{
	eeg_append_commit(&writer->events, call->record);
	writer->open_call = 0;
	writer->calls--;
	writer->last_ticks = call->previous_ticks;
	writer->last_address = call->previous_address;
	eeg_thread.usage.quiet_since = call->start_ticks + outcome->ticks;
}

void eeg_call_end_if_long(const struct eeg_call *call,
			  const struct eeg_outcome *outcome)
{
	struct eeg_writer *writer = eeg_call_resume(call);

	if (unlikely(!writer))
		return;
	if (outcome->ticks < LONG_TICKS && eeg_call_is_last(call, writer))
		withdraw(call, writer, outcome);
	else
		end(call, writer, outcome);
	eeg_writer_put(writer);
}

EEG_INLINE bool end_uneventful(const struct eeg_call *call, unsigned id,
			       const struct eeg_outcome *outcome,
			       uintptr_t caller, const struct eeg_name *name)
{
	struct eeg_writer *writer = eeg_call_resume(call);
	uint64_t *counter;
	bool folds;

	if (unlikely(!writer))
		return false;
	counter = eeg_fold_counter(writer, id, caller);
	folds = counter && eeg_call_is_last(call, writer);
	if (folds) {
		withdraw(call, writer, outcome);
		eeg_arch_increment(counter);
	} else {
		end(call, writer, outcome);
		if (writer->folding)
			eeg_fold_warm(writer, id, caller, name);
	}
	check_end(call, outcome);
	eeg_writer_put(writer);
	return folds;
}

bool eeg_call_end_uneventful(const struct eeg_call *call, unsigned id,
			     const struct eeg_outcome *outcome,
			     uintptr_t caller)
{
	return end_uneventful(call, id, outcome, caller, NULL);
}

void eeg_call_end_brief(const struct eeg_call *call, unsigned id,
			const struct eeg_outcome *outcome,
			const struct eeg_name *name)
{
	end_uneventful(call, id, outcome, name->hash, name);
}

/* eeg_fold() declined a hot call, so that the clock gets a look-in. */
static __attribute__((noinline)) bool fold_late(struct eeg_writer *writer,
						unsigned id, uintptr_t caller)
{
	uint64_t *counter = eeg_fold_counter(writer, id, caller);

	if (counter)
		eeg_arch_increment(counter);
	return counter;
}

static __attribute__((noinline)) bool
put_any_instant(struct eeg_writer *writer, unsigned id, uint64_t subject,
		int64_t result, uint64_t ticks, const uintptr_t *frame)
{
	bool ends_silence =
		(int64_t)(ticks - writer->last_ticks) > SILENCE_TICKS;
	uint32_t site;
	uint8_t *out;

	writer = eeg_writer_take(writer);
	if (unlikely(!writer) ||
	    (eeg_anchor_is_due(ticks) && !eeg_writer_anchor(writer)))
		return give_up(writer);
	if (writer->folding && id < EEG_UNFOLDED &&
	    fold_late(writer, id, frame[1])) {
		eeg_writer_put(writer);
		return true;
	}
	eeg_end_silence(writer, ticks);
	site = eeg_site_of(writer, id % EEG_UNFOLDED, NULL, frame);
	if (unlikely(eeg_interpreter) && ends_silence)
		site = eeg_site_with_script(writer, site);
	if (writer->folding && id < EEG_UNFOLDED)
		eeg_fold_warm(writer, id, frame[1], NULL);
	if (!eeg_writer_reserve(writer, EEG_CALL_MAX))
		return give_up(writer);
	eeg_touch_pages(&writer->events);
	out = eeg_put_opening(writer, site, subject, ticks);
	out = eeg_put_outcome(out, &(struct eeg_outcome){ .result = result });
	eeg_append_commit(&writer->events, out);
	writer->calls++;
	eeg_writer_put(writer);
	return false;
}

/*
 * The usual case, in a function that calls no other and so saves few registers:
 * a known stack, no result, nothing to fold, and a recent call before it.
 */
bool eeg_call_instant(struct eeg_writer *writer, unsigned id, uint64_t subject,
		      int64_t result, uint64_t ticks, const uintptr_t *frame)
{
	uint64_t elapsed;
	uint32_t site;
	uint8_t *out;

	if (unlikely(writer->busy || result ||
		     (writer->folding && id < EEG_UNFOLDED)))
		return put_any_instant(writer, id, subject, result, ticks,
				       frame);
	writer->busy = eeg_arch_stack_pointer();
	eeg_signal_fence();
	site = eeg_site_remembered(writer, id % EEG_UNFOLDED, NULL, frame);
	out = writer->events.next;
	elapsed = ticks - writer->last_ticks;
	if (unlikely(!site || writer->open_call ||
		     writer->generation != eeg_gate.generation ||
		     eeg_anchor_is_due(ticks) || elapsed > SILENCE_TICKS ||
		     writer->events.end - out < EEG_CALL_MAX)) {
		eeg_writer_put(writer);
		return put_any_instant(writer, id, subject, 0, ticks, frame);
	}
	writer->last_ticks = ticks;
	writer->calls++;
	out = eeg_put_varint(eeg_put_varint(out, site), elapsed);
	out = eeg_put_subject(out, subject, &writer->last_address);
	*out = EEG_OUTCOME_RETURNED;
	eeg_append_commit(&writer->events, out + 1);
	eeg_writer_put(writer);
	return false;
}

void eeg_mark(struct eeg_writer *writer, uint32_t site, uint64_t subject,
	      uint64_t start_ticks, const struct eeg_outcome *outcome)
{
	uint8_t *out;

	if ((eeg_anchor_is_due(start_ticks) && !eeg_writer_anchor(writer)) ||
	    !eeg_writer_reserve(writer, EEG_CALL_MAX))
		return;
	eeg_touch_pages(&writer->events);
	out = eeg_put_opening(writer, site, subject, start_ticks);
	eeg_append_commit(&writer->events, eeg_put_outcome(out, outcome));
}
