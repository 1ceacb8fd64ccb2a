/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/python/methods.h"

#include <string.h>

#include "preload/dynamic.h"

struct eeg_python_api eeg_python_api;

/* Threads that race here all write the same. */
void eeg_python_replace(method **slot, method *ours, method **theirs)
{
	method *found = eeg_load(slot);

	if (!found || found == ours || (*theirs && *theirs != found))
		return;
	eeg_store(theirs, found);
	eeg_store(slot, ours);
}

void eeg_python_replace_method(object type, const char *name, int flags,
			       method *ours, method **theirs)
{
	struct method_row *row = type ? (struct method_row *)word_at(
						type + SHIFTED(TYPE_METHODS)) :
					NULL;

	for (; row && row->name; row++)
		if (!strcmp(row->name, name) && (row->flags & flags) == flags)
			eeg_python_replace(&row->function, ours, theirs);
}

object eeg_python_member(const char *module_name, const char *name)
{
	object module = python.item(python.modules(), module_name);

	return type_of(module) == python.module_type ?
		       python.item(python.dictionary_of(module), name) :
		       0;
}

object eeg_python_type(const char *module_name, const char *name,
		       const char *whole_name)
{
	object type = eeg_python_member(module_name, name);

	return type_of(type) == type_of(python.int_type) &&
			       !strcmp((const char *)word_at(
					       type + SHIFTED(TYPE_NAME)),
				       whole_name) ?
		       type :
		       0;
}

bool eeg_python_find_api(const struct eeg_elf_image *image)
{
	const struct {
		void *place;
		const char *symbol;
	} needs[] = {
		{ &python.modules, "PyImport_GetModuleDict" },
		{ &python.item, "PyDict_GetItemString" },
		{ &python.dictionary_of, "PyModule_GetDict" },
		{ &python.code_of, "PyFunction_GetCode" },
		{ &python.tuple_item, "PyTuple_GetItem" },
		{ &python.tuple_size, "PyTuple_Size" },
		{ &python.as_long, "PyLong_AsLongAndOverflow" },
		{ &python.attribute, "PyObject_GetAttrString" },
		{ &python.text_of, "PyUnicode_AsUTF8" },
		{ &python.clear_error, "PyErr_Clear" },
		{ &python.error_is, "PyErr_ExceptionMatches" },
		{ &python.stop_iteration, "PyExc_StopIteration" },
		{ &python.release, "Py_DecRef" },
		{ &python.is_attached, "PyGILState_Check" },
		{ &python.true_value, "_Py_TrueStruct" },
		{ &python.coroutine_type, "PyCoro_Type" },
		{ &python.float_type, "PyFloat_Type" },
		{ &python.int_type, "PyLong_Type" },
		{ &python.module_type, "PyModule_Type" },
		{ &python.function_type, "PyFunction_Type" },
		{ &python.builtin_type, "PyCFunction_Type" },
	};
	uintptr_t name;

	for (size_t i = 0; i < EEG_COUNT_OF(needs); i++)
		if (!(*(void **)needs[i].place =
			      eeg_find_export(image, needs[i].symbol)))
			return false;
	/* A debug build's objects may be longer. */
	name = word_at(python.coroutine_type + SHIFTED(TYPE_NAME));
	return name >= image->start && name < image->end &&
	       !strcmp((const char *)name, "coroutine");
}
