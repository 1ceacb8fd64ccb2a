/* SPDX-License-Identifier: Apache-2.0 */
/* Computes for as many rounds as its argument says, between two writes. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile uint64_t result;

static __attribute__((noinline)) void log_line(const char *line)
{
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		exit(1);
}

static __attribute__((noinline)) uint64_t mix_bits(long rounds)
{
	uint64_t state = 1;
	for (long i = 0; i < rounds; i++)
		state = (state ^ state >> 29) * 6364136223846793005u + 1;
	return state;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	log_line("starting\n");
	result = mix_bits(atol(argv[1]));
	log_line("done\n");
}
