/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Every loop steps a task through its coroutine's `send` or `throw`, and ends
 * an await by settling a Future. Python reaches those through tables of C
 * functions, so ours go in the tables, where no Python code can see them.
 *
 *   loop     send(task) ... yields a Future        set_result(Future)
 * send(task) events   task_resume              await        task_wake
 * task_resume
 *
 * A task hands work to a thread as an item of a SimpleQueue, as executors do,
 * or as a copy of its context, as anyio does. The thread is then in that task's
 * job.
 */
#include "hooks/runtimes/python/tasks.h"

#include <string.h>

#include "hooks/runtimes/cache.h"
#include "hooks/runtimes/python/methods.h"
#include "preload/call.h"

#define SUSPENDED 1
#define TAKES_AN_ARRAY 0x80
#define SLEEP_MAX_S 1e9

struct getter_row {
	const char *name;
	object (*get)(object self, void *closure);
	void *set, *help, *closure;
};

static struct {
	object sleep_code;
	object (*awaited_by)(object coroutine, void *closure);
	bool has_asyncio, has_queue;
} known;

static struct {
	int (*send)(object coroutine, object value, object *result);
	int (*init)(object task, object arguments, object keywords);
	method *throw, *set_result, *set_exception, *cancel;
	method *put, *get, *get_nowait, *copy_context, *run;
} real;

static __thread struct {
	object task; /* its coroutine */
	object job;  /* likewise, of the task that it is for */
} current;

static struct eeg_writer *take_writer(void)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PYTHON);

	if (writer && !(writer = eeg_writer_take(writer)))
		eeg_process_lose_call();
	return writer;
}

static void put(struct eeg_writer *writer, unsigned id, uint32_t stack,
		uintptr_t subject, struct eeg_outcome outcome)
{
	struct eeg_call call;

	if (eeg_call_begin_at(&call, writer,
			      eeg_script_site(writer, id, NULL, stack),
			      subject))
		eeg_call_end(&call, &outcome);
}

static void note(unsigned id, uintptr_t subject, uintptr_t extra)
{
	struct eeg_writer *writer = take_writer();

	if (writer)
		put(writer, id, 0, subject,
		    (struct eeg_outcome){ .extra = extra });
}

static uintptr_t frame_of(object coroutine)
{
	uintptr_t place = coroutine + eeg_python.layout.coroutine_frame;

	return eeg_python.layout.minor == 10 ? word_at(place) : place;
}

static int64_t sleep_of(uintptr_t frame)
{
	uintptr_t word = word_at(frame + eeg_python.layout.argument);
	object delay = word & ~(uintptr_t)EEG_PYTHON_REFERENCE_FLAGS;
	double seconds = 0;
	int overflow;

	if (type_of(delay) == python.float_type)
		seconds = *(const double *)(delay + SHIFTED(FLOAT));
	else if (type_of(delay) == python.int_type)
		seconds = (double)python.as_long(delay, &overflow);
	return seconds > 0 && seconds < SLEEP_MAX_S ?
		       (int64_t)(seconds * 1e9) + 1 :
		       0;
}

/* Each coroutine leads to the one that it awaits, and keeps that alive. */
static void note_await(object task, object future)
{
	struct eeg_writer *writer = take_writer();
	struct eeg_script_frame *frames = writer ? writer->script_frames : NULL;
	uintptr_t frame = 0;
	unsigned depth = 0;

	if (!writer)
		return;
	for (object each = task; type_of(each) == python.coroutine_type &&
				 depth < EEG_SCRIPT_DEPTH && frame_of(each) &&
				 eeg_python_confirm(code_of(frame_of(each)));) {
		object inner = known.awaited_by(each, NULL);

		frame = frame_of(each);
		frames[depth++] = (struct eeg_script_frame){
			identity_of(code_of(frame)),
			(const void *)code_of(frame),
			(uint32_t)position_in(frame, code_of(frame))
		};
		python.release(inner);
		each = inner;
	}
	for (unsigned i = 0; i < depth / 2; i++) {
		struct eeg_script_frame outer = frames[i];

		frames[i] = frames[depth - 1 - i];
		frames[depth - 1 - i] = outer;
	}
	put(writer, EEG_CALL_await,
	    eeg_script_stack_of(writer, &eeg_python.interpreter, depth), task,
	    (struct eeg_outcome){
		    .extra = future,
		    .result = frame && code_of(frame) == known.sleep_code ?
				      sleep_of(frame) :
				      0 });
}

static void end_turn(object future, bool was_thrown)
{
	if (future)
		note_await(current.task, future);
	else
		note(EEG_CALL_task_end, current.task, was_thrown);
	current.task = 0;
}

static int init_task(object task, object arguments, object keywords)
{
	if (python.tuple_size(arguments) > 0)
		note(EEG_CALL_task_create, python.tuple_item(arguments, 0),
		     task);
	return real.init(task, arguments, keywords);
}

#define SETTLER(name)                                      \
	static object name(PARAMS)                         \
	{                                                  \
		object result = real.name(ARGS);           \
                                                           \
		if (result)                                \
			note(EEG_CALL_task_wake, self, 0); \
		return result;                             \
	}
SETTLER(set_result)
SETTLER(set_exception)
SETTLER(cancel)

/* Objects are freed and their addresses reused, so one from no task says so. */
static void hand_over(object work)
{
	eeg_cache_put(work, current.task);
	eeg_cache_put(work + 1, (uintptr_t)&current);
}

static bool begin_job(object work)
{
	object task = current.task || current.job ? 0 : eeg_cache_get(work);

	if (!task || eeg_cache_get(work + 1) == (uintptr_t)&current)
		return false;
	note(EEG_CALL_job_begin, current.job = task, 0);
	return true;
}

static void end_job(void)
{
	if (current.job)
		note(EEG_CALL_job_end, current.job, 0);
	current.job = 0;
}

static object put_item(PARAMS)
{
	if (c)
		hand_over(word_at(b));
	return real.put(ARGS);
}

#define TAKER(name)                      \
	static object name(PARAMS)       \
	{                                \
		object item;             \
                                         \
		end_job();               \
		item = real.name(ARGS);  \
		if (item)                \
			begin_job(item); \
		return item;             \
	}
TAKER(get)
TAKER(get_nowait)

static object copy_context(PARAMS)
{
	object context = real.copy_context(ARGS);

	if (context)
		hand_over(context);
	return context;
}

static object run(PARAMS)
{
	object result;

	if (!begin_job(self))
		return real.run(ARGS);
	result = real.run(ARGS);
	end_job();
	return result;
}

#define TYPE_IN(module, name) eeg_python_type(module, name, module "." name)

static bool watch_asyncio(void)
{
	object future = TYPE_IN("_asyncio", "Future"),
	       task = future ? TYPE_IN("_asyncio", "Task") : 0, function;

	if (!task)
		return false;
	eeg_python_replace((method **)(task + SHIFTED(TYPE_INIT)),
			   (method *)(void *)init_task, (method **)&real.init);
	eeg_python_replace_method(future, "set_result", 0, set_result,
				  &real.set_result);
	eeg_python_replace_method(future, "set_exception", 0, set_exception,
				  &real.set_exception);
	eeg_python_replace_method(future, "cancel", 0, cancel, &real.cancel);
	eeg_python_replace_method(TYPE_IN("_contextvars", "Context"), "run", 0,
				  run, &real.run);
	function = eeg_python_member("_contextvars", "copy_context");
	if (type_of(function) == python.builtin_type)
		eeg_python_replace(
			&((struct method_row *)word_at(
				  function + SHIFTED(FUNCTION_METHOD)))
				 ->function,
			copy_context, &real.copy_context);
	function = eeg_python_member("asyncio.tasks", "sleep");
	if (type_of(function) == python.function_type)
		known.sleep_code = python.code_of(function);
	return true;
}

/* An executor imports this when it is first used. */
static bool watch_queues(void)
{
	object queue = TYPE_IN("_queue", "SimpleQueue");

	eeg_python_replace_method(queue, "put", TAKES_AN_ARRAY, put_item,
				  &real.put);
	eeg_python_replace_method(queue, "get", 0, get, &real.get);
	eeg_python_replace_method(queue, "get_nowait", 0, get_nowait,
				  &real.get_nowait);
	return queue;
}

/* Before 3.12, one coroutine's await of another comes this way too. */
static bool begin_turn(object coroutine)
{
	uintptr_t frame;

	if (eeg_process_is_off() || current.task ||
	    !eeg_load(&eeg_interpreter) || eeg_python.is_finalizing())
		return false;
	frame = eeg_python_innermost_frame();
	if (!frame || !eeg_python_confirm(code_of(frame)) ||
	    (*(const int *)(code_of(frame) + eeg_python.layout.flags) &
	     EEG_PYTHON_SUSPENDS) ||
	    !(known.has_asyncio = known.has_asyncio || watch_asyncio()))
		return false;
	known.has_queue = known.has_queue || watch_queues();
	note(EEG_CALL_task_resume, current.task = coroutine, 0);
	return true;
}

static int send(object coroutine, object value, object *result)
{
	int status;

	if (!begin_turn(coroutine))
		return real.send(coroutine, value, result);
	status = real.send(coroutine, value, result);
	end_turn(status == SUSPENDED ? *result : 0, false);
	return status;
}

static object throw_into(PARAMS)
{
	object result;

	if (!begin_turn(self))
		return real.throw(ARGS);
	result = real.throw(ARGS);
	/* One that catches the exception, and returns, has ended by itself. */
	end_turn(result, !result && !python.error_is(*python.stop_iteration));
	return result;
}

void eeg_python_watch_tasks(void)
{
	object type = python.coroutine_type;

	memset(&known, 0, sizeof(known));
	memset(&real, 0, sizeof(real));
	for (const struct getter_row *row = (const struct getter_row *)word_at(
		     type + SHIFTED(TYPE_GETTERS));
	     row->name; row++)
		if (!strcmp(row->name, "cr_await"))
			known.awaited_by = row->get;
	if (!known.awaited_by)
		return;
	eeg_python_replace((method **)(word_at(type + SHIFTED(TYPE_ASYNC)) +
				       EEG_PYTHON_ASYNC_SEND),
			   (method *)(void *)send, (method **)&real.send);
	eeg_python_replace_method(type, "throw", 0, throw_into, &real.throw);
}
