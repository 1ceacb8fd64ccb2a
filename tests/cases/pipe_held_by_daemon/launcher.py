# SPDX-License-Identifier: Apache-2.0
"""Exits at once, and leaves a daemon that still has its standard output."""

import os
import time


def daemon_loop():
    time.sleep(3)


def launch():
    if os.fork() == 0:
        os.setsid()
        if os.environ.get("FIXED"):
            os.close(1)
        daemon_loop()
        os._exit(0)
    print("started")


launch()
