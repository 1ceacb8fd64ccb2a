# SPDX-License-Identifier: Apache-2.0
"""One service in several styles. Each request makes two calls to Redis.

Usage: shop.py STYLE PORT REDIS_PORT. The X-Pad header is used as the key, so the
size of a call tells a test, and only a test, which request it was for.
"""

import asyncio
import http.server
import queue
import random
import selectors
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import redis
import redis.asyncio

style, port, redis_port = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
if style.startswith("uvloop-"):
    import uvloop

    uvloop.install()
    style = style.removeprefix("uvloop-")
# From version 5, a new connection would make two calls of its own.
QUIET = {"lib_name": None, "lib_version": None} if redis.VERSION[0] >= 5 else {}
store = redis.Redis("127.0.0.1", redis_port, **QUIET)
workers = ThreadPoolExecutor(4)
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def audit_slowly():
    time.sleep(0.3)


def look_up(key, path="/"):
    store.get(key)
    if path.startswith("/slow"):
        audit_slowly()
    store.set(key, "secret-value")


def pad_of(head):
    return head.split(b"X-Pad: ")[1].split(b"\r")[0]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if style == "futures":
            workers.submit(look_up, self.headers["X-Pad"]).result()
        else:
            look_up(self.headers["X-Pad"], self.path)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *arguments):
        pass


def serve_threads():
    http.server.ThreadingHTTPServer.request_queue_size = 64
    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


def serve_queue():
    """One thread reads; workers call Redis and answer."""
    jobs, selector = queue.Queue(), selectors.DefaultSelector()
    listener = socket.create_server(("127.0.0.1", port), backlog=64)

    def work():
        for connection, head in iter(jobs.get, None):
            look_up(pad_of(head))
            connection.sendall(ANSWER)

    for _ in range(4):
        threading.Thread(target=work, daemon=True).start()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
            elif head := key.fileobj.recv(65536):
                jobs.put((key.fileobj, head))
            else:
                selector.unregister(key.fileobj).fileobj.close()


async def serve_loop():
    client = redis.asyncio.Redis(host="127.0.0.1", port=redis_port, **QUIET)
    loop, dice = asyncio.get_running_loop(), random.Random(1)

    async def converse(reader, writer):
        while head := await reader.read(65536):
            if style == "executor":
                await loop.run_in_executor(workers, look_up, pad_of(head))
            else:
                if style == "timers":
                    await asyncio.sleep(dice.random() / 200)
                await client.get(pad_of(head))
                await client.set(pad_of(head), "secret-value")
            writer.write(ANSWER)
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", port)
    await server.serve_forever()


if style in ("threads", "futures"):
    serve_threads()
elif style == "queue":
    serve_queue()
else:
    asyncio.run(serve_loop())
