# SPDX-License-Identifier: Apache-2.0
import os
import time

import flask

FIXED = os.environ.get("FIXED")
app = flask.Flask(__name__)


def build_invoice():
    if not FIXED:
        time.sleep(0.5)


def send_receipt():
    time.sleep(0.005)


@app.get("/invoice")
def invoice():
    build_invoice()
    send_receipt()
    return "ok"


@app.get("/item")
@app.get("/health")
def item():
    return "ok"
