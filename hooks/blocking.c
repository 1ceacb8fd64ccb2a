/* SPDX-License-Identifier: Apache-2.0 */
/* Look-ups of names, calls that wait for a disk, and System V and POSIX queues.
 */
#include "hooks/hook.h"

#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <unistd.h>

#include "preload/held.h"

enum space {
	SEMAPHORES = 1,
	MESSAGES,
	POSIX_QUEUES,
};

/* The same in every process of the machine. */
static uint64_t key_of(enum space space, uint64_t id)
{
	return (uint32_t)id * 4ULL + space;
}

static uint64_t key_of_queue(mqd_t queue)
{
	struct stat info = { 0 };

	eeg_sys(SYS_fstat, queue, &info);
	return key_of(POSIX_QUEUES, info.st_ino);
}

static unsigned way_of(const struct sembuf *steps, size_t count)
{
	unsigned way = 0;

	for (size_t i = 0; i < count; i++)
		way |= steps[i].sem_op > 0 ? EEG_IPC_GIVES : EEG_IPC_TAKES;
	return way;
}

EEG_INLINE struct eeg_writer *writer_for(enum eeg_kind kind)
{
	struct eeg_writer *writer = eeg_writer_for(
		kind == EEG_KIND_SYNC ? EEG_FAMILY_FILE : EEG_FAMILY_SOCKET);

	if (writer)
		eeg_before_blocking(writer);
	return writer;
}

#define ALIAS(name, hook, kind, type, params, args, subject, extra_)           \
	EEG_DECLARE_REAL(hook, #hook);                                         \
	EEG_EXPORT type hook params                                            \
	{                                                                      \
		struct eeg_writer *writer = writer_for(EEG_KIND_##kind);       \
		struct eeg_outcome outcome;                                    \
		struct eeg_call call;                                          \
		type ret;                                                      \
                                                                               \
		if (!writer || !eeg_call_begin(&call, writer, EEG_CALL_##name, \
					       subject, EEG_FRAME()))          \
			return EEG_REAL(hook) args;                            \
		ret = EEG_REAL(hook) args;                                     \
		outcome = eeg_call_outcome(&call);                             \
		if (EEG_KIND_##kind != EEG_KIND_LOOKUP && (intptr_t)ret < 0)   \
			outcome.result = -errno;                               \
		outcome.extra = extra_;                                        \
		(EEG_KIND_##kind == EEG_KIND_IPC ?                             \
			 eeg_call_end :                                        \
			 eeg_call_end_if_long)(&call, &outcome);               \
		return ret;                                                    \
	}
#define CALL(id, name, kind, roles, ...) ALIAS(name, name, kind, __VA_ARGS__)
#include "format/calls/blocking.def"
