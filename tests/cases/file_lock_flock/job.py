# SPDX-License-Identifier: Apache-2.0
"""One process holds a cache-wide file lock over a long copy. Another needs it for a quick look-up."""

import fcntl
import os
import time


def copy_next_shard():
    time.sleep(0.01 if os.environ.get("FIXED") else 2.5)


def prefetch():
    with open("cache.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        copy_next_shard()


def look_up():
    with open("cache.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def warm_up():
    time.sleep(0.2)


def use_entry():
    time.sleep(0.1)


if os.fork() == 0:
    prefetch()
    os._exit(0)
warm_up()
look_up()
use_entry()
