/* SPDX-License-Identifier: Apache-2.0 */
/* NCCL's calls, as far as they get without a communicator. */
#include <nccl.h>
#include <stdio.h>

int main(void)
{
	cudaStream_t stream = (cudaStream_t)0x50;
	float values[1] = { 0 };

	printf("%d\n", ncclAllReduce(values, values, 1000, ncclFloat32, ncclSum,
				     NULL, stream));
	printf("%d\n",
	       ncclBroadcast(values, values, 10, ncclFloat64, 3, NULL, stream));
	printf("%d\n",
	       ncclAllGather(values, values, 7, ncclBfloat16, NULL, stream));
	printf("%d\n", ncclGroupStart());
	printf("%d\n", ncclSend(values, 5, ncclInt8, 1, NULL, stream));
	printf("%d\n", ncclRecv(values, 6, ncclInt64, 0, NULL, stream));
	printf("%d\n", ncclGroupEnd());
	return 0;
}
