# SPDX-License-Identifier: Apache-2.0
"""Forks while another thread holds the log's lock. The child's copy stays locked for ever."""

import multiprocessing
import os
import threading
import time

log_lock = threading.Lock()


def write_log(seconds):
    with log_lock:
        time.sleep(seconds)


def heartbeat():
    write_log(0.4)
    time.sleep(60)


def child_task():
    write_log(0.001)


def main():
    child = multiprocessing.get_context("fork").Process(target=child_task)
    threading.Thread(target=heartbeat, daemon=True).start()
    time.sleep(0.8 if os.environ.get("FIXED") else 0.1)
    child.start()
    child.join()


main()
