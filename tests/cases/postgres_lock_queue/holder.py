# SPDX-License-Identifier: Apache-2.0
"""Reads a table, and then does something slow with the transaction still open."""

import time
from pathlib import Path

import psycopg2


def render_report():
    Path("rendering").touch()
    time.sleep(3)


connection = psycopg2.connect("")
connection.cursor().execute("select * from items")
render_report()
connection.commit()
connection.close()
