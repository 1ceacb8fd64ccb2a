/* SPDX-License-Identifier: Apache-2.0 */
/* What exchanges.c, arrivals.c and streams.c share: each connection's state, as
 * its events go by. */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_CUTTER_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_CUTTER_H

#include "tools/analysis/requests/thread_log.h"
#include "tools/base/heap.h"
#include "tools/graph/tasks.h"
#include "tools/trace/attributes.h"
#include "tools/trace/services.h"

/* Of requests' ids. */
struct eeg_queue {
	eeg_indexes items;
	size_t head;
};

/* The ids of a request's first and last sends, or of those that a receive got.
 */
struct eeg_sends {
	uint64_t first;
	uint64_t last;
};

/* One end of a connection. */
struct eeg_line {
	struct eeg_queue unanswered;
	struct eeg_queue unread; /* of a client's: those that the server has yet
				    to read */
	struct eeg_sends got;	 /* since it last took a request */
	int64_t ready_ts;	 /* not 0: a poll found it readable */
	int64_t received_ts; /* not 0: of bytes that are yet to begin a request
			      */
	int64_t arrived_ts;  /* of its latest bytes */
	int64_t sent_ts;
	int64_t closed_ts;
	uint32_t polled_by;
	uint32_t user;	 /* the thread that had it before that */
	uint32_t latest; /* these two are ids */
	uint32_t last_read;
	uint32_t service;
	uint32_t batched; /* requests in the present call */
	uint32_t unsent; /* the latest that TLS has yet to pass to the socket */
	uint8_t role;
	uint8_t protocol;
	uint8_t multiplexing;
	bool is_framed;
	bool awaits_name;
	bool has_plaintext;
	bool is_in_plaintext; /* its requests come from the TLS library's calls
			       */
	bool has_streams;
	bool is_closed;
	bool is_counted;
};

/* A send counts from its start, but a receive only at its end. */
struct eeg_transfer {
	struct eeg_event event;
	struct eeg_sends got;
	uint8_t details[];
};

struct eeg_chain_end {
	uint32_t id;
	bool is_call; /* else a request that is being served */
};

/* What a thread got in its latest read, and has done under that. */
struct eeg_chain {
	uint64_t event;
	eeg_ref site;
	EEG_LIST(struct eeg_chain_end) inputs;
	EEG_LIST(struct eeg_chain_end) actions;
};

struct eeg_cutter {
	struct eeg_request_context *work;
	struct eeg_trace *trace;
	struct eeg_requests *figures;
	eeg_ref *peers;
	struct eeg_line *lines;
	struct eeg_server_thread {
		int64_t woke_ts; /* the end of its latest wait for clients */
		int64_t idle_ts; /* the start of its latest look for them */
		const struct eeg_line *line; /* that it last read */
		/* Outside tasks, since its latest poll or turn: the request
		 * that it read, and the calls whose answers it heard. All are
		 * ids. */
		uint64_t input; /* the event that did so */
		uint32_t read;
		struct eeg_queue heard;
		struct eeg_chain chain;
		int64_t loop_votes;
		bool has_many; /* connections at once */
		bool accepts;
		bool has_tasks;
	} * threads;
	EEG_LIST(struct eeg_sends) sends; /* by request */
	struct eeg_map
		streams; /* by channel and stream: an open request's id */
	struct eeg_tasks *tasks;
	eeg_heap receives;
	struct eeg_map receives_by_id;
	int64_t tick_ns; /* the kernel's, or a multiple of it */
	uint32_t ids;
};

static inline struct eeg_request_end *eeg_end_on(const struct eeg_line *line,
						 struct eeg_served *request)
{
	return line->role == EEG_ROLE_CLIENT ? &request->client :
					       &request->server;
}

/* Blank if it is in an earlier batch. */
static inline struct eeg_served *eeg_with_id(const struct eeg_cutter *cutter,
					     uint32_t id)
{
	return eeg_served(cutter->work, eeg_index_of(cutter->work, id));
}

static inline bool eeg_is_inward(const struct eeg_event *event)
{
	return event->kind == EEG_KIND_RECEIVE ||
	       event->kind == EEG_KIND_DECRYPT;
}

static inline eeg_ref eeg_channel_under(const struct eeg_event *event)
{
	return eeg_kind_has_plaintext(event->kind) ? event->extra :
	       eeg_subject_is_channel(event->kind) ? event->subject :
						     0;
}

/* exchanges.c. Set the cutter's first three fields, and zero the rest. */
void eeg_cutter_begin(struct eeg_cutter *cutter);
/* The event is NULL at the end. */
void eeg_cutter_feed(struct eeg_cutter *cutter, const struct eeg_event *event,
		     const eeg_links *links);
/* Whether more of its bytes may come. */
bool eeg_is_live(const struct eeg_cutter *cutter,
		 const struct eeg_served *request);
/* Completes what is known of it so far; or for good, at the end of the trace.
 */
void eeg_finish_request(struct eeg_cutter *cutter, struct eeg_served *request,
			bool is_final);
void eeg_cutter_free(struct eeg_cutter *cutter);
/* These three give or take an index. */
uint32_t eeg_add_request(struct eeg_cutter *cutter);
void eeg_begin_request(struct eeg_cutter *cutter, struct eeg_line *line,
		       const struct eeg_event *event, uint32_t index);
void eeg_add_to_answer(struct eeg_cutter *cutter, struct eeg_line *line,
		       uint32_t index, const struct eeg_event *event);
/* Of a request's attribute. */
void eeg_describe_request(struct eeg_cutter *cutter, struct eeg_line *line,
			  uint32_t index,
			  const struct eeg_attribute *attribute);

/* arrivals.c. The first takes any event as it starts, the second a server's
 * receive as it ends. */
void eeg_note_readiness(struct eeg_cutter *cutter,
			const struct eeg_event *event);
void eeg_note_arrival(struct eeg_cutter *cutter, struct eeg_line *line,
		      const struct eeg_event *event);

/* tasks.c. Its context is the cutter. */
eeg_task_observer eeg_observe_task;
void eeg_note_tasks_move(struct eeg_cutter *cutter,
			 const struct eeg_event *event, enum eeg_move_type type,
			 uint32_t index);

/* chains.c. */
void eeg_note_chains_move(struct eeg_cutter *cutter,
			  const struct eeg_event *event, struct eeg_move move);
void eeg_end_chain(struct eeg_cutter *cutter, eeg_ref thread);

/* streams.c. */
void eeg_take_streams(struct eeg_cutter *cutter, struct eeg_line *line,
		      const struct eeg_event *event);

#endif
