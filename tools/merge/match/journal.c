/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/match/journal.h"

#include <errno.h>
#include <unistd.h>

#include "format/process_file.h"
#include "tools/base/files.h"
#include "tools/base/parallel.h"
#include "tools/import/address.h"

/* For each machine in progress, and for all that are done. */
#define MEMORY_BUDGET (16 << 20)
#define KEPT_BUDGET (32 << 20)
#define EXTENT_MAX (1 << 20)
/* No call moves more; a larger figure is damage. */
#define AMOUNT_MAX (1ULL << 40)

void eeg_traffic_init(struct eeg_traffic *traffic, struct eeg_trace *trace)
{
	*traffic = (struct eeg_traffic){
		.trace = trace,
		.channels = eeg_alloc(trace->channels.count,
				      sizeof(*traffic->channels)),
		.fd = -1,
	};
}

static int scratch_file(struct eeg_traffic *traffic)
{
	int fd;

	eeg_exclusive_begin();
	if (traffic->fd < 0)
		traffic->fd = eeg_open_scratch();
	fd = traffic->fd;
	eeg_exclusive_end();
	return fd;
}

static void spill(struct eeg_journalist *journalist,
		  struct eeg_journal *journal)
{
	struct eeg_traffic *traffic = journalist->traffic;
	struct eeg_extent extent = { .size = journal->recent.count };
	int fd;

	if (!extent.size)
		return;
	fd = scratch_file(traffic);
	extent.offset = __atomic_fetch_add(&traffic->spilled_bytes, extent.size,
					   __ATOMIC_RELAXED);
	if (fd < 0 || !eeg_write_at(fd, journal->recent.items, extent.size,
				    extent.offset))
		__atomic_store_n(&traffic->error, errno, __ATOMIC_RELAXED);
	eeg_list_add(&journal->spilled, extent);
	journalist->recent_bytes -= extent.size;
	eeg_list_free(&journal->recent);
}

static void spill_all(struct eeg_journalist *journalist)
{
	eeg_for_each(journal, &journalist->journals)
		spill(journalist, *journal);
}

void eeg_journalist_leave_machine(struct eeg_journalist *journalist)
{
	struct eeg_traffic *traffic = journalist->traffic;
	bool fits;

	eeg_exclusive_begin();
	fits = traffic->recent_bytes + journalist->recent_bytes <= KEPT_BUDGET;
	traffic->recent_bytes += fits ? journalist->recent_bytes : 0;
	eeg_for_each(datagram, &journalist->datagrams)
		eeg_list_add(&traffic->datagrams, *datagram);
	eeg_exclusive_end();
	if (!fits)
		spill_all(journalist);
	eeg_list_free(&journalist->journals);
	eeg_list_free(&journalist->datagrams);
	journalist->recent_bytes = 0;
}

static inline __attribute__((always_inline)) void
append(struct eeg_journalist *journalist, struct eeg_journal *journal,
       unsigned type, const struct eeg_event *event, uint64_t amount)
{
	uint8_t *start, *out;

	eeg_list_reserve(&journal->recent, 3 * EEG_VARINT_MAX + 1);
	out = start = journal->recent.items + journal->recent.count;
	*out++ = (uint8_t)type;
	out = eeg_put_varint(
		out, (uint64_t)(event->start_ns - journal->last_start_ns));
	out = eeg_put_varint(out, (uint64_t)event->duration_ns);
	out = eeg_put_varint(out, amount);
	journal->last_start_ns = event->start_ns;
	journal->recent.count += (size_t)(out - start);
	journalist->recent_bytes += (size_t)(out - start);
	if (journal->recent.count > EXTENT_MAX)
		spill(journalist, journal);
	if (journalist->recent_bytes > MEMORY_BUDGET)
		spill_all(journalist);
}

static inline __attribute__((always_inline)) struct eeg_journal *
journal_of(struct eeg_journalist *journalist, uint64_t side, eeg_ref host)
{
	struct eeg_journal **journal =
		&journalist->traffic->channels[side / 2].sides[side % 2];

	if (!*journal) {
		*journal = eeg_alloc(1, sizeof(**journal));
		eeg_list_add(&journalist->journals, *journal);
	}
	/* Opening says nothing of where a side is used: a child may use it. */
	if (host && (*journal)->host && (*journal)->host != host)
		(*journal)->several_hosts = true;
	if (host && !(*journal)->host)
		(*journal)->host = host;
	return *journal;
}

static void add_datagrams(struct eeg_journalist *journalist, eeg_ref host,
			  const struct eeg_event *event, uint64_t side,
			  uint64_t position)
{
	const struct eeg_channel *channel =
		&journalist->traffic->trace->channels.rows[side / 2];
	struct eeg_cursor details =
		eeg_cursor_over(event->details, event->details_size);
	struct eeg_datagram datagram;

	for (; eeg_next_datagram(&details, &datagram); position++) {
		struct eeg_address_text to = eeg_address_text(datagram.address);
		struct eeg_seen_datagram seen = {
			.digest = datagram.digest,
			.position = position,
			.time_ns = event->start_ns +
				   (side % 2 ? event->duration_ns : 0),
			.side = (uint32_t)side,
			.host = (uint32_t)host,
			.size = (uint32_t)datagram.size,
			.to_address = (uint32_t)(side % 2 ? channel->local :
							    channel->peer),
			.to_port = (uint16_t)(side % 2 ? channel->local_port :
							 channel->peer_port),
		};

		if (*to.host) {
			eeg_exclusive_begin();
			seen.to_address = (uint32_t)eeg_intern(
				journalist->traffic->trace, to.host);
			eeg_exclusive_end();
			seen.to_port = to.port;
		}
		if (datagram.digest)
			eeg_list_add(&journalist->datagrams, seen);
	}
}

static bool recording_was_partial(const struct eeg_process *process)
{
	return process->stop_reason || process->pauses || process->lost_calls ||
	       process->ending == EEG_ENDING_STILL_RUNNING;
}

static void add_to_stream(struct eeg_journalist *journalist,
			  struct eeg_journal *journal,
			  const struct eeg_event *event, uint64_t moved)
{
	const struct eeg_process *process =
		eeg_process_of(journalist->traffic->trace, event->thread);

	/* Other threads' calls from that time may have been overwritten. */
	if (process->overwritten_calls &&
	    event->start_ns <= process->complete_from_ns) {
		append(journalist, journal, EEG_ENTRY_SKIP, event, moved);
		return;
	}
	if (!journal->begun && !journal->opened &&
	    (process->overwritten_calls ||
	     (process->remarks & EEG_REMARK_DELAYED)))
		append(journalist, journal,
		       EEG_ENTRY_CHECKPOINT + EEG_CHECKPOINT_GAP, event, 0);
	journal->begun = true;
	journal->cut_short |=
		event->unfinished || recording_was_partial(process);
	if (event->kind == EEG_KIND_CHECKPOINT)
		append(journalist, journal,
		       EEG_ENTRY_CHECKPOINT + (unsigned)(event->extra & 15),
		       event, (uint64_t)event->result);
	else
		append(journalist, journal, EEG_ENTRY_DATA, event, moved);
}

static void add_opening(struct eeg_journalist *journalist,
			const struct eeg_event *event)
{
	const struct eeg_process *process =
		eeg_process_of(journalist->traffic->trace, event->thread);

	if (process->overwritten_calls &&
	    event->start_ns <= process->complete_from_ns)
		return;
	for (int receiving = 0; receiving < 2; receiving++)
		journal_of(journalist, eeg_side(event->subject, receiving), 0)
			->opened = true;
}

/* Returns the event's position on that side. */
static uint64_t add_to_side(struct eeg_journalist *journalist, eeg_ref host,
			    const struct eeg_event *event, uint64_t side,
			    uint64_t skipped)
{
	uint64_t type =
		journalist->traffic->trace->channels.rows[side / 2].type;
	uint64_t *next =
		&journalist->traffic->channels[side / 2].positions[side % 2];
	uint64_t moved = eeg_event_moved(event), position = *next + skipped;
	bool stream = eeg_channel_is_stream(type);
	bool may_have_sent = event->unfinished && side % 2 == 0;
	struct eeg_journal *journal;

	*next = position + eeg_event_advance(event);
	if (!stream && !eeg_channel_has_datagrams(type))
		return position;
	if (stream && skipped)
		append(journalist, journal_of(journalist, side, 0),
		       EEG_ENTRY_SKIP, event, skipped);
	if (event->kind == EEG_KIND_CHECKPOINT &&
	    (event->extra & EEG_CHECKPOINT_OPENED)) {
		add_opening(journalist, event);
		return position;
	}
	if ((!moved && !may_have_sent && event->kind != EEG_KIND_CHECKPOINT) ||
	    moved > AMOUNT_MAX)
		return position;
	journal = journal_of(journalist, side, host);
	if (moved && !journal->calls++)
		journal->process =
			journalist->traffic->trace->threads.rows[event->thread]
				.process;
	journal->bytes += moved;
	if (stream)
		add_to_stream(journalist, journal, event, moved);
	else
		add_datagrams(journalist, host, event, side, position);
	return position;
}

static uint64_t skipped_before(struct eeg_map *earlier, uint64_t side,
			       uint64_t stored, const struct eeg_event *event)
{
	uint64_t expected = eeg_map_get(earlier, side);

	eeg_map_put(earlier, side, stored + eeg_event_advance(event));
	return stored > expected ? stored - expected : 0;
}

static void note_use(struct eeg_channel_use *use, eeg_ref host,
		     const struct eeg_event *event)
{
	if (!use->host) {
		use->host = host;
		use->first_ns = use->last_ns = event->start_ns;
	}
	if (use->host == host)
		use->last_ns = EEG_MAX(use->last_ns,
				       event->start_ns + event->duration_ns);
}

/* Only through damage is it blank, or another worker's to write to. */
static bool is_on_machine(const struct eeg_trace *trace, eeg_ref channel,
			  eeg_ref host)
{
	return trace->channels.rows[channel].boot_id ==
	       trace->hosts.rows[host].boot_id;
}

void eeg_traffic_add(struct eeg_journalist *journalist, eeg_ref host,
		     struct eeg_event *event, struct eeg_map *earlier)
{
	const struct eeg_trace *trace = journalist->traffic->trace;
	uint64_t side;

	if (!eeg_subject_is_channel(event->kind))
		return;
	if (!is_on_machine(trace, event->subject, host)) {
		event->position = event->source_position = 0;
		return;
	}
	note_use(&journalist->traffic->channels[event->subject], host, event);
	if (!eeg_event_has_position(event))
		return;
	side = eeg_event_side(event);
	event->position =
		add_to_side(journalist, host, event, side,
			    earlier ? skipped_before(earlier, side,
						     event->position, event) :
				      0);
	if (event->kind != EEG_KIND_RELAY ||
	    !is_on_machine(trace, event->extra, host)) {
		event->source_position = 0;
		return;
	}
	side = eeg_side(event->extra, true);
	event->source_position = add_to_side(
		journalist, host, event, side,
		earlier ? skipped_before(earlier, side, event->source_position,
					 event) :
			  0);
}

void eeg_traffic_free(struct eeg_traffic *traffic)
{
	for (size_t side = 0; side < 2 * traffic->trace->channels.count;
	     side++) {
		struct eeg_journal *journal =
			traffic->channels[side / 2].sides[side % 2];

		if (!journal)
			continue;
		eeg_list_free(&journal->recent);
		eeg_list_free(&journal->spilled);
		free(journal);
	}
	free(traffic->channels);
	eeg_list_free(&traffic->datagrams);
	if (traffic->fd >= 0)
		close(traffic->fd);
}

bool eeg_journal_refill(struct eeg_journal_reader *reader)
{
	const struct eeg_journal *journal = reader->journal;
	size_t index = reader->next_extent++;
	const struct eeg_extent *extent;

	if (index > journal->spilled.count)
		return false;
	if (index == journal->spilled.count) {
		reader->cur = eeg_cursor_over(journal->recent.items,
					      journal->recent.count);
		return reader->cur.left;
	}
	extent = &journal->spilled.items[index];
	reader->bytes = eeg_resize(reader->bytes, extent->size, 1);
	if (eeg_read_at(reader->traffic->fd, reader->bytes, extent->size,
			extent->offset) != extent->size) {
		__atomic_store_n(&reader->traffic->error, EIO,
				 __ATOMIC_RELAXED);
		return false;
	}
	reader->cur = eeg_cursor_over(reader->bytes, extent->size);
	return true;
}

void eeg_journal_close(struct eeg_journal_reader *reader)
{
	free(reader->bytes);
}
