# SPDX-License-Identifier: Apache-2.0
"""The tutorial's slow service. Usage: shop.py PORT REDIS_PORT"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis

store = redis.Redis("127.0.0.1", int(sys.argv[2]))
CART = [f"price:{item}" for item in range(200)]


def prices_of(keys: list[str]) -> list[bytes]:
    return [store.get(key) for key in keys]


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        total = b"%d\n" % sum(int(price) for price in prices_of(CART))
        self.send_response(200)
        self.send_header("Content-Length", str(len(total)))
        self.end_headers()
        self.wfile.write(total)


store.mset(dict.fromkeys(CART, 5))
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
