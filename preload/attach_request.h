/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What `eeg-record --attach` hands to the library that it loads into a running
 * process. Both are of one build, and it is all in one memory file:
 *
 *   | the library | libunwind | the lease | the request, and its lists |
 */
#ifndef EEG_PRELOAD_ATTACH_REQUEST_H
#define EEG_PRELOAD_ATTACH_REQUEST_H

#include "preload/settings.h"

/*
 * The descriptor's number follows. The library knows by this name how it came,
 * and no program that loads a memory file of its own would spell it so.
 */
#define EEG_ATTACH_PATH "/proc/self/fd/../fd/././"
#define EEG_LIBRARY "libeegpre.so"
#define EEG_ATTACH_ENTRY "eeg_attach"

#define EEG_ATTACH_THREADS_MAX 4096
#define EEG_ATTACH_MEMBERS_MAX 16384
/* A bit for each TCP port. */
#define EEG_PORT_BYTES 8192

struct eeg_epoll_member {
	uint64_t data;
	int32_t set;
	int32_t fd;
};

struct eeg_attach_request {
	uint64_t run_id;
	uint64_t reserve;
	uint64_t loader_lock;	  /* the address of glibc's dl_load_lock */
	uint64_t unwinder_offset; /* 0 if there is none */
	bool with_children;
	bool has_perf;
	bool options_forbidden; /* by a seccomp filter */
	char name[16];
	char library[PATH_MAX]; /* where the tools will find it */
	struct eeg_settings settings;
	uint8_t listened[EEG_PORT_BYTES];
	uint32_t thread_count;
	uint32_t member_count;
	uint32_t threads[EEG_ATTACH_THREADS_MAX];
	struct eeg_epoll_member members[EEG_ATTACH_MEMBERS_MAX];
};

/* Of EEG_ATTACH_ENTRY(fd, the request's offset). */
enum eeg_attach_result {
	EEG_ATTACH_NOT_CALLED,
	EEG_ATTACH_DONE,
	EEG_ATTACH_ALREADY, /* it has its parent's recording */
	EEG_ATTACH_TAKEN,   /* another eeg-record has it */
	EEG_ATTACH_BUSY,    /* a thread has yet to leave the last recording */
	EEG_ATTACH_UNFIT,   /* the machine, or the process's clock */
	/* Times errno plus one, with a reason of enum eeg_stop_reason added. */
	EEG_ATTACH_NO_FILE = 256,
};

#endif
