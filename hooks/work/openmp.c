/* SPDX-License-Identifier: Apache-2.0 */
/* The parallel regions and barriers of GNU OpenMP, which waits by inline system
 * calls. */
#include "hooks/libraries.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/probe/probe.h"
#include "preload/runtime.h"
#include "preload/sites.h"
#include "preload/text.h"

#define SUBJECT "OpenMP's regions"

/* It lies on the stack of the thread that began the region, and outlasts the
 * tasks. */
struct region {
	void (*function)(void *);
	void *data;
	uint64_t number;
	const void *first_thread;
	struct eeg_work closing;
};

static struct eeg_name task_name, closing_name;

/* Of the innermost region that the thread is working in; 0 if that is not
 * recorded. */
static __thread uint64_t own_region;

static void begin_in(struct eeg_work *work, const struct region *region,
		     unsigned id, const struct eeg_name *name)
{
	struct eeg_writer *writer = eeg_work_writer(EEG_FAMILY_OPENMP);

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

static EEG_CALLS_PROGRAM void run_task(void *argument)
{
	struct region *region = argument;
	uint64_t outer = own_region;
	struct eeg_work work = { 0 };

	own_region = region->number;
	begin_in(&work, region, EEG_CALL_task, &task_name);
	region->function(region->data);
	eeg_work_end(&work);
	own_region = outer;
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

/* The arguments start with the function, its data and the number of threads. */
static uint64_t parallel(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	struct eeg_writer *writer = (unsigned)arguments->words[2] == 1 ?
					    NULL :
					    eeg_writer_for(EEG_FAMILY_OPENMP);
	struct region region = { (void *)arguments->words[0],
				 (void *)arguments->words[1],
				 .first_thread = &own_region };
	uint64_t outer = own_region;
	struct eeg_work work = { 0 };

	eeg_fetch_arguments(binding, arguments, frame);
	own_region = 0;
	if (writer) {
		region.number = eeg_new_hand_off();
		arguments->words[0] = (uintptr_t)run_task;
		arguments->words[1] = (uintptr_t)&region;
		if (!eeg_call_begin_named(&work.call, writer,
					  EEG_CALL_parallel_region,
					  &binding->name, region.number, frame))
			work.call.writer = NULL;
	}
	eeg_call_real(binding, arguments);
	eeg_work_end(&region.closing);
	eeg_work_end(&work);
	own_region = outer;
	return 0;
}

static uint64_t barrier(const struct eeg_binding *binding,
			struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct eeg_writer *writer =
		own_region ? eeg_writer_for(EEG_FAMILY_OPENMP) : NULL;
	struct eeg_work work = { 0 };

	if (writer &&
	    !eeg_call_begin_named(&work.call, writer, EEG_CALL_team_barrier,
				  &binding->name, own_region, frame))
		work.call.writer = NULL;
	eeg_call_real(binding, arguments);
	eeg_work_end(&work);
	return 0;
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
	};

	if (!eeg_is_unwrapped(image, "GOMP_parallel"))
		return;
	task_name = eeg_name_of("omp task", false);
	closing_name = eeg_name_of("omp barrier", false);
	if (!eeg_starts_with(eeg_leaf_of(path), "libgomp"))
		eeg_notice(EEG_NOTICE_UNHOOKED,
			   SUBJECT " in code from clang or Intel's compilers",
			   "only GNU's entry points are wrapped");
	eeg_wrap_library(image, SUBJECT, rows, EEG_COUNT_OF(rows));
}
