/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/memory.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include "format/process_file.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define SMALLEST_SLAB (512 << 10)
#define RANGES_MAX 256

extern char _end[] EEG_HIDDEN;

bool eeg_locking_future;

static struct range {
	uintptr_t start;
	uintptr_t end;
	size_t taken; /* of a slab */
} ranges[RANGES_MAX];

static uint32_t range_count;
static struct range *slab;
static size_t slab_bytes;

long eeg_map_unlocked(void *fixed, size_t size, int flags, long fd,
		      uint64_t offset)
{
	long page, address;

	if (!eeg_load(&eeg_locking_future))
		return eeg_sys(SYS_mmap, fixed, size, PROT_READ | PROT_WRITE,
			       flags | (fixed ? MAP_FIXED : 0), fd, offset);
	/* A new mapping is locked, but one that grows stays as it is. */
	page = eeg_sys(SYS_mmap, NULL, EEG_PAGE, PROT_READ | PROT_WRITE, flags,
		       fd, offset);
	if (page < 0)
		return page;
	eeg_sys(SYS_munlock, page, EEG_PAGE);
	address = eeg_sys(SYS_mremap, page, EEG_PAGE, size,
			  MREMAP_MAYMOVE | (fixed ? MREMAP_FIXED : 0), fixed);
	if (address < 0)
		eeg_sys(SYS_munmap, page, EEG_PAGE);
	return address;
}

void *eeg_map_memory(size_t size)
{
	long address = eeg_map_unlocked(NULL, size, ANONYMOUS, -1, 0);

	return address < 0 ? NULL : (void *)address;
}

bool eeg_blank_pages(void *start, size_t size)
{
	return eeg_map_unlocked(start, size, ANONYMOUS, -1, 0) >= 0 ||
	       eeg_sys_for_signals(SYS_mmap, start, size,
				   PROT_READ | PROT_WRITE,
				   ANONYMOUS | MAP_FIXED, -1) >= 0;
}

bool eeg_back_pages(void *block, uint32_t size)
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

void eeg_release_pages(void *block, uint32_t size)
{
	if (eeg_sys(SYS_madvise, block, size, MADV_DONTNEED) != -EINVAL)
		return;
	/* The program called mlockall(). */
	eeg_sys(SYS_munlock, block, size);
	eeg_sys(SYS_madvise, block, size, MADV_DONTNEED);
}

static struct range *add_range(const void *start, size_t size)
{
	uint32_t index = eeg_add(&range_count, 1);

	if (index >= RANGES_MAX)
		return NULL;
	ranges[index].start = (uintptr_t)start;
	eeg_store(&ranges[index].end, (uintptr_t)start + eeg_whole_pages(size));
	return &ranges[index];
}

void eeg_own_range(const void *start, size_t size)
{
	add_range(start, size);
}

bool eeg_next_own_range(uintptr_t address, uintptr_t *start, uintptr_t *end)
{
	struct range best = { (uintptr_t)__ehdr_start,
			      eeg_whole_pages((uintptr_t)_end), 0 };

	for (uint32_t i = 0; i < RANGES_MAX; i++)
		if (eeg_load(&ranges[i].end) > address &&
		    (best.end <= address || ranges[i].start < best.start))
			best = ranges[i];
	*start = best.start;
	*end = best.end;
	return best.end > address;
}

static void *take_from(struct range *from, size_t size)
{
	size_t taken;

	do {
		taken = eeg_load(&from->taken);
		if (size > from->end - from->start - taken)
			return NULL;
	} while (!eeg_replace(&from->taken, taken, taken + size));
	return (void *)(from->start + taken);
}

/* Each slab adds a quarter, so that little address space lies unused. */
void *eeg_take_memory(size_t size)
{
	struct range *from = eeg_load(&slab);
	size_t whole = eeg_whole_pages(eeg_load(&slab_bytes) / 4);
	void *pages;

	size = eeg_whole_pages(size);
	pages = from ? take_from(from, size) : NULL;
	if (pages)
		return pages;
	whole = size + (whole > SMALLEST_SLAB ? whole : SMALLEST_SLAB);
	pages = eeg_map_memory(whole);
	if (!pages)
		pages = eeg_map_memory(whole = size);
	if (!pages)
		return NULL;
	/* Most of it is never touched, and a huge page would make it resident.
	 */
	if (whole >= 2 << 20)
		eeg_sys(SYS_madvise, pages, whole, MADV_NOHUGEPAGE);
	eeg_add(&slab_bytes, whole);
	from = add_range(pages, whole);
	if (from) {
		from->taken = size;
		eeg_store(&slab, from);
	}
	return pages;
}
