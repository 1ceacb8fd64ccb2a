/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/interleave.h"

#include "tools/base/heap.h"
#include "tools/base/parallel.h"
#include "tools/trace/block_writer.h"

#define PROGRESS_EVENTS (1 << 20)
#define VARIABLES_MAX (1 << 17)

/* Its hosts, by name. */
typedef EEG_LIST(eeg_ref) machine;

struct worker {
	struct eeg_block_writer *writer;
	struct eeg_journalist journalist;
	uint64_t events;
	struct eeg_map locks; /* that it has offered as variables */
} __attribute__((aligned(64)));

struct interleaver {
	struct eeg_trace *trace;
	void (*progress)(const char *doing, uint64_t done, uint64_t total);
	EEG_LIST(machine) machines;
	eeg_heap *heaps; /* by host */
	uint64_t events;
	struct worker workers[EEG_WORKERS_MAX];
};

static void count_event(struct interleaver *all, struct worker *worker)
{
	uint64_t done;

	if (++worker->events % PROGRESS_EVENTS)
		return;
	done = __atomic_add_fetch(&all->events, PROGRESS_EVENTS,
				  __ATOMIC_RELAXED);
	if (all->progress && worker == all->workers)
		all->progress("merging events", done, 0);
}

/* Its name has to be found now, while the binaries are at hand. */
static void note_lock(struct interleaver *all, struct worker *worker,
		      const struct eeg_event *event)
{
	uint64_t key = event->subject ^
		       all->trace->threads.rows[event->thread].process << 44;

	if (eeg_map_get(&worker->locks, key) ||
	    worker->locks.count >= VARIABLES_MAX)
		return;
	eeg_map_put(&worker->locks, key, 1);
	eeg_exclusive_begin();
	eeg_note_lock(all->trace, event);
	eeg_exclusive_end();
}

/* Events of the same nanosecond go by pid, however the inputs were grouped. */
static uint64_t tie_of(const struct eeg_trace *trace,
		       const struct eeg_event *event, uint64_t old_tie)
{
	return (eeg_process_of(trace, event->thread)->pid + 1) << 32 |
	       (uint32_t)old_tie;
}

static void interleave_host(struct interleaver *all, struct worker *worker,
			    eeg_ref host)
{
	eeg_heap heap = all->heaps[host];

	while (heap.count) {
		struct eeg_source *source = heap.items->owner;
		eeg_ref last_thread = source->event.thread;

		if (source->started) {
			eeg_traffic_add(&worker->journalist, host,
					&source->event, source->positions);
			eeg_block_writer_add(worker->writer, host,
					     &source->event);
			count_event(all, worker);
			if (eeg_shows_contention(&source->event))
				note_lock(all, worker, &source->event);
		}
		if (!source->next(source)) {
			source->free(source);
			eeg_heap_pop(&heap);
			continue;
		}
		/* Damage must not make a host's time run backwards. */
		source->event.start_ns =
			EEG_MAX(source->event.start_ns, heap.items->key);
		heap.items->key = source->event.start_ns;
		if (!source->started || source->event.thread != last_thread)
			heap.items->tie = tie_of(all->trace, &source->event,
						 heap.items->tie);
		source->started = true;
		eeg_heap_settle(&heap);
	}
	eeg_list_free(&heap);
}

static void interleave_machine(void *context, size_t worker, size_t piece)
{
	struct interleaver *all = context;

	eeg_for_each(host, &all->machines.items[piece])
		interleave_host(all, &all->workers[worker], *host);
	eeg_journalist_leave_machine(&all->workers[worker].journalist);
	eeg_inputs_leave_thread();
	eeg_list_free(&all->machines.items[piece]);
}

static void find_machines(struct interleaver *all)
{
	eeg_ref *by_name = eeg_hosts_by_name(all->trace);
	struct eeg_map by_boot = { 0 };

	for (size_t i = 0; i + 1 < all->trace->hosts.count; i++) {
		eeg_ref boot = all->trace->hosts.rows[by_name[i]].boot_id;
		machine *hosts;

		if (!eeg_map_get(&by_boot, boot)) {
			eeg_list_add(&all->machines, (machine){ 0 });
			eeg_map_put(&by_boot, boot, all->machines.count);
		}
		hosts = &all->machines.items[eeg_map_get(&by_boot, boot) - 1];
		eeg_list_add(hosts, by_name[i]);
	}
	eeg_map_free(&by_boot);
	free(by_name);
}

bool eeg_interleave(struct eeg_traffic *traffic, const eeg_sources *sources,
		    void (*progress)(const char *doing, uint64_t done,
				     uint64_t total))
{
	struct interleaver all = { .trace = traffic->trace,
				   .progress = progress };
	struct eeg_block_writer *writer = eeg_block_writer_new(all.trace);
	size_t workers;

	if (!writer) {
		eeg_for_each(source, sources)
			(*source)->free(*source);
		return false;
	}
	all.heaps = eeg_alloc(all.trace->hosts.count, sizeof(*all.heaps));
	for (size_t i = 0; i < sources->count; i++) {
		struct eeg_source *source = sources->items[i];

		eeg_heap_push(
			&all.heaps[source->host],
			(struct eeg_heap_item){ source->first_ns, i, source });
	}
	find_machines(&all);
	workers = eeg_workers_for(all.machines.count);
	for (size_t i = 0; i < workers; i++) {
		all.workers[i].writer =
			i ? eeg_block_writer_beside(writer) : writer;
		all.workers[i].journalist.traffic = traffic;
	}
	eeg_inputs_leave_thread();
	eeg_in_parallel(all.machines.count, interleave_machine, &all);
	for (size_t i = 0; i < workers; i++)
		eeg_map_free(&all.workers[i].locks);
	eeg_list_free(&all.machines);
	free(all.heaps);
	return eeg_block_writer_finish(writer);
}
