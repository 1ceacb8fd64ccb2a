/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A site is a call together with its stack. It is defined once in the file,
 * and each event carries its number.
 *
 * Whole stacks are remembered by the hook's frame. A remembered stack is used
 * only if every word that unwinding it had read still holds the same value,
 * in which case unwinding again would give the same answer.
 */
#ifndef EEG_PRELOAD_SITES_H
#define EEG_PRELOAD_SITES_H

#include "preload/table.h"
#include "preload/writer.h"

uint32_t eeg_site_unwind(struct eeg_writer *writer, unsigned call,
			 const uintptr_t *frame, struct eeg_memo_way *set);

EEG_INLINE uint64_t eeg_memo_key(unsigned call, const uintptr_t *frame)
{
	return (uintptr_t)frame ^ (uint64_t)call << 48;
}

/* The writer is busy. */
EEG_INLINE uint32_t eeg_site_of(struct eeg_writer *writer, unsigned call,
				const uintptr_t *frame)
{
	uint64_t key = eeg_memo_key(call, frame);
	struct eeg_memo_way *set = writer->memo[eeg_scramble(key + frame[1]) >>
						(64 - EEG_MEMO_SET_BITS)];

	for (const struct eeg_memo_way *way = set; way < set + EEG_MEMO_WAYS;
	     way++) {
		const struct eeg_stack_check *check, *end;

		if (way->key != key)
			continue;
		check = writer->checks + way->first_check;
		end = check + way->checks;
		/* In order: each word vouches that the next can be read. */
#pragma GCC unroll 4
		for (; check < end; check++)
			if (unlikely(*check->slot != check->value))
				break;
		if (likely(check == end))
			return way->site;
	}
	return eeg_site_unwind(writer, call, frame, set);
}

/* A site whose stack is just this address. */
uint32_t eeg_site_at(struct eeg_writer *writer, unsigned call,
		     uintptr_t address);

void eeg_sites_disinherit(void);

#endif
