/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/listen.h"

#include "hooks/protocols/hpack.h"
#include "hooks/tcp.h"
#include "preload/arena.h"
#include "preload/memory.h"

#define GROUP 256
#define GROUPS 4096
#define TLS_HANDSHAKE 22
#define TLS_DATA 23
/* A library may read a record's head and its body apart. */
#define HELLO_CALLS 2
#define HELLO_BYTES 4096

struct connection {
	/* Bytes went by unseen if any of these has changed. */
	uint32_t channel;
	uint32_t generation;
	uint64_t switches;
	uint8_t hello_calls; /* that are still to be searched */
	bool is_encrypted;
	bool has_plaintext;
	struct eeg_dialogue dialogue;
	struct eeg_hpack *headers; /* the descriptor keeps these */
};

__thread int eeg_tls_descriptor;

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

static void gather_first(uint8_t *first, const struct iovec *parts,
			 size_t count, size_t size)
{
	size_t got = 0;

	for (size_t i = 0; i < count && got < size && got < EEG_SNIFFED_BYTES;
	     i++)
		for (size_t at = 0; at < parts[i].iov_len && got < size &&
				    got < EEG_SNIFFED_BYTES;
		     at++)
			first[got++] = ((const uint8_t *)parts[i].iov_base)[at];
}

static bool is_tls_record(const uint8_t *first, size_t size)
{
	return size >= 5 &&
	       (first[0] == TLS_HANDSHAKE || first[0] == TLS_DATA) &&
	       first[1] == 3 && first[2] <= 4;
}

/* In ALPN's list of names, each after its length. */
static bool offers_http2(const struct iovec *part, size_t size)
{
	const uint8_t *bytes = part->iov_base;

	for (size_t at = 2; at < size && at < part->iov_len && at < HELLO_BYTES;
	     at++)
		if (bytes[at - 2] == 2 && bytes[at - 1] == 'h' &&
		    bytes[at] == '2')
			return true;
	return false;
}

/* Returns whether these bytes are TLS's, of which only the hello can be read.
 */
static bool look_at_tls(struct connection *connection, struct eeg_parse *parse,
			const struct eeg_heard *heard, const uint8_t *first,
			size_t size)
{
	bool is_record = heard->parts && is_tls_record(first, size),
	     may_multiplex = false;

	if (is_record && heard->receiving)
		eeg_tls_descriptor = heard->fd + 1;
	if (is_record && !connection->is_encrypted &&
	    !connection->dialogue.tries && !connection->dialogue.protocol) {
		connection->is_encrypted = true;
		connection->hello_calls =
			*first == TLS_HANDSHAKE ? HELLO_CALLS : 0;
		may_multiplex = *first == TLS_DATA;
	}
	if (connection->hello_calls && heard->parts) {
		connection->hello_calls--;
		may_multiplex = offers_http2(heard->parts, size);
	}
	if (may_multiplex)
		eeg_note_number(parse, EEG_ATTRIBUTE_multiplexed,
				EEG_MAYBE_MULTIPLEXED);
	return connection->is_encrypted;
}

static void begin_dialogue(struct connection *connection)
{
	memset(&connection->dialogue, 0, sizeof(connection->dialogue));
	connection->hello_calls = 0;
}

static void give_headers(struct connection *connection)
{
	size_t size = 2 * sizeof(*connection->headers);

	if (!connection->headers)
		connection->headers = eeg_arena_take(size);
	else
		memset(connection->headers, 0, size);
	connection->dialogue.headers = connection->headers;
}

static void follow(struct connection *connection, struct eeg_parse *parse,
		   const struct eeg_heard *heard, const uint8_t *first,
		   size_t size)
{
	bool is_new = !connection->dialogue.protocol;

	if (!eeg_parse_begin(parse, first,
			     !heard->parts	      ? 0 :
			     size < EEG_SNIFFED_BYTES ? size :
							EEG_SNIFFED_BYTES))
		return;
	if (is_new && parse->wants_names &&
	    connection->dialogue.protocol == EEG_PROTOCOL_HTTP2)
		give_headers(connection);
	if (!heard->parts)
		eeg_parse_bytes(parse, NULL, size);
	for (size_t i = 0; heard->parts && i < heard->count && size; i++) {
		size_t part = heard->parts[i].iov_len < size ?
				      heard->parts[i].iov_len :
				      size;

		eeg_parse_bytes(parse, heard->parts[i].iov_base, part);
		size -= part;
	}
}

bool eeg_listen(struct eeg_writer *writer, struct eeg_outcome *outcome,
		const struct eeg_heard *heard)
{
	struct connection *connection = connection_of((unsigned)heard->fd);
	struct eeg_parse parse = { .receiving = heard->receiving,
				   .out = writer->details,
				   .end = writer->details +
					  sizeof(writer->details) -
					  EEG_TCP_DETAILS,
				   .wants_names = eeg_settings.protocols };
	size_t size = (size_t)outcome->result;
	uint8_t first[EEG_SNIFFED_BYTES] = { 0 };

	if (!connection)
		return false;
	if (connection->channel != heard->channel ||
	    connection->generation != writer->generation ||
	    connection->switches != writer->switches) {
		begin_dialogue(connection);
		connection->channel = heard->channel;
		connection->generation = writer->generation;
		connection->switches = writer->switches;
		connection->is_encrypted = connection->has_plaintext = false;
	}
	if (heard->is_plaintext && !connection->has_plaintext) {
		begin_dialogue(connection);
		connection->is_encrypted = connection->has_plaintext = true;
	}
	/* TLS may yet start on any connection, as it does on PostgreSQL's. */
	if (connection->dialogue.is_lost && !heard->receiving)
		return false;
	parse.dialogue = &connection->dialogue;
	if (heard->parts)
		gather_first(first, heard->parts, heard->count, size);
	if (heard->is_plaintext ||
	    !look_at_tls(connection, &parse, heard, first, size))
		follow(connection, &parse, heard, first, size);
	/* The socket's own transfers will do for turns. */
	if (heard->is_plaintext && !connection->dialogue.protocol)
		eeg_lose_framing(&parse);
	outcome->details = writer->details;
	outcome->details_size = (uint32_t)(parse.out - writer->details);
	return !connection->dialogue.is_lost;
}
