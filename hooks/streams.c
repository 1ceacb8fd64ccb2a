/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/hook.h"

#include "hooks/channels.h"
#include "hooks/libc.h"
#include "hooks/streams.h"
#include "preload/dynamic.h"
#include "preload/overhead.h"
#include "preload/protect.h"

/* In a table, after these two come `seek` and then `close`. */
#define CLOSE_SLOT 3

struct eeg_stdio eeg_stdio;

/* libc closes streams of its own, whose descriptors the program gets next. */
static int close_stream(FILE *stream)
{
	int fd = stream->_fileno, ret;

	eeg_channel_forget(fd);
	ret = eeg_stdio.close(stream);
	eeg_channel_forget(fd);
	return ret;
}

static bool starts_table(void *const *slot)
{
	return slot[0] == eeg_stdio.read && slot[1] == eeg_stdio.write;
}

static void hook_tables(const struct eeg_elf_image *libc, void **first,
			void **end)
{
	size_t size;

	while (first < end && !starts_table(first))
		first++;
	while (first < end && !starts_table(end - 1))
		end--;
	size = (size_t)(end + CLOSE_SLOT - first) * sizeof(*first);
	if (first == end ||
	    !eeg_set_writable(libc, (uintptr_t)first, size, true))
		return;
	for (void **slot = first; slot < end; slot++) {
		if (!starts_table(slot))
			continue;
		if (slot[CLOSE_SLOT] == eeg_stdio.close)
			eeg_store(&slot[CLOSE_SLOT], close_stream);
		eeg_store(&slot[0], eeg_stream_read);
		eeg_store(&slot[1], eeg_stream_write);
	}
	eeg_set_writable(libc, (uintptr_t)first, size, false);
}

__attribute__((constructor)) void eeg_hook_streams(void)
{
	uint64_t began_ticks = eeg_overhead_begin();
	struct eeg_elf_image libc;

	if (eeg_stdio.read || !eeg_process_is_traced() ||
	    !eeg_describe_libc(&libc))
		return;
	eeg_stdio =
		(struct eeg_stdio){ eeg_find_export(&libc, "_IO_file_read"),
				    eeg_find_export(&libc, "_IO_file_write"),
				    eeg_find_export(&libc, "_IO_file_close") };
	for (unsigned i = 0;
	     eeg_stdio.read && eeg_stdio.write && i < libc.header_count; i++) {
		const ElfW(Phdr) *part = &libc.headers[i];
		void **first = (void **)(libc.base + part->p_vaddr);

		if (part->p_type == PT_GNU_RELRO)
			hook_tables(&libc, first,
				    first + part->p_filesz / sizeof(*first) -
					    CLOSE_SLOT);
	}
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
}
