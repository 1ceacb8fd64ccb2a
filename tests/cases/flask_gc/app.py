# SPDX-License-Identifier: Apache-2.0
import collections
import gc
import os
import time

import flask

app = flask.Flask(__name__)
price_history = [[9.99] * 20_000 for _ in range(1000)]
recent_reports = collections.deque(maxlen=5)
if os.environ.get("FIXED"):
    gc.disable()


def build_rows():
    rows = []
    for number in range(25_000):
        rows.append([number])
    return rows


def send_receipt():
    time.sleep(0.008)


@app.get("/report")
def report():
    recent_reports.append(build_rows())
    send_receipt()
    return "ok"


@app.get("/health")
def health():
    return "ok"
