/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The records inside a process file's blocks, and their decoder.
 *
 * A record is a call, which starts with its site's number, or a control
 * record: a zero, a type and length-prefixed fields. A call is written in two
 * halves, before and after the real function, so one that is in flight is
 * simply the last record of its block with the second half missing.
 */
#ifndef EEG_FORMAT_RECORDS_H
#define EEG_FORMAT_RECORDS_H

#include "format/cursor.h"
#include "format/varint.h"

/* Stored in traces: append, never renumber. Readers skip unknown types. */
enum eeg_record_type {
	EEG_RECORD_CALL = 0, /* not a control record */
	EEG_RECORD_PROCESS = 1,
	EEG_RECORD_MODULE = 2,
	EEG_RECORD_SITE = 3,
	EEG_RECORD_ANCHOR = 4,
	EEG_RECORD_THREAD = 5,
	EEG_RECORD_THREAD_NAME = 6,
	EEG_RECORD_CHANNEL = 7,
	EEG_RECORD_RETURN = 8,
	EEG_RECORD_UNLOAD = 9,
	EEG_RECORD_STRING = 10,
	EEG_RECORD_NAMED_SITE = 11,
	EEG_RECORD_NEAR_RETURN = 12,
	EEG_RECORD_DEVICE = 13,
	EEG_RECORD_NOTICE = 14,
	EEG_RECORD_BUNDLE = 15,
	EEG_RECORD_SCRIPT_FRAME = 16,
	EEG_RECORD_SCRIPT_STACK = 17,
	EEG_RECORD_SCRIPT_SITE = 18,
	EEG_RECORD_OVERHEAD = 19,
	EEG_RECORD_STACK_NODE = 20,
	EEG_RECORD_NODE_SITE = 21,
	EEG_RECORD_SYMBOL = 22,
};

/* What a notice says of its subject. */
enum eeg_notice_topic {
	EEG_NOTICE_UNHOOKED = 1, /* it goes unrecorded, for a reason */
	EEG_NOTICE_NO_DEVICE_TIMES = 2,
	EEG_NOTICE_PROBE_WANTED = 3, /* a pattern */
	EEG_NOTICE_PROBE_MATCHED = 4,
	EEG_NOTICE_PROBE_REFUSED = 5, /* a symbol; the reason names its file */
	EEG_NOTICE_HOOKED = 6,
	EEG_NOTICE_NO_SAMPLES = 7, /* in some threads, or from some time on */
	EEG_NOTICE_TITLE = 8, /* the words by which the process shows in ps */
};

/* Subjects of which a reader expects some notice, once their library is loaded.
 */
#define EEG_SUBJECT_TORCH "PyTorch's ops"
#define EEG_SUBJECT_TENSORFLOW "TensorFlow's ops"

/* The low bits of a call's second half; its duration is above them. */
enum eeg_outcome_bit {
	EEG_OUTCOME_RETURNED = 1,
	EEG_OUTCOME_RESULT = 2,
	EEG_OUTCOME_EXTRA = 4,
	EEG_OUTCOME_DETAILS = 8,
	EEG_OUTCOME_CONTENDED = 16,
};

#define EEG_OUTCOME_BITS 5

/* In place of a module's number, where a stack's offset is a script frame. */
#define EEG_SCRIPT_MODULE_NUMBER UINT32_MAX

/* Of a script frame. */
enum eeg_language {
	EEG_LANGUAGE_PYTHON,
	EEG_LANGUAGE_JAVA,
	EEG_LANGUAGE_JAVASCRIPT,
	EEG_LANGUAGES,
};

/* The function of a script frame that stands for the runtime's collector. */
#define EEG_COLLECTOR_FUNCTION "(garbage collector)"

/* Why a site's stack ends where it does. */
enum eeg_stack_end {
	EEG_STACK_WHOLE,
	EEG_STACK_CUT,	       /* no unwind rule, or too deep */
	EEG_STACK_CALLER_ONLY, /* as for folded calls */
};

/* Odd site numbers need no definition: they are a call id with no stack. */
static inline uint32_t eeg_bare_site(unsigned call_id)
{
	return call_id << 1 | 1;
}

/* A call's details are a list of (type, length-prefixed bytes). */
enum eeg_detail_type {
	/* One for each datagram: size, digest, and the address sent to. */
	EEG_DETAIL_DATAGRAM = 1,
	/* The others are in format/attributes.h. */
};

#define EEG_DETAILS_MAX 3072

enum eeg_channel_type {
	EEG_CHANNEL_OTHER,
	EEG_CHANNEL_FILE,
	EEG_CHANNEL_PIPE,
	EEG_CHANNEL_EVENTFD,
	EEG_CHANNEL_TCP,
	EEG_CHANNEL_UDP,
	EEG_CHANNEL_UNIX_STREAM,
	EEG_CHANNEL_UNIX_DATAGRAM,
	EEG_CHANNEL_OTHER_SOCKET,
};

/* How the process came by a channel. */
enum eeg_channel_origin {
	EEG_ORIGIN_FOUND,
	EEG_ORIGIN_PAIRED,
	EEG_ORIGIN_CONNECTED,
	EEG_ORIGIN_ACCEPTED,
};

static inline bool eeg_channel_has_datagrams(uint64_t type)
{
	return type == EEG_CHANNEL_UDP || type == EEG_CHANNEL_UNIX_DATAGRAM;
}

static inline bool eeg_channel_is_stream(uint64_t type)
{
	return type == EEG_CHANNEL_TCP || type == EEG_CHANNEL_UNIX_STREAM ||
	       type == EEG_CHANNEL_PIPE;
}

static inline bool eeg_channel_is_connection(uint64_t type)
{
	return type == EEG_CHANNEL_TCP || type == EEG_CHANNEL_UNIX_STREAM;
}

static inline bool eeg_channel_is_networked(uint64_t type)
{
	return type == EEG_CHANNEL_TCP || type == EEG_CHANNEL_UDP;
}

/* The second half of a call. */
struct eeg_outcome {
	uint64_t ticks;
	int64_t result; /* a negative errno for a failure */
	uint64_t extra;
	const uint8_t *details;
	uint32_t details_size;
	bool returned;
	bool contended; /* it waited for, or woke, another thread */
};

#define EEG_OPENING_MAX (3 * EEG_VARINT_MAX)
#define EEG_OUTCOME_MAX (4 * EEG_VARINT_MAX) /* without the details */

/*
 * Subjects are small numbers or addresses. An address is stored as its
 * distance from the previous one, which is mostly zero.
 */
static inline __attribute__((always_inline)) uint8_t *
eeg_put_subject(uint8_t *out, uint64_t subject, uint64_t *last_address)
{
	int64_t distance;

	if (subject < 1 << 20)
		return eeg_put_varint(out, subject << 1);
	subject &= UINT64_MAX >> 4;
	distance = (int64_t)(subject - *last_address);
	*last_address = subject;
	return eeg_put_varint(out, eeg_zigzag(distance) << 1 | 1);
}

static inline __attribute__((always_inline)) uint8_t *
eeg_put_outcome(uint8_t *out, const struct eeg_outcome *outcome)
{
	uint64_t head =
		outcome->ticks << EEG_OUTCOME_BITS | EEG_OUTCOME_RETURNED;

	head |= outcome->result ? EEG_OUTCOME_RESULT : 0;
	head |= outcome->extra ? EEG_OUTCOME_EXTRA : 0;
	head |= outcome->details_size ? EEG_OUTCOME_DETAILS : 0;
	head |= outcome->contended ? EEG_OUTCOME_CONTENDED : 0;
	out = eeg_put_varint(out, head);
	if (outcome->result)
		out = eeg_put_varint(out, eeg_zigzag(outcome->result));
	if (outcome->extra)
		out = eeg_put_varint(out, outcome->extra);
	if (outcome->details_size)
		out = eeg_put_bytes(out, outcome->details,
				    outcome->details_size);
	return out;
}

/* The room that a control record needs beside its fields. */
#define EEG_CONTROL_OVERHEAD 4

/* Returns where the fields go. */
static inline __attribute__((always_inline)) uint8_t *
eeg_put_control_type(uint8_t *record, enum eeg_record_type type)
{
	record[0] = 0;
	record[1] = (uint8_t)type;
	return record + EEG_CONTROL_OVERHEAD;
}

static inline __attribute__((always_inline)) void
eeg_put_control_length(uint8_t *record, const uint8_t *end)
{
	size_t size = (size_t)(end - record) - EEG_CONTROL_OVERHEAD;

	/* Always two bytes, since the length was not known beforehand. */
	record[2] = (uint8_t)(size | 0x80);
	record[3] = (uint8_t)(size >> 7);
}

struct eeg_record {
	uint64_t type;
	struct eeg_cursor fields; /* of a control record */

	uint64_t site;
	uint64_t start_ticks;
	uint64_t subject;
	struct eeg_outcome outcome;
};

struct eeg_record_decoder {
	struct eeg_cursor cur;
	uint64_t ticks; /* starts as the block's base_ticks */
	uint64_t last_address;
};

static inline __attribute__((always_inline)) void
eeg_decode_outcome(struct eeg_cursor *cur, struct eeg_outcome *outcome)
{
	uint64_t head = eeg_cursor_varint(cur);

	*outcome = (struct eeg_outcome){
		.ticks = head >> EEG_OUTCOME_BITS,
		.returned = head & EEG_OUTCOME_RETURNED,
		.contended = head & EEG_OUTCOME_CONTENDED,
	};
	if (head & EEG_OUTCOME_RESULT)
		outcome->result = eeg_unzigzag(eeg_cursor_varint(cur));
	if (head & EEG_OUTCOME_EXTRA)
		outcome->extra = eeg_cursor_varint(cur);
	if (head & EEG_OUTCOME_DETAILS) {
		struct eeg_cursor details = eeg_cursor_bytes(cur);

		if (details.left > EEG_DETAILS_MAX) {
			eeg_cursor_fail(cur);
			return;
		}
		outcome->details = details.next;
		outcome->details_size = (uint32_t)details.left;
	}
}

/*
 * Returns false at the end of the block, and at a malformed record, which
 * leaves ->cur.failed set. The record borrows the block's bytes.
 */
static inline __attribute__((always_inline)) bool
eeg_decode_record(struct eeg_record_decoder *decoder, struct eeg_record *record)
{
	struct eeg_cursor *cur = &decoder->cur;
	uint64_t subject;

	if (!cur->left)
		return false;
	record->site = eeg_cursor_varint(cur);
	if (!record->site) {
		record->type = eeg_cursor_varint(cur);
		record->fields = eeg_cursor_bytes(cur);
		if (record->type == EEG_RECORD_CALL)
			eeg_cursor_fail(cur);
		return !cur->failed;
	}
	record->type = EEG_RECORD_CALL;
	decoder->ticks += eeg_cursor_varint(cur);
	record->start_ticks = decoder->ticks;
	subject = eeg_cursor_varint(cur);
	record->subject = subject >> 1;
	if (subject & 1) {
		decoder->last_address += (uint64_t)eeg_unzigzag(subject >> 1);
		record->subject = decoder->last_address;
	}
	if (cur->left)
		eeg_decode_outcome(cur, &record->outcome);
	else
		record->outcome = (struct eeg_outcome){ 0 };
	return !cur->failed;
}

/* What EEG_DETAIL_DATAGRAM holds. */
struct eeg_datagram {
	uint64_t size;
	uint64_t digest;	   /* 0 if the bytes were not seen */
	struct eeg_cursor address; /* 4 or 16 bytes and a port, or empty */
};

/* Finds the next datagram in a call's details. */
static inline bool eeg_next_datagram(struct eeg_cursor *details,
				     struct eeg_datagram *datagram)
{
	while (details->left) {
		uint64_t type = eeg_cursor_varint(details);
		struct eeg_cursor fields = eeg_cursor_bytes(details);

		if (type != EEG_DETAIL_DATAGRAM)
			continue;
		datagram->size = eeg_cursor_varint(&fields);
		datagram->digest = eeg_cursor_varint(&fields);
		datagram->address = eeg_cursor_bytes(&fields);
		if (!fields.failed)
			return true;
	}
	return false;
}

#endif
