/* SPDX-License-Identifier: Apache-2.0 */
/* Standing in for a std::function<void()> of libstdc++, to learn when it runs.
 */
#ifndef EEG_HOOKS_WORK_CLOSURE_H
#define EEG_HOOKS_WORK_CLOSURE_H

#include "hooks/work/work.h"

struct eeg_std_function {
	void *storage[2];
	bool (*manage)(void *target, const void *source, int operation);
	void (*invoke)(const void *storage);
};

struct eeg_closure {
	uint32_t link; /* the pool's */
	uint32_t number;
	uint32_t copies;
	struct eeg_std_function inner;
	struct eeg_work work;
	uint64_t hand_off;
};

/*
 * From now on `function` and its copies call `invoke`. NULL if it is empty, or
 * there is no room. The closure lasts as long as they do.
 */
struct eeg_closure *eeg_enclose(struct eeg_std_function *function,
				void (*invoke)(const void *storage));

static inline struct eeg_closure *eeg_closure_in(const void *storage)
{
	return *(struct eeg_closure *const *)storage;
}

/* The closure may be gone afterwards. */
EEG_INLINE void eeg_closure_run(const struct eeg_closure *closure)
{
	closure->inner.invoke(closure->inner.storage);
}

#endif
