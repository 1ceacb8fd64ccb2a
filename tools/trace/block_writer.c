/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/block_writer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/trace/event_block.h"
#include "tools/trace/section.h"
#include "tools/trace/zoom/builder.h"

#define QUEUE 8

struct output {
	struct eeg_packer packer;
	eeg_blocks blocks;
	int error;
};

struct eeg_block_writer {
	struct eeg_trace *trace;
	struct eeg_block_writer *first; /* of those that share the file */
	struct eeg_block_writer *next;
	struct eeg_block_encoder *current;
	size_t handed_over;
	eeg_ref host;
	uint64_t host_events;
	sem_t full, empty;
	pthread_t thread;
	bool threaded;
	struct eeg_zoom_builder *zoom; /* may be NULL */
	struct output summaries;

	/* The other thread's, until it is joined. */
	struct output events;
	uint64_t file_size; /* in the first */
	int fd;

	struct eeg_block_encoder queue[QUEUE];
};

static void write_section(struct eeg_block_writer *writer,
			  struct output *output, struct eeg_section *section,
			  const uint8_t *raw, size_t split)
{
	bool packed = eeg_section_pack(&output->packer, section, raw, split);
	size_t size = sizeof(*section) + section->stored_size;
	uint64_t offset = __atomic_fetch_add(&writer->first->file_size, size,
					     __ATOMIC_RELAXED);

	if (!output->error &&
	    (!packed ||
	     !eeg_write_at(writer->fd, output->packer.buffer, size, offset)))
		output->error = errno;
	eeg_list_add(&output->blocks, (struct eeg_block){ *section, offset });
}

static void write_block(struct eeg_block_writer *writer,
			struct eeg_block_encoder *encoder)
{
	write_section(writer, &writer->events, &encoder->section, encoder->raw,
		      eeg_block_finish(encoder));
	eeg_block_restart(encoder);
}

static void write_summary(void *context, struct eeg_section *section,
			  const uint8_t *raw)
{
	struct eeg_block_writer *writer = context;

	write_section(writer, &writer->summaries, section, raw, 0);
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

/* An empty block ends it. */
static void *write_blocks(void *argument)
{
	struct eeg_block_writer *writer = argument;

	for (size_t next = 0;; next = (next + 1) % QUEUE) {
		wait_for(&writer->full);
		if (!writer->queue[next].section.count)
			return NULL;
		write_block(writer, &writer->queue[next]);
		sem_post(&writer->empty);
	}
}

static bool fail_in_scratch(struct eeg_trace *trace, int error)
{
	return eeg_fail(trace,
			"%s: cannot write a temporary file: %s (set TMPDIR)",
			eeg_scratch_folder(), strerror(error));
}

static struct eeg_block_writer *start_writer(struct eeg_trace *trace, int fd,
					     struct eeg_block_writer *first)
{
	struct eeg_block_writer *writer = eeg_alloc(1, sizeof(*writer));

	writer->trace = trace;
	writer->first = first ? first : writer;
	writer->fd = fd;
	writer->current = writer->queue;
	if (trace->wants_summaries)
		writer->zoom =
			eeg_zoom_builder_new(trace, write_summary, writer);
	sem_init(&writer->full, 0, 0);
	sem_init(&writer->empty, 0, QUEUE - 1);
	writer->threaded =
		!pthread_create(&writer->thread, NULL, write_blocks, writer);
	return writer;
}

struct eeg_block_writer *eeg_block_writer_new(struct eeg_trace *trace)
{
	int fd = eeg_open_scratch();

	if (fd >= 0)
		return start_writer(trace, fd, NULL);
	fail_in_scratch(trace, errno);
	return NULL;
}

struct eeg_block_writer *eeg_block_writer_beside(struct eeg_block_writer *first)
{
	struct eeg_block_writer *writer =
		start_writer(first->trace, first->fd, first);

	writer->next = first->next;
	first->next = writer;
	return writer;
}

static void flush(struct eeg_block_writer *writer)
{
	struct eeg_section *section = &writer->current->section;

	if (!section->count)
		return;
	section->host = writer->host;
	section->first = writer->host_events;
	writer->host_events += section->count;
	if (writer->zoom)
		eeg_zoom_end_block(writer->zoom, section);
	if (!writer->threaded) {
		write_block(writer, writer->current);
		return;
	}
	sem_post(&writer->full);
	wait_for(&writer->empty);
	writer->current = &writer->queue[++writer->handed_over % QUEUE];
}

static void end_host(struct eeg_block_writer *writer)
{
	flush(writer);
	if (writer->zoom)
		eeg_zoom_end_host(writer->zoom);
}

void eeg_block_writer_add(struct eeg_block_writer *writer, eeg_ref host,
			  const struct eeg_event *event)
{
	if (host != writer->host) {
		end_host(writer);
		writer->host = host;
		writer->host_events = 0;
	}
	if (writer->zoom)
		eeg_zoom_add_event(writer->zoom, event);
	if (eeg_block_add(writer->current, event))
		flush(writer);
}

static void number_events(struct eeg_trace *trace)
{
	eeg_ref *hosts = eeg_hosts_by_name(trace);
	uint64_t next_id = 1;

	eeg_for_each_row(host, &trace->hosts)
		host->events = 0;
	eeg_for_each(block, &trace->blocks)
		trace->hosts.rows[block->section.host].events +=
			block->section.count;
	for (size_t i = 0; i + 1 < trace->hosts.count; i++) {
		trace->hosts.rows[hosts[i]].first_event_id = next_id;
		next_id += trace->hosts.rows[hosts[i]].events;
	}
	free(hosts);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct eeg_block *a = left, *b = right;

	return a->section.host != b->section.host ?
		       EEG_ORDER(a->section.host, b->section.host) :
		       EEG_ORDER(a->offset, b->offset);
}

static void collect(struct output *output, eeg_blocks *all, int *error)
{
	*error = *error ? *error : output->error;
	eeg_for_each(block, &output->blocks)
		eeg_list_add(all, *block);
	eeg_list_free(&output->blocks);
	eeg_packer_free(&output->packer);
}

bool eeg_block_writer_finish(struct eeg_block_writer *first)
{
	struct eeg_trace *trace = first->trace;
	int error = 0;

	for (struct eeg_block_writer *writer = first; writer;
	     writer = writer->next) {
		end_host(writer);
		sem_post(&writer->full);
		if (writer->threaded)
			pthread_join(writer->thread, NULL);
	}
	if (trace->fd >= 0)
		close(trace->fd);
	trace->fd = first->fd;
	trace->blocks.count = trace->summaries.count = 0;
	for (struct eeg_block_writer *writer = first, *next; writer;
	     writer = next) {
		next = writer->next;
		collect(&writer->events, &trace->blocks, &error);
		collect(&writer->summaries, &trace->summaries, &error);
		if (writer->zoom)
			eeg_zoom_builder_free(writer->zoom);
		free(writer);
	}
	eeg_list_sort(&trace->blocks, compare_blocks);
	number_events(trace);
	return !error || fail_in_scratch(trace, error);
}
