/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/runtime.h"

#include "preload/sites.h"

static struct numbers {
	struct eeg_table frames, stacks, sites;
	uint32_t frame_count, stack_count;
} known = {
	{ .value_words = 1 }, { .value_words = 1 }, { .value_words = 1 }, 0, 0
};

void eeg_script_disinherit(void)
{
	eeg_table_forget(&known.frames);
	eeg_table_forget(&known.stacks);
	eeg_table_forget(&known.sites);
	known.frame_count = known.stack_count = 0;
}

uint64_t eeg_script_frame_number(struct eeg_writer *writer,
				 const struct eeg_runtime *runtime,
				 const struct eeg_script_frame *frame)
{
	uint64_t key = eeg_mix(frame->identity, frame->position) | 2,
		 number = eeg_table_get(&known.frames, key);
	struct eeg_script_line line;
	uint32_t function, file;
	uint8_t *out;

	if (number)
		return number;
	runtime->describe(frame, writer->script_text, &line);
	function = eeg_name_number(writer, &line.function);
	file = eeg_name_number(writer, &line.file);
	out = eeg_definition_begin(writer, EEG_RECORD_SCRIPT_FRAME, 0);
	if (!out)
		return 0;
	number = eeg_add(&known.frame_count, 1) + 1;
	out = eeg_put_varint(out, number);
	out = eeg_put_varint(out, function);
	out = eeg_put_varint(out, file);
	out = eeg_put_varint(out, line.line);
	eeg_control_end(&writer->definitions,
			eeg_put_varint(out, runtime->language));
	eeg_table_add(&known.frames, key, &number);
	return number;
}

static uint32_t define_stack(struct eeg_writer *writer,
			     const struct eeg_runtime *runtime, uint64_t key,
			     unsigned depth)
{
	struct eeg_script_frame *frames = writer->script_frames;
	uint64_t number;
	uint8_t *out;

	for (unsigned i = 0; i < depth; i++) {
		frames[i].identity =
			eeg_script_frame_number(writer, runtime, &frames[i]);
		if (!frames[i].identity)
			return 0;
	}
	out = eeg_definition_begin(writer, EEG_RECORD_SCRIPT_STACK,
				   depth * (sizeof(uint32_t) + 1));
	if (!out)
		return 0;
	number = eeg_add(&known.stack_count, 1) + 1;
	out = eeg_put_varint(out, number);
	out = eeg_put_varint(out, depth == EEG_SCRIPT_DEPTH ? EEG_STACK_CUT :
							      EEG_STACK_WHOLE);
	out = eeg_put_varint(out, depth);
	for (unsigned i = 0; i < depth; i++)
		out = eeg_put_varint(out, frames[i].identity);
	eeg_control_end(&writer->definitions, out);
	eeg_table_add(&known.stacks, key, &number);
	return (uint32_t)number;
}

uint32_t eeg_script_stack_of(struct eeg_writer *writer,
			     const struct eeg_runtime *runtime, unsigned depth)
{
	const struct eeg_script_frame *frames = writer->script_frames;
	uint64_t key = 0, number;

	if (!depth)
		return 0;
	for (unsigned i = 0; i < depth; i++)
		key = eeg_mix(key,
			      eeg_mix(frames[i].identity, frames[i].position));
	number = eeg_table_get(&known.stacks, key | 2);
	return likely(number) ? (uint32_t)number :
				define_stack(writer, runtime, key | 2, depth);
}

uint32_t eeg_script_stack(struct eeg_writer *writer)
{
	const struct eeg_runtime *runtime = eeg_load(&eeg_interpreter);

	return runtime ?
		       eeg_script_stack_of(writer, runtime,
					   runtime->walk(writer->script_frames,
							 EEG_SCRIPT_DEPTH)) :
		       0;
}

static uint32_t define_site(struct eeg_writer *writer, uint64_t key,
			    uint32_t base, uint32_t stack)
{
	uint8_t *out = stack ? eeg_definition_begin(writer,
						    EEG_RECORD_SCRIPT_SITE, 0) :
			       NULL;
	uint64_t site = out ? eeg_new_site_number() : base;

	if (out) {
		out = eeg_put_varint(out, site);
		out = eeg_put_varint(out, base);
		eeg_control_end(&writer->definitions,
				eeg_put_varint(out, stack));
	}
	eeg_table_add(&known.sites, key, &site);
	return (uint32_t)site;
}

uint32_t eeg_site_with_script(struct eeg_writer *writer, uint32_t site)
{
	uint32_t stack =
		eeg_script_is_admitted(site) ? eeg_script_stack(writer) : 0;
	uint64_t key = (uint64_t)stack << 32 | site, number;

	if (!stack)
		return site;
	number = eeg_table_get(&known.sites, key);
	return likely(number) ? (uint32_t)number :
				define_site(writer, key, site, stack);
}

uint32_t eeg_script_site(struct eeg_writer *writer, unsigned call,
			 const struct eeg_name *name, uint32_t stack)
{
	uint64_t key = eeg_mix(name ? name->hash : 0,
			       (uint64_t)stack << 32 | call) |
		       2,
		 number = eeg_table_get(&known.sites, key);

	if (likely(number))
		return (uint32_t)number;
	number = eeg_site_without_stack(writer, call);
	return define_site(
		writer, key,
		name ? eeg_named_site(writer, (uint32_t)number, name) :
		       (uint32_t)number,
		stack);
}
