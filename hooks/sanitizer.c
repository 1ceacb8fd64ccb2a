/* SPDX-License-Identifier: Apache-2.0 */
/*
 * AddressSanitizer's shared runtime refuses to start unless it is the first
 * library, because one in front of it could replace malloc(). We do not, and
 * our hooks lead on to its own. So its look at the libraries passes over us.
 * ASAN_OPTIONS and __asan_default_options() stay the program's.
 */
#include "hooks/hook.h"

#include <link.h>
#include <string.h>

#include "preload/elf_image.h"
#include "preload/text.h"

typedef int visitor(struct dl_phdr_info *info, size_t size, void *context);

EEG_DECLARE_REAL(dl_iterate_phdr, "dl_iterate_phdr");

struct look {
	visitor *visit;
	void *context;
};

static int find_sanitizer(struct dl_phdr_info *info, size_t size, void *caller)
{
	struct eeg_elf_image image;

	(void)size;
	if (!strstr(eeg_leaf_of(info->dlpi_name), "asan"))
		return 0;
	eeg_elf_describe(&image, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	return (uintptr_t)caller >= image.start &&
	       (uintptr_t)caller < image.end;
}

static int visit_others(struct dl_phdr_info *info, size_t size, void *context)
{
	const struct look *look = context;
	struct eeg_elf_image image;

	eeg_elf_describe(&image, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	return image.start == (uintptr_t)__ehdr_start ?
		       0 :
		       look->visit(info, size, look->context);
}

static __attribute__((noinline)) int look_early(visitor *visit, void *context,
						uintptr_t caller)
{
	struct look look = { visit, context };

	if (EEG_REAL(dl_iterate_phdr)(find_sanitizer, (void *)caller))
		return EEG_REAL(dl_iterate_phdr)(visit_others, &look);
	return EEG_REAL(dl_iterate_phdr)(visit, context);
}

/* Ends in a jump, since the loader lists the namespace of its caller. */
EEG_EXPORT int dl_iterate_phdr(visitor *visit, void *context)
{
	if (unlikely(!eeg_process_is_constructed))
		return look_early(visit, context, EEG_CALLER());
	return EEG_REAL(dl_iterate_phdr)(visit, context);
}
