# SPDX-License-Identifier: Apache-2.0
"""Three callers on one channel. Prints each call's latency, in seconds."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc

channel = grpc.insecure_channel("127.0.0.1:8000", [("grpc.enable_http_proxy", 0)])
charge = channel.unary_unary("/pay.Pay/Charge")


def timed_call(_):
    time.sleep(0.03)
    start = time.monotonic()
    charge(b"card", timeout=20, wait_for_ready=True)
    return time.monotonic() - start


with ThreadPoolExecutor(3) as callers:
    print(*callers.map(timed_call, range(180)), sep="\n")
