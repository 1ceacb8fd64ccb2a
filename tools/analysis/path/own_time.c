/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/own_time.h"

#include "format/process_file.h"

static void add_gap(struct eeg_own_time *own, eeg_ref process, int64_t from,
		    int64_t to)
{
	eeg_list_add(&own->gaps[process], (struct eeg_gap){ from, to, "" });
}

void eeg_own_time_init(struct eeg_own_time *own, struct eeg_history *history,
		       struct eeg_ledger *ledger)
{
	const struct eeg_trace *trace = history->trace;

	*own = (struct eeg_own_time){ history, ledger, eeg_find_gaps(trace),
				      eeg_alloc(trace->threads.count,
						sizeof(*own->later_samples)) };
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		const struct eeg_process *process = &trace->processes.rows[row];

		if ((process->remarks & EEG_REMARK_DELAYED) ||
		    eeg_overview(trace)->is_cut_in_time)
			add_gap(own, row, INT64_MIN,
				history->processes[row].was_seen ?
					history->processes[row].first_event_ts :
					INT64_MAX);
		if (eeg_overview(trace)->is_cut_in_time)
			add_gap(own, row, history->processes[row].last_event_ts,
				INT64_MAX);
		/* Its waits would pass for running. */
		if (!(process->remarks & EEG_REMARK_SWITCHES) &&
		    ((process->remarks & EEG_REMARK_KERNEL_ONLY) ||
		     (process->disabled &
		      (EEG_FAMILY_PTHREAD | EEG_FAMILY_SOCKET |
		       EEG_FAMILY_FILE))))
			add_gap(own, row, INT64_MIN, INT64_MAX);
	}
}

/* Each of these may raise *from, so that what it says holds from there to `ts`.
 */

static void apply_gaps(const struct eeg_own_time *own, struct eeg_piece *piece,
		       int64_t *from, int64_t ts)
{
	eeg_for_each(gap,
		     &own->gaps[own->history->trace->threads.rows[piece->thread]
					.process]) {
		if (gap->from >= ts)
			continue;
		*from = EEG_MAX(*from, gap->to < ts ? gap->to : gap->from);
		if (gap->to >= ts)
			*piece = (struct eeg_piece){ .thread = piece->thread,
						     .state = EEG_STATE_UNKNOWN,
						     .basis = EEG_BASIS_NONE,
						     .doubt = EEG_DOUBT_GAP };
	}
}

static void apply_samples(struct eeg_own_time *own, struct eeg_piece *piece,
			  int64_t running_since, int64_t *from, int64_t ts)
{
	const struct eeg_stretch *sample = eeg_track_before(
		&own->history->spill,
		&own->history->lives[piece->thread].samples, ts);
	struct eeg_stretch *later = &own->later_samples[piece->thread];

	if (sample && sample->from >= running_since) {
		*from = EEG_MAX(*from, sample->from);
		*later = *sample;
		later->woken = running_since;
	}
	if (later->site && later->woken == running_since) {
		piece->site = later->site;
		piece->basis = EEG_BASIS_SAMPLE;
	}
}

static void wait_for_cpu(struct eeg_piece *piece, const struct eeg_stretch *off)
{
	piece->state = EEG_STATE_CPU;
	piece->rival = off->detail;
	piece->doubt =
		piece->doubt == EEG_DOUBT_GUESS ? piece->doubt : EEG_DOUBT_NONE;
}

static void book_polled(struct eeg_own_time *own, struct eeg_piece piece,
			const struct eeg_stretch *poll, int64_t from,
			int64_t *ts)
{
	int64_t split = *ts - (int64_t)((double)(*ts - from) *
					(double)poll->woken / 1e6);

	piece.state = EEG_STATE_CPU;
	piece.doubt = EEG_DOUBT_POLLED;
	eeg_ledger_add(own->ledger, &piece, split, *ts);
	*ts = split;
}

const struct eeg_stretch *eeg_book_own_time(struct eeg_own_time *own,
					    struct eeg_piece base,
					    int64_t running_since,
					    int64_t limit, int64_t *ts,
					    bool may_stop)
{
	struct eeg_history *history = own->history;
	bool runs = base.state == EEG_STATE_RUNNING;
	/* In a call, a soft interrupt is mostly the call's own work. */
	bool is_interruptible = runs && base.basis != EEG_BASIS_INSIDE;

	if (runs && !base.doubt &&
	    !(eeg_process_of(history->trace, base.thread)->remarks &
	      EEG_REMARK_SWITCHES))
		base.doubt = EEG_DOUBT_UNWATCHED;
	while (*ts > limit) {
		const struct eeg_stretch *off = eeg_track_before(
			&history->spill, &history->lives[base.thread].switches,
			*ts);
		int64_t from = off ? EEG_MAX(limit, off->to < *ts ? off->to :
								    off->from) :
				     limit;
		struct eeg_piece piece = base;

		off = off && off->to >= *ts ? off : NULL;
		if (runs && base.basis != EEG_BASIS_INSIDE)
			apply_gaps(own, &piece, &from, *ts);
		if (runs && piece.state == EEG_STATE_RUNNING &&
		    !(off && off->type == EEG_STRETCH_BLOCKED))
			apply_samples(own, &piece, running_since, &from, *ts);
		if (!off) {
			/* It was on a CPU, as far as anyone knows. */
		} else if (off->type == EEG_STRETCH_PREEMPTED ||
			   (off->type == EEG_STRETCH_INTERRUPTED &&
			    is_interruptible)) {
			wait_for_cpu(&piece, off);
		} else if (off->type == EEG_STRETCH_BLOCKED &&
			   off->woken < *ts) {
			from = EEG_MAX(from, off->woken);
			wait_for_cpu(&piece, off);
		} else if (off->type == EEG_STRETCH_BLOCKED && runs) {
			if (off->other && may_stop)
				return off;
			piece.state = off->state;
			piece.site = off->site ? off->site : piece.site;
			piece.basis =
				off->site ? EEG_BASIS_SAMPLE : piece.basis;
		} else if (off->type == EEG_STRETCH_POLLED &&
			   piece.state == EEG_STATE_RUNNING) {
			book_polled(own, piece, off, from, ts);
		}
		eeg_ledger_add(own->ledger, &piece, from, *ts);
		*ts = from;
	}
	return NULL;
}

void eeg_own_time_free(struct eeg_own_time *own)
{
	eeg_gaps_free(own->gaps, own->history->trace);
	free(own->later_samples);
}
