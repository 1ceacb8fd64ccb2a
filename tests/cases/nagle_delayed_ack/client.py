# SPDX-License-Identifier: Apache-2.0
"""Makes small requests, one after another, on one connection."""

import http.client


def fetch_all():
    connection = http.client.HTTPConnection("127.0.0.1", 8000)
    for _ in range(60):
        connection.request("GET", "/")
        connection.getresponse().read()


fetch_all()
