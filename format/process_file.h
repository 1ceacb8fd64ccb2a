/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The file that one process writes: a header page, then blocks.
 * eeg-format(5) is the specification. Everything is little-endian, and these
 * structures have no implicit padding.
 */
#ifndef EEG_FORMAT_PROCESS_FILE_H
#define EEG_FORMAT_PROCESS_FILE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "format/checksum.h"

#define EEG_PROCESS_MAGIC "\211EEGproc"
/* The same layout, in which eeg-record writes the kernel's view of a process.
 */
#define EEG_KERNEL_MAGIC "\211EEGkern"
/* There, a thread's serial is this plus its tid. */
#define EEG_KERNEL_SERIALS (1ULL << 60)
#define EEG_PROCESS_VERSION 2
#define EEG_FILE_SUFFIX ".eeg"
#define EEG_DEFAULT_FOLDER "eeg-trace"
/* A subfolder, followed by a uid, for processes that gave up root. */
#define EEG_USER_FOLDER_PREFIX "user-"

/* Past the header, blocks start at, and are sized in, multiples of this. */
#define EEG_PAGE 4096
#define EEG_BLOCK_MAX 32768
#define EEG_STACK_MAX 256

/* One instant on three clocks. Readers turn ticks into time through these. */
struct eeg_anchor {
	uint64_t ticks;
	uint64_t monotonic_ns;
	uint64_t wall_ns;
};

enum eeg_stop_reason {
	EEG_STOP_NONE,
	EEG_STOP_DURATION,
	EEG_STOP_MAX_SIZE,
	EEG_STOP_DISK_FULL,
	EEG_STOP_FILE_SIZE_LIMIT,
	EEG_STOP_NO_MEMORY,
	EEG_STOP_CANNOT_GROW,
	EEG_STOP_SECCOMP,
	EEG_STOP_NO_CLOCK,
	EEG_STOP_CANNOT_CREATE,
	EEG_STOP_MAX_TOTAL,
	EEG_STOP_RESERVE,      /* the rest of the disk is the program's */
	EEG_STOP_OUT_OF_REACH, /* after a change of user or root */
	EEG_STOP_TRUNCATED,
	EEG_STOP_OVERWRITTEN,
	EEG_STOP_REMOVED,
	EEG_STOP_MOVED, /* only in a stub: the recording goes on elsewhere */
	EEG_STOP_IO_ERROR,
	EEG_STOP_NOT_PRELOADED,
	EEG_STOP_DETACHED, /* the process went on without eeg-record */
};

enum eeg_ending {
	EEG_ENDING_NONE, /* running, killed, crashed or left by _exit */
	EEG_ENDING_EXIT,
	EEG_ENDING_EXEC,
};

enum eeg_remark {
	EEG_REMARK_NO_UNWINDER = 1 << 0,
	EEG_REMARK_NO_TSC = 1 << 1,
	EEG_REMARK_SECCOMP = 1 << 2,
	EEG_REMARK_IO_URING = 1 << 3,
	EEG_REMARK_STACKS_FULL = 1 << 4,
	EEG_REMARK_KEEP_LAST = 1 << 5,
	EEG_REMARK_DETAIL_ALL = 1 << 6,
	EEG_REMARK_FORKED = 1 << 7,
	EEG_REMARK_DELAYED = 1 << 8,
	/* Bit 9 is no longer set. */
	EEG_REMARK_GO = 1 << 10,
	EEG_REMARK_CUPTI = 1 << 11, /* it was asked for */
	/* What eeg-record could see. */
	EEG_REMARK_SWITCHES = 1 << 12,
	EEG_REMARK_WAKEUPS = 1 << 13,
	EEG_REMARK_SCHEDSTAT = 1 << 14,
	EEG_REMARK_ATTACHED = 1 << 15,	  /* it was running already */
	EEG_REMARK_KERNEL_LOST = 1 << 16, /* perf's buffers overflowed */
	/* Set by readers: it had no library. */
	EEG_REMARK_KERNEL_ONLY = 1 << 17,
	/* No more than this header, which says what became of the real file. */
	EEG_REMARK_STUB = 1 << 18,
	/* It called exec outside the recording window. */
	EEG_REMARK_EXEC_UNRECORDED = 1 << 19,
	/* The library took samples; and it left some threads or time without.
	 */
	EEG_REMARK_SAMPLES = 1 << 20,
	EEG_REMARK_SAMPLES_CUT = 1 << 21,
	/* It is here only because a process that was watched waited for it. */
	EEG_REMARK_PEER = 1 << 22,
	/* Set by readers: it went on after eeg-record had let go. */
	EEG_REMARK_DETACHED = 1 << 23,
	/* eeg-record was not allowed to see what its threads waited in. */
	EEG_REMARK_HIDDEN = 1 << 24,
	/* It began while eeg-record watched an ancestor that was running
	 * already. */
	EEG_REMARK_FOLLOWED = 1 << 25,
};

/* Bits of the header's `disabled` field. */
enum eeg_family {
	EEG_FAMILY_PTHREAD = 1 << 0,
	EEG_FAMILY_SOCKET = 1 << 1,
	EEG_FAMILY_FILE = 1 << 2,
	EEG_FAMILY_MEMCPY = 1 << 3,
	EEG_FAMILY_CUDA = 1 << 4,
	EEG_FAMILY_NVTX = 1 << 5,
	EEG_FAMILY_NCCL = 1 << 6,
	EEG_FAMILY_OPENCL = 1 << 7,
	EEG_FAMILY_PYTHON = 1 << 8,
	EEG_FAMILY_TORCH = 1 << 9,
	EEG_FAMILY_TENSORFLOW = 1 << 10,
	EEG_FAMILY_OPENMP = 1 << 11,
	EEG_FAMILY_MPI = 1 << 12,
	EEG_FAMILY_SAMPLES = 1 << 13,
	EEG_FAMILY_JAVA = 1 << 14,
	EEG_FAMILY_NODE = 1 << 15,
	EEG_FAMILY_JAX = 1 << 16,
};

/* Their names in EEG_DISABLE, in the order of the bits. */
#define EEG_FAMILY_NAMES                                                    \
	"pthread", "socket", "file", "memcpy", "cuda", "nvtx", "nccl",      \
		"opencl", "python", "torch", "tensorflow", "openmp", "mpi", \
		"samples", "jvm", "node", "jax"

/* Written once, before the magic. */
struct eeg_identity {
	char boot_id[40];
	uint64_t pid_namespace;
	uint64_t net_namespace;
	uint64_t time_namespace;
	uint64_t start_jiffies;
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t exec_count;
	uint32_t disabled;
	uint64_t run_id;
	uint64_t run_start_ns;	/* monotonic; EEG_DELAY counts from here */
	uint64_t folder_hash;	/* of EEG_DIR as it was given */
	uint64_t settings_hash; /* of the clock and the window's settings */
	struct eeg_anchor anchors[2];
	char host[256];
	char name[16];
};

/* With the pid, unique among the processes of all machines. */
static inline uint64_t eeg_identity_hash(const struct eeg_identity *self)
{
	uint64_t hash = eeg_checksum(self->boot_id, sizeof(self->boot_id));

	hash = eeg_checksum_more(hash, &self->pid_namespace, sizeof(uint64_t));
	return eeg_checksum_more(hash, &self->start_jiffies, sizeof(uint64_t));
}

/* As it stands in the file's name. */
static inline uint32_t eeg_name_hash(const struct eeg_identity *self)
{
	return (uint32_t)(eeg_identity_hash(self) >> 32) | 1U << 31;
}

/* Where eeg-record keeps binaries that their paths do not lead to. */
#define EEG_COPIES_FOLDER ".binaries"

/* A copy's name, in hexadecimal. Without a build id, it serves one run. */
static inline uint64_t eeg_copy_key(const void *build_id, size_t size,
				    const char *path, uint64_t run_id)
{
	return size ? eeg_checksum(build_id, size) :
		      eeg_checksum_more(run_id, path, strlen(path));
}

/* A time for which the recorder kept a thread from its work. */
enum eeg_overhead_cause {
	EEG_OVERHEAD_LEARNING, /* a new stack, thread or socket */
	EEG_OVERHEAD_STARTING, /* or ending, or taking in a new library */
	EEG_OVERHEAD_WRITING,  /* a new block, or a store that had to wait */
};

struct eeg_overhead_span {
	uint64_t from_ticks;
	uint64_t ticks; /* stored last */
	uint32_t tid;
	uint32_t cause;
};

/* Of a child in a new pid namespace, as its parent numbers them; or zeros. */
struct eeg_outer_pids {
	uint64_t pid_namespace;
	uint32_t pid;
	uint32_t parent_pid;
};

#define EEG_HEADER_OVERHEADS 8
/* An empty one says that the disk had no room even for its header. */
#define EEG_STUB_SUFFIX "-stub" EEG_FILE_SUFFIX

#define EEG_SWITCH_LOG 32
#define EEG_LOST_SHARDS 8

/* So that threads which drop calls do not share a line. */
struct eeg_lost_shard {
	uint64_t calls;
	uint8_t padding[56];
};

struct eeg_process_header {
	char magic[8];
	uint32_t version;
	uint32_t header_size;
	uint64_t identity_checksum;
	struct eeg_identity identity;
	uint8_t reserved1[48];
	struct eeg_lost_shard lost[EEG_LOST_SHARDS];

	/* Written by eeg-ctl: the switch count is odd while paused. */
	uint64_t switches;
	uint64_t switch_wall_ns[EEG_SWITCH_LOG]; /* by count, modulo */
	uint8_t reserved2[56];

	uint64_t end; /* blocks lie below this offset */
	uint32_t ending;
	uint32_t remarks;
	uint32_t stop_reason;
	uint32_t stop_errno;
	uint64_t stop_ticks;
	uint64_t overwritten_calls;
	uint64_t overwritten_until_ticks;
	uint32_t untraced_children;
	uint32_t untraced_reason;
	uint32_t untraced_errno;
	uint32_t reserved3;
	uint64_t own_pauses; /* the recorder's slow paths */
	uint64_t own_pause_ticks;
	uint64_t own_pause_max_ticks;
	struct eeg_anchor last_anchor;
	char exec_target[256];
	uint64_t cpu_ns; /* used by the end; 0 if it is not known */
	/* Not 0: the file may be removed to keep its folder within this. */
	uint64_t max_total;
	/* Of the folder, as last seen: files so removed, and the latest's age.
	 */
	uint64_t evicted_files;
	uint64_t evicted_until_wall_ns;
	/* Why it last could not grow, and so reused its oldest blocks. */
	uint32_t full_reason;
	uint32_t full_errno;
	/* The first few; later ones are records. */
	struct eeg_overhead_span overheads[EEG_HEADER_OVERHEADS];
	struct eeg_outer_pids outer;
	/* Not 0: when its parent called fork(), which may be well before it
	 * ran. */
	uint64_t forked_ns;

	union {
		/* The first two blocks, which are all that a short command
		 * needs. */
		struct {
			uint8_t first_events[1056];
			uint8_t first_definitions[1072];
		};
		struct {
			uint8_t reserved[1104];
			struct eeg_lost_shard lost[16];
		} version_1;
	};
};

#define EEG_FIRST_EVENTS offsetof(struct eeg_process_header, first_events)
#define EEG_FIRST_DEFINITIONS \
	offsetof(struct eeg_process_header, first_definitions)

static inline uint64_t eeg_blocks_start(const struct eeg_process_header *header)
{
	return header->version == 1 ? EEG_PAGE : EEG_FIRST_EVENTS;
}

/* The next place at which a block can start. */
static inline uint64_t eeg_place_after(uint64_t offset)
{
	return offset < EEG_FIRST_DEFINITIONS ?
		       EEG_FIRST_DEFINITIONS :
		       offset / EEG_PAGE * EEG_PAGE + EEG_PAGE;
}

_Static_assert(offsetof(struct eeg_process_header, switches) == 1024, "layout");
_Static_assert(offsetof(struct eeg_process_header, end) == 1344, "layout");
_Static_assert(EEG_FIRST_EVENTS == 1968, "layout");
_Static_assert(sizeof(struct eeg_process_header) == EEG_PAGE, "layout");

#define EEG_BLOCK_MAGIC 0xb10cee61U

enum eeg_block_type {
	EEG_BLOCK_EVENTS = 1,
	EEG_BLOCK_DEFINITIONS = 2,
	EEG_BLOCK_COUNTERS = 3,
};

struct eeg_block_header {
	uint32_t magic; /* stored last, and cleared first on reuse */
	uint32_t check; /* of `type` to `anchor` */
	uint32_t type;
	uint32_t size;	 /* with this header */
	uint32_t stream; /* the writer; its events are in time order */
	uint32_t sequence;
	uint64_t base_ticks;
	struct eeg_anchor anchor;

	uint32_t used;	     /* bytes after this header */
	uint32_t calls;	     /* set when sealed */
	uint64_t checksum;   /* 0 until sealed */
	uint64_t last_ticks; /* set when sealed */
	/* Likewise. Only calls lie beyond this many bytes. */
	uint64_t control_end;
};

/* A block's ->check. */
static inline uint32_t eeg_check_of(const struct eeg_block_header *block)
{
	return (uint32_t)eeg_checksum(
		&block->type, offsetof(struct eeg_block_header, used) -
				      offsetof(struct eeg_block_header, type));
}

/* A block's ->checksum, given that of its used bytes. Never 0. */
static inline uint64_t eeg_seal_of(const struct eeg_block_header *block,
				   uint64_t checksum)
{
	return (checksum ^ block->control_end << 1 ^
		(uint64_t)block->calls << 32) |
	       1;
}

/* The content of a counter block. */
struct eeg_fold_counter {
	uint64_t site;
	uint64_t count;
};

#endif
