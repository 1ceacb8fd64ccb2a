# SPDX-License-Identifier: Apache-2.0
import itertools
import os
import time

import flask
import redis

FIXED = os.environ.get("FIXED")
app = flask.Flask(__name__)
store = redis.Redis("127.0.0.1")
request_numbers = itertools.count(1)


def retry_backoff():
    time.sleep(2)


def count_visit():
    return store.incr("visits")


@app.get("/item")
def item():
    if next(request_numbers) % 100 == 0 and not FIXED:
        retry_backoff()
    return str(count_visit())


@app.get("/health")
def health():
    return "ok"
