/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/folder.h"

#include <fcntl.h>
#include <string.h>

#include "preload/budget.h"

#define SHARE_FILE "/" EEG_SHARE_FILE

static bool join(char path[PATH_MAX], const char *folder, const char *more)
{
	struct eeg_text text = eeg_text_in(path, PATH_MAX);

	eeg_text_add(&text, folder);
	eeg_text_add(&text, more);
	return !text.cut;
}

int eeg_make_folder(const char *folder, bool parents)
{
	static const char everything[] = "*\n";
	static char path[PATH_MAX];
	long error = eeg_sys(SYS_mkdirat, AT_FDCWD, folder, 0755);

	if (error == -ENOENT && parents && join(path, folder, "")) {
		for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
			*slash = '\0';
			eeg_sys(SYS_mkdirat, AT_FDCWD, path, 0755);
			*slash = '/';
		}
		error = eeg_sys(SYS_mkdirat, AT_FDCWD, folder, 0755);
	}
	/* A folder that the user made may hold files of the user's. */
	if ((!error || !strcmp(eeg_leaf_of(folder), EEG_DEFAULT_FOLDER)) &&
	    join(path, folder, "/.gitignore"))
		eeg_write_new_file(path, 0644, everything, strlen(everything));
	return error == -EEXIST ? 0 : (int)error;
}

void eeg_add_file_stem(struct eeg_text *text, const struct eeg_identity *self)
{
	eeg_text_add_number(text, self->pid, 10);
	eeg_text_add(text, "-");
	eeg_text_add_number(text, eeg_name_hash(self), 16);
	eeg_text_add(text, "-");
}

static struct eeg_text name_user_folder(char path[PATH_MAX], const char *folder,
					uint64_t user)
{
	struct eeg_text text = eeg_text_in(path, PATH_MAX);

	eeg_text_add(&text, folder);
	eeg_text_add(&text, "/" EEG_USER_FOLDER_PREFIX);
	eeg_text_add_number(&text, user, 10);
	return text;
}

void eeg_make_user_folder(const char *folder, uid_t user)
{
	char path[PATH_MAX], share[24];
	struct eeg_text text = name_user_folder(path, folder, user);
	size_t length = text.length;

	if (text.cut || eeg_sys(SYS_mkdirat, AT_FDCWD, path, 0700))
		return;
	eeg_text_numbered(share, sizeof(share), "", eeg_budget_next_share(),
			  "\n");
	eeg_text_add(&text, SHARE_FILE);
	if (!text.cut && !eeg_write_new_file(path, 0600, share, strlen(share)))
		eeg_sys(SYS_fchownat, AT_FDCWD, path, user, -1,
			AT_SYMLINK_NOFOLLOW);
	path[length] = '\0';
	eeg_sys(SYS_fchownat, AT_FDCWD, path, user, -1, AT_SYMLINK_NOFOLLOW);
}

unsigned eeg_find_user_folder(char path[PATH_MAX], const char *folder)
{
	struct eeg_text text =
		name_user_folder(path, folder, (uint64_t)eeg_sys(SYS_geteuid));
	size_t length = text.length;
	char share[24];
	const char *digits = share;
	unsigned steps = 0;

	if (!eeg_inode_of(path))
		return 0;
	eeg_text_add(&text, SHARE_FILE);
	/* A sibling may be making the folder at this very moment. */
	while (eeg_read_file(path, share, sizeof(share)) == -EACCES &&
	       steps < 120 && eeg_back_off(&steps))
		continue;
	path[length] = '\0';
	return (unsigned)eeg_larger(eeg_take_digits(&digits, 10) % 65536, 1);
}

bool eeg_user_can_enter(const char *file, uid_t user)
{
	long group = eeg_sys_optional(SYS_getegid);
	char path[PATH_MAX];

	eeg_text_copy(path, sizeof(path), file);
	for (char *end = path + strlen(path); end && end > path;
	     end = strrchr(path, '/')) {
		struct stat info = { 0 };

		*end = '\0';
		eeg_sys(SYS_newfstatat, AT_FDCWD, path, &info);
		if (!S_ISREG(info.st_mode) &&
		    !(info.st_mode & (info.st_uid == user  ? S_IXUSR :
				      info.st_gid == group ? S_IXGRP :
							     S_IXOTH)))
			return false;
	}
	return true;
}
