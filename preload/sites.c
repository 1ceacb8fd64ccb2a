/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sites.h"

#include <string.h>

#include "format/calls.h"
#include "format/checksum.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/runtime.h"
#include "preload/title.h"
#include "preload/unwind.h"

/* A module number and an address below 2^56. */
#define FRAME_BYTES 11

static struct eeg_table sites = { .value_words = 1 };
/* Those whose stacks pass through the interpreter. */
static struct eeg_table admitted = { .value_words = 1 };

void eeg_sites_disinherit(void)
{
	eeg_table_forget(&sites);
	eeg_table_forget(&admitted);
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

uint32_t eeg_site_unwind(struct eeg_writer *writer, unsigned call,
			 const struct eeg_name *name, const uintptr_t *frame)
{
	struct eeg_unwinding walk;
	struct eeg_memo_way way = { .key = eeg_memo_key(call, name, frame) };
	struct eeg_memo_way *set = eeg_memo_set(writer, way.key, frame);
	uint64_t began_ticks = eeg_overhead_begin();
	enum eeg_stack_end end;

	end = eeg_unwind_call(&walk, writer, frame);
	writer->frames_unwound = (uint16_t)walk.depth;
	way.site = intern(writer, call, end, walk.depth);
	if (name)
		way.site = eeg_named_site(writer, way.site, name);
	if (walk.in_interpreter && !walk.in_signal_handler)
		eeg_script_admit_site(way.site, call);
	eeg_overhead_add_up(began_ticks);
	if (!walk.settled)
		return way.site;
	way.first_check = (uint16_t)writer->checks_used;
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
	writer->frames[0] = eeg_frame_at(address, &rule);
	return intern(writer, call, EEG_STACK_CALLER_ONLY, 1);
}

uint32_t eeg_site_without_stack(struct eeg_writer *writer, unsigned call)
{
	return intern(writer, call, EEG_STACK_WHOLE, 0);
}
