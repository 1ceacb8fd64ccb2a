/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "format/records.h"

static struct eeg_words three_digits(double value, const char *unit)
{
	struct eeg_words words;
	double size = fabs(value);

	snprintf(words.text, sizeof(words.text), "%.*f %s",
		 size < 9.995 ? 2 :
		 size < 99.95 ? 1 :
				0,
		 value, unit);
	return words;
}

struct eeg_words eeg_duration_words(int64_t ns)
{
	static const struct {
		double from_ns;
		double scale;
		const char *unit;
	} units[] = { { 7200e9, 3600e9, "h" },
		      { 600e9, 60e9, "min" },
		      { 999.5e6, 1e9, "s" },
		      { 999.5e3, 1e6, "ms" },
		      { 1000, 1e3, "us" } };
	struct eeg_words words;

	for (size_t i = 0; i < EEG_COUNT_OF(units); i++)
		if (fabs((double)ns) >= units[i].from_ns)
			return three_digits((double)ns / units[i].scale,
					    units[i].unit);
	snprintf(words.text, sizeof(words.text),
		 ns ? "%" PRId64 " ns" : "%" PRId64, ns);
	return words;
}

struct eeg_words eeg_size_words(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB",
					     "TiB", "PiB", "EiB" };
	double value = (double)bytes / 1024;
	struct eeg_words words;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(words.text, sizeof(words.text), "%" PRIu64 " B", bytes);
	return bytes < 1024 ? words : three_digits(value, units[unit]);
}

struct eeg_words eeg_count_words(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct eeg_words words = { "" };
	char *out = words.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return words;
}

struct eeg_words eeg_plural_words(uint64_t count, const char *one,
				  const char *many)
{
	struct eeg_words words;

	snprintf(words.text, sizeof(words.text), "%.26s %s",
		 eeg_count_words(count).text, count == 1 ? one : many);
	return words;
}

struct eeg_words eeg_share_words(uint64_t part, uint64_t whole)
{
	struct eeg_words words = { "-" };

	if (whole && part >= whole)
		strcpy(words.text, "100%");
	else if (whole)
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 fmin(floor(1000 * (double)part / (double)whole), 999) /
				 10);
	return words;
}

char *eeg_process_words(const struct eeg_trace *trace,
			const struct eeg_process *process)
{
	return eeg_format(trace->hosts.count > 2 ? "%s (pid %" PRIu64
						   " on %s)" :
						   "%s (pid %" PRIu64 ")",
			  eeg_string(trace, process->name), process->pid,
			  eeg_host_name(trace, process->host));
}

char *eeg_thread_words(const struct eeg_trace *trace, eeg_ref row)
{
	const struct eeg_thread *thread = &trace->threads.rows[row];
	const struct eeg_process *process =
		&trace->processes.rows[thread->process];
	char *owner = eeg_process_words(trace, process), *words;

	if (thread->tid == process->pid)
		return owner;
	words = thread->name && thread->name != process->name ?
			eeg_format("thread %" PRIu64 " (%s) of %s", thread->tid,
				   eeg_string(trace, thread->name), owner) :
			eeg_format("thread %" PRIu64 " of %s", thread->tid,
				   owner);
	free(owner);
	return words;
}

char *eeg_channel_words(const struct eeg_trace *trace, eeg_ref row)
{
	static const char *const types[] = {
		[EEG_CHANNEL_OTHER] = "device",
		[EEG_CHANNEL_FILE] = "file",
		[EEG_CHANNEL_PIPE] = "pipe",
		[EEG_CHANNEL_EVENTFD] = "eventfd",
		[EEG_CHANNEL_TCP] = "tcp",
		[EEG_CHANNEL_UDP] = "udp",
		[EEG_CHANNEL_UNIX_STREAM] = "unix",
		[EEG_CHANNEL_UNIX_DATAGRAM] = "unix-datagram",
		[EEG_CHANNEL_OTHER_SOCKET] = "socket",
	};
	const struct eeg_channel *channel = &trace->channels.rows[row];
	const char *type = channel->type < EEG_COUNT_OF(types) ?
				   types[channel->type] :
				   "unknown";
	bool connected = channel->peer_port;
	const char *address =
		eeg_string(trace, connected ? channel->peer : channel->local);

	if (channel->path)
		return eeg_format("%s %s", type,
				  eeg_string(trace, channel->path));
	if (!*address)
		return eeg_format("%s", type);
	return eeg_format(strchr(address, ':') ? "%s %s[%s]:%" PRIu64 :
						 "%s %s%s:%" PRIu64,
			  type, connected ? "" : "at ", address,
			  connected ? channel->peer_port : channel->local_port);
}
