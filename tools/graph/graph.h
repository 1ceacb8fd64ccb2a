/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The dependency graph: what every thread did, and whom it waited for.
 *
 * A track is whatever does one thing at a time, and is a row of ->threads: a
 * thread or a device's queue. Its segments tile its life. An edge leads from a
 * moment on one track to the end of a segment on another, which could not have
 * come sooner.
 *
 *   main    --running--|-------- wait --------|--running--
 *                    \                       /
 *                   START                  WAKE
 *                      \                   /
 *   worker              |-- sleep --|-run-|----- wait ----->  open
 *
 * The graph is built once, by build/, and kept in the merged file. It is read a
 * chunk at a time, so memory does not grow with events. A window selects from
 * it, and never changes it.
 */
#ifndef EEG_TOOLS_GRAPH_GRAPH_H
#define EEG_TOOLS_GRAPH_GRAPH_H

#include "tools/graph/kinship.h"
#include "tools/graph/link.h"

/* A stored graph of any other version is built again. Raise it with any change
 * to the rules or the enumerations. */
#define EEG_GRAPH_VERSION 6

/* A live job's threads wait for each other all the time. So a hang that is
 * inferred must have lasted this long. */
#define EEG_HUNG_NS 1000000000

/* Of running time. Samples come at least each 10 ms of that, unless they have
 * stopped. */
#define EEG_SAMPLE_REACH_NS 50000000

enum eeg_layer {
	/* Of a track. */
	EEG_LAYER_CALLS,
	EEG_LAYER_SWITCHES, /* when the kernel had it off its CPU */
	EEG_LAYER_SAMPLES,  /* ->amount: the CPU time that it stands for */
	EEG_LAYER_TURNS,    /* of the tasks that it ran; see below */
	/* Of a row of ->resources. */
	EEG_LAYER_HOLDS, /* those that kept another thread waiting */
	EEG_LAYER_WAITS, /* in order of their ends; they overlap */
	/* Of the trace, as number 0. */
	EEG_LAYER_MEETINGS,
	EEG_LAYER_LINKS,
	EEG_LAYER_INTERRUPTIONS, /* long waits that a job's end cut short */
	/* Of a process: what might end a step. They overlap, in no order. */
	EEG_LAYER_MARKS,
	EEG_LAYERS,
};

enum eeg_state {
	EEG_STATE_RUNNING,
	EEG_STATE_CPU,
	EEG_STATE_LOCK,
	EEG_STATE_NETWORK,
	EEG_STATE_DISK,
	EEG_STATE_SLEEP,
	EEG_STATE_DEVICE,
	EEG_STATE_UNTRACED,
	EEG_STATE_UNKNOWN,
	EEG_STATE_RECORDER,
	EEG_STATES,
};

/* How the time lies to the site that names it. */
enum eeg_basis {
	EEG_BASIS_INSIDE,
	EEG_BASIS_BEFORE,
	EEG_BASIS_AFTER,
	EEG_BASIS_SAMPLE,
	EEG_BASIS_NONE,
	EEG_BASES,
};

/* What held it up, where that is known and the state does not say. */
enum eeg_reason {
	EEG_REASON_NONE,
	EEG_REASON_THROTTLED,
	EEG_REASON_UNSEEN, /* it was blocked, in no recorded call */
	EEG_REASON_PAGE_FAULTS,
	EEG_REASON_NAGLE,
	EEG_REASON_RETRANSMISSION,
	EEG_REASON_LOST_SYN,
	EEG_REASON_ACCEPT_QUEUE,
	EEG_REASON_FULL_WINDOW,
	EEG_REASON_FULL_PIPE, /* or any other local channel */
	/* Only a path has these. */
	EEG_REASON_SUSPENDED, /* its request's event loop was idle */
	EEG_REASON_COLLECTOR, /* the runtime was collecting garbage */
	EEG_REASON_COMPILER,  /* a framework was tracing or compiling a function
			       */
	EEG_REASON_CHECKPOINT,
	EEG_REASON_ANOMALY_MODE,
	EEG_REASONS,
};

/* Whether a writer waited for its reader. */
static inline bool eeg_is_backed_up(unsigned reason)
{
	return reason == EEG_REASON_FULL_WINDOW ||
	       reason == EEG_REASON_FULL_PIPE;
}

/* Whether it is one cause, whatever threads and calls it takes. */
static inline bool eeg_is_chore(unsigned reason)
{
	return reason >= EEG_REASON_COLLECTOR;
}

/* Of a switch that was polled: its amount is its limit times this, plus its
 * millionths. */
#define EEG_POLLED_SHARES 1000001

enum eeg_edge_kind {
	EEG_EDGE_WAKE,
	EEG_EDGE_NOTICE, /* by a thread that polls, and so would have answered
			    at any tick */
	EEG_EDGE_JOIN,	 /* the end of a thread or process */
	EEG_EDGE_START,	 /* of a track's first segment, or of a device's work */
	EEG_EDGE_READY,	 /* it was needed, but had come already */
	/* These are not known to have ended the wait, and have no time. */
	EEG_EDGE_AWAIT,
	EEG_EDGE_AWAIT_PROCESS, /* any thread of that one's would do */
	/* On other layers: whose segment it is, and since when. */
	EEG_EDGE_OWNER,
};

struct eeg_edge {
	int64_t ts;
	uint32_t track;
	uint32_t site;
	uint8_t kind;
	uint8_t evidence;
};

enum eeg_segment_flag {
	EEG_SEGMENT_WAITS = 1 << 0, /* in a call that blocked */
	EEG_SEGMENT_TIMED_OUT = 1 << 1,
	EEG_SEGMENT_FOR_ROOM = 1 << 2,	/* in its channel */
	EEG_SEGMENT_CONTINUES = 1 << 3, /* a further member of one meeting */
	EEG_SEGMENT_LOWER_BOUND = 1
				  << 4, /* a hold that may have begun earlier */
	EEG_SEGMENT_OPEN = 1 << 5,	/* its call never returned */
	EEG_SEGMENT_LAST = 1 << 6,	/* the thread ended here */
	EEG_SEGMENT_GAP = 1 << 7,	/* nothing was being recorded */
	EEG_SEGMENT_INHERITED =
		1 << 8, /* its edge is to a holder from across a fork */
	/* Of an open wait, or a long one at the end of its process. */
	EEG_SEGMENT_UNTIMED = 1 << 9,
	EEG_SEGMENT_ANY =
		1 << 10, /* one of its edges can end it; else it takes all */
	EEG_SEGMENT_PRIVATE = 1 << 11, /* only its own process's threads can */
	/* Of a switch. */
	EEG_SEGMENT_INTERRUPT = 1 << 12,
	EEG_SEGMENT_POLLED = 1 << 13,
	/* A sleep between tries of something else. */
	EEG_SEGMENT_RETRIES = 1 << 14,
	/* Its semaphore, futex or condition is inferred to be some runtime's
	 * lock. */
	EEG_SEGMENT_LIKE_LOCK = 1 << 15,
};

/*
 * With an edge that ended it, the state is that of the time after the edge.
 * What ->amount is depends on the layer:
 *
 * - Calls: in a process with samples, ns of running before ->from. Of a wait,
 *   ns of earlier ticks that were waiting for the same.
 * - Switches: the string that names the preemptor; if it blocked, ns from its
 *   wake-up to ->to; if it was polled, millionths spent off the CPU, and a
 *   limit: how many CPUs it may use, or its quota in thousandths of one.
 * - Holds: ns for which others waited meanwhile.
 * - Meetings: the id of the arrival.
 * - Marks: of a model's forward pass, a number for its class; else 0.
 * - Turns: ns since the task's last. Its site, state, channel and second edge
 *   are those of that await; running means that nothing is known of it, or that
 *   it was for the task's own child. Its first edge says when it was over. With
 *   EEG_SEGMENT_ANY it has two edges for each timer that may have led to it:
 * when that fell due, and when and where it was set. EEG_SEGMENT_LAST says that
 * the loop may have been running only for this.
 */
struct eeg_segment {
	int64_t from;
	int64_t to;
	int64_t amount;
	const struct eeg_edge *edges; /* valid until the graph is next read */
	uint32_t edge_count;
	uint32_t site;
	uint32_t resource;
	uint32_t channel;
	uint16_t flags;
	uint8_t state;
	uint8_t basis;
	uint8_t reason;
};

#define eeg_for_each_edge(edge, segment)                     \
	for (const struct eeg_edge *edge = (segment)->edges; \
	     edge && edge < (segment)->edges + (segment)->edge_count; edge++)

/* The edge that it waited for, or NULL. */
static inline const struct eeg_edge *
eeg_main_edge(const struct eeg_segment *segment)
{
	return segment->edge_count && segment->edges->kind != EEG_EDGE_READY ?
		       segment->edges :
		       NULL;
}

static inline bool eeg_edge_awaits(const struct eeg_edge *edge)
{
	return edge->kind == EEG_EDGE_AWAIT ||
	       edge->kind == EEG_EDGE_AWAIT_PROCESS;
}

/* Bits of a process's traits. */
enum {
	EEG_TRAIT_RUNS_OPS = 1,
	EEG_TRAIT_COMMUNICATES = 2,
	EEG_TRAIT_ACCEPTS = 4,
	EEG_TRAIT_IS_WORKER = 8, /* it accepts connections, and the process that
				    forked it lives on */
	EEG_TRAIT_HAS_WORKERS = 16,
};

/* Whether the thread's process does, or has workers that do. */
static inline bool eeg_accepts_connections(const struct eeg_trace *trace,
					   eeg_ref thread)
{
	return trace->lives.rows[trace->threads.rows[thread].process].traits &
	       (EEG_TRAIT_ACCEPTS | EEG_TRAIT_HAS_WORKERS);
}

struct eeg_graph;

/*
 * Builds it if the trace has none. The trace owns it. If it cannot be stored,
 * it is empty and the trace has a note.
 */
struct eeg_graph *eeg_graph_of(struct eeg_trace *trace);
bool eeg_has_graph(const struct eeg_trace *trace);

/* Ends are as late as the processes are known to have lived. */
const struct eeg_kinship *eeg_graph_kinship(const struct eeg_graph *graph);

/* A place among one layer's segments. Copies are independent. */
struct eeg_track {
	struct eeg_graph *graph;
	uint32_t first_chunk;
	uint32_t end_chunk;
	uint32_t chunk;
	uint32_t index; /* of the next segment */
};

/* Before its first segment. */
struct eeg_track eeg_track_of(struct eeg_graph *graph, enum eeg_layer layer,
			      eeg_ref owner);

/* All give NULL if there is none, or else what is valid until the graph is next
 * read. */
const struct eeg_segment *eeg_track_next(struct eeg_track *track);
/* Skips any that end before `from`, or begin at `to` or later. */
const struct eeg_segment *eeg_track_next_in(struct eeg_track *track,
					    int64_t from, int64_t to);
/* The last that begins before `ts`. The next is then the one after it. Near
 * moves are quick. */
const struct eeg_segment *eeg_track_before(struct eeg_track *track, int64_t ts);

/* These give a segment of the track's calls, or a blank one. */
struct eeg_segment eeg_first_segment(struct eeg_graph *graph, eeg_ref track);
struct eeg_segment eeg_last_segment(struct eeg_graph *graph, eeg_ref track);

/* The first chunk of links, in the order in which they were found; or the end
 * of them. */
const struct eeg_chunk *eeg_link_chunks(struct eeg_graph *graph, bool end);
#define eeg_for_each_link_chunk(chunk, graph)                    \
	for (const struct eeg_chunk *                            \
		     chunk = eeg_link_chunks(graph, false),      \
		    *chunk##_end = eeg_link_chunks(graph, true); \
	     chunk < chunk##_end; chunk++)
/* Replaces what the list held. */
void eeg_read_links(struct eeg_graph *graph, const struct eeg_chunk *chunk,
		    eeg_links *links);

/* One rank's part in a collective. With NCCL it arrives as its kernel starts;
 * or, if that was not timed, as it enqueues the kernel. */
struct eeg_member {
	struct eeg_moment arrival;
	eeg_ref process;
	int64_t end;	      /* INT64_MAX if it never left */
	int64_t waited_until; /* the last arrival while it was there */
};

typedef EEG_LIST(struct eeg_member) eeg_members;

/* Of EEG_LAYER_MEETINGS: the next that overlaps that time, in order of arrival.
 * False at the end. */
bool eeg_next_meeting(struct eeg_track *meetings, int64_t from, int64_t to,
		      eeg_members *members);

/* Whether this process is a rank of the same job as that member. */
bool eeg_is_rank_beside(const struct eeg_kinship *kinship, eeg_ref process,
			eeg_ref member);

#endif
