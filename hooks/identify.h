/* SPDX-License-Identifier: Apache-2.0 */
/* Asks the kernel what a descriptor is, and defines it as a channel. */
#ifndef EEG_HOOKS_IDENTIFY_H
#define EEG_HOOKS_IDENTIFY_H

#include "preload/attach_request.h"
#include "preload/writer.h"

/* An IPv4 or IPv6 address and then a port, in network order; or nothing. */
struct eeg_address {
	uint8_t size;
	uint8_t bytes[18];
};

struct eeg_channel_facts {
	uint64_t inode;
	uint64_t device;
	uint32_t peer_inode; /* of a Unix socket */
	uint32_t peer_pid;
	uint32_t net_namespace;
	uint8_t type;
	uint8_t origin;
	struct eeg_address local;
	struct eeg_address peer;
};

#define EEG_CHANNEL_RECORD_MAX (128 + EEG_CHANNEL_PATH_MAX)

extern bool eeg_namespaces_changed EEG_HIDDEN;

/* As eeg-record found them when it attached. */
extern uint8_t eeg_listened_ports[EEG_PORT_BYTES] EEG_HIDDEN;

void eeg_address_from(struct eeg_address *address, const void *socket_address,
		      size_t size);

/*
 * Fills in all but ->origin, and ->peer_inode if that is set. The writer is
 * busy, and lends its scratch space. False for a bad descriptor.
 */
bool eeg_identify(struct eeg_writer *writer, int fd,
		  struct eeg_channel_facts *facts);

/* A file's name or a Unix socket's, in the writer's scratch space; or "". */
const char *eeg_channel_path(struct eeg_writer *writer, int fd, uint8_t type);

/* The caller has reserved EEG_CHANNEL_RECORD_MAX. */
void eeg_put_channel(struct eeg_writer *writer, uint32_t channel,
		     const char *path, const struct eeg_channel_facts *facts);

#endif
