/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/channels.h"

#include <sys/stat.h>

#include "hooks/checkpoint.h"
#include "preload/call.h"
#include "preload/memory.h"
#include "preload/overhead.h"
#include "preload/text.h"

#define GROUP 1024
#define GROUPS 16384

struct descriptor {
	uint32_t generation; /* the entry is valid if this is the gate's */
	uint32_t channel;
	uint32_t defined_in; /* a block; the flight recorder may lose others */
	/* For each direction: calls made since this state of the pause switch.
	 */
	uint32_t calls[2];
	uint32_t switches[2];
	bool seen_from_start[2];
	bool sent_last;
	struct eeg_tcp_notes tcp;
	struct eeg_channel_facts facts;
};

static struct descriptor first_group[GROUP];
static struct descriptor *groups[GROUPS];
static uint64_t slots_used; /* none above these is valid */
static uint32_t channel_count;

static struct descriptor *slot_of(int fd)
{
	struct descriptor *group;

	if (likely((unsigned)fd < GROUP))
		return first_group + fd;
	if ((unsigned)fd >= GROUP * GROUPS)
		return NULL;
	group = eeg_load(&groups[fd / GROUP]);
	return group ? group + fd % GROUP : NULL;
}

static struct descriptor *make_slot(int fd)
{
	if ((unsigned)fd >= GROUP * GROUPS)
		return NULL;
	if (!slot_of(fd))
		eeg_replace(&groups[fd / GROUP], NULL,
			    eeg_take_memory(sizeof(first_group)));
	eeg_raise_to(&slots_used, (unsigned)fd + 1);
	return slot_of(fd);
}

static struct descriptor *find(int fd)
{
	struct descriptor *entry = slot_of(fd);

	return entry && eeg_gate.generation &&
			       eeg_load(&entry->generation) ==
				       eeg_gate.generation ?
		       entry :
		       NULL;
}

uint32_t eeg_channel_forget(int fd)
{
	struct descriptor *entry = find(fd);

	if (entry)
		eeg_store(&entry->generation, 0);
	return 0;
}

void eeg_channel_forget_range(unsigned first, unsigned last)
{
	for (unsigned fd = first; fd <= last && fd < eeg_load(&slots_used);
	     fd++)
		eeg_channel_forget((int)fd);
}

bool eeg_channel_is_disabled(uint8_t type)
{
	return eeg_settings.disabled &
	       (type == EEG_CHANNEL_FILE || type == EEG_CHANNEL_OTHER ?
			EEG_FAMILY_FILE :
			EEG_FAMILY_SOCKET);
}

static uint32_t current_block(const struct eeg_writer *writer)
{
	return eeg_settings.keep_last ?
		       writer->stream << 20 ^ writer->sequence :
		       1;
}

/* Asking the kernel takes some microseconds. */
static const char *path_of(struct eeg_writer *writer, int fd,
			   const struct descriptor *entry)
{
	struct eeg_known_path *known =
		&writer->known_paths[entry->channel %
				     EEG_COUNT_OF(writer->known_paths)];
	uint64_t key = (uint64_t)writer->generation << 32 | entry->channel;
	const char *path;

	if (entry->facts.type == EEG_CHANNEL_TCP)
		return "";
	if (entry->defined_in && known->key == key)
		return known->text;
	path = eeg_channel_path(writer, fd, entry->facts.type);
	if (entry->defined_in) {
		known->key = 0;
		eeg_text_copy(known->text, sizeof(known->text), path);
		eeg_signal_fence();
		known->key = key;
	}
	return path;
}

/*
 * Any block may be overwritten, so each that uses a channel defines it. The
 * writer remembers a few, since threads that share a descriptor would take its
 * entry from each other at every call.
 */
static void define_here(struct eeg_writer *writer, int fd,
			struct descriptor *entry)
{
	uint64_t *own = &writer->defined_channels[entry->channel %
						  EEG_DEFINED_CHANNELS];

	if (likely(*own ==
		   ((uint64_t)entry->channel << 32 | writer->sequence)) ||
	    entry->defined_in == current_block(writer) ||
	    eeg_channel_is_disabled(entry->facts.type) ||
	    !eeg_writer_reserve(writer, EEG_CHANNEL_RECORD_MAX))
		return;
	eeg_touch_pages(&writer->events);
	eeg_put_channel(writer, entry->channel, path_of(writer, fd, entry),
			&entry->facts);
	entry->defined_in = current_block(writer);
	*own = (uint64_t)entry->channel << 32 | writer->sequence;
}

static struct descriptor *learn(struct eeg_writer *writer, int fd,
				enum eeg_channel_origin origin,
				uint32_t peer_inode)
{
	struct eeg_channel_facts facts = { .origin = (uint8_t)origin,
					   .peer_inode = peer_inode };
	uint32_t switches = (uint32_t)writer->switches;
	struct descriptor *entry;

	eeg_channel_forget(fd);
	if (fd < 0 || !eeg_identify(writer, fd, &facts) ||
	    !(entry = make_slot(fd)))
		return NULL;
	*entry = (struct descriptor){
		.channel = eeg_add(&channel_count, 1) + 1,
		.switches = { switches, switches },
		.seen_from_start = { origin != EEG_ORIGIN_FOUND,
				     origin != EEG_ORIGIN_FOUND },
		.facts = facts,
	};
	define_here(writer, fd, entry);
	/* A vfork child's descriptors are its own, but this table is not. */
	if (!eeg_process_is_borrowed())
		eeg_store(&entry->generation, eeg_gate.generation);
	return entry;
}

/* A send may yet bind or connect it. */
static bool is_provisional(const struct eeg_channel_facts *facts)
{
	const uint8_t *end = facts->local.bytes + facts->local.size;

	if (facts->type == EEG_CHANNEL_TCP)
		return !facts->peer.size;
	return facts->type == EEG_CHANNEL_UDP && !end[-1] && !end[-2];
}

/* At calls 0, 1, 4, 16, 64 and 256, and then every 1024. */
static bool checkpoint_is_due(uint32_t calls, bool seen_from_start)
{
	if (calls >= 1024)
		return calls % 1024 == 0;
	if (calls < 64 && seen_from_start)
		return false;
	return !(calls & (calls - 1)) && !(calls & 0xaaaaaaaa);
}

static void keep_position(struct eeg_writer *writer, int fd,
			  struct descriptor *entry, bool receiving)
{
	unsigned flags = receiving ? EEG_CHECKPOINT_RECEIVE : 0;
	uint32_t calls;

	if (unlikely(entry->switches[receiving] !=
		     (uint32_t)writer->switches)) {
		entry->switches[receiving] = (uint32_t)writer->switches;
		entry->calls[receiving] = 0;
		entry->seen_from_start[receiving] = false;
	}
	calls = entry->calls[receiving]++;
	if (likely(!checkpoint_is_due(calls,
				      entry->seen_from_start[receiving])))
		return;
	/* Whatever happened to it during a pause, we did not see. */
	if (!calls && writer->switches)
		flags |= EEG_CHECKPOINT_GAP;
	eeg_checkpoint(writer, entry->channel, fd, &entry->facts, flags);
}

struct eeg_channel eeg_channel_for_transfer(struct eeg_writer *writer, int fd,
					    bool receiving)
{
	struct descriptor *entry = find(fd);
	bool sent_last;

	if (unlikely(!entry || is_provisional(&entry->facts)))
		entry = learn(writer, fd, EEG_ORIGIN_FOUND, 0);
	if (!entry)
		return (struct eeg_channel){ .type = EEG_CHANNEL_OTHER_SOCKET };
	define_here(writer, fd, entry);
	if (eeg_channel_is_stream(entry->facts.type) &&
	    !eeg_channel_is_disabled(entry->facts.type))
		keep_position(writer, fd, entry, receiving);
	sent_last = entry->sent_last;
	entry->sent_last = !receiving;
	return (struct eeg_channel){ entry->channel, entry->facts.type,
				     sent_last && !receiving,
				     entry->facts.type == EEG_CHANNEL_TCP &&
					     entry->facts.origin !=
						     EEG_ORIGIN_CONNECTED };
}

struct eeg_tcp_notes *eeg_tcp_notes_of(int fd)
{
	struct descriptor *entry = find(fd);

	return entry && entry->facts.type == EEG_CHANNEL_TCP ? &entry->tcp :
							       NULL;
}

static struct eeg_writer *take_writer(void)
{
	struct eeg_writer *writer = eeg_writer_for(0);

	if (!writer || !(writer = eeg_writer_take(writer)))
		return NULL;
	/* A call in flight is left open only if something is to follow it. */
	if (writer->events.end - writer->events.next > EEG_CHANNEL_ROOM ||
	    eeg_writer_reserve(writer, EEG_CHANNEL_ROOM))
		return writer;
	eeg_writer_put(writer);
	return NULL;
}

static uint32_t look_up(int fd, bool may_learn)
{
	struct descriptor *entry = find(fd);
	struct eeg_writer *writer;

	if ((!entry && !may_learn) || !(writer = take_writer()))
		return 0;
	if (!entry)
		entry = learn(writer, fd, EEG_ORIGIN_FOUND, 0);
	if (entry)
		define_here(writer, fd, entry);
	eeg_writer_put(writer);
	return entry && !eeg_channel_is_disabled(entry->facts.type) ?
		       entry->channel :
		       0;
}

uint32_t eeg_channel_of(int fd)
{
	return look_up(fd, true);
}

uint32_t eeg_channel_known(int fd)
{
	return look_up(fd, false);
}

static uint32_t open_channel(int fd, enum eeg_channel_origin origin,
			     uint32_t peer_inode)
{
	struct eeg_writer *writer;
	struct descriptor *entry;

	eeg_channel_forget(fd);
	if (fd < 0 || (eeg_settings.disabled & EEG_FAMILY_SOCKET) ||
	    !(writer = take_writer()))
		return 0;
	entry = learn(writer, fd, origin, peer_inode);
	if (entry && eeg_channel_is_stream(entry->facts.type))
		eeg_checkpoint_opened(writer, entry->channel);
	eeg_writer_put(writer);
	return entry ? entry->channel : 0;
}

static uint32_t inode_of(int fd)
{
	struct stat info = { 0 };

	eeg_sys(SYS_fstat, fd, &info);
	return (uint32_t)info.st_ino;
}

uint32_t eeg_channel_paired(const int fds[2])
{
	bool recording = eeg_writer_for(0);

	open_channel(fds[1], EEG_ORIGIN_PAIRED,
		     recording ? inode_of(fds[0]) : 0);
	return open_channel(fds[0], EEG_ORIGIN_PAIRED,
			    recording ? inode_of(fds[1]) : 0);
}

uint32_t eeg_channel_connected(int fd, int64_t result)
{
	const struct descriptor *entry = find(fd);

	/* Some programs call connect() again to learn how it went. */
	if (entry && entry->facts.type == EEG_CHANNEL_TCP &&
	    entry->facts.origin == EEG_ORIGIN_CONNECTED &&
	    (result == -EALREADY || result == -EISCONN))
		return eeg_channel_known(fd);
	if (result && result != -EINPROGRESS && result != -EINTR)
		return eeg_channel_forget(fd);
	return open_channel(fd, EEG_ORIGIN_CONNECTED, 0);
}

uint32_t eeg_channel_accepted(int fd)
{
	return open_channel(fd, EEG_ORIGIN_ACCEPTED, 0);
}

uint32_t eeg_channel_ending(int fd)
{
	struct descriptor *entry = find(fd);
	struct eeg_writer *writer;

	if (!entry || eeg_channel_is_disabled(entry->facts.type) ||
	    !(writer = take_writer()))
		return 0;
	define_here(writer, fd, entry);
	for (int receiving = 0; receiving < 2; receiving++)
		if (entry->calls[receiving] &&
		    entry->switches[receiving] == (uint32_t)writer->switches)
			eeg_checkpoint(writer, entry->channel, fd,
				       &entry->facts,
				       receiving ? EEG_CHECKPOINT_RECEIVE : 0);
	eeg_writer_put(writer);
	return entry->channel;
}

__attribute__((destructor)) static void end_all_channels(void)
{
	if (!eeg_writer_for(0) || eeg_process_is_borrowed())
		return;
	for (unsigned fd = 0; fd < eeg_load(&slots_used); fd++)
		eeg_channel_ending((int)fd);
}
