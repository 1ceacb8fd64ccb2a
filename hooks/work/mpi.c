/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The MPI calls that can wait. Their arguments are passed on unread, so one
 * table serves every implementation.
 */
#include "hooks/libraries.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/work.h"

static uint64_t handle(const struct eeg_binding *binding,
		       struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_MPI);
	struct eeg_work work = { 0 };
	uint64_t status;

	eeg_fetch_arguments(binding, arguments, frame);
	if (writer && !eeg_call_begin_named(&work.call, writer,
					    eeg_wrap_of(binding)->call,
					    &binding->name, 0, frame))
		work.call.writer = NULL;
	status = eeg_call_real(binding, arguments);
	eeg_work_end(&work);
	return status;
}

/* Fortran's bindings, and other tools, call the second name. */
#define NAMES(name, suffix, words, call)                                \
	{ "MPI_" #name suffix, handle, words, call, "MPI_" #name },     \
	{                                                               \
		"PMPI_" #name suffix, handle, words, call, "MPI_" #name \
	}
/* In MPI 4, each call that has a count has a twin for large ones. */
#define ROWS(name, words, call) \
	NAMES(name, "", words, call), NAMES(name, "_c", words, call)
#define COLLECTIVE(name, words) ROWS(name, words, EEG_CALL_mpi_collective)
#define OTHER(name, words) ROWS(name, words, EEG_CALL_mpi_call)

static const struct eeg_wrap rows[] = {
	COLLECTIVE(Barrier, 1),
	COLLECTIVE(Bcast, 5),
	COLLECTIVE(Reduce, 7),
	COLLECTIVE(Allreduce, 6),
	COLLECTIVE(Reduce_scatter, 6),
	COLLECTIVE(Reduce_scatter_block, 6),
	COLLECTIVE(Scan, 6),
	COLLECTIVE(Exscan, 6),
	COLLECTIVE(Gather, 8),
	COLLECTIVE(Gatherv, 9),
	COLLECTIVE(Scatter, 8),
	COLLECTIVE(Scatterv, 9),
	COLLECTIVE(Allgather, 7),
	COLLECTIVE(Allgatherv, 8),
	COLLECTIVE(Alltoall, 7),
	COLLECTIVE(Alltoallv, 9),
	COLLECTIVE(Alltoallw, 9),
	COLLECTIVE(Comm_dup, 2),
	COLLECTIVE(Comm_split, 4),
	COLLECTIVE(Win_fence, 2),
	OTHER(Init, 2),
	OTHER(Init_thread, 4),
	OTHER(Finalize, 0),
	OTHER(Send, 6),
	OTHER(Ssend, 6),
	OTHER(Bsend, 6),
	OTHER(Rsend, 6),
	OTHER(Isend, 7),
	OTHER(Recv, 7),
	OTHER(Irecv, 7),
	OTHER(Mrecv, 5),
	OTHER(Sendrecv, 12),
	OTHER(Sendrecv_replace, 9),
	OTHER(Probe, 4),
	OTHER(Mprobe, 5),
	OTHER(Wait, 2),
	OTHER(Waitall, 3),
	OTHER(Waitany, 4),
	OTHER(Waitsome, 5),
};

void eeg_mpi_examine(const struct eeg_elf_image *image, const char *path)
{
	(void)path;
	if (eeg_is_unwrapped(image, "MPI_Barrier"))
		eeg_wrap_library(image, "MPI's calls", rows,
				 EEG_COUNT_OF(rows));
}
