/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/tracepoints.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "format/calls.h"

#define TRACEFS "/sys/kernel/tracing"
#define TURNS_KEPT 32
/* In every event's common_flags, at byte 2: a hard or a soft interrupt is being
 * served. */
#define FLAGS_OFFSET 2
#define IN_INTERRUPT 0x18

enum role {
	SWITCH,
	WAKE,
	ENTER_NAMED,
	ENTER_SOFT,
	ENTER_TIMER,
	LEAVE,
};

static const struct description {
	const char *path;
	enum role role;
	const char *fields[2];
} descriptions[] = {
	/* The first two are needed. Each exit is before its entry, which is no
	   use alone. */
	{ "sched/sched_switch", SWITCH, { "prev_pid;", "prev_comm[" } },
	{ "sched/sched_waking", WAKE, { "pid;" } },
	{ "irq/irq_handler_exit", LEAVE, { 0 } },
	{ "irq/irq_handler_entry", ENTER_NAMED, { "name;" } },
	{ "irq/softirq_exit", LEAVE, { 0 } },
	{ "irq/softirq_entry", ENTER_SOFT, { "vec;" } },
	{ "irq_vectors/local_timer_exit", LEAVE, { 0 } },
	{ "irq_vectors/local_timer_entry", ENTER_TIMER, { 0 } },
};

struct turn {
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t pid;
	char name[16]; /* "" for the idle task */
};

struct processor {
	struct turn turns[TURNS_KEPT];
	size_t turn_count;
	unsigned depth; /* of interrupts */
};

struct eeg_tracepoints {
	struct layout {
		uint16_t id;
		size_t offsets[2];
	} layouts[EEG_COUNT_OF(descriptions)];
	struct processor *processors;
	size_t processor_count;
	struct eeg_map tids; /* ours, by the kernel's own; they differ in a
				container */
	char preemptor[48];
};

static bool reach_tracefs(void)
{
	return !access(TRACEFS "/events", R_OK) ||
	       (!unshare(CLONE_NEWNS) &&
		!mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) &&
		!mount("tracefs", TRACEFS, "tracefs", 0, NULL));
}

static bool read_layout(const struct description *description,
			struct layout *layout)
{
	char format[8192], pattern[32];
	const char *at;

	eeg_read_text(format, sizeof(format), TRACEFS "/events/%s/format",
		      description->path);
	at = strstr(format, "\nID: ");
	layout->id =
		at ? (uint16_t)strtoul(at + strlen("\nID: "), NULL, 10) : 0;
	for (size_t i = 0; at && i < EEG_COUNT_OF(description->fields) &&
			   description->fields[i];
	     i++) {
		snprintf(pattern, sizeof(pattern), " %s",
			 description->fields[i]);
		at = strstr(format, pattern);
		at = at ? strstr(at, "offset:") : NULL;
		layout->offsets[i] =
			at ? strtoul(at + strlen("offset:"), NULL, 10) : 0;
	}
	return at;
}

static bool open_point(struct eeg_rings *rings, const eeg_numbers *cpus,
		       const struct description *description,
		       struct layout *layout)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .sample_period = 1,
					 .sample_type = PERF_SAMPLE_RAW };

	if (!read_layout(description, layout))
		return false;
	event.config = layout->id;
	eeg_for_each(cpu, cpus)
		if (!eeg_rings_add(rings, event, -1, *cpu,
				   EEG_RING_TRACEPOINTS))
			return false;
	return true;
}

struct eeg_tracepoints *eeg_tracepoints_open(struct eeg_rings *rings,
					     const eeg_numbers *cpus)
{
	struct eeg_tracepoints *points = eeg_alloc(1, sizeof(*points));
	size_t opened = 0;

	while (opened < EEG_COUNT_OF(descriptions) &&
	       (opened || reach_tracefs()) &&
	       open_point(rings, cpus, &descriptions[opened],
			  &points->layouts[opened]))
		opened++;
	if (opened < 2 || !cpus->count) {
		free(points);
		return NULL;
	}
	points->processor_count = *eeg_list_last(cpus) + 1;
	points->processors =
		eeg_alloc(points->processor_count, sizeof(*points->processors));
	return points;
}

static uint32_t number_at(struct eeg_cursor raw, size_t offset)
{
	uint32_t number = 0;

	if (offset + sizeof(number) <= raw.left)
		memcpy(&number, raw.next + offset, sizeof(number));
	return number;
}

static void copy_text(char *to, size_t size, struct eeg_cursor raw,
		      size_t offset)
{
	offset = EEG_MIN(offset, raw.left);
	snprintf(to, size, "%.*s", (int)(raw.left - offset),
		 (const char *)raw.next + offset);
}

static void take_switch(struct eeg_tracepoints *points,
			struct eeg_watched_thread *thread,
			const struct eeg_stamp *stamp, struct eeg_cursor raw,
			const struct layout *layout)
{
	struct processor *processor = &points->processors[stamp->cpu];
	uint64_t from_ns =
		processor->turns[(processor->turn_count - 1) % TURNS_KEPT]
			.to_ns;
	struct turn *turn =
		&processor->turns[processor->turn_count++ % TURNS_KEPT];
	uint32_t global_tid = number_at(raw, layout->offsets[0]);

	*turn = (struct turn){ .from_ns = from_ns,
			       .to_ns = stamp->ns,
			       .pid = stamp->pid };
	if (global_tid)
		copy_text(turn->name, sizeof(turn->name), raw,
			  layout->offsets[1]);
	processor->depth = 0;
	if (!thread)
		return;
	eeg_view_end(&thread->interrupts, stamp->ns, (struct eeg_outcome){ 0 });
	thread->global_tid = global_tid;
	eeg_map_put(&points->tids, global_tid, stamp->tid);
}

static void take_wake(const struct eeg_tracepoints *points,
		      struct eeg_tasks *tasks, const struct eeg_stamp *stamp,
		      struct eeg_cursor raw, uint32_t global_tid)
{
	struct eeg_watched_thread *woken = eeg_watched(
		tasks, (uint32_t)eeg_map_get(&points->tids, global_tid));
	struct eeg_watched_thread *waker = eeg_watched(tasks, stamp->tid);

	if (!woken || woken->global_tid != global_tid)
		return;
	woken->woken_ns = stamp->ns;
	*woken->waker = '\0';
	if ((number_at(raw, FLAGS_OFFSET) & IN_INTERRUPT) != 0)
		snprintf(woken->waker, sizeof(woken->waker), "an interrupt");
	else if (!waker)
		snprintf(woken->waker, sizeof(woken->waker), "pid %u",
			 stamp->pid);
	else if (eeg_view_begin(waker->process->view, &waker->events,
				eeg_bare_site(EEG_CALL_waking), stamp->ns,
				woken->events.tid))
		eeg_view_end(&waker->events, stamp->ns,
			     (struct eeg_outcome){ 0 });
}

static void name_interrupt(char *name, size_t size, enum role role,
			   struct eeg_cursor raw, uint32_t field)
{
	/* As <linux/interrupt.h> numbers them. */
	static const char *const vectors[] = { "HI",	  "TIMER", "NET_TX",
					       "NET_RX",  "BLOCK", "IRQ_POLL",
					       "TASKLET", "SCHED", "HRTIMER",
					       "RCU" };
	char device[32];

	if (role == ENTER_NAMED) {
		copy_text(device, sizeof(device), raw, (uint16_t)field);
		snprintf(name, size, "irq %s", device);
	} else if (role == ENTER_SOFT) {
		snprintf(name, size, "softirq %s",
			 field < EEG_COUNT_OF(vectors) ? vectors[field] : "?");
	} else {
		snprintf(name, size, "irq timer");
	}
}

void eeg_tracepoints_take(struct eeg_tracepoints *points,
			  struct eeg_tasks *tasks,
			  const struct eeg_perf_record *record)
{
	struct eeg_cursor raw =
		eeg_cursor_over((const uint32_t *)record->fields + 1,
				*(const uint32_t *)record->fields);
	struct eeg_watched_thread *thread =
		eeg_watched(tasks, record->stamp.tid);
	struct processor *processor;
	size_t which = 0;
	uint32_t field;
	char name[48];

	while (which < EEG_COUNT_OF(descriptions) &&
	       points->layouts[which].id != (uint16_t)number_at(raw, 0))
		which++;
	if (which == EEG_COUNT_OF(descriptions) ||
	    record->stamp.cpu >= points->processor_count)
		return;
	processor = &points->processors[record->stamp.cpu];
	field = number_at(raw, points->layouts[which].offsets[0]);
	if (descriptions[which].role == SWITCH) {
		take_switch(points, thread, &record->stamp, raw,
			    &points->layouts[which]);
	} else if (descriptions[which].role == WAKE) {
		take_wake(points, tasks, &record->stamp, raw, field);
	} else if (descriptions[which].role == LEAVE) {
		if (processor->depth && !--processor->depth && thread)
			eeg_view_end(&thread->interrupts, record->stamp.ns,
				     (struct eeg_outcome){ 0 });
	} else if (!processor->depth++ && thread) {
		name_interrupt(name, sizeof(name), descriptions[which].role,
			       raw, field);
		eeg_view_begin(thread->process->view, &thread->interrupts,
			       eeg_view_named_site(thread->process->view,
						   EEG_CALL_interrupt, name),
			       record->stamp.ns, 0);
	}
}

const char *eeg_preemptor_on(struct eeg_tracepoints *points, uint32_t cpu,
			     uint64_t since_ns)
{
	const struct turn *longest = NULL;
	uint64_t longest_ns = 0;

	for (size_t i = 0; cpu < points->processor_count && i < TURNS_KEPT;
	     i++) {
		const struct turn *turn = &points->processors[cpu].turns[i];
		uint64_t from_ns = EEG_MAX(turn->from_ns, since_ns);

		if (turn->to_ns > from_ns + longest_ns) {
			longest = turn;
			longest_ns = turn->to_ns - from_ns;
		}
	}
	if (!longest || !*longest->name)
		return NULL;
	/* A process outside our pid namespace has no pid here. */
	snprintf(points->preemptor, sizeof(points->preemptor),
		 longest->pid ? "%s (pid %u)" : "%s", longest->name,
		 longest->pid);
	return points->preemptor;
}

void eeg_tracepoints_free(struct eeg_tracepoints *points)
{
	if (!points)
		return;
	eeg_map_free(&points->tids);
	free(points->processors);
	free(points);
}
