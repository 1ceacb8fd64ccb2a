/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a hook does to record a call. Nothing here changes errno.
 *
 * `writer` comes from eeg_writer_for(). `frame` is the hook's EEG_FRAME(),
 * which is why hooks must not reach these functions by a tail call.
 */
#ifndef EEG_PRELOAD_CALL_H
#define EEG_PRELOAD_CALL_H

#include "format/calls.h"
#include "preload/admission.h"
#include "preload/clock.h"
#include "preload/fold.h"
#include "preload/names.h"

/* A call in flight. It lives in the hook's frame, and may never be ended. */
struct eeg_call {
	struct eeg_writer *writer;
	uint64_t number;
	uint64_t start_ticks;
	uint32_t site;
	uint32_t generation;
	uint32_t sequence; /* of its block */
	/* The writer as it was, in case the record is withdrawn. */
	uint8_t *record;
	uint64_t previous_ticks;
	uint64_t previous_address;
};

/* The room that a call without details can take. */
#define EEG_CALL_MAX (EEG_OPENING_MAX + EEG_OUTCOME_MAX)

/* Publishes the call as in flight. False if it will not be recorded. */
bool eeg_call_begin(struct eeg_call *call, struct eeg_writer *writer,
		    unsigned id, uint64_t subject, const uintptr_t *frame);

/* The same with a writer that is busy already, which this puts back. */
bool eeg_call_begin_taken(struct eeg_call *call, struct eeg_writer *writer,
			  unsigned id, uint64_t subject,
			  const uintptr_t *frame);

/* And at a site that is known already. */
bool eeg_call_begin_at(struct eeg_call *call, struct eeg_writer *writer,
		       uint32_t site, uint64_t subject);

/* The same under a name, where few names share one stack. */
bool eeg_call_begin_named(struct eeg_call *call, struct eeg_writer *writer,
			  unsigned id, const struct eeg_name *name,
			  uint64_t subject, const uintptr_t *frame);

/* And where many do. */
bool eeg_call_begin_renamed(struct eeg_call *call, struct eeg_writer *writer,
			    unsigned id, const struct eeg_name *name,
			    uint64_t subject, const uintptr_t *frame);

/* Stamps the end. Do this first, and slower work on the outcome afterwards. */
EEG_INLINE struct eeg_outcome eeg_call_outcome(const struct eeg_call *call)
{
	uint64_t now = eeg_ticks();

	return (struct eeg_outcome){
		.ticks = now > call->start_ticks ? now - call->start_ticks : 0,
		.returned = true, /* just now: what follows is our time */
	};
}

void eeg_call_end(const struct eeg_call *call,
		  const struct eeg_outcome *outcome);

/*
 * The same in two steps, for a hook that builds details in the writer.
 * eeg_call_resume() returns it busy, or NULL if the outcome cannot be kept.
 */
struct eeg_writer *eeg_call_resume(const struct eeg_call *call);
void eeg_call_end_taken(const struct eeg_call *call, struct eeg_writer *writer,
			const struct eeg_outcome *outcome);

/* Ends a call that turned out uneventful. Returns whether it was folded. */
bool eeg_call_end_uneventful(const struct eeg_call *call, unsigned id,
			     const struct eeg_outcome *outcome,
			     uintptr_t caller);

/* The same for one that is folded by its name, wherever it is made. */
void eeg_call_end_brief(const struct eeg_call *call, unsigned id,
			const struct eeg_outcome *outcome,
			const struct eeg_name *name);

/* Ends a call that is of interest only if it waited. Else it leaves no trace.
 */
void eeg_call_end_if_long(const struct eeg_call *call,
			  const struct eeg_outcome *outcome);

/* Added to a call's id, it keeps an instant call from being folded. */
#define EEG_UNFOLDED (1U << 16)

/* The same for one that took no time to speak of, at `ticks`. */
bool eeg_call_instant(struct eeg_writer *writer, unsigned id, uint64_t subject,
		      int64_t result, uint64_t ticks, const uintptr_t *frame);

/* Writes a note of the recorder's own. The writer is busy, and stays so. */
void eeg_mark(struct eeg_writer *writer, uint32_t site, uint64_t subject,
	      uint64_t start_ticks, const struct eeg_outcome *outcome);

/* The result of a call that reports failure through errno. */
EEG_INLINE int64_t eeg_or_errno(int64_t returned)
{
	return returned < 0 ? -errno : returned;
}

/* Keeps the compiler from turning the call before it into a jump. */
#define eeg_keep_frame() __asm__ volatile("" ::: "memory")

#endif
