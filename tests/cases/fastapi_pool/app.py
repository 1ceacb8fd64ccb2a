# SPDX-License-Identifier: Apache-2.0
import asyncio
import contextlib
import os

import asyncpg
from fastapi import FastAPI

POOL_SIZE = 16 if os.environ.get("FIXED") else 1


@contextlib.asynccontextmanager
async def lifespan(app):
    async with asyncpg.create_pool(
        host="127.0.0.1", user="postgres", min_size=POOL_SIZE, max_size=POOL_SIZE
    ) as pool:
        app.state.pool = pool
        yield


app = FastAPI(lifespan=lifespan)


async def load_order():
    async with app.state.pool.acquire() as connection:
        return await connection.fetchval("SELECT 1 FROM pg_sleep(0.02)")


async def quote_shipping():
    await asyncio.sleep(0.05)


@app.get("/order")
async def order():
    number = await load_order()
    await quote_shipping()
    return number


@app.get("/health")
async def health():
    return "ok"
