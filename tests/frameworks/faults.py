# SPDX-License-Identifier: Apache-2.0
"""What the two training jobs share. FAULT is RANK:sleep, RANK:compute or RANK:hang."""

import json
import os
import sys
import time

RANK = int(os.environ.get("JOB_RANK") or os.environ.get("RANK", 0))
STEPS = int(os.environ.get("STEPS", 20))
LATE_SECONDS = 0.05
FAULTY_RANK, _, FAULT = os.environ.get("FAULT", "-1:").partition(":")


def load_batch(step, compute):
    fault = FAULT if int(FAULTY_RANK) == RANK else ""
    if fault == "hang" and step == 5:
        print("hanging", flush=True)
        time.sleep(600)  # hang
    if fault == "sleep":
        time.sleep(LATE_SECONDS)  # sleep
    end = time.perf_counter() + LATE_SECONDS
    while fault == "compute" and time.perf_counter() < end:
        compute()  # compute


def repeat(take_step, compute, clock=time.perf_counter_ns):
    """Returns the losses. With BURSTS, it runs that often, each time when it is told to."""
    losses, bursts = [], int(os.environ.get("BURSTS", 0))
    for _ in range(bursts or 1):
        times = []
        if bursts and not RANK:
            sys.stdin.readline()
        for step in range(STEPS):
            start = clock()
            load_batch(step, compute)
            losses.append(float(take_step()))
            times.append(clock() - start)
        if bursts and not RANK:
            print(sorted(times)[STEPS // 2], flush=True)
    return losses


def mark_window():
    time.sleep(0.001)


def tell(**results):
    if os.environ.get("BURSTS"):
        return
    os.write(
        1, (json.dumps({"rank": RANK, "pid": os.getpid(), **results}) + "\n").encode()
    )


def run_scene(scenes):
    scenes[sys.argv[1]]()
