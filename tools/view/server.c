/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/server.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/view/assets.h"

#define TOKEN_BYTES 16
#define TOKEN_LENGTH (2 * TOKEN_BYTES)
#define CONNECTIONS_MAX 64
#define IDLE_SECONDS 60

#if MHD_VERSION < 0x00097002
typedef int mhd_result;
#else
typedef enum MHD_Result mhd_result;
#endif

struct server {
	struct eeg_viewer *viewer;
	char token[TOKEN_LENGTH + 1];
};

static volatile sig_atomic_t stopping;

static const char *const headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'self'; style-src 'self'; "
	  "connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors "
	  "'none'" },
	{ "Cache-Control", "no-store" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
};

/* Takes over the body. */
static mhd_result reply(struct MHD_Connection *connection, unsigned status,
			const char *type, char *body)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		strlen(body), body, MHD_RESPMEM_MUST_FREE);
	mhd_result result;

	if (!response) {
		free(body);
		return MHD_NO;
	}
	MHD_add_response_header(response, "Content-Type", type);
	if (status == MHD_HTTP_MOVED_PERMANENTLY)
		MHD_add_response_header(response, "Location", body);
	for (size_t i = 0; i < EEG_COUNT_OF(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static mhd_result refuse(struct MHD_Connection *connection, unsigned status,
			 const char *why)
{
	return reply(connection, status, "text/plain; charset=utf-8",
		     eeg_format("eeg-view: %s\n", why));
}

/* Any port will do, since a tunnel may change it. */
static bool names_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost",
					     "[::1]" };

	for (size_t i = 0; host && i < EEG_COUNT_OF(names); i++) {
		const char *port = host + strnlen(host, strlen(names[i]));

		if (!strncasecmp(host, names[i], strlen(names[i])) &&
		    (!*port || (*port == ':' &&
				!port[1 + strspn(port + 1, "0123456789")])))
			return true;
	}
	return false;
}

/* Takes as long whichever character is wrong. */
static bool starts_with_token(const struct server *server, const char *path)
{
	unsigned difference = 0;

	if (*path != '/' || strlen(path) <= TOKEN_LENGTH)
		return false;
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		difference |= (unsigned char)(server->token[i] ^ path[i + 1]);
	return !difference;
}

static const char *parameter(void *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND,
					   name);
}

static mhd_result answer(struct server *server,
			 struct MHD_Connection *connection, const char *route)
{
	const struct eeg_asset *asset =
		eeg_find_asset(*route ? route : "index.html");
	struct eeg_request request = { route, parameter, connection, NULL };
	mhd_result result;
	char *body;
	size_t size;
	bool is_known;
	FILE *out;

	if (asset)
		return reply(connection, MHD_HTTP_OK, eeg_asset_type(asset),
			     eeg_format("%s", asset->text));
	out = eeg_open_text(&body, &size);
	is_known = eeg_answer(out, server->viewer, &request);
	fclose(out);
	if (is_known && !request.complaint)
		return reply(connection, MHD_HTTP_OK, "application/json", body);
	result = is_known ?
			 refuse(connection, MHD_HTTP_BAD_REQUEST,
				request.complaint) :
			 refuse(connection, MHD_HTTP_NOT_FOUND, "no such page");
	free(request.complaint);
	free(body);
	return result;
}

static mhd_result handle(void *context, struct MHD_Connection *connection,
			 const char *path, const char *method,
			 const char *version, const char *upload,
			 size_t *upload_size, void **state)
{
	struct server *server = context;

	(void)version;
	(void)upload;
	if (!names_loopback(MHD_lookup_connection_value(
		    connection, MHD_HEADER_KIND, "Host")))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"the Host header must name 127.0.0.1 or localhost");
	if (!starts_with_token(server, path))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "use the whole URL that eeg-view printed; it "
			      "carries a token");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "only GET and HEAD are served");
	/* A reply to the first call would close the connection. */
	if (!*state || *upload_size) {
		*state = server;
		*upload_size = 0;
		return MHD_YES;
	}
	path += 1 + TOKEN_LENGTH;
	if (!*path)
		return reply(connection, MHD_HTTP_MOVED_PERMANENTLY,
			     "text/plain", eeg_format("/%s/", server->token));
	return *path == '/' ?
		       answer(server, connection, path + 1) :
		       refuse(connection, MHD_HTTP_NOT_FOUND, "no such page");
}

static bool make_token(struct server *server)
{
	uint8_t bytes[TOKEN_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return false;
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(server->token + 2 * i, 3, "%02x", bytes[i]);
	return true;
}

static int listen_on(unsigned *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)*port),
				       .sin_addr.s_addr =
					       htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
	    yes = 1;
	socklen_t size = sizeof(address);

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
	    bind(fd, (struct sockaddr *)&address, size) ||
	    listen(fd, CONNECTIONS_MAX) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		eeg_warn("cannot listen on 127.0.0.1:%u: %s", *port,
			 strerror(errno));
		if (fd >= 0)
			close(fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

/* Without a display, xdg-open would start a text browser in this terminal. */
static void open_browser(char *url)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	pid_t child;

	if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY") &&
	    !getenv("BROWSER"))
		return;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null",
						 O_RDWR, 0);
	if (posix_spawnp(&child, "xdg-open", &files, &attributes,
			 (char *[]){ "xdg-open", url, NULL }, environ))
		eeg_warn("there is no xdg-open; open the URL yourself");
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
}

static void note_signal(int number)
{
	stopping = number;
}

static void run(struct MHD_Daemon *daemon, const sigset_t *unblocked)
{
	while (!stopping) {
		struct timespec pause = { .tv_sec = IDLE_SECONDS };
		fd_set readable, writable, failed;
		MHD_UNSIGNED_LONG_LONG ms;
		int highest = 0;

		FD_ZERO(&readable);
		FD_ZERO(&writable);
		FD_ZERO(&failed);
		MHD_get_fdset(daemon, &readable, &writable, &failed, &highest);
		if (MHD_get_timeout(daemon, &ms) == MHD_YES)
			pause = (struct timespec){
				(time_t)(ms / 1000), (long)(ms % 1000) * 1000000
			};
		if (pselect(highest + 1, &readable, &writable, &failed, &pause,
			    unblocked) >= 0)
			MHD_run_from_select(daemon, &readable, &writable,
					    &failed);
	}
}

static sigset_t catch_signals(void)
{
	sigset_t stops, before;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, &before);
	signal(SIGINT, note_signal);
	signal(SIGTERM, note_signal);
	signal(SIGPIPE, SIG_IGN);
	return before;
}

bool eeg_serve(struct eeg_viewer *viewer, unsigned port, bool opens_browser)
{
	struct server server = { .viewer = viewer };
	int fd = listen_on(&port);
	struct MHD_Daemon *daemon;
	sigset_t unblocked;
	char *url;

	if (fd < 0)
		return false;
	daemon = !make_token(&server) ?
			 NULL :
			 MHD_start_daemon(0, 0, NULL, NULL, handle, &server,
					  MHD_OPTION_LISTEN_SOCKET, fd,
					  MHD_OPTION_CONNECTION_LIMIT,
					  CONNECTIONS_MAX,
					  MHD_OPTION_CONNECTION_TIMEOUT,
					  IDLE_SECONDS, MHD_OPTION_END);
	if (!daemon) {
		eeg_warn("cannot start the server: %s", strerror(errno));
		return false;
	}
	url = eeg_format("http://127.0.0.1:%u/%s/", port, server.token);
	if (opens_browser)
		open_browser(url);
	unblocked = catch_signals();
	puts(url);
	fflush(stdout);
	if (isatty(STDERR_FILENO))
		fprintf(stderr,
			"Ctrl-C stops the server. From another machine: ssh -L "
			"%u:127.0.0.1:%u ...\n",
			port, port);
	run(daemon, &unblocked);
	MHD_stop_daemon(daemon);
	free(url);
	return true;
}
