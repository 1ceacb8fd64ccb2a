/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/own_file.h"

#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/file.h>

#include "preload/folder.h"

#define DELETED " (deleted)"

static struct {
	char made_as[PATH_MAX];
	char path[PATH_MAX];
	uint64_t device;
	uint64_t inode;
} file;

long eeg_own_file_create(const char *path)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, path,
			  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat info = { 0 };

	if (fd < 0)
		return fd;
	eeg_sys(SYS_fstat, fd, &info);
	if ((info.st_mode & ACCESSPERMS) != 0600)
		eeg_sys(SYS_fchmod, fd, 0600);
	/* It lasts as long as the mapping, and tells a sweeper that we live. */
	eeg_sys_optional(SYS_flock, fd, LOCK_SH | LOCK_NB);
	file.device = info.st_dev;
	file.inode = info.st_ino;
	eeg_text_copy(file.path, sizeof(file.path), path);
	eeg_text_copy(file.made_as, sizeof(file.made_as), path);
	return fd;
}

const char *eeg_own_file_path(void)
{
	return file.path;
}

static bool is_ours(const struct stat *info)
{
	return info->st_dev == file.device && info->st_ino == file.inode;
}

/* Another file is not even opened, which its watchers would notice. */
static long open_at(const char *path, int access, struct stat *info)
{
	long fd = eeg_sys(SYS_newfstatat, AT_FDCWD, path, info,
			  AT_SYMLINK_NOFOLLOW);

	if (fd || !is_ours(info))
		return fd ? fd : -ENOENT;
	fd = eeg_sys(SYS_openat, AT_FDCWD, path,
		     access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || (!eeg_sys(SYS_fstat, fd, info) && is_ours(info)))
		return fd;
	eeg_sys(SYS_close, fd);
	return -ENOENT;
}

static bool find_present_name(const void *page, char name[PATH_MAX])
{
	char link[80];
	struct eeg_text text = eeg_text_in(link, sizeof(link));

	/* Not "self", which has no mappings once the main thread has left. */
	eeg_text_add(&text, "/proc/");
	eeg_text_add_number(&text, (uint64_t)eeg_sys(SYS_gettid), 10);
	eeg_text_add(&text, "/map_files/");
	eeg_text_add_number(&text, (uintptr_t)page, 16);
	eeg_text_add(&text, "-");
	eeg_text_add_number(&text, (uintptr_t)page + EEG_PAGE, 16);
	return eeg_read_link(link, name, PATH_MAX);
}

long eeg_own_file_open(int access, const void *first_page, uint64_t *length,
		       struct eeg_shortage *why_not)
{
	static char name[PATH_MAX];
	struct stat info = { 0 };
	long fd = open_at(file.path, access, &info);
	bool is_deleted = false;

	if (fd < 0 && fd != -EMFILE && find_present_name(first_page, name)) {
		const char *tail = strrchr(name, ' ');

		is_deleted = tail && !strcmp(tail, DELETED);
		fd = is_deleted ? fd : open_at(name, access, &info);
		if (fd >= 0)
			eeg_text_copy(file.path, sizeof(file.path), name);
	}
	*length = (uint64_t)info.st_size;
	if (is_deleted)
		*why_not = (struct eeg_shortage){ EEG_STOP_REMOVED, 0 };
	else if (fd < 0)
		*why_not =
			(struct eeg_shortage){ fd == -EACCES || fd == -ENOENT ?
						       EEG_STOP_OUT_OF_REACH :
						       EEG_STOP_CANNOT_GROW,
					       (int)-fd };
	return fd;
}

static uint64_t inode_of_folder(const char *path)
{
	static char folder[PATH_MAX];

	eeg_text_copy(folder, (size_t)(eeg_leaf_of(path) - path) + 1, path);
	return eeg_inode_of(folder);
}

bool eeg_own_file_has_strayed(void)
{
	const char *suffix = strrchr(file.path, '.');

	return strcmp(file.path, file.made_as) != 0 &&
	       (!suffix || strcmp(suffix, EEG_FILE_SUFFIX) != 0 ||
		inode_of_folder(file.path) != inode_of_folder(file.made_as));
}

/* An ACL and not chown(), which would let the user read what root did. */
bool eeg_own_file_admit(long fd, uid_t user)
{
	const uint32_t anyone = (uint32_t)ACL_UNDEFINED_ID;
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, ACL_READ | ACL_WRITE, anyone },
		    { ACL_USER, ACL_WRITE, user },
		    { ACL_GROUP_OBJ, 0, anyone },
		    { ACL_MASK, ACL_WRITE, anyone },
		    { ACL_OTHER, 0, anyone } } };

	return eeg_user_can_enter(file.path, user) &&
	       !eeg_sys_optional(SYS_fsetxattr, fd, "system.posix_acl_access",
				 &acl, sizeof(acl));
}

void eeg_own_file_leave_stub(const struct eeg_process_header *header)
{
	static char path[PATH_MAX];
	struct eeg_text text = eeg_text_in(path, sizeof(path));

	eeg_text_add_part(&text, file.made_as,
			  strlen(file.made_as) - strlen(EEG_FILE_SUFFIX));
	eeg_text_add(&text, EEG_STUB_SUFFIX);
	if (!text.cut &&
	    eeg_write_new_file(path, 0600, header, sizeof(*header)) ==
		    -ENOSPC &&
	    header->stop_reason == EEG_STOP_DISK_FULL)
		eeg_write_new_file(path, 0600, header, 0);
}
