/* SPDX-License-Identifier: Apache-2.0 */
/* The locks of fcntl() and lockf(). fcntl()'s other commands are not recorded.
 */
#include "hooks/hook.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "hooks/channels.h"
#include "hooks/pipes.h"
#include "preload/held.h"

EEG_INLINE bool begin_locking(struct eeg_call *call, unsigned id, int fd)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_FILE);

	if (writer)
		eeg_before_blocking(writer);
	return writer && eeg_call_begin(call, writer, id, eeg_channel_of(fd),
					EEG_FRAME());
}

static int end_locking(const struct eeg_call *call, int ret, bool unlocks,
		       off_t start, off_t length)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);

	outcome.result = eeg_or_errno(ret);
	outcome.extra = (unlocks ? EEG_FILE_UNLOCK : EEG_FILE_LOCK) |
			(length ? 0 : EEG_FILE_TO_END) |
			(uint64_t)start * EEG_FILE_START;
	eeg_call_end(call, &outcome);
	return ret;
}

static bool sets_lock(int command)
{
	return command == F_SETLK || command == F_SETLKW ||
	       command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

/* The range is read only once the kernel has shown that it can be. */
#define CONTROLLING(name)                                                      \
	EEG_DECLARE_REAL(name, #name);                                         \
	EEG_EXPORT int name(int fd, int command, ...)                          \
	{                                                                      \
		const struct flock *range;                                     \
		struct eeg_call call;                                          \
		va_list arguments;                                             \
		bool recording;                                                \
		int ret;                                                       \
                                                                               \
		va_start(arguments, command);                                  \
		range = va_arg(arguments, const struct flock *);               \
		va_end(arguments);                                             \
		recording = sets_lock(command) &&                              \
			    begin_locking(&call, EEG_CALL_fcntl, fd);          \
		ret = EEG_REAL(name)(fd, command, range);                      \
		if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)          \
			eeg_descriptor_was_copied(fd, ret, 0);                 \
		if (!recording)                                                \
			return ret;                                            \
		return ret ? end_locking(&call, ret, false, 0, 0) :            \
			     end_locking(&call, ret, range->l_type == F_UNLCK, \
					 range->l_start, range->l_len);        \
	}

CONTROLLING(fcntl)
CONTROLLING(fcntl64)

/* Its range starts at the file's offset, which is taken to be 0. */
#define LOCKING(name)                                                          \
	EEG_DECLARE_REAL(name, #name);                                         \
	EEG_EXPORT int name(int fd, int command, off_t length)                 \
	{                                                                      \
		struct eeg_call call;                                          \
                                                                               \
		if (command == F_TEST ||                                       \
		    !begin_locking(&call, EEG_CALL_lockf, fd))                 \
			return EEG_REAL(name)(fd, command, length);            \
		return end_locking(&call, EEG_REAL(name)(fd, command, length), \
				   command == F_ULOCK, 0, length);             \
	}

LOCKING(lockf)
LOCKING(lockf64)
