/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The messages from one host to another that say most about their clocks.
 *
 * No byte arrives before it is sent, so each message puts a ceiling on the
 * offset between the two clocks at that moment. If the clocks' rates hold
 * steady, only the lower convex hull of those ceilings matters. If the rates
 * may wander, a message matters unless its neighbours imply it even with that
 * much curvature allowed between them.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_HULL_H
#define EEG_TOOLS_MERGE_CLOCK_HULL_H

#include "tools/merge/clock/samples.h"
#include "tools/trace/trace.h"

/* Rates are in ns per ns, and so wander is in ns per ns per ns. */
#define EEG_PPM 1e-6
#define EEG_PPM_PER_S 1e-15
/* Crystals wander far less; this leaves room for a time daemon steering them.
 */
#define EEG_WANDER_USUAL (0.25 * EEG_PPM_PER_S)
/* Hulls keep what would matter for this much wander. */
#define EEG_WANDER_MAX (256 * EEG_PPM_PER_S)
/* The kernel slews a clock by at most 500 ppm either way. */
#define EEG_DRIFT_MAX (1000 * EEG_PPM)

/* Safe for any value, since damaged times can lead to any. */
static inline int64_t eeg_round_ns(double ns)
{
	return ns > -4e18 && ns < 4e18 ? (int64_t)(ns + (ns < 0 ? -0.5 : 0.5)) :
					 0;
}

/* Zeroed is empty. */
struct eeg_hull {
	eeg_ref sender;
	eeg_ref receiver;
	EEG_LIST(struct eeg_message) points;
	size_t tidy_count; /* how many there were when last in order */
	bool untidy;
	unsigned unsampled;	     /* a short exchange is not worth samples */
	struct eeg_samples *samples; /* may be NULL */
};

void eeg_hull_add(struct eeg_hull *hull, int64_t sent_ns, int64_t received_ns);

/* The same, without sampling it. */
void eeg_hull_add_point(struct eeg_hull *hull, int64_t sent_ns,
			int64_t received_ns);

void eeg_hull_free(struct eeg_hull *hull);

/* Puts the points in order of sending. */
void eeg_hull_tidy(struct eeg_hull *hull);

/* The receiver's clock less the sender's: offset_ns + rate * (t - at_ns). */
struct eeg_offset_line {
	int64_t at_ns;
	int64_t offset_ns;
	double rate;
	double room_ns; /* between the two hulls; negative if they cross */
};

/* The line with most room. `back` may be NULL; neither may be empty. */
struct eeg_offset_line eeg_fit_line(struct eeg_hull *there,
				    struct eeg_hull *back);

/* Whether clocks could explain both at all, and with steady rates. */
bool eeg_hulls_may_coexist(struct eeg_hull *there, struct eeg_hull *back);
bool eeg_hulls_fit_one_line(struct eeg_hull *there, struct eeg_hull *back);

/* One for each ordered pair of hosts that talked. Zeroed is empty. */
struct eeg_hulls {
	EEG_LIST(struct eeg_hull) all;
	struct eeg_map by_hosts;
};

/* Makes it if need be. Valid until the next is made. */
struct eeg_hull *eeg_hull_between(struct eeg_hulls *hulls, eeg_ref sender,
				  eeg_ref receiver);

void eeg_hulls_absorb(struct eeg_hulls *hulls, eeg_ref sender, eeg_ref receiver,
		      const struct eeg_hull *more);
void eeg_hulls_free(struct eeg_hulls *hulls);

#endif
