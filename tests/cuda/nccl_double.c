/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A double of libnccl.so.2, over the driver's. As in the real one, a collective
 * only launches a kernel, which runs until every rank's has begun. The ranks
 * meet in a file that is named by the communicator's id.
 */
#include <cuda.h>
#include <fcntl.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/double.h"

#define FILE_BYTES (1 << 16)

struct ncclComm {
	ncclUniqueId id;
	int rank, size;
	int64_t *starts; /* of its next collective */
	CUfunction kernel;
};

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id,
			      int rank)
{
	int fd = open(id.internal, O_RDWR | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, FILE_BYTES))
		return ncclSystemError;
	*comm = malloc(sizeof(**comm));
	**comm = (struct ncclComm){ id, rank, size,
				    mmap(NULL, FILE_BYTES,
					 PROT_READ | PROT_WRITE, MAP_SHARED, fd,
					 0),
				    NULL };
	cuModuleGetFunction(&(*comm)->kernel, NULL, "ncclDevKernel_AllReduce");
	close(fd);
	return ncclSuccess;
}

/* Ranks go into pairs, and `key` is the rank in the pair. */
ncclResult_t ncclCommSplit(ncclComm_t parent, int colour, int key,
			   ncclComm_t *comm, ncclConfig_t *config)
{
	ncclUniqueId id = { { 0 } };

	(void)config;
	snprintf(id.internal, sizeof(id.internal), "%.64s.%d",
		 parent->id.internal, colour);
	return ncclCommInitRank(comm, 2, id, key);
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
	*count = comm->size;
	return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
	*rank = comm->rank;
	return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count,
			   ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
			   cudaStream_t stream)
{
	(void)from, (void)to, (void)count, (void)type, (void)op;
	double_meet(comm->starts, comm->rank, comm->size);
	comm->starts += comm->size;
	return cuLaunchKernel(comm->kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL,
			      NULL) ?
		       ncclUnhandledCudaError :
		       ncclSuccess;
}
