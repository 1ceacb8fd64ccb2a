# SPDX-License-Identifier: Apache-2.0
"""As shapes.c, with Python's own pools and queues."""

import multiprocessing
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def slow(ms):
    time.sleep(ms / 1000 * float(sys.argv[2]))


def other(ms):
    time.sleep(ms / 1000)


def task(number):
    other(25)
    if number % 4 == 0:
        slow(200)


def thread_pool():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(task, range(32)))


def process_pool():
    with multiprocessing.Pool(3) as pool:
        pool.map(task, range(32), 1)


def prefetch():
    batches = queue.Queue(2)

    def load():
        for number in range(30):
            other(12)
            batches.put(number)

    threading.Thread(target=load).start()
    for _ in range(30):
        batches.get()
        slow(30)


def command():
    with subprocess.Popen(["sleep", "0.4"]):
        slow(900)
    other(100)


globals()[sys.argv[1].replace("-", "_")]()
