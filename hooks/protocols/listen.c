/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/listen.h"

#include "hooks/protocols/dialogue.h"
#include "preload/memory.h"

#define GROUP 256
#define GROUPS 4096

struct connection {
	/* Bytes went by unseen if any of these has changed. */
	uint32_t channel;
	uint32_t generation;
	uint64_t switches;
	struct eeg_dialogue dialogue;
};

static struct connection *groups[GROUPS];

static struct connection *connection_of(unsigned fd)
{
	struct connection *group;

	if (fd >= GROUP * GROUPS)
		return NULL;
	if (!eeg_load(&groups[fd / GROUP]))
		eeg_replace(&groups[fd / GROUP], NULL,
			    eeg_take_memory(GROUP * sizeof(*group)));
	group = eeg_load(&groups[fd / GROUP]);
	return group ? group + fd % GROUP : NULL;
}

static size_t gather_first(uint8_t *first, const struct iovec *parts,
			   size_t count, size_t size)
{
	size_t got = 0;

	for (size_t i = 0; i < count && got < size && got < EEG_SNIFFED_BYTES;
	     i++)
		for (size_t at = 0; at < parts[i].iov_len && got < size &&
				    got < EEG_SNIFFED_BYTES;
		     at++)
			first[got++] = ((const uint8_t *)parts[i].iov_base)[at];
	return got;
}

void eeg_listen(struct eeg_writer *writer, struct eeg_outcome *outcome, int fd,
		uint32_t channel, bool receiving, const struct iovec *parts,
		size_t count)
{
	struct connection *connection = connection_of((unsigned)fd);
	struct eeg_parse parse = { .receiving = receiving,
				   .out = writer->details,
				   .end = writer->details +
					  sizeof(writer->details) };
	size_t size = (size_t)outcome->result;
	uint8_t first[EEG_SNIFFED_BYTES];

	if (!connection)
		return;
	if (connection->channel != channel ||
	    connection->generation != writer->generation ||
	    connection->switches != writer->switches) {
		memset(connection, 0, sizeof(*connection));
		connection->channel = channel;
		connection->generation = writer->generation;
		connection->switches = writer->switches;
	}
	parse.dialogue = &connection->dialogue;
	if (!eeg_parse_begin(&parse, first,
			     parts ? gather_first(first, parts, count, size) :
				     0))
		return;
	if (!parts)
		eeg_parse_bytes(&parse, NULL, size);
	for (size_t i = 0; parts && i < count && size; i++) {
		size_t part = parts[i].iov_len < size ? parts[i].iov_len : size;

		eeg_parse_bytes(&parse, parts[i].iov_base, part);
		size -= part;
	}
	outcome->details = writer->details;
	outcome->details_size = (uint32_t)(parse.out - writer->details);
}
