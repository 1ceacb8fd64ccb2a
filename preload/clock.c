/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/clock.h"

#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "preload/process.h"
#include "preload/settings.h"

#define ANCHOR_INTERVAL_NS 100000000
/* A reading that took longer than this was interrupted. */
#define UNDISTURBED_TICKS 400

bool eeg_clock_uses_tsc;
bool eeg_clock_forbidden;

/* Through the ordinary symbol, so that we see the clock the program sees. */
static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t eeg_monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

bool eeg_clock_choose(void)
{
	int permission = PR_TSC_ENABLE;
	char sources[256];
	const char *found;

	eeg_sys(SYS_prctl, PR_GET_TSC, &permission);
	if (permission != PR_TSC_ENABLE)
		return false;
	/* The kernel strikes the TSC off this list if it proves unstable. */
	eeg_read_file("/sys/devices/system/clocksource/clocksource0/"
		      "available_clocksource",
		      sources, sizeof(sources));
	found = strstr(sources, EEG_ARCH_CLOCKSOURCE " ");
	eeg_clock_uses_tsc = !eeg_settings.avoid_tsc && found &&
			     (found == sources || found[-1] == ' ');
	return true;
}

void eeg_clock_anchor(struct eeg_anchor *anchor)
{
	uint64_t tightest = UINT64_MAX;

	for (int i = 0; i < 4 && tightest > UNDISTURBED_TICKS; i++) {
		uint64_t before = eeg_ticks(), monotonic, after, wall;

		eeg_arch_order_ticks();
		monotonic = eeg_monotonic_ns();
		eeg_arch_order_ticks();
		after = eeg_ticks();
		wall = read_clock(CLOCK_REALTIME);
		if (eeg_ticks() - before >= tightest)
			continue;
		tightest = eeg_ticks() - before;
		anchor->ticks = eeg_clock_uses_tsc ?
					before + (after - before) / 2 :
					monotonic;
		anchor->monotonic_ns = monotonic;
		anchor->wall_ns = wall;
	}
}

static uint64_t window_start_ns(void)
{
	return eeg_header.identity.run_start_ns + eeg_settings.delay_ns;
}

bool eeg_clock_is_early(void)
{
	/* Near the start the exact clock decides; far from it, the cheap one.
	 */
	static const uint64_t coarse_lag_ns = 20000000;
	static bool passed;

	if (!eeg_settings.delay_ns || eeg_load(&passed))
		return false;
	if (read_clock(CLOCK_MONOTONIC_COARSE) + coarse_lag_ns <
		    window_start_ns() ||
	    eeg_monotonic_ns() < window_start_ns())
		return true;
	eeg_store(&passed, true);
	return false;
}

void eeg_clock_schedule(const struct eeg_anchor *now)
{
	const struct eeg_anchor *first = eeg_header.identity.anchors;
	uint64_t end_ns = window_start_ns() + eeg_settings.duration_ns;
	uint64_t age_ns = now->monotonic_ns - first->monotonic_ns + 1;
	/* Readers then never extrapolate further than the span they know. */
	uint64_t wait_ns =
		age_ns < ANCHOR_INTERVAL_NS ? age_ns : ANCHOR_INTERVAL_NS;

	if (eeg_settings.duration_ns && now->monotonic_ns >= end_ns)
		eeg_process_stop(EEG_STOP_DURATION, 0);
	else if (eeg_settings.duration_ns &&
		 end_ns - now->monotonic_ns < wait_ns)
		wait_ns = end_ns - now->monotonic_ns;
	eeg_store(&eeg_gate.next_anchor_ticks,
		  now->ticks +
			  (uint64_t)((unsigned __int128)wait_ns *
				     (now->ticks - first->ticks) / age_ns));
}
