/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/services.h"

#include <inttypes.h>
#include <string.h>

#include "format/records.h"
#include "tools/trace/timeline.h"

static enum eeg_role role_by_origin(const struct eeg_channel *channel)
{
	return channel->origin == EEG_ORIGIN_CONNECTED ? EEG_ROLE_CLIENT :
	       channel->origin == EEG_ORIGIN_ACCEPTED  ? EEG_ROLE_SERVER :
							 EEG_ROLE_NONE;
}

enum eeg_role eeg_role_of(const struct eeg_trace *trace, eeg_ref row,
			  eeg_ref peer)
{
	const struct eeg_channel *channel = &trace->channels.rows[row];
	enum eeg_role peers = role_by_origin(&trace->channels.rows[peer]);

	if (!eeg_channel_is_connection(channel->type) ||
	    channel->origin == EEG_ORIGIN_PAIRED)
		return EEG_ROLE_NONE;
	if (role_by_origin(channel))
		return role_by_origin(channel);
	if (peers)
		return peers == EEG_ROLE_CLIENT ? EEG_ROLE_SERVER :
						  EEG_ROLE_CLIENT;
	if (!channel->peer_port)
		return EEG_ROLE_NONE;
	/* It was open before recording began. The kernel gives clients high
	 * ports. */
	return channel->local_port < channel->peer_port ? EEG_ROLE_SERVER :
							  EEG_ROLE_CLIENT;
}

bool eeg_has_role(const struct eeg_trace *trace, enum eeg_role role)
{
	for (eeg_ref row = 1; row < trace->channels.count; row++)
		if (eeg_role_of(trace, row, 0) == role)
			return true;
	return false;
}

bool eeg_next_tag(const char **tags, struct eeg_tag *tag)
{
	while (*(*tags += strspn(*tags, ", "))) {
		const char *start = *tags,
			   *equals = start + strcspn(start, "=,");

		*tags += strcspn(start, ",");
		if (*equals != '=')
			continue;
		*tag = (struct eeg_tag){ start, equals + 1,
					 (int)(equals - start),
					 (int)(*tags - equals - 1) };
		return true;
	}
	return false;
}

eeg_ref eeg_service_of(struct eeg_trace *trace, eeg_ref row, uint64_t port)
{
	const struct eeg_process *process = &trace->processes.rows[row];
	const char *tags = eeg_string(trace, process->tags);
	struct eeg_tag tag;
	eeg_ref service;
	char *name;

	while (eeg_next_tag(&tags, &tag))
		if (!strncmp(tag.key, "service=", strlen("service=")) &&
		    tag.value_length)
			return eeg_intern_bytes(trace, tag.value,
						(size_t)tag.value_length);
	if (!port)
		return process->name;
	name = eeg_format("%s:%" PRIu64, eeg_string(trace, process->name),
			  port);
	service = eeg_intern(trace, name);
	free(name);
	return service;
}

char *eeg_channel_name(const struct eeg_trace *trace, eeg_ref row)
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

int64_t eeg_rank_number(const struct eeg_trace *trace, eeg_ref process)
{
	const char *tag =
		eeg_string(trace, trace->processes.rows[process].tags);

	for (; tag; tag = strchr(tag, ',') ? strchr(tag, ',') + 1 : NULL)
		if (!strncmp(tag, "rank=", strlen("rank=")) &&
		    strspn(tag + strlen("rank="), "0123456789"))
			return strtoll(tag + strlen("rank="), NULL, 10);
	return (int64_t)trace->lives.rows[process].task - 1;
}

eeg_ref eeg_thread_name_at(const struct eeg_trace *trace, eeg_ref thread,
			   int64_t ts)
{
	eeg_for_each_row(former, &trace->former_names)
		if (former->thread == thread &&
		    eeg_trace_time(trace, eeg_process_of(trace, thread)->host,
				   former->until_ns) > ts)
			return former->name;
	return trace->threads.rows[thread].name;
}
