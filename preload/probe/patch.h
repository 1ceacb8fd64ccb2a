/* SPDX-License-Identifier: Apache-2.0 */
/* What probes ask of the processor's own code. The caller is inside. */
#ifndef EEG_PRELOAD_PROBE_PATCH_H
#define EEG_PRELOAD_PROBE_PATCH_H

#include "preload/elf_image.h"
#include "preload/probe/probe.h"

/* A detour: the way into the entry routine, and the displaced instructions. */
#define EEG_DETOUR_BYTES 128
/* How far from its function a detour may be. */
#define EEG_DETOUR_REACH (1UL << 30)
#define EEG_PATCH_BYTES 8

struct eeg_patch {
	const char *symbol;
	uintptr_t address;
	size_t size; /* of the function */
	enum eeg_probe_role role;
	uint8_t *detour;
	size_t displaced;
	const char *refusal; /* NULL while nothing speaks against it */
};

/* A probe changes return addresses, which the processor would take for an
 * attack. */
bool eeg_arch_has_shadow_stack(void);

/* Loads capstone; from a constructor. */
bool eeg_arch_start_patching(void);

/* Fills the detour and the probe's ->code, or gives a refusal. */
void eeg_arch_build_detour(struct eeg_patch *patch,
			   const struct eeg_elf_image *image,
			   struct eeg_probe *probe);

/* Refuses those, in order of address, whose displaced bytes code can jump into.
 */
void eeg_arch_check_jumps(struct eeg_patch *patches, size_t count,
			  const struct eeg_elf_image *image);

/* The function's first EEG_PATCH_BYTES are writable. */
void eeg_arch_apply_patch(const struct eeg_patch *patch);

#endif
