/* SPDX-License-Identifier: Apache-2.0 */
/* HotSpot exports its own layout, as tables for its serviceability agent. */
#ifndef EEG_HOOKS_RUNTIMES_JAVA_LAYOUT_H
#define EEG_HOOKS_RUNTIMES_JAVA_LAYOUT_H

#include "preload/elf_image.h"
#include "preload/pages.h"

/* For a row that this release lacks. */
#define EEG_HOTSPOT_NONE (UINTPTR_MAX / 2)

extern struct eeg_hotspot {
#define ROW(name, ...) uintptr_t name;
#include "hooks/runtimes/java/layout.def"
#undef ROW
} eeg_hotspot EEG_HIDDEN;

/* Once the library's initialisers have run. Gives a reason if it cannot. */
const char *eeg_hotspot_read_layout(const struct eeg_elf_image *image);

bool eeg_hotspot_is_read(void);

EEG_INLINE bool eeg_hotspot_has(uintptr_t row)
{
	return row != EEG_HOTSPOT_NONE;
}

/* The value of a row that is static. */
EEG_INLINE uintptr_t eeg_hotspot_static(uintptr_t row)
{
	return eeg_load((const uintptr_t *)row);
}

EEG_INLINE int eeg_java_version(void)
{
	return *(const int *)eeg_hotspot.version;
}

/* Reads a number of its compressed streams, and moves past it. */
uint32_t eeg_hotspot_take_number(struct eeg_pages *pages, uintptr_t *address);

/* Of a Symbol. It is empty if that cannot be read. */
struct eeg_java_text {
	const char *bytes;
	size_t length;
};

struct eeg_java_text eeg_hotspot_text(struct eeg_pages *pages,
				      uintptr_t symbol);

/* The Symbol at that index of a constant pool, or 0. */
uintptr_t eeg_hotspot_symbol(struct eeg_pages *pages, uintptr_t pool,
			     uint32_t index);

#endif
