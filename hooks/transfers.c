/* SPDX-License-Identifier: Apache-2.0 */
/* Every form of read, write, send and receive. */
#include "hooks/hook.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hooks/channels.h"
#include "hooks/datagrams.h"
#include "hooks/protocols/listen.h"
#include "hooks/streams.h"
#include "hooks/tcp.h"
#include "preload/held.h"

/* With these flags a call leaves the stream where it was. */
#define ASIDE_FLAGS (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)

/* A call's arguments. The bytes are in `data`, `parts` or `message`. */
struct eeg_transfer {
	const void *data;
	const struct iovec *parts;
	size_t size; /* of `data`, or the number of parts */
	const struct msghdr *message;
	const struct sockaddr *to;
	socklen_t to_size;
	int flags;
	int source;
};

struct transfer_call {
	struct eeg_call call;
	uint32_t source;
	bool datagrams;
	bool is_tcp;
	bool sends_again;
	bool may_be_late;
	uint32_t heard; /* not 0: the channel, whose protocol is followed */
};

static bool begin_transfer(struct transfer_call *call, unsigned id,
			   enum eeg_kind kind, int fd, int source,
			   const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_DESCRIPTOR);
	struct eeg_channel channel;

	if (!writer)
		return false;
	eeg_before_blocking(writer);
	writer = eeg_writer_take(writer);
	if (unlikely(!writer)) {
		eeg_process_lose_call();
		return false;
	}
	eeg_writer_reserve(writer, (size_t)EEG_CHANNEL_ROOM
					   << (kind == EEG_KIND_RELAY));
	channel =
		eeg_channel_for_transfer(writer, fd, kind == EEG_KIND_RECEIVE);
	if (unlikely(eeg_channel_is_disabled(channel.type))) {
		eeg_writer_put(writer);
		return false;
	}
	call->is_tcp = channel.type == EEG_CHANNEL_TCP;
	call->sends_again = channel.sends_again;
	call->may_be_late = channel.is_served && kind == EEG_KIND_RECEIVE;
	call->datagrams = eeg_channel_has_datagrams(channel.type);
	call->heard =
		eeg_channel_is_connection(channel.type) ? channel.number : 0;
	call->source =
		kind == EEG_KIND_RELAY ?
			eeg_channel_for_transfer(writer, source, true).number :
			0;
	return eeg_call_begin_taken(&call->call, writer, id, channel.number,
				    frame);
}

static void describe_bytes(struct eeg_writer *writer,
			   struct eeg_outcome *outcome,
			   const struct transfer_call *call, enum eeg_kind kind,
			   int fd, const struct eeg_transfer *transfer)
{
	struct iovec whole = { (void *)transfer->data, transfer->size };
	struct msghdr own = {
		.msg_name = (void *)transfer->to,
		.msg_namelen = transfer->to_size,
		.msg_iov = transfer->parts ? (void *)transfer->parts : &whole,
		.msg_iovlen = transfer->parts ? transfer->size : 1,
	};
	const struct msghdr *message =
		transfer->message ? transfer->message : &own;
	/* With MSG_TRUNC, TCP discards them. */
	bool are_unseen =
		kind == EEG_KIND_RELAY || (transfer->flags & MSG_TRUNC);

	if (call->heard)
		eeg_listen(writer, outcome,
			   &(struct eeg_heard){
				   fd, call->heard, kind == EEG_KIND_RECEIVE,
				   false, are_unseen ? NULL : message->msg_iov,
				   message->msg_iovlen });
	else if (!outcome->extra)
		eeg_add_datagram(writer, outcome, message,
				 (size_t)outcome->result,
				 kind == EEG_KIND_SEND);
}

EEG_INLINE void end_transfer(const struct transfer_call *call,
			     enum eeg_kind kind, int fd, ssize_t returned,
			     const struct eeg_transfer *transfer)
{
	struct eeg_outcome outcome = eeg_call_outcome(&call->call);
	bool is_aside = transfer->flags & ASIDE_FLAGS;
	struct eeg_writer *writer;

	outcome.result = eeg_or_errno(returned);
	outcome.extra = is_aside ? EEG_EXTRA_ASIDE : call->source;
	writer = eeg_call_resume(&call->call);
	if (!writer)
		return;
	if ((call->datagrams || call->heard) && returned > 0 && !is_aside)
		describe_bytes(writer, &outcome, call, kind, fd, transfer);
	if (call->is_tcp)
		eeg_explain_transfer(
			writer, &outcome, fd, call->call.start_ticks,
			kind != EEG_KIND_RECEIVE, call->sends_again);
	if (call->may_be_late && returned >= 0 && !is_aside)
		eeg_explain_arrival(writer, &outcome, fd,
				    call->call.start_ticks);
	eeg_call_end_taken(&call->call, writer, &outcome);
}

#define ALIAS(name, hook, kind, params, args, ...)                           \
	ssize_t hook params;                                                 \
	EEG_DECLARE_REAL(hook, #hook);                                       \
	EEG_EXPORT ssize_t hook params                                       \
	{                                                                    \
		const struct eeg_transfer transfer = { __VA_ARGS__ };        \
		struct transfer_call call;                                   \
		ssize_t ret;                                                 \
                                                                             \
		if (!begin_transfer(&call, EEG_CALL_##name, EEG_KIND_##kind, \
				    fd, transfer.source, EEG_FRAME()))       \
			return EEG_REAL(hook) args;                          \
		ret = EEG_REAL(hook) args;                                   \
		end_transfer(&call, EEG_KIND_##kind, fd, ret, &transfer);    \
		return ret;                                                  \
	}
#define CALL(id, name, kind, roles, ...) ALIAS(name, name, kind, __VA_ARGS__)
#include "format/calls/transfer.def"

/* The result that is recorded is the bytes in all the messages. */
static void end_batch(const struct transfer_call *call, int fd, int count,
		      const struct mmsghdr *messages, int flags, bool sent)
{
	struct eeg_outcome outcome = eeg_call_outcome(&call->call);
	struct eeg_writer *writer;

	outcome.result = count < 0 ? -errno : 0;
	outcome.extra = flags & ASIDE_FLAGS ? EEG_EXTRA_ASIDE : 0;
	writer = eeg_call_resume(&call->call);
	if (!writer)
		return;
	for (int i = 0; i < count; i++) {
		outcome.result += messages[i].msg_len;
		if (call->datagrams && !outcome.extra && messages[i].msg_len)
			eeg_add_datagram(writer, &outcome, &messages[i].msg_hdr,
					 messages[i].msg_len, sent);
	}
	if (call->heard && !outcome.extra && outcome.result > 0)
		eeg_listen(writer, &outcome,
			   &(struct eeg_heard){ fd, call->heard,
						.receiving = !sent });
	eeg_call_end_taken(&call->call, writer, &outcome);
}

EEG_DECLARE_REAL(sendmmsg, "sendmmsg");
EEG_EXPORT int sendmmsg(int fd, struct mmsghdr *messages, unsigned count,
			int flags)
{
	struct transfer_call call;
	bool recording = begin_transfer(&call, EEG_CALL_sendmmsg, EEG_KIND_SEND,
					fd, 0, EEG_FRAME());
	int ret = EEG_REAL(sendmmsg)(fd, messages, count, flags);

	if (recording)
		end_batch(&call, fd, ret, messages, flags, true);
	return ret;
}

EEG_DECLARE_REAL(recvmmsg, "recvmmsg");
EEG_EXPORT int recvmmsg(int fd, struct mmsghdr *messages, unsigned count,
			int flags, struct timespec *limit)
{
	struct transfer_call call;
	bool recording = begin_transfer(&call, EEG_CALL_recvmmsg,
					EEG_KIND_RECEIVE, fd, 0, EEG_FRAME());
	int ret = EEG_REAL(recvmmsg)(fd, messages, count, flags, limit);

	if (recording)
		end_batch(&call, fd, ret, messages, flags, false);
	return ret;
}

/* glibc's forms call read() and write() where no hook sees them. */
#define COUNTING(name, kind, params, args)                                    \
	EEG_DECLARE_REAL(name, #name);                                        \
	EEG_EXPORT int name params                                            \
	{                                                                     \
		struct transfer_call call;                                    \
		bool recording = begin_transfer(&call, EEG_CALL_##name, kind, \
						fd, 0, EEG_FRAME());          \
		int ret = EEG_REAL(name) args;                                \
                                                                              \
		call.datagrams = call.is_tcp = false;                         \
		call.heard = 0;                                               \
		if (recording)                                                \
			end_transfer(&call, kind, fd,                         \
				     ret ? ret : (ssize_t)sizeof(eventfd_t),  \
				     &(struct eeg_transfer){ 0 });            \
		return ret;                                                   \
	}

COUNTING(eventfd_read, EEG_KIND_RECEIVE, (int fd, eventfd_t *value),
	 (fd, value))
COUNTING(eventfd_write, EEG_KIND_SEND, (int fd, eventfd_t value), (fd, value))

/* See hooks/streams.h. A write that fails returns 0. */
#define STREAM(name, kind, type)                                              \
	ssize_t eeg_stream_##name(FILE *stream, type data, ssize_t size)      \
	{                                                                     \
		struct transfer_call call;                                    \
		int fd = stream->_fileno;                                     \
		bool recording = begin_transfer(&call, EEG_CALL_##name, kind, \
						fd, 0, EEG_FRAME());          \
		ssize_t ret = eeg_stdio.name(stream, data, size);             \
                                                                              \
		if (recording)                                                \
			end_transfer(&call, kind, fd,                         \
				     ret || kind == EEG_KIND_RECEIVE ||       \
						     !size ?                  \
					     ret :                            \
					     -1,                              \
				     &(struct eeg_transfer){                  \
					     data, .size = (size_t)size });   \
		return ret;                                                   \
	}

STREAM(read, EEG_KIND_RECEIVE, void *)
STREAM(write, EEG_KIND_SEND, const void *)
