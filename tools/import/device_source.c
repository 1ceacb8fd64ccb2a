/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A block's device records, as events. They are in no order, so each block is
 * a source of its own, which is read and sorted when its first event is due.
 */
#include <string.h>

#include "format/checksum.h"
#include "format/device_record.h"
#include "tools/import/process_input.h"
#include "tools/trace/attributes.h"

/* How fast a device's clock may part from the host's. */
#define DRIFT_DIVISOR 2000

struct work {
	struct eeg_device_record record;
	int64_t offset_ns; /* from the device's clock to the host's */
};

struct device_source {
	struct eeg_source source;
	struct eeg_process_input *input;
	const struct eeg_scanned_block *block; /* until it is read */
	uint8_t *bytes;
	EEG_LIST(struct work) works;
	size_t next;
	eeg_bytes details;
};

static uint64_t queue_key(const struct eeg_device_record *record)
{
	return record->device << 40 ^ record->queue;
}

static int64_t within_limit(int64_t ns)
{
	return EEG_MAX(-EEG_TIME_LIMIT, EEG_MIN(ns, EEG_TIME_LIMIT));
}

void eeg_scan_device_record(struct eeg_process_input *input,
			    struct eeg_scanned_block *block,
			    struct eeg_cursor fields)
{
	struct eeg_device_record record;
	uint64_t *first;

	if (!eeg_decode_device_record(fields, &record))
		return;
	first = record.launch_ticks ? &block->first_launch_ticks :
				      &block->first_device_ns;
	record.start_ns = record.launch_ticks ? record.launch_ticks :
						EEG_MAX(record.start_ns, 1);
	*first = *first ? EEG_MIN(*first, record.start_ns) : record.start_ns;
	if (eeg_map_get(&input->queues_by_key, queue_key(&record)))
		return;
	eeg_list_add(&input->queues, (struct eeg_scanned_queue){
					     record.device, record.queue, 0 });
	eeg_map_put(&input->queues_by_key, queue_key(&record),
		    input->queues.count);
}

static void define_queues(struct eeg_process_input *input)
{
	struct eeg_trace *trace = input->trace;

	eeg_for_each(queue, &input->queues) {
		eeg_ref device = eeg_map_get(&input->strings, queue->device);
		const char *name =
			device ? eeg_string(trace, device) : "device";
		struct eeg_thread track = {
			.process = input->process,
			.serial = eeg_checksum_more(queue->number, name,
						    strlen(name)) >>
					  2 |
				  1ULL << 62,
			.device = eeg_intern(trace, name),
			.queue = queue->number,
		};

		queue->row = eeg_table_intern(&trace->threads.any, &track);
	}
}

static int compare_queued(const void *left, const void *right)
{
	const struct eeg_device_record *a = left, *b = right;

	return a->device != b->device ? EEG_ORDER(a->device, b->device) :
					EEG_ORDER(a->queued_ns, b->queued_ns);
}

static void tighten(struct work *work, const struct work *neighbour)
{
	int64_t apart =
		(int64_t)(work->record.queued_ns - neighbour->record.queued_ns);

	if (work->record.launch_ticks && neighbour->record.launch_ticks &&
	    work->record.device == neighbour->record.device)
		work->offset_ns = EEG_MAX(work->offset_ns,
					  neighbour->offset_ns -
						  llabs(apart / DRIFT_DIVISOR));
}

/*
 * A command is queued after its call begins, which puts a floor under the
 * offset. The highest floor nearby is closest to the truth, and yet makes no
 * command start before its launch, or end later than it did.
 */
static void calibrate(struct device_source *source)
{
	struct work *works = source->works.items;

	eeg_list_sort(&source->works, compare_queued);
	eeg_for_each(work, &source->works)
		if (work->record.launch_ticks)
			work->offset_ns =
				eeg_ticks_moment(&source->input->scale,
						 work->record.launch_ticks) -
				(int64_t)work->record.queued_ns;
	for (size_t i = 1; i < source->works.count; i++)
		tighten(&works[i], &works[i - 1]);
	for (size_t i = source->works.count; i-- > 1;)
		tighten(&works[i - 1], &works[i]);
}

static int64_t start_of(const struct work *work)
{
	return within_limit((int64_t)work->record.start_ns + work->offset_ns);
}

static int compare_starts(const void *left, const void *right)
{
	return EEG_ORDER(start_of(left), start_of(right));
}

static void load(struct device_source *source, size_t size)
{
	struct eeg_record_decoder decoder = { .cur = eeg_cursor_over(
						      source->bytes, size) };
	struct eeg_record record;
	struct work work = { 0 };

	source->block = NULL;
	while (eeg_decode_record(&decoder, &record))
		if (record.type == EEG_RECORD_DEVICE &&
		    eeg_decode_device_record(record.fields, &work.record))
			eeg_list_add(&source->works, work);
	calibrate(source);
	eeg_list_sort(&source->works, compare_starts);
}

static bool set_event(struct device_source *source, const struct work *work)
{
	struct eeg_process_input *input = source->input;
	uint64_t site = eeg_known_site(input, work->record.site);
	uint64_t queue =
		eeg_map_get(&input->queues_by_key, queue_key(&work->record));

	if (!queue ||
	    (site & ((1 << EEG_KIND_BITS) - 1)) != EEG_KIND_DEVICE_WORK)
		return false;
	source->source.event = (struct eeg_event){
		.start_ns = start_of(work),
		.duration_ns = (int64_t)EEG_MIN(work->record.duration_ns,
						(uint64_t)EEG_TIME_LIMIT),
		.thread = input->queues.items[queue - 1].row,
		.site = site >> EEG_KIND_BITS,
		.kind = EEG_KIND_DEVICE_WORK,
		.extra = work->record.launch,
		/* For a follower, to which the record's place is lost. */
		.position = work->record.start_ns +
			    (work->record.launch << 40) +
			    (work->record.queue << 56) + work->record.site,
		.details = work->record.details.next,
		.details_size = (uint32_t)work->record.details.left,
	};
	eeg_renumber_strings(&source->source.event, &input->strings,
			     &source->details);
	return true;
}

static bool next_work(struct eeg_source *any)
{
	struct device_source *source = (struct device_source *)any;

	/* The stream of this block's calls says so if it is gone. */
	if (source->block)
		load(source,
		     eeg_read_scanned_block(source->input, source->block,
					    &source->bytes) ?
			     source->block->size :
			     0);
	while (source->next < source->works.count)
		if (set_event(source, &source->works.items[source->next++]))
			return true;
	return false;
}

static void free_source(struct eeg_source *any)
{
	struct device_source *source = (struct device_source *)any;

	eeg_process_input_release(source->input);
	eeg_list_free(&source->works);
	eeg_list_free(&source->details);
	free(source->bytes);
	free(source);
}

static struct device_source *new_source(struct eeg_process_input *input)
{
	struct device_source *source = eeg_alloc(1, sizeof(*source));

	source->input = input;
	source->source = (struct eeg_source){
		.host = input->trace->processes.rows[input->process].host,
		.next = next_work,
		.free = free_source,
	};
	input->users++;
	return source;
}

struct eeg_source *eeg_device_source_over(struct eeg_process_input *input,
					  eeg_bytes *records)
{
	struct device_source *source = new_source(input);

	define_queues(input);
	source->bytes = records->items;
	load(source, records->count);
	*records = (eeg_bytes){ 0 };
	return &source->source;
}

void eeg_add_device_sources(struct eeg_process_input *input,
			    eeg_sources *sources)
{
	define_queues(input);
	eeg_for_each(block, &input->blocks) {
		int64_t first_ns = block->first_device_ns ?
					   (int64_t)block->first_device_ns :
					   EEG_TIME_LIMIT;
		struct device_source *source;

		if (!block->first_launch_ticks && !block->first_device_ns)
			continue;
		if (block->first_launch_ticks)
			first_ns = EEG_MIN(
				first_ns,
				eeg_ticks_moment(&input->scale,
						 block->first_launch_ticks));
		source = new_source(input);
		source->block = block;
		source->source.first_ns = within_limit(first_ns);
		eeg_list_add(sources, &source->source);
	}
}
