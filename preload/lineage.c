/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/lineage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/budget.h"
#include "preload/folder.h"
#include "preload/memory.h"
#include "preload/run.h"
#include "preload/state.h"

#define MAX_IMAGES 100000

/* Where our file goes: the run's folder, or our user's part of it. */
static char home[PATH_MAX];
/* The file to tell if this process can make none. */
static char relative[PATH_MAX];

static uint64_t hash_of(const char *text)
{
	return eeg_checksum(text, strlen(text));
}

/* With a pid, a relative EEG_DIR is taken from where that process stands. */
static void resolve_folder(char folder[PATH_MAX], uint32_t pid)
{
	struct eeg_text text = eeg_text_in(folder, PATH_MAX);
	char link[32];

	eeg_text_numbered(link, sizeof(link), "/proc/", pid, "/cwd");
	if (*eeg_settings.folder != '/') {
		if (pid ? !eeg_read_link(link, folder, PATH_MAX) :
			  eeg_sys(SYS_getcwd, folder, PATH_MAX) <= 0)
			eeg_text_copy(folder, PATH_MAX, ".");
		text.length = strlen(folder);
		eeg_text_add(&text, "/");
	}
	eeg_text_add(&text, eeg_settings.folder);
	while (text.length > 1 && folder[text.length - 1] == '/')
		folder[--text.length] = '\0';
	if (text.cut || !*eeg_settings.folder)
		*folder = '\0';
}

static bool name_file(char path[PATH_MAX], const char *folder,
		      const struct eeg_identity *process, uint32_t image)
{
	struct eeg_text text = eeg_text_in(path, PATH_MAX);

	eeg_text_add(&text, folder);
	eeg_text_add(&text, "/");
	eeg_add_file_stem(&text, process);
	eeg_text_add_number(&text, image, 10);
	eeg_text_add(&text, EEG_FILE_SUFFIX);
	return !text.cut;
}

/* Returns a descriptor of a process file, with its header read; or -1. */
static long open_relative(const char *path, int access,
			  struct eeg_process_header *header)
{
	struct stat info;
	long fd = eeg_open_plain(AT_FDCWD, path, access, &info);

	if (fd < 0 ||
	    (eeg_sys(SYS_read, fd, header, sizeof(*header)) ==
		     sizeof(*header) &&
	     !memcmp(header->magic, EEG_PROCESS_MAGIC, sizeof(header->magic))))
		return fd;
	eeg_sys(SYS_close, fd);
	return -1;
}

/* Go starts programs by system calls of its own, and so hands nothing over. */
static bool learn_from_file_of(uint32_t pid)
{
	static struct eeg_process_header header;
	static char path[PATH_MAX];
	struct eeg_identity *other = &header.identity;
	struct eeg_status status;
	uint32_t images = 0;
	long fd;

	if (!pid || !eeg_read_status_of(pid, &status))
		return false;
	*other = eeg_self;
	other->pid = pid;
	other->start_jiffies = status.start_jiffies;
	resolve_folder(eeg_run.folder, pid);
	while (images < MAX_IMAGES &&
	       name_file(path, eeg_run.folder, other, images) &&
	       eeg_inode_of(path))
		images++;
	if (!images || !name_file(path, eeg_run.folder, other, images - 1) ||
	    (fd = open_relative(path, O_RDONLY, &header)) < 0)
		return false;
	eeg_sys(SYS_close, fd);
	eeg_run.id = other->run_id;
	eeg_run.folder_hash = other->folder_hash;
	eeg_run.window_hash = other->settings_hash;
	eeg_run.start_ns = other->run_start_ns;
	eeg_run.paused_wall_ns =
		header.switches & 1 ? eeg_self.anchors[0].wall_ns : 0;
	eeg_run.reserve = eeg_choose_reserve(eeg_run.folder);
	/* It has had its chance to complain. */
	memset(eeg_run.told, 0xff, sizeof(eeg_run.told));
	eeg_text_copy(eeg_run.file, sizeof(eeg_run.file), eeg_leaf_of(path));
	return true;
}

/* Another EEG_HOST is another clock. */
static uint64_t window_hash(void)
{
	uint64_t numbers[] = { eeg_settings.delay_ns, eeg_settings.duration_ns,
			       eeg_self.time_namespace,
			       hash_of(eeg_settings.host),
			       hash_of(eeg_self.boot_id) };

	return eeg_checksum(numbers, sizeof(numbers));
}

bool eeg_lineage_join(bool received)
{
	bool related = received || learn_from_file_of(eeg_self.parent_pid);
	/* Servers such as nginx start their children with a bare environment.
	 */
	bool same_run = related &&
			(!eeg_settings.has_folder ||
			 eeg_run.folder_hash == hash_of(eeg_settings.folder));
	struct eeg_text text = eeg_text_in(relative, sizeof(relative));

	if (related && *eeg_run.file) {
		eeg_text_add(&text, eeg_run.folder);
		eeg_text_add(&text, "/");
		eeg_text_add(&text, eeg_run.file);
	}
	if (!same_run) {
		eeg_run.id = eeg_identity_hash(&eeg_self) ^ eeg_self.pid;
		eeg_run.folder_hash = hash_of(eeg_settings.folder);
		eeg_run.paused_wall_ns = 0;
		*eeg_run.file = '\0';
		resolve_folder(eeg_run.folder, 0);
	}
	if (!same_run || eeg_run.window_hash != window_hash())
		eeg_run.start_ns = eeg_self.anchors[0].monotonic_ns;
	if (eeg_run.pid != eeg_self.pid)
		eeg_run.image = 0;
	eeg_run.window_hash = window_hash();
	eeg_self.run_id = eeg_run.id;
	eeg_self.run_start_ns = eeg_run.start_ns;
	eeg_self.folder_hash = eeg_run.folder_hash;
	eeg_self.settings_hash = eeg_run.window_hash;
	eeg_settings_complain(eeg_run.told);
	return !same_run;
}

struct eeg_shortage eeg_lineage_enter_folder(bool starts_run, bool is_forked)
{
	struct eeg_budget_terms terms = { &eeg_self, eeg_run.reserve, 0,
					  starts_run };
	int error = *eeg_run.folder ? 0 : -ENAMETOOLONG;

	if (!error && starts_run) {
		error = eeg_make_folder(eeg_run.folder, true);
		terms.reserve = eeg_run.reserve =
			eeg_choose_reserve(eeg_run.folder);
	}
	if (!error)
		error = eeg_budget_open(eeg_run.folder, terms);
	/* In a forked child, a missing folder means a chroot. */
	if (error == -ENOENT && !is_forked &&
	    !(error = eeg_make_folder(eeg_run.folder, false)))
		error = eeg_budget_open(eeg_run.folder, terms);
	if (error == -EACCES &&
	    (terms.share = eeg_find_user_folder(home, eeg_run.folder)))
		error = eeg_budget_open(home, terms);
	if (!terms.share)
		eeg_text_copy(home, sizeof(home), eeg_run.folder);
	if (!error && starts_run)
		eeg_budget_trim_long_files(0);
	return (struct eeg_shortage){ error ? EEG_STOP_CANNOT_CREATE : 0,
				      -error };
}

struct eeg_shortage eeg_lineage_create_file(struct eeg_process_header *draft)
{
	static char path[PATH_MAX];
	struct eeg_shortage result = { EEG_STOP_CANNOT_CREATE, EEXIST };

	for (; result.error == EEXIST && eeg_run.image < MAX_IMAGES;
	     eeg_run.image++) {
		eeg_self.exec_count = eeg_run.image;
		if (!name_file(path, home, &eeg_self, eeg_run.image))
			return (struct eeg_shortage){ result.reason,
						      ENAMETOOLONG };
		draft->identity = eeg_self;
		draft->identity_checksum =
			eeg_checksum(&eeg_self, sizeof(eeg_self));
		result = eeg_file_create(home, path, draft);
	}
	eeg_run.pid = eeg_self.pid;
	if (!result.reason)
		eeg_text_copy(eeg_run.file, sizeof(eeg_run.file),
			      path + strlen(eeg_run.folder) + 1);
	return result;
}

/* Its header stays mapped, so that our forked children can be counted too. */
static bool map_relative(void)
{
	static struct eeg_process_header header;
	long fd = *relative ? open_relative(relative, O_RDWR, &header) : -1;
	bool mapped = fd >= 0 && eeg_map_unlocked(&eeg_header, EEG_PAGE,
						  MAP_SHARED, fd, 0) >= 0;

	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	return mapped;
}

static void complain(struct eeg_shortage why)
{
	char problem[160];

	if (why.reason == EEG_STOP_RESERVE || why.reason == EEG_STOP_DISK_FULL)
		eeg_text_copy(problem, sizeof(problem),
			      "is on a full disk, or one whose last space is "
			      "left to the program; not recording");
	else if (why.reason == EEG_STOP_MAX_TOTAL)
		eeg_text_copy(
			problem, sizeof(problem),
			"is full of files that must be kept; not recording "
			"(remove some, or raise EEG_MAX_TOTAL)");
	else
		eeg_text_numbered(problem, sizeof(problem),
				  why.error == EACCES || why.error == EROFS ||
						  why.error == EPERM ?
					  "is not writable (errno " :
					  "cannot hold a trace (errno ",
				  (uint64_t)why.error, "); not recording");
	eeg_complain("EEG_DIR", eeg_settings.folder, problem);
}

void eeg_lineage_report_failure(struct eeg_shortage why, bool starts_run)
{
	if (eeg_header.version || map_relative()) {
		eeg_header.untraced_reason = why.reason;
		eeg_header.untraced_errno = (uint32_t)why.error;
		eeg_add(&eeg_header.untraced_children, 1);
	} else if (starts_run && *eeg_run.folder) {
		complain(why);
	}
}
