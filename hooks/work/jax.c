/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls of the functions that jax.jit has made. JAX exports nothing to stand in
 * for. But such a function is an object of one type, which JAX asks Python to
 * build, and so we put our own call slot into that request.
 */
#include <string.h>

#include "hooks/runtimes/python/methods.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/work.h"
#include "preload/admission.h"
#include "preload/probe/probe.h"
#include "preload/redirect.h"
#include "preload/text.h"

#define SUBJECT "JAX's functions"

/* Of Python's stable ABI. */
#define CALL_SLOT 50
#define HAS_VECTORCALL (1U << 11)
#define SLOTS_MAX 32

struct slot {
	int number;
	void *function;
};

struct spec {
	const char *name;
	int size, item_size;
	unsigned flags;
	const struct slot *slots;
};

static object (*make_type)(const struct spec *spec);
static object (*call_function)(object self, object arguments, object keywords);

/* While a function is traced, it calls others that do not run. */
static __thread bool is_in_call;

/* The caller releases *held. "" if it is no string. */
static const char *text_attribute(object self, const char *name, object *held)
{
	const char *text = (*held = python.attribute(self, name)) ?
				   python.text_of(*held) :
				   NULL;

	if (!text)
		python.clear_error();
	return text ? text : "";
}

static void begin(struct eeg_work *work, object self)
{
	object module, name;
	const char *text = text_attribute(self, "__name__", &name);
	/* Each operation of jax.numpy is such a function too. */
	struct eeg_writer *writer =
		eeg_starts_with(text_attribute(self, "__module__", &module),
				"jax.") ?
			NULL :
			eeg_work_writer(EEG_FAMILY_JAX);
	struct eeg_name shown = eeg_name_of(*text ? text : "jit", false);

	if (writer)
		eeg_work_begin(work, writer, EEG_CALL_graph_run, &shown, 0);
	python.release(module);
	python.release(name);
}

static EEG_CALLS_PROGRAM object call(object self, object arguments,
				     object keywords)
{
	struct eeg_work work = { 0 };
	bool was_in_call = is_in_call;
	object result;

	if (!was_in_call && eeg_writer_for(EEG_FAMILY_JAX))
		begin(&work, self);
	is_in_call = true;
	result = call_function(self, arguments, keywords);
	is_in_call = was_in_call;
	eeg_work_end(&work);
	return result;
}

static object make_our_type(const struct spec *theirs)
{
	static struct slot slots[SLOTS_MAX];
	const char *name = strrchr(theirs->name, '.');
	struct spec spec = *theirs;
	size_t count = 0;

	if (!name || strcmp(name, ".PjitFunction") != 0 || call_function)
		return make_type(theirs);
	for (; count < SLOTS_MAX - 1 && theirs->slots[count].number; count++) {
		slots[count] = theirs->slots[count];
		if (slots[count].number != CALL_SLOT)
			continue;
		call_function = slots[count].function;
		slots[count].function = call;
	}
	if (!call_function || theirs->slots[count].number) {
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT,
			   "this version calls them in another way");
		return make_type(theirs);
	}
	/* Or Python would go round the slot. */
	spec.flags &= ~HAS_VECTORCALL;
	spec.slots = slots;
	return make_type(&spec);
}

static void *choose(const char *symbol, void *function, void *context)
{
	(void)context;
	if (strcmp(symbol, "PyType_FromSpec") != 0)
		return function;
	make_type = function;
	return make_our_type;
}

void eeg_jax_examine(const struct eeg_elf_image *image, const char *path)
{
	const struct eeg_runtime *interpreter = eeg_load(&eeg_interpreter);

	(void)path;
	if (interpreter && eeg_python.has_api && !make_type)
		eeg_redirect_imports(
			image,
			&(struct eeg_elf_image){ .start = interpreter->start,
						 .end = interpreter->end },
			choose, NULL);
	if (!make_type)
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT,
			   interpreter ?
				   "this version makes them in another way" :
				   "Python's frames are not recorded");
}
