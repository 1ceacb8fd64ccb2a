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

#include "preload/names.h"
#include "preload/table.h"

/* In these, the writer is busy, and `name` may be NULL. */
uint32_t eeg_site_unwind(struct eeg_writer *writer, unsigned call,
			 const struct eeg_name *name, const uintptr_t *frame);

EEG_INLINE uint64_t eeg_memo_key(unsigned call, const struct eeg_name *name,
				 const uintptr_t *frame)
{
	return (uintptr_t)frame ^ (uint64_t)call << 48 ^
	       (name ? name->hash : 0);
}

EEG_INLINE struct eeg_memo_way *
eeg_memo_set(struct eeg_writer *writer, uint64_t key, const uintptr_t *frame)
{
	return writer->memo[eeg_scramble(key + frame[1]) >>
			    (64 - EEG_MEMO_SET_BITS)];
}

/* 0 if it is not remembered. */
EEG_INLINE uint32_t eeg_site_remembered(struct eeg_writer *writer,
					unsigned call,
					const struct eeg_name *name,
					const uintptr_t *frame)
{
	uint64_t key = eeg_memo_key(call, name, frame);
	const struct eeg_memo_way *set = eeg_memo_set(writer, key, frame);

	for (const struct eeg_memo_way *way = set; way < set + EEG_MEMO_WAYS;
	     way++) {
		const struct eeg_stack_check *first, *check;

		if (unlikely(way->key != key))
			continue;
		first = check = writer->checks + way->first_check;
		/* In order: each word vouches that the next can be read. The
		 * check after the last one always fails. */
#pragma GCC unroll 8
		while (likely(*check->slot == check->value))
			check++;
		if (likely(check == first + way->checks))
			return way->site;
	}
	return 0;
}

EEG_INLINE uint32_t eeg_site_of(struct eeg_writer *writer, unsigned call,
				const struct eeg_name *name,
				const uintptr_t *frame)
{
	uint32_t site = eeg_site_remembered(writer, call, name, frame);

	writer->frames_unwound = 0;
	return likely(site) ? site : eeg_site_unwind(writer, call, name, frame);
}

/* A site whose stack is just this address. */
uint32_t eeg_site_at(struct eeg_writer *writer, unsigned call,
		     uintptr_t address);

/* One that is meant to have none. */
uint32_t eeg_site_without_stack(struct eeg_writer *writer, unsigned call);

/* The site's native stack passes through the interpreter, and no signal. */
void eeg_script_admit_site(uint32_t site, unsigned call);
bool eeg_script_is_admitted(uint32_t site);
void eeg_sites_disinherit(void);

#endif
