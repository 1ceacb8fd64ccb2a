/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/writer.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "format/checksum.h"
#include "preload/file.h"
#include "preload/memory.h"
#include "preload/overhead.h"
#include "preload/ring.h"

#define THREAD_RECORD_MAX (EEG_CONTROL_OVERHEAD + 4 * EEG_VARINT_MAX + 16)

static void pause_for(enum eeg_overhead_cause cause, struct eeg_writer *writer,
		      void (*work)(void *), void *argument)
{
	uint64_t began_ticks = eeg_thread.inside ? 0 : eeg_overhead_begin();

	eeg_run_inside(work, argument, writer->stack + sizeof(writer->stack));
	eeg_overhead_end(began_ticks, cause);
}

void eeg_writer_run_inside(struct eeg_writer *writer, void (*work)(void *),
			   void *argument)
{
	pause_for(EEG_OVERHEAD_LEARNING, writer, work, argument);
}

static void start_block(struct eeg_writer *writer, struct eeg_appender *to,
			struct eeg_extent extent, enum eeg_block_type type)
{
	struct eeg_block_header *block = eeg_file_at(extent.offset);

	*block = (struct eeg_block_header){
		.type = type,
		.size = extent.size,
		.stream = writer->stream,
		.sequence = writer->sequence,
		.base_ticks = writer->last_ticks,
	};
	eeg_clock_anchor(&block->anchor);
	block->check = eeg_check_of(block);
	eeg_store(&block->magic, EEG_BLOCK_MAGIC);
	*to = (struct eeg_appender){ .next = (uint8_t *)(block + 1),
				     .end = (uint8_t *)block + extent.size,
				     .block = block,
				     .offset = extent.offset };
}

static uint32_t size_of(const struct eeg_appender *appender)
{
	return (uint32_t)(appender->end - (uint8_t *)appender->block);
}

/* Anyone who can write to the file can make ->used say anything. */
static size_t published(const struct eeg_appender *appender)
{
	return eeg_smaller(appender->block->used,
			   size_of(appender) - sizeof(*appender->block));
}

static void seal(struct eeg_appender *appender)
{
	struct eeg_block_header *block = appender->block;
	uint64_t checksum = eeg_checksum(block + 1, published(appender));

	eeg_store(&block->checksum, eeg_seal_of(block, checksum));
	if (appender->offset >= EEG_PAGE)
		eeg_release_pages(block, size_of(appender));
	*appender = (struct eeg_appender){ 0 };
}

static void seal_events(struct eeg_writer *writer)
{
	struct eeg_block_header *block = writer->events.block;
	struct eeg_extent extent = { writer->events.offset,
				     size_of(&writer->events) };

	block->calls = (uint32_t)(writer->calls - writer->calls_before_block);
	block->last_ticks = writer->last_ticks;
	block->control_end = writer->events.control_end;
	writer->calls_before_block = writer->calls;
	seal(&writer->events);
	eeg_ring_give(extent);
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

/* If a signal handler has forked, this writer is the parent's. */
static bool has_file(const struct eeg_writer *writer)
{
	return writer->generation == eeg_gate.generation &&
	       eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING &&
	       eeg_file_is_intact();
}

struct block_request {
	struct eeg_writer *writer;
	size_t size;
	struct eeg_appender *appender;
	enum eeg_block_type type;
};

static void replace_event_block(void *argument)
{
	const struct block_request *request = argument;
	struct eeg_writer *writer = request->writer;
	struct eeg_extent extent;

	if (!has_file(writer))
		return;
	if (writer->events.block)
		seal_events(writer);
	extent = eeg_ring_take_for_events(writer->sequence,
					  THREAD_RECORD_MAX + request->size);
	if (!extent.offset)
		return;
	writer->sequence++;
	writer->last_address = 0;
	start_block(writer, &writer->events, extent, EEG_BLOCK_EVENTS);
	put_thread(writer);
}

bool eeg_writer_make_room(struct eeg_writer *writer, size_t size)
{
	struct eeg_appender *events = &writer->events;

	eeg_writer_leave_call_open(writer);
	if ((size_t)(events->end - events->next) < size)
		pause_for(EEG_OVERHEAD_WRITING, writer, replace_event_block,
			  &(struct block_request){ writer, .size = size });
	return (size_t)(events->end - events->next) >= size;
}

static void replace_kept_block(void *argument)
{
	struct block_request *request = argument;
	struct eeg_extent extent;

	if (!has_file(request->writer))
		return;
	extent = eeg_ring_take_for_good(request->type, request->size);
	if (!extent.offset)
		return;
	/* Counters go on changing, so their blocks are never sealed. */
	if (request->appender->block && request->type != EEG_BLOCK_COUNTERS)
		seal(request->appender);
	start_block(request->writer, request->appender, extent, request->type);
}

bool eeg_writer_reserve_kept(struct eeg_writer *writer,
			     enum eeg_block_type type, size_t size)
{
	struct eeg_appender *to = type == EEG_BLOCK_COUNTERS ?
					  &writer->counters :
					  &writer->definitions;
	struct block_request request = { writer, size, to, type };

	if ((size_t)(to->end - to->next) >= size) {
		if (!eeg_thread.inside && !eeg_clock_forbidden &&
		    type == EEG_BLOCK_DEFINITIONS)
			eeg_touch_pages(to);
		return true;
	}
	/* It is worth another try once the writer has had a block of events. */
	if (writer->refused_at == writer->sequence + 1)
		return false;
	pause_for(EEG_OVERHEAD_WRITING, writer, replace_kept_block, &request);
	if ((size_t)(to->end - to->next) >= size)
		return true;
	writer->refused_at = writer->sequence + 1;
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

static void rewind_to_published(struct eeg_appender *appender)
{
	if (appender->block)
		appender->next =
			(uint8_t *)(appender->block + 1) + published(appender);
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
