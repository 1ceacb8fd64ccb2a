/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/window.h"

#include "preload/budget.h"
#include "preload/clock.h"
#include "preload/lease.h"
#include "preload/run.h"
#include "preload/state.h"

#define ANCHOR_INTERVAL_NS 100000000
#define COARSE_LAG_NS 20000000

static uint64_t start_ns(void)
{
	return eeg_run.start_ns + eeg_settings.delay_ns;
}

bool eeg_window_is_ahead(void)
{
	static bool passed;

	if (!eeg_settings.delay_ns || eeg_load(&passed))
		return false;
	/* Near the start the exact clock decides; far from it, the cheap one.
	 */
	if (eeg_coarse_ns() + COARSE_LAG_NS < start_ns() ||
	    eeg_monotonic_ns() < start_ns())
		return true;
	eeg_store(&passed, true);
	return false;
}

bool eeg_window_is_over(void)
{
	return !eeg_lease_left_ns() ||
	       (eeg_settings.duration_ns &&
		eeg_monotonic_ns() >= start_ns() + eeg_settings.duration_ns);
}

bool eeg_window_is_paused(void)
{
	uint64_t paused = eeg_load(&eeg_usage.paused_wall_ns);

	/* An earlier pause of the folder was not meant for this process. */
	if (paused < eeg_self.anchors[0].wall_ns)
		paused = eeg_run.paused_wall_ns;
	return paused > eeg_load(&eeg_usage.resumed_wall_ns);
}

bool eeg_window_is_open(void)
{
	return !(eeg_load(&eeg_header.switches) & 1) &&
	       eeg_load(&eeg_header.stop_reason) != EEG_STOP_DURATION &&
	       !eeg_window_is_ahead();
}

uint64_t eeg_window_pause_for_child(void)
{
	/* Before the switch is read: eeg-ctl stamps the folder after the files.
	 */
	uint64_t now = eeg_clock_forbidden ? 0 : eeg_wall_ns();

	if (eeg_header_is_own)
		return eeg_load(&eeg_header.switches) & 1 ? now : 0;
	return eeg_window_is_paused() ? now : 0;
}

static uint64_t ticks_in(uint64_t ns, const struct eeg_anchor *now)
{
	const struct eeg_anchor *first = eeg_self.anchors;

	return (uint64_t)((unsigned __int128)ns * (now->ticks - first->ticks) /
			  (now->monotonic_ns - first->monotonic_ns + 1));
}

/* A process that makes no call learns only later that the window has closed. */
static void stop_at(uint64_t ticks)
{
	eeg_process_stop(EEG_STOP_DURATION, 0);
	if (eeg_load(&eeg_header.stop_reason) == EEG_STOP_DURATION)
		eeg_header.stop_ticks = ticks;
}

void eeg_window_schedule(const struct eeg_anchor *now)
{
	const struct eeg_anchor *first = eeg_self.anchors;
	uint64_t end_ns = start_ns() + eeg_settings.duration_ns;
	uint64_t age_ns = now->monotonic_ns - first->monotonic_ns + 1;
	/* Readers then never extrapolate further than the span they know. */
	uint64_t wait_ns = eeg_smaller(age_ns, ANCHOR_INTERVAL_NS);

	wait_ns = eeg_smaller(wait_ns, eeg_lease_left_ns());
	/* Each thread's next hook then looks, and one of them lets go. */
	if (!wait_ns)
		eeg_process_new_epoch();
	if (eeg_settings.duration_ns && now->monotonic_ns >= end_ns)
		stop_at(now->ticks -
			ticks_in(
				eeg_smaller(now->monotonic_ns - end_ns, age_ns),
				now));
	else if (eeg_settings.duration_ns)
		wait_ns = eeg_smaller(wait_ns, end_ns - now->monotonic_ns);
	eeg_store(&eeg_gate.next_anchor_ticks,
		  now->ticks + ticks_in(wait_ns, now));
}
