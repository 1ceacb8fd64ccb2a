/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/writer.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "format/checksum.h"
#include "preload/clock.h"
#include "preload/ring.h"

#define THREAD_RECORD_MAX (EEG_CONTROL_OVERHEAD + 4 * EEG_VARINT_MAX + 16)
#define ANCHOR_RECORD_MAX (EEG_CONTROL_OVERHEAD + 3 * EEG_VARINT_MAX)

void eeg_writer_run_inside(struct eeg_writer *writer, void (*work)(void *),
			   void *argument)
{
	uint64_t *longest = &eeg_header.own_pause_max_ticks, old;
	uint64_t ticks = eeg_ticks();
	bool nested = eeg_thread.inside;

	eeg_run_inside(work, argument, writer->stack + sizeof(writer->stack));
	if (nested)
		return;
	ticks = eeg_ticks() - ticks;
	eeg_add(&eeg_header.own_pauses, 1);
	eeg_add(&eeg_header.own_pause_ticks, ticks);
	do
		old = eeg_load(longest);
	while (old < ticks && !eeg_replace(longest, old, ticks));
}

static void start_block(struct eeg_writer *writer, struct eeg_appender *to,
			struct eeg_block_header *block,
			enum eeg_block_type type, uint32_t size)
{
	*block = (struct eeg_block_header){
		.type = type,
		.size = size,
		.stream = writer->stream,
		.sequence = writer->sequence,
		.base_ticks = writer->last_ticks,
	};
	eeg_clock_anchor(&block->anchor);
	block->check = eeg_check_of(block);
	eeg_store(&block->magic, EEG_BLOCK_MAGIC);
	to->block = block;
	to->next = (uint8_t *)(block + 1);
	to->end = (uint8_t *)block + size;
}

static void seal(struct eeg_appender *appender)
{
	struct eeg_block_header *block = appender->block;
	uint32_t size = block->size;

	*appender = (struct eeg_appender){ 0 };
	eeg_store(&block->checksum,
		  eeg_seal_of(block, eeg_checksum(block + 1, block->used)));
	eeg_file_release(block, size);
}

static void seal_events(struct eeg_writer *writer)
{
	struct eeg_block_header *block = writer->events.block;

	block->calls = (uint32_t)(writer->calls - writer->calls_before_block);
	block->last_ticks = writer->last_ticks;
	block->control_end = writer->events.control_end;
	writer->calls_before_block = writer->calls;
	seal(&writer->events);
	if (eeg_settings.keep_last)
		eeg_ring_give(block);
}

static void put_thread(struct eeg_writer *writer)
{
	uint8_t *out = eeg_control_begin(&writer->events, EEG_RECORD_THREAD);
	char name[16] = "";

	eeg_sys(SYS_prctl, PR_GET_NAME, name);
	out = eeg_put_varint(out, eeg_thread.serial);
	out = eeg_put_varint(out, writer->tid);
	out = eeg_put_varint(out, (uint64_t)pthread_self());
	out = eeg_put_bytes(out, name, strnlen(name, sizeof(name)));
	eeg_control_end(&writer->events, out);
}

static struct eeg_block_header *take_event_block(struct eeg_writer *writer,
						 uint32_t *size)
{
	struct eeg_shortage shortage;
	struct eeg_block_header *block;

	if (eeg_settings.keep_last) {
		*size = eeg_ring_block_size();
		block = eeg_ring_take(&shortage);
		/* With every block in some thread's hands, try again later. */
		if (!block && shortage.reason != EEG_STOP_MAX_SIZE)
			eeg_process_stop(shortage.reason, shortage.error);
		return block;
	}
	/* Most threads record little, so they start with little. */
	*size = writer->sequence < 3 ? EEG_PAGE << writer->sequence :
				       EEG_BLOCK_MAX;
	block = eeg_file_allocate(*size, &shortage);
	if (!block && *size > EEG_PAGE) {
		*size = EEG_PAGE;
		block = eeg_file_allocate(*size, &shortage);
	}
	if (!block)
		eeg_process_stop(shortage.reason, shortage.error);
	return block;
}

static void replace_event_block(void *argument)
{
	struct eeg_writer *writer = argument;
	struct eeg_block_header *block;
	uint32_t size;

	/* A signal handler has forked, and this writer is the parent's. */
	if (writer->generation != eeg_gate.generation)
		return;
	if (writer->events.block)
		seal_events(writer);
	block = take_event_block(writer, &size);
	if (!block)
		return;
	writer->sequence++;
	writer->last_address = 0;
	start_block(writer, &writer->events, block, EEG_BLOCK_EVENTS, size);
	put_thread(writer);
}

bool eeg_writer_make_room(struct eeg_writer *writer, size_t size)
{
	struct eeg_appender *events = &writer->events;

	eeg_writer_leave_call_open(writer);
	if ((size_t)(events->end - events->next) < size)
		eeg_writer_run_inside(writer, replace_event_block, writer);
	return (size_t)(events->end - events->next) >= size;
}

struct kept_request {
	struct eeg_writer *writer;
	struct eeg_appender *appender;
	enum eeg_block_type type;
};

static void replace_kept_block(void *argument)
{
	struct kept_request *request = argument;
	struct eeg_shortage shortage;
	struct eeg_block_header *block;

	if (eeg_settings.keep_last && !eeg_ring_spare(EEG_PAGE))
		return;
	block = eeg_file_allocate(EEG_PAGE, &shortage);
	if (!block)
		return;
	/* Counters go on changing, so their blocks are never sealed. */
	if (request->appender->block && request->type != EEG_BLOCK_COUNTERS)
		seal(request->appender);
	start_block(request->writer, request->appender, block, request->type,
		    EEG_PAGE);
}

bool eeg_writer_reserve_kept(struct eeg_writer *writer,
			     enum eeg_block_type type, size_t size)
{
	struct eeg_appender *to = type == EEG_BLOCK_COUNTERS ?
					  &writer->counters :
					  &writer->definitions;
	struct kept_request request = { writer, to, type };

	if ((size_t)(to->end - to->next) >= size)
		return true;
	if (eeg_load(&eeg_header.remarks) & EEG_REMARK_STACKS_FULL)
		return false;
	eeg_writer_run_inside(writer, replace_kept_block, &request);
	if ((size_t)(to->end - to->next) >= size)
		return true;
	eeg_process_remark(EEG_REMARK_STACKS_FULL);
	return false;
}

uint8_t *eeg_definition_begin(struct eeg_writer *writer,
			      enum eeg_record_type type, size_t text_size)
{
	size_t size = EEG_CONTROL_OVERHEAD + 8 * EEG_VARINT_MAX + text_size;

	if (!eeg_writer_reserve_kept(writer, EEG_BLOCK_DEFINITIONS, size))
		return NULL;
	return eeg_control_begin(&writer->definitions, type);
}

void eeg_writer_introduce_thread(struct eeg_writer *writer)
{
	uint32_t sequence = writer->sequence;

	/* A new block does this by itself. */
	if (writer->events.block &&
	    eeg_writer_reserve(writer, THREAD_RECORD_MAX) &&
	    sequence == writer->sequence)
		put_thread(writer);
}

bool eeg_writer_anchor(struct eeg_writer *writer)
{
	struct eeg_anchor now;
	uint8_t *out;

	eeg_clock_anchor(&now);
	eeg_clock_schedule(&now);
	if (eeg_writer_reserve(writer, ANCHOR_RECORD_MAX)) {
		out = eeg_control_begin(&writer->events, EEG_RECORD_ANCHOR);
		out = eeg_put_varint(out, now.ticks);
		out = eeg_put_varint(out, now.monotonic_ns);
		out = eeg_put_varint(out, now.wall_ns);
		eeg_control_end(&writer->events, out);
	}
	return !eeg_load(&eeg_header.stop_reason);
}

static void rewind_to_published(struct eeg_appender *appender)
{
	if (appender->block)
		appender->next = (uint8_t *)(appender->block + 1) +
				 appender->block->used;
}

void eeg_writer_recover(struct eeg_writer *writer)
{
	/* What is published is sound, but the deltas may be ahead of it. */
	writer->open_call = 0;
	writer->events.next = writer->events.end;
	rewind_to_published(&writer->definitions);
	rewind_to_published(&writer->counters);
	memset(writer->memo, 0, sizeof(writer->memo));
	writer->checks_used = 0;
}
