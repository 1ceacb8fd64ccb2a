/* SPDX-License-Identifier: Apache-2.0 */
/* The parallel regions and barriers of GNU's OpenMP and of LLVM's, which is
 * Intel's too. They spin, or wait by inline system calls. */
#include <alloca.h>

#include "hooks/libraries.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/probe/probe.h"
#include "preload/runtime.h"
#include "preload/sites.h"

#define SUBJECT "OpenMP's regions"

/* It lies on the stack of the thread that began the region, and outlasts the
 * tasks. */
struct region {
	void (*function)(void *);
	void *data;
	/* LLVM's function takes two numbers of its thread, and these words. */
	const uint64_t *words;
	size_t word_count;
	uint64_t number;
	const void *first_thread;
	struct eeg_work closing;
};

static struct eeg_name task_name, closing_name;

/* Of the innermost region that the thread is working in; 0 if that is not
 * recorded. */
static __thread uint64_t own_region;
/* With LLVM: the regions of one thread that it is in, within that; and whether
 * it has asked that its next be such. */
static __thread uint32_t serial_depth;
static __thread bool next_is_serial;

static void begin_in(struct eeg_work *work, const struct region *region,
		     unsigned id, const struct eeg_name *name)
{
	struct eeg_writer *writer =
		region->number ? eeg_work_writer(EEG_FAMILY_OPENMP) : NULL;

	if (writer &&
	    !eeg_call_begin_at(
		    &work->call, writer,
		    eeg_named_site(writer,
				   eeg_site_at(writer, id,
					       (uintptr_t)region->function),
				   name),
		    region->number))
		work->call.writer = NULL;
}

EEG_INLINE void call_outlined(const struct region *region, void *global_id,
			      void *team_id)
{
	size_t count = 2 + region->word_count;
	struct eeg_arguments *arguments =
		alloca(sizeof(*arguments) + count * sizeof(uint64_t));
	uint64_t *words = (uint64_t *)((char *)arguments +
				       offsetof(struct eeg_arguments, words));

	words[0] = (uintptr_t)global_id;
	words[1] = (uintptr_t)team_id;
	for (size_t i = 0; i < region->word_count; i++)
		words[2 + i] = region->words[i];
	eeg_arch_invoke(region->function, arguments,
			count > EEG_ARCH_REGISTER_WORDS ?
				count - EEG_ARCH_REGISTER_WORDS :
				0);
}

EEG_INLINE void run_task(struct region *region, void *global_id, void *team_id)
{
	uint64_t outer = own_region;
	uint32_t outer_depth = serial_depth;
	struct eeg_work work = { 0 };

	own_region = region->number;
	serial_depth = 0;
	begin_in(&work, region, EEG_CALL_task, &task_name);
	if (region->words)
		call_outlined(region, global_id, team_id);
	else
		region->function(region->data);
	eeg_work_end(&work);
	own_region = outer;
	serial_depth = outer_depth;
	/* Only the first thread comes back to us from the barrier that follows.
	 */
	if (region->first_thread == &own_region) {
		begin_in(&region->closing, region, EEG_CALL_team_barrier,
			 &closing_name);
	} else {
		begin_in(&work, region, EEG_CALL_team_barrier, &closing_name);
		eeg_work_end(&work);
	}
}

static EEG_CALLS_PROGRAM void run_gnu_task(void *region)
{
	run_task(region, NULL, NULL);
}

static EEG_CALLS_PROGRAM void run_llvm_task(void *global_id, void *team_id,
					    void *region)
{
	run_task(region, global_id, team_id);
}

/* `writer` is NULL unless it is to be recorded. */
EEG_INLINE void run_region(struct region *region, struct eeg_writer *writer,
			   const struct eeg_binding *binding,
			   const struct eeg_arguments *arguments,
			   const uintptr_t *frame)
{
	uint64_t outer = own_region;
	uint32_t outer_depth = serial_depth;
	struct eeg_work work = { 0 };

	own_region = 0;
	region->first_thread = &own_region;
	region->number = writer ? eeg_new_hand_off() : 0;
	if (writer &&
	    !eeg_call_begin_named(&work.call, writer, EEG_CALL_parallel_region,
				  &binding->name, region->number, frame))
		work.call.writer = NULL;
	eeg_call_real(binding, arguments);
	eeg_work_end(&region->closing);
	eeg_work_end(&work);
	own_region = outer;
	serial_depth = outer_depth;
}

/* The arguments start with the function, its data and the number of threads. */
static uint64_t parallel(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	struct eeg_writer *writer = (unsigned)arguments->words[2] == 1 ?
					    NULL :
					    eeg_writer_for(EEG_FAMILY_OPENMP);
	struct region region = { .function = (void *)arguments->words[0],
				 .data = (void *)arguments->words[1] };

	eeg_fetch_arguments(binding, arguments, frame);
	if (writer) {
		arguments->words[0] = (uintptr_t)run_gnu_task;
		arguments->words[1] = (uintptr_t)&region;
	}
	run_region(&region, writer, binding, arguments, frame);
	return 0;
}

/* __kmpc_fork_call(place, count, function, words...). The runtime is given our
 * function and one word, so that their number need not be known beforehand. */
static uint64_t fork_call(const struct eeg_binding *binding,
			  struct eeg_arguments *arguments,
			  const uintptr_t *frame)
{
	enum {
		NAMED = 3
	};
	size_t count = (uint32_t)arguments->words[1];
	uint64_t *words = alloca((count + 1) * sizeof(*words));
	struct region region = { .function = (void *)arguments->words[2],
				 .words = words,
				 .word_count = count };
	struct eeg_writer *writer =
		next_is_serial ? NULL : eeg_writer_for(EEG_FAMILY_OPENMP);

	next_is_serial = false;
	for (size_t i = 0; i < count; i++)
		words[i] =
			NAMED + i < EEG_ARCH_REGISTER_WORDS ?
				arguments->words[NAMED + i] :
				frame[2 + NAMED + i - EEG_ARCH_REGISTER_WORDS];
	arguments->words[1] = 1;
	arguments->words[2] = (uintptr_t)run_llvm_task;
	arguments->words[3] = (uintptr_t)&region;
	run_region(&region, writer, binding, arguments, frame);
	return 0;
}

/* The arguments are a place, the thread and how many. */
static uint64_t push_num_threads(const struct eeg_binding *binding,
				 struct eeg_arguments *arguments,
				 const uintptr_t *frame)
{
	(void)frame;
	next_is_serial = (int)arguments->words[2] == 1;
	return eeg_call_real(binding, arguments);
}

static uint64_t begin_serial(const struct eeg_binding *binding,
			     struct eeg_arguments *arguments,
			     const uintptr_t *frame)
{
	(void)frame;
	next_is_serial = false;
	serial_depth++;
	return eeg_call_real(binding, arguments);
}

static uint64_t end_serial(const struct eeg_binding *binding,
			   struct eeg_arguments *arguments,
			   const uintptr_t *frame)
{
	(void)frame;
	serial_depth -= serial_depth > 0;
	return eeg_call_real(binding, arguments);
}

static uint64_t barrier(const struct eeg_binding *binding,
			struct eeg_arguments *arguments, const uintptr_t *frame)
{
	uint64_t region = own_region, result;
	struct eeg_writer *writer = region && !serial_depth ?
					    eeg_writer_for(EEG_FAMILY_OPENMP) :
					    NULL;
	struct eeg_work work = { 0 };

	eeg_fetch_arguments(binding, arguments, frame);
	if (writer &&
	    !eeg_call_begin_named(&work.call, writer, EEG_CALL_team_barrier,
				  &binding->name, region, frame))
		work.call.writer = NULL;
	/* LLVM's library serves GNU's entry points by calling its own. */
	own_region = 0;
	result = eeg_call_real(binding, arguments);
	own_region = region;
	eeg_work_end(&work);
	return result;
}

void eeg_openmp_examine(const struct eeg_elf_image *image, const char *path)
{
#define LOOP(schedule, words)                                       \
	{                                                           \
		"GOMP_parallel_loop_" schedule, parallel, words, 0, \
			"GOMP_parallel_loop"                        \
	}
	static const struct eeg_wrap rows[] = {
		{ "GOMP_parallel", parallel, 4, 0, NULL },
		{ "GOMP_parallel_sections", parallel, 5, 0, NULL },
		LOOP("static", 8),
		LOOP("dynamic", 8),
		LOOP("guided", 8),
		LOOP("nonmonotonic_dynamic", 8),
		LOOP("nonmonotonic_guided", 8),
		LOOP("runtime", 7),
		LOOP("nonmonotonic_runtime", 7),
		LOOP("maybe_nonmonotonic_runtime", 7),
		{ "GOMP_barrier", barrier, 0, 0, NULL },
		{ "GOMP_loop_end", barrier, 0, 0, NULL },
		{ "GOMP_sections_end", barrier, 0, 0, NULL },
		{ "__kmpc_fork_call", fork_call, 4, 0, NULL },
		{ "__kmpc_push_num_threads", push_num_threads, 3, 0, NULL },
		{ "__kmpc_serialized_parallel", begin_serial, 2, 0, NULL },
		{ "__kmpc_end_serialized_parallel", end_serial, 2, 0, NULL },
		{ "__kmpc_barrier", barrier, 2, 0, NULL },
		{ "__kmpc_reduce", barrier, 7, 0, NULL },
		{ "__kmpc_reduce_nowait", barrier, 7, 0, NULL },
		{ "__kmpc_end_reduce", barrier, 3, 0, NULL },
	};

	(void)path;
	if (!eeg_is_unwrapped(image, "GOMP_parallel"))
		return;
	task_name = eeg_name_of("omp task", false);
	closing_name = eeg_name_of("omp barrier", false);
	eeg_wrap_library(image, SUBJECT, rows, EEG_COUNT_OF(rows));
}
