/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/pipes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "hooks/hook.h"
#include "preload/lease.h"

#define KNOWN_MAX 1024
/* A shell passes process substitutions on as 63 and below. */
#define INHERITED_MAX 64

/* A forked child keeps this, as it does the descriptors. */
static bool is_pipe[KNOWN_MAX];

bool eeg_has_pipes(unsigned first, unsigned last)
{
	for (unsigned fd = first; fd <= last && fd < KNOWN_MAX; fd++)
		if (eeg_load(&is_pipe[fd]))
			return true;
	return false;
}

static void mark(unsigned id, int fd, struct eeg_outcome outcome,
		 uint64_t ticks)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_SOCKET);

	if (!writer || !(writer = eeg_writer_take(writer)))
		return;
	eeg_mark(writer, eeg_bare_site(id), (unsigned)fd,
		 ticks ? ticks : eeg_ticks(), &outcome);
	eeg_writer_put(writer);
}

static void hold(int fd, const struct stat *info, unsigned ends)
{
	if (fd >= KNOWN_MAX)
		return;
	eeg_store(&is_pipe[fd], true);
	mark(EEG_CALL_pipe_held, fd,
	     (struct eeg_outcome){ .result = ends, .extra = info->st_ino }, 0);
}

void eeg_pipe_was_made(const int fds[2])
{
	struct stat info = { 0 };

	/* With an end that cannot be followed, its holders are not known. */
	unsigned is_new =
		fds[0] < KNOWN_MAX && fds[1] < KNOWN_MAX ? EEG_PIPE_IS_NEW : 0;

	if (eeg_process_is_borrowed() || eeg_sys(SYS_fstat, fds[0], &info))
		return;
	hold(fds[0], &info, EEG_PIPE_READS | is_new);
	hold(fds[1], &info, EEG_PIPE_WRITES);
}

void eeg_pipe_end_was_made(int fd, unsigned end)
{
	struct stat info = { 0 };

	if (!eeg_sys(SYS_fstat, fd, &info))
		hold(fd, &info, end | EEG_PIPE_IS_NEW);
}

void eeg_descriptor_was_copied(int from, int to, uint64_t ticks)
{
	if (to < 0 || to >= KNOWN_MAX || to == from)
		return;
	if (!eeg_has_pipes((unsigned)from, (unsigned)from)) {
		eeg_descriptors_were_closed((unsigned)to, (unsigned)to, ticks);
	} else if (!eeg_process_is_borrowed()) {
		eeg_store(&is_pipe[to], true);
		mark(EEG_CALL_pipe_copied, to,
		     (struct eeg_outcome){ .extra = (unsigned)from }, ticks);
	}
}

void eeg_descriptors_were_closed(unsigned first, unsigned last, uint64_t ticks)
{
	if (!eeg_has_pipes(first, last) || eeg_process_is_borrowed())
		return;
	for (unsigned fd = first; fd <= last && fd < KNOWN_MAX; fd++)
		eeg_store(&is_pipe[fd], false);
	mark(EEG_CALL_pipe_closed, (int)first,
	     (struct eeg_outcome){ .extra = last }, ticks);
}

/* Linux has told this since 6.2. Other threads would make it untrue. */
static int64_t open_descriptors_at_most(void)
{
	struct stat info = { 0 };

	if (!eeg_is_attached && eeg_process_is_running())
		eeg_sys(SYS_newfstatat, AT_FDCWD, "/proc/self/fd", &info);
	return info.st_size ? info.st_size : INHERITED_MAX;
}

__attribute__((constructor)) void eeg_find_inherited_pipes(void)
{
	int64_t left = open_descriptors_at_most();
	struct stat info = { 0 };

	for (int fd = 0; fd < KNOWN_MAX && eeg_is_attached; fd++)
		is_pipe[fd] = false;
	for (int fd = 0; left && fd < INHERITED_MAX && eeg_process_is_running();
	     fd++) {
		long flags = eeg_sys_optional(SYS_fcntl, fd, F_GETFL);

		left -= flags >= 0;
		if (flags < 0 || eeg_sys(SYS_fstat, fd, &info) ||
		    !S_ISFIFO(info.st_mode))
			continue;
		flags &= O_ACCMODE;
		hold(fd, &info,
		     (flags != O_WRONLY ? EEG_PIPE_READS : 0) |
			     (flags != O_RDONLY ? EEG_PIPE_WRITES : 0));
	}
}
