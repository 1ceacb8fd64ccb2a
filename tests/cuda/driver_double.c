/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A double of libcuda.so.1, for machines with no GPU: the public functions
 * that the tests call, on a device that only lets time pass. It serves one
 * thread, and has none of the driver's private tables. Calls block where
 * the driver API's "API synchronization behavior" says that they do.
 */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/cuda/double.h"

#define STREAMS 16
#define FIRST_CREATED_STREAM 4
/* At this version, cuMemFree stands for a function that no table knows. */
#define FUTURE 99000

struct CUfunc_st {
	const char *name;
};

struct CUevent_st {
	int64_t done_ns;
};

static int64_t idle_from_ns[STREAMS];
static const struct double_listener *listener;
static uint32_t correlation;
static struct {
	volatile int64_t *starts; /* NULL unless one is going on */
	int rank, size;
	struct double_work work;
} meeting;

void double_meet(volatile int64_t *starts, int rank, int size)
{
	meeting = (__typeof__(meeting)){ starts, rank, size, { 0 } };
}

void double_listen(const struct double_listener *new_listener)
{
	listener = new_listener;
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void sleep_unseen(void)
{
	long number = SYS_nanosleep;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(&(struct timespec){ .tv_nsec = 100000 }), "S"(0L)
			 : "rcx", "r11", "memory");
}

static CUresult wait_until(int64_t ns)
{
	/* The real one spins, or sleeps in an ioctl: no hook sees either. */
	while (now_ns() < ns)
		sleep_unseen();
	return CUDA_SUCCESS;
}

static void begin_call(void)
{
	correlation++;
	if (listener)
		listener->on_call(correlation);
}

static CUresult enqueue(CUstream stream, struct double_work work)
{
	int64_t *idle = &idle_from_ns[(uintptr_t)stream],
		soon = now_ns() + 10000;

	work.stream = (uint32_t)(uintptr_t)stream;
	work.correlation = correlation;
	work.start_ns = *idle > soon ? *idle : soon;
	*idle = work.end_ns = work.start_ns + DOUBLE_WORK_NS;
	if (meeting.starts && !meeting.work.kernel) {
		meeting.work = work;
		meeting.starts[meeting.rank] = work.start_ns;
	} else if (listener) {
		listener->on_work(&work);
	}
	return CUDA_SUCCESS;
}

static void end_meeting(void)
{
	int64_t *idle = &idle_from_ns[meeting.work.stream];

	for (int rank = 0; rank < meeting.size; rank++) {
		while (!meeting.starts[rank])
			sleep_unseen();
		if (meeting.starts[rank] + DOUBLE_WORK_NS > *idle)
			*idle = meeting.starts[rank] + DOUBLE_WORK_NS;
	}
	meeting.work.end_ns = *idle;
	meeting.starts = NULL;
	if (listener)
		listener->on_work(&meeting.work);
}

CUresult cuInit(unsigned flags)
{
	return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = 13000;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size)
{
	*pointer = 0x7000000 + size;
	return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer)
{
	return pointer ? cuCtxSynchronize() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
	static uintptr_t next = FIRST_CREATED_STREAM;

	*stream = (CUstream)next++;
	return cuInit(flags);
}

CUresult cuStreamSynchronize(CUstream stream)
{
	if (meeting.starts && meeting.work.stream == (uintptr_t)stream)
		end_meeting();
	return wait_until(idle_from_ns[(uintptr_t)stream]);
}

CUresult cuCtxSynchronize(void)
{
	for (int i = 0; i < STREAMS; i++)
		wait_until(idle_from_ns[i]);
	return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
	*event = calloc(1, sizeof(**event));
	return cuInit(flags);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	event->done_ns = idle_from_ns[(uintptr_t)stream];
	return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
	return wait_until(event->done_ns);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
	if (event->done_ns > idle_from_ns[(uintptr_t)stream])
		idle_from_ns[(uintptr_t)stream] = event->done_ns;
	return cuInit(flags);
}

/* It compiles for a long time, and waits for nothing. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	*module = (CUmodule)image;
	for (int64_t end = now_ns() + 10L * DOUBLE_WORK_NS; now_ns() < end;)
		continue;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
			     const char *name)
{
	(void)module;
	*function = malloc(sizeof(**function));
	(*function)->name = strdup(name);
	return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count,
				    CUmodule module)
{
	static struct CUfunc_st only = { "enumerated" };

	(void)count, (void)module;
	*functions = &only;
	return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
	*name = function->name;
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z,
			unsigned block_x, unsigned block_y, unsigned block_z,
			unsigned shared, CUstream stream, void **parameters,
			void **extra)
{
	begin_call();
	if (!function || !block_x || !block_y || !block_z || shared ||
	    parameters || extra)
		return CUDA_ERROR_INVALID_VALUE;
	return enqueue(stream, (struct double_work){ .kernel = function->name,
						     .grid = { x, y, z } });
}

static CUresult launch_per_thread(CUfunction function, unsigned x, unsigned y,
				  unsigned z, unsigned block_x,
				  unsigned block_y, unsigned block_z,
				  unsigned shared, CUstream stream,
				  void **parameters, void **extra)
{
	return cuLaunchKernel(function, x, y, z, block_x, block_y, block_z,
			      shared, stream ? stream : CU_STREAM_PER_THREAD,
			      parameters, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *how, CUfunction function,
			  void **parameters, void **extra)
{
	return cuLaunchKernel(function, how->gridDimX, how->gridDimY,
			      how->gridDimZ, how->blockDimX, how->blockDimY,
			      how->blockDimZ, how->sharedMemBytes, how->hStream,
			      parameters, extra);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
	begin_call();
	for (uintptr_t node = 0; node < (uintptr_t)graph; node++)
		enqueue(stream, (struct double_work){ .kernel = "node",
						      .grid = { 1, 1, 1 } });
	return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
			   CUstream stream)
{
	(void)to, (void)from;
	begin_call();
	return enqueue(stream,
		       (struct double_work){ .bytes = size, .copy_kind = 1 });
}

/* All of the host's memory is pageable here. */
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
			   CUstream stream)
{
	(void)to, (void)from;
	begin_call();
	enqueue(stream, (struct double_work){ .bytes = size, .copy_kind = 2 });
	return cuStreamSynchronize(stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
	begin_call();
	enqueue(NULL, (struct double_work){ .bytes = copy->WidthInBytes *
						     copy->Height,
					    .copy_kind = 2 });
	return cuStreamSynchronize(NULL);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count,
			  CUstream stream)
{
	(void)to, (void)value;
	begin_call();
	return enqueue(stream, (struct double_work){ .bytes = 4 * count });
}

static CUresult unsupported(void)
{
	return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult from_the_future(void)
{
	return CUDA_ERROR_NOT_READY;
}

static CUresult old_look_up(const char *name, void **function, int version,
			    cuuint64_t flags)
{
	return cuGetProcAddress(name, function, version, flags, NULL);
}

#define ROW(name)                   \
	{                           \
#name, (void *)name \
	}

CUresult cuGetProcAddress(const char *name, void **function, int version,
			  cuuint64_t flags,
			  CUdriverProcAddressQueryResult *result)
{
	static const struct {
		const char *name;
		void *function;
	} all[] = {
		ROW(cuInit),
		ROW(cuDriverGetVersion),
		ROW(cuMemAlloc),
		ROW(cuMemFree),
		ROW(cuStreamCreate),
		ROW(cuStreamSynchronize),
		ROW(cuCtxSynchronize),
		ROW(cuEventCreate),
		ROW(cuEventRecord),
		ROW(cuEventSynchronize),
		ROW(cuModuleGetFunction),
		ROW(cuModuleEnumerateFunctions),
		ROW(cuLaunchKernel),
		ROW(cuLaunchKernelEx),
		ROW(cuGraphLaunch),
		ROW(cuMemcpyHtoDAsync),
		ROW(cuMemcpy2D),
		ROW(cuMemsetD32Async),
		ROW(cuGetProcAddress),
	};

	*function = (void *)unsupported;
	for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++)
		if (!strcmp(name, all[i].name))
			*function = all[i].function;
	if (!strcmp(name, "cuLaunchKernel") &&
	    (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
		*function = (void *)launch_per_thread;
	if (!strcmp(name, "cuGetProcAddress") && version < 12000)
		*function = (void *)old_look_up;
	if (!strcmp(name, "cuMemFree") && version >= FUTURE)
		*function = (void *)from_the_future;
	if (result)
		*result = CU_GET_PROC_ADDRESS_SUCCESS;
	return CUDA_SUCCESS;
}
