# SPDX-License-Identifier: Apache-2.0
import os

from fastapi import FastAPI
from redis.asyncio import Redis

ITEMS = 100 if os.environ.get("FIXED") else 2_500_000
app = FastAPI()
store = Redis(host="127.0.0.1")


def score_items():
    score = 0
    for number in range(ITEMS):
        score += number * number % 7
    return score


async def save_result(score):
    await store.set("score", score)


@app.get("/rank")
async def rank():
    await store.get("score")
    score = score_items()
    await save_result(score)
    return score


@app.get("/item")
@app.get("/health")
async def item():
    return await store.get("score")
