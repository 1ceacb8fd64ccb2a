/* SPDX-License-Identifier: Apache-2.0 */
/* Requests, and the trees that they make across services. docs/requests.md has
 * the rules. */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_H

#include "tools/analysis/histogram.h"
#include "tools/analysis/path.h"

#define EEG_NO_STATUS (-1)

/* A request as its client, or its server, saw it. */
struct eeg_request_end {
	uint32_t thread; /* that sent, or read, its first byte; 0 if this end
			    was not traced */
	uint32_t last_thread; /* that read, or sent, its answer; 0 if there was
				 none */
	uint32_t channel;
	int64_t ts;
	int64_t end;
	/* Not 0: the end of the turn in which a task made this call, or this
	 * answer. A loop may send the bytes later. */
	int64_t task_ts;
};

enum eeg_parentage {
	EEG_PARENT_NONE, /* its client was serving nothing */
	EEG_PARENT_CERTAIN,
	EEG_PARENT_INFERRED,
	EEG_PARENT_AMBIGUOUS, /* it is left unattached */
	EEG_PARENTAGES,
};

/* Requests refer to each other by index in their list, whose item 0 is blank.
 * Texts are rows of the strings. */
struct eeg_served {
	struct eeg_request_end client, server;
	int64_t arrived; /* at the server's host, as far as that knows */
	int64_t begun;	 /* when the server turned to it */
	int64_t behind_ns;
	int64_t held_ns; /* the end of its answer, by Nagle's algorithm; known
			    only without its client */
	uint64_t trace_id[2]; /* adopted, or else its root's hash */
	uint64_t parent_span; /* of a traceparent */
	uint64_t hash;
	uint64_t bytes; /* asked; those of a pipelined batch count with its last
			 */
	uint32_t id;	/* from 1, in order of their first bytes */
	uint32_t parent, first_child, next_sibling;
	/* Of a call, by its task or its chain: the ids of the request that it
	 * is for, and of the call before it. */
	uint32_t served_id, earlier_call;
	uint32_t behind; /* the id of what its server was busy with meanwhile */
	uint32_t behind_operation;
	uint32_t first_note;
	uint32_t site; /* of the client's send */
	uint32_t answer_site;
	uint32_t operation, service, caller;
	uint32_t pattern; /* its operation, with {id} for what looks like one */
	uint32_t kind; /* of one that is retained: an index into the operations
			*/
	int32_t status;
	uint8_t protocol;
	uint8_t parentage;
	bool is_tasks; /* a task made this call */
	bool may_lack_children;
	bool is_selected;
	bool is_kept; /* by the sampling too */
	bool is_handshake;
	bool is_stuck;	 /* its thread was still at it as the trace ended */
	bool is_void;	 /* it proved to be no request */
	bool is_settled; /* an earlier batch found its parent */
};

/* A tag or span of eeg.h. Item 0 is blank. */
struct eeg_annotation {
	struct eeg_episode when;
	eeg_ref site;
	eeg_ref value;
	uint32_t next;
	uint32_t request;
};

struct eeg_operation {
	eeg_ref service;
	eeg_ref name; /* with {id} for what looks like one */
	uint64_t errors;
	uint64_t unanswered;
	int64_t total_ns;
	struct eeg_histogram latency;
};

struct eeg_service_edge {
	eeg_ref from;
	eeg_ref to;
	uint64_t errors;
	int64_t total_ns;
	struct eeg_histogram latency;
};

enum eeg_leg_type {
	EEG_LEG_QUEUE,	 /* from the client's send until the server turned to it
			  */
	EEG_LEG_SERVICE, /* the server's own time */
	EEG_LEG_RETURN, /* from the server's answer until the client had read it
			 */
	EEG_LEG_UNSEEN, /* all of one whose server was not traced */
	EEG_LEG_TYPES,
};

/* A part of a tree's critical path. */
struct eeg_leg {
	uint32_t request;
	enum eeg_leg_type type;
	struct eeg_episode when;
	int64_t task_ts; /* of the call or answer that it ends in */
};

typedef EEG_LIST(struct eeg_leg) eeg_legs;

struct eeg_difference {
	uint32_t kind;
	enum eeg_leg_type type;
	double slow_ns, typical_ns; /* means for a tree */
	double slow_count,
		typical_count; /* of requests of that kind on its path */
};

/* How the slow trees of one operation differ from its typical ones. */
struct eeg_contrast {
	uint32_t kind;
	uint64_t slow_trees, typical_trees;
	int64_t slow_ns, typical_ns;		     /* means */
	EEG_LIST(struct eeg_difference) differences; /* largest first */
};

/* Zeroed keeps all. */
struct eeg_tree_sampling {
	uint64_t dropped; /* this part of 2^64 */
	int64_t slow_ns;  /* not 0: a tree that takes this long is kept
			     regardless */
};

typedef EEG_LIST(uint32_t) eeg_indexes;

/* Who sent a tree's first request. */
enum eeg_audience {
	EEG_AUDIENCE_OUTSIDE, /* nothing that was traced */
	EEG_AUDIENCE_JOB,  /* another traced job, which serves nothing itself */
	EEG_AUDIENCE_NONE, /* it is a job's or a server's own traffic */
};

/* A service's trees of about one latency, and a random sample of them. */
struct eeg_stratum {
	uint64_t count;
	int64_t total_ns;
	int64_t least_ns;
	eeg_indexes roots;
	uint64_t rank_max; /* a tree that draws more is not in the sample */
};

/* Two to each doubling. */
#define EEG_STRATA 96
/* So many calls in a row are a pattern. */
#define EEG_SERIAL_CALLS_MIN 10

struct eeg_service {
	eeg_ref name;
	enum eeg_audience audience;
	eeg_ref process; /* one that served it */
	uint64_t count;
	uint64_t stuck;
	uint64_t errors;
	int64_t total_ns;
	int64_t first_ts, last_ts;
	struct eeg_histogram
		latency; /* of those that were answered, without handshakes */
	struct eeg_stratum strata[EEG_STRATA];
};

enum eeg_server_trait {
	EEG_THREAD_ANSWERS = 1,
	EEG_THREAD_LOOPS = 2, /* it polls its clients, and reads them itself */
};

struct eeg_requests {
	struct eeg_trace *trace;
	/* Only some trees are retained: the slowest, the samples, and the one
	 * that was asked for. */
	EEG_LIST(struct eeg_served) all;
	EEG_LIST(struct eeg_annotation) notes;
	eeg_indexes
		roots; /* of those that the sampling keeps, the slowest first */
	uint32_t wanted; /* an index; 0 if there is no such request */
	uint8_t *thread_traits;
	/* The figures cover all selected trees, whatever the sampling. */
	uint64_t trees;
	uint64_t kept_trees;
	uint64_t by_parentage[EEG_PARENTAGES];
	uint64_t unpaired; /* both ends were traced, but their bytes did not
			      match */
	uint64_t unframed;
	uint64_t unstamped; /* from outside, on a socket that does not tell when
			       they arrived */
	uint64_t multiplexed; /* connections whose requests cannot be told apart
			       */
	eeg_ref multiplexer;  /* a thread that served one of those */
	EEG_LIST(struct eeg_operation)
	operations; /* these four: worst first */
	EEG_LIST(struct eeg_service) services;
	EEG_LIST(struct eeg_service_edge) edges;
	EEG_LIST(struct eeg_contrast) contrasts;
};

/* Zeroed will do. */
struct eeg_request_query {
	struct eeg_tree_sampling sampling;
	uint64_t wanted_id;
	/* Gets every tree that the sampling keeps, in batches that have no
	 * figures. */
	void (*take)(void *context, const struct eeg_requests *batch);
	void *context;
	const eeg_events *events; /* not NULL: these, in place of the trace's */
	size_t batch_size;
};

/* A tree is selected whole, if any of its requests is. Memory does not grow
 * with their number. */
void eeg_find_requests(struct eeg_requests *requests, struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       struct eeg_request_query query);
void eeg_requests_free(struct eeg_requests *requests);

/* As its client saw it, if that was traced. */
static inline const struct eeg_request_end *
eeg_outer_end(const struct eeg_served *request)
{
	return request->client.thread ? &request->client : &request->server;
}

/* Its server's, if that was traced. */
static inline const struct eeg_request_end *
eeg_inner_end(const struct eeg_served *request)
{
	return request->server.thread ? &request->server : &request->client;
}

static inline int64_t eeg_start_of(const struct eeg_served *request)
{
	return request->client.thread ? request->client.ts : request->arrived;
}

static inline int64_t eeg_latency_of(const struct eeg_served *request)
{
	return eeg_outer_end(request)->end + request->held_ns -
	       eeg_start_of(request);
}

static inline bool eeg_is_answered(const struct eeg_served *request)
{
	return request->client.last_thread || request->server.last_thread;
}

static inline bool eeg_is_tag(const struct eeg_requests *requests,
			      const struct eeg_annotation *note)
{
	return eeg_site_is(requests->trace, note->site, EEG_IS_TAG);
}

/* Whether it is a tag, and its request's last of that key. */
bool eeg_is_standing_tag(const struct eeg_requests *requests,
			 const struct eeg_annotation *note);

/* The next of a tree, parents first; 0 after the last. `depth` may be NULL. */
uint32_t eeg_next_in_tree(const struct eeg_requests *requests, uint32_t root,
			  uint32_t index, int *depth);

bool eeg_has_failed(const struct eeg_served *request);
int64_t eeg_queued_ns(const struct eeg_served *request);
/* Its operation, or else its service. */
const char *eeg_request_name(const struct eeg_requests *requests,
			     const struct eeg_served *request);
const char *eeg_parentage_name(enum eeg_parentage parentage);
const char *eeg_leg_name(enum eeg_leg_type type);

/* Replaces the legs with a request's own, in order of time. They add up to its
 * latency. */
void eeg_find_legs(eeg_legs *legs, const struct eeg_requests *requests,
		   uint32_t index);

/* The causes along these requests' legs. It may stop short of the first, at the
 * query's limit. */
void eeg_find_request_path(struct eeg_path *path,
			   const struct eeg_requests *requests,
			   const uint32_t *indexes, size_t count,
			   struct eeg_path_query query);

#endif
