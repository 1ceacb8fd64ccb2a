# SPDX-License-Identifier: Apache-2.0
"""Says that every name is 127.0.0.1 and has no IPv6 address, but loses its first AAAA reply."""

import os
import socket
import struct

HEADER_BYTES, TYPE_A = 12, 1
LOOPBACK_RECORD = struct.pack(
    "!HHHIH4B", 0xC000 | HEADER_BYTES, TYPE_A, 1, 60, 4, 127, 0, 0, 1
)

server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
lose_next = not os.environ.get("FIXED")
while True:
    query, client = server.recvfrom(512)
    question = query[HEADER_BYTES : query.index(0, HEADER_BYTES) + 5]
    is_a = int.from_bytes(question[-4:-2], "big") == TYPE_A
    if lose_next and not is_a:
        lose_next = False
        continue
    header = query[:2] + struct.pack("!5H", 0x8180, 1, is_a, 0, 0)
    server.sendto(header + question + (LOOPBACK_RECORD if is_a else b""), client)
