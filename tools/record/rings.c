/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/rings.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/heap.h"

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool map_ring(struct eeg_rings *rings, struct eeg_ring ring)
{
	ring.size = rings->ring_size * (ring.use == EEG_RING_TASKS ? 1 : 2);
	ring.page = mmap(NULL, page_size() + ring.size, PROT_READ | PROT_WRITE,
			 MAP_SHARED, ring.fd, 0);
	if (ring.page == MAP_FAILED) {
		/* Not that perf events are forbidden, but that no more memory
		 * may be locked. */
		errno = errno == EPERM ? ENOMEM : errno;
		return false;
	}
	eeg_list_add(&rings->all, ring);
	return true;
}

bool eeg_rings_add(struct eeg_rings *rings, struct perf_event_attr event,
		   int tid, uint32_t cpu, enum eeg_ring_use use)
{
	int fd;

	event.size = sizeof(event);
	event.sample_type |= EEG_STAMP_FIELDS;
	event.sample_id_all = event.use_clockid = event.exclude_hv = true;
	event.clockid = CLOCK_MONOTONIC;
	fd = (int)syscall(SYS_perf_event_open, &event, tid, cpu, -1,
			  PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return false;
	eeg_list_add(&rings->events, fd);
	eeg_for_each(ring, &rings->all)
		if (ring->cpu == cpu && ring->use == use)
			return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
	return map_ring(rings,
			(struct eeg_ring){ .use = use, .cpu = cpu, .fd = fd });
}

static const uint8_t *data_of(const struct eeg_ring *ring)
{
	return (const uint8_t *)ring->page + ring->page->data_offset;
}

static void copy_out(const struct eeg_ring *ring, uint64_t at, void *to,
		     size_t size)
{
	size_t offset = at % ring->size,
	       first = EEG_MIN(size, ring->size - offset);

	memcpy(mempcpy(to, data_of(ring) + offset, first), data_of(ring),
	       size - first);
}

/* False if the ring is empty. */
static bool peek(const struct eeg_ring *ring, struct perf_event_header *header,
		 struct eeg_stamp *stamp)
{
	uint64_t tail = ring->page->data_tail;

	/* Pairs with the kernel's barrier before it moves the head. */
	if (tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
		return false;
	copy_out(ring, tail, header, sizeof(*header));
	copy_out(ring,
		 tail + (header->type == PERF_RECORD_SAMPLE ?
				 sizeof(*header) :
				 header->size - sizeof(*stamp)),
		 stamp, sizeof(*stamp));
	return true;
}

void eeg_rings_read(struct eeg_rings *rings, uint64_t ns,
		    void (*take)(void *context,
				 const struct eeg_perf_record *record),
		    void *context)
{
	struct perf_event_header header;
	struct eeg_perf_record record;
	eeg_heap heap = { 0 };

	eeg_for_each(ring, &rings->all)
		if (peek(ring, &header, &record.stamp))
			eeg_heap_push(&heap, (struct eeg_heap_item){
						     (int64_t)record.stamp.ns,
						     0, ring });
	while (heap.count && (uint64_t)heap.items->key < ns) {
		struct eeg_ring *ring = heap.items->owner;
		uint64_t tail = ring->page->data_tail;

		if (!peek(ring, &header, &record.stamp))
			break;
		record.use = ring->use;
		record.header =
			(const void *)(data_of(ring) + tail % ring->size);
		if (tail % ring->size + header.size > ring->size) {
			copy_out(ring, tail, rings->copy, header.size);
			record.header = (const void *)rings->copy;
		}
		record.fields = (const uint8_t *)(record.header + 1) +
				(header.type == PERF_RECORD_SAMPLE ?
					 sizeof(record.stamp) :
					 0);
		take(context, &record);
		__atomic_store_n(&ring->page->data_tail, tail + header.size,
				 __ATOMIC_RELEASE);
		if (peek(ring, &header, &record.stamp)) {
			heap.items->key = (int64_t)record.stamp.ns;
			eeg_heap_settle(&heap);
		} else {
			eeg_heap_pop(&heap);
		}
	}
	eeg_list_free(&heap);
}

void eeg_rings_close(struct eeg_rings *rings)
{
	eeg_for_each(ring, &rings->all)
		munmap(ring->page, page_size() + ring->size);
	eeg_for_each(fd, &rings->events)
		close(*fd);
	eeg_list_free(&rings->all);
	eeg_list_free(&rings->events);
}
