# SPDX-License-Identifier: Apache-2.0
import os
import threading
import time

import flask

FIXED = os.environ.get("FIXED")
app = flask.Flask(__name__)
cache = {"item": "ok"}
cache_lock = threading.Lock()


def refresh_cache():
    if FIXED:
        time.sleep(0.2)
    with cache_lock:
        if not FIXED:
            time.sleep(0.2)
        cache["item"] = "fresh"


def refresher():
    while True:
        time.sleep(0.3)
        refresh_cache()


def lookup():
    with cache_lock:
        return cache["item"]


@app.get("/item")
def item():
    return lookup()


@app.get("/health")
def health():
    return "ok"


threading.Thread(target=refresher, daemon=True).start()
