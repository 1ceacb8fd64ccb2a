# SPDX-License-Identifier: Apache-2.0
"""Python programs that state the stacks that their sleeps must have."""

import asyncio
import json
import os
import signal
import sys
import threading
import time
import traceback


def nap():
    time.sleep(tell(traceback.extract_stack()))


def tell(stack):
    frames = [[frame.name, frame.filename, frame.lineno] for frame in reversed(stack)]
    os.write(1, (json.dumps(frames) + "\n").encode())
    return 0.001


def descend(depth):
    return descend(depth - 1) if depth else nap()


def generate():
    for _ in range(2):
        yield nap()


async def wait():
    nap()


class Napper:
    def __init__(self):
        nap()

    def __del__(self):
        nap()


def frames():
    for _ in range(3):
        nap()
    descend(60)
    sorted(generate(), key=lambda _: nap() or 0)
    asyncio.run(wait())
    Napper()
    thread = threading.Thread(target=descend, args=(2,))
    thread.start()
    thread.join()
    # Each piece of code is freed before the next is made, at the same address.
    for number in range(40):
        source = (
            "\n" * (number % 3)
            + f"def größe_{number // 2}(): nap()\ngröße_{number // 2}()"
        )
        exec(compile(source, f"/数/file{number // 4}.py", "exec"), {"nap": nap})
    for number in range(12):
        exec(compile("\n" * number + "nap()", "<string>", "exec"), {"nap": nap})
    if not os.fork():
        descend(1)
        os._exit(0)
    os.wait()
    descend(300)


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def starved():
    for _ in range(40):
        time.sleep(0.001)


def gil():
    thread = threading.Thread(target=starved)
    thread.start()
    while thread.is_alive():
        spin(0.01)


def gil_kept():
    import ctypes

    threading.Thread(target=lambda: [starved() for _ in range(999)]).start()
    ctypes.PyDLL(None).sleep(600)


def rough_end():
    """Signals, recursion across the interpreter's chunks, and threads that outlive it."""

    def churn():
        while True:
            os.write(null, b"x")

    def deepen(depth):
        return deepen(depth - 1) if depth else os.write(null, b"x")

    null = os.open(os.devnull, os.O_WRONLY | os.O_NONBLOCK)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.set_wakeup_fd(null)
    signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
    for _ in range(1000):
        deepen(400)
    signal.setitimer(signal.ITIMER_REAL, 0)
    for _ in range(4):
        threading.Thread(target=churn, daemon=True).start()
    time.sleep(0.02)


def greenlets():
    import greenlet

    def task(depth):
        for _ in range(3):
            descend(depth)
            main.switch()

    main, tasks = greenlet.getcurrent(), [greenlet.greenlet(task) for _ in range(3)]
    for _ in range(4):
        for depth, one in enumerate(tasks):
            one.switch(depth)


globals()[sys.argv[1]]()
