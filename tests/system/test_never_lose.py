# SPDX-License-Identifier: Apache-2.0
"""The trace after a kill, at its limits, and when the user picks a window."""

import random
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from harness import (
    NOBODY,
    PROGRAMS,
    PYTHON,
    TOOLS,
    need_root,
    need_user_namespaces,
    wait_until,
)

LOOP = PROGRAMS / "loop"

# Sends as many bytes as each line of input says, over TCP, a Unix socket and a
# pipe, and reads all but the last ten, so that the streams are never empty.
ECHO = """
import os, socket, sys
listener = socket.create_server(("127.0.0.1", 0))
pairs = [(socket.create_connection(listener.getsockname()), listener.accept()[0]),
         socket.socketpair()]
ends = [(a.fileno(), b.fileno()) for a, b in pairs] + [os.pipe()[::-1]]
for out, _ in ends:
    os.write(out, b"x" * 10)
while line := os.read(0, 100):
    for out, back in ends * 20:
        os.write(out, b"x" * int(line))
        left = int(line)
        while left:
            left -= len(os.read(back, left))
    os.write(1, b"\\n")
"""


def kill_once(lab, seed):
    chance = random.Random(seed)
    lab.trace = lab.folder / f"trace{seed}"
    counter = lab.folder / "counter"
    counter.write_bytes(bytes(4096))
    process = lab.start(LOOP, 2, 0, counter, EEG_DETAIL=["all", "auto"][seed % 2])

    def counts():
        return struct.unpack("64Q", counter.read_bytes()[:512])

    def blocked():
        with open(f"/proc/{process.pid}/task/{counts()[63]}/syscall") as state:
            return state.read().startswith("34 ")

    wait_until(lambda: counts()[63] and blocked(), "the thread that blocks")
    time.sleep(chance.uniform(0, 0.01))
    process.send_signal(chance.choice([signal.SIGKILL] * 3 + [signal.SIGTERM]))
    lab.finish(process, None)
    finished = sum(counts()[:2])
    report = lab.report()
    # Each thread may have been stopped between a call and its count.
    assert finished <= report.counts["pthread_mutex_unlock"] <= finished + 2
    assert finished <= report.counts["pthread_mutex_lock"] <= finished + 2
    assert "pause" in [s["name"] for s in report["stacks"] if s.get("unfinished")]
    assert report["lost_events"] == 0 and report.lack("input") == ""
    (file,) = lab.files()
    # Each thread has at most one block of each kind that it has yet to fill.
    assert file.stat().st_blocks * 512 <= 16 * 2 * finished + (256 << 10)
    assert file.stat().st_size <= 2 * file.stat().st_blocks * 512 + (256 << 10)
    shutil.rmtree(lab.trace)


@pytest.mark.parametrize(
    "seeds",
    [range(20), pytest.param(range(20, 200), marks=pytest.mark.slow)],
    ids=["20", "180"],
)
def test_a_kill_at_any_moment_loses_nothing(lab, seeds):
    for seed in seeds:
        kill_once(lab, seed)


@pytest.mark.parametrize(
    "ending",
    [
        "os._exit(0)",
        "ctypes.string_at(0)",
        "os.abort()",
        "os.execv('/bin/true', ['true'])",
    ],
)
def test_calls_in_flight_show_as_unfinished(lab, ending):
    source = f"""
        import ctypes, os, resource, threading, time
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        reader, writer = os.pipe()
        thread = threading.Thread(target=os.read, args=(reader, 1))
        thread.start()
        while not open(f"/proc/self/task/{{thread.native_id}}/syscall").read().startswith("0 "):
            time.sleep(0.001)
        os.write(1, b"1234567")
        {ending}
    """
    lab.python(source, status=None)
    dump = lab.dump()
    assert [e["bytes"] for e in dump.named("write")] == [7]
    (read,) = (event for event in dump.events if event.get("unfinished"))
    assert (read["name"], read["channel"]) == ("read", "pipe") and read["tid"] != read[
        "pid"
    ]


def assert_accounted_for(report, rounds):
    kept = report.counts["pthread_mutex_lock"] + report.counts["pthread_mutex_unlock"]
    others = sum(report.counts.values()) - kept
    assert kept > 1000 and report["lost_events"] > 0
    # The only other calls are two pthread_create, two pthread_join and a write.
    assert kept + others + report["lost_events"] == 2 * rounds + 5


# What a limit does by default, and with EEG_KEEP=first.
KEEPING = pytest.mark.parametrize(
    "keep, kind", [(None, "overwritten"), ("first", "stopped")]
)


@KEEPING
def test_the_size_limit_reaches_the_recording_only(lab, keep, kind):
    settings = dict(EEG_DETAIL="all", EEG_MAX_SIZE="256K", EEG_KEEP=keep)
    assert lab.run(LOOP, 2, 100_000, **settings).stdout == "done\n"
    report = lab.report()
    assert lab.files()[0].stat().st_size <= 256 << 10
    assert re.search(r"(at|from) \S+ .s\b.* because .*EEG_MAX_SIZE", report.lack(kind))
    assert_accounted_for(report, 200_000)


@KEEPING
@pytest.mark.parametrize(
    "limit, words", [("-f 1024", "ulimit -f"), ("-v 60000", "address space")]
)
def test_a_resource_limit_reaches_the_recording_only(lab, limit, words, keep, kind):
    script = f'ulimit -s 1024 {limit}; LD_PRELOAD="$0" EEG_DIR="$1" exec "$2" 2 1000000'
    lab.run(
        "bash",
        "-c",
        script,
        lab.library,
        lab.trace,
        LOOP,
        traced=False,
        EEG_DETAIL="all",
        EEG_KEEP=keep,
    )
    report = lab.report()
    assert words in report.lack(kind)
    assert_accounted_for(report, 2_000_000)


@KEEPING
def test_a_full_disk_reaches_the_recording_only(lab, keep, kind):
    script = """
        mkdir small && mount -t tmpfs -o size=200k none small &&
        for run in 1 2; do
            LD_PRELOAD="$0" EEG_DIR=small "$1" 2 100000 || exit
            cat /dev/zero >>small/rest 2>/dev/null
        done
        cp -r small trace
    """
    result = lab.run(
        need_user_namespaces(),
        "-rm",
        "sh",
        "-c",
        script,
        lab.library,
        LOOP,
        traced=False,
        EEG_DETAIL="all",
        EEG_KEEP=keep,
    )
    assert result.stdout == "done\ndone\n" and "full disk" in result.stderr
    report = lab.report()
    assert "the disk was nearly full" in report.lack(kind)
    assert len(lab.files()) == 1 and report.lack("input") == ""
    assert_accounted_for(report, 200_000)


def test_an_unwritable_folder_gets_one_line(lab):
    need_root()
    lab.share_library()
    result = lab.run("sh", "-c", "echo out; exit 3", user=NOBODY, status=3)
    assert result.stdout == "out\n"
    assert re.fullmatch(r"libeegpre: EEG_DIR=\S+ is not writable .*\n", result.stderr)


def test_the_flight_recorder_keeps_the_newest_events_whole(lab):
    source = """
        import os, socket
        listener = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(listener.getsockname())
        server = listener.accept()[0]
        for i in range(1, 30001):
            client.send(b"x" * (1 + i % 50))
            server.recv(100)
        os.kill(os.getpid(), 9)
    """
    lab.python(
        source,
        status=-9,
        EEG_KEEP="last",
        EEG_MAX_SIZE="256K",
        EEG_DISABLE="memcpy,pthread",
    )
    assert lab.files()[0].stat().st_size <= 256 << 10
    dump, report = lab.dump(), lab.report()
    sends = dump.named("send")
    assert 3000 < len(sends) < 30000
    assert [e["bytes"] for e in sends] == [
        1 + i % 50 for i in range(30001 - len(sends), 30001)
    ]
    assert all(
        e["channel"].startswith("tcp 127") and e["stack"][-1]["function"] == "<module>"
        for e in sends
    )
    assert len(dump.links) >= len(sends) - 1
    # Ids would count the samples and checkpoints that come between the two.
    order = {e["id"]: place for place, e in enumerate(dump.named("send", "recv"))}
    assert all(
        s["bytes"] == r["bytes"] and order[r["id"]] == order[s["id"]] + 1
        for s, r in dump.links
    )
    assert report["lost_events"] + 2 * len(sends) >= 60_000
    assert "complete only from" in report.lack("overwritten")


def test_a_hang_is_known_by_its_channel_however_much_is_overwritten(lab):
    source = """
        import os, threading, time
        reader, writer = os.pipe()
        os.write(writer, b"x")
        os.read(reader, 1)
        thread = threading.Thread(target=os.read, args=(reader, 1))
        thread.start()
        while not open(f"/proc/self/task/{thread.native_id}/syscall").read().startswith("0 "):
            time.sleep(0.001)
        for _ in range(100000):
            os.write(1, b"")
        os.kill(os.getpid(), 9)
    """
    lab.python(source, status=-9, EEG_MAX_SIZE="128K")
    (read,) = (e for e in lab.dump().named("read") if e.get("unfinished"))
    assert read["channel"] == "pipe" and lab.report().lack("overwritten")


def test_the_flight_recorder_counts_what_many_threads_overwrote(lab):
    lab.run(LOOP, 2, 2_000_000, EEG_DETAIL="all", EEG_KEEP="last", EEG_MAX_SIZE="1M")
    assert lab.files()[0].stat().st_size <= 1 << 20
    assert_accounted_for(lab.report(), 4_000_000)


def test_a_flight_recorder_can_be_read_while_it_runs(lab):
    lab.start(LOOP, 2, 0, EEG_DETAIL="all", EEG_KEEP="last", EEG_MAX_SIZE="128K")
    wait_until(
        lambda: lab.tool("report", lab.trace, status=None).returncode == 0, "a file"
    )
    wait_until(lambda: lab.report().lack("overwritten"), "the ring to fill")
    for _ in range(20):
        report = lab.report()
        assert report.lack("input") == report.lack("lost") == ""
        assert "unknown" not in report.counts


def echo(process, size):
    process.stdin.write(f"{size}\n")
    process.stdin.flush()
    assert process.stdout.readline() == "\n"


def sizes_written(dump):
    return {event["bytes"] for event in dump.named("write")} - {1, 10}


def assert_linked(dump, size):
    """Each read takes the last ten bytes of one write and the rest of the next."""
    writes = [e for e in dump.named("write") if e["bytes"] == size]
    assert len(writes) == 60
    for index, write in enumerate(writes[3:-3], 3):
        reads = [read for sent, read in dump.links if sent is write]
        following = writes[index + 3]
        assert (
            reads and write["ts"] < reads[0]["ts"] < following["ts"] < reads[-1]["ts"]
        )
        assert reads[-1]["ts"] < writes[min(index + 4, 59)]["ts"] or index == 56


def test_eeg_ctl_picks_windows_in_which_messages_still_match(lab):
    process = lab.start(PYTHON, "-Sc", ECHO, stdin=subprocess.PIPE)
    for size, action in (
        (101, "pause"),
        (102, "resume"),
        (103, "pause"),
        (104, "resume"),
    ):
        echo(process, size)
        assert "1 process" in lab.tool("ctl", action, lab.trace).stdout
    echo(process, 105)
    assert "still running" in lab.report().lack("running")
    lab.finish(process)
    dump, report = lab.dump(), lab.report()
    assert sizes_written(dump) == {101, 103, 105}
    for size in 101, 103, 105:
        assert_linked(dump, size)
    assert "2 times" in report.lack("paused") and report["lost_events"] == 0
    assert (
        "none of its processes is running"
        in lab.tool("ctl", "pause", lab.trace, status=1).stderr
    )


def test_children_are_born_paused(lab):
    script = f'read line; {LOOP} 1 10; "{TOOLS}/eeg-ctl" resume "$EEG_DIR"; {LOOP} 1 7'
    process = lab.start("sh", "-c", script, stdin=subprocess.PIPE)
    wait_until(
        lambda: lab.tool("ctl", "pause", lab.trace, status=None).returncode == 0, "sh"
    )
    process.stdin.write("\n")
    lab.finish(process)
    counts = [
        call["count"]
        for loop in lab.report().processes("loop")
        for call in loop["calls"]
        if call["name"] == "pthread_mutex_lock"
    ]
    assert counts == [7]


def test_delay_and_duration_pick_a_window(lab):
    source = """
        import os, time
        reader, writer = os.pipe()
        for _ in range(250):
            os.write(writer, b"x")
            os.read(reader, 1)
            time.sleep(0.01)
    """
    lab.python(source, EEG_DELAY="500ms", EEG_DURATION="1.5s")
    dump, report = lab.dump(), lab.report()
    assert (
        dump.events[0]["ts"] >= 499_000_000 and dump.events[-1]["ts"] <= 2_001_000_000
    )
    assert len(dump.links) >= len(dump.named("read")) - 1 > 0
    assert "EEG_DURATION" in report.lack("stopped") and "EEG_DELAY" in report.lack(
        "delayed"
    )
    assert report["lost_events"] == 0


@pytest.mark.parametrize(
    "what, count, call",
    [
        ("threads", 10_000, "pthread_mutex_lock"),
        ("connections", 50_000, "recv"),
        ("forks", 1_000, "pthread_mutex_lock"),
    ],
)
def test_memory_follows_what_is_alive(lab, what, count, call):
    early, late = map(int, lab.run(PROGRAMS / "scale", what, count).stdout.split())
    assert late - early < 1024
    report = lab.report()
    assert report.counts[call] == count and report["lost_events"] == 0
    assert report["messages"] == (count if what == "connections" else 0)


def test_a_thousand_live_threads(lab):
    before, during = map(int, lab.run(PROGRAMS / "scale", "live", 1000).stdout.split())
    assert during - before < 1000 * 256
    assert len({e["tid"] for e in lab.dump().named("pthread_barrier_wait")}) == 1001
