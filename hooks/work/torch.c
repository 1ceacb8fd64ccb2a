/* SPDX-License-Identifier: Apache-2.0 */
/* PyTorch's ops and ranges, through the observers that its own profiler uses.
 */
#include <string.h>

#include "hooks/runtimes/python/python.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/arena.h"
#include "preload/redirect.h"
#include "preload/text.h"

#define SCOPES 10
#define USER_SCOPE 7

/* An at::ObserverContext, which PyTorch deletes after the op. */
struct observation {
	const struct destructors *vtable;
	uint32_t number; /* in the pool */
	const void *thread;
	struct observation *next_spare;
	const struct eeg_writer *writer; /* that it began with */
	uint64_t position;		 /* of the script */
	struct eeg_work work;
};

struct destructors {
	void (*in_place)(struct observation *);
	void (*deleting)(struct observation *);
};

/* It returns a std::unique_ptr, and so through a hidden first argument. */
typedef void *starter(struct observation **result, const void *op);
typedef void ender(const void *op, struct observation *observation);

/* at::RecordFunctionCallback, with blank room for fields that it may gain. */
struct callback {
	starter *start;
	ender *end;
	double probability;
	bool scopes[SCOPES];
	uint8_t rest[64];
};

/* at::StepCallbacks starts with a c10::SmallVector of these. */
struct step_callbacks {
	const struct pair {
		starter *start;
		ender *end;
	} * pairs;
	uint32_t count;
	uint8_t rest[512];
};

static struct {
	uintptr_t start, end;
	bool is_initialising, was_asked;
	uint64_t (*add)(struct callback callback);
	void (*remove)(uint64_t handle);
	void (*list)(struct step_callbacks *result, uint8_t scope);
	const char *(*name_of)(const void *op);
} torch;

static struct eeg_pool observations = { .item_size = sizeof(struct observation),
					.capacity = 1 << 16 };

/* The op that the script called. Those inside it have the same frames. */
static __thread struct observation *outermost;

static void forget(struct observation *observation)
{
	struct eeg_writer *writer = eeg_thread.writer;

	if (outermost == observation)
		outermost = NULL;
	observation->thread = NULL;
	/* The pool's atomic operations would be a tenth of an op's cost. */
	if (observation->writer == writer) {
		observation->next_spare = writer->spare_observations;
		writer->spare_observations = observation;
	} else {
		eeg_pool_give(&observations, observation->number);
	}
}

static const struct destructors destructors = { forget, forget };

static void take_script_stack(struct observation *observation)
{
	observation->position = eeg_python_position();
	if (!outermost || outermost->thread != &outermost) {
		observation->thread = &outermost;
		outermost = observation;
	} else if (outermost->position == observation->position &&
		   outermost->work.call.generation == eeg_gate.generation) {
		observation->work.stack = outermost->work.stack;
	}
}

/* A process group names its work "gloo:all_reduce", and so on. */
static unsigned call_of_range(const char *name)
{
	static const char backends[][8] = { "gloo:", "nccl:", "mpi:", "ucc:",
					    "xccl:" };

	for (size_t i = 0; i < EEG_COUNT_OF(backends); i++)
		if (eeg_starts_with(name, backends[i]))
			return strstr(name, ":send") || strstr(name, ":recv") ?
				       EEG_CALL_async_op :
				       EEG_CALL_collective_op;
	return EEG_CALL_range;
}

EEG_INLINE struct observation *new_observation(struct eeg_writer *writer)
{
	struct observation *observation = writer->spare_observations;
	uint32_t number = observation ? observation->number :
					eeg_pool_take(&observations);

	if (observation)
		writer->spare_observations = observation->next_spare;
	else
		observation = eeg_pool_item(&observations, number);
	if (observation)
		*observation = (struct observation){ .vtable = &destructors,
						     .number = number,
						     .writer = writer };
	return observation;
}

EEG_INLINE struct observation *begin(const void *op, bool is_range)
{
	struct eeg_writer *writer = eeg_work_writer(EEG_FAMILY_TORCH);
	struct observation *observation =
		writer ? new_observation(writer) : NULL;
	struct eeg_name name;

	if (!observation) {
		if (writer) {
			eeg_writer_put(writer);
			eeg_work_lose("some of " EEG_SUBJECT_TORCH);
		}
		return NULL;
	}
	name = eeg_name_of(torch.name_of(op), false);
	if (!is_range)
		take_script_stack(observation);
	eeg_work_begin(&observation->work, writer,
		       is_range ? call_of_range(name.text) : EEG_CALL_op, &name,
		       0);
	return observation;
}

static void *start_op(struct observation **result, const void *op)
{
	*result = begin(op, false);
	return result;
}

static void *start_range(struct observation **result, const void *op)
{
	*result = begin(op, true);
	return result;
}

static void end(const void *op, struct observation *observation)
{
	(void)op;
	if (observation)
		eeg_work_end(&observation->work);
}

static bool is_listed(uint8_t scope, starter *start)
{
	struct step_callbacks listed = { 0 };
	bool found = false;

	torch.list(&listed, scope);
	for (size_t i = 0; i < listed.count && i < 16 &&
			   eeg_is_readable((uintptr_t)&listed.pairs[i].start) &&
			   eeg_is_readable((uintptr_t)&listed.pairs[i].end);
	     i++)
		found |= listed.pairs[i].start == start &&
			 listed.pairs[i].end == end;
	return found;
}

/* Before any op runs, PyTorch's own reading of the observer confirms its
 * layout. */
static bool observe(starter *start, bool of_ranges)
{
	struct callback callback = { start, end, 1, { 0 }, { 0 } };
	uint64_t handle;
	bool agrees = true;

	for (int scope = 0; scope < SCOPES; scope++)
		callback.scopes[scope] = (scope == USER_SCOPE) == of_ranges;
	handle = torch.add(callback);
	for (int scope = 0; scope < SCOPES; scope++)
		agrees &= is_listed((uint8_t)scope, start) ==
			  callback.scopes[scope];
	if (!agrees)
		torch.remove(handle);
	return agrees;
}

void eeg_torch_notice_init(uintptr_t caller)
{
	if (caller >= torch.start && caller < torch.end) {
		torch.is_initialising = true;
		return;
	}
	if (!torch.add || torch.was_asked || (caller && !torch.is_initialising))
		return;
	torch.was_asked = true;
	if (observe(start_op, false) && observe(start_range, true))
		eeg_notice(EEG_NOTICE_HOOKED, EEG_SUBJECT_TORCH, "");
	else
		eeg_notice(
			EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TORCH,
			"this version lays its observers out in another way");
}

void eeg_torch_examine(const struct eeg_elf_image *image, const char *path)
{
	(void)path;
	if (torch.start) {
		if (torch.start != image->start)
			eeg_notice(EEG_NOTICE_UNHOOKED,
				   "the ops of a second PyTorch",
				   "only one is observed in a process");
		return;
	}
	torch.start = image->start;
	torch.end = image->end;
	torch.remove = eeg_find_export(image, "_ZN2at14removeCallbackEm");
	torch.list = eeg_find_export(
		image, "_ZN2at16getStepCallbacksENS_11RecordScopeE");
	torch.name_of =
		eeg_find_export(image, "_ZNK2at14RecordFunction4nameEv");
	if (torch.remove && torch.list && torch.name_of)
		torch.add =
			eeg_find_export(image, "_ZN2at17addGlobalCallbackENS_"
					       "22RecordFunctionCallbackE");
	if (!torch.add)
		eeg_notice(EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TORCH,
			   "this version lacks the observers of PyTorch 1.12 "
			   "and later");
}
