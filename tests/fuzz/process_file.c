/* SPDX-License-Identifier: Apache-2.0 */
/* One or two process files; a second starts at the next magic. */

#include <string.h>

#include "tests/fuzz/trace_file.h"
#include "tools/top/snapshot.h"

static void follow(int fd)
{
	char *path = eeg_format("/proc/self/fd/%d", fd);
	struct eeg_follower follower = { .paths = &path,
					 .path_count = 1,
					 .wants_history = true };
	struct eeg_snapshot snapshot = { 0 };

	for (int look = 0; look < 2; look++)
		eeg_snapshot_of_news(&snapshot, &follower);
	eeg_snapshot_free(&snapshot);
	eeg_follower_free(&follower);
	eeg_inputs_leave_thread();
	free(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const uint8_t *second =
		size ? memmem(bytes + 1, size - 1, "\211EEG", 4) : NULL;
	size_t first_size = second ? (size_t)(second - bytes) : size;
	eeg_inputs inputs = { 0 };

	add_input(&inputs, file_of(bytes, first_size));
	follow(inputs.items->file.fd);
	if (second)
		add_input(&inputs, file_of(second, size - first_size));
	read_inputs(&inputs, true);
	return 0;
}
