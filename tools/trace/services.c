/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/services.h"

#include <inttypes.h>
#include <string.h>

#include "format/records.h"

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
