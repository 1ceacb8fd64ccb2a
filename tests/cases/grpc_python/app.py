# SPDX-License-Identifier: Apache-2.0
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

FIXED = os.environ.get("FIXED")
call_numbers = itertools.count(1)


def check_fraud():
    time.sleep(0.3)


def charge(request, context):
    if next(call_numbers) % 20 == 0 and not FIXED:
        check_fraud()
    return b"ok"


server = grpc.server(ThreadPoolExecutor(4))
methods = {"Charge": grpc.unary_unary_rpc_method_handler(charge)}
server.add_generic_rpc_handlers(
    [grpc.method_handlers_generic_handler("pay.Pay", methods)]
)
server.add_insecure_port("127.0.0.1:8000")
server.start()
server.wait_for_termination()
