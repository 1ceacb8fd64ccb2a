/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/samples.h"

#include "format/checksum.h"
#include "preload/call.h"
#include "preload/lease.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/runtime.h"
#include "preload/silences.h"
#include "preload/sites.h"
#include "preload/unwind.h"
#include "preload/window.h"

/* Definitions are never overwritten, and calls need room for theirs. So past
 * each eighth of the file, new stacks are cut shorter. */
#define SHARE_DIVISOR 8
#define NODE_BYTES 16
#define NODES_MAX 100000
#define SHORT_DEPTH 3

struct stack {
	struct eeg_frame frames[EEG_STACK_MAX];
	unsigned depth;
	enum eeg_stack_end end;
};

static struct tree {
	uint32_t generation;
	uint32_t count;
	struct eeg_table nodes; /* by caller and frame */
	struct eeg_table sites; /* by whole stack */
} tree_of_process = { .nodes.value_words = 1, .sites.value_words = 1 };

/* A forked child must define its own, though its first threads may race. */
static struct tree *own_tree(void)
{
	static uint32_t claimed;
	struct tree *tree = &tree_of_process;
	uint32_t old = eeg_load(&claimed);

	if (old != eeg_gate.generation &&
	    eeg_replace(&claimed, old, eeg_gate.generation)) {
		tree->count = 0;
		eeg_table_forget(&tree->nodes);
		eeg_table_forget(&tree->sites);
		eeg_store(&tree->generation, eeg_gate.generation);
	}
	return eeg_load(&tree->generation) == eeg_gate.generation ? tree : NULL;
}

static void add(struct stack *stack, struct eeg_frame frame)
{
	if (stack->depth < EEG_STACK_MAX)
		stack->frames[stack->depth++] = frame;
	else
		stack->end = EEG_STACK_CUT;
}

/*
 * A script's frames take the place of the interpreter's native frame that runs
 * them, and its others are left out:
 *
 *   native   sort_key  eval   call  qsort  call  eval        main
 *   sample   sort_key  cmp.py       qsort        f.py g.py   main
 */
static void find_stack(struct eeg_writer *writer, const ucontext_t *context,
		       struct stack *stack)
{
	const struct eeg_runtime *interpreter = eeg_load(&eeg_interpreter);
	struct eeg_interrupted_frame native[EEG_STACK_MAX];
	struct eeg_script_frame script[EEG_SCRIPT_DEPTH];
	uintptr_t hosts[EEG_SCRIPT_DEPTH];
	unsigned depth = eeg_unwind_interrupted(writer, context, native,
						&stack->end),
		 next = 0,
		 count = interpreter ?
				 interpreter->walk_interrupted(
					 script, hosts, EEG_SCRIPT_DEPTH) :
				 0;

	stack->depth = 0;
	for (unsigned i = 0; i <= depth; i++) {
		if (i < depth &&
		    (!count || native[i].address < interpreter->start ||
		     native[i].address >= interpreter->end)) {
			add(stack, native[i].place);
			continue;
		}
		for (; next < count &&
		       (i + 1 >= depth || hosts[next] < native[i + 1].sp);
		     next++)
			add(stack,
			    (struct eeg_frame){
				    EEG_SCRIPT_MODULE_NUMBER,
				    eeg_script_frame_number(writer, interpreter,
							    &script[next]) });
		if (next == EEG_SCRIPT_DEPTH) {
			stack->end = EEG_STACK_CUT;
			return;
		}
	}
}

/* 0 if there is no room for it. */
static uint64_t node_of(struct eeg_writer *writer, struct tree *tree,
			uint64_t caller, const struct eeg_frame *frame)
{
	uint64_t key = eeg_checksum_more(caller, frame, sizeof(*frame)) | 2,
		 node = eeg_table_get(&tree->nodes, key);
	uint8_t *out;

	if (node)
		return node;
	eeg_module_record(writer, frame->module);
	out = eeg_definition_begin(writer, EEG_RECORD_STACK_NODE, 0);
	if (!out)
		return 0;
	node = eeg_add(&tree->count, 1) + 1;
	out = eeg_put_varint(out, node);
	out = eeg_put_varint(out, caller);
	out = eeg_put_varint(out, frame->module);
	eeg_control_end(&writer->definitions,
			eeg_put_varint(out, frame->offset));
	eeg_table_add(&tree->nodes, key, &node);
	return node;
}

static uint64_t key_of(const struct stack *stack)
{
	return eeg_checksum_more(stack->end, stack->frames,
				 stack->depth * sizeof(*stack->frames)) |
	       2;
}

static uint32_t site_of(struct eeg_writer *writer, struct stack *stack)
{
	uint64_t room = eeg_smaller(eeg_settings.max_size / SHARE_DIVISOR /
					    NODE_BYTES,
				    NODES_MAX),
		 site, node = 0;
	struct tree *tree = own_tree();
	uint8_t *out;

	site = tree ? eeg_table_get(&tree->sites, key_of(stack)) :
		      eeg_bare_site(EEG_CALL_sample);
	if (!site && eeg_load(&tree->count) > room &&
	    stack->depth > SHORT_DEPTH) {
		stack->depth = SHORT_DEPTH;
		stack->end = EEG_STACK_CUT;
		site = eeg_table_get(&tree->sites, key_of(stack));
	}
	if (site)
		return (uint32_t)site;
	eeg_modules_record_with(writer);
	for (unsigned i = stack->depth;
	     i-- && eeg_load(&tree->count) < 2 * room;)
		if (!(node = node_of(writer, tree, node, &stack->frames[i])))
			break;
	out = node && eeg_load(&tree->count) < 2 * room ?
		      eeg_definition_begin(writer, EEG_RECORD_NODE_SITE, 0) :
		      NULL;
	if (!out) {
		eeg_process_remark(stack->depth ? EEG_REMARK_STACKS_FULL : 0);
		return eeg_bare_site(EEG_CALL_sample);
	}
	site = eeg_new_site_number();
	out = eeg_put_varint(out, site);
	out = eeg_put_varint(out, EEG_CALL_sample);
	out = eeg_put_varint(out, stack->end);
	eeg_control_end(&writer->definitions, eeg_put_varint(out, node));
	eeg_table_add(&tree->sites, key_of(stack), &site);
	return (uint32_t)site;
}

/* The CPU time since the thread's last sample. The timer fires only on the
 * kernel's tick, which may be longer than its period. */
static uint64_t weight_of(uint64_t cpu_ns)
{
	static __thread uint64_t last_ns;
	uint64_t ns = cpu_ns - last_ns;

	last_ns = cpu_ns ? cpu_ns : last_ns + EEG_SAMPLE_PERIOD_NS;
	return ns == cpu_ns || ns > 4 * (uint64_t)EEG_SAMPLE_PERIOD_NS ?
		       EEG_SAMPLE_PERIOD_NS :
		       ns;
}

void eeg_record_sample(const ucontext_t *context)
{
	struct eeg_writer *writer;
	uint64_t ticks, weight, began_ticks;
	struct stack stack;
	uint32_t site;

	if (eeg_thread.inside || eeg_load(&eeg_gate.phase) != EEG_PHASE_RUNNING)
		return;
	if (eeg_load(&eeg_header.stop_reason) || !eeg_lease_left_ns()) {
		eeg_sampler_stop(NULL);
		return;
	}
	ticks = eeg_ticks();
	if (!eeg_window_is_open() || eeg_window_is_over() ||
	    !(writer = eeg_writer_for_samples()))
		return;
	writer->busy = eeg_arch_stack_pointer();
	weight = weight_of(eeg_account_for_silence(writer, ticks));
	began_ticks = eeg_ticks();
	find_stack(writer, context, &stack);
	site = site_of(writer, &stack);
	eeg_mark(writer, site, weight, ticks, &(struct eeg_outcome){ 0 });
	eeg_overhead_add_up(began_ticks);
	eeg_writer_put(writer);
}
