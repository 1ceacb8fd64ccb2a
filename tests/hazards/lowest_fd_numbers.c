/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Restarts itself with only 0, 1 and 2 open and expects new descriptors to be
 * 3, 4, 5 and so on. An interposer's trace file, or its unwinder's pipe, takes
 * those numbers.
 */
#include "tests/programs/helpers.h"

int main(int argc, char **argv)
{
	if (argc == 1) {
		closefrom(3);
		execl("/proc/self/exe", argv[0], "again", (char *)NULL);
		CHECK(!"exec failed");
	}
	for (int expected = 3; expected < 12; expected++) {
		work();
		CHECK(socket(AF_UNIX, SOCK_STREAM, 0) == expected);
	}
	puts("descriptors 3 to 11 came in order");
	return 0;
}
