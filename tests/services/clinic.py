# SPDX-License-Identifier: Apache-2.0
"""Usage: clinic.py STYLE PORT [CERTIFICATE]. An HTTP server with one ailment for each path."""

import asyncio
import itertools
import queue
import selectors
import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret"
style, port, *certificate = sys.argv[1:]
numbers = itertools.count(1)
connections, executor, lock = queue.Queue(), ThreadPoolExecutor(1), threading.Lock()
context = None
if certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)


def fetch_rates(seconds):
    time.sleep(seconds)


def back_off():
    time.sleep(0.4)


def ask(connection, path):
    connection.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path)
    connection.recv(99)


def load_order(path, count):
    connection = connections.get()
    for _ in range(count):
        ask(connection, path)
    connections.put(connection)


def handle(request):
    _, name, *numerals = request.split()[1].split(b"?")[0].decode().split("/")
    if name == "sleep":
        fetch_rates(int(numerals[0]) / 1000)
    elif name == "rare":
        fetch_rates(0.002)
        if next(numbers) % 500 == 250:
            back_off()
    elif name == "future":
        executor.submit(fetch_rates, 0.03).result()
    elif name == "locked":
        with lock:
            fetch_rates(0.03)
    elif name == "connect":
        connections.put(socket.create_connection(("127.0.0.1", int(numerals[0]))))
    elif name == "order":
        load_order(b"/sleep/" + numerals[0].encode(), int(numerals[1]))
    elif name == "log":
        sys.stdout.write("x" * 100_000)
    return ANSWER


def serve(client):
    with context.wrap_socket(client, server_side=True) if context else client as peer:
        while request := peer.recv(4096):
            if b"/halves" in request:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 0)
                peer.sendall(ANSWER[:-6])
                peer.sendall(ANSWER[-6:])
            else:
                peer.sendall(handle(request))


def work(listener):
    while True:
        with listener.accept()[0] as client:
            client.sendall(handle(client.recv(4096)))


def loop(listener):
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
            elif request := key.fileobj.recv(4096):
                key.fileobj.sendall(handle(request))
            else:
                selector.unregister(key.fileobj).fileobj.close()


class Protocol(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.transport.write(handle(data))


async def run_asyncio(listener):
    running = asyncio.get_running_loop()
    server = await running.create_server(Protocol, sock=listener, ssl=context)
    await server.serve_forever()


def main():
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=64)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if style == "asyncio":
        asyncio.run(run_asyncio(listener))
    elif style == "loop":
        loop(listener)
    elif style == "pool":
        threading.Thread(target=work, args=[listener], daemon=True).start()
        work(listener)
    while True:
        threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()


main()
