/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/rings.h"

#include "hooks/libraries.h"
#include "preload/held.h"
#include "preload/sampler.h"

/* This is the one wait that a CPU timer can interrupt. */
void eeg_begin_ring_wait(struct eeg_ring_wait *wait, const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_FILE);

	if (writer)
		eeg_before_blocking(writer);
	wait->is_recorded =
		writer && eeg_call_begin(&wait->call, writer,
					 EEG_CALL_io_uring_enter, 0, frame);
	wait->timer_left_ns = eeg_sampler_hold();
}

void eeg_end_ring_wait(const struct eeg_ring_wait *wait, int64_t result)
{
	struct eeg_outcome outcome;

	eeg_sampler_resume(wait->timer_left_ns);
	if (!wait->is_recorded)
		return;
	outcome = eeg_call_outcome(&wait->call);
	outcome.result = result == -ETIME ? -ETIMEDOUT : result;
	eeg_call_end_if_long(&wait->call, &outcome);
}

#if EEG_ARCH_PATCHES
static uint64_t wait_in_library(const struct eeg_binding *binding,
				struct eeg_arguments *arguments,
				const uintptr_t *frame)
{
	struct eeg_ring_wait wait;
	uint64_t ret;

	eeg_begin_ring_wait(&wait, frame);
	ret = eeg_call_real(binding, arguments);
	eeg_end_ring_wait(&wait, (int)ret);
	return ret;
}

void eeg_liburing_examine(const struct eeg_elf_image *image, const char *path)
{
	static const struct eeg_wrap waits[] = {
		{ "__io_uring_get_cqe", wait_in_library, .words = 5 },
		{ "io_uring_enter*", wait_in_library, .words = 6 },
		{ "io_uring_submit_and_wait*", wait_in_library, .words = 6 },
		{ "io_uring_wait_cqe*", wait_in_library, .words = 6 },
	};

	(void)path;
	eeg_wrap_library(image, "io_uring's waits", waits, EEG_COUNT_OF(waits));
}
#endif
