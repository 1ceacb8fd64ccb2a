/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/budget.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "preload/clock.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "preload/sweep.h"
#include "preload/text.h"

/* The reserve is half of what was free, but within these. */
#define RESERVE_LEAST (128ULL << 20)
#define RESERVE_MOST (2ULL << 30)
#define FREE_INODES_LEAST 16384
/* On a small volume, the least is this part of it. */
#define VOLUME_PARTS 10
/* A sweep begins with this part of the limit to spare, and frees as much again.
 */
#define SLACK_PARTS 16
/* After a sweep that did not help, none for this many times as long. */
#define REST_FACTOR 50
/* A sweeper that has been silent for longer was stopped or killed. */
#define LEASE_NS 1000000000

struct eeg_usage eeg_usage;

static struct eeg_budget_terms terms;
static char folder[PATH_MAX];
static long user;

/* In bytes that are lacking; negative if there are some to spare. */
struct shortfall {
	int64_t in_folder;
	int64_t on_volume;
};

static bool measure(const char *path, struct statfs *volume)
{
	*volume = (struct statfs){ 0 };
	/* Some, such as ramfs, have no size. */
	return !eeg_sys(SYS_statfs, path, volume) && volume->f_blocks;
}

static uint64_t least_reserve(const struct statfs *volume)
{
	return eeg_smaller(volume->f_blocks * volume->f_bsize / VOLUME_PARTS,
			   RESERVE_LEAST);
}

uint64_t eeg_choose_reserve(const char *path)
{
	struct statfs volume;

	if (!measure(path, &volume))
		return 0;
	return eeg_larger(
		eeg_smaller(volume.f_bavail * volume.f_bsize / 2, RESERVE_MOST),
		least_reserve(&volume));
}

/* Users' folders get 3/8, 1/8, 1/16 and so on, which add up to under 3/4. */
static uint64_t limit(void)
{
	uint64_t total = eeg_settings.max_total, shared = total / 4 * 3,
		 n = terms.share;

	if (n)
		return shared / (n * (n + 1));
	n = eeg_load(&eeg_usage.user_folders);
	return total - (shared - shared / eeg_larger(n + 1, 1));
}

static int64_t lack_on_volume(const char *path, uint64_t bytes, bool is_new)
{
	struct statfs volume;

	if (!measure(path, &volume))
		return INT64_MIN / 2;
	if (is_new && volume.f_files &&
	    volume.f_ffree <= eeg_smaller(volume.f_files / VOLUME_PARTS,
					  FREE_INODES_LEAST))
		return (int64_t)bytes;
	return (int64_t)(terms.reserve + bytes -
			 volume.f_bavail * volume.f_bsize);
}

static struct shortfall shortfall_of(const struct eeg_demand *demand)
{
	uint64_t need =
		demand->held ? demand->held + 2 * demand->more : demand->more;

	return (struct shortfall){
		(int64_t)(eeg_load(&eeg_usage.bytes) + need - limit()),
		lack_on_volume(demand->path, need, !demand->held),
	};
}

static long map_usage(const char *path)
{
	struct stat info = { 0 };
	long fd = eeg_open_plain(AT_FDCWD, path, O_RDWR | O_CREAT, &info);
	long result = -EINVAL;
	uint64_t magic = 0;

	if (fd < 0)
		return fd;
	eeg_sys(SYS_read, fd, &magic, sizeof(magic));
	/* Something else may have been given that name. */
	if (info.st_uid == user &&
	    (magic == EEG_USAGE_MAGIC || (!magic && info.st_nlink == 1)) &&
	    (info.st_size == EEG_PAGE ||
	     (!info.st_size && eeg_resource_limit(RLIMIT_FSIZE) >= EEG_PAGE &&
	      !eeg_sys(SYS_fchmod, fd, 0600) &&
	      !eeg_sys(SYS_ftruncate, fd, EEG_PAGE))))
		result = eeg_map_unlocked(&eeg_usage, EEG_PAGE, MAP_SHARED, fd,
					  0);
	eeg_sys(SYS_close, fd);
	if (result < 0)
		return result;
	if (!magic && !eeg_back_pages(&eeg_usage, EEG_PAGE))
		return -ENOSPC;
	eeg_store(&eeg_usage.magic, EEG_USAGE_MAGIC);
	return 0;
}

int eeg_budget_open(const char *path, struct eeg_budget_terms new_terms)
{
	static char name[PATH_MAX];
	struct eeg_text text = eeg_text_in(name, sizeof(name));
	long error, me = eeg_sys(SYS_geteuid);
	bool is_open = eeg_usage.magic && me == user && !strcmp(path, folder);

	terms = new_terms;
	if (is_open)
		return 0;
	user = me;
	eeg_text_copy(folder, sizeof(folder), path);
	eeg_text_add(&text, folder);
	eeg_text_add(&text, "/" EEG_USAGE_PREFIX);
	eeg_text_add_number(&text,
			    eeg_checksum_more((uint64_t)user,
					      terms.self->boot_id,
					      sizeof(terms.self->boot_id)),
			    16);
	error = text.cut ? -ENAMETOOLONG : map_usage(name);
	if (error)
		eeg_blank_pages(&eeg_usage, EEG_PAGE);
	return error == -EINVAL || error == -ENOSPC ? 0 : (int)error;
}

static bool begin_sweeping(uint64_t now)
{
	uint64_t seen = eeg_load(&eeg_usage.sweeper_wall_ns);

	/* The wall clock may have been set back, too. */
	return now - seen + LEASE_NS > 2 * LEASE_NS &&
	       eeg_replace(&eeg_usage.sweeper_wall_ns, seen, now);
}

static void make_room(struct eeg_census *census,
		      const struct eeg_demand *demand)
{
	struct eeg_eviction wish = { terms.self, 0, demand->worth_wall_ns,
				     false };
	int64_t slack = (int64_t)(limit() / SLACK_PARTS);
	struct shortfall lack = shortfall_of(demand);

	if (lack.in_folder + slack > 0) {
		wish.bytes = (uint64_t)(lack.in_folder + 2 * slack);
		eeg_budget_give_back(eeg_evict(census, &wish, &eeg_usage));
	} else if (lack.on_volume > 0) {
		/* Earlier runs did not agree to make way for anything else. */
		wish.bytes = (uint64_t)lack.on_volume +
			     2 * census->bytes / SLACK_PARTS;
		wish.only_own_run = true;
		eeg_budget_give_back(eeg_evict(census, &wish, &eeg_usage));
	}
}

static bool is_short(struct shortfall lack, int64_t slack)
{
	return lack.in_folder + slack > 0 || lack.on_volume > 0;
}

static void sweep(const struct eeg_demand *demand, uint64_t began)
{
	uint64_t before = eeg_load(&eeg_usage.bytes), step, now;
	struct eeg_census census;

	if (eeg_take_census(&census, folder, &eeg_usage)) {
		/* What others have added meanwhile may count twice, until the
		 * next. */
		eeg_add(&eeg_usage.bytes, census.bytes - before);
		eeg_store(&eeg_usage.user_folders, census.user_folders);
		if (eeg_settings.keep_last)
			make_room(&census, demand);
	}
	eeg_end_census(&census);
	/* Other users and machines add to the folder unseen. */
	step = limit() / SLACK_PARTS / eeg_larger(census.usage_files, 1);
	eeg_store(&eeg_usage.until_recount,
		  (int64_t)eeg_larger(step, census.files * EEG_PAGE));
	now = eeg_wall_ns();
	if (is_short(shortfall_of(demand), (int64_t)(limit() / SLACK_PARTS)))
		eeg_store(&eeg_usage.rest_wall_ns[!!demand->held],
			  now + REST_FACTOR * (now - began));
	eeg_store(&eeg_usage.sweeper_wall_ns, 0);
}

/* Returns false if it is worth waiting for another process's sweep. */
static bool sweep_if_due(const struct eeg_demand *demand,
			 struct shortfall *lack)
{
	bool is_stale = eeg_load(&eeg_usage.until_recount) <= 0;
	uint64_t now;

	if (!is_stale && !is_short(*lack, (int64_t)(limit() / SLACK_PARTS)))
		return true;
	now = eeg_wall_ns();
	/* After a change of user, the folder is someone else's to sweep. */
	if ((!is_stale && !terms.starts_run &&
	     eeg_load(&eeg_usage.rest_wall_ns[!!demand->held]) - now <
		     (uint64_t)REST_FACTOR * 10 * LEASE_NS) ||
	    eeg_sys(SYS_geteuid) != user)
		return true;
	if (!begin_sweeping(now))
		return !is_short(*lack, 0) ||
		       demand->worth_wall_ns != UINT64_MAX;
	sweep(demand, now);
	*lack = shortfall_of(demand);
	return true;
}

enum eeg_stop_reason eeg_budget_take(const struct eeg_demand *demand)
{
	struct shortfall lack;
	unsigned steps = 0;

	do
		lack = shortfall_of(demand);
	while (!sweep_if_due(demand, &lack) && eeg_back_off(&steps));
	terms.starts_run = false;
	if (lack.on_volume > 0)
		return EEG_STOP_RESERVE;
	if (lack.in_folder > 0)
		return EEG_STOP_MAX_TOTAL;
	if (eeg_add(&eeg_usage.bytes, demand->more) + demand->more > limit()) {
		eeg_budget_give_back(demand->more);
		return EEG_STOP_MAX_TOTAL;
	}
	eeg_add(&eeg_usage.until_recount, -(int64_t)demand->more);
	return EEG_STOP_NONE;
}

void eeg_budget_give_back(uint64_t bytes)
{
	uint64_t old;

	do
		old = eeg_load(&eeg_usage.bytes);
	while (!eeg_replace(&eeg_usage.bytes, old,
			    old - eeg_smaller(old, bytes)));
}

bool eeg_disk_is_tight(const char *path)
{
	return lack_on_volume(path, eeg_settings.max_total, false) > 0;
}

/* A copy-on-write file system may refuse with some megabytes still "free". */
bool eeg_disk_is_nearly_full(const char *path)
{
	struct statfs volume;

	return measure(path, &volume) &&
	       volume.f_bavail * volume.f_bsize < least_reserve(&volume);
}

unsigned eeg_budget_next_share(void)
{
	eeg_store(&eeg_usage.until_recount, 0);
	return (unsigned)eeg_add(&eeg_usage.user_folders, 1) + 1;
}

void eeg_budget_report(struct eeg_process_header *header)
{
	header->evicted_files = eeg_load(&eeg_usage.evicted_files);
	header->evicted_until_wall_ns =
		eeg_load(&eeg_usage.evicted_until_wall_ns);
}

bool eeg_budget_has_long_file(uint32_t pid)
{
	for (size_t i = 0; i < EEG_LONG_FILES_MAX; i++)
		if (eeg_load(&eeg_usage.long_files[i].pid) == pid)
			return true;
	return false;
}

void eeg_budget_note_long_file(const char *name)
{
	for (size_t i = 0; i < EEG_LONG_FILES_MAX; i++) {
		if (!eeg_replace(&eeg_usage.long_files[i].pid, 0, UINT32_MAX))
			continue;
		eeg_text_copy(eeg_usage.long_files[i].name, EEG_FILE_NAME_MAX,
			      name);
		eeg_store(&eeg_usage.long_files[i].pid, terms.self->pid);
		return;
	}
}

void eeg_budget_trim_long_files(uint32_t wanted)
{
	for (size_t i = 0; i < EEG_LONG_FILES_MAX; i++) {
		uint32_t pid = eeg_load(&eeg_usage.long_files[i].pid);
		char path[PATH_MAX];
		struct eeg_text text = eeg_text_in(path, sizeof(path));
		long freed;

		if (!pid || pid == UINT32_MAX || (wanted && pid != wanted) ||
		    eeg_sys(SYS_geteuid) != user)
			continue;
		eeg_text_add(&text, folder);
		eeg_text_add(&text, "/");
		eeg_text_add_part(&text, eeg_usage.long_files[i].name,
				  EEG_FILE_NAME_MAX);
		freed = eeg_trim_finished(path, terms.self);
		if (freed > 0)
			eeg_budget_give_back((uint64_t)freed);
		if (freed != -EBUSY)
			eeg_replace(&eeg_usage.long_files[i].pid, pid, 0);
	}
}
