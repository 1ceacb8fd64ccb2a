/* SPDX-License-Identifier: Apache-2.0 */
/* An ordinary CUDA program, which goes on whatever fails and says what did. */
#include <cstdio>
#include <nvtx3/nvToolsExt.h>

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

enum {
	COUNT = 1 << 20,
	ROUNDS = 10
};

namespace demo
{
template <typename T> __global__ void add_one(T *values, int count)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		values[i] += 1;
}
} // namespace demo

int main()
{
	static float values[COUNT];
	float *on_device = nullptr;

	SHOW(cudaMalloc(&on_device, sizeof(values)));
	SHOW(cudaMemcpy(on_device, values, sizeof(values),
			cudaMemcpyHostToDevice));
	nvtxRangePushA("rounds");
	for (int i = 0; i < ROUNDS; i++)
		demo::add_one<<<COUNT / 256, 256>>>(on_device, COUNT);
	SHOW(cudaDeviceSynchronize());
	nvtxRangePop();
	SHOW(cudaMemcpy(values, on_device, sizeof(values),
			cudaMemcpyDeviceToHost));
	printf("last value %g\n", values[COUNT - 1]);
}
