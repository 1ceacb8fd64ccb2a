/* SPDX-License-Identifier: Apache-2.0 */
/* Where a service's requests spent their time, and whether they are what the
 * trace is about. */
#ifndef EEG_TOOLS_ANALYSIS_SERVING_H
#define EEG_TOOLS_ANALYSIS_SERVING_H

#include "tools/analysis/requests.h"

/* What one sentence would tell of. Its times are sums over the requests. */
struct eeg_blamed {
	struct eeg_cause cause; /* its largest */
	eeg_ref stack;		/* the nearest to that in the user's source */
	int64_t ns;
	int64_t cause_ns; /* of the causes at that one's place */
	int64_t queued_ns;
	int64_t freed_ns; /* with that place's time outside this group */
	int64_t whole_ns; /* that it is a share of */
	bool is_scattered;
	bool is_tail;
	uint64_t threads; /* that did it */
	/* Not 0: it is nearly all in the slowest so many, which took at least
	 * so long. */
	uint64_t slowest;
	int64_t slowest_ns;
	/* The threads, like ->cause.queue, that requests were queued for; and
	 * those requests' times. */
	uint64_t workers;
	int64_t busy_ns, waiting_ns;
	/* The calls that its function made to one service. */
	eeg_ref calling_stack;
	eeg_ref callee;
	uint64_t connections;
	bool calls_were_told; /* by an earlier sentence */
	double serial_calls;  /* for each request that made any */
};

struct eeg_blame {
	const struct eeg_service *service;
	struct eeg_path path; /* of the average request */
	EEG_LIST(struct eeg_blamed) worst;
	uint64_t threads; /* that answered */
};

/* `steps_max` bounds the work, and so how large the samples are. */
void eeg_blame_service(struct eeg_blame *blame,
		       const struct eeg_requests *requests,
		       const struct eeg_service *service, uint64_t steps_max);
void eeg_blame_free(struct eeg_blame *blame);

/* The largest cause of one request; its ->ns is 0 if it has none. */
struct eeg_blamed eeg_blame_request(const struct eeg_requests *requests,
				    uint32_t index);

/* It must stay where it is. */
struct eeg_serving {
	struct eeg_requests requests;
	EEG_LIST(struct eeg_blame)
	blames;	    /* of the services that are worth a sentence */
	bool leads; /* the requests, and not the job, are what people waited for
		     */
};

void eeg_find_serving(struct eeg_serving *serving, struct eeg_trace *trace,
		      const struct eeg_selection *selection,
		      const struct eeg_path *job);
void eeg_serving_free(struct eeg_serving *serving);

/* The average request's path if the requests lead, or else NULL. */
static inline const struct eeg_path *
eeg_leading_path(const struct eeg_serving *serving)
{
	return serving->leads && serving->blames.count ?
		       &serving->blames.items->path :
		       NULL;
}

/* That, or else as eeg_find_path(). */
bool eeg_find_unit_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_selection *selection,
			struct eeg_path_query query);

#endif
