/* SPDX-License-Identifier: Apache-2.0 */
/* Holds hooks/runtimes/python/layouts.h against the headers of one version of
 * Python. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_gil.h>
#include <stddef.h>
#if PY_MINOR_VERSION > 10
#include <internal/pycore_frame.h>
#endif

#include "hooks/runtimes/python/layouts.h"

#define SAME(ours, theirs)                                        \
	if ((size_t)(ours) != (size_t)(theirs)) {                 \
		printf("%s is %zu\n", #theirs, (size_t)(theirs)); \
		status = 1;                                       \
	}

int main(void)
{
	const struct eeg_python_layout *ours =
		&eeg_python_layouts[PY_MINOR_VERSION - 10];
	int status = 0;

	SAME(ours->minor, PY_MINOR_VERSION)
	SAME(ours->thread_id, offsetof(PyThreadState, thread_id))
#if PY_MINOR_VERSION == 10
	SAME(ours->frame, offsetof(PyThreadState, frame))
	SAME(ours->previous, offsetof(PyFrameObject, f_back))
	SAME(ours->code, offsetof(PyFrameObject, f_code))
	SAME(ours->position, offsetof(PyFrameObject, f_lasti))
#else
	SAME(ours->previous, offsetof(_PyInterpreterFrame, previous))
	SAME(ours->instructions, offsetof(PyCodeObject, co_code_adaptive))
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	SAME(ours->c_frame, offsetof(PyThreadState, cframe))
	SAME(ours->frame, offsetof(_PyCFrame, current_frame))
	SAME(ours->code, offsetof(_PyInterpreterFrame, f_code))
	SAME(ours->position, offsetof(_PyInterpreterFrame, prev_instr))
#elif PY_MINOR_VERSION == 13
	SAME(ours->frame, offsetof(PyThreadState, current_frame))
	SAME(ours->code, offsetof(_PyInterpreterFrame, f_executable))
	SAME(ours->position, offsetof(_PyInterpreterFrame, instr_ptr))
#endif
#if PY_MINOR_VERSION == 11
	SAME(EEG_PYTHON_OUTER_C_FRAME, offsetof(_PyCFrame, previous))
#endif
#if PY_MINOR_VERSION >= 12
	SAME(ours->owner, offsetof(_PyInterpreterFrame, owner))
	SAME(EEG_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_CSTACK)
#endif
	SAME(ours->file, offsetof(PyCodeObject, co_filename))
	SAME(ours->name, offsetof(PyCodeObject, co_name))
	SAME(ours->first_line, offsetof(PyCodeObject, co_firstlineno))
	SAME(ours->line_table, offsetof(PyCodeObject, co_linetable))
	SAME(ours->ascii, sizeof(PyASCIIObject))
	SAME(ours->wide, sizeof(PyCompactUnicodeObject))
	SAME(EEG_PYTHON_TYPE, offsetof(PyObject, ob_type))
	SAME(EEG_PYTHON_SIZE, offsetof(PyASCIIObject, length))
	SAME(EEG_PYTHON_SIZE, offsetof(PyVarObject, ob_size))
	SAME(EEG_PYTHON_TYPE_NAME, offsetof(PyTypeObject, tp_name))
	SAME(EEG_PYTHON_TYPE_SIZE, offsetof(PyTypeObject, tp_basicsize))
	SAME(EEG_PYTHON_STRING_STATE, offsetof(PyASCIIObject, state))
	SAME(EEG_PYTHON_BYTES, offsetof(PyBytesObject, ob_sval))
	SAME(EEG_PYTHON_GIL_HOLDER,
	     offsetof(struct _gil_runtime_state, cond) -
		     offsetof(struct _gil_runtime_state, last_holder))
	return status;
}
