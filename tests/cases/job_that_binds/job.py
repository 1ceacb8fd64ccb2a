# SPDX-License-Identifier: Apache-2.0
"""A batch job that binds a port once, and never serves on it."""

import socket
import time


def reserve_port():
    reserved = socket.socket()
    reserved.bind(("127.0.0.1", 0))
    return reserved


def train_model():
    time.sleep(2)


with reserve_port():
    train_model()
