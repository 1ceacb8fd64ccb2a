/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/input/source.h"

#include <unistd.h>

#include "tools/base/files.h"

#define OPEN_FILES 16

static struct eeg_input_file *open_files[OPEN_FILES];
static size_t opened;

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

int eeg_input_fd(struct eeg_input_file *file)
{
	struct eeg_input_file **slot = &open_files[opened % OPEN_FILES];

	if (file->fd >= 0 || !file->reopenable)
		return file->fd;
	if (*slot) {
		close((*slot)->fd);
		(*slot)->fd = -1;
	}
	file->fd = eeg_open_regular(file->name);
	*slot = file->fd >= 0 ? file : NULL;
	opened++;
	return file->fd;
}

void eeg_input_close(struct eeg_input_file *file)
{
	for (size_t i = 0; i < OPEN_FILES; i++)
		if (open_files[i] == file)
			open_files[i] = NULL;
	if (file->fd >= 0)
		close(file->fd);
	free(file->name);
}
