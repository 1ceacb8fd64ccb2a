/* SPDX-License-Identifier: Apache-2.0 */
/* trainer SCENE [RANK RANKS]: the ways in which PyTorch uses a GPU. */
#include <cuda.h>
#include <cupti.h>
#include <nccl.h>

#include "tests/cuda/double.h"
#include "tests/programs/helpers.h"

#define STEPS 8
#define LATE_US 50000

static const char *scene;
static CUstream compute, side;
static uint8_t own_buffer[1 << 14] __attribute__((aligned(8)));
static int own_kernels;

static bool is(const char *name)
{
	return !strcmp(scene, name);
}

HELPER void launch(const char *name, CUstream stream, int times)
{
	CUfunction kernel;

	CHECK(!cuModuleGetFunction(&kernel, NULL, name));
	while (times--)
		CHECK(!cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL,
				      NULL));
}

static void follow(CUstream stream, CUstream leader)
{
	CUevent event;

	CHECK(!cuEventCreate(&event, 0) && !cuEventRecord(event, leader) &&
	      !cuStreamWaitEvent(stream, event, 0));
}

HELPER void to_cpu(void)
{
	char result[4];

	CHECK(!cuMemcpyDtoHAsync(result, 1, sizeof(result), compute));
}

HELPER void empty_cache(void)
{
	CHECK(!cuMemFree(1));
}

HELPER void load_module(void)
{
	CUmodule module;

	CHECK(!cuModuleLoadData(&module, ""));
}

HELPER void load_batch(void)
{
	usleep(LATE_US);
}

static void streams(void)
{
	launch("backward", compute, 2);
	follow(side, compute);
	launch("all_reduce", side, 6);
	launch("overlapped", compute, 1);
	follow(compute, side);
	launch("optimizer", compute, is("streams"));
	CHECK(!cuStreamSynchronize(compute));
}

/* The last rank has the fault. With four, they reduce in two pairs. */
static void train(int rank, int ranks)
{
	bool is_faulty = rank == ranks - 1;
	ncclComm_t comm;

	CHECK(!ncclCommInitRank(&comm, ranks, (ncclUniqueId){ "meetings" },
				rank));
	if (ranks == 4)
		CHECK(!ncclCommSplit(comm, rank / 2, rank % 2, &comm, NULL));
	for (int step = 0; step <= STEPS; step++) {
		if (is_faulty && is("late-host"))
			load_batch();
		if (is_faulty && is("hang") && step == 2) {
			puts("hanging");
			fflush(stdout);
			sleep(600);
		}
		launch("backward", compute,
		       is_faulty && is("late-device") ? 4 : 1);
		follow(side, compute);
		CHECK(!ncclAllReduce(NULL, NULL, 10, ncclFloat, ncclSum, comm,
				     side));
		CHECK(!cuStreamSynchronize(side));
	}
}

static void give(uint8_t **buffer, size_t *size, size_t *most)
{
	*buffer = own_buffer;
	*size = sizeof(own_buffer);
	*most = 0;
}

static uint64_t own_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer,
		 size_t size, size_t used)
{
	(void)context, (void)stream, (void)size;
	CHECK(buffer == own_buffer);
	for (CUpti_Activity *record = NULL;
	     !cuptiActivityGetNextRecord(buffer, used, &record); own_kernels++)
		CHECK(((KERNEL_RECORD *)record)->start < own_clock());
}

/* As Kineto does: it never subscribes. */
static void profile(void)
{
	CHECK(!cuptiActivityRegisterTimestampCallback(own_clock) &&
	      !cuptiActivityRegisterCallbacks(give, take) &&
	      !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
	launch("profiled", compute, 3);
	CHECK(!cuCtxSynchronize() &&
	      !cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
	      !cuptiActivityFlushAll(0));
	printf("%d kernels\n", own_kernels);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	scene = argv[1];
	CHECK(!cuInit(0) && !cuStreamCreate(&compute, 0) &&
	      !cuStreamCreate(&side, 0));
	if (argc > 3) {
		train((int)number_in(argv[2]), (int)number_in(argv[3]));
	} else if (is("streams") || is("streams-and-no-more")) {
		streams();
	} else if (is("to_cpu") || is("empty_cache")) {
		launch("forward", compute, 10);
		(is("to_cpu") ? to_cpu : empty_cache)();
	} else if (is("load_module")) {
		launch("forward", compute, 1);
		load_module();
	} else if (is("profiler")) {
		launch("before", compute, 2);
		profile();
		launch("after", compute, 1);
	} else if (is("killed")) {
		launch("awaited", compute, 3);
		CHECK(!cuStreamSynchronize(compute));
		launch("last", compute, 1);
		raise(SIGKILL);
	}
	return 0;
}
