# SPDX-License-Identifier: Apache-2.0
import multiprocessing
import os

import numpy as np
from threadpoolctl import threadpool_limits

CORES = 2
PROCESSES, THREADS = (CORES, 1) if os.environ.get("FIXED") else (4, 8)


def multiply_blocks(size):
    block = np.ones((size, size))
    with threadpool_limits(THREADS):
        for _ in range(10):
            block @ block


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with multiprocessing.Pool(PROCESSES) as pool:
        pool.map(multiply_blocks, [300] * 4, chunksize=1)


if __name__ == "__main__":
    main()
