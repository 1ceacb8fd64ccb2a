/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/process_file.h"
#include "tools/base/files.h"

#define AT_ONCE 8
#define NOT_INSTALLED 127
#define MESSAGE_MAX 1024

/* The first line of input is where our own eeg-merge is; clusters often share
 * it. */
static char remote_command[] = "sh -c 'IFS= read -r tool; test -x \"$tool\" || "
			       "tool=eeg-merge; exec \"$tool\" --serve'";

struct fetch {
	const char *argument;
	pid_t child;
	int output;
	int errors;
};

/* The colon that ends MACHINE, which may be an IPv6 address in brackets. */
static const char *colon_of(const char *argument)
{
	const char *at = argument + strcspn(argument, ":/[");

	if (*at == '[' && (at == argument || at[-1] == '@'))
		at = strstr(at, "]:") ? strstr(at, "]:") + 1 : at;
	return *at == ':' && at > argument ? at : NULL;
}

bool eeg_is_remote(const char *argument)
{
	return colon_of(argument) && access(argument, F_OK);
}

static char *machine_of(const char *argument)
{
	char *machine = eeg_alloc(strlen(argument), 1), *out = machine;

	for (const char *in = argument; in < colon_of(argument); in++)
		if (*in != '[' && *in != ']')
			*out++ = *in;
	return machine;
}

static int write_request(const char *argument)
{
	char own[PATH_MAX] = "", *slash, *request;
	int fd = eeg_open_scratch();

	if (readlink("/proc/self/exe", own, sizeof(own) - 1) < 0 ||
	    strchr(own, '\n'))
		*own = '\0';
	slash = strrchr(own, '/');
	request =
		eeg_format("%.*s/eeg-merge\n%s", slash ? (int)(slash - own) : 0,
			   own, colon_of(argument) + 1);
	if (fd >= 0 && (!eeg_write_all(fd, request, strlen(request)) ||
			lseek(fd, 0, SEEK_SET))) {
		close(fd);
		fd = -1;
	}
	free(request);
	return fd;
}

static int spawn_ssh(struct fetch *fetch, const char *ssh, char *machine,
		     int request)
{
	char *words = eeg_format("%s", ssh ? ssh : "ssh"), *rest = NULL;
	posix_spawn_file_actions_t files;
	EEG_LIST(char *) argv = { 0 };
	int error;

	for (char *word = strtok_r(words, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest))
		eeg_list_add(&argv, word);
	eeg_list_add(&argv, "-T");
	eeg_list_add(&argv, machine);
	eeg_list_add(&argv, remote_command);
	eeg_list_add(&argv, NULL);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, request, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, fetch->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, fetch->errors, STDERR_FILENO);
	error = posix_spawnp(&fetch->child, argv.items[0], &files, NULL,
			     argv.items, environ);
	posix_spawn_file_actions_destroy(&files);
	eeg_list_free(&argv);
	free(words);
	return error;
}

static bool start(struct eeg_trace *trace, const char *ssh, struct fetch *fetch)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		"0123456789._-@:%+";
	char *machine = machine_of(fetch->argument);
	int request = write_request(fetch->argument), error;

	fetch->output = eeg_open_scratch();
	fetch->errors = eeg_open_scratch();
	/* ssh would take it for an option, or hand it to a ProxyCommand's
	 * shell. */
	if (*machine == '-' || !*machine || machine[strspn(machine, allowed)])
		eeg_fail(trace,
			 "%s: no such file, and \"%s\" is not a machine's name",
			 fetch->argument, machine);
	else if (request < 0 || fetch->output < 0 || fetch->errors < 0)
		eeg_fail(trace,
			 "%s: cannot write a temporary file: %s (set TMPDIR)",
			 eeg_scratch_folder(), strerror(errno));
	else if ((error = spawn_ssh(fetch, ssh, machine, request)))
		eeg_fail(trace, "%s: cannot run %s: %s", fetch->argument,
			 ssh ? ssh : "ssh", strerror(error));
	if (request >= 0)
		close(request);
	free(machine);
	return !trace->error;
}

/* The last line that ssh or the remote command wrote to stderr. */
static void fail_with_message(struct eeg_trace *trace,
			      const struct fetch *fetch, int status)
{
	off_t size = lseek(fetch->errors, 0, SEEK_END);
	char message[MESSAGE_MAX + 1];
	size_t length = eeg_read_at(
		fetch->errors, message, MESSAGE_MAX,
		size > MESSAGE_MAX ? (uint64_t)size - MESSAGE_MAX : 0);
	const char *line;

	while (length && strchr("\r\n", message[length - 1]))
		length--;
	message[length] = '\0';
	line = strrchr(message, '\n') ? strrchr(message, '\n') + 1 : message;
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_INSTALLED)
		line = "eeg-merge is not installed there; install it, or copy "
		       "the folder here";
	eeg_fail(trace, "%s: %s", fetch->argument, *line ? line : "ssh failed");
}

static void finish(struct eeg_trace *trace, struct fetch *fetch,
		   eeg_inputs *inputs)
{
	int status = 0;

	while (fetch->child && waitpid(fetch->child, &status, 0) < 0 &&
	       errno == EINTR)
		continue;
	if (status && !trace->error)
		fail_with_message(trace, fetch, status);
	if (fetch->errors >= 0)
		close(fetch->errors);
	eeg_list_add(
		inputs,
		(struct eeg_input){
			.file = { .name = eeg_format("%s", fetch->argument),
				  .fd = fetch->output },
			.named = true });
}

/* Each machine's answer holds a descriptor. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

bool eeg_fetch_remotes(struct eeg_trace *trace, const char *ssh,
		       char **arguments, int count, eeg_inputs *inputs)
{
	struct fetch *fetches = eeg_alloc((size_t)count, sizeof(*fetches));
	size_t started = 0, finished = 0;

	for (int i = 0; i < count && !trace->error; i++) {
		if (!eeg_is_remote(arguments[i]))
			continue;
		if (!started)
			allow_many_descriptors();
		fetches[started].argument = arguments[i];
		if (start(trace, ssh, &fetches[started++]) &&
		    started - finished == AT_ONCE)
			finish(trace, &fetches[finished++], inputs);
	}
	while (finished < started)
		finish(trace, &fetches[finished++], inputs);
	free(fetches);
	return !trace->error;
}

char *eeg_read_request(void)
{
	char path[PATH_MAX + 1];
	const char *home = getenv("HOME");

	path[fread(path, 1, PATH_MAX, stdin)] = '\0';
	if (home && !strncmp(path, "~/", 2))
		return eeg_format("%s%s", home, path + 1);
	return eeg_format("%s", *path ? path : EEG_DEFAULT_FOLDER);
}
