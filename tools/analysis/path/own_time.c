/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/own_time.h"

#include "format/process_file.h"
#include "tools/trace/attributes.h"

/* It may raise *from, so that what it says holds from there to `ts`. */
static void apply_samples(struct eeg_thread_cursor *cursor,
			  struct eeg_piece *piece, int64_t running_since,
			  int64_t *from, int64_t ts)
{
	const struct eeg_segment *sample =
		eeg_track_before(&cursor->samples, ts);

	if (sample && sample->from >= running_since) {
		*from = EEG_MAX(*from, sample->from);
		cursor->sample_site = sample->site;
		cursor->sample_run = running_since;
	}
	if (cursor->sample_site && cursor->sample_run == running_since) {
		piece->site = cursor->sample_site;
		piece->basis = EEG_BASIS_SAMPLE;
	}
}

static void wait_for_cpu(const struct eeg_ledger *ledger,
			 struct eeg_piece *piece, int64_t preemptor)
{
	piece->state = EEG_STATE_CPU;
	piece->preemptor =
		eeg_checked_string(ledger->trace, (uint64_t)preemptor);
	piece->doubt =
		piece->doubt == EEG_DOUBT_GUESS ? piece->doubt : EEG_DOUBT_NONE;
}

static void book_polled(struct eeg_ledger *ledger, struct eeg_piece piece,
			int64_t millionths, int64_t from, int64_t *ts)
{
	int64_t split =
		*ts - (int64_t)((double)(*ts - from) *
				(double)((uint64_t)millionths % 1000001) / 1e6);

	piece.state = EEG_STATE_CPU;
	piece.doubt = EEG_DOUBT_POLLED;
	eeg_ledger_add(ledger, &piece, split, *ts);
	*ts = split;
}

bool eeg_book_own_time(struct eeg_ledger *ledger,
		       struct eeg_thread_cursor *cursor, struct eeg_piece base,
		       int64_t running_since, int64_t limit, int64_t *ts,
		       struct eeg_segment *stop)
{
	bool runs =
		base.state == EEG_STATE_RUNNING || base.doubt == EEG_DOUBT_GAP;
	/* In a call, a soft interrupt is mostly the call's own work. */
	bool is_interruptible = runs && base.basis != EEG_BASIS_INSIDE;

	if (runs && !base.doubt &&
	    !(eeg_process_of(ledger->trace, base.thread)->remarks &
	      EEG_REMARK_SWITCHES))
		base.doubt = EEG_DOUBT_UNWATCHED;
	while (*ts > limit) {
		const struct eeg_segment *found =
			eeg_track_before(&cursor->switches, *ts);
		int64_t from =
			found ? EEG_MAX(limit, found->to < *ts ? found->to :
								 found->from) :
				limit;
		bool is_off = found && found->to >= *ts,
		     is_blocked = is_off && found->state != EEG_STATE_CPU;
		struct eeg_segment off =
			is_off ? *found : (struct eeg_segment){ 0 };
		struct eeg_piece piece = base;

		if (piece.state == EEG_STATE_RUNNING && !is_blocked)
			apply_samples(cursor, &piece, running_since, &from,
				      *ts);
		if (is_blocked && off.to - off.amount < *ts) {
			from = EEG_MAX(from, off.to - off.amount);
			wait_for_cpu(ledger, &piece, 0);
		} else if (is_blocked && runs) {
			if (off.edge_count && stop) {
				*stop = off;
				return true;
			}
			piece.state = off.state;
			piece.site = off.state == EEG_STATE_DISK ? off.site :
								   piece.site;
			piece.basis = off.state == EEG_STATE_DISK ?
					      EEG_BASIS_SAMPLE :
					      piece.basis;
		} else if (off.flags & EEG_SEGMENT_POLLED) {
			if (piece.state == EEG_STATE_RUNNING)
				book_polled(ledger, piece, off.amount, from,
					    ts);
		} else if (is_off && !is_blocked &&
			   (is_interruptible ||
			    !(off.flags & EEG_SEGMENT_INTERRUPT))) {
			wait_for_cpu(ledger, &piece, off.amount);
		}
		eeg_ledger_add(ledger, &piece, from, *ts);
		*ts = from;
	}
	return false;
}
