/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Standing in for C functions in Python's tables of methods, where no Python
 * code can see it. A stand-in runs as a call from Python, so it may use
 * Python's own functions.
 */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_METHODS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_METHODS_H

#include "hooks/runtimes/python/objects.h"
#include "preload/elf_image.h"

typedef uintptr_t object;
/* Whichever way a method takes its arguments, they are at most these. */
typedef object method(object self, uintptr_t b, uintptr_t c, uintptr_t d,
		      uintptr_t e);
#define PARAMS object self, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e
#define ARGS self, b, c, d, e

struct method_row {
	const char *name;
	method *function;
	int flags;
	const char *help;
};

extern struct eeg_python_api {
	object (*modules)(void);
	object (*item)(object dictionary, const char *key);
	object (*dictionary_of)(object module);
	object (*code_of)(object function);
	object (*tuple_item)(object tuple, long index);
	long (*tuple_size)(object tuple);
	long (*as_long)(object number, int *overflow);
	object (*attribute)(object some, const char *name);
	const char *(*text_of)(object string);
	void (*clear_error)(void);
	int (*error_is)(object type);
	const object *stop_iteration;
	void (*release)(object);
	int (*is_attached)(void);
	object coroutine_type, float_type, int_type, module_type, function_type,
		builtin_type, true_value;
} eeg_python_api EEG_HIDDEN;

#define python eeg_python_api

/* False if it lacks any of those. */
bool eeg_python_find_api(const struct eeg_elf_image *image);

EEG_INLINE object type_of(object some)
{
	return some ? word_at(some + SHIFTED(TYPE)) : 0;
}

/* `theirs` keeps the function that was there. */
void eeg_python_replace(method **slot, method *ours, method **theirs);
/* If the type has that method, with those flags. The type may be 0. */
void eeg_python_replace_method(object type, const char *name, int flags,
			       method *ours, method **theirs);

/* These two import nothing, and give 0 rather than raise an exception. */
object eeg_python_member(const char *module_name, const char *name);
/* One that C defined, and that nothing has replaced. */
object eeg_python_type(const char *module_name, const char *name,
		       const char *whole_name);

#endif
