/* SPDX-License-Identifier: Apache-2.0 */
/* Thread creation, exit and names; and _Fork(). */
#include "hooks/hook.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "hooks/libc_locks.h"
#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/python/python.h"
#include "hooks/threads.h"
#include "preload/probe/probe.h"
#include "preload/process.h"
#include "preload/sampler.h"
#include "preload/silences.h"
#include "preload/sites.h"

/* Carries the start routine to the new thread, since we cannot malloc. */
static struct launch {
	uint32_t generation; /* in use if it is the gate's */
	uint32_t serial;
	uint64_t mask_note; /* the thread inherits the mask that it explains */
	void *(*routine)(void *);
	void *argument;
} launches[1024];

static struct launch *claim_launch(void)
{
	for (size_t i = 0; i < EEG_COUNT_OF(launches); i++) {
		uint32_t old = eeg_load(&launches[i].generation);

		if (old != eeg_gate.generation &&
		    eeg_replace(&launches[i].generation, old,
				eeg_gate.generation))
			return &launches[i];
	}
	return NULL;
}

static void mark(unsigned id, void *(*routine)(void *))
{
	struct eeg_writer *writer = eeg_writer_for(0);
	uint32_t site = eeg_bare_site(id);

	if (!writer || !(writer = eeg_writer_take(writer)))
		return;
	eeg_end_silence(writer, eeg_ticks());
	if (routine)
		site = eeg_site_at(writer, id, (uintptr_t)routine);
	eeg_mark(writer, site, 0, eeg_ticks(), &(struct eeg_outcome){ 0 });
	eeg_writer_put(writer);
}

static EEG_CALLS_PROGRAM void *run_thread(void *argument)
{
	struct launch launch = *(struct launch *)argument;
	void *value;

	eeg_store(&((struct launch *)argument)->generation, 0);
	eeg_thread.mask_note = launch.mask_note;
	eeg_thread_adopt_serial(launch.serial);
	mark(EEG_CALL_thread_start, launch.routine);
	value = launch.routine(launch.argument);
	eeg_spans_end_all(EEG_SPANS_PROBES);
	mark(EEG_CALL_thread_end, NULL);
	eeg_thread_is_exiting();
	return value;
}

EEG_DECLARE_REAL(pthread_create, "pthread_create");
EEG_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *how,
			      void *(*routine)(void *), void *argument)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	struct eeg_outcome outcome;
	struct launch *launch;
	struct eeg_call call;
	bool recording =
		writer && eeg_call_begin(&call, writer, EEG_CALL_pthread_create,
					 0, EEG_FRAME());
	uint32_t serial = 0;
	int ret;

	launch = recording || eeg_thread.mask_note ? claim_launch() : NULL;
	if (launch) {
		serial = launch->serial = eeg_thread_new_serial();
		launch->mask_note = eeg_thread.mask_note;
		launch->routine = routine;
		launch->argument = argument;
		routine = run_thread;
		argument = launch;
	}
	eeg_hook_libc_locks();
	eeg_python_watch_locks(EEG_CALLER());
	ret = EEG_REAL(pthread_create)(thread, how, routine, argument);
	eeg_sampler_retake_signal();
	if (ret && launch)
		eeg_store(&launch->generation, 0);
	if (recording) {
		outcome = eeg_call_outcome(&call);
		outcome.result = -ret;
		outcome.extra = ret ? 0 : serial;
		eeg_call_end(&call, &outcome);
	}
	return ret;
}

EEG_DECLARE_REAL(pthread_exit, "pthread_exit");
EEG_EXPORT void pthread_exit(void *value)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);

	if (writer)
		eeg_call_instant(writer, EEG_CALL_pthread_exit, 0, 0,
				 eeg_ticks(), EEG_FRAME());
	eeg_spans_end_all(EEG_SPANS_PROBES);
	eeg_thread_is_exiting();
	EEG_REAL(pthread_exit)(value);
	__builtin_unreachable();
}

static void note_name(pthread_t thread, const char *name, size_t length)
{
	struct eeg_writer *writer = eeg_writer_take_for_definitions();
	clockid_t clock;
	uint8_t *out;

	if (!writer)
		return;
	/* A thread's clock id is the one public form of its tid. */
	if (!pthread_getcpuclockid(thread, &clock) &&
	    eeg_writer_reserve(writer, EEG_CALL_MAX + length)) {
		out = eeg_control_begin(&writer->events,
					EEG_RECORD_THREAD_NAME);
		out = eeg_put_varint(out, (uint32_t) ~(clock >> 3));
		out = eeg_put_varint(out, eeg_ticks());
		out = eeg_put_bytes(out, name, length);
		eeg_control_end(&writer->events, out);
	}
	eeg_writer_put(writer);
}

void eeg_note_thread_name(pthread_t thread, const char *name)
{
	char buffer[128];
	const char *whole =
		eeg_runs_java() && pthread_equal(thread, pthread_self()) ?
			eeg_java_thread_name(name, buffer, sizeof(buffer)) :
			name;

	note_name(thread, whole,
		  whole == name ? strnlen(name, 15) : strlen(whole));
}

EEG_DECLARE_REAL(pthread_setname_np, "pthread_setname_np");
EEG_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
	/* Beforehand: a detached thread may be gone once it has its name. */
	if (strnlen(name, 16) < 16)
		eeg_note_thread_name(thread, name);
	return EEG_REAL(pthread_setname_np)(thread, name);
}

/* Unlike fork(), it runs no handlers. */
#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
#endif
EEG_DECLARE_REAL(_Fork, "_Fork");
EEG_EXPORT pid_t _Fork(void)
{
	pid_t child;

	if (eeg_process_is_wanted)
		eeg_process_fork_begin();
	child = EEG_REAL(_Fork)();
	if (!child)
		eeg_process_forked();
	eeg_process_fork_end();
	return child;
}
