/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libunwind is given a make-believe process: the real unwind tables, but
 * registers and stack words that hold symbols. What one step makes of those
 * symbols is the rule. It therefore never reads the real stack, takes the
 * loader's lock or guesses from the frame pointer.
 */
#include "preload/rules.h"

#include <libunwind.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "preload/dynamic.h"
#include "preload/memory.h"
#include "preload/modules.h"
#include "preload/private_library.h"
#include "preload/table.h"

/* A symbol is an impossible address, with room around it for offsets. */
#define SYMBOL(n) ((unw_word_t)(0x4000 + (n)) << 48 | 1ULL << 40)
enum {
	STACK_POINTER,
	FRAME_POINTER,
	OTHER_REGISTER,
	FIRST_LOAD,
	MAX_LOADS = 24,
};

struct question {
	uintptr_t address;
	struct eeg_module module;
	struct eeg_rule *rule;
	bool has_table_entry;
	unsigned load_count;
	unw_word_t loads[MAX_LOADS]; /* where each loaded symbol came from */
};

static struct {
	unw_addr_space_t space;
	__typeof__(unw_init_remote) *init;
	__typeof__(unw_step) *step;
	__typeof__(unw_get_reg) *get_register;
	int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
			    unw_proc_info_t *, int, void *);
	bool stuck;
} unwinder;

static struct eeg_table rules = { .value_words = sizeof(struct eeg_rule) /
						 sizeof(uint64_t) };

static int find_procedure(unw_addr_space_t space, unw_word_t address,
			  unw_proc_info_t *info, int need_rules, void *argument)
{
	struct question *question = argument;
	const uint8_t *header = question->module.eh_frame_hdr;
	unw_dyn_info_t table = {
		.start_ip = question->module.start,
		.end_ip = question->module.end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
	};
	uint32_t pairs;
	const int32_t *index = eeg_elf_unwind_index(header, &pairs);
	int error;

	if (!index)
		return -UNW_EINVAL;
	table.u.rti.segbase = (uintptr_t)header;
	table.u.rti.table_data = (uintptr_t)index;
	table.u.rti.table_len = pairs;
	error = unwinder.search_table(space, address, &table, info, need_rules,
				      argument);
	question->has_table_entry = !error;
	/* UNW_ENOINFO would make libunwind guess. */
	return error ? -UNW_EINVAL : 0;
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *info,
			  void *argument)
{
	(void)space, (void)info, (void)argument;
}

static int no_dynamic_list(unw_addr_space_t space, unw_word_t *list,
			   void *argument)
{
	(void)space, (void)argument;
	*list = 0;
	return -UNW_ENOINFO;
}

static unsigned symbol_of(unw_word_t value)
{
	return (unsigned)(value >> 48) - 0x4000;
}

static int read_memory(unw_addr_space_t space, unw_word_t address,
		       unw_word_t *value, int write, void *argument)
{
	struct question *question = argument;
	unsigned load = 0;

	(void)space;
	if (write)
		return -UNW_EINVAL;
	if (address >= question->module.start &&
	    address < question->module.end) {
		__builtin_memcpy(value, (void *)address, sizeof(*value));
		return 0;
	}
	while (load < question->load_count && question->loads[load] != address)
		load++;
	if (load == MAX_LOADS)
		return -UNW_EINVAL;
	if (load == question->load_count)
		question->loads[question->load_count++] = address;
	*value = SYMBOL(FIRST_LOAD + load);
	return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number,
			 unw_word_t *value, int write, void *argument)
{
	const struct question *question = argument;

	(void)space;
	if (number == EEG_ARCH_UNW_PC)
		*value = question->address;
	else if (number == UNW_REG_SP)
		*value = SYMBOL(STACK_POINTER);
	else if (number == EEG_ARCH_UNW_FRAME_POINTER)
		*value = SYMBOL(FRAME_POINTER);
	else
		*value = SYMBOL(OTHER_REGISTER);
	return write ? -UNW_EINVAL : 0;
}

/* The address that a value was loaded from, or 0. */
static unw_word_t source_of(const struct question *question, unw_word_t value)
{
	unsigned load = symbol_of(value) - FIRST_LOAD;

	if (load >= question->load_count || value != SYMBOL(FIRST_LOAD + load))
		return 0;
	return question->loads[load];
}

static uint8_t express(unw_word_t address, unw_word_t cfa, int32_t *offset)
{
	unsigned symbol = symbol_of(address);
	int64_t distance = (int64_t)(address - SYMBOL(symbol));
	uint8_t base = symbol == STACK_POINTER ? EEG_BASE_SP : EEG_BASE_FP;

	if (symbol > FRAME_POINTER) {
		if (!cfa || symbol != symbol_of(cfa))
			return EEG_BASE_NONE;
		base = EEG_BASE_CFA;
		distance = (int64_t)(address - cfa);
	}
	*offset = (int32_t)distance;
	return *offset == distance ? base : EEG_BASE_NONE;
}

static void read_off_rule(const struct question *question, unw_cursor_t *cursor)
{
	struct eeg_rule *rule = question->rule;
	unw_word_t cfa, next, fp, cfa_source;

	if (unwinder.get_register(cursor, UNW_REG_SP, &cfa) ||
	    unwinder.get_register(cursor, UNW_REG_IP, &next))
		return;
	rule->return_base =
		express(source_of(question, next), cfa, &rule->return_offset);
	if (rule->return_base == EEG_BASE_NONE)
		return;
	cfa_source = source_of(question, cfa);
	if (!cfa_source &&
	    (cfa_source = source_of(question, cfa - sizeof(cfa))))
		rule->flags |= EEG_RULE_CFA_ABOVE;
	rule->cfa_base =
		express(cfa_source ? cfa_source : cfa, 0, &rule->cfa_offset);
	if (cfa_source)
		rule->flags |= EEG_RULE_CFA_INDIRECT;
	/* Only a signal frame keeps its return address apart from the CFA. */
	if (cfa_source && rule->return_base == EEG_BASE_SP)
		rule->flags |= EEG_RULE_SIGNAL;
	if (unwinder.get_register(cursor, EEG_ARCH_UNW_FRAME_POINTER, &fp))
		return;
	rule->fp_base =
		fp == SYMBOL(FRAME_POINTER) ?
			EEG_BASE_SAME :
			express(source_of(question, fp), cfa, &rule->fp_offset);
}

static __attribute__((noinline)) void ask_unwinder(struct question *question)
{
	unw_cursor_t cursor;
	int result = unwinder.init(&cursor, unwinder.space, question);

	if (!result)
		result = unwinder.step(&cursor);
	if (result < 0 || !question->has_table_entry)
		return;
	if (result)
		read_off_rule(question, &cursor);
	else
		question->rule->flags |= EEG_RULE_OUTERMOST;
}

/*
 * libunwind's pthread_mutex_lock(). The holder may be gone after a fork, so
 * this abandons the look-up rather than wait for long. It calls no function of
 * pthread's: a sanitizer has those, and a sample may have interrupted it.
 */
static int lock_or_escape(int *taken)
{
	unsigned steps = 0;

	while (eeg_swap(taken, 1)) {
		if (eeg_load(&unwinder.stuck) || !eeg_back_off(&steps)) {
			eeg_store(&unwinder.stuck, true);
			__builtin_longjmp(eeg_thread.unwinder_escape, 1);
		}
	}
	return 0;
}

/* A test defines it, to stop a thread while libunwind holds a lock. */
extern void eeg_before_unwinder_unlocks(void)
	__attribute__((weak, visibility("default")));

static int unlock(int *taken)
{
	if (eeg_before_unwinder_unlocks && eeg_load(taken))
		eeg_before_unwinder_unlocks();
	__atomic_store_n(taken, 0, __ATOMIC_RELEASE);
	return 0;
}

/*
 * It blocks signals around its locks, which we have done already. But glibc
 * leaves its own signals out of any mask that it sets, so a cancellation could
 * then end the thread with such a lock held.
 */
static int leave_mask(int how, const sigset_t *set, sigset_t *old)
{
	(void)how, (void)set, (void)old;
	return 0;
}

/* It would keep a pipe open, to probe real memory with. */
static int refuse_pipe(int ends[2], int flags)
{
	(void)flags;
	return ends[0] = ends[1] = -1;
}

static void *map_pool(void *hint, size_t size)
{
	void *pages = eeg_take_memory(size);

	(void)hint;
	return pages ? pages : MAP_FAILED;
}

static void work_out_rule(void *argument)
{
	struct question *question = argument;
	void *escape[5];

	if (!eeg_module_at(question->address, &question->module) ||
	    question->address - question->module.base > UINT32_MAX)
		return;
	question->rule->module = question->module.id;
	question->rule->offset =
		(uint32_t)(question->address - question->module.base);
	if (question->module.is_recorder)
		question->rule->flags |= EEG_RULE_RECORDER;
	/* Not inside means under a seccomp filter, where libunwind may die. */
	if (!eeg_load(&unwinder.space) || !eeg_thread.inside)
		return;
	eeg_thread.unwinder_escape = escape;
	if (__builtin_setjmp(escape))
		question->rule->flags |= EEG_RULE_UNSETTLED;
	else
		ask_unwinder(question);
	eeg_thread.unwinder_escape = NULL;
}

struct request {
	uintptr_t address;
	struct eeg_rule *rule;
};

/* Keeps the large question off the program's stack. */
static void pose_question(void *argument)
{
	const struct request *request = argument;
	struct question question = { .address = request->address,
				     .rule = request->rule };

	work_out_rule(&question);
}

void eeg_rule_for(struct eeg_writer *writer, uintptr_t address,
		  struct eeg_rule *rule)
{
	uint64_t key =
		(address ^ (uint64_t)writer->module_era << 47) | 1ULL << 63;
	const struct eeg_rule *known = eeg_table_find(&rules, key);
	struct request request = { address, rule };

	if (likely(known)) {
		*rule = *known;
		return;
	}
	*rule = (struct eeg_rule){ 0 };
	eeg_writer_run_inside(writer, pose_question, &request);
	eeg_module_record_name(writer, rule->module, rule->offset);
	if (!(rule->flags & EEG_RULE_UNSETTLED))
		eeg_table_add(&rules, key, rule);
}

#define FIND(name) eeg_find_export(&library, EEG_QUOTE(name))

bool eeg_rules_load_unwinder(void)
{
	static const struct eeg_import imports[] = {
		{ "pthread_mutex_lock", lock_or_escape },
		{ "pthread_mutex_unlock", unlock },
		{ "pthread_mutex_init", unlock },
		{ "sigprocmask", leave_mask },
		{ "pthread_sigmask", leave_mask },
		{ "pipe", refuse_pipe },
		{ "pipe2", refuse_pipe },
		{ "mmap", map_pool },
		{ 0 },
	};
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = put_procedure,
		.get_dyn_info_list_addr = no_dynamic_list,
		.access_mem = read_memory,
		.access_reg = read_register,
	};
	__typeof__(unw_create_addr_space) *create;
	__typeof__(unw_set_caching_policy) *set_caching;
	struct eeg_elf_image library;
	unw_addr_space_t space;

	if (!eeg_load_private_library(&library, EEG_ARCH_UNWINDER, imports) ||
	    !(create = FIND(unw_create_addr_space)) ||
	    !(set_caching = FIND(unw_set_caching_policy)) ||
	    !(unwinder.init = FIND(unw_init_remote)) ||
	    !(unwinder.step = FIND(unw_step)) ||
	    !(unwinder.get_register = FIND(unw_get_reg)) ||
	    !(unwinder.search_table =
		      FIND(UNW_OBJ(dwarf_search_unwind_table))) ||
	    !(space = create(&accessors, 0)))
		return false;
	set_caching(space, UNW_CACHE_NONE);
	eeg_store(&unwinder.space, space);
	eeg_modules_new_era();
	return true;
}
