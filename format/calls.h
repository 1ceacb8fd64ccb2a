/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The calls that a trace can hold.
 *
 * format/calls/ has one table for each shape of hook. Every row starts
 * CALL(id, name, kind, ...), which is all that a reader needs; the rest is for
 * the hook that the row generates. An ALIAS row is a further symbol that is
 * recorded under an existing name. Ids are stored in traces: append, never
 * renumber.
 */
#ifndef EEG_FORMAT_CALLS_H
#define EEG_FORMAT_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* What a call does, and so what its subject, result and extra fields mean. */
enum eeg_kind {
	EEG_KIND_UNKNOWN, /* written by a later version */
	EEG_KIND_LOCK,	  /* subject: the lock's address */
	EEG_KIND_UNLOCK,  /* likewise */
	EEG_KIND_WAIT,	  /* subject: the address waited on */
	EEG_KIND_WAKE,	  /* likewise */
	EEG_KIND_THREAD,  /* extra: the new thread's serial number */
	EEG_KIND_JOIN,	  /* subject: a pthread_t */
	EEG_KIND_SLEEP,
	EEG_KIND_CHILD,	     /* result: the child's pid */
	EEG_KIND_POLL,	     /* result: how many descriptors were ready */
	EEG_KIND_CREATE,     /* extra: the new channel, where it has one yet */
	EEG_KIND_DESCRIPTOR, /* subject: a channel */
	EEG_KIND_CONNECT,    /* extra: the connected channel */
	EEG_KIND_ACCEPT,     /* subject: the listener; extra: the new channel */
	EEG_KIND_SEND,	     /* subject: a channel; result: bytes */
	EEG_KIND_RECEIVE,    /* likewise */
	EEG_KIND_RELAY,	     /* a send whose source is the channel in extra */
	EEG_KIND_SYNC,	     /* subject: a channel */
	EEG_KIND_COPY,	     /* subject: bytes */
	EEG_KIND_MARK,	     /* no call: a note that the recorder made */
	EEG_KIND_CHECKPOINT, /* likewise; see enum eeg_checkpoint */
};

enum eeg_call_id {
#define CALL(id, name, ...) EEG_CALL_##name = (id),
#define CALL_SHOWN_AS CALL
#define ALIAS(...)
#include "format/calls/all.def"
#undef CALL
#undef CALL_SHOWN_AS
#undef ALIAS
};

/* The extra field of a send or receive that moved nothing along the stream. */
#define EEG_EXTRA_ASIDE 1

/* The extra field of a checkpoint, whose subject is a channel. */
enum eeg_checkpoint {
	EEG_CHECKPOINT_RECEIVE =
		1,		   /* of the receiving side, else the sending */
	EEG_CHECKPOINT_TOTAL = 2,  /* result: bytes moved so far, by anyone */
	EEG_CHECKPOINT_QUEUED = 4, /* result: bytes waiting to be received */
	EEG_CHECKPOINT_GAP = 8,	   /* calls before this went unrecorded */
	EEG_CHECKPOINT_OPENED = 16, /* both sides are at byte 0 */
};

struct eeg_call_info {
	const char *name;
	enum eeg_kind kind;
};

#define EEG_CALL_IDS 256

extern const struct eeg_call_info eeg_calls[EEG_CALL_IDS];

/* An id that is in no table gives row 0, whose kind is EEG_KIND_UNKNOWN. */
static inline const struct eeg_call_info *eeg_call_info(uint64_t id)
{
	return &eeg_calls[id < EEG_CALL_IDS && eeg_calls[id].name ? id : 0];
}

static inline bool eeg_kind_is_call(enum eeg_kind kind)
{
	return kind != EEG_KIND_MARK && kind != EEG_KIND_CHECKPOINT;
}

static inline bool eeg_kind_transfers(enum eeg_kind kind)
{
	return kind == EEG_KIND_SEND || kind == EEG_KIND_RECEIVE ||
	       kind == EEG_KIND_RELAY;
}

static inline bool eeg_subject_is_channel(enum eeg_kind kind)
{
	return eeg_kind_transfers(kind) || kind == EEG_KIND_DESCRIPTOR ||
	       kind == EEG_KIND_ACCEPT || kind == EEG_KIND_SYNC ||
	       kind == EEG_KIND_CHECKPOINT;
}

static inline bool eeg_extra_is_channel(enum eeg_kind kind)
{
	return kind == EEG_KIND_CREATE || kind == EEG_KIND_CONNECT ||
	       kind == EEG_KIND_ACCEPT || kind == EEG_KIND_RELAY;
}

#endif
