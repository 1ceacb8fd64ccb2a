# SPDX-License-Identifier: Apache-2.0
"""Keep-alive HTTP clients of port 8000, which print the latency that they saw."""

import argparse
import http.client
import itertools
import time
from concurrent.futures import ThreadPoolExecutor


def fetch(connection, path):
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise RuntimeError(f"{path} answered {response.status}")


def think(milliseconds):
    time.sleep(milliseconds / 1000)


def run_client(path, options):
    connection = http.client.HTTPConnection("127.0.0.1", 8000, timeout=20)
    latencies = []
    end = time.monotonic() + options.seconds
    while (start := time.monotonic()) < end:
        fetch(connection, path)
        latencies.append(time.monotonic() - start)
        think(options.think)
    connection.close()
    return latencies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="dealt out to the clients in turn")
    parser.add_argument("--clients", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument(
        "--think",
        type=float,
        default=10,
        help="milliseconds between a client's requests",
    )
    options = parser.parse_args()

    paths = itertools.islice(itertools.cycle(options.paths), options.clients)
    with ThreadPoolExecutor(options.clients) as pool:
        clients = [pool.submit(run_client, path, options) for path in paths]
    latencies = [latency for client in clients for latency in client.result()]
    total = sum(latencies)
    print(
        f"client: {len(latencies)} requests, mean {1000 * total / len(latencies):.1f} ms, total {total:.2f} s"
    )


main()
