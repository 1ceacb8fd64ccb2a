/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sweep.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "preload/clock.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "preload/text.h"

struct eeg_old_file {
	uint64_t written_ns;
	char name[EEG_FILE_NAME_MAX];
};

/* The part of a header that says whose file it is and how it ended. */
#define HEADER_BYTES offsetof(struct eeg_process_header, evicted_files)

static bool is_recorders_name(const char *name)
{
	const char *at = name;

	eeg_take_digits(&at, 10);
	if (at == name || *at++ != '-')
		return false;
	eeg_take_digits(&at, 16);
	return *at == '-' && (at = strchr(at, '.')) &&
	       !strcmp(at, EEG_FILE_SUFFIX) && strlen(name) < EEG_FILE_NAME_MAX;
}

static void sink(struct eeg_census *census, size_t at)
{
	struct eeg_old_file *heap = census->candidates, file = heap[at];

	for (size_t child; (child = 2 * at + 1) < census->count; at = child) {
		child += child + 1 < census->count &&
			 heap[child + 1].written_ns < heap[child].written_ns;
		if (file.written_ns <= heap[child].written_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = file;
}

/* Without memory, the files that have been noted so far must do. */
static bool has_room(struct eeg_census *census)
{
	size_t size = census->room * sizeof(*census->candidates);
	size_t room = census->room ? 2 * census->room : 512;
	long address;

	if (census->count < census->room)
		return true;
	address =
		size ? eeg_sys(SYS_mremap, census->candidates, size, 2 * size,
			       MREMAP_MAYMOVE) :
		       (long)eeg_map_memory(room * sizeof(*census->candidates));
	if (address <= 0)
		return false;
	census->candidates = (void *)address;
	census->room = room;
	return true;
}

static uint64_t length_of(const struct stat *info)
{
	return eeg_whole_pages((uint64_t)info->st_size);
}

static void count_entry(struct eeg_census *census, const char *name)
{
	struct eeg_old_file *file;
	struct stat info = { 0 };

	census->user_folders += eeg_starts_with(name, EEG_USER_FOLDER_PREFIX);
	census->usage_files += eeg_starts_with(name, EEG_USAGE_PREFIX);
	if (!is_recorders_name(name) ||
	    eeg_sys(SYS_newfstatat, census->folder, name, &info,
		    AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(info.st_mode))
		return;
	census->files++;
	census->bytes += length_of(&info);
	if (!has_room(census))
		return;
	file = &census->candidates[census->count++];
	file->written_ns = (uint64_t)info.st_mtim.tv_sec * 1000000000 +
			   (uint64_t)info.st_mtim.tv_nsec;
	eeg_text_copy(file->name, sizeof(file->name), name);
}

bool eeg_take_census(struct eeg_census *census, const char *folder,
		     struct eeg_usage *usage)
{
	char entries[2048] __attribute__((aligned(8))) = "";
	struct stat info = { 0 };
	long got;

	*census = (struct eeg_census){
		.folder = eeg_sys(SYS_openat, AT_FDCWD, folder,
				  O_RDONLY | O_DIRECTORY | O_CLOEXEC),
	};
	if (census->folder < 0)
		return false;
	while ((got = eeg_sys(SYS_getdents64, census->folder, entries,
			      sizeof(entries))) > 0) {
		for (const struct dirent64 *entry = (void *)entries;
		     (const char *)entry < entries + got;
		     entry = (void *)((char *)entry + entry->d_reclen))
			count_entry(census, entry->d_name);
		eeg_store(&usage->sweeper_wall_ns, eeg_wall_ns());
	}
	/* And the folder itself, its usage pages and its .gitignore. */
	eeg_sys(SYS_fstat, census->folder, &info);
	census->bytes += eeg_smaller(length_of(&info),
				     EEG_PAGE + census->files * EEG_PAGE / 8) +
			 (census->usage_files + 1) * EEG_PAGE;
	for (size_t at = census->count / 2; at--;)
		sink(census, at);
	return !got;
}

static bool has_ended(long fd, const struct eeg_process_header *header,
		      const struct eeg_identity *self)
{
	const struct eeg_identity *other = &header->identity;
	struct eeg_status status;

	if (header->ending != EEG_ENDING_NONE)
		return true;
	/* A file's lock lasts as long as its mapping, in any container. */
	if (memcmp(other->boot_id, self->boot_id, sizeof(self->boot_id)) != 0 ||
	    other->pid_namespace != self->pid_namespace ||
	    !other->start_jiffies)
		return !eeg_sys_optional(SYS_flock, fd, LOCK_EX | LOCK_NB);
	if (eeg_sys(SYS_tgkill, other->pid, other->pid, 0) == -ESRCH)
		return true;
	/* A zombie leader may still have threads. */
	return eeg_read_status_of(other->pid, &status) &&
	       (status.start_jiffies != other->start_jiffies ||
		(status.state == 'Z' && status.threads <= 1));
}

/* Returns a descriptor, or -EBUSY if its process may yet write. */
static long open_finished(long folder, const char *name, int access,
			  const struct eeg_identity *self, struct stat *info,
			  struct eeg_process_header *header)
{
	long fd = eeg_open_plain(folder, name, access, info), error = -EINVAL;

	if (fd < 0)
		return fd;
	if (info->st_uid == eeg_sys(SYS_geteuid) &&
	    eeg_sys(SYS_read, fd, header, HEADER_BYTES) == HEADER_BYTES &&
	    (!memcmp(header->magic, EEG_PROCESS_MAGIC, sizeof(header->magic)) ||
	     !memcmp(header->magic, EEG_KERNEL_MAGIC, sizeof(header->magic))))
		error = (header->remarks & EEG_REMARK_STUB) ||
					has_ended(fd, header, self) ?
				0 :
				-EBUSY;
	if (error)
		eeg_sys(SYS_close, fd);
	return error ? error : fd;
}

static uint64_t evict_one(const struct eeg_census *census, const char *name,
			  const struct eeg_eviction *wish)
{
	struct eeg_process_header header = { 0 };
	struct stat info = { 0 };
	long fd = open_finished(census->folder, name, O_RDONLY, wish->self,
				&info, &header);

	if (fd < 0)
		return 0;
	eeg_sys(SYS_close, fd);
	/* What was recorded under a larger limit is not ours to give up. */
	if (!header.max_total || header.max_total > eeg_settings.max_total ||
	    (wish->only_own_run &&
	     header.identity.run_id != wish->self->run_id) ||
	    eeg_sys(SYS_unlinkat, census->folder, name))
		return 0;
	return length_of(&info);
}

uint64_t eeg_evict(struct eeg_census *census, const struct eeg_eviction *wish,
		   struct eeg_usage *usage)
{
	struct eeg_old_file *oldest = census->candidates;
	uint64_t freed = 0;

	while (freed < wish->bytes && census->count &&
	       oldest->written_ns < wish->before_wall_ns) {
		uint64_t bytes = evict_one(census, oldest->name, wish);

		freed += bytes;
		if (bytes) {
			eeg_add(&usage->evicted_files, 1);
			eeg_raise_to(&usage->evicted_until_wall_ns,
				     oldest->written_ns);
		}
		*oldest = oldest[--census->count];
		sink(census, 0);
		eeg_store(&usage->sweeper_wall_ns, eeg_wall_ns());
	}
	return freed;
}

void eeg_end_census(struct eeg_census *census)
{
	if (census->folder >= 0)
		eeg_sys(SYS_close, census->folder);
	if (census->room)
		eeg_sys(SYS_munmap, census->candidates,
			census->room * sizeof(*census->candidates));
}

long eeg_trim_finished(const char *path, const struct eeg_identity *self)
{
	struct eeg_process_header header = { 0 };
	struct stat info = { 0 };
	long fd = open_finished(AT_FDCWD, path, O_RDWR, self, &info, &header);
	long freed = 0;

	if (fd < 0)
		return fd;
	if (header.end >= EEG_PAGE && header.end < (uint64_t)info.st_size &&
	    !eeg_sys(SYS_ftruncate, fd, header.end))
		freed = info.st_size - (long)header.end;
	eeg_sys(SYS_close, fd);
	return freed;
}
