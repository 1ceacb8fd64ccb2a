/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The calls that a trace can hold.
 *
 * format/calls/ has one table for each shape of hook. Every row starts
 * CALL(id, name, kind, roles, ...), which is all that a reader needs; the rest
 * is for the hook that the row generates. An ALIAS row is a further symbol that
 * is recorded under an existing name. Ids are stored in traces: append, never
 * renumber.
 */
#ifndef EEG_FORMAT_CALLS_H
#define EEG_FORMAT_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* What a call does, and so what its subject, result and extra fields mean. */
enum eeg_kind {
	EEG_KIND_UNKNOWN, /* written by a later version */
	EEG_KIND_LOCK,	  /* subject: the lock's address */
	EEG_KIND_UNLOCK,  /* likewise */
	EEG_KIND_WAIT,	  /* subject: the address waited on */
	EEG_KIND_WAKE,	  /* likewise */
	EEG_KIND_THREAD,  /* extra: the new thread's serial number */
	EEG_KIND_JOIN,	  /* subject: a pthread_t */
	EEG_KIND_SLEEP,
	EEG_KIND_CHILD, /* subject: the pid that was asked for, or 0; result:
			   the child's */
	EEG_KIND_POLL, /* subject: the only channel asked about; extra: one that
			  was ready */
	EEG_KIND_CREATE,     /* extra: the new channel, where it has one yet */
	EEG_KIND_DESCRIPTOR, /* subject: a channel */
	EEG_KIND_CONNECT,    /* extra: the connected channel */
	EEG_KIND_ACCEPT,     /* subject: the listener; extra: the new channel */
	EEG_KIND_SEND,	     /* subject: a channel; result: bytes */
	EEG_KIND_RECEIVE,    /* likewise */
	EEG_KIND_RELAY,	     /* a send whose source is the channel in extra */
	EEG_KIND_SYNC,	     /* subject: a channel */
	EEG_KIND_COPY,	     /* subject: bytes */
	EEG_KIND_MARK,	     /* no call: a note that the recorder made */
	EEG_KIND_CHECKPOINT, /* likewise; see enum eeg_checkpoint */
	/* Calls to an accelerator. result: their status; subject: a queue. */
	EEG_KIND_DEVICE_CALL,
	EEG_KIND_ENQUEUE,	/* extra: the launch's number in its process */
	EEG_KIND_DEVICE_MARKER, /* ties an event to the queue's work so far */
	EEG_KIND_DEVICE_WAIT,
	EEG_KIND_DEVICE_WORK, /* on a device's queue; extra: as its launch's */
	EEG_KIND_SPAN,	      /* the program's own work, under a name */
	EEG_KIND_INIT,	      /* subject: a new lock */
	EEG_KIND_SIGNAL,      /* subject: a pid; extra: the signal */
	EEG_KIND_LIFE,	      /* no call: a thread or process began or ended */
	/* The kernel's view. */
	EEG_KIND_OFF_CPU, /* subject: the CPU; extra: ns from its wake-up to its
			     end, plus one */
	EEG_KIND_SAMPLE,  /* a stack; subject: the ns that it stands for */
	EEG_KIND_INTERRUPT,
	EEG_KIND_KERNEL_WAKE, /* subject: the tid that was woken */
	EEG_KIND_SCHEDULE,    /* subject: ns on a CPU; extra: ns off it */
	/* Frameworks and parallel runtimes; see format/calls/work.def. */
	EEG_KIND_ASYNC, /* a span that goes on beside its thread's other work */
	EEG_KIND_MEETING, /* a call that waits for other threads or ranks to
			     make it */
	EEG_KIND_LIBRARY, /* any other call of such a library */
	EEG_KIND_SPAWN,	  /* result: the new process's pid */
	EEG_KIND_LOOKUP,  /* of a name, an address or a user */
	EEG_KIND_OPEN,	  /* extra: the channel, if it is a FIFO */
	EEG_KIND_IPC,	  /* subject: a queue or semaphore set; extra: enum
			     eeg_ipc_way */
	EEG_KIND_RING,	  /* a wait for io_uring's completions */
	/* Calls to a TLS library. result: bytes; extra: the channel under them.
	 */
	EEG_KIND_DECRYPT,
	EEG_KIND_ENCRYPT,
	EEG_KIND_TASK, /* see format/calls/task.def */
};

/* What sets a call apart from others of its kind. These are not stored. */
#define EEG_ROLES(ROLE)                                          \
	ROLE(TIMED)	/* it may have a time-out */             \
	ROLE(CONDITION) /* extra: the mutex */                   \
	ROLE(SEMAPHORE)                                          \
	ROLE(RWLOCK)                                             \
	ROLE(ONCE)                                               \
	ROLE(GIL)                                                \
	ROLE(FILE_LOCK) /* extra: enum eeg_file_lock */          \
	ROLE(SIGNAL_WAIT)                                        \
	ROLE(EXIT) /* of a process */                            \
	ROLE(CLOSE)                                              \
	ROLE(SPAWNS_THREAD)                                      \
	ROLE(HANDS_OFF) /* it gives work to another thread */    \
	ROLE(BLOCKED)	/* off its CPU, and not ready for one */ \
	ROLE(CPU_SAMPLE)                                         \
	ROLE(HAS_QUEUE) /* subject: a device queue's handle */   \
	ROLE(DEVICE_WAIT)                                        \
	ROLE(KERNEL) /* a device's kernel, or its launch */      \
	ROLE(PROBE)                                              \
	ROLE(RANGE)                                              \
	ROLE(ANNOTATION) /* from eeg.h */                        \
	ROLE(TAG)                                                \
	ROLE(FRAMEWORK) /* of a framework or a runtime */        \
	ROLE(OP)                                                 \
	ROLE(COMPUTES)                                           \
	ROLE(COMMUNICATES)                                       \
	ROLE(COLLECTIVE)                                         \
	ROLE(GRAPH_RUN)                                          \
	ROLE(TASK)                                               \
	ROLE(MPI)

#define EEG_ROLE_BIT(name) EEG_ROLE_BIT_##name,
#define EEG_ROLE_MASK(name) EEG_IS_##name = 1 << EEG_ROLE_BIT_##name,
enum {
	EEG_ROLES(EEG_ROLE_BIT)
};
enum eeg_call_role {
	EEG_ROLES(EEG_ROLE_MASK)
};

enum eeg_call_id {
#define CALL(id, name, ...) EEG_CALL_##name = (id),
#define CALL_SHOWN_AS CALL
#define ALIAS(...)
#include "format/calls/all.def"
#undef CALL
#undef CALL_SHOWN_AS
#undef ALIAS
};

/* The extra field of a release or wake that may reach other processes. */
#define EEG_EXTRA_SHARED 1

/* The extra field of a send or receive that moved nothing along the stream. */
#define EEG_EXTRA_ASIDE 1

/* The extra field of a checkpoint, whose subject is a channel. */
enum eeg_checkpoint {
	EEG_CHECKPOINT_RECEIVE =
		1,		   /* of the receiving side, else the sending */
	EEG_CHECKPOINT_TOTAL = 2,  /* result: bytes moved so far, by anyone */
	EEG_CHECKPOINT_QUEUED = 4, /* result: bytes waiting to be received */
	EEG_CHECKPOINT_GAP = 8,	   /* calls before this went unrecorded */
	EEG_CHECKPOINT_OPENED = 16, /* both sides are at byte 0 */
};

/* The result of an `owner` mark. */
enum eeg_owner_note {
	EEG_OWNER_PRIVATE = 1, /* no other process can reach the object */
	EEG_OWNER_UNTIMED = 2, /* a futex wait has no time-out */
	/* The subject is a runtime's lock, which the next wait is really for.
	 */
	EEG_OWNER_BEHIND_WAIT = 4,
};

/* The extra field of a file lock. */
enum eeg_file_lock {
	EEG_FILE_LOCK = 1,
	EEG_FILE_UNLOCK = 2,
	EEG_FILE_TO_END = 4,
	EEG_FILE_START = 8, /* times the first byte */
};

/* The extra field of a call on a queue or a semaphore set. */
enum eeg_ipc_way {
	EEG_IPC_GIVES = 1,
	EEG_IPC_TAKES = 2,
};

/* The result of a `pipe_held` mark. */
enum eeg_pipe_end {
	EEG_PIPE_READS = 1,
	EEG_PIPE_WRITES = 2,
	EEG_PIPE_IS_NEW = 4,
	EEG_PIPE_IS_SURVEYED = 8, /* all of its holders have such marks */
};

/* The result of a span that an exception, a jump or its thread's exit ended. */
#define EEG_SPAN_UNWOUND 1

struct eeg_call_info {
	const char *name;
	enum eeg_kind kind;
	unsigned roles;
};

#define EEG_CALL_IDS 256

extern const struct eeg_call_info eeg_calls[EEG_CALL_IDS];

/* An id that is in no table gives row 0, whose kind is EEG_KIND_UNKNOWN. */
static inline const struct eeg_call_info *eeg_call_info(uint64_t id)
{
	return &eeg_calls[id < EEG_CALL_IDS && eeg_calls[id].name ? id : 0];
}

/* Whether it has any of these roles. */
static inline bool eeg_call_is(uint64_t id, unsigned roles)
{
	return eeg_calls[id < EEG_CALL_IDS ? id : 0].roles & roles;
}

/* False for the recorder's own notes. */
static inline bool eeg_kind_is_shown(enum eeg_kind kind)
{
	return kind != EEG_KIND_MARK && kind != EEG_KIND_CHECKPOINT;
}

static inline bool eeg_kind_is_kernels(enum eeg_kind kind)
{
	return kind >= EEG_KIND_OFF_CPU && kind <= EEG_KIND_SCHEDULE;
}

static inline bool eeg_kind_is_span(enum eeg_kind kind)
{
	return kind == EEG_KIND_SPAN || kind == EEG_KIND_ASYNC;
}

/* The subject of a TensorFlow collective. */
#define EEG_GROUP_KEY_MASK ((1U << 27) - 1)

static inline uint64_t eeg_collective_key(uint32_t group, uint32_t instance)
{
	return (uint64_t)(EEG_GROUP_KEY_MASK + 1 + (group & EEG_GROUP_KEY_MASK))
		       << 32 |
	       instance;
}

static inline bool eeg_kind_is_call(enum eeg_kind kind)
{
	return eeg_kind_is_shown(kind) && kind != EEG_KIND_DEVICE_WORK &&
	       !eeg_kind_is_span(kind) && kind != EEG_KIND_LIFE &&
	       !eeg_kind_is_kernels(kind);
}

static inline bool eeg_kind_calls_device(enum eeg_kind kind)
{
	return kind >= EEG_KIND_DEVICE_CALL && kind <= EEG_KIND_DEVICE_WAIT;
}

static inline bool eeg_kind_has_plaintext(enum eeg_kind kind)
{
	return kind == EEG_KIND_DECRYPT || kind == EEG_KIND_ENCRYPT;
}

/* Others begin inside these, so one can be in flight without being the last. */
static inline bool eeg_kind_encloses(enum eeg_kind kind)
{
	return eeg_kind_is_span(kind) || eeg_kind_calls_device(kind) ||
	       kind == EEG_KIND_MEETING || kind == EEG_KIND_LIBRARY ||
	       kind == EEG_KIND_LOOKUP || eeg_kind_has_plaintext(kind);
}

static inline bool eeg_kind_transfers(enum eeg_kind kind)
{
	return kind == EEG_KIND_SEND || kind == EEG_KIND_RECEIVE ||
	       kind == EEG_KIND_RELAY;
}

static inline bool eeg_subject_is_channel(enum eeg_kind kind)
{
	return eeg_kind_transfers(kind) || kind == EEG_KIND_DESCRIPTOR ||
	       kind == EEG_KIND_ACCEPT || kind == EEG_KIND_SYNC ||
	       kind == EEG_KIND_CHECKPOINT || kind == EEG_KIND_POLL;
}

static inline bool eeg_extra_is_channel(enum eeg_kind kind)
{
	return kind == EEG_KIND_CREATE || kind == EEG_KIND_CONNECT ||
	       kind == EEG_KIND_ACCEPT || kind == EEG_KIND_RELAY ||
	       kind == EEG_KIND_POLL || kind == EEG_KIND_OPEN ||
	       eeg_kind_has_plaintext(kind);
}

#endif
