/* SPDX-License-Identifier: Apache-2.0 */
/* One or two process files; a second starts at the next magic. */

#include <string.h>

#include "tests/fuzz/trace_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const uint8_t *second =
		size ? memmem(bytes + 1, size - 1, "\211EEG", 4) : NULL;
	size_t first_size = second ? (size_t)(second - bytes) : size;
	eeg_inputs inputs = { 0 };

	add_input(&inputs, file_of(bytes, first_size));
	if (second)
		add_input(&inputs, file_of(second, size - first_size));
	read_inputs(&inputs, true);
	return 0;
}
