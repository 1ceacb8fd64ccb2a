/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/places.h"

#include "format/checksum.h"
#include "tools/analysis/stacks.h"

uint64_t eeg_place_of(const struct eeg_trace *trace, eeg_ref site,
		      eeg_ref stack, enum eeg_state state)
{
	uint64_t key =
		eeg_own_frame_key(trace, stack, state != EEG_STATE_RUNNING);

	return key && !eeg_kind_is_span(eeg_site_call(trace, site)->kind) &&
			       state != EEG_STATE_DEVICE ?
		       key :
		       key + (uintptr_t)eeg_site_name(trace, site);
}

uint64_t eeg_place_key(const struct eeg_trace *trace,
		       const struct eeg_cause *cause)
{
	uint64_t words[] = {
		eeg_process_of(trace, cause->thread)->name,
		eeg_process_of(trace, cause->thread)->host,
		cause->state,
		eeg_place_of(trace, cause->site, cause->stack, cause->state),
		cause->state == EEG_STATE_DEVICE ? cause->basis :
						   eeg_is_unseen(cause),
		cause->reason
	};

	/* Whichever line sets a collection off, the same heap is collected. */
	if (eeg_is_chore(cause->reason))
		words[2] = words[3] = words[4] = 0;
	return eeg_checksum(words, sizeof(words));
}

uint64_t eeg_program_key(const struct eeg_trace *trace,
			 const struct eeg_cause *cause)
{
	return eeg_process_of(trace, cause->thread)->name * EEG_STATES +
	       cause->state;
}

bool eeg_speaks_for(struct eeg_spokesman *choice, const struct eeg_trace *trace,
		    const struct eeg_cause *cause)
{
	bool is_chore = eeg_is_chore(cause->reason);
	eeg_ref stack =
		is_chore && eeg_has_own_source(trace, cause->stack) ?
			cause->stack :
			trace->sites
				.rows[is_chore ? cause->asker : cause->giver]
				.stack;
	uint64_t line = stack ? eeg_own_frame_key(trace, stack, true) : 0;
	int64_t ns =
		(int64_t)eeg_map_get(&choice->ns_by_line, line) + cause->ns;

	if (!line)
		return false;
	eeg_map_put(&choice->ns_by_line, line, (uint64_t)ns);
	if (ns <= choice->best_ns)
		return false;
	choice->best_ns = ns;
	return true;
}
