# SPDX-License-Identifier: Apache-2.0
"""Usage: rpc.py serve|call PORT. Sixteen gRPC methods that each take their own time, on one connection."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc

WORDS = (
    "Get Put List Find Open Close Start Stop Send Read Write Check Count Move Copy Fail"
)
METHODS = {word + "Order": 0.005 * number for number, word in enumerate(WORDS.split())}
ADDRESS = f"127.0.0.1:{sys.argv[2]}"


def answer(method, _, context):
    time.sleep(METHODS[method])
    if method == "FailOrder":
        context.abort(grpc.StatusCode.NOT_FOUND, "secret")
    return b"secret"


def serve():
    server = grpc.server(ThreadPoolExecutor(len(METHODS)))
    handlers = {
        method: grpc.unary_unary_rpc_method_handler(partial(answer, method))
        for method in METHODS
    }
    service = grpc.method_handlers_generic_handler("shop.v1.Orders", handlers)
    server.add_generic_rpc_handlers([service])
    server.add_insecure_port(ADDRESS)
    server.start()
    print("listening", flush=True)
    server.wait_for_termination()


def call(channel, method):
    name, latencies = f"/shop.v1.Orders/{method}", []
    for _ in range(20):
        start = time.monotonic_ns()
        channel.unary_unary(name).future(
            b"secret", metadata=[("token", "secret")]
        ).code()
        latencies.append(time.monotonic_ns() - start)
    return name, {"least_ns": METHODS[method] * 1e9, "latencies": latencies}


if sys.argv[1] == "serve":
    serve()
with grpc.insecure_channel(ADDRESS, [("grpc.enable_http_proxy", 0)]) as shared:
    grpc.channel_ready_future(shared).result()
    with ThreadPoolExecutor(len(METHODS)) as callers:
        print(json.dumps(dict(callers.map(partial(call, shared), METHODS))))
