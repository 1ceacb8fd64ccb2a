# SPDX-License-Identifier: Apache-2.0
import os
import time

import flask
import redis

BILLING_HOST = "127.0.0.1" if os.environ.get("FIXED") else "billing.test"
app = flask.Flask(__name__)


def call_billing():
    with redis.Redis(BILLING_HOST) as billing:
        return billing.incr("payments")


def send_receipt():
    time.sleep(0.025)


@app.get("/pay")
def pay():
    number = call_billing()
    send_receipt()
    return str(number)


@app.get("/health")
def health():
    return "ok"
