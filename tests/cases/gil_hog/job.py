# SPDX-License-Identifier: Apache-2.0
import os
import threading
import time

FIXED = bool(os.environ.get("FIXED"))


def aggregate_metrics(stop):
    while not stop.is_set():
        sum(sample * sample for sample in range(10_000))


def serve():
    with open("/dev/zero", "rb", buffering=0) as requests:
        for _ in range(400):
            requests.read(4096)
            time.sleep(0.0005)


def main():
    stop = threading.Event()
    if not FIXED:
        threading.Thread(target=aggregate_metrics, args=(stop,)).start()
    serve()
    stop.set()


main()
