/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/perf.h"

#include <errno.h>
#include <string.h>

#include "format/attributes.h"
#include "format/calls.h"
#include "tools/record/tracepoints.h"
#include "tools/record/unwind.h"

/* Rings are locked memory, of which an ordinary user may have little. */
#define LARGEST_RING (2UL << 20)
#define SMALLEST_RING (64UL << 10)
#define ALL_RINGS_MAX (256UL << 20)
/* A thread can be woken while it is still on its way to sleep. */
#define EARLY_WAKE_NS 50000

struct eeg_perf {
	struct eeg_tasks *tasks;
	struct eeg_tracepoints *points;
	struct eeg_rings rings;
};

static bool watch_on(struct eeg_perf *perf,
		     const struct eeg_perf_options *options, uint32_t tid,
		     uint32_t cpu)
{
	struct perf_event_attr common = { .type = PERF_TYPE_SOFTWARE,
					  .inherit = true,
					  .exclude_kernel = true,
					  .disabled = !options->is_attached,
					  .enable_on_exec =
						  !options->is_attached };
	struct perf_event_attr tasks = common, faults = common, samples;

	tasks.config = PERF_COUNT_SW_DUMMY;
	tasks.context_switch = tasks.task = tasks.comm = tasks.comm_exec =
		tasks.mmap = tasks.mmap2 = true;
	/* The period tells the two apart, since they share a ring. */
	faults.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	faults.sample_period = 1;
	faults.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER |
			     PERF_SAMPLE_STACK_USER;
	faults.sample_regs_user = EEG_SAMPLED_REGISTERS;
	faults.sample_stack_user = (uint32_t)options->stack_bytes;
	samples = faults;
	samples.config = PERF_COUNT_SW_CPU_CLOCK;
	samples.sample_period =
		options->frequency ? 1000000000 / options->frequency : 0;
	samples.exclude_kernel = !perf->points;
	return eeg_rings_add(&perf->rings, tasks, (int)tid, cpu,
			     EEG_RING_TASKS) &&
	       (!EEG_SAMPLED_REGISTERS ||
		eeg_rings_add(&perf->rings, faults, (int)tid, cpu,
			      EEG_RING_SAMPLES)) &&
	       (!EEG_SAMPLED_REGISTERS || !options->frequency ||
		eeg_rings_add(&perf->rings, samples, (int)tid, cpu,
			      EEG_RING_SAMPLES));
}

static bool watch_all(struct eeg_perf *perf,
		      const struct eeg_perf_options *options,
		      const eeg_numbers *cpus)
{
	int error = 0;

	perf->points = eeg_tracepoints_open(&perf->rings, cpus);
	if (!perf->points)
		eeg_rings_close(&perf->rings);
	for (size_t i = 0; i < options->pids.count; i++) {
		eeg_numbers threads = eeg_list_tasks(options->pids.items[i]);

		/* A child may be another user's. */
		eeg_for_each(tid, &threads)
			eeg_for_each(cpu, cpus)
				if (!error &&
				    !watch_on(perf, options, *tid, *cpu) &&
				    errno != ESRCH &&
				    !(i && (errno == EACCES || errno == EPERM)))
					error = errno;
		eeg_list_free(&threads);
	}
	errno = error;
	return !error;
}

static void let_go(struct eeg_perf *perf)
{
	int error = errno;

	eeg_rings_close(&perf->rings);
	eeg_tracepoints_free(perf->points);
	errno = error;
}

struct eeg_perf *eeg_perf_open(struct eeg_tasks *tasks,
			       const struct eeg_perf_options *options)
{
	struct eeg_perf *perf = eeg_alloc(1, sizeof(*perf));
	eeg_numbers cpus = eeg_list_cpus();
	size_t size = LARGEST_RING;
	bool opened;

	while (size > SMALLEST_RING && 5 * size * cpus.count > ALL_RINGS_MAX)
		size /= 2;
	do {
		perf->rings.ring_size = size;
		opened = watch_all(perf, options, &cpus);
		if (!opened)
			let_go(perf);
	} while (!opened && errno == ENOMEM && (size /= 2) >= SMALLEST_RING);
	eeg_list_free(&cpus);
	if (!opened) {
		free(perf);
		return NULL;
	}
	perf->tasks = tasks;
	tasks->remarks |=
		EEG_REMARK_SWITCHES | (perf->points ? EEG_REMARK_WAKEUPS : 0);
	return perf;
}

static void switch_in(struct eeg_perf *perf, struct eeg_watched_thread *thread,
		      const struct eeg_stamp *stamp)
{
	uint64_t left_ns = thread->events.last_ns,
		 ready_ns = thread->was_preempted ? left_ns : 0;
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *out = details;
	struct eeg_view *view = thread->process->view;
	const char *preemptor = NULL;

	eeg_thread_woke(thread, stamp->ns);
	if (!thread->events.is_open)
		return;
	if (!thread->was_preempted &&
	    thread->woken_ns + EARLY_WAKE_NS >= left_ns &&
	    thread->woken_ns <= stamp->ns) {
		ready_ns = EEG_MAX(thread->woken_ns, left_ns);
		if (*thread->waker)
			out = eeg_put_attribute(
				out, EEG_ATTRIBUTE_waker,
				eeg_view_string(view, thread->waker));
	}
	if (ready_ns && perf->points)
		preemptor = eeg_preemptor_on(
			perf->points,
			thread->was_preempted ? thread->left_cpu : stamp->cpu,
			ready_ns);
	if (preemptor)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_rival,
					eeg_view_string(view, preemptor));
	thread->woken_ns = 0;
	eeg_view_end(&thread->events, stamp->ns,
		     (struct eeg_outcome){
			     .extra = ready_ns && ready_ns <= stamp->ns ?
					      stamp->ns - ready_ns + 1 :
					      0,
			     .details = details,
			     .details_size = (uint32_t)(out - details) });
}

static void switch_out(struct eeg_watched_thread *thread,
		       const struct eeg_perf_record *record)
{
	/* Its return was lost, or it was taken to be asleep when watching
	 * began. */
	eeg_view_end(&thread->events, thread->events.last_ns,
		     (struct eeg_outcome){ 0 });
	thread->was_preempted =
		record->header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	thread->left_cpu = record->stamp.cpu;
	eeg_view_begin(thread->process->view, &thread->events,
		       eeg_bare_site(thread->was_preempted ?
					     EEG_CALL_preempted :
					     EEG_CALL_blocked),
		       record->stamp.ns, record->stamp.cpu);
}

/* The period, the registers' ABI, the registers, the room for a stack, the
 * stack, and how much of it is real. */
static void take_sample(struct eeg_watched_thread *thread,
			const struct eeg_perf_record *record)
{
	const uint64_t *words = record->fields, *registers = words + 2,
		       *room = registers + EEG_REGISTER_COUNT;
	struct eeg_watched_process *process = thread->process;
	uint32_t site;

	/* It was doing our work. */
	if (record->stamp.ns >= thread->borrowed_ns &&
	    record->stamp.ns <= thread->returned_ns)
		return;
	/* Looks have sampled that one, with its script's frames. */
	if (words[1] != PERF_SAMPLE_REGS_ABI_64 ||
	    (words[0] != 1 && thread->python.state && !process->library_ns))
		return;
	site = eeg_unwind_sample(
		process->view, &process->code,
		words[0] == 1 ? EEG_CALL_page_fault : EEG_CALL_sample,
		registers,
		eeg_cursor_over(
			room + 1,
			*room ? EEG_MIN(*room,
					room[1 + *room / sizeof(*room)]) :
				0));
	if (eeg_view_begin(process->view, &thread->events, site,
			   record->stamp.ns, words[0] == 1 ? 0 : words[0]))
		eeg_view_end(&thread->events, record->stamp.ns,
			     (struct eeg_outcome){ 0 });
}

static void take_mapping(struct eeg_tasks *tasks,
			 struct eeg_watched_thread *thread,
			 const struct eeg_perf_record *record)
{
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset, device, inode, generation;
		uint32_t protection, flags;
		char path[];
	} *fields = record->fields;

	eeg_task_mapped(tasks, thread->process,
			&(struct eeg_mapping_facts){
				fields->pid, fields->start,
				fields->start + fields->size, fields->offset,
				fields->inode, fields->path, false });
}

static void take_name(struct eeg_tasks *tasks,
		      const struct eeg_perf_record *record)
{
	const struct {
		uint32_t pid, tid;
		char name[];
	} *fields = record->fields;
	struct eeg_watched_process *process =
		eeg_watched_process(tasks, fields->pid);
	struct eeg_watched_thread *thread = eeg_watched(tasks, fields->tid);

	if (process && (record->header->misc & PERF_RECORD_MISC_COMM_EXEC))
		eeg_task_executed(tasks, process, fields->name,
				  record->stamp.ns);
	else if (thread)
		eeg_view_rename(thread->process->view, &thread->events,
				record->stamp.ns, fields->name);
}

static void take_life(struct eeg_tasks *tasks,
		      const struct eeg_perf_record *record)
{
	const struct {
		uint32_t pid, parent_pid, tid, parent_tid;
	} *fields = record->fields;
	bool forks = record->header->type == PERF_RECORD_FORK;
	struct eeg_watched_thread *thread =
		eeg_watched(tasks, forks ? fields->parent_tid : fields->tid);

	if (thread && forks)
		eeg_task_forked(tasks, thread, fields->pid, fields->tid,
				record->stamp.ns);
	else if (thread)
		eeg_task_exited(tasks, thread, record->stamp.ns);
}

static void take(void *context, const struct eeg_perf_record *record)
{
	struct eeg_perf *perf = context;
	struct eeg_watched_thread *thread =
		eeg_watched(perf->tasks, record->stamp.tid);
	uint32_t type = record->header->type;

	if (type == PERF_RECORD_LOST)
		eeg_tasks_lost_events(perf->tasks);
	else if (type == PERF_RECORD_COMM)
		take_name(perf->tasks, record);
	else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
		take_life(perf->tasks, record);
	else if (type == PERF_RECORD_SAMPLE &&
		 record->use == EEG_RING_TRACEPOINTS)
		eeg_tracepoints_take(perf->points, perf->tasks, record);
	else if (thread && type == PERF_RECORD_SAMPLE)
		take_sample(thread, record);
	else if (thread && type == PERF_RECORD_MMAP2)
		take_mapping(perf->tasks, thread, record);
	else if (thread && type == PERF_RECORD_SWITCH &&
		 (record->header->misc & PERF_RECORD_MISC_SWITCH_OUT))
		switch_out(thread, record);
	else if (thread && type == PERF_RECORD_SWITCH)
		switch_in(perf, thread, &record->stamp);
}

void eeg_perf_read(struct eeg_perf *perf, uint64_t ns)
{
	eeg_rings_read(&perf->rings, ns, take, perf);
}

void eeg_perf_close(struct eeg_perf *perf)
{
	let_go(perf);
	free(perf);
}
