/* SPDX-License-Identifier: Apache-2.0 */
/*
 * PyTorch's ops and ranges, through the observers that its own profiler uses.
 *
 * Most ops are brief ones that the program did not call itself: inside another
 * op, an optimizer's step or the autograd engine. Those
 * are folded: counted by name, with their time left to what is around them. One
 * that has been brief for long enough is not even timed, but for a few of its
 * runs, which show whether it still is.
 */
#include <string.h>

#include "hooks/runtimes/python/python.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/torch_shapes.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/arena.h"
#include "preload/redirect.h"
#include "preload/text.h"

#define SCOPES 10
#define USER_SCOPE 7
/* About 10 us. */
#define BRIEF_TICKS (1 << 15)
#define STREAK_BITS 10
/* Each brief run adds one, and a longer one takes this for each BRIEF_TICKS. */
#define STREAK 128
#define STREAK_LOSS 8
#define TIMED_ONE_IN 32
/* The share of ops whose inputs PyTorch is asked to gather, which costs as much
 * as ten ops: at first, and once this many have been. */
#define EARLY_SHARE (1.0 / 32)
#define LATER_SHARE (1.0 / 1024)
#define EARLY_SHAPES 2048

/* An at::ObserverContext, which PyTorch deletes after the op. */
struct observation {
	const struct destructors *vtable;
	uint32_t number; /* in the pool */
	const void *thread;
	struct observation *next_spare;
	const struct eeg_writer *writer; /* that it began with */
	uint64_t position;		 /* of the script */
	struct eeg_name inner; /* its hash is 0 unless it may be folded */
	struct eeg_work work;
	char shapes[EEG_SHAPES_MAX];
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
	bool needs_inputs;
	uint8_t rest[63];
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
	size_t (*count_inputs)(const void *op);
	uint64_t shapes_observer;
	uint64_t shapes_read;
} torch;

/* By a hash of the name: how brief its latest runs were. Races do no harm.
 */
static uint8_t streaks[1 << STREAK_BITS];

static struct eeg_pool observations = { .item_size = sizeof(struct observation),
					.capacity = 1 << 16 };

/* The op that the script called. Those inside it have the same frames. */
static __thread struct observation *outermost;

static __thread const struct observation *optimizer_step;

/* The op that began last, while PyTorch calls its other observers. */
static __thread struct observation *starting;

static void forget(struct observation *observation)
{
	struct eeg_writer *writer = eeg_thread.writer;

	if (outermost == observation)
		outermost = NULL;
	observation->thread = NULL;
	if (optimizer_step == observation)
		optimizer_step = NULL;
	starting = NULL;
	/* The pool's atomic operations would be a tenth of an op's cost. */
	if (observation->writer == writer) {
		observation->next_spare = writer->spare_observations;
		writer->spare_observations = observation;
	} else {
		eeg_pool_give(&observations, observation->number);
	}
}

static const struct destructors destructors = { forget, forget };

EEG_INLINE bool is_inside_op(void)
{
	return outermost && outermost->thread == &outermost;
}

EEG_INLINE bool is_engines(const struct eeg_name *name)
{
	return name->length > 1 && name->text[1] == 'u' &&
	       eeg_starts_with(name->text, "autograd::");
}

EEG_INLINE uint8_t *streak_of(const struct eeg_name *name)
{
	return &streaks[name->hash >> (64 - STREAK_BITS)];
}

EEG_INLINE bool fold_untimed(const struct eeg_name *name)
{
	struct eeg_writer *writer =
		__atomic_load_n(streak_of(name), __ATOMIC_RELAXED) >= STREAK ?
			eeg_writer_for(EEG_FAMILY_TORCH) :
			NULL;
	uint64_t *counter =
		writer ? eeg_fold_counter(writer, EEG_CALL_op, name->hash) :
			 NULL;

	/* Not in step with the program's own loops. */
	if (!counter ||
	    eeg_scramble(*counter + writer->calls) < UINT64_MAX / TIMED_ONE_IN)
		return false;
	eeg_arch_increment(counter);
	return true;
}

static void take_script_stack(struct observation *observation)
{
	observation->position = eeg_python_position();
	if (!is_inside_op()) {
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

/* Field by field, since zeroing it all would be a good part of an op's cost. */
EEG_INLINE void init_observation(struct observation *observation,
				 uint32_t number, struct eeg_writer *writer)
{
	observation->vtable = &destructors;
	observation->number = number;
	observation->thread = NULL;
	observation->inner.hash = 0;
	observation->writer = writer;
	observation->work.step = observation->work.stack = 0;
	observation->work.type = observation->work.device = 0;
	observation->work.shapes = NULL;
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
		init_observation(observation, number, writer);
	return observation;
}

EEG_INLINE struct observation *begin(const void *op, bool is_range)
{
	struct eeg_name name = eeg_name_of(torch.name_of(op), false);
	bool is_inner = !is_range && !eeg_settings.every_op &&
			(is_inside_op() || optimizer_step || is_engines(&name));
	struct eeg_writer *writer = is_inner && fold_untimed(&name) ?
					    NULL :
					    eeg_work_writer(EEG_FAMILY_TORCH);
	struct observation *observation =
		writer ? new_observation(writer) : NULL;

	if (!observation) {
		if (writer) {
			eeg_writer_put(writer);
			eeg_work_lose("some of " EEG_SUBJECT_TORCH);
		}
		return NULL;
	}
	if (is_range && !optimizer_step &&
	    eeg_starts_with(name.text, "Optimizer.step#"))
		optimizer_step = observation;
	if (is_inner)
		observation->inner = name;
	if (!is_range)
		take_script_stack(observation);
	eeg_work_begin(&observation->work, writer,
		       is_range ? call_of_range(name.text) : EEG_CALL_op, &name,
		       0);
	return observation;
}

static void *start_op(struct observation **result, const void *op)
{
	*result = starting = begin(op, false);
	return result;
}

static void *start_range(struct observation **result, const void *op)
{
	*result = begin(op, true);
	return result;
}

static void end(const void *op, struct observation *observation)
{
	struct eeg_outcome outcome;
	uint64_t length, loss;
	uint8_t *streak;

	(void)op;
	if (!observation)
		return;
	if (observation->inner.hash && observation->work.call.writer &&
	    !eeg_clock_forbidden) {
		outcome = eeg_call_outcome(&observation->work.call);
		streak = streak_of(&observation->inner);
		length = __atomic_load_n(streak, __ATOMIC_RELAXED);
		loss = outcome.ticks / BRIEF_TICKS * STREAK_LOSS;
		length = loss ? length - (loss < length ? loss : length) :
				length + (length < UINT8_MAX);
		__atomic_store_n(streak, (uint8_t)length, __ATOMIC_RELAXED);
		if (outcome.ticks < BRIEF_TICKS && !observation->work.shapes) {
			eeg_call_end_brief(&observation->work.call, EEG_CALL_op,
					   &outcome, &observation->inner);
			return;
		}
	}
	eeg_work_end(&observation->work);
}

static starter note_shapes;

static uint64_t observe_shapes(double share)
{
	return torch.add((struct callback){
		note_shapes, end, share, { true }, .needs_inputs = true });
}

static void *note_shapes(struct observation **result, const void *op)
{
	if (starting) {
		eeg_torch_read_shapes(starting->shapes, op,
				      torch.count_inputs(op));
		starting->work.shapes =
			*starting->shapes ? starting->shapes : NULL;
	}
	*result = starting = NULL;
	if (eeg_add(&torch.shapes_read, 1) == EARLY_SHAPES) {
		torch.remove(torch.shapes_observer);
		observe_shapes(LATER_SHARE);
	}
	return result;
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
	struct callback callback = { start, end, .probability = 1 };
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
	if (!observe(start_op, false) || !observe(start_range, true)) {
		eeg_notice(
			EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TORCH,
			"this version lays its observers out in another way");
		return;
	}
	eeg_notice(EEG_NOTICE_HOOKED, EEG_SUBJECT_TORCH, "");
	if (torch.count_inputs)
		torch.shapes_observer = observe_shapes(EARLY_SHARE);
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
	torch.count_inputs =
		eeg_find_export(image, "_ZNK2at14RecordFunction10num_inputsEv");
	if (torch.remove && torch.list && torch.name_of)
		torch.add =
			eeg_find_export(image, "_ZN2at17addGlobalCallbackENS_"
					       "22RecordFunctionCallbackE");
	if (!torch.add)
		eeg_notice(EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TORCH,
			   "this version lacks the observers of PyTorch 1.12 "
			   "and later");
}
