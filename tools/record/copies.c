/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/copies.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/budget.h"
#include "tools/base/files.h"
#include "tools/common/command.h"

static bool host_has_same(const struct eeg_mapped_binary *binary)
{
	int fd = binary->build_id.left ? eeg_open_regular(binary->path) : -1;
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *id = NULL;
	bool is_same =
		elf_kind(elf) == ELF_K_ELF &&
		dwelf_elf_gnu_build_id(elf, &id) ==
			(ssize_t)binary->build_id.left &&
		!memcmp(id, binary->build_id.next, binary->build_id.left);

	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return is_same;
}

static void keep_copy(const struct eeg_views *views, const char *folder,
		      const struct eeg_mapped_binary *binary)
{
	char *path = eeg_format("%s/%016" PRIx64, folder,
				eeg_copy_key(binary->build_id.next,
					     binary->build_id.left,
					     binary->path, views->self.run_id));
	size_t size = 0;
	const char *bytes = elf_rawfile(binary->elf, &size);

	if (bytes && access(path, F_OK)) {
		mkdir(folder, 0700);
		if (eeg_budget_take(&(struct eeg_demand){ views->folder, 0,
							  size, 0 }) ||
		    eeg_write_new_file(path, 0600, bytes, size))
			eeg_warn("%s: no room for a copy of it, so its "
				 "functions will have no names",
				 binary->path);
	}
	free(path);
}

void eeg_keep_copies(const struct eeg_views *views,
		     const struct eeg_binaries *binaries)
{
	char *folder = eeg_format("%s/" EEG_COPIES_FOLDER, views->folder);

	eeg_for_each(binary, &binaries->all)
		if ((*binary)->is_elsewhere &&
		    elf_kind((*binary)->elf) == ELF_K_ELF &&
		    !host_has_same(*binary))
			keep_copy(views, folder, *binary);
	free(folder);
}
