/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Unwinds with the very libunwind that a tracer loads. Its locks then pass the
 * hooks, and an interposer that unwinds there takes the same lock again.
 */
// build: -lunwind-generic -lunwind
#include <libunwind.h>

#include "tests/programs/helpers.h"

static void *count_frames(void *unused)
{
	unw_context_t context;
	unw_cursor_t cursor;
	int frames = 0;

	CHECK(!unw_getcontext(&context) && !unw_init_local(&cursor, &context));
	while (unw_step(&cursor) > 0)
		frames++;
	CHECK(frames >= 2);
	work();
	return unused;
}

int main(void)
{
	count_frames(NULL);
	run_in_thread(count_frames, NULL);
	puts("unwound twice");
	return 0;
}
