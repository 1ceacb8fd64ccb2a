/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A merged file, read and then merged again. Mutations are made to sections
 * before they are compressed, or hardly any would reach the parsers.
 */
#include <string.h>

#include "tests/fuzz/trace_file.h"
#include "tools/trace/section.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room,
			       unsigned seed);

static bool find_section(const uint8_t *bytes, size_t size, unsigned index,
			 struct eeg_block *block)
{
	block->offset = sizeof(struct eeg_merged_header);
	while (block->offset + sizeof(block->section) <= size) {
		uint64_t end;

		memcpy(&block->section, bytes + block->offset,
		       sizeof(block->section));
		end = block->offset + sizeof(block->section) +
		      block->section.stored_size;
		if (!eeg_section_is_sound(&block->section) || end > size)
			return false;
		if (!index--)
			return true;
		block->offset = end;
	}
	return false;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room,
			       unsigned seed)
{
	static uint8_t raw[EEG_SECTION_MAX];
	static struct eeg_unpacker unpacker;
	static struct eeg_packer packer;
	int in = file_of(bytes, size), out;
	struct eeg_block block;
	bool found = find_section(bytes, size, seed % 24, &block) &&
		     eeg_section_read(&unpacker, in, &block, raw);
	size_t rest;

	close(in);
	if (!found)
		return LLVMFuzzerMutate(bytes, size, room);
	rest = block.offset + sizeof(block.section) + block.section.stored_size;
	block.section.raw_size = (uint32_t)LLVMFuzzerMutate(
		raw, block.section.raw_size,
		EEG_MIN(block.section.raw_size + 64, sizeof(raw) / 2));
	out = file_of(bytes, block.offset);
	if (eeg_section_write(&packer, out, &block.section, raw) &&
	    eeg_write_all(out, bytes + rest, size - rest))
		size = eeg_read_at(out, bytes, room, 0);
	close(out);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	for (int merge_again = 0; merge_again < 2; merge_again++) {
		eeg_inputs inputs = { 0 };

		add_input(&inputs, file_of(bytes, size));
		read_inputs(&inputs, merge_again);
	}
	return 0;
}
