# SPDX-License-Identifier: Apache-2.0
import logging
import os
import time

import flask

DETAILS = "x" * (16 if os.environ.get("FIXED") else 16_000)
app = flask.Flask(__name__)
logging.basicConfig(level=logging.INFO)


def audit():
    logging.info("item viewed: %s", DETAILS)


def send_receipt():
    time.sleep(0.005)


@app.get("/item")
def item():
    audit()
    send_receipt()
    return "ok"


@app.get("/health")
def health():
    return "ok"
