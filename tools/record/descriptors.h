/* SPDX-License-Identifier: Apache-2.0 */
/* What another process's descriptors are. */
#ifndef EEG_TOOLS_RECORD_DESCRIPTORS_H
#define EEG_TOOLS_RECORD_DESCRIPTORS_H

#include "preload/attach_request.h"
#include "tools/record/machine.h"
#include "tools/record/view.h"

/* The caller frees it. */
eeg_numbers eeg_list_descriptors(uint32_t pid);

/* Its link in /proc, as in "pipe:[123]"; "" if it has been closed. */
void eeg_name_descriptor(uint32_t pid, uint32_t fd, char *name, size_t size);

bool eeg_describe_descriptor(uint32_t pid, uint32_t fd,
			     struct eeg_view_channel *channel);

/* Reads an option of its socket. False if it cannot be. */
bool eeg_socket_option(uint32_t pid, uint32_t fd, int name, void *value,
		       size_t size);

struct eeg_descriptor_use {
	int access; /* O_RDONLY or the like */
	bool holds_lock;
};

struct eeg_descriptor_use eeg_use_of_descriptor(uint32_t pid, uint32_t fd);

/* The inode of the socket at the other end, if that is in its namespace. */
uint64_t eeg_peer_of(uint32_t pid, const struct eeg_view_channel *channel);

/* What its calls said before the library was there: the members of its epoll
 * sets, and the ports that are listened on. */
void eeg_describe_sockets(uint32_t pid, struct eeg_attach_request *request);

#endif
