/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/process.h"
#include "preload/settings.h"
#include "preload/text.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define WINDOW (2ULL << 20)
/* Windows overlap, so that no block is split between two. */
#define WINDOW_MAPPED (WINDOW + EEG_BLOCK_MAX)
#define MAX_WINDOWS ((256ULL << 30) / WINDOW + 1)
#define FIRST_SIZE (256ULL << 10)
#define LONGEST_STEP (16ULL << 20)
#define STOCK (4ULL << 20)

static struct {
	uint64_t next;	    /* the first offset not handed out */
	uint64_t capacity;  /* the file and its windows reach this far */
	uint64_t size;	    /* of the file, which may be larger */
	uint64_t stock_end; /* pages below this have their disk blocks */
	uint64_t windows;
	uint32_t resizing; /* a flag: two truncates could cross */
	struct eeg_shortage shortage;
} file;

static char file_path[PATH_MAX];
static uint8_t *windows[MAX_WINDOWS];
static uint64_t mapped_bytes; /* with what was inherited */
/* qemu-user cannot make one mapping from another, and needs a descriptor. */
static bool must_reopen;

const char *eeg_file_path(void)
{
	return file_path;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t size_limit(void)
{
	return eeg_resource_limit(RLIMIT_FSIZE) & ~(uint64_t)(EEG_PAGE - 1);
}

bool eeg_file_back(void *block, uint32_t size)
{
	long error = eeg_sys(SYS_madvise, block, size, MADV_POPULATE_WRITE);

	if (error != -EINVAL)
		return !error;
	/*
	 * Before Linux 5.14, have the kernel add zero to a word of each page:
	 * its write fails with EFAULT where ours would raise SIGBUS.
	 */
	for (uint8_t *page = block; page < (uint8_t *)block + size;
	     page += EEG_PAGE)
		if (eeg_sys(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
			    FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
			return false;
	return true;
}

void eeg_file_release(void *block, uint32_t size)
{
	if (eeg_sys(SYS_madvise, block, size, MADV_DONTNEED) != -EINVAL)
		return;
	/* The program called mlockall(). */
	eeg_sys(SYS_munlock, block, size);
	eeg_sys(SYS_madvise, block, size, MADV_DONTNEED);
}

int eeg_file_create(const char *path)
{
	uint64_t size = smaller(FIRST_SIZE,
				smaller(eeg_settings.max_size, size_limit()));
	long fd, result;

	if (size < EEG_PAGE)
		return -EFBIG;
	fd = eeg_sys(SYS_openat, AT_FDCWD, path,
		     O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return (int)fd;
	eeg_sys(SYS_fchmod, fd, 0600); /* whatever the umask */
	result = eeg_sys(SYS_ftruncate, fd, size);
	if (!result)
		result = eeg_sys(SYS_mmap, NULL, WINDOW_MAPPED,
				 PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	if (result > 0) {
		/* Or each fault would read a run of zeros ahead. */
		eeg_sys(SYS_madvise, result, WINDOW_MAPPED, MADV_RANDOM);
		if (!eeg_file_back((void *)result, EEG_PAGE)) {
			eeg_sys(SYS_munmap, result, WINDOW_MAPPED);
			result = -ENOSPC;
		}
	}
	/* An empty file stays, as the only word that the tools will get. */
	if (result < 0)
		eeg_sys(SYS_ftruncate, fd, 0);
	eeg_sys(SYS_close, fd);
	if (result < 0)
		return (int)result;

	file = (__typeof__(file)){
		.next = EEG_PAGE, .capacity = size, .size = size, .windows = 1
	};
	windows[0] = (uint8_t *)result;
	mapped_bytes += WINDOW_MAPPED;
	eeg_text_copy(file_path, sizeof(file_path), path);
	return 0;
}

static long map_by_name(void *where, uint64_t offset, uint64_t size)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, file_path, O_RDWR | O_CLOEXEC);
	long address;

	if (fd < 0)
		return fd;
	address = eeg_sys(SYS_mmap, where, size, PROT_READ | PROT_WRITE,
			  MAP_SHARED | (where ? MAP_FIXED : 0), fd, offset);
	eeg_sys(SYS_close, fd);
	return address;
}

int eeg_file_publish(const struct eeg_process_header *draft)
{
	struct eeg_process_header *header = (void *)windows[0];
	uint64_t magic;
	long result;

	*header = *draft;
	memcpy(&magic, EEG_PROCESS_MAGIC, sizeof(magic));
	eeg_store((uint64_t *)(void *)header->magic, magic);
	result = eeg_sys(SYS_mremap, header, 0, EEG_PAGE,
			 MREMAP_MAYMOVE | MREMAP_FIXED, &eeg_header);
	must_reopen = result == -ENOMEM;
	if (must_reopen)
		result = map_by_name(&eeg_header, 0, EEG_PAGE);
	return result < 0 ? (int)result : 0;
}

static void run_short(enum eeg_stop_reason reason, long error)
{
	file.shortage.reason = eeg_sandboxed ? EEG_STOP_SECCOMP : reason;
	file.shortage.error = eeg_sandboxed ? 0 : (int)-error;
}

static void lengthen(uint64_t wanted)
{
	uint64_t allowed = size_limit();
	long error;

	if (wanted > allowed) {
		run_short(EEG_STOP_FILE_SIZE_LIMIT, 0);
		wanted = allowed;
	}
	if (wanted <= file.size)
		return;
	error = eeg_sys(SYS_truncate, file_path, wanted);
	if (error)
		run_short(error == -ENOSPC || error == -EDQUOT ?
				  EEG_STOP_DISK_FULL :
				  EEG_STOP_CANNOT_GROW,
			  error);
	else
		file.size = wanted;
}

static bool map_next_window(void)
{
	long address = -ENOMEM;

	/* Address space that is limited belongs to the program. */
	if (mapped_bytes < eeg_resource_limit(RLIMIT_AS) / 16)
		address = must_reopen ?
				  map_by_name(NULL, file.windows * WINDOW,
					      WINDOW_MAPPED) :
				  eeg_sys(SYS_mremap,
					  windows[file.windows - 1] + WINDOW, 0,
					  WINDOW_MAPPED, MREMAP_MAYMOVE);
	if (address < 0) {
		run_short(EEG_STOP_NO_MEMORY, address);
		return false;
	}
	windows[file.windows++] = (uint8_t *)address;
	mapped_bytes += WINDOW_MAPPED;
	return true;
}

static void grow(uint64_t wanted)
{
	wanted = smaller(wanted, eeg_settings.max_size);
	lengthen(wanted);
	wanted = smaller(wanted, file.size);
	while (file.windows * WINDOW < wanted && map_next_window())
		continue;
	wanted = smaller(wanted, file.windows * WINDOW);
	if (wanted > file.capacity)
		eeg_announce(&file.capacity, wanted);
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

/*
 * Growth runs ahead of need, so that other threads rarely meet it. One that
 * overtakes it waits, for a bounded time, rather than lose its calls.
 */
static bool reach(uint64_t end)
{
	uint64_t step = smaller(end, LONGEST_STEP) & ~(uint64_t)(EEG_PAGE - 1);
	uint64_t capacity = __atomic_load_n(&file.capacity, __ATOMIC_SEQ_CST);

	if (smaller(end + step / 2, eeg_settings.max_size) > capacity &&
	    begin_resizing(end > capacity)) {
		grow(end + step);
		end_resizing();
	}
	return end <= eeg_load(&file.capacity);
}

static void raise_header_end(uint64_t end)
{
	uint64_t old;

	do
		old = eeg_load(&eeg_header.end);
	while (old < end && !eeg_replace(&eeg_header.end, old, end));
}

void *eeg_file_allocate(uint32_t size, struct eeg_shortage *shortage)
{
	uint64_t start;
	uint8_t *block;

	do {
		start = eeg_load(&file.next);
		if (start + size > eeg_settings.max_size) {
			*shortage =
				(struct eeg_shortage){ EEG_STOP_MAX_SIZE, 0 };
			return NULL;
		}
	} while (!eeg_replace(&file.next, start, start + size));

	if (!reach(start + size)) {
		*shortage = file.shortage;
		if (!shortage->reason)
			shortage->reason = EEG_STOP_CANNOT_GROW;
		eeg_replace(&file.next, start + size, start);
		return NULL;
	}
	block = windows[start / WINDOW] + start % WINDOW;
	if (start + size > file.stock_end && !eeg_file_back(block, size)) {
		*shortage = (struct eeg_shortage){
			eeg_sandboxed ? EEG_STOP_SECCOMP : EEG_STOP_DISK_FULL, 0
		};
		eeg_replace(&file.next, start + size, start);
		return NULL;
	}
	raise_header_end(start + size);
	return block;
}

void eeg_file_extend_fully(void)
{
	if (!begin_resizing(true))
		return;
	lengthen(eeg_settings.max_size);
	end_resizing();
}

void eeg_file_stock_up(void)
{
	uint64_t at = eeg_load(&file.next), end = at + STOCK;

	if (!begin_resizing(true))
		return;
	grow(end);
	for (end = smaller(end, file.capacity); at < end; at += EEG_PAGE)
		if (!eeg_file_back(windows[at / WINDOW] + at % WINDOW,
				   EEG_PAGE))
			break;
	file.stock_end = at;
	end_resizing();
}

void eeg_file_trim(void)
{
	uint64_t keep;

	if (eeg_sandboxed || !begin_resizing(true))
		return;
	/* A thread that takes a block now sees no capacity, or we see it. */
	eeg_announce(&file.capacity, 0);
	keep = smaller(__atomic_load_n(&file.next, __ATOMIC_SEQ_CST),
		       file.size);
	if (!eeg_sys(SYS_truncate, file_path, keep)) {
		file.size = keep;
		file.stock_end = smaller(file.stock_end, keep);
	}
	eeg_announce(&file.capacity, smaller(keep, file.windows * WINDOW));
	end_resizing();
}
