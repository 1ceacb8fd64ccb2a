/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/inspect.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define HANDLE_ALIGNMENT 64

/* The last number on that line, or 0. */
static uint64_t last_field(const char *status, const char *name)
{
	const char *at = strstr(status, name);
	uint64_t value = 0;

	for (at = at ? at + strlen(name) : ""; *at == '\t';)
		value = strtoull(at, (char **)&at, 10);
	return value;
}

bool eeg_read_task_facts(uint32_t tid, struct eeg_task_facts *facts)
{
	char status[16 << 10];
	bool exists =
		eeg_read_text(status, sizeof(status), "/proc/%u/status", tid);

	*facts = (struct eeg_task_facts){
		(uint32_t)last_field(status, "\nNSpid:"),
		(uint32_t)last_field(status, "\nUid:"),
		(uint32_t)last_field(status, "\nTracerPid:"),
		(uint32_t)last_field(status, "\nSeccomp:"),
		(uint32_t)last_field(status, "\nSeccomp_filters:"),
		last_field(status, "\nvoluntary_ctxt_switches:"),
	};
	facts->inner_tid = facts->inner_tid ? facts->inner_tid : tid;
	return exists;
}

uint64_t eeg_namespace_of(uint32_t pid, const char *kind)
{
	char *path = eeg_format("/proc/%u/ns/%s", pid, kind);
	struct stat info = { 0 };

	stat(path, &info);
	free(path);
	return info.st_ino;
}

eeg_numbers eeg_list_family(uint32_t pid)
{
	eeg_numbers all = eeg_list_tasks(0), parents = { 0 }, family = { 0 };
	struct eeg_task_status status;

	eeg_for_each(each, &all)
		eeg_list_add(&parents,
			     *each != (uint32_t)getpid() && *each != pid &&
					     eeg_read_status(*each, &status) &&
					     (status.state != 'Z' ||
					      status.threads > 1) ?
				     status.parent_pid :
				     0);
	eeg_list_add(&family, pid);
	for (size_t next = 0; next < family.count; next++)
		for (size_t i = 0; i < parents.count; i++)
			if (parents.items[i] == family.items[next])
				eeg_list_add(&family, all.items[i]);
	eeg_list_free(&all);
	eeg_list_free(&parents);
	return family;
}

size_t eeg_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
	ssize_t got = process_vm_readv(
		(pid_t)tid, &(struct iovec){ out, size }, 1,
		&(struct iovec){ (void *)address, size }, 1, 0);

	return got > 0 ? (size_t)got : 0;
}

uint64_t eeg_peek_at(uint32_t tid, uint64_t address, size_t size)
{
	uint64_t value = 0;

	return eeg_read_memory(tid, address, &value, size) == size ? value : 0;
}

uint64_t eeg_time_run_by(uint32_t tid)
{
	uint64_t running_ns = 0, ready_ns;

	eeg_read_schedstat(tid, tid, &running_ns, &ready_ns);
	return running_ns;
}

enum eeg_doing eeg_read_system_call(uint32_t tid, struct eeg_system_call *call)
{
	char line[256], *at;

	*call = (struct eeg_system_call){ .number = -1 };
	if (!eeg_read_text(line, sizeof(line), "/proc/%u/syscall", tid))
		return EEG_DOING_HIDDEN;
	call->number = strtol(line, &at, 10);
	if (at == line)
		return EEG_DOING_RUNS;
	for (size_t i = 0;
	     call->number >= 0 && i < EEG_COUNT_OF(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return EEG_DOING_SLEEPS;
}

/*
 * glibc tells the kernel where in the descriptor its list of robust mutexes is.
 * The ABI has the descriptor begin with its own address.
 */
uint64_t eeg_handle_of(uint32_t tid)
{
	uint64_t list = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &list, &size) ||
	    list < EEG_HANDLE_BYTES)
		return 0;
	for (uint64_t at = list & -(uint64_t)HANDLE_ALIGNMENT;
	     list - at < EEG_HANDLE_BYTES; at -= HANDLE_ALIGNMENT)
		if (eeg_peek_at(tid, at, sizeof(at)) == at &&
		    eeg_peek_at(tid, at + 2 * sizeof(at), sizeof(at)) == at)
			return at;
	return 0;
}

char *eeg_explain_refusal(uint32_t pid)
{
	struct eeg_task_facts facts;
	char scope[8];

	eeg_read_task_facts(pid, &facts);
	eeg_read_text(scope, sizeof(scope),
		      "/proc/sys/kernel/yama/ptrace_scope");
	if (facts.tracer)
		return eeg_format(
			"process %u is tracing it already; end that first",
			facts.tracer);
	if (*scope == '3')
		return eeg_format(
			"kernel.yama.ptrace_scope is 3, which forbids ptrace "
			"until a reboot; start it under eeg-record instead");
	if (!geteuid())
		return eeg_format("ptrace is forbidden even to root; in a "
				  "container, add the capability SYS_PTRACE, "
				  "or run eeg-record on the host");
	if (facts.user != geteuid())
		return eeg_format(
			"ptrace is forbidden, since it belongs to user %u; run "
			"eeg-record as that user, or as root",
			facts.user);
	if (*scope > '0')
		return eeg_format(
			"kernel.yama.ptrace_scope is %c, which forbids ptrace; "
			"set that to 0, or run eeg-record as root",
			*scope);
	return eeg_format(
		"ptrace is forbidden, as it is once a process has changed its "
		"user or made itself undumpable; run eeg-record as root");
}
