/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/lineage.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "format/checksum.h"
#include "preload/ancestor.h"
#include "preload/file.h"
#include "preload/process.h"
#include "preload/settings.h"
#include "preload/text.h"

#define MAX_IMAGES 100000
#define TRAIL_SIZE 96

static char folder[PATH_MAX];
/* The directory that a relative EEG_DIR was resolved against; 0 if unknown. */
static uint64_t base_inode;
static bool folder_is_relative;

/* Used only while the recorder starts. */
static char relative_path[PATH_MAX];
static struct eeg_process_header relative;

/* With the pid, unique among the processes of all machines. */
static uint64_t identity_hash(const struct eeg_identity *self)
{
	uint64_t hash = eeg_checksum(self->boot_id, sizeof(self->boot_id));

	hash = eeg_checksum_more(hash, &self->pid_namespace, sizeof(uint64_t));
	return eeg_checksum_more(hash, &self->start_jiffies, sizeof(uint64_t));
}

static void add_stem(struct eeg_text *text, const struct eeg_identity *self)
{
	eeg_text_add_number(text, self->pid, 10);
	eeg_text_add(text, "-");
	eeg_text_add_number(text, identity_hash(self) >> 32 | 1U << 31, 16);
	eeg_text_add(text, "-");
}

static void add_user_folder(struct eeg_text *text, uint64_t user)
{
	eeg_text_add(text, "/" EEG_USER_FOLDER_PREFIX);
	eeg_text_add_number(text, user, 10);
}

static bool name_file(char path[PATH_MAX], const struct eeg_identity *self,
		      uint32_t image, bool in_user_folder)
{
	struct eeg_text text = eeg_text_in(path, PATH_MAX);

	eeg_text_add(&text, folder);
	if (in_user_folder)
		add_user_folder(&text, (uint64_t)eeg_sys(SYS_geteuid));
	eeg_text_add(&text, "/");
	add_stem(&text, self);
	eeg_text_add_number(&text, image, 10);
	eeg_text_add(&text, EEG_FILE_SUFFIX);
	return !text.cut;
}

static void name_trail(char path[TRAIL_SIZE], const struct eeg_identity *self)
{
	struct eeg_text text = eeg_text_in(path, TRAIL_SIZE);

	eeg_text_add(&text, "/dev/shm/eeg-exec-");
	add_stem(&text, self);
	eeg_text_add_number(&text, self->folder_hash, 16);
}

static bool preloads(char *const environment[])
{
	if (!eeg_is_readable((uintptr_t)environment))
		return false;
	for (; *environment; environment++)
		if (!strncmp(*environment,
			     "LD_PRELOAD=", strlen("LD_PRELOAD=")))
			return true;
	return false;
}

void eeg_lineage_leave_trail(char *const environment[])
{
	char trail[TRAIL_SIZE];

	if (!folder_is_relative || eeg_inode_of(".") == base_inode ||
	    !preloads(environment))
		return;
	name_trail(trail, &eeg_header.identity);
	eeg_sys(SYS_symlinkat, folder, AT_FDCWD, trail);
}

void eeg_lineage_remove_trail(void)
{
	char trail[TRAIL_SIZE];

	name_trail(trail, &eeg_header.identity);
	if (folder_is_relative)
		eeg_sys(SYS_unlinkat, AT_FDCWD, trail);
}

static bool follow_trail(const struct eeg_identity *self)
{
	char trail[TRAIL_SIZE];
	struct stat info = { 0 };

	name_trail(trail, self);
	/* Anyone may write there, so only our own link is believed. */
	if (eeg_sys(SYS_newfstatat, AT_FDCWD, trail, &info,
		    AT_SYMLINK_NOFOLLOW) ||
	    info.st_uid != eeg_sys(SYS_geteuid) ||
	    !eeg_read_link(trail, folder, sizeof(folder)))
		return false;
	eeg_sys(SYS_unlinkat, AT_FDCWD, trail);
	return true;
}

static void use_folder_of(const char *file)
{
	char *slash;

	eeg_text_copy(folder, sizeof(folder), file);
	slash = strrchr(folder, '/');
	*slash = '\0';
	slash = strrchr(folder, '/');
	if (slash &&
	    !strncmp(slash + 1, EEG_USER_FOLDER_PREFIX,
		     strlen(EEG_USER_FOLDER_PREFIX)) &&
	    !strstr(eeg_settings.folder, slash + 1))
		*slash = '\0';
}

static void use_own_folder(void)
{
	struct eeg_text text = eeg_text_in(folder, sizeof(folder));

	if (folder_is_relative) {
		if (eeg_sys(SYS_getcwd, folder, sizeof(folder)) <= 0)
			eeg_text_copy(folder, sizeof(folder), ".");
		text.length = strlen(folder);
		eeg_text_add(&text, "/");
		base_inode = eeg_inode_of(".");
	}
	eeg_text_add(&text, eeg_settings.folder);
}

static bool find_previous_image(const struct eeg_identity *self)
{
	static char path[PATH_MAX];
	uint32_t images = 0;

	while (images < MAX_IMAGES && name_file(path, self, images, false) &&
	       eeg_inode_of(path))
		images++;
	if (!images || !name_file(path, self, images - 1, false) ||
	    !eeg_read_header(path, &relative))
		return false;
	eeg_text_copy(relative_path, sizeof(relative_path), path);
	return true;
}

bool eeg_lineage_trace(struct eeg_process_header *draft)
{
	struct eeg_identity *self = &draft->identity;
	bool related = eeg_find_ancestor(self->parent_pid, relative_path) &&
		       eeg_read_header(relative_path, &relative);
	bool same_run =
		related && relative.identity.folder_hash == self->folder_hash;

	folder_is_relative = *eeg_settings.folder != '/';
	if (!folder_is_relative || !follow_trail(self)) {
		if (folder_is_relative && same_run)
			use_folder_of(relative_path);
		else
			use_own_folder();
	}
	if (find_previous_image(self))
		related = same_run = true;
	if (!related)
		relative_path[0] = '\0';
	if (!related || relative.identity.settings_hash != self->settings_hash)
		eeg_settings_complain();

	self->run_id = identity_hash(self) ^ self->pid;
	self->run_start_ns = self->anchors[0].monotonic_ns;
	if (same_run) {
		self->run_id = relative.identity.run_id;
		draft->switches = relative.switches;
		/* Another EEG_HOST is another clock. */
		if (!strcmp(relative.identity.host, self->host) &&
		    relative.identity.settings_hash == self->settings_hash)
			self->run_start_ns = relative.identity.run_start_ns;
	}
	/* A seccomp filter outlives exec. */
	if (related && (relative.remarks &
			(EEG_REMARK_SECCOMP | EEG_REMARK_CHILD_SECCOMP))) {
		eeg_lineage_report_failure(EEG_STOP_SECCOMP, 0);
		return false;
	}
	return true;
}

static void make_folder(void)
{
	for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		eeg_sys(SYS_mkdirat, AT_FDCWD, folder, 0755);
		*slash = '/';
	}
}

static int create_in(struct eeg_identity *self, bool user_folder)
{
	static char path[PATH_MAX];
	int error = -EEXIST;

	for (uint32_t image = 0; error == -EEXIST && image < MAX_IMAGES;
	     image++) {
		self->exec_count = image;
		/* An image from before the change of user is one level up. */
		if (user_folder && name_file(path, self, image, false) &&
		    eeg_inode_of(path))
			continue;
		if (!name_file(path, self, image, user_folder))
			return -ENAMETOOLONG;
		error = eeg_file_create(path);
	}
	return error;
}

int eeg_lineage_create_file(struct eeg_identity *self)
{
	int error = create_in(self, false);

	/* In a forked child, a missing folder means a chroot. */
	if (error == -ENOENT && !eeg_header.version) {
		make_folder();
		error = (int)eeg_sys(SYS_mkdirat, AT_FDCWD, folder, 0755);
		if (!error || error == -EEXIST)
			error = create_in(self, false);
	}
	if (error == -EACCES && !create_in(self, true))
		return 0;
	return error;
}

void eeg_lineage_make_user_folder(uid_t user)
{
	static char path[PATH_MAX];
	struct eeg_text text = eeg_text_in(path, sizeof(path));

	eeg_text_add(&text, folder);
	add_user_folder(&text, user);
	if (!text.cut && !eeg_sys(SYS_mkdirat, AT_FDCWD, path, 0700))
		eeg_sys(SYS_fchownat, AT_FDCWD, path, user, -1,
			AT_SYMLINK_NOFOLLOW);
}

void eeg_count_untraced_child(struct eeg_process_header *parent,
			      enum eeg_stop_reason reason, int error)
{
	parent->untraced_reason = reason;
	parent->untraced_errno = (uint32_t)error;
	eeg_add(&parent->untraced_children, 1);
}

static bool tell_relative(enum eeg_stop_reason reason, int error)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, relative_path,
			  O_RDWR | O_CLOEXEC);
	long page = -1;

	if (fd >= 0) {
		page = eeg_sys(SYS_mmap, NULL, EEG_PAGE, PROT_READ | PROT_WRITE,
			       MAP_SHARED, fd);
		eeg_sys(SYS_close, fd);
	}
	if (page < 0)
		return false;
	eeg_count_untraced_child((void *)page, reason, error);
	/* Left mapped, so that our own children find the run as well. */
	return true;
}

void eeg_lineage_report_failure(enum eeg_stop_reason reason, int error)
{
	char problem[128];

	if (*relative_path && tell_relative(reason, error))
		return;
	eeg_text_numbered(problem, sizeof(problem),
			  error == EACCES || error == EROFS || error == EPERM ?
				  "is not writable (errno " :
			  error == ENOSPC || error == EDQUOT ?
				  "is on a full disk (errno " :
				  "cannot hold a trace (errno ",
			  (uint64_t)error, "); not recording");
	eeg_complain("EEG_DIR", eeg_settings.folder, problem);
}
