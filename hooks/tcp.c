/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/tcp.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>

#include "format/attributes.h"
#include "hooks/channels.h"
#include "hooks/checkpoint.h"

/* A thread that finds this many fresh in a millisecond is keeping up. */
#define FRUITLESS_LOOKS 4

static bool is_due(uint64_t ticks)
{
	static __thread uint64_t due_ticks;

	if (ticks < due_ticks)
		return false;
	due_ticks = ticks + EEG_READING_TICKS;
	return true;
}

static uint32_t now_ms(void)
{
	return (uint32_t)(eeg_monotonic_ns() / 1000000) | 1;
}

uint8_t *eeg_explain_stall(uint8_t *out, int fd, bool is_sending)
{
	struct eeg_tcp_notes *notes = eeg_tcp_notes_of(fd);
	struct tcp_info info;

	if (!notes || !eeg_read_tcp_info(fd, &info))
		return out;
	/* A reader that is slow makes the kernel probe and send again too. */
	if (is_sending && info.tcpi_rwnd_limited > info.tcpi_busy_time / 2)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_window_full, 1);
	else if (info.tcpi_total_retrans != notes->retransmissions)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_retransmitted, 1);
	/* The held bytes left only in the later half of the time since. */
	else if (notes->held_ms &&
		 info.tcpi_last_data_sent < (now_ms() - notes->held_ms) / 2)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_nagle, 1);
	notes->retransmissions = info.tcpi_total_retrans;
	notes->held_ms = 0;
	return out;
}

/* Of a listener, these fields are its queue and its backlog. The queue is full
 * at one more than that, and an accept() has just taken one. */
uint8_t *eeg_explain_listener(uint8_t *out, int fd)
{
	struct tcp_info info;

	if (is_due(eeg_ticks()) && eeg_tcp_notes_of(fd) &&
	    eeg_read_tcp_info(fd, &info) &&
	    info.tcpi_unacked >= info.tcpi_sacked && info.tcpi_sacked)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_accept_queue_full,
					1);
	return out;
}

static bool has_option(int fd, int option)
{
	int value = 1;
	socklen_t size = sizeof(value);

	eeg_sys(SYS_getsockopt, fd, IPPROTO_TCP, option, &value, &size);
	return value;
}

/* Less than a segment is unsent, though neither window is in the way. */
static bool is_held_by_nagle(int fd)
{
	struct tcp_info info;

	return eeg_read_tcp_info(fd, &info) && info.tcpi_notsent_bytes &&
	       info.tcpi_notsent_bytes < info.tcpi_snd_mss &&
	       info.tcpi_unacked && info.tcpi_unacked < info.tcpi_snd_cwnd &&
	       !has_option(fd, TCP_NODELAY) && !has_option(fd, TCP_CORK);
}

void eeg_look_at_transfer(struct eeg_writer *writer,
			  struct eeg_outcome *outcome, int fd,
			  uint64_t start_ticks, bool is_sending,
			  bool sends_again)
{
	uint8_t *out = writer->details + outcome->details_size;
	struct eeg_tcp_notes *notes;

	if (outcome->details_size > EEG_DETAILS_MAX - EEG_TCP_DETAILS)
		return;
	if (outcome->ticks >= EEG_TCP_STALL_TICKS) {
		out = eeg_explain_stall(out, fd, is_sending);
	} else if (sends_again && outcome->result > 0 &&
		   (notes = eeg_tcp_notes_of(fd)) &&
		   (notes->was_held || is_due(start_ticks)) &&
		   is_held_by_nagle(fd)) {
		notes->was_held = notes->is_held = true;
		notes->held_ms = now_ms();
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_nagle, 1);
	}
	outcome->details = writer->details;
	outcome->details_size = (uint32_t)(out - writer->details);
}

void eeg_explain_arrival(struct eeg_writer *writer, struct eeg_outcome *outcome,
			 int fd, uint64_t start_ticks)
{
	static __thread uint64_t since_ticks;
	static __thread unsigned fruitless;
	struct eeg_tcp_notes *notes = eeg_tcp_notes_of(fd);
	uint64_t now = start_ticks + outcome->ticks, last;
	uint8_t *out = writer->details + outcome->details_size;
	struct tcp_info info;

	if (!notes)
		return;
	last = notes->read_ticks;
	notes->read_ticks = now;
	if (now - since_ticks >= EEG_READING_TICKS) {
		since_ticks = now;
		fruitless = 0;
	}
	if ((!notes->is_held && (now - last < EEG_READING_TICKS ||
				 fruitless >= FRUITLESS_LOOKS)) ||
	    !eeg_read_tcp_info(fd, &info))
		return;
	fruitless += !info.tcpi_last_data_recv;
	if (info.tcpi_last_data_recv && outcome->result > 0)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_unread_ns,
					info.tcpi_last_data_recv * 1000000ULL);
	if (notes->is_held)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_sent_ago_ns,
					info.tcpi_last_data_sent * 1000000ULL +
						1);
	notes->is_held = false;
	outcome->details = writer->details;
	outcome->details_size = (uint32_t)(out - writer->details);
}
