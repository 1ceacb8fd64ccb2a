/* SPDX-License-Identifier: Apache-2.0 */
/* Calls that make, connect, flush and close descriptors. */
#include "hooks/hook.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hooks/channels.h"
#include "hooks/pipes.h"
#include "hooks/polls.h"
#include "hooks/tcp.h"
#include "preload/held.h"

#define CALL(id, name, kind, roles, params, args, before, after, at_last)      \
	EEG_DECLARE_REAL(name, #name);                                         \
	EEG_EXPORT int name params                                             \
	{                                                                      \
		struct eeg_writer *writer = eeg_writer_for(                    \
			EEG_KIND_##kind == EEG_KIND_SYNC ? EEG_FAMILY_FILE :   \
							   EEG_FAMILY_SOCKET); \
		struct eeg_outcome outcome = { 0 };                            \
		struct eeg_call call;                                          \
		bool recording;                                                \
		int ret;                                                       \
                                                                               \
		if (writer && may_block(EEG_KIND_##kind))                      \
			eeg_before_blocking(writer);                           \
		recording = writer && eeg_call_begin(&call, writer, id,        \
						     before, EEG_FRAME());     \
		ret = EEG_REAL(name) args;                                     \
		if (recording)                                                 \
			outcome = eeg_call_outcome(&call);                     \
		outcome.result = eeg_or_errno(ret);                            \
		outcome.extra = after;                                         \
		if (recording)                                                 \
			end_call(&call, &outcome, EEG_KIND_##kind,             \
				 FIRST args);                                  \
		at_last;                                                       \
		return ret;                                                    \
	}

EEG_INLINE bool may_block(enum eeg_kind kind)
{
	return kind == EEG_KIND_SYNC || kind == EEG_KIND_CONNECT ||
	       kind == EEG_KIND_ACCEPT;
}

#define FIRST(first, ...) ((intptr_t)(first))

/* Those that connect or accept have their socket first. */
EEG_INLINE void end_call(const struct eeg_call *call,
			 struct eeg_outcome *outcome, enum eeg_kind kind,
			 intptr_t fd)
{
	uint8_t details[EEG_TCP_DETAILS], *out = details;

	if (kind == EEG_KIND_CONNECT && outcome->ticks >= EEG_TCP_STALL_TICKS)
		out = eeg_explain_stall(out, (int)fd, false);
	if (kind == EEG_KIND_ACCEPT && outcome->extra)
		out = eeg_explain_listener(out, (int)fd);
	outcome->details = details;
	outcome->details_size = (uint32_t)(out - details);
	eeg_call_end(call, outcome);
	outcome->details = NULL;
}

#include "format/calls/descriptor.def"

/*
 * Closing forgets the descriptor both before and after, since another thread
 * may identify it in between, or be given the same number.
 */
EEG_INLINE bool begin_closing(struct eeg_call *call, unsigned id, int fd)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_SOCKET);
	/* What a vfork child closes stays open in the process that we trace. */
	bool recording = writer && !eeg_process_is_borrowed() &&
			 eeg_call_begin(call, writer, id,
					eeg_channel_ending(fd), EEG_FRAME());

	eeg_channel_forget(fd);
	return recording;
}

static int end_closing(const struct eeg_call *call, int fd, int ret)
{
	struct eeg_outcome outcome;

	eeg_channel_forget(fd);
	if (call) {
		outcome = eeg_call_outcome(call);
		outcome.result = eeg_or_errno(ret);
		eeg_call_end(call, &outcome);
	}
	return ret;
}

/* 0 unless a pipe is to be closed. */
static uint64_t ticks_if_pipes(unsigned first, unsigned last)
{
	return eeg_has_pipes(first, last) && eeg_writer_for(EEG_FAMILY_SOCKET) ?
		       eeg_ticks() :
		       0;
}

/* `source` is the descriptor that takes its place, or -1. */
#define CLOSING(type, name, params, args, victim, source)              \
	EEG_DECLARE_REAL(name, #name);                                 \
	EEG_EXPORT type name params                                    \
	{                                                              \
		struct eeg_call call;                                  \
		int closed = victim, ret;                              \
		bool recording =                                       \
			begin_closing(&call, EEG_CALL_##name, closed); \
                                                                       \
		ret = end_closing(recording ? &call : NULL, closed,    \
				  EEG_REAL(name) args);                \
		if (ret >= 0 || (source) < 0)                          \
			eeg_descriptor_was_copied(                     \
				source, closed,                        \
				recording ? call.start_ticks : 0);     \
		return ret;                                            \
	}

/* fileno() would lock nothing either, but sets errno for a memory stream. */
static int descriptor_of(const FILE *stream)
{
	return stream ? stream->_fileno : -1;
}

CLOSING(int, close, (int fd), (fd), fd, -1)
CLOSING(int, dup2, (int from, int fd), (from, fd), fd, from)
CLOSING(int, dup3, (int from, int fd, int flags), (from, fd, flags), fd, from)
CLOSING(int, pclose, (FILE * stream), (stream), descriptor_of(stream), -1)

/* These close descriptors behind the hooks' backs, and are not recorded. */

EEG_DECLARE_REAL(fclose, "fclose");
EEG_EXPORT int fclose(FILE *stream)
{
	int fd = descriptor_of(stream), ret;
	uint64_t ticks = ticks_if_pipes((unsigned)fd, (unsigned)fd);

	eeg_channel_ending(fd);
	eeg_channel_forget(fd);
	ret = EEG_REAL(fclose)(stream);
	eeg_channel_forget(fd);
	eeg_descriptor_was_copied(-1, fd, ticks);
	return ret;
}

#define REOPENING(name)                                           \
	EEG_DECLARE_REAL(name, #name);                            \
	EEG_EXPORT FILE *name(const char *path, const char *mode, \
			      FILE *stream)                       \
	{                                                         \
		int fd = descriptor_of(stream);                   \
		FILE *ret = EEG_REAL(name)(path, mode, stream);   \
                                                                  \
		eeg_channel_forget(fd);                           \
		eeg_descriptor_was_copied(-1, fd, 0);             \
		return ret;                                       \
	}

REOPENING(freopen)
REOPENING(freopen64)

EEG_DECLARE_REAL(closedir, "closedir");
EEG_EXPORT int closedir(DIR *folder)
{
	DIR *volatile maybe_null = folder; /* glibc tolerates NULL */

	if (maybe_null)
		eeg_channel_forget(dirfd(folder));
	return EEG_REAL(closedir)(folder);
}

int close_range(unsigned first, unsigned last, int flags);
EEG_DECLARE_REAL(close_range, "close_range");
EEG_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	uint64_t ticks = ticks_if_pipes(first, last);
	int ret = EEG_REAL(close_range)(first, last, flags);

	eeg_channel_forget_range(first, last);
	if (!ret && !(flags & CLOSE_RANGE_CLOEXEC))
		eeg_descriptors_were_closed(first, last, ticks);
	return ret;
}

void closefrom(int first);
EEG_DECLARE_REAL(closefrom, "closefrom");
EEG_EXPORT void closefrom(int first)
{
	unsigned lowest = first < 0 ? 0 : (unsigned)first;
	uint64_t ticks = ticks_if_pipes(lowest, ~0U);

	EEG_REAL(closefrom)(first);
	eeg_channel_forget_range(lowest, ~0U);
	eeg_descriptors_were_closed(lowest, ~0U, ticks);
}
