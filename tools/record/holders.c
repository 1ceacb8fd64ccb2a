/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/holders.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/calls.h"
#include "tools/record/descriptors.h"
#include "tools/record/waits.h"

#define HOLDERS_MAX 32
/* A busy server's clients are not what it waits for. */
#define LONG_WAIT_US 100000

struct need {
	uint32_t pid;
	uint32_t tid;
	uint64_t running_ns;
	unsigned call;
	struct eeg_view_channel channel;
	char name[256];
	uint64_t inode; /* that the holder has open */
};

typedef EEG_LIST(struct need) needs;

static bool has(const eeg_numbers *list, uint32_t number)
{
	eeg_for_each(each, list)
		if (*each == number)
			return true;
	return false;
}

static void add_needs(needs *all, uint32_t pid)
{
	eeg_numbers tids = eeg_list_tasks(pid);

	eeg_for_each(tid, &tids) {
		struct need need = { .pid = pid,
				     .tid = *tid,
				     .running_ns = eeg_time_run_by(*tid) };
		struct eeg_system_call call;
		int fd;

		if (eeg_read_system_call(*tid, &call) != EEG_DOING_SLEEPS ||
		    (fd = eeg_awaited_descriptor(*tid, &call, &need.call)) <
			    0 ||
		    !eeg_describe_descriptor(pid, (uint32_t)fd, &need.channel))
			continue;
		eeg_name_descriptor(pid, (uint32_t)fd, need.name,
				    sizeof(need.name));
		if (eeg_channel_is_stream(need.channel.type) ?
			    eeg_call_info(need.call)->kind != EEG_KIND_ACCEPT :
			    eeg_call_is(need.call, EEG_IS_FILE_LOCK))
			eeg_list_add(all, need);
	}
	eeg_list_free(&tids);
}

static bool serves(const struct need *need, uint32_t pid, uint32_t fd,
		   const struct stat *info)
{
	if (!need->inode || info->st_ino != need->inode ||
	    info->st_dev != need->channel.device)
		return false;
	if (need->channel.type == EEG_CHANNEL_PIPE)
		return eeg_use_of_descriptor(pid, fd).access !=
		       (eeg_call_info(need->call)->kind == EEG_KIND_SEND ?
				O_WRONLY :
				O_RDONLY);
	return S_ISSOCK(info->st_mode) ||
	       eeg_use_of_descriptor(pid, fd).holds_lock;
}

/* Only a file of the same name is looked at, since its volume may be hung. */
static bool may_serve(const struct need *need, const char *name)
{
	const char *inode = strchr(name, '[');

	if (*name != '/')
		return inode && strtoull(inode + 1, NULL, 10) == need->inode;
	return *need->name == '/' &&
	       !strcmp(strrchr(name, '/'), strrchr(need->name, '/'));
}

static bool serves_any(const needs *all, uint32_t pid)
{
	eeg_numbers fds = eeg_list_descriptors(pid);
	char name[sizeof(all->items->name)];
	bool is_needed = false;

	eeg_for_each(fd, &fds) {
		eeg_name_descriptor(pid, *fd, name, sizeof(name));
		eeg_for_each(need, all) {
			char *path;
			struct stat info;

			if (is_needed || !may_serve(need, name))
				continue;
			path = eeg_format("/proc/%u/fd/%u", pid, *fd);
			is_needed = !stat(path, &info) &&
				    serves(need, pid, *fd, &info);
			free(path);
		}
	}
	eeg_list_free(&fds);
	return is_needed;
}

/* Returns the processes that are new. */
static eeg_numbers find_next(struct eeg_holders *holders,
			     const eeg_numbers *family,
			     const eeg_numbers *waiters)
{
	eeg_numbers found = { 0 }, pids = { 0 };
	needs all = { 0 };

	eeg_for_each(pid, waiters)
		add_needs(&all, *pid);
	if (all.count) {
		usleep(LONG_WAIT_US);
		pids = eeg_list_tasks(0);
	}
	eeg_for_each(need, &all) {
		if (eeg_time_run_by(need->tid) != need->running_ns)
			continue;
		need->inode = eeg_channel_is_connection(need->channel.type) ?
				      eeg_peer_of(need->pid, &need->channel) :
				      need->channel.inode;
		if (eeg_channel_is_stream(need->channel.type))
			eeg_map_put(&holders->inodes, need->inode, true);
	}
	eeg_for_each(pid, &pids) {
		if (holders->pids.count == HOLDERS_MAX ||
		    *pid == (uint32_t)getpid() || has(family, *pid) ||
		    has(&holders->pids, *pid) || !serves_any(&all, *pid))
			continue;
		eeg_list_add(&holders->pids, *pid);
		eeg_list_add(&found, *pid);
	}
	eeg_list_free(&pids);
	eeg_list_free(&all);
	return found;
}

void eeg_find_holders(struct eeg_holders *holders, const eeg_numbers *family)
{
	eeg_numbers latest = find_next(holders, family, family);

	while (latest.count) {
		eeg_numbers next = find_next(holders, family, &latest);

		eeg_list_free(&latest);
		latest = next;
	}
}

static void put(struct eeg_watched_thread *thread, unsigned call, uint64_t ns,
		uint64_t subject, struct eeg_outcome outcome)
{
	if (eeg_view_begin(thread->process->view, &thread->calls,
			   eeg_bare_site(call), ns, subject))
		eeg_view_end(&thread->calls, ns, outcome);
}

static void record_holding(const struct eeg_holders *holders,
			   struct eeg_watched_thread *thread, uint32_t fd,
			   uint64_t ns)
{
	struct eeg_watched_process *process = thread->process;
	struct eeg_descriptor_use use = { 0 };
	struct eeg_view_channel channel;
	char name[32];
	uint32_t number;

	eeg_name_descriptor(process->pid, fd, name, sizeof(name));
	if (strncmp(name, "socket:[", strlen("socket:[")) != 0)
		use = eeg_use_of_descriptor(process->pid, fd);
	else if (!eeg_map_get(&holders->inodes,
			      strtoull(name + strlen("socket:["), NULL, 10)))
		return;
	if (!eeg_describe_descriptor(process->pid, fd, &channel) ||
	    !(use.holds_lock || eeg_channel_is_stream(channel.type)))
		return;
	number = eeg_view_channel(process->view, &thread->calls, &channel);
	if (use.holds_lock)
		put(thread, EEG_CALL_lock_found, ns, number,
		    (struct eeg_outcome){ .extra = EEG_FILE_LOCK |
						   EEG_FILE_TO_END });
	else if (channel.type != EEG_CHANNEL_PIPE)
		put(thread, EEG_CALL_socket_found, ns, number,
		    (struct eeg_outcome){ 0 });
	else
		put(thread, EEG_CALL_pipe_held, ns, fd,
		    (struct eeg_outcome){
			    .result =
				    (use.access != O_WRONLY ? EEG_PIPE_READS :
							      0) |
				    (use.access != O_RDONLY ? EEG_PIPE_WRITES :
							      0) |
				    (holders->pids.count < HOLDERS_MAX &&
						     eeg_map_get(
							     &holders->inodes,
							     channel.inode) ?
					     EEG_PIPE_IS_SURVEYED :
					     0),
			    .extra = channel.inode });
}

void eeg_record_holdings(const struct eeg_holders *holders,
			 struct eeg_watched_process *process, uint64_t ns)
{
	eeg_numbers fds = eeg_list_descriptors(process->pid);

	eeg_for_each(fd, &fds)
		if (process->threads.count)
			record_holding(holders, *process->threads.items, *fd,
				       ns);
	eeg_list_free(&fds);
}

void eeg_holders_free(struct eeg_holders *holders)
{
	eeg_list_free(&holders->pids);
	eeg_map_free(&holders->inodes);
}
