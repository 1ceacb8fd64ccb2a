/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/source.h"

#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/spool.h"

#define OPEN_FILES 16

/* Each thread has its own, since a merged file can serve several. */
static __thread struct open_file {
	uint64_t serial; /* 0 if there is none */
	int fd;
} open_files[OPEN_FILES];
static __thread size_t opened;
static __thread struct eeg_unpacker unpacker;
static uint64_t serials;

eeg_ref eeg_add_host(struct eeg_trace *trace, const struct eeg_host *host)
{
	eeg_ref row = eeg_table_intern(&trace->hosts.any, host);

	/* The earliest reading counts, so that a later step changes nothing. */
	if (host->wall_seen_at_ns < trace->hosts.rows[row].wall_seen_at_ns)
		trace->hosts.rows[row] = *host;
	return row;
}

/* Each process that holds a channel knows a different part of its story. */
static void complete_channel(struct eeg_channel *known,
			     const struct eeg_channel *seen)
{
	if (known->origin == EEG_ORIGIN_FOUND &&
	    seen->origin != EEG_ORIGIN_FOUND) {
		known->origin = seen->origin;
		known->process = seen->process;
		known->net_namespace = seen->net_namespace;
	}
	known->path = known->path ? known->path : seen->path;
	known->peer_inode =
		known->peer_inode ? known->peer_inode : seen->peer_inode;
	known->peer_pid = known->peer_pid ? known->peer_pid : seen->peer_pid;
}

eeg_ref eeg_add_channel(struct eeg_trace *trace,
			const struct eeg_channel *channel)
{
	eeg_ref row = eeg_table_intern(&trace->channels.any, channel);

	complete_channel(&trace->channels.rows[row], channel);
	return row;
}

static void close_file(struct open_file *file)
{
	if (file->serial)
		close(file->fd);
	file->serial = 0;
}

int eeg_input_fd(struct eeg_input_file *file)
{
	struct open_file *slot = &open_files[opened % OPEN_FILES];

	if (!file->reopenable)
		return file->fd;
	if (!file->serial)
		file->serial = ++serials;
	for (size_t i = 0; i < OPEN_FILES; i++)
		if (open_files[i].serial == file->serial)
			return open_files[i].fd;
	close_file(slot);
	slot->fd = eeg_open_regular(eeg_input_path(file));
	slot->serial = slot->fd >= 0 ? file->serial : 0;
	opened++;
	return slot->fd;
}

void eeg_input_close(struct eeg_input_file *file)
{
	for (size_t i = 0; i < OPEN_FILES; i++)
		if (open_files[i].serial == file->serial)
			close_file(&open_files[i]);
	if (file->fd >= 0)
		close(file->fd);
	if (file->spooled)
		eeg_spool_release(file->spooled);
	free(file->name);
}

struct eeg_unpacker *eeg_input_unpacker(void)
{
	return &unpacker;
}

void eeg_inputs_leave_thread(void)
{
	for (size_t i = 0; i < OPEN_FILES; i++)
		close_file(&open_files[i]);
	eeg_unpacker_free(&unpacker);
	unpacker = (struct eeg_unpacker){ 0 };
}
