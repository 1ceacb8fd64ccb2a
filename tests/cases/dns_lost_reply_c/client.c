/* SPDX-License-Identifier: Apache-2.0 */
/* Looks up one name, between two unrelated writes. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void log_line(const char *line)
{
	write(STDOUT_FILENO, line, strlen(line));
}

static void find_backend(void)
{
	struct addrinfo *found;
	if (getaddrinfo("backend.test.", NULL, NULL, &found))
		exit(1);
	freeaddrinfo(found);
}

static void use_backend(void)
{
	usleep(200000);
}

int main(void)
{
	log_line("starting\n");
	find_backend();
	log_line("found\n");
	use_backend();
}
