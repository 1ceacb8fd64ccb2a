# SPDX-License-Identifier: Apache-2.0
"""What is recorded of each call, and under which stack."""

import errno
import re
import shutil
from collections import Counter

import pytest
from harness import PROGRAMS, ROOT, functions

pytestmark = pytest.mark.tools

ROUNDS = 300
STACKS = [
    *(["leaf", "shared", f"twin{i}"] for i in range(6)),
    ["leaf", "variable", "shallow"],
    ["leaf", "variable", "deep"],
    ["leaf", "inlined", "inliner"],
    ["leaf", *["recurse"] * 41],
    ["leaf", "realigned"],
    ["leaf", "handler", "signaller"],
]


def own_functions(event):
    own = [f for f in event["stack"] if f["module"].endswith("/stacks")]
    return [frame["function"] for frame in own]


def count_stacks(stacks):
    expected = Counter()
    for stack in stacks:
        expected[(*stack, "everything", "main", "_start")] = ROUNDS
        expected[(*stack, "everything")] = ROUNDS
    return expected


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_every_call_has_its_exact_stack(lab, clock):
    lab.run(PROGRAMS / "stacks", ROUNDS, EEG_DETAIL="all", EEG_CLOCK=clock)
    dump = lab.dump()
    expected = count_stacks(STACKS)
    for name in "pthread_mutex_lock", "pthread_mutex_unlock":
        calls = dump.named(name)
        assert Counter(tuple(own_functions(call)) for call in calls) == expected
        assert not any("stack_cut" in call for call in calls)
    assert not any("libeegpre" in f["module"] for e in dump.events for f in e["stack"])
    times = [event["ts"] for event in dump.events]
    assert times == sorted(times) and times[0] >= 0


def test_frames_have_files_and_lines(lab):
    lab.run(PROGRAMS / "stacks", 1)
    source = (ROOT / "tests/programs/stacks.c").read_text().splitlines()
    frame = lab.dump().named("pthread_mutex_lock")[0]["stack"][0]
    assert frame["file"].endswith("stacks.c")
    assert "the line of the lock" in source[frame["line"] - 1]


def test_folding_keeps_the_counts(lab):
    lab.run(PROGRAMS / "stacks", ROUNDS)
    report = lab.report()
    lock = next(c for c in report["calls"] if c["name"] == "pthread_mutex_lock")
    assert lock["count"] == 2 * ROUNDS * len(STACKS)
    assert report.counts["pthread_mutex_unlock"] == lock["count"]
    assert 0 < lock["folded"] < lock["count"]
    assert len(lab.dump().named(lock["name"])) == lock["count"] - lock["folded"]
    assert report["lost_events"] == 0


def test_a_site_that_is_called_slowly_is_folded_in_the_end(lab):
    job = lab.compile(
        """int main(void) {
            pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            for (int i = 0; i < 300; i++)
                pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock), usleep(2500);
        }"""
    )
    lab.run(job)
    assert lab.report().counts["pthread_mutex_lock"] == 300
    assert len(lab.dump().named("pthread_mutex_lock")) == 256


def test_small_copies_are_folded_wherever_they_are_made(lab):
    copies = "memcpy(to, from, small);" * 2000
    job = lab.compile(
        f"""char to[BIG], from[BIG]; volatile size_t small = 16, large = BIG;
        int main(void) {{ {copies} memcpy(to, from, large); }}""",
        "-O0",
    )
    lab.run(job)
    assert lab.report().counts["memcpy"] == 2001
    *small, large = lab.dump().named("memcpy")
    assert len(small) == 128 and functions(large)[0] == "main"


@pytest.mark.parametrize("detail", ["auto", "all"])
def test_counts_are_exact_across_threads(lab, detail):
    lab.run(PROGRAMS / "loop", 8, 200_000, EEG_DETAIL=detail)
    assert lab.report().counts["pthread_mutex_lock"] == 1_600_000


def test_waits_and_wakes_are_never_folded(lab):
    lab.run(PROGRAMS / "contention")
    dump = lab.dump()
    contended = [event for event in dump.events if event.get("contended")]
    for take, give in [
        ("pthread_mutex_lock", "pthread_mutex_unlock"),
        ("pthread_rwlock_wrlock", "pthread_rwlock_unlock"),
        ("sem_wait", "sem_post"),
    ]:
        (wait,) = (event for event in contended if event["name"] == take)
        wake = next(event for event in contended if event["name"] == give)
        assert wait["dur"] >= 20_000_000 and wait["object"] == wake["object"]
        assert wait["ts"] < wake["ts"] < wait["ts"] + wait["dur"]
        assert functions(wake)[:2] == ["give", "main"]
    assert sum(call["folded"] for call in lab.report()["calls"]) > 50_000


def record_every_row(lab):
    lab.run(PROGRAMS / "every_call")
    # These have kinds of event, not functions.
    files = (ROOT / "format/calls").glob("*.def")
    files = [
        file
        for file in files
        if file.stem not in ("named", "kernel", "work", "blocking", "task")
    ]
    tables = "".join(file.read_text() for file in files)
    rows = re.findall(r"^CALL\(\d+, (\w+), (\w+)", tables, re.M)
    names = {name for name, kind in rows if kind not in ("MARK", "LIFE", "CHECKPOINT")}
    # These show only if they wait, and test_libc_waits.py makes them.
    only_waits = {"open", "io_uring_enter", "libc_lock", "libc_unlock"}
    # These are not libc's; test_servers.py makes them.
    names -= {"SSL_read", "SSL_write"}
    dump = lab.dump()
    own = [
        e
        for e in dump.events
        if e["kind"] == "call" and e["stack"][0]["module"].endswith("every_call")
    ]
    assert {event["name"] for event in own} - only_waits - {
        "unlink"
    } == names - only_waits

    def first(name):
        return next(event for event in own if event["name"] == name)

    assert first("usleep")["dur"] >= 20_000_000
    assert first("memmove")["bytes"] == 1234
    assert first("pthread_mutex_timedlock")["errno"] == errno.ETIMEDOUT
    assert first("sem_trywait")["errno"] == errno.EAGAIN
    assert first("pthread_exit")["thread"] == "announcer"
    assert first("fsync")["channel"].startswith("file /")
    assert first("eventfd_read")["channel"] == "eventfd"
    return dump


def test_every_row_of_the_tables_is_recorded(lab):
    dump = record_every_row(lab)
    assert [(send["name"], receive["name"]) for send, receive in dump.links] == [
        ("send", "recv"),
        ("sendto", "recvfrom"),
        ("sendmsg", "recvmsg"),
        ("sendmmsg", "recvmmsg"),
        ("sendfile", "readv"),
        ("write", "splice"),
        ("splice", "splice"),
        ("splice", "read"),
    ]


def test_fortified_forms_have_their_plain_names(lab):
    imports = lab.run("nm", "-u", PROGRAMS / "fortified", traced=False).stdout
    assert len(re.findall(r"__\w+_chk@", imports)) >= 8
    lab.run(PROGRAMS / "fortified")
    assert [(e["name"], e.get("bytes")) for e in lab.dump().events[-8:]] == [
        ("memcpy", 1001),
        ("memmove", 1002),
        ("poll", None),
        ("ppoll", None),
        ("read", 1),
        ("recv", 2),
        ("recvfrom", 3),
        ("pread", 0),
    ]


def test_libraries_at_one_address_are_told_apart(lab):
    copies = [lab.folder / name for name in ("first.so", "second.so")]
    for copy in copies:
        shutil.copy(PROGRAMS / "libplugins.so", copy)
    addresses = lab.run(PROGRAMS / "plugins", *copies, *copies).stdout.split()
    assert any(addresses[i] == addresses[i + 1] for i in range(3))
    frames = [event["stack"][0] for event in lab.dump().named("pthread_mutex_lock")]
    modules = [frame["module"] for frame in frames]
    assert modules == [str(copies[i]) for i in (0, 1, 1, 0, 0, 0, 1, 1, 1, 1)]
    assert {f["function"] for f in frames} == {"void plugin::lock_often<int>(int)"}


def test_without_libunwind_the_caller_is_still_named(lab):
    (lab.folder / "libunwind-x86_64.so.8").write_text("not a library")
    lab.run(PROGRAMS / "stacks", 1, LD_LIBRARY_PATH=lab.folder)
    locks = lab.dump().named("pthread_mutex_lock")
    assert {tuple(functions(lock)) for lock in locks} == {("leaf",)}
    assert "libunwind" in lab.report().lack("no_unwinder")


def test_a_cancellation_waits_until_the_unwinder_is_done(lab):
    lab.run(PROGRAMS / "cancel_in_unwinder")
    (sleep,) = lab.dump().named("usleep")
    assert functions(sleep)[:2] == ["afterwards", "main"]
    assert "stack_cut" not in sleep
