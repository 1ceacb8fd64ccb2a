/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/budget.h"
#include "preload/clock.h"
#include "preload/inside.h"
#include "preload/lease.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "preload/state.h"
#include "preload/text.h"

#define FIRST_WINDOW (1ULL << 20)
/* Each window adds a quarter, so these reach past the largest file. */
#define WINDOWS_MAX 64
/* A file that is never trimmed is too long by about this part. */
#define STEP_PARTS 8
#define LONGEST_STEP (16ULL << 20)
#define STOCK (8ULL << 20)
#define SANDBOX_STOCK (4ULL << 20)
/* A file that could not grow asks again after this long. */
#define RETRY_NS 100000000

/* It is mapped EEG_BLOCK_MAX further, so that no block is split between two. */
struct window {
	uint8_t *start;
	uint64_t offset;
	uint64_t size;
};

static struct file {
	struct eeg_process_header *draft; /* NULL if there is no file */
	uint64_t next;			  /* the first offset not handed out */
	uint64_t capacity;  /* the file and its windows reach this far */
	uint64_t size;	    /* of the file, which may be larger */
	uint64_t stock_end; /* pages below this have their disk blocks */
	uint64_t announced; /* the header's end is at least this */
	uint64_t retry_ns;
	struct eeg_shortage shortage;
	uint32_t resizing; /* a flag: two truncates could cross */
	bool is_abandoned;
	bool is_long;
	uint32_t window_count;
	struct window windows[WINDOWS_MAX];
} file;

static uint64_t mapped_bytes; /* with what was inherited */
/* qemu-user cannot make one mapping from another, and needs a descriptor. */
static bool needs_descriptor;

/* Windows that this process has released. A late store must still land. */
static uint32_t kept_count, kept_pid;

static void *kept_window(void)
{
	return kept_pid == eeg_gate.pid && file.window_count < kept_count ?
		       file.windows[file.window_count].start :
		       NULL;
}

void eeg_file_disinherit(void)
{
	memset(&file, 0, offsetof(struct file, windows));
}

static uint64_t size_limit(void)
{
	return eeg_resource_limit(RLIMIT_FSIZE) & ~(uint64_t)(EEG_PAGE - 1);
}

static struct eeg_shortage shortage_of(long error, enum eeg_stop_reason reason)
{
	if (eeg_sandboxed)
		return (struct eeg_shortage){ EEG_STOP_SECCOMP, 0 };
	return (struct eeg_shortage){ error == -ENOSPC || error == -EDQUOT ?
					      EEG_STOP_DISK_FULL :
					      reason,
				      error == -ENOSPC ? 0 : (int)-error };
}

static void add_window(long address, uint64_t offset, uint64_t size)
{
	bool is_new = !kept_window();

	file.windows[file.window_count] =
		(struct window){ (uint8_t *)address, offset, size };
	eeg_store(&file.window_count, file.window_count + 1);
	if (!is_new)
		return;
	mapped_bytes += size + EEG_BLOCK_MAX;
	eeg_own_range((void *)address, size + EEG_BLOCK_MAX);
}

static long publish(long fd, struct eeg_process_header *draft)
{
	long address = eeg_map_unlocked(
		kept_window(), FIRST_WINDOW + EEG_BLOCK_MAX, MAP_SHARED, fd, 0);
	struct eeg_process_header *header = (void *)address;
	uint64_t magic;

	if (address < 0)
		return address;
	/* Or each fault would read a run of zeros ahead. */
	eeg_sys(SYS_madvise, address, FIRST_WINDOW + EEG_BLOCK_MAX,
		MADV_RANDOM);
	add_window(address, 0, FIRST_WINDOW);
	if (!eeg_back_pages(header, EEG_PAGE))
		return -ENOSPC;
	memset(draft->magic, 0, sizeof(draft->magic));
	*header = *draft;
	memcpy(&magic, EEG_PROCESS_MAGIC, sizeof(magic));
	memcpy(draft->magic, &magic, sizeof(magic));
	eeg_store((uint64_t *)(void *)header->magic, magic);
	address = eeg_sys(SYS_mremap, header, 0, EEG_PAGE,
			  MREMAP_MAYMOVE | MREMAP_FIXED, &eeg_header);
	needs_descriptor = address == -ENOMEM;
	if (needs_descriptor)
		address = eeg_map_unlocked(&eeg_header, EEG_PAGE, MAP_SHARED,
					   fd, 0);
	return address < 0 ? address : 0;
}

struct eeg_shortage eeg_file_create(const char *folder, const char *path,
				    struct eeg_process_header *draft)
{
	uint64_t size = eeg_smaller(EEG_PAGE, size_limit());
	enum eeg_stop_reason refusal;
	long fd, error;

	if (!size)
		return shortage_of(-EFBIG, EEG_STOP_CANNOT_CREATE);
	refusal = eeg_budget_take(
		&(struct eeg_demand){ folder, 0, size, UINT64_MAX });
	if (refusal)
		return (struct eeg_shortage){ refusal, 0 };
	eeg_budget_report(draft);
	error = fd = eeg_own_file_create(path);
	if (fd >= 0) {
		error = eeg_sys(SYS_ftruncate, fd, size);
		error = error ? error : publish(fd, draft);
		eeg_sys(SYS_close, fd);
	}
	if (fd >= 0 && error)
		eeg_sys(SYS_unlinkat, AT_FDCWD, path);
	if (error) {
		eeg_file_disinherit();
		eeg_budget_give_back(size);
		return shortage_of(error, EEG_STOP_CANNOT_CREATE);
	}
	file.draft = draft;
	file.next = EEG_PAGE;
	file.capacity = file.size = size;
	return (struct eeg_shortage){ 0 };
}

/* An earlier copy of the file has our identity too. */
static bool has_our_header(void)
{
	uint64_t announced = eeg_load(&file.announced);

	return eeg_load(&eeg_header.end) >= announced &&
	       !memcmp(eeg_header.magic, EEG_PROCESS_MAGIC,
		       sizeof(eeg_header.magic)) &&
	       eeg_header.identity_checksum == file.draft->identity_checksum;
}

static void leave_stub(enum eeg_stop_reason reason)
{
	struct eeg_process_header *stub = file.draft;

	stub->remarks |= EEG_REMARK_STUB;
	stub->stop_reason = reason;
	eeg_clock_anchor(&stub->last_anchor);
	stub->stop_ticks = stub->last_anchor.ticks;
	eeg_own_file_leave_stub(stub);
	stub->stop_ticks = stub->stop_reason = 0;
	stub->last_anchor = (struct eeg_anchor){ 0 };
	stub->remarks &= ~EEG_REMARK_STUB;
}

/* Letting go also gives the disk back, if the file has been removed. */
static void blank(void)
{
	eeg_blank_pages(&eeg_header, EEG_PAGE);
	for (uint32_t i = 0; i < eeg_load(&file.window_count); i++)
		eeg_blank_pages(file.windows[i].start,
				file.windows[i].size + EEG_BLOCK_MAX);
}

static void abandon(enum eeg_stop_reason reason)
{
	bool has_header;

	if (!file.draft || eeg_swap(&file.is_abandoned, true))
		return;
	eeg_store(&eeg_gate.phase, EEG_PHASE_OFF);
	eeg_process_new_epoch();
	has_header = eeg_back_pages(&eeg_header, EEG_PAGE) && has_our_header();
	if (has_header)
		eeg_note_stop(reason, 0);
	/* A page that is only partly in the file can still be written. */
	if (!eeg_clock_forbidden && eeg_lease_left_ns() &&
	    (!has_header || reason == EEG_STOP_REMOVED ||
	     reason == EEG_STOP_TRUNCATED))
		leave_stub(reason);
	blank();
}

void eeg_file_release(void)
{
	eeg_store(&file.is_abandoned, true);
	blank();
	kept_count = (uint32_t)eeg_larger(
		kept_pid == eeg_gate.pid ? kept_count : 0, file.window_count);
	kept_pid = eeg_gate.pid;
}

bool eeg_file_is_intact(void)
{
	if (file.draft && !has_our_header())
		abandon(EEG_STOP_OVERWRITTEN);
	return file.draft && !eeg_load(&file.is_abandoned);
}

/* Returns a descriptor, or sets file.shortage. The caller is resizing. */
static long open_whole(int access)
{
	uint64_t length = 0;
	long fd = eeg_load(&file.is_abandoned) ?
			  -1 :
			  eeg_own_file_open(access, &eeg_header, &length,
					    &file.shortage);

	if (eeg_sandboxed)
		file.shortage = shortage_of(0, EEG_STOP_SECCOMP);
	if (fd >= 0 && length < file.size) {
		eeg_sys(SYS_close, fd);
		file.shortage = (struct eeg_shortage){ EEG_STOP_TRUNCATED, 0 };
		fd = -1;
	}
	if (fd < 0 && (file.shortage.reason == EEG_STOP_TRUNCATED ||
		       file.shortage.reason == EEG_STOP_REMOVED))
		abandon(file.shortage.reason);
	return fd;
}

static enum eeg_stop_reason cause_of_fault(void)
{
	struct eeg_shortage why_not = { 0 };
	uint64_t length = 0;
	long fd = eeg_own_file_open(O_WRONLY, &eeg_header, &length, &why_not);

	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	if (why_not.reason == EEG_STOP_REMOVED)
		return EEG_STOP_REMOVED;
	if (length < file.size && (fd >= 0 || why_not.error != EROFS))
		return EEG_STOP_TRUNCATED;
	return eeg_disk_is_nearly_full(eeg_own_file_path()) ?
		       EEG_STOP_DISK_FULL :
		       EEG_STOP_IO_ERROR;
}

static void abandon_after_fault(void *unused)
{
	static uint32_t generation;

	(void)unused;
	/* Other threads fault too, and need only their blank page. */
	if (file.draft &&
	    eeg_swap(&generation, eeg_gate.generation) != eeg_gate.generation)
		abandon(cause_of_fault());
}

static bool is_in(const void *address, const void *start, size_t size)
{
	return (uintptr_t)address - (uintptr_t)start < size;
}

bool eeg_file_claim_fault(const siginfo_t *info, void *context)
{
	void *page = (void *)((uintptr_t)info->si_addr & -(uintptr_t)EEG_PAGE);
	bool is_file = page == &eeg_header;

	(void)context;
	for (uint32_t i = 0; i < eeg_load(&file.window_count); i++)
		is_file |= is_in(page, file.windows[i].start,
				 file.windows[i].size + EEG_BLOCK_MAX);
	if (info->si_code != BUS_ADRERR || !(is_file || page == &eeg_usage))
		return false;
	/* A child that has yet to start has only its parent's mappings. */
	if (is_file && eeg_gate.generation)
		eeg_run_inside(abandon_after_fault, NULL, NULL);
	return eeg_blank_pages(page, EEG_PAGE);
}

static void lengthen(long fd, uint64_t wanted, uint64_t worth_wall_ns)
{
	struct eeg_demand demand = { eeg_own_file_path(), file.size, 0,
				     worth_wall_ns };
	enum eeg_stop_reason refusal;
	long error;

	if (wanted > size_limit()) {
		file.shortage = shortage_of(0, EEG_STOP_FILE_SIZE_LIMIT);
		wanted = size_limit();
	}
	if (wanted <= file.size)
		return;
	demand.more = wanted - file.size;
	refusal = eeg_budget_take(&demand);
	eeg_budget_report(&eeg_header);
	if (refusal) {
		file.shortage = shortage_of(0, refusal);
		return;
	}
	error = eeg_sys(SYS_ftruncate, fd, wanted);
	if (error) {
		eeg_budget_give_back(demand.more);
		file.shortage = shortage_of(error, EEG_STOP_CANNOT_GROW);
	} else {
		file.size = wanted;
	}
}

static uint64_t mapped_end(void)
{
	const struct window *last = &file.windows[file.window_count - 1];

	return last->offset + last->size;
}

static bool map_next_window(long fd)
{
	const struct window *last = &file.windows[file.window_count - 1];
	uint64_t size =
		eeg_larger(eeg_whole_pages(mapped_end() / 4), FIRST_WINDOW);
	long address = -ENOMEM;

	/* Address space that is limited belongs to the program. */
	if ((kept_window() ||
	     mapped_bytes < eeg_resource_limit(RLIMIT_AS) / 16) &&
	    file.window_count < WINDOWS_MAX)
		address =
			needs_descriptor ?
				eeg_map_unlocked(kept_window(),
						 size + EEG_BLOCK_MAX,
						 MAP_SHARED, fd, mapped_end()) :
				eeg_sys(SYS_mremap, last->start + last->size, 0,
					size + EEG_BLOCK_MAX,
					MREMAP_MAYMOVE |
						(kept_window() ? MREMAP_FIXED :
								 0),
					kept_window());
	if (address < 0)
		file.shortage = shortage_of(address, EEG_STOP_NO_MEMORY);
	else
		add_window(address, mapped_end(), size);
	return address >= 0;
}

/* Returns whether the capacity came to all that was wanted. */
static bool grow(uint64_t wanted, uint64_t worth_wall_ns)
{
	uint64_t reached = eeg_smaller(wanted, eeg_settings.max_size);
	long fd = -1;

	/* At the limit too, to notice that the file has been removed. */
	if (wanted > file.size || needs_descriptor)
		fd = open_whole(needs_descriptor ? O_RDWR : O_WRONLY);
	if (fd >= 0 && wanted > reached)
		file.shortage = shortage_of(0, EEG_STOP_MAX_SIZE);
	if (fd >= 0)
		lengthen(fd, reached, worth_wall_ns);
	reached = eeg_smaller(reached, file.size);
	while (mapped_end() < reached && map_next_window(fd))
		continue;
	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	reached = eeg_smaller(reached, mapped_end());
	if (reached > file.capacity)
		eeg_announce(&file.capacity, reached);
	return reached == wanted;
}

static bool begin_resizing(bool wait)
{
	unsigned steps = 0;

	while (!eeg_replace(&file.resizing, 0, 1))
		if (!wait || !eeg_back_off(&steps))
			return false;
	return true;
}

static void end_resizing(void)
{
	eeg_store(&file.resizing, 0);
}

static bool is_resting(void)
{
	return eeg_load(&file.retry_ns) && eeg_coarse_ns() < file.retry_ns;
}

/*
 * Growth runs ahead of need, so that other threads rarely meet it. One that
 * overtakes it waits, for a bounded time, rather than lose its calls.
 */
static bool reach(uint64_t end, uint64_t worth_wall_ns)
{
	uint64_t step =
		eeg_smaller(eeg_whole_pages(end / STEP_PARTS), LONGEST_STEP) +
		EEG_PAGE;
	uint64_t capacity = __atomic_load_n(&file.capacity, __ATOMIC_SEQ_CST);

	if (end + step / 2 > capacity && !is_resting() &&
	    begin_resizing(end > capacity)) {
		if (end + step / 2 > file.capacity && !is_resting() &&
		    !grow(end + step, worth_wall_ns) &&
		    (end <= file.capacity || !grow(end, worth_wall_ns)))
			eeg_store(&file.retry_ns, eeg_coarse_ns() + RETRY_NS);
		end_resizing();
	}
	return end <= eeg_load(&file.capacity);
}

void *eeg_file_at(uint64_t offset)
{
	const struct window *window =
		&file.windows[eeg_load(&file.window_count) - 1];

	while (window->offset > offset)
		window--;
	return window->start + (offset - window->offset);
}

uint64_t eeg_file_used(void)
{
	return eeg_load(&file.next);
}

bool eeg_file_reuse(void *block, uint32_t size, struct eeg_shortage *shortage)
{
	if (eeg_back_pages(block, size) || eeg_sandboxed)
		return true;
	*shortage = (struct eeg_shortage){ cause_of_fault(), 0 };
	if (shortage->reason != EEG_STOP_DISK_FULL)
		abandon(shortage->reason);
	return false;
}

uint64_t eeg_file_allocate(uint32_t size, uint64_t worth_wall_ns,
			   struct eeg_shortage *shortage)
{
	uint64_t start;

	do {
		start = eeg_load(&file.next);
		if (!reach(start + size, worth_wall_ns) ||
		    !eeg_file_is_intact()) {
			*shortage = file.shortage;
			if (!shortage->reason)
				shortage->reason = EEG_STOP_CANNOT_GROW;
			return 0;
		}
		/* eeg_file_trim() sees our block, or we see no capacity. */
	} while (!eeg_replace(&file.next, start, start + size) ||
		 (start + size > eeg_load(&file.capacity) &&
		  !reach(start + size, worth_wall_ns)));

	if (start + size > file.stock_end &&
	    (eeg_sandboxed ||
	     !eeg_file_reuse(eeg_file_at(start), size, shortage))) {
		if (eeg_sandboxed)
			*shortage = shortage_of(0, EEG_STOP_SECCOMP);
		eeg_replace(&file.next, start + size, start);
		return 0;
	}
	eeg_raise_to(&eeg_header.end, start + size);
	eeg_raise_to(&file.announced, start + size);
	return start;
}

bool eeg_file_admit_user(uid_t user)
{
	bool admitted = false;
	long fd;

	if (!begin_resizing(true))
		return false;
	fd = open_whole(O_WRONLY);
	if (fd >= 0) {
		admitted = !needs_descriptor && eeg_own_file_admit(fd, user);
		eeg_sys(SYS_close, fd);
	}
	end_resizing();
	return admitted;
}

void eeg_file_stock_up(bool wholly)
{
	uint64_t at = eeg_load(&file.next);
	uint64_t more = wholly			  ? SANDBOX_STOCK :
			eeg_settings.has_max_size ? eeg_settings.max_size :
						    STOCK;
	long fd;

	if ((!wholly &&
	     eeg_smaller(at + more / 2, eeg_settings.max_size) <= file.size) ||
	    !begin_resizing(true))
		return;
	fd = open_whole(O_WRONLY);
	for (uint64_t end; fd >= 0 && more >= EEG_BLOCK_MAX; more /= 2) {
		end = eeg_smaller(eeg_whole_pages(at + more),
				  eeg_settings.max_size);
		lengthen(fd, end, 0);
		if (end <= file.size)
			break;
	}
	if (fd >= 0 && eeg_disk_is_tight(eeg_own_file_path()))
		eeg_sys_optional(SYS_fallocate, fd, 0, 0, file.size);
	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	if (!eeg_swap(&file.is_long, true))
		eeg_budget_note_long_file(eeg_leaf_of(eeg_own_file_path()));
	if (wholly) {
		uint64_t end = eeg_smaller(at + SANDBOX_STOCK, file.size);

		grow(end, 0);
		while (at < eeg_smaller(end, file.capacity) &&
		       eeg_back_pages(eeg_file_at(at), EEG_PAGE))
			at += EEG_PAGE;
		file.stock_end = at;
	}
	end_resizing();
}

void eeg_file_trim(void)
{
	uint64_t keep;
	long fd;

	if (eeg_sandboxed || !eeg_file_is_intact() || !begin_resizing(true))
		return;
	fd = open_whole(O_WRONLY);
	eeg_announce(&file.capacity, 0);
	keep = eeg_smaller(__atomic_load_n(&file.next, __ATOMIC_SEQ_CST),
			   file.size);
	if (fd >= 0 && keep < file.size && !eeg_sys(SYS_ftruncate, fd, keep)) {
		eeg_budget_give_back(file.size - keep);
		file.size = keep;
		file.stock_end = eeg_smaller(file.stock_end, keep);
	}
	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	if (fd >= 0 && eeg_own_file_has_strayed())
		leave_stub(EEG_STOP_MOVED);
	eeg_store(&file.retry_ns, 0);
	eeg_announce(&file.capacity, eeg_smaller(keep, mapped_end()));
	end_resizing();
}
