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
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_genobject.h>
#include <internal/pycore_interpframe.h>
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#else
#include <internal/pycore_gc.h>
#endif

#include "hooks/runtimes/python/layouts.h"

#define SAME(ours, theirs)                                        \
	if ((size_t)(ours) != (size_t)(theirs)) {                 \
		printf("%s is %zu\n", #theirs, (size_t)(theirs)); \
		status = 1;                                       \
	}

int main(void)
{
	const struct eeg_python_layout *ours = eeg_python_layouts;
	PyASCIIObject string = { .state.kind = 1 };
	int status = 0;

	while (ours->minor != PY_MINOR_VERSION ||
	       ours->shift != sizeof(PyObject) - 16)
		ours++;
	SAME(1 << ours->width_bit, *(unsigned *)&string.state)
	SAME(ours->flags, offsetof(PyCodeObject, co_flags))
	SAME(EEG_PYTHON_SUSPENDS,
	     CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)
	SAME(EEG_PYTHON_INTERPRETER, offsetof(PyThreadState, interp))
	SAME(EEG_PYTHON_ASYNC_SEND, offsetof(PyAsyncMethods, am_send))
	SAME(ours->shift + EEG_PYTHON_FLOAT, offsetof(PyFloatObject, ob_fval))
	SAME(ours->shift + EEG_PYTHON_TYPE_ASYNC,
	     offsetof(PyTypeObject, tp_as_async))
	SAME(ours->shift + EEG_PYTHON_TYPE_METHODS,
	     offsetof(PyTypeObject, tp_methods))
	SAME(ours->shift + EEG_PYTHON_TYPE_GETTERS,
	     offsetof(PyTypeObject, tp_getset))
	SAME(ours->shift + EEG_PYTHON_TYPE_INIT,
	     offsetof(PyTypeObject, tp_init))
	SAME(ours->shift + EEG_PYTHON_FUNCTION_METHOD,
	     offsetof(PyCFunctionObject, m_ml))
#if PY_MINOR_VERSION >= 13
	SAME(ours->collector, offsetof(_Py_DebugOffsets, interpreter_state.gc))
	SAME(ours->collecting, offsetof(_Py_DebugOffsets, gc.collecting))
#else
	SAME(EEG_PYTHON_GENERATIONS_SIZE,
	     offsetof(struct _gc_runtime_state, generation0) -
		     offsetof(struct _gc_runtime_state, generations))
	SAME(EEG_PYTHON_COLLECTING,
	     offsetof(struct _gc_runtime_state, collecting) -
		     offsetof(struct _gc_runtime_state, generation0))
#endif
#ifdef Py_GIL_DISABLED
	SAME(ours->attached, offsetof(PyThreadState, state))
#endif
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
	SAME(ours->copies, offsetof(PyCodeObject, co_tlbc))
	SAME(ours->copy, offsetof(_PyInterpreterFrame, tlbc_index))
	SAME(sizeof(void *), offsetof(_PyCodeArray, entries))
#endif
	SAME(ours->thread_id, offsetof(PyThreadState, thread_id))
#if PY_MINOR_VERSION == 10
	SAME(ours->frame, offsetof(PyThreadState, frame))
	SAME(ours->previous, offsetof(PyFrameObject, f_back))
	SAME(ours->code, offsetof(PyFrameObject, f_code))
	SAME(ours->position, offsetof(PyFrameObject, f_lasti))
	SAME(ours->argument, offsetof(PyFrameObject, f_localsplus))
	SAME(ours->coroutine_frame, offsetof(PyCoroObject, cr_frame))
#else
	SAME(ours->argument, offsetof(_PyInterpreterFrame, localsplus))
	SAME(ours->coroutine_frame, offsetof(PyCoroObject, cr_iframe))
	SAME(ours->previous, offsetof(_PyInterpreterFrame, previous))
	SAME(ours->instructions, offsetof(PyCodeObject, co_code_adaptive))
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	SAME(ours->c_frame, offsetof(PyThreadState, cframe))
	SAME(ours->frame, offsetof(_PyCFrame, current_frame))
	SAME(ours->code, offsetof(_PyInterpreterFrame, f_code))
	SAME(ours->position, offsetof(_PyInterpreterFrame, prev_instr))
#elif PY_MINOR_VERSION >= 13
	SAME(ours->frame, offsetof(PyThreadState, current_frame))
	SAME(ours->code, offsetof(_PyInterpreterFrame, f_executable))
	SAME(ours->position, offsetof(_PyInterpreterFrame, instr_ptr))
#endif
#if PY_MINOR_VERSION == 11
	SAME(EEG_PYTHON_OUTER_C_FRAME, offsetof(_PyCFrame, previous))
#endif
#if PY_MINOR_VERSION >= 12
	SAME(ours->owner, offsetof(_PyInterpreterFrame, owner))
#endif
#if PY_MINOR_VERSION >= 14
	SAME(EEG_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_INTERPRETER)
#elif PY_MINOR_VERSION >= 12
	SAME(EEG_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_CSTACK)
#endif
	SAME(ours->file, offsetof(PyCodeObject, co_filename))
	SAME(ours->name, offsetof(PyCodeObject, co_name))
	SAME(ours->first_line, offsetof(PyCodeObject, co_firstlineno))
	SAME(ours->line_table, offsetof(PyCodeObject, co_linetable))
	SAME(ours->ascii, sizeof(PyASCIIObject))
	SAME(ours->wide, sizeof(PyCompactUnicodeObject))
	SAME(ours->shift + EEG_PYTHON_TYPE, offsetof(PyObject, ob_type))
	SAME(ours->shift + EEG_PYTHON_SIZE, offsetof(PyASCIIObject, length))
	SAME(ours->shift + EEG_PYTHON_SIZE, offsetof(PyVarObject, ob_size))
	SAME(ours->shift + EEG_PYTHON_TYPE_NAME,
	     offsetof(PyTypeObject, tp_name))
	SAME(ours->shift + EEG_PYTHON_TYPE_SIZE,
	     offsetof(PyTypeObject, tp_basicsize))
	SAME(ours->shift + EEG_PYTHON_STRING_STATE,
	     offsetof(PyASCIIObject, state))
	SAME(ours->shift + EEG_PYTHON_BYTES, offsetof(PyBytesObject, ob_sval))
	SAME(EEG_PYTHON_GIL_HOLDER,
	     offsetof(struct _gil_runtime_state, cond) -
		     offsetof(struct _gil_runtime_state, last_holder))
	return status;
}
