/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/checkpoint.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>

#include "preload/call.h"

/* From <netinet/tcp.h>, whose struct tcp_info lacks the byte counts. */
enum {
	STATE_ESTABLISHED = 1,
	STATE_FIN_WAIT1 = 4,
	STATE_FIN_WAIT2 = 5,
	STATE_CLOSE_WAIT = 8,
	STATE_LAST_ACK = 9,
	STATE_CLOSING = 11,
};

#define UNKNOWN (-1)

bool eeg_read_tcp_info(int fd, struct tcp_info *info)
{
	socklen_t size = sizeof(*info);

	memset(info, 0, sizeof(*info));
	return !eeg_sys(SYS_getsockopt, fd, IPPROTO_TCP, TCP_INFO, info,
			&size) &&
	       size >= offsetof(struct tcp_info, tcpi_min_rtt);
}

static int64_t queued(int fd, unsigned long request)
{
	int bytes = UNKNOWN;

	eeg_sys(SYS_ioctl, fd, request, &bytes);
	return bytes;
}

/* The queue and the totals take two calls, so they must hold still across. */
static int64_t queued_beside(int fd, unsigned long request,
			     struct tcp_info *info)
{
	for (int i = 0; i < 3; i++) {
		uint64_t acked = info->tcpi_bytes_acked;
		uint64_t received = info->tcpi_bytes_received;
		int64_t bytes = queued(fd, request);

		if (!eeg_read_tcp_info(fd, info))
			break;
		if (request == SIOCOUTQ ? acked == info->tcpi_bytes_acked :
					  received == info->tcpi_bytes_received)
			return bytes;
	}
	return UNKNOWN;
}

static int64_t tcp_written(int fd, struct tcp_info *info, uint8_t origin)
{
	int64_t waiting = 0, total, by_transmission;

	if (info->tcpi_unacked || info->tcpi_notsent_bytes)
		waiting = queued_beside(fd, SIOCOUTQ, info);
	/* In the other states a FIN has joined the count. */
	if (waiting < 0 || (info->tcpi_state != STATE_ESTABLISHED &&
			    info->tcpi_state != STATE_CLOSE_WAIT))
		return UNKNOWN;
	/* This includes the SYN if we connected, but not if we accepted. */
	total = (int64_t)info->tcpi_bytes_acked + waiting;
	if (origin != EEG_ORIGIN_FOUND)
		return total - (origin == EEG_ORIGIN_CONNECTED);
	/* This has no SYN, but is too high if a transmission failed locally. */
	by_transmission =
		(int64_t)(info->tcpi_bytes_sent - info->tcpi_bytes_retrans) +
		info->tcpi_notsent_bytes;
	return by_transmission == total || by_transmission == total - 1 ?
		       by_transmission :
		       UNKNOWN;
}

static int64_t tcp_consumed(int fd, struct tcp_info *info)
{
	int64_t waiting = queued_beside(fd, SIOCINQ, info);
	int64_t total = (int64_t)info->tcpi_bytes_received - waiting;

	switch (waiting < 0 ? UNKNOWN : info->tcpi_state) {
	case STATE_ESTABLISHED:
	case STATE_FIN_WAIT1:
	case STATE_FIN_WAIT2:
		return total;
	case STATE_CLOSE_WAIT:
	case STATE_LAST_ACK:
	case STATE_CLOSING:
		return total - 1; /* the peer's FIN */
	default:
		return UNKNOWN;
	}
}

void eeg_checkpoint(struct eeg_writer *writer, uint32_t channel, int fd,
		    const struct eeg_channel_facts *facts, unsigned flags)
{
	struct tcp_info *info = (struct tcp_info *)writer->frames;
	bool receiving = flags & EEG_CHECKPOINT_RECEIVE;
	bool tcp = facts->type == EEG_CHANNEL_TCP;
	struct eeg_outcome outcome = { .extra = flags };
	uint64_t start = eeg_ticks();
	int64_t bytes = UNKNOWN;

	if (tcp && eeg_read_tcp_info(fd, info))
		bytes = receiving ? tcp_consumed(fd, info) :
				    tcp_written(fd, info, facts->origin);
	else if (!tcp && receiving)
		bytes = queued(fd, FIONREAD);
	if (bytes >= 0) {
		outcome.result = bytes;
		outcome.extra |=
			tcp ? EEG_CHECKPOINT_TOTAL : EEG_CHECKPOINT_QUEUED;
	} else if (!(flags & EEG_CHECKPOINT_GAP)) {
		return;
	}
	outcome.ticks = eeg_ticks() - start;
	eeg_mark(writer, eeg_bare_site(EEG_CALL_checkpoint), channel, start,
		 &outcome);
}

void eeg_checkpoint_opened(struct eeg_writer *writer, uint32_t channel)
{
	eeg_mark(writer, eeg_bare_site(EEG_CALL_checkpoint), channel,
		 eeg_ticks(),
		 &(struct eeg_outcome){ .extra = EEG_CHECKPOINT_OPENED });
}
