# SPDX-License-Identifier: Apache-2.0
import os
import time

import flask
import sqlalchemy

POOL_SIZE = 16 if os.environ.get("FIXED") else 1
app = flask.Flask(__name__)
address = sqlalchemy.URL.create(
    "postgresql+psycopg2", username="postgres", host="127.0.0.1"
)
engine = sqlalchemy.create_engine(address, pool_size=POOL_SIZE, max_overflow=0)


def load_order():
    with engine.connect() as connection:
        return connection.scalar(sqlalchemy.text("SELECT 1 FROM pg_sleep(0.02)"))


def quote_shipping():
    time.sleep(0.05)


@app.get("/order")
def order():
    number = load_order()
    quote_shipping()
    return str(number)


@app.get("/health")
def health():
    return "ok"
