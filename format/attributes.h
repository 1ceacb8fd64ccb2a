/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Attributes: what is known of an event beside its fixed fields.
 *
 * Each is one of a call's details: a type, and up to three numbers or a text.
 * Types are stored in traces: append, never renumber. From
 * EEG_FIRST_STRING_ATTRIBUTE on, the number names a string, so a reader can
 * carry over even those that it does not know.
 */
#ifndef EEG_FORMAT_ATTRIBUTES_H
#define EEG_FORMAT_ATTRIBUTES_H

#include "format/cursor.h"
#include "format/varint.h"

#define EEG_FIRST_STRING_ATTRIBUTE 64
#define EEG_ATTRIBUTE_NUMBERS 3
/* Of the text "[32, 64] [64]", with a NUL. */
#define EEG_SHAPES_MAX 64
#define EEG_ATTRIBUTE_MAX (2 + EEG_ATTRIBUTE_NUMBERS * EEG_VARINT_MAX)

/* ATTRIBUTE(type, name, shape) */
#define EEG_ATTRIBUTES(ATTRIBUTE)               \
	ATTRIBUTE(2, bytes, NUMBER)             \
	ATTRIBUTE(3, direction, DIRECTION)      \
	ATTRIBUTE(4, grid, LIST)                \
	ATTRIBUTE(5, block, LIST)               \
	ATTRIBUTE(6, event, ADDRESS)            \
	ATTRIBUTE(7, object, ADDRESS)           \
	ATTRIBUTE(8, peer, NUMBER)              \
	ATTRIBUTE(9, root, NUMBER)              \
	ATTRIBUTE(10, queue, ADDRESS)           \
	ATTRIBUTE(12, writable, FLAG)           \
	ATTRIBUTE(13, protocol, PROTOCOL)       \
	ATTRIBUTE(14, operation, TEXT)          \
	ATTRIBUTE(15, status, NUMBER)           \
	ATTRIBUTE(16, traceparent, TRACEPARENT) \
	ATTRIBUTE(17, unframed, FLAG)           \
	ATTRIBUTE(18, value, TEXT)              \
	ATTRIBUTE(19, nagle, FLAG)              \
	ATTRIBUTE(20, retransmitted, FLAG)      \
	ATTRIBUTE(21, accept_queue_full, FLAG)  \
	ATTRIBUTE(22, window_full, FLAG)        \
	ATTRIBUTE(23, unread_ns, NUMBER)        \
	ATTRIBUTE(24, multiplexed, NUMBER)      \
	ATTRIBUTE(25, stream, NUMBER)           \
	ATTRIBUTE(26, stream_end, NUMBER)       \
	ATTRIBUTE(27, stream_reset, NUMBER)     \
	ATTRIBUTE(28, sent_ago_ns, NUMBER)      \
	ATTRIBUTE(29, communicator, ADDRESS)    \
	ATTRIBUTE(30, sequence, NUMBER)         \
	ATTRIBUTE(31, comm_rank, NUMBER)        \
	ATTRIBUTE(32, comm_size, NUMBER)        \
	ATTRIBUTE(33, shapes, TEXT)             \
	ATTRIBUTE(64, kernel, STRING)           \
	ATTRIBUTE(65, domain, STRING)           \
	ATTRIBUTE(66, rival, STRING)            \
	ATTRIBUTE(67, waker, STRING)            \
	ATTRIBUTE(68, op_type, STRING)          \
	ATTRIBUTE(69, device, STRING)

enum eeg_attribute_type {
#define EEG_ATTRIBUTE_TYPE(type, name, shape) EEG_ATTRIBUTE_##name = (type),
	EEG_ATTRIBUTES(EEG_ATTRIBUTE_TYPE)
	/* In a process file, first: it stands for an EEG_RECORD_BUNDLE's. */
	EEG_ATTRIBUTE_bundle = 11,
};

enum eeg_direction {
	EEG_DIRECTION_UNKNOWN,
	EEG_DIRECTION_TO_DEVICE,
	EEG_DIRECTION_TO_HOST,
	EEG_DIRECTION_ON_DEVICE,
	EEG_DIRECTION_ON_HOST,
	EEG_DIRECTION_BETWEEN_DEVICES,
	EEG_DIRECTION_FILL,
	EEG_DIRECTION_MAP,
	EEG_DIRECTION_UNMAP,
	EEG_DIRECTIONS,
};

static inline const char *eeg_direction_name(uint64_t direction)
{
	static const char names[EEG_DIRECTIONS][20] = {
		"transfer",	  "host to device",
		"device to host", "device to device",
		"host to host",	  "peer to peer",
		"fill",		  "map",
		"unmap",
	};

	return names[direction < EEG_DIRECTIONS ? direction : 0];
}

/* Answers on this connection need not follow their requests one for one. */
enum eeg_multiplexing {
	EEG_MULTIPLEXED = 1,
	EEG_MAYBE_MULTIPLEXED, /* under TLS */
};

/*
 * A transfer has an operation for each request that it names, and a status for
 * each answer that it ends. Where there are streams, these are about the stream
 * before them, and an answer has an end of its own.
 */
enum eeg_protocol {
	EEG_PROTOCOL_UNKNOWN,
	EEG_PROTOCOL_HTTP,
	EEG_PROTOCOL_REDIS, /* the status of these two is 1 for an error, or 0
			     */
	EEG_PROTOCOL_POSTGRESQL,
	EEG_PROTOCOL_HTTP2,
	EEG_PROTOCOL_GRPC, /* the status is gRPC's own */
	EEG_PROTOCOLS,
};

static inline const char *eeg_protocol_name(uint64_t protocol)
{
	static const char names[EEG_PROTOCOLS][12] = { "",	"http",
						       "redis", "postgresql",
						       "http2", "grpc" };

	return names[protocol < EEG_PROTOCOLS ? protocol : 0];
}

static inline bool eeg_protocol_is_http(uint64_t protocol)
{
	return protocol == EEG_PROTOCOL_HTTP || protocol == EEG_PROTOCOL_HTTP2;
}

struct eeg_attribute {
	uint64_t type;
	uint64_t numbers[EEG_ATTRIBUTE_NUMBERS];
	unsigned count;
	struct eeg_cursor bytes;
};

static inline uint8_t *eeg_put_numbers(uint8_t *out,
				       enum eeg_attribute_type type,
				       const uint64_t *numbers, unsigned count)
{
	uint8_t *end = out + 2;

	for (unsigned i = 0; i < count; i++)
		end = eeg_put_varint(end, numbers[i]);
	out[0] = (uint8_t)type;
	out[1] = (uint8_t)(end - out - 2);
	return end;
}

static inline uint8_t *
eeg_put_attribute(uint8_t *out, enum eeg_attribute_type type, uint64_t number)
{
	return eeg_put_numbers(out, type, &number, 1);
}

static inline uint8_t *eeg_put_text_attribute(uint8_t *out,
					      enum eeg_attribute_type type,
					      const char *text, size_t length)
{
	*out++ = (uint8_t)type;
	return eeg_put_bytes(out, text, length);
}

/* Steps to the next detail, whatever its type. */
static inline bool eeg_next_attribute(struct eeg_cursor *details,
				      struct eeg_attribute *attribute)
{
	struct eeg_cursor fields;

	*attribute =
		(struct eeg_attribute){ .type = eeg_cursor_varint(details) };
	fields = attribute->bytes = eeg_cursor_bytes(details);
	while (fields.left && attribute->count < EEG_ATTRIBUTE_NUMBERS)
		attribute->numbers[attribute->count++] =
			eeg_cursor_varint(&fields);
	return !details->failed;
}

/* The first number of the first attribute of this type, or 0. */
static inline uint64_t eeg_find_attribute(struct eeg_cursor details,
					  enum eeg_attribute_type type)
{
	struct eeg_attribute attribute;

	while (details.left && eeg_next_attribute(&details, &attribute))
		if (attribute.type == type)
			return attribute.numbers[0];
	return 0;
}

#endif
