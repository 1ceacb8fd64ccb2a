/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/binding.h"

#include "preload/table.h"

struct eeg_binding eeg_bindings[EEG_BINDINGS_MAX] EEG_HIDDEN;

_Static_assert(sizeof(struct eeg_binding) == 64, "the assembly's stride");

static struct eeg_table indexes = { .value_words = 1 };
static uint32_t binding_count;

void *eeg_bind(const struct eeg_binding *binding)
{
	uint64_t key = (eeg_scramble((uintptr_t)binding->real) ^
			(uintptr_t)binding->signature << 2) |
		       2;
	const uint64_t *known = eeg_table_find(&indexes, key);
	uint64_t index;

	if (known && eeg_bindings[*known].real == binding->real &&
	    eeg_bindings[*known].signature == binding->signature) {
		/* The library may have been unloaded, and loaded again. */
		eeg_store(&eeg_bindings[*known].library, binding->library);
		return eeg_arch_stand_ins[*known];
	}
	if (eeg_load(&binding_count) >= EEG_BINDINGS_MAX)
		return binding->real;
	index = eeg_add(&binding_count, 1);
	if (index >= EEG_BINDINGS_MAX)
		return binding->real;
	eeg_bindings[index] = *binding;
	eeg_table_add(&indexes, key, &index);
	return eeg_arch_stand_ins[index];
}

const struct eeg_binding *eeg_binding_at(const void *address)
{
	size_t index =
		EEG_ARCH_PATCHES ?
			((uintptr_t)address - (uintptr_t)eeg_arch_stand_ins) /
				sizeof(*eeg_arch_stand_ins) :
			EEG_BINDINGS_MAX;

	return index < EEG_BINDINGS_MAX && eeg_bindings[index].real ?
		       &eeg_bindings[index] :
		       NULL;
}
