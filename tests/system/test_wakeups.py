# SPDX-License-Identifier: Apache-2.0
"""For every wait, what ended it."""

import json
import os

import pytest
from harness import PROGRAMS, functions

pytestmark = pytest.mark.tools

ENDS = {
    "mutex": ("pthread_mutex_unlock", "pthread_mutex_lock"),
    "reader": ("pthread_rwlock_unlock", "pthread_rwlock_wrlock"),
    "writer": ("pthread_rwlock_unlock", "pthread_rwlock_rdlock"),
    "spin": ("pthread_spin_unlock", "pthread_spin_lock"),
    "signal": ("pthread_cond_signal", "pthread_cond_wait"),
    "broadcast": ("pthread_cond_broadcast", "pthread_cond_wait"),
    "post": ("sem_post", "sem_wait"),
    "process_post": ("sem_post", "sem_wait"),
    "barrier": ("pthread_barrier_wait", "pthread_barrier_wait"),
    "once": ("pthread_once", "pthread_once"),
    "futex": ("futex", "futex"),
    "eventfd": ("write", "read"),
    "poll": ("write", "poll"),
    "select": ("write", "select"),
    "epoll": ("write", "epoll_wait"),
    "accept": ("connect", "accept"),
    "caller": ("connect", "poll"),
    "room": ("read", "write"),
    "writable": ("read", "poll"),
    "close": ("close", "read"),
    "process_kill": ("kill", "poll"),
}


def scene(event, prefix):
    names = [name for name in functions(event) if name.startswith(prefix)]
    return names[0].removeprefix(prefix) if names else None


@pytest.mark.parametrize("detail", ["auto", "all"])
def test_each_wait_is_linked_to_what_ended_it(lab, detail):
    lab.run(PROGRAMS / "wakeups", EEG_DETAIL=detail)
    dump = lab.dump()
    found = [
        (
            scene(wait, "waits_in_"),
            scene(waker, "wakes_by_"),
            waker["name"],
            wait["name"],
        )
        for waker, wait in dump.wakeups
        if scene(wait, "waits_in_")
    ]
    assert found == [(name, name, *ends) for name, ends in ENDS.items()]
    folded = sum(call["folded"] for call in lab.report()["calls"])
    assert (folded > 2000) == (detail == "auto")

    starts = [(a, b) for a, b in dump.wakeups if b["name"] == "thread_start"]
    assert [a for a, _ in starts] == dump.named("pthread_create")
    *_, exiting, _ = (start for _, start in starts)
    joins = [
        (a["name"], a["tid"]) for a, b in dump.wakeups if b["name"] == "pthread_join"
    ]
    assert ("thread_end", exiting["tid"]) in joins
    ending, reaping = [(a, b) for a, b in dump.wakeups if b["name"] == "waitpid"][-1]
    assert (ending["name"], ending["pid"]) == ("process_end", reaping["result"])
    assert reaping == dump.named("waitpid")[-1]

    timed = [e for e in dump.events if "times_out" in functions(e) and e["dur"] > 9e6]
    timed = [event for event in timed if event["name"] != "pthread_join"]
    assert len(timed) >= 4 and not any(wait in timed for _, wait in dump.wakeups)


def test_no_wait_ends_before_its_cause(lab):
    """On one CPU, a thread that is woken runs before its waker's call returns."""
    lab.run("taskset", "-c", min(os.sched_getaffinity(0)), PROGRAMS / "wakeups")
    sql = "SELECT count(*) AS links, min(delay_ns) AS least FROM links"
    (found,) = json.loads(lab.tool("query", "--json", lab.trace, sql).stdout)
    assert found["links"] > len(ENDS) and found["least"] >= 0


@pytest.mark.parametrize("offset", ["-5ms", "5ms"])
def test_a_caller_wakes_the_poll_whichever_way_the_clocks_err(lab, offset):
    lab.python(
        """
        import os, select, socket, subprocess, sys
        listener = socket.create_server(("127.0.0.1", 0))
        call = f"socket.create_connection({listener.getsockname()}).recv(1)"
        client = subprocess.Popen(
            [sys.executable, "-Sc", f"import socket, time; time.sleep(0.3); {call}"],
            env={**os.environ, "EEG_HOST": "client"},
        )
        select.select([listener], [], [])
        listener.accept()[0].send(b"x")
        client.wait()
        """,
        EEG_HOST="server",
    )
    clocks = "--reference", "client", "--offset", f"server={offset}"
    lab.tool("merge", "-o", "run.eeg", *clocks, lab.trace)
    links = [(a["name"], b["name"]) for a, b in lab.dump("run.eeg").wakeups]
    assert ("connect", "select") in links


def test_an_exit_wakes_no_reader_of_a_socket_that_it_had_closed(lab):
    lab.python(
        """
        import os, socket, subprocess, sys, time
        listener = socket.create_server(("127.0.0.1", 0))
        call = f"socket.create_connection({listener.getsockname()})"
        leave = f"import socket; s = {call}; s.send(b'x'); s.close()"
        subprocess.run(
            [sys.executable, "-Sc", leave], env={**os.environ, "EEG_HOST": "client"}
        )
        connection = listener.accept()[0]
        assert connection.recv(1) == b"x"
        time.sleep(0.1)  # A cold call is slow enough to pass for a wait.
        assert connection.recv(1) == b""
        """,
        EEG_HOST="server",
    )

    def merged(offset_ns):
        clocks = "--reference", "server", "--offset", f"client={offset_ns}ns"
        lab.tool("merge", "-o", f"at{offset_ns}.eeg", *clocks, lab.trace)
        dump = lab.dump(f"at{offset_ns}.eeg")
        ends = [mark for mark in dump.marks if mark["name"] == "process_end"]
        (end,) = (mark for mark in ends if mark["host"] == "client")
        return dump, end, dump.named("recv")[-1]

    _, end, read = merged(0)
    dump, end, read = merged(end["ts"] - read["ts"] - read["dur"] // 2)
    assert read["ts"] <= end["ts"] <= read["ts"] + read["dur"]
    assert (end, read) not in dump.wakeups


def test_links_survive_merging_twice(lab):
    lab.run(PROGRAMS / "wakeups")
    lab.tool("merge", "-o", "once.eeg", lab.trace)
    lab.tool("merge", "-o", "twice.eeg", "once.eeg")
    assert lab.dump("twice.eeg").wakeups == lab.dump().wakeups
    assert lab.report("locks", "twice.eeg") == lab.section("locks")
