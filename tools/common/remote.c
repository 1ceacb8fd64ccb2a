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

#include "tools/base/files.h"
#include "tools/common/environment.h"

#define AT_ONCE 8
#define NOT_INSTALLED 127
#define MESSAGE_MAX 1024

/* The first line of input is where our own copy of the tool is; clusters often
 * share it. */
#define REMOTE_COMMAND                                                  \
	"sh -c 'IFS= read -r tool; test -x \"$tool\" || tool=%s; exec " \
	"\"$tool\" --serve%s'"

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

static int write_request(const struct eeg_remote *remote)
{
	char *own = eeg_beside_program(remote->tool),
	     *request =
		     eeg_format("%s\n%s", own, colon_of(remote->argument) + 1);
	int fd = eeg_open_scratch();

	if (fd >= 0 && (!eeg_write_all(fd, request, strlen(request)) ||
			lseek(fd, 0, SEEK_SET))) {
		close(fd);
		fd = -1;
	}
	free(request);
	free(own);
	return fd;
}

static int spawn_ssh(struct eeg_remote *remote, const char *ssh, char *machine,
		     char *remote_command, int request)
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
	posix_spawn_file_actions_adddup2(&files, remote->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, remote->errors, STDERR_FILENO);
	error = posix_spawnp(&remote->child, argv.items[0], &files, NULL,
			     argv.items, environ);
	posix_spawn_file_actions_destroy(&files);
	eeg_list_free(&argv);
	free(words);
	return error;
}

char *eeg_start_remote(struct eeg_remote *remote, const char *ssh,
		       const char *options)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		"0123456789._-@:%+";
	char *machine = machine_of(remote->argument), *failure = NULL;
	char *command = eeg_format(REMOTE_COMMAND, remote->tool, options);
	int request = write_request(remote), error;

	remote->errors = eeg_open_scratch();
	/* ssh would take it for an option, or hand it to a ProxyCommand's
	 * shell. */
	if (*machine == '-' || !*machine || machine[strspn(machine, allowed)])
		failure = eeg_format(
			"%s: no such file, and \"%s\" is not a machine's name",
			remote->argument, machine);
	else if (request < 0 || remote->output < 0 || remote->errors < 0)
		failure = eeg_format(
			"%s: cannot write a temporary file: %s (set TMPDIR)",
			eeg_scratch_folder(), strerror(errno));
	else if ((error = spawn_ssh(remote, ssh, machine, command, request)))
		failure = eeg_format("%s: cannot run %s: %s", remote->argument,
				     ssh ? ssh : "ssh", strerror(error));
	if (request >= 0)
		close(request);
	free(command);
	free(machine);
	return failure;
}

/* The last line that ssh or the tool wrote to stderr. */
static char *message_of(const struct eeg_remote *remote, int status,
			bool is_local)
{
	off_t size = lseek(remote->errors, 0, SEEK_END);
	char message[MESSAGE_MAX + 1];
	size_t length = eeg_read_at(
		remote->errors, message, MESSAGE_MAX,
		size > MESSAGE_MAX ? (uint64_t)size - MESSAGE_MAX : 0);
	const char *line;

	while (length && strchr("\r\n", message[length - 1]))
		length--;
	message[length] = '\0';
	line = strrchr(message, '\n') ? strrchr(message, '\n') + 1 : message;
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_INSTALLED)
		return eeg_format("%s: %s is not installed there; install it, "
				  "or copy the folder here",
				  remote->argument, remote->tool);
	if (is_local && !strncmp(line, remote->tool, strlen(remote->tool)) &&
	    strchr(line, ' '))
		return eeg_format("%s", strchr(line, ' ') + 1);
	return eeg_format("%s: %s", remote->argument,
			  *line		      ? line :
			  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
			  is_local	      ? "cannot be read" :
						"ssh failed");
}

char *eeg_finish_remote(struct eeg_remote *remote, bool is_local)
{
	char *failure;
	int status = 0;

	while (remote->child && waitpid(remote->child, &status, 0) < 0 &&
	       errno == EINTR)
		continue;
	failure = status ? message_of(remote, status, is_local) : NULL;
	if (remote->errors >= 0)
		close(remote->errors);
	return failure;
}

static void keep_first(struct eeg_trace *trace, char *failure)
{
	if (trace->error)
		free(failure);
	else
		trace->error = failure;
}

static void finish(struct eeg_trace *trace, struct eeg_remote *fetch,
		   eeg_inputs *inputs)
{
	keep_first(trace, eeg_finish_remote(fetch, false));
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
	struct eeg_remote *fetches = eeg_alloc((size_t)count, sizeof(*fetches));
	size_t started = 0, finished = 0;

	for (int i = 0; i < count && !trace->error; i++) {
		if (!eeg_is_remote(arguments[i]))
			continue;
		if (!started)
			allow_many_descriptors();
		fetches[started] =
			(struct eeg_remote){ .tool = "eeg-merge",
					     .argument = arguments[i],
					     .output = eeg_open_scratch() };
		keep_first(trace,
			   eeg_start_remote(&fetches[started++], ssh, ""));
		if (!trace->error && started - finished == AT_ONCE)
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

	path[fread(path, 1, PATH_MAX, stdin)] = '\0';
	return eeg_format("%s",
			  *path ? eeg_expand_home(path) : eeg_default_folder());
}
