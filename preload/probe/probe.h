/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Probes: functions that are traced by patching their entry (EEG_PROBE).
 *
 * The patch leads to an entry routine, which saves the integer registers and
 * tries the quick function. If that declines, it saves all other registers and
 * calls the full one. The probed function is then called from a return stub
 * (preload/arch.h), on the stack as its caller left it. The exit is alike.
 *
 * `frame` is as a hook's. On entry, frame[-1] is the probe.
 */
#ifndef EEG_PRELOAD_PROBE_PROBE_H
#define EEG_PRELOAD_PROBE_PROBE_H

#include "preload/spans.h"

/* A family that EEG_DISABLE does not name. */
#define EEG_FAMILY_PROBE (1U << 30)

enum eeg_probe_role {
	EEG_PROBE_TRACE,
	/* The rest are placed to keep traced functions right. */
	EEG_PROBE_CATCH,
	EEG_PROBE_JUMP,
	EEG_PROBE_NEEDS_CALLER,
};

struct eeg_probe {
	uintptr_t code; /* the assembly expects it first */
	enum eeg_probe_role role;
	struct eeg_name name;
};

/* What an entry function returns, unless it is a return stub's address. */
#define EEG_PROBE_DECLINED 0
#define EEG_PROBE_AS_IT_IS 1

uintptr_t eeg_probe_enter_quickly(uintptr_t *frame);
uintptr_t eeg_probe_enter(uintptr_t *frame);
bool eeg_probe_leave_quickly(const uintptr_t *frame);
void eeg_probe_leave(const uintptr_t *frame);

/* EEG_PROBE_AS_IT_IS after a tail call; EEG_PROBE_DECLINED if none is left. */
EEG_INLINE uintptr_t eeg_return_stub_for(uintptr_t address)
{
	size_t home = eeg_scramble(address) >> (64 - EEG_RETURN_STUB_BITS);

	if (eeg_is_return_stub(address))
		return EEG_PROBE_AS_IT_IS;
	for (size_t i = home; address && i < home + 256; i++) {
		uintptr_t *entry = &eeg_return_addresses[i % EEG_RETURN_STUBS];

		if (unlikely(!eeg_load(entry)))
			eeg_replace(entry, 0, address);
		if (likely(eeg_load(entry) == address))
			return (uintptr_t)
				eeg_arch_return_stubs[i % EEG_RETURN_STUBS];
	}
	return EEG_PROBE_DECLINED;
}

/*
 * The recorder's own calls are never traced. A function of ours that calls the
 * program's code is marked with this.
 */
#define EEG_CALLS_PROGRAM \
	__attribute__((section("eeg_calls_program"), noinline))

/* From a constructor, and then whenever the loader initialises a library. */
void eeg_probes_start(void);
void eeg_probes_attach(void);

#endif
