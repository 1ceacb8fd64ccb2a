/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The tables of a trace, as they are in memory and in a merged file.
 *
 * A row is a run of 64-bit words; a reference is a row number. Row 0 of every
 * table is blank and means "none", so any reference can be followed. Fields
 * before a `key_end` comment identify the row. Tables and fields are stored by
 * position: append, never reorder. Times are nanoseconds on the host's own
 * monotonic clock unless they are called aligned.
 */
#ifndef EEG_TOOLS_TRACE_MODEL_H
#define EEG_TOOLS_TRACE_MODEL_H

#include <stdint.h>

typedef uint64_t eeg_ref;

/* One for the whole trace. */
struct eeg_overview {
	int64_t origin_ns; /* aligned; `ts` counts from here */
	int64_t end_ns;
	eeg_ref reference_host;
	uint64_t runs;
	uint64_t is_cut; /* eeg-merge left events out on request */
	uint64_t is_cut_in_time;
	uint64_t graph_version; /* 0 if there is no graph */
	uint64_t graph_sections;
};

enum eeg_alignment {
	EEG_ALIGNED_REFERENCE,
	EEG_ALIGNED_BY_TRAFFIC,
	EEG_ALIGNED_BY_WALL_CLOCK,
	EEG_ALIGNED_BY_ONE_WAY, /* the wall clock, moved to keep causality */
	EEG_ALIGNED_BY_USER,
};

/* A clock. Machines that share a name are still different hosts. */
struct eeg_host {
	eeg_ref given_name;
	eeg_ref boot_id;
	uint64_t time_namespace;
	/* key_end */
	eeg_ref name; /* unique in the trace */
	int64_t wall_minus_monotonic_ns;
	int64_t wall_seen_at_ns;
	int64_t first_ns;
	int64_t last_ns;
	uint64_t first_event_id;
	uint64_t events;
	uint64_t alignment;
	int64_t offset_ns;
	int64_t drift_ppb;
	int64_t error_bound_ns;	   /* negative: unknown */
	uint64_t wander_ppb_per_s; /* what the bound allows for */
	int64_t conflict_ns;	   /* by how much its evidence disagrees */
};

/* A corner of the piecewise linear map from a host's time to aligned time. */
struct eeg_knot {
	eeg_ref host;
	int64_t local_ns;
	int64_t aligned_ns;
};

/* A value of `ending` that only a reader can know. */
#define EEG_ENDING_STILL_RUNNING 100

/* One program image: an exec starts another. */
struct eeg_process {
	eeg_ref host;
	uint64_t pid;
	uint64_t pid_namespace;
	uint64_t start_jiffies;
	uint64_t exec_count;
	/* key_end */
	uint64_t parent_pid;
	uint64_t tree_id; /* shared with its traced ancestors */
	uint64_t run;	  /* from 1, in order of time */
	eeg_ref name;
	eeg_ref program;
	eeg_ref tags;
	eeg_ref exec_target;
	int64_t start_ns;
	int64_t end_ns; /* the last moment that it is known to have lived */
	uint64_t ending;
	uint64_t remarks;
	uint64_t disabled;
	uint64_t stop_reason;
	uint64_t stop_errno;
	int64_t stop_ns;
	uint64_t lost_calls;
	uint64_t overwritten_calls;
	int64_t complete_from_ns; /* if any were overwritten */
	uint64_t untraced_children;
	uint64_t untraced_reason;
	uint64_t untraced_errno;
	uint64_t own_pauses;
	int64_t own_pause_ns;
	int64_t own_pause_max_ns;
	uint64_t pauses; /* by eeg-ctl */
	int64_t paused_ns;
	uint64_t left_out;    /* by a cut */
	uint64_t cpu_ns;      /* 0 if it is not known */
	uint64_t full_reason; /* why its file last could not grow */
	uint64_t full_errno;
	uint64_t evicted_files; /* of its folder, as far as it knew */
	int64_t evicted_until_ns;
	/* Not 0: its parent is in this namespace, and knows it by this pid. */
	uint64_t outer_namespace;
	uint64_t outer_pid;
	int64_t forked_ns; /* not 0: when its parent called fork() */
	eeg_ref title;	   /* the latest that it gave itself */
};

/* Or any other track of events. */
struct eeg_thread {
	eeg_ref process;
	uint64_t serial;
	/* key_end */
	uint64_t tid;
	uint64_t handle; /* its pthread_t */
	eeg_ref name;
	eeg_ref device; /* not 0: it is a queue of this device */
	uint64_t queue;
};

enum eeg_symbols {
	EEG_SYMBOLS_UNSOUGHT,
	EEG_SYMBOLS_FOUND,
	EEG_SYMBOLS_NO_FILE,
	EEG_SYMBOLS_OTHER_BUILD,
	EEG_SYMBOLS_RECORDED, /* either of those, but the library kept its names
			       */
};

struct eeg_module {
	eeg_ref path;
	eeg_ref build_id; /* in hexadecimal */
	/* key_end */
	uint64_t symbols;
	int64_t loaded_wall_ns;
	eeg_ref alias; /* the name that it was run as, or 0 */
};

struct eeg_mapping {
	eeg_ref process;
	eeg_ref module;
	uint64_t base;
	int64_t loaded_ns;
	/* key_end */
	uint64_t start;
	uint64_t end;
	int64_t unloaded_ns; /* 0 if it never was */
};

/* A line of source, which may have been inlined into another. */
struct eeg_frame {
	eeg_ref function;
	eeg_ref file;
	uint64_t line;
	eeg_ref inlined_into;
};

/* An instruction. Without a module, the offset is its address. */
struct eeg_place {
	eeg_ref module;
	uint64_t offset;
	/* key_end */
	eeg_ref frame;
};

struct eeg_stack {
	eeg_ref place;
	eeg_ref caller;
};

struct eeg_site {
	uint64_t call;
	eeg_ref stack;
	uint64_t stack_end;
	eeg_ref name; /* not 0: it is shown in place of the call's */
};

/* Calls that were counted rather than recorded. */
struct eeg_fold {
	eeg_ref process;
	eeg_ref site;
	/* key_end */
	uint64_t count;
};

/* A socket, pipe or file, whichever processes and descriptors reach it. */
struct eeg_channel {
	eeg_ref boot_id;
	uint64_t type;
	uint64_t device;
	uint64_t inode;
	eeg_ref local; /* an IP address, or a file's path */
	uint64_t local_port;
	eeg_ref peer;
	uint64_t peer_port;
	/* key_end */
	uint64_t origin;
	uint64_t net_namespace;
	eeg_ref path; /* of a Unix socket */
	uint64_t peer_inode;
	uint64_t peer_pid;
	eeg_ref process; /* the one that made it, or any */
};

/* Something that went wrong while reading an input. */
struct eeg_note {
	eeg_ref text;
};

/* Why bytes of a flow were left unmatched. */
enum eeg_mismatch {
	EEG_MISMATCH_NO_PEER = 1 << 0,
	EEG_MISMATCH_BYPASSED = 1 << 1,
	EEG_MISMATCH_AMBIGUOUS = 1 << 2,
	EEG_MISMATCH_ACAUSAL = 1 << 3,
};

/* What was sent into, or received from, a channel. */
struct eeg_flow {
	eeg_ref channel;
	uint64_t receiving;
	/* key_end */
	eeg_ref process; /* the first to use this side */
	eeg_ref peer_process;
	uint64_t bytes;
	uint64_t matched_bytes;
	uint64_t mismatches;
};

/*
 * A stretch of positions that one channel sent and another received. Links
 * are derived from these. Positions count recorded bytes, or datagrams.
 */
struct eeg_match {
	eeg_ref sender;
	uint64_t send_position;
	eeg_ref receiver;
	uint64_t receive_position;
	uint64_t length;
};

/* A message that bounds two clocks. It outlives a cut that drops its events. */
struct eeg_evidence {
	eeg_ref sender; /* a host */
	eeg_ref receiver;
	int64_t sent_ns;
	int64_t received_ns;
	uint64_t slice_bits; /* not 0: it is the fastest in a slice of time */
};

/* What a process's recorder had to say; see enum eeg_notice_topic. */
struct eeg_notice {
	eeg_ref process;
	uint64_t topic;
	eeg_ref subject;
	eeg_ref reason;
};

enum eeg_period_type {
	EEG_PERIOD_PAUSED = 1, /* by eeg-ctl */
	EEG_PERIOD_WATCHED,    /* by eeg-record, with every switch */
	EEG_PERIOD_POLLED,     /* likewise, but only through schedstat */
};

struct eeg_period {
	eeg_ref process;
	uint64_t type;
	int64_t from_ns;
	/* key_end */
	int64_t to_ns;
};

/* A lock that was waited for. It has a name if it lies in a module's data. */
struct eeg_variable {
	eeg_ref process;
	uint64_t address;
	/* key_end */
	eeg_ref name;
};

/* A stretch for which the recorder kept a thread from its work. */
struct eeg_overhead {
	eeg_ref process;
	uint64_t tid;
	int64_t from_ns;
	int64_t to_ns;
	uint64_t cause; /* enum eeg_overhead_cause */
};

/* The name that a thread had until it took another. Its last is its own. */
struct eeg_former_name {
	eeg_ref thread;
	int64_t until_ns;
	eeg_ref name;
};

/* The rest belong to the graph, and are made anew with it. Their times are
 * aligned, from the start of the trace. */

/* A lock that a thread waited for. */
struct eeg_resource {
	eeg_ref process;
	uint64_t address;
	eeg_ref made_at; /* the site that initialised it, if that was recorded
			  */
	eeg_ref channel; /* not 0: it is this file's */
	uint64_t is_inferred; /* it is a semaphore, futex or condition that
				 serves as one */
};

/* By row of ->processes. */
struct eeg_life {
	int64_t end_ts; /* as late as any process saw it */
	uint64_t traits;
	uint64_t task; /* TensorFlow's number for it, plus one */
};

/* Some segments of one layer, or some links. The rows are in order of layer,
 * owner and time. */
struct eeg_chunk {
	uint64_t layer;
	uint64_t owner;
	int64_t from; /* of links, these are the arrivals' */
	int64_t to;
	uint64_t section; /* counting only the graph's, from 0 */
	uint64_t offset;
	uint64_t fields_size;
	uint64_t times_size;
	int64_t first_departure;
	int64_t last_departure;
};

/* TABLE(member of struct eeg_trace, row type, first field past the key) */
#define EEG_TABLES(KEYED, WHOLE)                  \
	WHOLE(overview, eeg_overview)             \
	KEYED(hosts, eeg_host, name)              \
	WHOLE(knots, eeg_knot)                    \
	KEYED(processes, eeg_process, parent_pid) \
	KEYED(threads, eeg_thread, tid)           \
	KEYED(modules, eeg_module, symbols)       \
	KEYED(mappings, eeg_mapping, start)       \
	WHOLE(frames, eeg_frame)                  \
	KEYED(places, eeg_place, frame)           \
	WHOLE(stacks, eeg_stack)                  \
	WHOLE(sites, eeg_site)                    \
	KEYED(folds, eeg_fold, count)             \
	KEYED(channels, eeg_channel, origin)      \
	WHOLE(notes, eeg_note)                    \
	KEYED(flows, eeg_flow, process)           \
	WHOLE(matches, eeg_match)                 \
	WHOLE(evidence, eeg_evidence)             \
	WHOLE(notices, eeg_notice)                \
	KEYED(periods, eeg_period, to_ns)         \
	KEYED(variables, eeg_variable, name)      \
	WHOLE(overheads, eeg_overhead)            \
	WHOLE(former_names, eeg_former_name)      \
	WHOLE(resources, eeg_resource)            \
	WHOLE(lives, eeg_life)                    \
	WHOLE(chunks, eeg_chunk)

#endif
