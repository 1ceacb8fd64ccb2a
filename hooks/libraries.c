/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/libraries.h"

#include <string.h>

#include "hooks/device/libraries.h"
#include "hooks/protocols/tls.h"
#include "hooks/rings.h"
#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/node/node.h"
#include "hooks/runtimes/python/python.h"
#include "hooks/work/frameworks.h"
#include "preload/admission.h"
#include "preload/lease.h"
#include "preload/modules.h"
#include "preload/process.h"
#include "preload/redirect.h"
#include "preload/text.h"

#define WRAPPED_MAX 160

#if EEG_ARCH_PATCHES
static const struct examiner {
	const char *file; /* how its name starts */
	uint32_t family;
	void (*examine)(const struct eeg_elf_image *image, const char *path);
} examiners[] = {
	{ "libpython", EEG_FAMILY_PYTHON, eeg_python_examine },
	{ "libjvm.", EEG_FAMILY_JAVA, eeg_java_examine },
	{ "libnode.", EEG_FAMILY_NODE, eeg_node_examine },
	{ "libtorch_cpu.", EEG_FAMILY_TORCH, eeg_torch_examine },
	{ "libtensorflow_framework.", EEG_FAMILY_TENSORFLOW,
	  eeg_tensorflow_examine },
	{ "libtensorflow_cc.", EEG_FAMILY_TENSORFLOW, eeg_tensorflow_examine },
	{ "libjax_common.", EEG_FAMILY_JAX, eeg_jax_examine },
	{ "xla_extension.", EEG_FAMILY_JAX, eeg_jax_examine },
	{ "liburing", EEG_FAMILY_FILE, eeg_liburing_examine },
	{ "libssl", EEG_FAMILY_SOCKET, eeg_tls_examine },
	{ "libboringssl", EEG_FAMILY_SOCKET, eeg_tls_examine },
	{ "libgomp", EEG_FAMILY_OPENMP, eeg_openmp_examine },
	{ "libomp-", EEG_FAMILY_OPENMP, eeg_openmp_examine },
	{ "libomp.", EEG_FAMILY_OPENMP, eeg_openmp_examine },
	{ "libiomp5", EEG_FAMILY_OPENMP, eeg_openmp_examine },
	{ "libmpi.", EEG_FAMILY_MPI, eeg_mpi_examine },
	{ "libmpich.", EEG_FAMILY_MPI, eeg_mpi_examine },
	{ "libmpi_", EEG_FAMILY_MPI, eeg_mpi_examine },
};

#endif

struct survey {
	bool all_relocated;
	struct eeg_news news;
};

struct wrapping {
	const struct eeg_elf_image *image;
	const struct eeg_wrap *rows;
	size_t row_count;
	const struct eeg_binding *made[WRAPPED_MAX];
	size_t count;
	bool complete;
};

static bool matches(const char *pattern, const char *symbol)
{
	while (*pattern && *pattern == *symbol)
		pattern++, symbol++;
	return *pattern == '*' || *pattern == *symbol;
}

static void *choose_export(const char *symbol, void *function, void *context)
{
	struct wrapping *wrapping = context;
	const struct eeg_wrap *row = wrapping->rows;
	void *stand_in;

	while (row < wrapping->rows + wrapping->row_count &&
	       !matches(row->symbol, symbol))
		row++;
	if (row == wrapping->rows + wrapping->row_count)
		return function;
	stand_in =
		wrapping->count == WRAPPED_MAX ?
			function :
			eeg_bind(&(struct eeg_binding){
				.handle = row->handle,
				.real = function,
				.signature = row,
				.name = eeg_name_of(row->name ? row->name :
								row->symbol,
						    false),
				.stack_words =
					row->words > EEG_ARCH_REGISTER_WORDS ?
						row->words -
							EEG_ARCH_REGISTER_WORDS :
						0,
			});
	if (stand_in == function)
		wrapping->complete = false;
	else
		wrapping->made[wrapping->count++] = eeg_binding_at(stand_in);
	return stand_in;
}

/* By address: a slot that is yet to be bound leads back to the loader. */
static void *choose_import(const char *symbol, void *function, void *context)
{
	const struct wrapping *wrapping = context;

	(void)symbol;
	for (size_t i = 0; i < wrapping->count; i++)
		if (wrapping->made[i]->real == function)
			return eeg_bind(wrapping->made[i]);
	return function;
}

static int wrap_imports(struct dl_phdr_info *info, size_t size, void *context)
{
	struct wrapping *wrapping = context;
	struct eeg_elf_image user;

	(void)size;
	eeg_elf_describe(&user, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	wrapping->complete &= eeg_redirect_imports(&user, wrapping->image,
						   choose_import, wrapping);
	return 0;
}

static int wrap(const struct eeg_elf_image *library, const char *what,
		const struct eeg_wrap *rows, size_t count, bool with_imports)
{
	/* The loader's lock keeps other threads out. */
	static struct wrapping wrapping;
	int replaced;

	wrapping = (struct wrapping){ .image = library,
				      .rows = rows,
				      .row_count = count,
				      .complete = true };
	replaced = eeg_redirect_exports(library, choose_export, &wrapping);
	if (replaced > 0 && with_imports)
		dl_iterate_phdr(wrap_imports, &wrapping);
	if (replaced >= 0 && wrapping.complete)
		return replaced;
	eeg_notice(EEG_NOTICE_UNHOOKED, what,
		   "the system forbids changing its tables");
	return -1;
}

int eeg_wrap_library(const struct eeg_elf_image *library, const char *what,
		     const struct eeg_wrap *rows, size_t count)
{
	return wrap(library, what, rows, count, true);
}

int eeg_wrap_exports(const struct eeg_elf_image *library, const char *what,
		     const struct eeg_wrap *rows, size_t count)
{
	return wrap(library, what, rows, count, false);
}

bool eeg_is_unwrapped(const struct eeg_elf_image *library, const char *symbol)
{
	void *function = eeg_find_export(library, symbol);

	return function && !eeg_binding_at(function);
}

#if EEG_ARCH_PATCHES
/* The others need to have seen their library start, or cannot be taken out. */
static bool can_attach(uint32_t family)
{
	return family & (EEG_FAMILY_PYTHON | EEG_FAMILY_JAVA | EEG_FAMILY_NODE |
			 EEG_FAMILY_FILE | EEG_FAMILY_SOCKET);
}

static void examine(const struct dl_phdr_info *info, const char *file)
{
	struct eeg_elf_image image;

	for (const struct examiner *examiner = examiners;
	     examiner < examiners + EEG_COUNT_OF(examiners); examiner++) {
		/* The program has no name here, and may be an interpreter. */
		if (!(*file ? eeg_starts_with(file, examiner->file) :
			      examiner->family &
				      (EEG_FAMILY_PYTHON | EEG_FAMILY_NODE)) ||
		    (eeg_settings.disabled & examiner->family) ||
		    (eeg_is_attached && !can_attach(examiner->family)))
			continue;
		eeg_elf_describe(&image, info->dlpi_addr, info->dlpi_phdr,
				 info->dlpi_phnum);
		examiner->examine(&image, info->dlpi_name);
	}
}

#endif

static void decline_libraries(const char *file, const char *reason)
{
	static const char *const subjects[][2] = {
		{ "libcuda", "CUDA" },
		{ "libnccl", "NCCL" },
		{ "libOpenCL", "OpenCL" },
		{ "libtorch_cpu.", EEG_SUBJECT_TORCH },
		{ "libtensorflow_", EEG_SUBJECT_TENSORFLOW },
		{ "libjax_common.", "JAX's functions" },
		{ "libgomp", "OpenMP" },
		{ "libmpi", "MPI" },
	};

	for (size_t i = 0; i < EEG_COUNT_OF(subjects); i++)
		if (eeg_starts_with(file, subjects[i][0]))
			eeg_notice(EEG_NOTICE_UNHOOKED, subjects[i][1], reason);
}

#if !EEG_ARCH_PATCHES
static void decline(const struct dl_phdr_info *info, const char *file)
{
	struct eeg_elf_image image;

	decline_libraries(file, EEG_NEEDS_X86_64);
	if (eeg_starts_with(file, "libjvm."))
		eeg_notice(EEG_NOTICE_UNHOOKED, "Java frames",
			   EEG_NEEDS_X86_64);
	if (eeg_starts_with(file, "libnode."))
		eeg_notice(EEG_NOTICE_UNHOOKED, "JavaScript frames",
			   EEG_NEEDS_X86_64);
	eeg_elf_describe(&image, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	if ((!*file || eeg_starts_with(file, "libpython")) &&
	    eeg_find_symbol(&image, "_PyRuntime"))
		eeg_notice(EEG_NOTICE_UNHOOKED, "Python frames",
			   EEG_NEEDS_X86_64);
}
#endif

/* The loader's lock, which this runs under, keeps other threads out. */
static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
	static struct eeg_news_mark marks[2];
	struct survey *survey = context;
	const char *file;

	(void)size;
	if (!eeg_may_be_news(&survey->news, &marks[survey->all_relocated],
			     info))
		return 0;
	file = eeg_leaf_of(info->dlpi_name);
#if EEG_ARCH_PATCHES
	if (eeg_is_attached)
		decline_libraries(
			file,
			"that needs the library from the program's start");
	else
		eeg_examine_device_library(info, file, survey->all_relocated);
	if (survey->all_relocated)
		examine(info, file);
#else
	decline(info, file);
#endif
	return 0;
}

void eeg_survey_libraries(bool all_relocated)
{
	struct survey survey = { .all_relocated = all_relocated };

	if (!eeg_thread.inside && eeg_process_is_traced())
		dl_iterate_phdr(visit, &survey);
}
