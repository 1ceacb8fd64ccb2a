# SPDX-License-Identifier: Apache-2.0
import asyncio
import os
import time

BACKEND_SECONDS = 0.001 if os.environ.get("FIXED") else 0.5


async def slow_backend():
    await asyncio.sleep(BACKEND_SECONDS)
    return "profile"


async def build_page():
    return f"<p>{await slow_backend()}</p>"


async def save_page(page):
    await asyncio.sleep(0.02)


async def main():
    start = time.monotonic()
    page = await build_page()
    await save_page(page)
    print(f"total {1000 * (time.monotonic() - start):.1f} ms")


asyncio.run(main())
