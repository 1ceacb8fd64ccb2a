# SPDX-License-Identifier: Apache-2.0
"""The locks, stuck and diff sections."""

import signal

import pytest
from faults import FAULTS, assert_blames, start_server
from harness import functions, wait_until

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("way", ["sleeping", "busy"])
def test_a_folded_holder_is_named(lab, way):
    lab.run(FAULTS, "slow_holder", way)
    lock = lab.section("locks")["locks"][0]
    waits = [
        e
        for e in lab.dump().named("pthread_mutex_lock")
        if e["object"] == lock["object"]
    ]
    assert lock["name"] == "table_lock" and lock["wait_ns"] == sum(
        e["dur"] for e in waits
    )
    assert {functions(waiter)[0] for waiter in lock["waiters"]} <= {
        "look_up",
        "decoy_tidies",
        "planted_holder",
    }
    assert lock["waiter_stack"] == lock["waiters"][0]["stack"]
    holder = lock["holders"][0]
    assert functions(holder)[:2] == ["planted_holder", "hold_long"]
    assert lock["holder_stack"] == holder["stack"] and holder["is_lower_bound"]
    assert holder["max_ns"] >= (400e6 if way == "sleeping" else 50e6)
    assert "table_lock" in lab.tool("report", "locks", lab.trace).stdout


def test_a_convoys_holds_are_timed(lab):
    lab.run(FAULTS, "convoy")
    lock = lab.section("locks")["locks"][0]
    holder = lock["holders"][0]
    assert functions(holder)[0] == "planted_holder" and holder["count"] > 200
    assert holder["total_ns"] >= 2e6 * holder["count"]
    assert lock["wait_ns"] / 2 < holder["wait_ns"] <= lock["wait_ns"]


def test_a_lock_on_the_heap_is_named_by_where_it_was_made(lab):
    lab.python("""
        import ctypes, threading, time
        libc, lock = ctypes.CDLL(None), ctypes.create_string_buffer(4096)
        libc.pthread_mutex_init(lock, None)
        libc.pthread_mutex_lock(lock)
        waiter = threading.Thread(target=libc.pthread_mutex_lock, args=[lock])
        waiter.start()
        while lock.raw[0] != 2:
            time.sleep(0.01)
        time.sleep(0.3)
        libc.pthread_mutex_unlock(lock)
    """)
    lock = lab.section("locks")["locks"][0]
    assert ", made in " in lock["name"] and lock["wait_ns"] >= 300e6
    assert "ffi_call" in [frame["function"] for frame in lock["creation_stack"]]


@pytest.mark.parametrize("locks", ["mutexes", "rwlock"])
def test_a_deadlock_of_folded_locks_live_and_killed(lab, locks):
    job = lab.start(FAULTS, "deadlock", locks)
    wait_until(lab.files, "the trace")

    def joined():
        found = lab.tool("report", "stuck", "--json", lab.trace, status=None).stdout
        return '"cycles":[[' in found and "pthread_join" in found

    wait_until(joined, "the deadlock")
    live = lab.section("stuck")
    assert lab.section("stuck")["cycles"][0][0]["ns"] > live["cycles"][0][0]["ns"]
    job.kill()
    lab.finish(job, status=-signal.SIGKILL)
    for stuck in live, lab.section("stuck"):
        ((one, other),) = stuck["cycles"]
        assert functions(one)[0] == functions(other)[0] == "planted_transfer"
        assert (one["waits_for"]["tid"], other["waits_for"]["tid"]) == (
            other["tid"],
            one["tid"],
        )
        main = next(t for t in stuck["threads"] if t["tid"] == job.pid)
        assert main["name"] == "pthread_join" and main["waits_for"]["tid"] in (
            one["tid"],
            other["tid"],
        )
    text = " ".join(lab.tool("report", "stuck", lab.trace).stdout.split())
    assert (
        "Deadlock of 2 threads" in text
        and "on the lock table_lock, held by thread" in text
    )
    assert "and 1 more: in pthread_cond_wait, called from decoy_idles" in text
    assert "2 threads are deadlocked" in lab.report()["findings"][0]["text"]


def test_a_hang_across_hosts(lab):
    server, address = start_server(lab, "hanging_server")
    client = lab.start(FAULTS, "client", address, EEG_HOST="node1")

    def hung():
        culprits = lab.section("stuck")["culprits"]
        return any(thread["ns"] > 1.5e9 for thread in culprits)

    wait_until(hung, "the hang")
    assert_blames(lab, "planted_step", "sleep")
    for process in client, server:
        process.send_signal(signal.SIGSTOP)
    for process in client, server:
        process.kill()
        lab.finish(process, status=-signal.SIGKILL)
    stuck = lab.section("stuck")
    culprit = stuck["culprits"][0]
    assert (culprit["host"], culprit["name"], functions(culprit)[0]) == (
        "node2",
        "usleep",
        "planted_step",
    )
    asker = next(t for t in stuck["threads"] if t["tid"] == client.pid)
    assert asker["name"] == "recv" and asker["waits_for"]["tid"] == culprit["tid"]
    assert not stuck["cycles"] and stuck["threads"][0] == culprit
    assert culprit in lab.section("stuck", "--host", "node1")["threads"]


def test_a_job_that_finished_is_not_stuck_but_was_at_a_moment(lab):
    lab.run(FAULTS, "slow_holder", "sleeping")
    stuck = lab.section("stuck")
    assert not stuck["cycles"] and all(
        "lock" in t["name"] or t["waiters"] for t in stuck["threads"]
    )
    wait = max(lab.dump().named("pthread_mutex_lock"), key=lambda event: event["dur"])
    then = lab.section("stuck", "--to", f"{wait['ts'] + wait['dur'] // 2}ns")
    assert functions(then["culprits"][0])[0] == "planted_holder"


def test_diff_says_what_changed(lab):
    for name, seconds in ("a", 0.05), ("b", 0.6):
        lab.run("sh", "-c", f'"$0" late_arrival; sleep {seconds}', FAULTS, EEG_DIR=name)
    for first, second, sign in ("a", "b", 1), ("b", "a", -1):
        diff = lab.report("diff", first, second)
        cause = diff["causes"][0]
        assert (cause["process"], cause["state"]) == ("sleep", "sleep")
        assert sign * cause["delta_ns"] > 400e6
        assert sum(cause["delta_ns"] for cause in diff["causes"]) == diff["delta_ns"]
        (steps,) = (s for s in diff["stacks"] if functions(s)[:1] == ["planted_step"])
        assert (steps["a_count"], steps["b_count"]) == (10, 10)
    assert lab.report("diff", "a", "a")["causes"][0]["delta_ns"] == 0
    assert (
        "By cause on the critical path" in lab.tool("report", "diff", "a", "b").stdout
    )
    assert "two traces" in lab.tool("report", "diff", "a", status=2).stderr
    assert "none: No such" in lab.tool("report", "diff", "a", "none", status=1).stderr
