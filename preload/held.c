/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/held.h"

#include "preload/call.h"
#include "preload/sites.h"

bool eeg_held_remove_slowly(struct eeg_held *held, uintptr_t lock)
{
	bool known = false;

	for (uint32_t age = 1; age <= held->count && age <= EEG_HELD_MAX;
	     age++) {
		uint32_t at = (held->count - age) % EEG_HELD_MAX;

		if (held->items[at].lock != lock)
			continue;
		known = !held->items[at].taker;
		for (; --age; at = (at + 1) % EEG_HELD_MAX)
			held->items[at] = held->items[(at + 1) % EEG_HELD_MAX];
		held->items[at].lock = 0;
		held->count--;
		break;
	}
	/* What is left was overwritten. */
	if (!held->items[(held->count - 1) % EEG_HELD_MAX].lock)
		held->count = 0;
	return known;
}

static void announce(struct eeg_writer *writer, uintptr_t lock,
		     uintptr_t caller)
{
	writer = eeg_writer_take(writer);
	if (!writer)
		return;
	eeg_mark(
		writer,
		eeg_site_at(writer, EEG_CALL_held, eeg_true_return(caller) - 1),
		lock, eeg_ticks(), &(struct eeg_outcome){ 0 });
	eeg_writer_put(writer);
}

void eeg_held_announce(struct eeg_writer *writer)
{
	struct eeg_held *held = &writer->held;

	for (uint32_t i = 0; i < held->count && i < EEG_HELD_MAX; i++) {
		uintptr_t taker = held->items[i].taker;

		held->items[i].taker = 0;
		if (taker && held->items[i].lock)
			announce(writer, held->items[i].lock, taker);
	}
}

void eeg_note_owner(struct eeg_writer *writer, const volatile void *lock,
		    int tid, unsigned notes)
{
	eeg_before_blocking(writer);
	if ((tid <= 0 && !notes) || !(writer = eeg_writer_take(writer)))
		return;
	eeg_mark(writer, eeg_bare_site(EEG_CALL_owner), (uintptr_t)lock,
		 eeg_ticks(),
		 &(struct eeg_outcome){ .result = notes,
					.extra = tid > 0 ? (unsigned)tid : 0 });
	if (eeg_thread.awaited_lock)
		eeg_mark(writer, eeg_bare_site(EEG_CALL_owner),
			 eeg_thread.awaited_lock, eeg_ticks(),
			 &(struct eeg_outcome){
				 .result = notes | EEG_OWNER_BEHIND_WAIT,
				 .extra = eeg_thread.awaited_holder });
	eeg_writer_put(writer);
}
