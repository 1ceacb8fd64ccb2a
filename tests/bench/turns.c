/* SPDX-License-Identifier: Apache-2.0 */
/* turns CALLS: two threads answer each other through a socket, each under a
 * lock. */
#include "tests/programs/helpers.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];
static long rounds;

static void *take_turns(void *is_second)
{
	int fd = ends[is_second != NULL];
	char byte = 0;

	for (long i = 0; i < rounds; i++) {
		CHECK(!is_second || recv(fd, &byte, 1, 0) == 1);
		CHECK(!pthread_mutex_lock(&mutex) &&
		      !pthread_mutex_unlock(&mutex));
		CHECK(send(fd, &byte, 1, 0) == 1);
		CHECK(is_second || recv(fd, &byte, 1, 0) == 1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t second;

	CHECK(argc == 2 && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	rounds = number_in(argv[1]) / 8;
	CHECK(!pthread_create(&second, NULL, take_turns, ends));
	take_turns(NULL);
	return pthread_join(second, NULL);
}
