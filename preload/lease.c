/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/lease.h"

#include <sys/mman.h>

#include "preload/clock.h"
#include "preload/memory.h"

bool eeg_is_attached;

static struct {
	uint64_t until_wall_ns;
} __attribute__((aligned(EEG_PAGE))) lease;

bool eeg_lease_take(long fd, uint64_t offset)
{
	return eeg_map_unlocked(&lease, EEG_PAGE, MAP_SHARED, fd, offset) >= 0;
}

void eeg_lease_give_up(void)
{
	eeg_blank_pages(&lease, EEG_PAGE);
}

uint64_t eeg_lease_left_ns(void)
{
	uint64_t until, now;

	if (!eeg_is_attached)
		return UINT64_MAX;
	until = eeg_load(&lease.until_wall_ns);
	now = until && !eeg_clock_forbidden ? eeg_wall_ns() : until;
	return until > now ? until - now : 0;
}
