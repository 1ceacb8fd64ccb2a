/* SPDX-License-Identifier: Apache-2.0 */
/* The process may be hostile, and we may be root: no link of its is followed.
 */
#include "tools/record/attach/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/budget.h"
#include "preload/folder.h"
#include "preload/settings.h"
#include "tools/base/files.h"
#include "tools/common/command.h"
#include "tools/import/liveness.h"
#include "tools/record/inspect.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* After the trace's own folder. */
static const char *const places[][2] = { { "tmp", "." },
					 { "var", "tmp" },
					 { "dev", "shm" } };

static bool can_reach(uint32_t pid, uint32_t user, const char *folder)
{
	char *path = eeg_format("/proc/%u/root%s", pid, folder);
	struct stat ours, theirs;
	bool is_same = !stat(folder, &ours) && !stat(path, &theirs) &&
		       ours.st_dev == theirs.st_dev &&
		       ours.st_ino == theirs.st_ino;

	free(path);
	if (!is_same || user == geteuid())
		return is_same;
	if (!eeg_user_can_enter(folder, user))
		return false;
	eeg_make_user_folder(folder, user);
	return true;
}

static int descend(int from, const char *name)
{
	int fd = from < 0 ? -1 : openat(from, name, FOLDER | O_NOFOLLOW);

	if (from >= 0)
		close(from);
	return fd;
}

/* Others may pass through, since a child may change its user. */
static bool make_stage(struct eeg_stage *stage, const char *const place[2])
{
	char *name = eeg_format(".eeg-%" PRIx64, eeg_now_ns());
	struct stat info;
	bool is_made = !mkdirat(stage->parent, name, 0700);

	stage->fd =
		is_made ? openat(stage->parent, name, FOLDER | O_NOFOLLOW) : -1;
	is_made = stage->fd >= 0 && !fstat(stage->fd, &info) &&
		  info.st_uid == geteuid() && !fchmod(stage->fd, 0711) &&
		  !fchown(stage->fd, stage->user, (gid_t)-1);
	if (is_made)
		stage->path = *place[1] == '.' ?
				      eeg_format("/%s/%s", place[0], name) :
				      eeg_format("/%s/%s/%s", place[0],
						 place[1], name);
	else if (stage->fd >= 0)
		close(stage->fd);
	free(name);
	return is_made;
}

static const char *stage_in(eeg_stages *stages, uint32_t pid, uint32_t user,
			    const char *const place[2])
{
	char *root = eeg_format("/proc/%u/root", pid);
	struct eeg_stage stage = {
		.user = user,
		.parent =
			descend(descend(open(root, FOLDER), place[0]), place[1])
	};
	const char *path = NULL;
	struct stat info = { 0 };

	free(root);
	if (stage.parent < 0)
		return NULL;
	fstat(stage.parent, &info);
	stage.device = info.st_dev;
	stage.inode = info.st_ino;
	eeg_for_each(old, stages)
		if (old->device == stage.device && old->inode == stage.inode &&
		    old->user == user)
			path = old->path;
	if (path || !make_stage(&stage, place)) {
		close(stage.parent);
		return path;
	}
	eeg_list_add(stages, stage);
	return stage.path;
}

const char *eeg_choose_folder(eeg_stages *stages, const struct eeg_views *views,
			      uint32_t pid, unsigned *choice)
{
	struct eeg_task_facts facts;
	const char *path;

	eeg_read_task_facts(pid, &facts);
	if (!*choice && can_reach(pid, facts.user, views->folder))
		return views->folder;
	for (*choice = EEG_MAX(*choice, 1); *choice <= EEG_COUNT_OF(places);
	     ++*choice)
		if ((path = stage_in(stages, pid, facts.user,
				     places[*choice - 1])))
			return path;
	return NULL;
}

typedef bool visitor(const void *context, int folder, const char *name);

/* Those of a folder, and of its users' folders. */
static bool visit_files(int folder, bool is_top, visitor *visit,
			const void *context)
{
	DIR *listing = fdopendir(openat(folder, ".", FOLDER));
	bool is_well = true;

	for (const struct dirent *entry;
	     listing && (entry = readdir(listing));) {
		int inner = is_top && eeg_starts_with(entry->d_name,
						      EEG_USER_FOLDER_PREFIX) ?
				    openat(folder, entry->d_name,
					   FOLDER | O_NOFOLLOW) :
				    -1;

		if (inner >= 0) {
			is_well &= visit_files(inner, false, visit, context);
			close(inner);
		}
		is_well &= visit(context, folder, entry->d_name);
	}
	if (listing)
		closedir(listing);
	return is_well;
}

static int open_process_file(int folder, const char *name,
			     struct eeg_process_header *header,
			     struct stat *info)
{
	const char *suffix = strrchr(name, '.');
	int fd = suffix && !strcmp(suffix, EEG_FILE_SUFFIX) ?
			 (int)eeg_open_plain(folder, name, O_RDWR, info) :
			 -1;

	if (fd < 0 ||
	    (info->st_nlink == 1 &&
	     eeg_read_at(fd, header, sizeof(*header), 0) == sizeof(*header) &&
	     !memcmp(header->magic, EEG_PROCESS_MAGIC, sizeof(header->magic))))
		return fd;
	close(fd);
	return -1;
}

static bool copy_into(const struct eeg_views *views, const char *name, int from,
		      uint64_t size)
{
	char *path = eeg_format("%s/%s", views->folder, name);
	bool has_room = !eeg_budget_take(
		&(struct eeg_demand){ views->folder, 0, size, UINT64_MAX });
	int to = has_room ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				 0600) :
			    -1;
	off_t at = 0;

	while (to >= 0 && (uint64_t)at < size &&
	       sendfile(to, from, &at, size - (uint64_t)at) > 0)
		continue;
	if ((uint64_t)at < size)
		eeg_warn(
			"%s: %s", path,
			has_room ?
				strerror(errno) :
				"no room on its disk, or within EEG_MAX_TOTAL");
	if (to >= 0 && (close(to) || (uint64_t)at < size))
		unlink(path);
	free(path);
	return (uint64_t)at == size;
}

static bool move_file(const void *views, int folder, const char *name)
{
	struct eeg_process_header header;
	struct stat info;
	int fd = open_process_file(folder, name, &header, &info);
	bool is_moved =
		fd < 0 ||
		copy_into(views, name, fd,
			  EEG_MIN(EEG_MIN(header.end, (uint64_t)info.st_size),
				  eeg_settings.max_size));

	/* An idle process keeps it mapped, and with it the disk. */
	if (fd >= 0 && is_moved)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  EEG_PAGE, info.st_size);
	if (fd >= 0)
		close(fd);
	if (is_moved && unlinkat(folder, name, 0))
		unlinkat(folder, name, AT_REMOVEDIR);
	return is_moved;
}

bool eeg_collect_stages(eeg_stages *stages, const struct eeg_views *views)
{
	bool is_whole = true;

	eeg_for_each(stage, stages) {
		if (visit_files(stage->fd, true, move_file, views)) {
			unlinkat(stage->parent, eeg_leaf_of(stage->path),
				 AT_REMOVEDIR);
		} else {
			eeg_warn("the rest of the trace is left in the "
				 "process's %s",
				 stage->path);
			is_whole = false;
		}
		close(stage->fd);
		close(stage->parent);
		free(stage->path);
	}
	eeg_list_free(stages);
	return is_whole;
}

struct ending {
	const struct eeg_tasks *tasks;
	uint64_t run_id;
};

static bool is_alive(const struct eeg_tasks *tasks,
		     const struct eeg_identity *self)
{
	eeg_for_each(process, &tasks->processes)
		if ((*process)->view->header.identity.pid == self->pid &&
		    (*process)->view->header.identity.pid_namespace ==
			    self->pid_namespace)
			return true;
	return false;
}

static bool end_file(const void *context, int folder, const char *name)
{
	const struct ending *ending = context;
	struct eeg_process_header header;
	struct stat info;
	int fd = open_process_file(folder, name, &header, &info);

	if (fd < 0)
		return true;
	if (header.identity.run_id == ending->run_id && !header.ending &&
	    !header.stop_reason && is_alive(ending->tasks, &header.identity)) {
		header.stop_ticks = eeg_ticks_now(&header);
		header.stop_reason = EEG_STOP_DETACHED;
		eeg_write_at(fd, &header.stop_ticks, sizeof(header.stop_ticks),
			     offsetof(struct eeg_process_header, stop_ticks));
		eeg_write_at(fd, &header.stop_reason,
			     sizeof(header.stop_reason),
			     offsetof(struct eeg_process_header, stop_reason));
	}
	close(fd);
	return true;
}

void eeg_end_files(const eeg_stages *stages, const struct eeg_tasks *tasks,
		   uint64_t run_id)
{
	struct ending ending = { tasks, run_id };
	int folder = open(tasks->views.folder, FOLDER);

	eeg_for_each(stage, stages)
		visit_files(stage->fd, true, end_file, &ending);
	if (folder < 0)
		return;
	visit_files(folder, true, end_file, &ending);
	close(folder);
}
