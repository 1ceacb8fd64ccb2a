/* SPDX-License-Identifier: Apache-2.0 */
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WORKERS = 3
};

static void query_catalog(void)
{
	const char *fixed = getenv("FIXED");
	if (!fixed || !*fixed)
		usleep(200000);
}

static void send_receipt(void)
{
	usleep(5000);
}

static void handle(int client)
{
	const char *response = "HTTP/1.1 200 OK\r\nContent-Length: "
			       "2\r\nConnection: close\r\n\r\nok";
	char request[4096];
	if (read(client, request, sizeof request) <= 0)
		return;
	query_catalog();
	send_receipt();
	if (write(client, response, strlen(response)) < 0)
		warn("write");
}

static void work(int listener)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (;;) {
		int client = accept(listener, NULL, NULL);
		if (client < 0)
			err(1, "accept");
		handle(client);
		close(client);
	}
}

static void supervise(void)
{
	while (waitpid(-1, NULL, WNOHANG) == 0)
		sleep(1);
	errx(1, "a worker died");
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(8000),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof address) ||
	    listen(listener, 16))
		err(1, "listen");
	for (int worker = 0; worker < WORKERS; worker++)
		if (fork() == 0)
			work(listener);
	supervise();
}
