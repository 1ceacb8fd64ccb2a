# SPDX-License-Identifier: Apache-2.0
"""Usage: load.py PORT CLIENTS REQUESTS [SLOW_ID]. Request N is padded by N bytes."""

import http.client
import sys
from concurrent.futures import ThreadPoolExecutor

port, clients, count, *slow = map(int, sys.argv[1:])


def browse(first):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for number in range(first, count, clients):
        path = f"/{'slow' if number in slow else 'item'}/{number:04}?token=secret"
        connection.request("GET", path, headers={"X-Pad": "k" * (1000 + number)})
        assert connection.getresponse().read() == b"ok"


with ThreadPoolExecutor(clients) as pool:
    list(pool.map(browse, range(clients)))
