/* SPDX-License-Identifier: Apache-2.0 */
/* A simulated host's clock, for tests that know the true time. */
#ifndef EEG_TESTS_GENERATE_CLOCK_H
#define EEG_TESTS_GENERATE_CLOCK_H

#include <math.h>

#include "tests/generate/random.h"

/* Zeroed tells the truth. */
struct simulated_clock {
	int64_t offset_ns;
	double drift;
	double swing;	  /* the drift goes up and down by this much... */
	double period_ns; /* ...in this time */
	double phase;
};

/* Up to half a day ahead or behind, and 125 ppm fast or slow. */
static inline struct simulated_clock
random_clock(uint64_t *state, double swing_ppm, double period_s)
{
	struct simulated_clock clock = { .swing = swing_ppm * 1e-6,
					 .period_ns = period_s * 1e9 };

	clock.offset_ns = (int64_t)random_between(state, -43200e9, 43200e9);
	clock.drift = random_between(state, -125e-6, 125e-6);
	clock.phase = random_between(state, 0, 2 * M_PI);
	return clock;
}

static inline int64_t clock_reading(const struct simulated_clock *clock,
				    int64_t true_ns)
{
	double gained = clock->drift * (double)true_ns;

	if (clock->swing > 0)
		gained += clock->swing * clock->period_ns / (2 * M_PI) *
			  sin(2 * M_PI * (double)true_ns / clock->period_ns +
			      clock->phase);
	return 100000000000000 + true_ns + clock->offset_ns + (int64_t)gained;
}

#endif
