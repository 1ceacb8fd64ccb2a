# SPDX-License-Identifier: Apache-2.0
"""Sends and receives are linked whatever the network does, or not at all."""

import textwrap

import pytest
from harness import PYTHON, free_port, lacking, wait_for_port

pytestmark = pytest.mark.tools

PRELUDE = """
import ctypes, os, random, socket, struct, sys, threading, time
libc = ctypes.CDLL(None)
libc.fdopen.restype = ctypes.c_void_p

def tcp_pair(listen="127.0.0.1", connect="127.0.0.1"):
    family = socket.AF_INET6 if ":" in listen else socket.AF_INET
    listener = socket.create_server((listen, 0), family=family, dualstack_ipv6=listen == "::")
    client = socket.create_connection((connect, listener.getsockname()[1]))
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client, listener.accept()[0]

def unix_pair():
    listener = socket.create_server("socket", family=socket.AF_UNIX)
    client = socket.socket(socket.AF_UNIX)
    client.connect("socket")
    return client, listener.accept()[0]

def pair(kind):
    if kind == "pipe":
        return os.pipe()[::-1]
    made = {"tcp": tcp_pair, "unix": unix_pair, "pair": socket.socketpair,
            "ipv6": lambda: tcp_pair("::1", "::1"), "mapped": lambda: tcp_pair("::")}[kind]()
    return [end.detach() for end in made]

def read_exactly(fd, size):
    while size:
        size -= len(os.read(fd, size))
"""

STREAMS = ["tcp", "unix", "pair", "pipe"]


def run(lab, source, *arguments, **settings):
    result = lab.python(PRELUDE + textwrap.dedent(source), *arguments, **settings)
    dump = lab.dump()
    dump.assert_causal()
    return dump, result.stdout


def moved(dump, *names):
    return [
        event
        for event in dump.named(*names)
        if event["bytes"]
        and event["channel"].split()[0]
        in ("tcp", "udp", "unix", "pipe", "unix-datagram")
    ]


def overlaps(sends, receives):
    """The links of one stream, worked out byte by byte."""

    def owners(events):
        return [event["id"] for event in events for _ in range(event["bytes"])]

    return set(zip(owners(sends), owners(receives)))


def link_ids(dump):
    return {(send["id"], receive["id"]) for send, receive in dump.links}


@pytest.mark.parametrize("kind", [*STREAMS, "ipv6", "mapped"])
def test_split_and_coalesced_reads(lab, kind):
    if (
        kind in ("ipv6", "mapped")
        and "0" * 31 + "1" not in open("/proc/net/if_inet6").read()
    ):
        lacking("IPv6 on loopback")
    source = """
        out, back = pair(sys.argv[1])
        random.seed(1)
        if os.fork() == 0:
            for _ in range(3000):
                os.write(out, b"x" * random.randint(1, 60))
            os._exit(0)
        os.close(out)
        while os.read(back, random.choice([1, 7, 50, 400])):
            pass
    """
    dump, _ = run(lab, source, kind)
    assert len(moved(dump, "write")) == 3000
    assert link_ids(dump) == overlaps(moved(dump, "write"), moved(dump, "read"))


def test_a_peek_consumes_nothing(lab):
    source = """
        client, server = tcp_pair()
        for size in range(1, 100):
            client.send(b"x" * size)
            server.recv(size, socket.MSG_PEEK)
            os.read(server.fileno(), size)
    """
    dump, _ = run(lab, source)
    assert [(s["bytes"], r["name"], r["bytes"]) for s, r in dump.links] == [
        (size, "read", size) for size in range(1, 100)
    ]


@pytest.mark.parametrize("kind", STREAMS)
def test_processes_and_threads_that_take_turns(lab, kind):
    source = """
        out, back = pair(sys.argv[1])
        for size in range(1, 41):
            for call in (os.write, out, b"x" * size), (read_exactly, back, size):
                if size % 2:
                    thread = threading.Thread(target=call[0], args=call[1:])
                    thread.start()
                    thread.join()
                elif os.fork() == 0:
                    call[0](*call[1:])
                    os._exit(0)
                else:
                    os.wait()
    """
    dump, _ = run(lab, source, kind)
    assert [(s["bytes"], r["bytes"]) for s, r in dump.links] == [
        (n, n) for n in range(1, 41)
    ]


@pytest.mark.parametrize("kind", ["tcp", "pipe"])
def test_racing_writers_are_linked_rightly_or_not_at_all(lab, kind):
    source = """
        out, back = pair(sys.argv[1])
        for _ in range(3):
            if os.fork() == 0:
                for i in range(2000):
                    os.write(out, struct.pack("ii", os.getpid(), i))
                    if i % 50 < 10:
                        time.sleep(0.0002)
                os._exit(0)
        for _ in range(6000):
            print(*struct.unpack("ii", os.read(back, 8)))
    """
    dump, printed = run(lab, source, kind, PYTHONUNBUFFERED=None)
    by_writer = {}
    for write in moved(dump, "write"):
        by_writer.setdefault(write["pid"], []).append(write["id"])
    senders = [
        by_writer[int(pid)][int(i)] for pid, i in map(str.split, printed.splitlines())
    ]
    truth = set(zip(senders, (read["id"] for read in moved(dump, "read"))))
    assert link_ids(dump) <= truth and dump.links
    assert len(dump.links) == 6000 or "ambiguous" in lab.report().lack("unmatched")


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_bytes_that_bypass_the_hooks_never_shift_the_links(lab, kind, side):
    source = """
        out, back = pair(sys.argv[1])
        sending = sys.argv[2] == "sender"
        unhooked = ctypes.CDLL("libc.so.6")
        for i in range(3000):
            if i == 500 and sending:
                unhooked.write(out, b"x", 1)
                os.read(back, 1)
            elif i == 500:
                os.write(out, b"x")
                unhooked.read(back, ctypes.create_string_buffer(1), 1)
            os.write(out, b"x" * (2 + i))
            read_exactly(back, 2 + i)
    """
    dump, _ = run(lab, source, kind, side)
    assert all(send["bytes"] == receive["bytes"] for send, receive in dump.links)
    assert 2000 < len(dump.links) < 3000
    assert "past the hooks" in lab.report().lack("unmatched")


def test_a_reused_port_pair_is_a_new_connection(lab):
    port, source_port = free_port(), free_port()
    serve = """
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        for _ in range(6):
            with listener.accept()[0] as peer:
                peer.send(peer.recv(100))
                try:
                    peer.recv(1)
                except ConnectionResetError:
                    pass
    """
    ask = """
        for size in map(int, sys.argv[3:]):
            with socket.socket() as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.bind(("127.0.0.1", int(sys.argv[2])))
                client.connect(("127.0.0.1", int(sys.argv[1])))
                client.send(b"x" * size)
                client.recv(100)
    """
    server = lab.start(
        PYTHON, "-Sc", PRELUDE + textwrap.dedent(serve), port, EEG_HOST="server"
    )
    wait_for_port(port)
    lab.python(PRELUDE + textwrap.dedent(ask), port, source_port, 9, traced=False)
    lab.python(
        PRELUDE + textwrap.dedent(ask),
        port,
        source_port,
        11,
        12,
        13,
        14,
        15,
        EEG_HOST="client",
    )
    lab.finish(server)
    dump = lab.dump()
    assert [(s["bytes"], r["bytes"]) for s, r in dump.links] == [
        (n // 2, n // 2) for n in range(22, 32)
    ]
    assert "18 B" in lab.report().lack("unmatched")


def test_a_socket_passed_in_mid_stream_is_recognised(lab):
    source = """
        out, back = pair("tcp")
        os.write(out, b"x" * 1000)
        read_exactly(back, 990)
        courier, door = socket.socketpair()
        heirs = []
        for host, code in ("a", "os.write(fd, b'x' * n)"), ("b", "os.read(fd, n) if n else os.read(fd, 10)"):
            socket.send_fds(courier, [b"!"], [out if host == "a" else back])
            script = f"import os, socket\\nfd = socket.recv_fds(socket.socket(fileno=0), 1, 1)[1][0]\\nfor n in range(30): {code}"
            import subprocess
            subprocess.run([sys.executable, "-Sc", script], stdin=door, check=True,
                           env=dict(os.environ, LD_PRELOAD=sys.argv[1], EEG_DIR=sys.argv[2], EEG_HOST=host))
    """
    dump, _ = run(lab, source, lab.library, lab.trace, traced=False)
    assert [(s["bytes"], r["bytes"]) for s, r in dump.links] == [
        (n, n) for n in range(1, 30)
    ]


def test_a_client_that_left_before_the_accept(lab):
    source = """
        listener = socket.create_server("socket", family=socket.AF_UNIX)
        for size in 3, 4, 5:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect("socket")
                client.send(b"x" * size)
        for _ in range(3):
            listener.accept()[0].recv(100)
    """
    dump, _ = run(lab, source)
    assert [(s["bytes"], r["bytes"]) for s, r in dump.links] == [(3, 3), (4, 4), (5, 5)]


def test_an_untraced_peer_is_counted(lab):
    port = free_port()
    server = lab.start(
        PYTHON,
        "-Sc",
        f"import socket; socket.create_server(('127.0.0.1', {port})).accept()[0].recv(9)",
        traced=False,
    )
    wait_for_port(port)
    dump, _ = run(
        lab, f"socket.create_connection(('127.0.0.1', {port})).send(b'12345')"
    )
    lab.finish(server)
    report = lab.report()
    assert not dump.links and "5 B" in report.lack("unmatched")
    assert [(p["peer"], p["sent_bytes"]) for p in report["peers"]] == [
        (f"tcp 127.0.0.1:{port}", 5)
    ]


def test_datagrams_that_are_lost_reordered_or_alike(lab):
    source = """
        def unseen(number, fd, data):
            return libc.syscall(number, fd, data, len(data), 0, None, 0)

        receiver = socket.socket(type=socket.SOCK_DGRAM)
        receiver.bind(("127.0.0.1", 0))
        sender = socket.socket(type=socket.SOCK_DGRAM)
        network = socket.socket(type=socket.SOCK_DGRAM)
        network.connect(receiver.getsockname())
        messages = [b"x" * size for size in range(10, 60)] + [b"same"] * 3 + [b"lossy"] * 3
        for message in messages:
            sender.sendto(message, receiver.getsockname())
            unseen(45, receiver.fileno(), ctypes.create_string_buffer(100))
        arriving = messages[:50:2] + messages[50:55]
        random.Random(1).shuffle(arriving)
        for message in arriving:
            unseen(44, network.fileno(), message)
            receiver.recvmsg_into([bytearray(3), bytearray(100)])
    """
    dump, _ = run(lab, source)
    sizes = sorted((send["bytes"], receive["bytes"]) for send, receive in dump.links)
    assert sizes == [(size, size) for size in [4, 4, 4, *range(10, 60, 2)]]
    assert "ambiguous" in lab.report().lack("unmatched")
