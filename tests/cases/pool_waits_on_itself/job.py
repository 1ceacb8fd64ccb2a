# SPDX-License-Identifier: Apache-2.0
"""Every worker of a pool waits for a task that is queued behind it in the same pool."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor(3 if os.environ.get("FIXED") else 2)


def read_index():
    time.sleep(0.1)


def load_tile(number):
    return number


def load_region(number):
    read_index()
    return pool.submit(load_tile, number).result()


def main():
    regions = [pool.submit(load_region, number) for number in range(2)]
    return [region.result() for region in regions]


main()
