# SPDX-License-Identifier: Apache-2.0
import asyncio
import os

import psycopg2
from fastapi import FastAPI

FIXED = os.environ.get("FIXED")
CACHED_RATE = 1
app = FastAPI()
database = psycopg2.connect(host="127.0.0.1", user="postgres")
database.autocommit = True


def fetch_rates():
    if FIXED:
        return CACHED_RATE
    with database.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_sleep(0.2)")
        return cursor.fetchone()[0]


async def send_receipt():
    await asyncio.sleep(0.005)


@app.get("/quote")
async def quote():
    rate = fetch_rates()
    await send_receipt()
    return rate


@app.get("/item")
@app.get("/health")
async def item():
    return "ok"
