/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/own_time.h"

#include "format/process_file.h"
#include "tools/trace/attributes.h"

/* Two of the kernel's usual ticks. */
#define SHORT_RUN_NS 8000000

static void name_by_sample(struct eeg_piece *piece, eeg_ref site)
{
	piece->site = site;
	piece->basis = EEG_BASIS_SAMPLE;
	piece->earlier_site = 0;
}

/* Mostly an op's name says more than its samples do. */
static void apply_samples_in_op(struct eeg_ledger *ledger,
				struct eeg_thread_cursor *cursor,
				struct eeg_piece *piece, int64_t running_since,
				int64_t *from, int64_t ts)
{
	const struct eeg_segment *sample =
		eeg_track_before(&cursor->samples, ts);

	if (!sample || sample->from < running_since)
		return;
	if (ts - sample->from > EEG_SAMPLE_REACH_NS) {
		*from = EEG_MAX(*from, sample->from + EEG_SAMPLE_REACH_NS);
		return;
	}
	*from = EEG_MAX(*from, sample->from);
	if (eeg_ledger_says_more(ledger, sample->site, piece->site))
		name_by_sample(piece, sample->site);
}

/*
 * Time is named by the nearest sample since the thread last waited. A run that
 * is too short to have one is named by a sample from another that led up to the
 * same call; or, among like requests, from any short run of its process. This
 * may raise *from, so that what it says holds from there to `ts`.
 */
static void apply_samples(struct eeg_ledger *ledger,
			  struct eeg_thread_cursor *cursor,
			  struct eeg_piece *piece, int64_t running_since,
			  bool is_off, int64_t *from, int64_t ts)
{
	uint64_t process_key =
		ledger->trace->threads.rows[piece->thread].process << 32;
	const struct eeg_segment *sample;
	eeg_ref alike = 0;

	if (cursor->samples.first_chunk == cursor->samples.end_chunk &&
	    !ledger->samples_before.count)
		return;
	if (piece->basis == EEG_BASIS_INSIDE &&
	    eeg_site_is(ledger->trace, piece->site, EEG_IS_FRAMEWORK)) {
		apply_samples_in_op(ledger, cursor, piece, running_since, from,
				    ts);
		return;
	}
	sample = eeg_track_before(&cursor->samples, ts);
	if (sample && sample->from >= running_since && !is_off &&
	    ts - sample->from > EEG_SAMPLE_REACH_NS) {
		*from = EEG_MAX(*from, sample->from + EEG_SAMPLE_REACH_NS);
	} else if (sample && sample->from >= running_since) {
		*from = EEG_MAX(*from, sample->from);
		cursor->sample_site = sample->site;
		cursor->sample_run = running_since;
		cursor->sample_ts = sample->from;
		eeg_map_put(&ledger->samples_before, piece->site, sample->site);
		if (ledger->part && ts - running_since < SHORT_RUN_NS)
			eeg_map_put(&ledger->samples_before, process_key,
				    sample->site);
	}
	if (cursor->sample_site && cursor->sample_run == running_since &&
	    cursor->sample_ts - ts < EEG_SAMPLE_REACH_NS) {
		if (is_off)
			cursor->sample_ts = *from;
		*from = EEG_MAX(*from, cursor->sample_ts - EEG_SAMPLE_REACH_NS);
		name_by_sample(piece, cursor->sample_site);
		return;
	}
	if (piece->basis == EEG_BASIS_BEFORE &&
	    (is_off || ts - running_since < EEG_SAMPLE_REACH_NS))
		alike = eeg_map_get(&ledger->samples_before, piece->site);
	if (!alike && piece->basis != EEG_BASIS_INSIDE &&
	    ts - running_since < SHORT_RUN_NS)
		alike = eeg_map_get(&ledger->samples_before, process_key);
	if (alike)
		name_by_sample(piece, alike);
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

/* No sample shows where a thread was blocked, so that part keeps the name of
 * `base`. */
static void book_polled(struct eeg_ledger *ledger, const struct eeg_piece *base,
			const struct eeg_piece *running,
			const struct eeg_segment *off, int64_t from,
			int64_t *ts)
{
	struct eeg_piece piece =
		off->reason == EEG_REASON_UNSEEN ? *base : *running;
	int64_t split =
		*ts -
		(int64_t)((double)(*ts - from) *
			  (double)((uint64_t)off->amount % EEG_POLLED_SHARES) /
			  1e6);

	piece.state = off->state;
	piece.reason = off->reason;
	piece.limit = (uint64_t)off->amount / EEG_POLLED_SHARES;
	if (!(eeg_process_of(ledger->trace, piece.thread)->remarks &
	      EEG_REMARK_SAMPLES) &&
	    off->state == EEG_STATE_CPU && !piece.limit)
		piece.doubt = EEG_DOUBT_POLLED;
	else if (piece.doubt == EEG_DOUBT_UNWATCHED)
		piece.doubt = EEG_DOUBT_NONE;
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
	      (EEG_REMARK_SWITCHES | EEG_REMARK_SAMPLES)))
		base.doubt = EEG_DOUBT_UNWATCHED;
	while (*ts > limit) {
		const struct eeg_segment *found =
			eeg_track_before(&cursor->switches, *ts);
		int64_t from =
			found ? EEG_MAX(limit, found->to < *ts ? found->to :
								 found->from) :
				limit;
		bool is_off = found && found->to >= *ts,
		     is_blocked = is_off && found->state != EEG_STATE_CPU &&
				  !(found->flags & EEG_SEGMENT_POLLED);
		struct eeg_segment off =
			is_off ? *found : (struct eeg_segment){ 0 };
		struct eeg_piece piece = base;

		if (piece.state == EEG_STATE_RUNNING && !is_blocked)
			apply_samples(ledger, cursor, &piece, running_since,
				      is_off, &from, *ts);
		if (is_blocked && off.to - off.amount < *ts) {
			from = EEG_MAX(from, off.to - off.amount);
			wait_for_cpu(ledger, &piece, 0);
		} else if (is_blocked && runs) {
			if (off.edge_count && stop) {
				*stop = off;
				return true;
			}
			piece.state = off.state;
			piece.reason = off.reason;
			piece.site = off.state == EEG_STATE_DISK ? off.site :
								   piece.site;
			piece.basis = off.state == EEG_STATE_DISK ?
					      EEG_BASIS_SAMPLE :
					      piece.basis;
		} else if (off.flags & EEG_SEGMENT_POLLED) {
			if (piece.state == EEG_STATE_RUNNING)
				book_polled(ledger, &base, &piece, &off, from,
					    ts);
		} else if (is_off && !is_blocked &&
			   (is_interruptible ||
			    !(off.flags & EEG_SEGMENT_INTERRUPT))) {
			wait_for_cpu(ledger, &piece, off.amount);
			piece.reason = off.reason;
		}
		eeg_ledger_add(ledger, &piece, from, *ts);
		*ts = from;
	}
	return false;
}
