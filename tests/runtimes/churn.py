# SPDX-License-Identifier: Apache-2.0
"""Rounds of collection, new code, new tasks and new threads. Each prints one sum."""

import asyncio
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def work(part):
    names = {}
    exec(f"def step(n): return n and step(n - 1) + {part}", names)
    cycles = [[] for _ in range(3000)]
    for cycle in cycles:
        cycle.append(cycle)
    return sum(names["step"](i % 40) for i in range(1500))


async def numbers(part):
    for i in range(20):
        await asyncio.sleep(0)
        yield i * part


async def serve(pool, lock, part):
    total = await asyncio.get_running_loop().run_in_executor(pool, work, part)
    async with lock:
        total += sum([n async for n in numbers(part)])
    try:
        await asyncio.wait_for(asyncio.sleep(60), 0.001)
    except asyncio.TimeoutError:
        total += await asyncio.to_thread(work, 1)
    return total


async def play():
    lock = asyncio.Lock()
    with ThreadPoolExecutor(3) as pool:
        return sum(await asyncio.gather(*(serve(pool, lock, i) for i in range(16))))


end = time.monotonic() + int(sys.argv[1])
while True:
    print("sum", asyncio.run(play()))
    gc.collect()
    if time.monotonic() > end:
        break
