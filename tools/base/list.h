/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Growing arrays. A zeroed one is empty. Adding may move the items, and the
 * macros evaluate the list more than once.
 */
#ifndef EEG_TOOLS_BASE_LIST_H
#define EEG_TOOLS_BASE_LIST_H

#include <stdlib.h>

#include "tools/base/memory.h"

#define EEG_LIST(type)        \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

void *eeg_list_grow(void *items, size_t *room, size_t needed, size_t size);

#define eeg_list_reserve(list, more)                                        \
	((list)->count + (more) > (list)->room || !(list)->items ?          \
		 (void)((list)->items =                                     \
				eeg_list_grow((list)->items, &(list)->room, \
					      (list)->count + (more),       \
					      sizeof(*(list)->items))) :    \
		 (void)0)

/* Takes a value, which may be a compound literal. */
#define eeg_list_add(list, ...)                                \
	(eeg_list_reserve(list, 1),                            \
	 (void)((list)->items[(list)->count] = (__VA_ARGS__)), \
	 (void)(list)->count++)

#define eeg_list_last(list) (&(list)->items[(list)->count - 1])

#define eeg_list_free(list)                         \
	(free((list)->items), (list)->items = NULL, \
	 (void)((list)->count = (list)->room = 0))

#define eeg_list_sort(list, compare)                              \
	((list)->count ? qsort((list)->items, (list)->count,      \
			       sizeof(*(list)->items), compare) : \
			 (void)0)

/* The same with a third argument for the comparison. */
#define eeg_list_sort_with(list, compare, context)                             \
	((list)->count ?                                                       \
		 qsort_r((list)->items, (list)->count, sizeof(*(list)->items), \
			 compare, (void *)(context)) :                         \
		 (void)0)

#define eeg_for_each(item, list)                               \
	for (__typeof__(*(list)->items) *item = (list)->items; \
	     item && item < (list)->items + (list)->count; item++)

#endif
