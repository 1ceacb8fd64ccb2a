/* SPDX-License-Identifier: Apache-2.0 */
/* opencl [profiling]: two queues' worth of work, and all that it can see of
 * them. */
// build: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "tests/programs/helpers.h"

static const char *source = "kernel void spin(global int *v, int rounds) {"
			    "  volatile int x = v[get_global_id(0)];"
			    "  for (int i = 0; i < rounds; i++) x++;"
			    "  v[get_global_id(0)] = x; }";

static void describe(cl_command_queue queue, cl_event event)
{
	cl_queue_properties list[8] = { 0 };
	cl_command_queue_properties flags = 0;
	cl_ulong start = 0, end = 0;
	size_t size = 99;

	CHECK(!clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags),
				     &flags, NULL));
	printf("flags %lu, list %d", flags,
	       clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY,
				     sizeof(list), list, &size));
	printf(" of %zu: %lu %lu\n", size, list[0], list[1]);
	printf("times %d",
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START,
				       sizeof(start), &start, NULL));
	clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end),
				&end, NULL);
	printf(" %lu\n", end - start);
}

static __attribute__((noinline)) void
slow_round(cl_command_queue queue, cl_kernel kernel, bool by_event)
{
	size_t global[2] = { 4, 1 }, local[2] = { 2, 1 };
	cl_event event;

	CHECK(!clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0,
				      NULL, &event));
	CHECK(by_event ? !clWaitForEvents(1, &event) : !clFinish(queue));
	describe(queue, event);
	CHECK(!clReleaseEvent(event));
}

static cl_kernel build_kernel(cl_context context, cl_mem buffer)
{
	cl_program program =
		clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl_kernel kernel;
	int rounds = 20000000;

	CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
	kernel = clCreateKernel(program, "spin", NULL);
	CHECK(!clSetKernelArg(kernel, 0, sizeof(buffer), &buffer));
	CHECK(!clSetKernelArg(kernel, 1, sizeof(rounds), &rounds));
	return kernel;
}

int main(int argc, char **argv)
{
	cl_queue_properties list[] = { CL_QUEUE_PROPERTIES,
				       argc > 1 ? CL_QUEUE_PROFILING_ENABLE : 0,
				       0 };
	static int values[BIG];
	cl_command_queue queues[3];
	cl_platform_id platform;
	cl_device_id device;
	cl_context context;
	cl_kernel kernel;
	cl_mem buffer;
	void *mapped;

	(void)argv;
	CHECK(!clGetPlatformIDs(1, &platform, NULL));
	CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queues[0] = clCreateCommandQueue(context, device, list[1], NULL);
	queues[1] =
		clCreateCommandQueueWithProperties(context, device, list, NULL);
	queues[2] = clCreateCommandQueueWithProperties(
		context, device, argc > 1 ? list : NULL, NULL);
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(values),
				NULL, NULL);
	kernel = build_kernel(context, buffer);
	CHECK(!clEnqueueWriteBuffer(queues[0], buffer, CL_FALSE, 0,
				    sizeof(values), values, 0, NULL, NULL));
	for (int i = 0; i < 3; i++) {
		slow_round(queues[i], kernel, i == 1);
		usleep(30000);
	}
	mapped = clEnqueueMapBuffer(queues[0], buffer, CL_TRUE, CL_MAP_READ, 0,
				    64, 0, NULL, NULL, NULL);
	CHECK(mapped && !clEnqueueUnmapMemObject(queues[0], buffer, mapped, 0,
						 NULL, NULL));
	CHECK(!clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, 4096, values,
				   0, NULL, NULL));
	printf("value %d, error %d\n", values[3],
	       clEnqueueNDRangeKernel(queues[0], kernel, 0, NULL, NULL, NULL, 0,
				      NULL, NULL));
	return 0;
}
