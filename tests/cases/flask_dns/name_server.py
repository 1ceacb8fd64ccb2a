# SPDX-License-Identifier: Apache-2.0
"""Answers after 200 ms that every name is 127.0.0.1."""

import socket
import struct
import threading

HEADER_SIZE = 12
TYPE_A = 1
LOOPBACK_RECORD = struct.pack(
    "!HHHIH", 0xC000 | HEADER_SIZE, TYPE_A, 1, 0, 4
) + socket.inet_aton("127.0.0.1")


def answer(query):
    name_end = query.index(0, HEADER_SIZE) + 1
    (record_type,) = struct.unpack_from("!H", query, name_end)
    records = [LOOPBACK_RECORD] if record_type == TYPE_A else []
    header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
    return header + query[HEADER_SIZE : name_end + 4] + b"".join(records)


server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
while True:
    query, client = server.recvfrom(512)
    threading.Timer(0.2, server.sendto, (answer(query), client)).start()
