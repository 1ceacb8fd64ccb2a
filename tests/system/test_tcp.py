# SPDX-License-Identifier: Apache-2.0
"""What TCP_INFO explains. Each job has a network of its own."""

import textwrap

import pytest
from faults import path_of
from harness import PYTHON, functions, need, need_user_namespaces

START = """
    import os, socket, subprocess, threading, time
    listener = socket.create_server(("127.0.0.1", 80), backlog=1)
    def dial():
        return socket.create_connection(("127.0.0.1", 80))
    def beside(work):
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread
"""


def first_finding(lab, source):
    (lab.folder / "job.py").write_text(textwrap.dedent(START) + textwrap.dedent(source))
    script = (
        f"{need('ip')} link set lo up && LD_PRELOAD={lab.library} {PYTHON} -S job.py"
    )
    lab.run(
        need_user_namespaces(),
        "-rn",
        "sh",
        "-c",
        script,
        traced=False,
        EEG_DIR=lab.trace,
    )
    return lab.report()["findings"][0]


@pytest.mark.parametrize("no_delay", [0, 1])
def test_nagle_is_blamed_on_the_sender(lab, no_delay):
    finding = first_finding(
        lab,
        f"""
        def answer():
            link = listener.accept()[0]
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, {no_delay})
            while link.recv(9):
                link.send(b"h")
                link.send(b"b")
        beside(answer)
        link = dial()
        for _ in range(20):
            link.send(b"?")
            link.recv(2, socket.MSG_WAITALL) if {no_delay} else [link.recv(1), link.recv(1)]
        """,
    )
    assert ("Nagle" in finding["text"]) != no_delay
    assert no_delay or finding["function"] == "answer"
    assert not no_delay or path_of(lab)["states"]["network"] < 0.02e9


def test_a_full_accept_queue(lab):
    finding = first_finding(
        lab,
        """
        def serve():
            time.sleep(0.3)
            while True:
                listener.accept()
        beside(serve)
        links = [dial() for _ in range(3)]
        """,
    )
    assert (
        "accept queue was full in dial" in finding["text"]
        and "larger backlog" in finding["text"]
    )


def test_a_packet_that_was_sent_again(lab):
    finding = first_finding(
        lab,
        """
        import ctypes, struct
        ATTACH_FILTER, DETACH_FILTER, RETURN = 26, 27, 6
        link = dial()
        far = listener.accept()[0]
        drop_all = ctypes.create_string_buffer(struct.pack("HBBI", RETURN, 0, 0, 0))
        far.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(drop_all)))
        beside(lambda: far.send(far.recv(9)))
        link.send(b"?")
        beside(lambda: [time.sleep(0.5), far.setsockopt(socket.SOL_SOCKET, DETACH_FILTER, 0)])
        link.recv(9)
        """,
    )
    assert "send a lost packet again" in finding["text"]


@pytest.mark.parametrize("traced", [False, True])
def test_a_peer_that_does_not_read(lab, traced):
    reader = "import os, time\\ndef dawdle(): time.sleep(0.8)\\ndawdle()\\nwhile os.read(0, 1 << 20): pass"
    finding = first_finding(
        lab,
        f"""
        link = dial()
        words = ["{PYTHON}", "-Sc", "{reader}"]
        subprocess.Popen(words, stdin=listener.accept()[0], env=None if {traced} else {{"EEG_DISABLE": "", "LD_PRELOAD": ""}})
        def upload():
            link.sendall(bytes(20 << 20))
        upload()
        """,
    )
    assert "did not read" in finding["text"]
    assert "upload" in finding["text"]
    assert traced == any("dawdle" in functions(e) for e in lab.dump().events)


@pytest.mark.parametrize("acks_at_once", [False, True])
def test_nagle_is_blamed_beside_an_untraced_peer_only_if_it_delayed(lab, acks_at_once):
    (lab.folder / "server.py").write_text(f"""if 1:
        import socket, time
        link = socket.socket(fileno=0)
        while link.recv(1):
            {acks_at_once} and link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            link.recv(1)
            time.sleep(0.1 * {acks_at_once})
            link.send(b"!")
    """)
    finding = first_finding(
        lab,
        f"""
        link = dial()
        subprocess.Popen(["{PYTHON}", "-S", "server.py"], stdin=listener.accept()[0], env={{"LD_PRELOAD": ""}})
        for _ in range(10 if {acks_at_once} else 30):
            link.send(b"h"), link.send(b"b"), link.recv(1)
        """,
    )
    assert "untraced peer" in finding["text"]
    assert ("Nagle" in finding["text"]) != acks_at_once
