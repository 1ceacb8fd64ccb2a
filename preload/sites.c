/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sites.h"

#include <string.h>

#include "format/calls.h"
#include "format/checksum.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/rules.h"
#include "preload/script.h"
#include "preload/title.h"

/* A frame reads its frame pointer, CFA and return address at most. */
#define MAX_STEPS (EEG_STACK_MAX + 16)
#define MAX_CHECKS (3 * MAX_STEPS + 2)
/* A module number and an address below 2^56. */
#define FRAME_BYTES 11

struct walk {
	struct eeg_writer *writer;
	struct eeg_stack_check *next_check;
	uintptr_t address;
	uintptr_t sp;
	uintptr_t fp;
	uintptr_t fp_slot; /* where fp is, if it has not been read yet */
	bool fp_lost;
	bool settled;
	bool in_interpreter;
	bool in_signal_handler;
	unsigned depth;
	struct eeg_interrupted_frame *frames; /* NULL: they go in the writer */
};

static struct eeg_table sites = { .value_words = 1 };
/* Those whose stacks pass through the interpreter. */
static struct eeg_table admitted = { .value_words = 1 };

const struct eeg_interpreter *eeg_interpreter;

void eeg_sites_disinherit(void)
{
	sites = admitted = (struct eeg_table){ .value_words = 1 };
}

void eeg_script_admit_site(uint32_t site, unsigned call)
{
	static const uint8_t kinds[EEG_CALL_IDS] = {
#define CALL(id, name, kind, ...) [id] = EEG_KIND_##kind,
#define CALL_SHOWN_AS CALL
#define ALIAS(...)
#include "format/calls/all.def"
	};

	/* An interpreter copies and makes locks while its frames are half
	 * built. */
	if (kinds[call] != EEG_KIND_COPY && kinds[call] != EEG_KIND_INIT)
		eeg_table_put(&admitted, site, 1);
}

bool eeg_script_is_admitted(uint32_t site)
{
	return eeg_table_find(&admitted, site);
}

static uintptr_t *page_memory(struct eeg_writer *writer, uintptr_t address)
{
	return &writer->readable_pages[address / EEG_PAGE %
				       EEG_COUNT_OF(writer->readable_pages)];
}

/* Unwind tables can be wrong, so a page is tried before its first use. */
static bool read_slot(struct walk *walk, uintptr_t slot, uintptr_t *value)
{
	uintptr_t *known = page_memory(walk->writer, slot);

	if (slot % sizeof(*value) || slot < EEG_PAGE)
		return false;
	if (*known != slot / EEG_PAGE) {
		if (!eeg_is_readable(slot))
			return false;
		*known = slot / EEG_PAGE;
	}
	*value = *(const uintptr_t *)slot;
	*walk->next_check++ =
		(struct eeg_stack_check){ (const uintptr_t *)slot, *value };
	return true;
}

static bool locate(struct walk *walk, unsigned base, int32_t offset,
		   uintptr_t cfa, uintptr_t *address)
{
	/* The frame pointer is checked only where something depends on it. */
	if (base == EEG_BASE_FP) {
		if (walk->fp_lost ||
		    (walk->fp_slot &&
		     !read_slot(walk, walk->fp_slot, &walk->fp)))
			return false;
		walk->fp_slot = 0;
	}
	*address = base == EEG_BASE_SP ? walk->sp :
		   base == EEG_BASE_FP ? walk->fp :
					 cfa;
	*address += (uintptr_t)(intptr_t)offset;
	return base != EEG_BASE_NONE;
}

static bool step(struct walk *walk, const struct eeg_rule *rule)
{
	uintptr_t cfa, slot, next;

	if (!locate(walk, rule->cfa_base, rule->cfa_offset, 0, &cfa) ||
	    ((rule->flags & EEG_RULE_CFA_INDIRECT) &&
	     !read_slot(walk, cfa, &cfa)) ||
	    (cfa <= walk->sp && !(rule->flags & EEG_RULE_SIGNAL)) ||
	    !locate(walk, rule->return_base, rule->return_offset, cfa, &slot) ||
	    !read_slot(walk, slot, &next))
		return false;
	if (rule->fp_base != EEG_BASE_SAME) {
		walk->fp_lost = !locate(walk, rule->fp_base, rule->fp_offset,
					cfa, &slot);
		walk->fp_slot = slot;
	}
	walk->sp = cfa;
	/* A return address may already belong to the next line or function. */
	walk->address = rule->flags & EEG_RULE_SIGNAL ?
				next :
				eeg_true_return(next) - 1;
	return true;
}

static struct eeg_frame frame_at(uintptr_t address, const struct eeg_rule *rule)
{
	return (struct eeg_frame){
		.module = rule->module,
		.offset =
			rule->module ? rule->offset : address & UINT64_MAX >> 8,
	};
}

static void add_frame(struct walk *walk, const struct eeg_rule *rule)
{
	if (walk->frames)
		walk->frames[walk->depth++] = (struct eeg_interrupted_frame){
			frame_at(walk->address, rule), walk->address, walk->sp
		};
	else
		walk->writer->frames[walk->depth++] =
			frame_at(walk->address, rule);
}

static enum eeg_stack_end unwind(struct walk *walk)
{
	const struct eeg_interpreter *interpreter = eeg_load(&eeg_interpreter);

	for (int i = 0; i < MAX_STEPS && walk->depth < EEG_STACK_MAX; i++) {
		struct eeg_rule rule;

		walk->in_interpreter |= interpreter &&
					walk->address >= interpreter->start &&
					walk->address < interpreter->end;
		if (walk->address == UINTPTR_MAX)
			return EEG_STACK_WHOLE;
		eeg_rule_for(walk->writer, walk->address, &rule);
		walk->in_signal_handler |= rule.flags & EEG_RULE_SIGNAL;
		if (!(rule.flags & EEG_RULE_RECORDER))
			add_frame(walk, &rule);
		if (rule.flags & EEG_RULE_OUTERMOST)
			return EEG_STACK_WHOLE;
		walk->settled = !(rule.flags & EEG_RULE_UNSETTLED);
		if (!step(walk, &rule))
			break;
	}
	return EEG_STACK_CUT;
}

/* Finds or defines the site whose stack is in writer->frames. */
static uint32_t intern(struct eeg_writer *writer, unsigned call,
		       enum eeg_stack_end end, unsigned depth)
{
	uint64_t key = eeg_checksum_more(call << 8 | end, writer->frames,
					 depth * sizeof(struct eeg_frame)) |
		       2;
	const uint64_t *known = eeg_table_find(&sites, key);
	uint64_t site;
	uint8_t *out;

	if (known)
		return (uint32_t)*known;
	/* A process that has taken a new role soon runs new code. */
	eeg_note_title(writer);
	eeg_modules_record_with(writer);
	for (unsigned i = 0; i < depth; i++)
		eeg_module_record(writer, writer->frames[i].module);
	if (!eeg_writer_reserve_kept(writer, EEG_BLOCK_DEFINITIONS,
				     EEG_CONTROL_OVERHEAD + 4 * EEG_VARINT_MAX +
					     depth * FRAME_BYTES))
		return eeg_bare_site(call);
	site = eeg_new_site_number();
	out = eeg_control_begin(&writer->definitions, EEG_RECORD_SITE);
	out = eeg_put_varint(out, site);
	out = eeg_put_varint(out, call);
	out = eeg_put_varint(out, end);
	out = eeg_put_varint(out, depth);
	for (unsigned i = 0; i < depth; i++) {
		out = eeg_put_varint(out, writer->frames[i].module);
		out = eeg_put_varint(out, writer->frames[i].offset);
	}
	eeg_control_end(&writer->definitions, out);
	eeg_table_add(&sites, key, &site);
	return (uint32_t)site;
}

static uint16_t room_for_checks(struct eeg_writer *writer)
{
	if (writer->checks_used + MAX_CHECKS > EEG_MEMO_CHECKS) {
		memset(writer->memo, 0, sizeof(writer->memo));
		writer->checks_used = 0;
	}
	return (uint16_t)writer->checks_used;
}

unsigned eeg_unwind_interrupted(struct eeg_writer *writer,
				struct eeg_registers from,
				struct eeg_interrupted_frame *frames,
				enum eeg_stack_end *end)
{
	struct walk walk = { .writer = writer,
			     .next_check =
				     writer->checks + room_for_checks(writer),
			     .address = from.pc,
			     .sp = from.sp,
			     .fp = from.fp,
			     .frames = frames };

	/* Between calls, unwind tables are wrong more often, and stacks come
	 * and go. */
	memset(writer->readable_pages, 0, sizeof(writer->readable_pages));
	*end = unwind(&walk);
	return walk.depth;
}

uint32_t eeg_site_unwind(struct eeg_writer *writer, unsigned call,
			 const struct eeg_name *name, const uintptr_t *frame)
{
	struct walk walk = {
		.writer = writer,
		.address = eeg_true_return(frame[1]) - 1,
		.sp = EEG_STACK_ABOVE(frame),
		.fp_slot = (uintptr_t)frame,
		.settled = true,
	};
	struct eeg_memo_way way = { .key = eeg_memo_key(call, name, frame) };
	struct eeg_memo_way *set = eeg_memo_set(writer, way.key, frame);
	uint64_t began_ticks = eeg_overhead_begin();
	enum eeg_stack_end end;

	way.first_check = room_for_checks(writer);
	walk.next_check = writer->checks + way.first_check;
	*walk.next_check++ = (struct eeg_stack_check){ frame + 1, frame[1] };
	*page_memory(writer, (uintptr_t)frame) = (uintptr_t)frame / EEG_PAGE;
	end = unwind(&walk);
	writer->frames_unwound = (uint16_t)walk.depth;
	way.site = intern(writer, call, end, walk.depth);
	if (name)
		way.site = eeg_named_site(writer, way.site, name);
	if (walk.in_interpreter && !walk.in_signal_handler)
		eeg_script_admit_site(way.site, call);
	eeg_overhead_add_up(began_ticks);
	if (!walk.settled)
		return way.site;
	way.checks =
		(uint16_t)(walk.next_check - writer->checks - way.first_check);
	*walk.next_check =
		(struct eeg_stack_check){ (const uintptr_t *)walk.next_check,
					  0 };
	writer->checks_used += way.checks + 1;
	for (int i = EEG_MEMO_WAYS - 1; i; i--)
		set[i] = set[i - 1];
	set[0] = way;
	return way.site;
}

uint32_t eeg_site_at(struct eeg_writer *writer, unsigned call,
		     uintptr_t address)
{
	struct eeg_rule rule;

	eeg_rule_for(writer, address, &rule);
	writer->frames[0] = frame_at(address, &rule);
	return intern(writer, call, EEG_STACK_CALLER_ONLY, 1);
}

uint32_t eeg_site_without_stack(struct eeg_writer *writer, unsigned call)
{
	return intern(writer, call, EEG_STACK_WHOLE, 0);
}
