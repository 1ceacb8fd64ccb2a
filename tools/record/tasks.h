/* SPDX-License-Identifier: Apache-2.0 */
/* The processes and threads that are being watched, each with its view. */
#ifndef EEG_TOOLS_RECORD_TASKS_H
#define EEG_TOOLS_RECORD_TASKS_H

#include "tools/record/binaries.h"
#include "tools/record/machine.h"
#include "tools/record/python.h"
#include "tools/record/view.h"

/* A call that a thread was seen to sleep in; see looks.h. */
struct eeg_seen_wait {
	uint32_t site; /* 0 if there is none */
	unsigned call;
	uint64_t subject;
	uint64_t owner; /* with the notes, as an `owner` mark has them */
	int64_t notes;
	bool has_channel;
	struct eeg_view_channel channel;
	uint64_t seen_ns;
	uint64_t running_ns; /* the thread's, by then */
};

struct eeg_watched_thread {
	struct eeg_watched_process *process;
	struct eeg_view_stream events;
	struct eeg_view_stream interrupts;
	struct eeg_view_stream calls;
	uint32_t tid; /* its streams have the one that it knows itself by */
	struct eeg_seen_wait wait;
	struct eeg_python_thread python;
	bool is_librarys;
	uint64_t returned_ns; /* not 0: it was borrowed until then */
	uint64_t borrowed_ns;
	uint64_t borrowed_sp; /* of the wait that attaching interrupted */
	uint32_t global_tid;  /* as tracepoints number it; 0 until it has
				 switched */
	uint32_t left_cpu;
	bool was_preempted;
	uint64_t woken_ns;
	char waker[32]; /* "" if that is a watched thread */
	/* As schedstat last gave them. */
	uint64_t polled_ns;
	uint64_t running_ns;
	uint64_t ready_ns;
	uint64_t poll;
};

/* See attach.h. Zeroed has yet to be tried. */
struct eeg_attempts {
	uint64_t since_ns;
	unsigned count;
	unsigned folder;
	bool are_over;
};

struct eeg_watched_process {
	uint32_t pid;
	struct eeg_view *view;
	eeg_code_map code;
	EEG_LIST(struct eeg_watched_thread *) threads;
	bool was_forked; /* and has not called exec since */
	bool has_program;
	struct eeg_interpreter python;
	uint64_t looked_ns;
	struct eeg_attempts attempts;
	uint64_t library_ns; /* not 0: since when it is attached to */
	int lease;	     /* a descriptor, plus one */
};

/* Set the first three, and zero the rest. */
struct eeg_tasks {
	struct eeg_views views;
	struct eeg_identity machine;
	uint32_t remarks; /* for each new view */
	bool has_samples;
	bool were_running; /* and so may be in namespaces of their own */
	struct eeg_binaries binaries;
	EEG_LIST(struct eeg_watched_process *) processes;
	struct eeg_map threads; /* by tid */
};

/* NULL if it is not watched. */
struct eeg_watched_thread *eeg_watched(const struct eeg_tasks *tasks,
				       uint32_t tid);
struct eeg_watched_process *eeg_watched_process(const struct eeg_tasks *tasks,
						uint32_t pid);

/* One that exists already, with no threads yet. NULL if it has gone. */
struct eeg_watched_process *eeg_watch_process(struct eeg_tasks *tasks,
					      uint32_t pid, uint64_t ns,
					      bool is_attached);
struct eeg_watched_thread *eeg_watch_thread(struct eeg_tasks *tasks,
					    struct eeg_watched_process *process,
					    uint32_t tid, const char *name);

/* Reads its code anew. */
void eeg_read_mappings(struct eeg_tasks *tasks,
		       struct eeg_watched_process *process);

/* Of the wait that it was seen in, if any. */
void eeg_thread_sleeps_on(struct eeg_watched_thread *thread);
void eeg_thread_woke(struct eeg_watched_thread *thread, uint64_t ns);

/* What the kernel reports. */
void eeg_task_forked(struct eeg_tasks *tasks, struct eeg_watched_thread *parent,
		     uint32_t pid, uint32_t tid, uint64_t ns);
void eeg_task_executed(struct eeg_tasks *tasks,
		       struct eeg_watched_process *process, const char *name,
		       uint64_t ns);
void eeg_task_mapped(struct eeg_tasks *tasks,
		     struct eeg_watched_process *process,
		     const struct eeg_mapping_facts *facts);
void eeg_task_exited(struct eeg_tasks *tasks, struct eeg_watched_thread *thread,
		     uint64_t ns);
void eeg_tasks_lost_events(struct eeg_tasks *tasks);

void eeg_tasks_flush(struct eeg_tasks *tasks, uint64_t ns);
void eeg_tasks_close(struct eeg_tasks *tasks, uint64_t ns);

#endif
