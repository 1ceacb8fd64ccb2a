/* SPDX-License-Identifier: Apache-2.0 */
/* What every hook file starts with. */
#ifndef EEG_HOOKS_HOOK_H
#define EEG_HOOKS_HOOK_H

/* Hooks define the very functions that fortification would wrap. */
#undef _FORTIFY_SOURCE

#include "preload/call.h"
#include "preload/real.h"

/*
 * For calls on a descriptor that may be a socket or a file: a family that is
 * never disabled as a whole.
 */
#define EEG_FAMILY_DESCRIPTOR (1U << 31)

#endif
