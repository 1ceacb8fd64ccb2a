/* SPDX-License-Identifier: Apache-2.0 */
// build: -fopenmp
/* Regions in which one thread of three is late. */
#include "tests/programs/helpers.h"

int omp_get_thread_num(void);

HELPER void planted(void)
{
	usleep(30000);
}

HELPER void decoy(void)
{
	usleep(10000);
}

int main(void)
{
	long sum = 0;

	for (int round = 0; round < 5; round++) {
#pragma omp parallel num_threads(3) reduction(+ : sum)
		{
			(omp_get_thread_num() == 2 ? planted : decoy)();
#pragma omp barrier
			(omp_get_thread_num() == 1 ? planted : decoy)();
			sum += omp_get_thread_num();
#pragma omp parallel num_threads(1)
			{
#pragma omp barrier
			}
		}
	}
#pragma omp parallel for schedule(dynamic, 7) num_threads(2)
	for (long i = 3; i < 1000; i += 2)
		__atomic_add_fetch(&sum, i, __ATOMIC_RELAXED);
	printf("%ld\n", sum);
	return 0;
}
