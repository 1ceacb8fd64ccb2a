# SPDX-License-Identifier: Apache-2.0
"""Looks up one name, between two unrelated writes."""

import socket
import time


def log_line(line):
    print(line, flush=True)


def find_backend():
    return socket.getaddrinfo("backend.test.", 8000, type=socket.SOCK_STREAM)


def use_backend():
    time.sleep(0.2)


log_line("starting")
find_backend()
log_line("found")
use_backend()
