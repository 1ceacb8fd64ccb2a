/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/memory_lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "format/process_file.h"
#include "preload/memory.h"
#include "preload/text.h"

struct survey {
	int flags;
	bool is_locking; /* or else counting */
	uint64_t bytes;
};

static void visit_mapping(struct survey *survey, uintptr_t start, uintptr_t end)
{
	/* The kernel leaves its vsyscall page out too. */
	while (start < end && (intptr_t)start >= 0) {
		uintptr_t own, own_end;

		if (!eeg_next_own_range(start, &own, &own_end) || own > end)
			own = own_end = end;
		if (own > start)
			survey->bytes += own - start;
		/* Like mlockall(), this passes over what cannot be read in. */
		if (own > start && survey->is_locking)
			eeg_sys_optional(SYS_mlock2, start, own - start,
					 survey->flags & MCL_ONFAULT ?
						 MLOCK_ONFAULT :
						 0);
		start = own_end;
	}
}

static bool visit_mappings(struct survey *survey)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, "/proc/thread-self/maps",
			  O_RDONLY | O_CLOEXEC);
	char bytes[512] = "", line[40];
	size_t length = 0;
	long got = fd;

	while (fd >= 0 &&
	       (got = eeg_sys(SYS_read, fd, bytes, sizeof(bytes))) > 0) {
		for (long i = 0; i < got; i++) {
			const char *at = line;
			uintptr_t start;

			if (length < sizeof(line) - 1)
				line[length++] = bytes[i];
			if (bytes[i] != '\n')
				continue;
			line[length] = '\0';
			length = 0;
			start = eeg_take_digits(&at, 16);
			at++;
			visit_mapping(survey, start, eeg_take_digits(&at, 16));
		}
	}
	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	return !got;
}

/* Only the kernel knows whether a capability counts, so it is asked. */
static bool may_lock(uint64_t bytes)
{
	uint64_t limit = eeg_resource_limit(RLIMIT_MEMLOCK);
	long probe, error;

	if (bytes <= limit)
		return true;
	probe = eeg_sys(SYS_mmap, NULL, limit + EEG_PAGE, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (probe < 0)
		return false;
	error = eeg_sys_optional(SYS_mlock2, probe, limit + EEG_PAGE,
				 MLOCK_ONFAULT);
	eeg_sys(SYS_munmap, probe, limit + EEG_PAGE);
	return !error;
}

bool eeg_lock_program_memory(int flags)
{
	struct survey survey = { .flags = flags };

	if (flags & MCL_FUTURE)
		eeg_store(&eeg_locking_future, true);
	if (!(flags & MCL_CURRENT) || eeg_options_forbidden ||
	    (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) ||
	    !visit_mappings(&survey) || !may_lock(survey.bytes))
		return false;
	/* MCL_CURRENT alone cancels an earlier MCL_FUTURE. */
	if (flags & MCL_FUTURE ?
		    eeg_sys_optional(SYS_mlockall, flags & ~MCL_CURRENT) :
		    eeg_locking_future && eeg_sys_optional(SYS_munlockall))
		return false;
	survey.is_locking = true;
	return visit_mappings(&survey);
}

void eeg_all_memory_was_locked(int flags)
{
	uintptr_t start, end = 0;

	while ((flags & MCL_CURRENT) && eeg_next_own_range(end, &start, &end))
		eeg_sys(SYS_munlock, start, end - start);
}
