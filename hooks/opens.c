/* SPDX-License-Identifier: Apache-2.0 */
/* Opening a file. It is kept only if it took long, or if a FIFO's other end may
 * have been waiting for it. */
#include "hooks/hook.h"

#include <fcntl.h>
#include <stdio.h>

#include "hooks/channels.h"
#include "preload/held.h"

EEG_INLINE bool begin_opening(struct eeg_call *call)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_FILE);

	if (writer)
		eeg_before_blocking(writer);
	return writer &&
	       eeg_call_begin(call, writer, EEG_CALL_open, 0, EEG_FRAME());
}

static void end_opening(const struct eeg_call *call, int fd)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);
	struct stat info = { 0 };

	outcome.result = fd < 0 ? -errno : 0;
	eeg_channel_forget(fd);
	if (fd >= 0 && !eeg_sys(SYS_fstat, fd, &info) && S_ISFIFO(info.st_mode))
		outcome.extra = eeg_channel_of(fd);
	(outcome.extra ? eeg_call_end : eeg_call_end_if_long)(call, &outcome);
}

/* The mode is passed on whether or not the caller gave one. */
#define OPEN(name, type, params, args, fd)             \
	type eeg_##name params __asm__(#name);         \
	EEG_DECLARE_REAL(eeg_##name, #name);           \
	EEG_EXPORT type eeg_##name params              \
	{                                              \
		struct eeg_call call;                  \
		bool recording = begin_opening(&call); \
		type ret = EEG_REAL(eeg_##name) args;  \
                                                       \
		if (recording)                         \
			end_opening(&call, fd);        \
		return ret;                            \
	}
#define BY_PATH(name)                                               \
	OPEN(name, int, (const char *path, int flags, mode_t mode), \
	     (path, flags, mode), ret)
#define IN_FOLDER(name)                                              \
	OPEN(name, int,                                              \
	     (int folder, const char *path, int flags, mode_t mode), \
	     (folder, path, flags, mode), ret)
#define AS_STREAM(name)                                                        \
	OPEN(name, FILE *, (const char *path, const char *mode), (path, mode), \
	     ret ? ret->_fileno : -1)

BY_PATH(open)
BY_PATH(open64)
BY_PATH(__open_2)
BY_PATH(__open64_2)
IN_FOLDER(openat)
IN_FOLDER(openat64)
IN_FOLDER(__openat_2)
IN_FOLDER(__openat64_2)
AS_STREAM(fopen)
AS_STREAM(fopen64)
