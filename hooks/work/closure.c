/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/work/closure.h"

#include "preload/arena.h"

/* std::_Manager_operation. */
enum {
	CLONE = 2,
	DESTROY = 3,
};

static struct eeg_pool closures = { .item_size = sizeof(struct eeg_closure),
				    .capacity = 1 << 16 };

static bool manage(void *target, const void *source, int operation)
{
	struct eeg_closure *closure = eeg_closure_in(source);

	if (operation == CLONE) {
		eeg_add(&closure->copies, 1);
		*(struct eeg_closure **)target = closure;
	} else if (operation != DESTROY) {
		return closure->inner.manage(target, closure->inner.storage,
					     operation);
	} else if (eeg_add(&closure->copies, -1) == 1) {
		closure->inner.manage(closure->inner.storage,
				      closure->inner.storage, DESTROY);
		eeg_pool_give(&closures, closure->number);
	}
	return false;
}

struct eeg_closure *eeg_enclose(struct eeg_std_function *function,
				void (*invoke)(const void *storage))
{
	uint32_t number = function->manage ? eeg_pool_take(&closures) : 0;
	struct eeg_closure *closure = eeg_pool_item(&closures, number);

	if (!closure)
		return NULL;
	/* libstdc++ itself moves one by copying its bytes. */
	*closure = (struct eeg_closure){ .number = number,
					 .copies = 1,
					 .inner = *function };
	*function = (struct eeg_std_function){ { closure }, manage, invoke };
	return closure;
}
