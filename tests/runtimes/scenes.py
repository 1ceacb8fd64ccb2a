# SPDX-License-Identifier: Apache-2.0
"""Tests find the lines that matter by their comments."""

import asyncio
import contextvars
import gc
import queue
import sys
import threading
import time


async def slow_backend():
    await asyncio.sleep(0.6)  # backend


async def quick_backend():
    await asyncio.sleep(0.05)


async def heartbeat():
    while True:
        await asyncio.sleep(0.003)


async def gather():
    beat = asyncio.create_task(heartbeat())
    await asyncio.gather(quick_backend(), slow_backend(), quick_backend())
    beat.cancel()


def resize():
    time.sleep(0.6)  # resize


async def executor():
    beat = asyncio.create_task(heartbeat())
    await asyncio.to_thread(int)
    await asyncio.gather(asyncio.to_thread(time.sleep, 0.05), asyncio.to_thread(resize))
    beat.cancel()


async def hold(lock):
    async with lock:
        await slow_backend()
    await asyncio.sleep(30)


async def lock():
    taken = asyncio.Lock()
    holder = asyncio.create_task(hold(taken))
    await asyncio.sleep(0)
    async with taken:
        holder.cancel()


async def refresh(lock):
    async with lock:
        await asyncio.sleep(0.004)  # refresh


async def convoy():
    """So many turns, with so little in them, look like one long poll."""
    lock = asyncio.Lock()
    await asyncio.gather(*(refresh(lock) for _ in range(150)))


def transfer(first, second, both):
    with first:
        both.wait()
        second.acquire()  # transfer


async def deadlock():
    locks, both = [threading.Lock(), threading.RLock()], threading.Barrier(3)
    for _ in range(2000):
        with locks[0], locks[1]:
            pass
    for order in locks, locks[::-1]:
        threading.Thread(target=transfer, args=(*order, both)).start()
    both.wait()
    print("ready", flush=True)


async def time_out():
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.6)  # time-out
    except asyncio.TimeoutError:
        pass


async def blocker():
    await asyncio.sleep(0.01)
    resize()
    await asyncio.sleep(30)


async def blocked():
    other = asyncio.create_task(blocker())
    await quick_backend()
    other.cancel()


async def unchanged():
    """What the replaced functions do with unusual arguments."""
    future, items = asyncio.get_running_loop().create_future(), queue.SimpleQueue()
    await asyncio.sleep(0)
    future.cancel(msg="why")
    items.put(item=1)
    attempts = [
        asyncio.Task,
        lambda: asyncio.Task(5),
        future.set_result,
        lambda: future.set_result(1),
        lambda: future.set_exception(ValueError),
        items.put,
        items.get_nowait,
        lambda: items.get(timeout=0.001),
        lambda: contextvars.copy_context().run(int, "7", base=8),
        contextvars.copy_context().run,
    ]
    for attempt in attempts:
        try:
            print(attempt())
        except Exception as error:
            print(repr(error))
    print(len([await asyncio.to_thread(sys.getrefcount, attempts) for _ in range(3)]))
    # Until its thread ends, the executor may still hold its last job.
    await asyncio.get_running_loop().shutdown_default_executor()
    print(sys.getrefcount(attempts))


def tidy():
    gc.collect()  # tidy


async def collect():
    kept = [[] for _ in range(300_000)]
    start = time.thread_time()
    while time.thread_time() < start + 0.8:
        tidy()
    return len(kept)


if sys.argv[2:] == ["uvloop"]:
    import uvloop

    uvloop.install()
asyncio.run(globals()[sys.argv[1]]())
