/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What Java's own objects say of its threads: who holds the lock that one parks
 * for, and their names.
 *
 * The collector may move or unmap these, and threads may end, at any moment. So
 * they are read through /proc/self/mem, which cannot fault, and a holder counts
 * only if the VM's thread and Java's lead to each other.
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "hooks/runtimes/cache.h"
#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/java/layout.h"
#include "preload/held.h"
#include "preload/sites.h"

#define vm eeg_hotspot
#define WORD sizeof(uintptr_t)
#define KEYS_MAX 64
#define THREADS_MAX 4096
#define LOCK_STACK_MAX 8
/* A lock is sometimes free by the time that it is looked at. */
#define MISSES_MAX 8
#define HAS_HIT UINT64_MAX
/* A monitor's owner, while only that thread's own list says so. */
#define ANONYMOUS 1
#define KERNEL_NAME_MAX 15
#define NAME_PREFIX 5

static struct objects {
	bool is_known;
	bool is_compressed;
	bool is_coloured;  /* by ZGC, whose pointers are no addresses */
	pthread_key_t key; /* of the VM's thread */
	uint32_t first_field;
	uint32_t blocker, vm_thread, name; /* of a Thread */
	uint32_t characters;		   /* of a String */
} objects;

static bool flag_is_set(const char *name)
{
	for (size_t i = 0; i < eeg_hotspot_static(vm.flag_count); i++) {
		uintptr_t flag =
			eeg_hotspot_static(vm.flags) + i * vm.flag_size;
		const char *text = *(const char *const *)(flag + vm.flag_name);

		if (text && !strcmp(text, name))
			return **(const bool *const *)(flag + vm.flag_address);
	}
	return false;
}

struct field {
	uint32_t name;
	uint32_t offset;
};

/* Up to Java 20 a field is six 16-bit numbers, and later a compressed row. */
static struct field take_field(struct eeg_pages *pages, uintptr_t *at)
{
	static const uint32_t flags_with_a_number = 1 | 4 | 16;
	struct field field;

	if (eeg_hotspot_has(vm.field_table)) {
		*at += 12;
		return (struct field){
			(uint32_t)eeg_peek_number(pages, *at - 10, 2),
			(uint32_t)eeg_peek_int(pages, *at - 4) >> 2
		};
	}
	field.name = eeg_hotspot_take_number(pages, at);
	eeg_hotspot_take_number(pages, at);
	field.offset = eeg_hotspot_take_number(pages, at);
	eeg_hotspot_take_number(pages, at);
	for (uint32_t more =
		     eeg_hotspot_take_number(pages, at) & flags_with_a_number;
	     more; more &= more - 1)
		eeg_hotspot_take_number(pages, at);
	return field;
}

static uint32_t offset_of(uintptr_t class_row, const char *name)
{
	struct eeg_pages pages = { { 0 } };
	uintptr_t class = eeg_peek_word(&pages, class_row),
		  pool = eeg_peek_word(&pages, class + vm.class_pool),
		  at = eeg_peek_word(&pages,
				     class + eeg_smaller(vm.field_table,
							 vm.field_stream)) +
		       vm.array_data;
	uint32_t count;

	if (eeg_hotspot_has(vm.field_table)) {
		count = (uint32_t)eeg_peek_number(&pages,
						  class + vm.field_count, 2);
	} else {
		count = eeg_hotspot_take_number(&pages, &at) & UINT16_MAX;
		eeg_hotspot_take_number(&pages, &at);
	}
	while (count--) {
		struct field field = take_field(&pages, &at);
		struct eeg_java_text text = eeg_hotspot_text(
			&pages, eeg_hotspot_symbol(&pages, pool, field.name));

		if (text.length == strlen(name) &&
		    !strncmp(text.bytes, name, text.length))
			return field.offset;
	}
	return 0;
}

static bool find_key(pthread_key_t *key)
{
	struct eeg_pages pages = { { 0 } };
	long tid = eeg_sys(SYS_gettid);

	for (*key = 0; *key < KEYS_MAX; ++*key)
		if (eeg_peek_int(
			    &pages,
			    eeg_peek_word(&pages,
					  (uintptr_t)pthread_getspecific(*key) +
						  vm.os_thread) +
				    vm.tid) == tid)
			return true;
	return false;
}

/* Once the class Thread is loaded. Threads that race here all find the same. */
static bool knows_objects(void)
{
	struct objects found = { 0 };

	if (eeg_load(&objects.is_known))
		return true;
	if (!eeg_hotspot_is_read() || !eeg_hotspot_has(vm.thread_class) ||
	    !eeg_hotspot_has(vm.flags) || !eeg_hotspot_has(vm.flag_count) ||
	    !eeg_hotspot_has(vm.heap_base) || !eeg_hotspot_has(vm.heap_shift) ||
	    !eeg_hotspot_has(vm.threads) ||
	    !eeg_hotspot_static(vm.thread_class) || !find_key(&found.key))
		return false;
	found.is_compressed = flag_is_set("UseCompressedOops");
	found.is_coloured = flag_is_set("UseZGC");
	found.first_field =
		flag_is_set("UseCompactObjectHeaders") ? 8 :
		found.is_compressed &&
				flag_is_set("UseCompressedClassPointers") ?
							 12 :
							 16;
	found.blocker = offset_of(vm.thread_class, "parkBlocker");
	found.vm_thread = offset_of(vm.thread_class, "eetop");
	found.name = offset_of(vm.thread_class, "name");
	found.characters = offset_of(vm.string_class, "value");
	objects = found;
	eeg_store(&objects.is_known, true);
	return true;
}

static long open_memory(void)
{
	return eeg_sys(SYS_openat, AT_FDCWD, "/proc/self/mem",
		       O_RDONLY | O_CLOEXEC);
}

static uint64_t fetch(long memory, uintptr_t address, size_t size)
{
	uint64_t value = 0;

	return address >= EEG_PAGE &&
			       eeg_sys_optional(SYS_pread64, memory, &value,
						size, address) == (long)size ?
		       value :
		       0;
}

/* The object that a field refers to. */
static uintptr_t follow(long memory, uintptr_t object, uint32_t field)
{
	uint64_t value = field && !objects.is_coloured ?
				 fetch(memory, object + field,
				       objects.is_compressed ? 4 : WORD) :
				 0;

	return value && objects.is_compressed ?
		       eeg_hotspot_static(vm.heap_base) +
			       (value << *(const int *)vm.heap_shift) :
		       value;
}

static uintptr_t object_of(long memory, uintptr_t thread)
{
	return fetch(memory, fetch(memory, thread + vm.thread_object, WORD),
		     WORD);
}

static bool lists_object(long memory, uintptr_t thread, uintptr_t object)
{
	uintptr_t stack = thread + vm.lock_stack,
		  end = thread + fetch(memory, stack + vm.lock_stack_top, 4);

	for (uintptr_t at = stack + vm.lock_stack_items, i = 0;
	     object && at < end && i < LOCK_STACK_MAX; at += WORD, i++)
		if (fetch(memory, at, WORD) == object)
			return true;
	return false;
}

/* An owner is a thread's id; before Java 24, the thread or a slot of its stack.
 */
static bool owns(long memory, uintptr_t thread, uintptr_t monitor,
		 uintptr_t owner)
{
	if (owner == ANONYMOUS)
		return lists_object(
			memory, thread,
			fetch(memory,
			      fetch(memory, monitor + vm.monitor_object, WORD),
			      WORD));
	if (eeg_hotspot_has(vm.owner_id))
		return fetch(memory, thread + vm.owner_id, WORD) == owner;
	return thread == owner ||
	       fetch(memory, thread + vm.stack_top, WORD) - owner <
		       fetch(memory, thread + vm.stack_size, WORD);
}

static uintptr_t owner_of_monitor(long memory, uintptr_t monitor)
{
	uintptr_t owner = fetch(memory, monitor + vm.monitor_owner, WORD),
		  key = eeg_mix(vm.threads, owner), thread = eeg_cache_get(key),
		  list = eeg_hotspot_static(vm.threads), threads;
	uint64_t count;

	if (!owner || (thread && owns(memory, thread, monitor, owner)))
		return owner ? thread : 0;
	count = eeg_smaller(fetch(memory, list + vm.list_length, 4),
			    THREADS_MAX);
	threads = fetch(memory, list + vm.list_threads, WORD);
	while (count--) {
		thread = fetch(memory, threads + count * WORD, WORD);
		if (owns(memory, thread, monitor, owner)) {
			eeg_cache_put(key, thread);
			return thread;
		}
	}
	return 0;
}

/* A lock of java.util.concurrent has its owner as its first field. */
static uintptr_t owner_of_blocker(long memory, uintptr_t blocker)
{
	uintptr_t object = follow(memory, blocker, objects.first_field),
		  thread = fetch(memory, object + objects.vm_thread, WORD);

	return thread && object_of(memory, thread) == object ? thread : 0;
}

/* Returns whether there was a lock to tell of. */
static bool note_holder(struct eeg_writer *writer)
{
	uintptr_t self = (uintptr_t)pthread_getspecific(objects.key), lock,
		  holder;
	long memory = self ? open_memory() : -1;
	int64_t notes = EEG_OWNER_BEHIND_WAIT | EEG_OWNER_PRIVATE;
	uint64_t tid;

	if (memory < 0)
		return false;
	lock = fetch(memory, self + vm.pending_monitor, WORD);
	if (lock) {
		holder = owner_of_monitor(memory, lock);
		/* One waiter wakes now and then, to look for itself. */
		notes |= EEG_OWNER_UNTIMED;
	} else {
		lock = follow(memory, object_of(memory, self), objects.blocker);
		holder = owner_of_blocker(memory, lock);
	}
	tid = fetch(memory, fetch(memory, holder + vm.os_thread, WORD) + vm.tid,
		    4);
	eeg_sys(SYS_close, memory);
	if (holder && tid)
		eeg_mark(
			writer, eeg_bare_site(EEG_CALL_owner), lock,
			eeg_ticks(),
			&(struct eeg_outcome){ .result = notes, .extra = tid });
	return holder && tid;
}

bool eeg_java_begin_wait(struct eeg_call *call, struct eeg_writer *writer,
			 unsigned id, uint64_t subject, const uintptr_t *frame)
{
	static struct eeg_table misses = { .value_words = 1 };
	uint64_t missed;
	uint32_t site;

	writer = eeg_writer_take(writer);
	if (!writer) {
		eeg_process_lose_call();
		return false;
	}
	site = eeg_site_of(writer, id, NULL, frame);
	missed = eeg_table_get(&misses, site);
	if (missed != MISSES_MAX) {
		if (knows_objects() && note_holder(writer))
			missed = HAS_HIT;
		else
			missed += missed != HAS_HIT;
		eeg_table_put(&misses, site, missed);
	}
	return eeg_call_begin_at(call, writer, site, subject);
}

/* An array's bytes follow its length, after a header whose size the start of
 * the name shows. */
const char *eeg_java_thread_name(const char *name, char *buffer, size_t size)
{
	const char *whole = name;
	uintptr_t array;
	long memory;

	if (strnlen(name, KERNEL_NAME_MAX) < KERNEL_NAME_MAX ||
	    !knows_objects() || (memory = open_memory()) < 0)
		return name;
	array = follow(memory,
		       follow(memory,
			      object_of(memory, (uintptr_t)pthread_getspecific(
							objects.key)),
			      objects.name),
		       objects.characters);
	for (uintptr_t at = array + 12;
	     array && at <= array + 20 && whole == name; at += 4) {
		size_t length = eeg_smaller(fetch(memory, at - 4, 4), size - 1);

		buffer[length] = '\0';
		if (length > KERNEL_NAME_MAX &&
		    eeg_sys_optional(SYS_pread64, memory, buffer, length, at) ==
			    (long)length &&
		    !strncmp(buffer, name, NAME_PREFIX))
			whole = buffer;
	}
	eeg_sys(SYS_close, memory);
	return whole;
}
